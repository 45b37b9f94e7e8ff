//! Each provider's own formats: streams, tool calls, usage and refusals.

use serde_json::{Value, json};

use crate::support::dev::Dev;
use crate::support::model::{Answer, Asked, ModelServer};

fn on(provider: &str) -> Dev {
    let (provider, path) = provider.split_once(' ').unwrap_or((provider, "v1"));
    let entry = |model: &ModelServer| {
        model.entry("us.anthropic.claude-x", provider, path, 1.0).replace("images", "extra: { own_field: 7 }, images")
    };
    Dev::with("--speed 30", |model| format!("models: [{}]", entry(model)))
}

#[test]
fn each_provider_streams_calls_a_tool_and_meters_the_worked_example_exactly() {
    for (provider, cache_mark) in [
        ("openai", "include_usage"),
        ("openai v1/responses", r#""store":false"#),
        ("anthropic", "cache_control"),
        ("bedrock", "cachePoint"),
    ] {
        let dev = on(provider);
        dev.model.set(|asked| Answer { tokens: Some([40_000, 30_000, 1200]), ..Answer::scripted(asked) });
        dev.chat("hello").succeeds().says("You said: hello");
        let usage = dev.usage();
        assert_eq!(
            json!([usage["spent_usd"], usage["tokens"]]),
            json!([0.057, { "input": 40_000, "cached": 30_000, "cache_written": 0, "output": 1200 }]),
            "{provider}"
        );
        dev.on_local("tenant usage home")
            .succeeds()
            .says("$0.057 of $20.00")
            .says("the only model")
            .never_says("hello");

        let script =
            json!([{ "say": "One moment.", "call": "remember", "with": { "fact": "It is \"so\"." } }, "$RESULT"]);
        dev.chat(script).succeeds().says("One moment.\nRemembered as");
        assert!(dev.model.last_turn().body.to_string().contains(cache_mark), "{provider}");
        assert!(dev.model.last_turn().body.to_string().contains(r#""own_field":7"#), "{provider}");
    }
}

#[test]
fn bedrock_is_signed_and_its_messages_take_turns() {
    let dev = on("bedrock");
    let owner = dev.owner();
    owner.post("/channels/00000000000000000000/messages", json!({ "text": "a note" }));
    owner.ask(json!([{ "call": "no such/tool" }, "done"]));
    owner.ask(json!([{ "call": "recall" }, "done"]));
    for asked in dev.model.asked(Asked::is_turn) {
        assert!(asked.headers["authorization"].to_str().unwrap().contains("/us-east-1/bedrock/aws4_request"));
        let messages = asked.body["messages"].as_array().unwrap();
        assert!(
            messages.len() % 2 == 1
                && messages
                    .iter()
                    .zip(["user", "assistant"].iter().cycle())
                    .all(|(message, role)| message["role"] == *role)
        );
        assert!(
            !asked.body.to_string().contains(r#""text":"""#) && !asked.body.to_string().contains(r#""name":"no such"#)
        );
    }
}

#[test]
fn a_busy_provider_is_tried_again_and_a_broken_answer_is_begun_again() {
    let overloaded = json!({ "type": "error", "error": { "type": "overloaded_error", "message": "Overloaded" } });
    let limited = json!({ "error": { "message": "Rate limit reached for requests", "type": "requests", "code": "rate_limit_exceeded" } });
    let throttled = json!({ "message": "Too many requests, please wait before trying again." });
    for (provider, status, body) in
        [("anthropic", 529, overloaded), ("openai", 429, limited), ("bedrock", 429, throttled)]
    {
        let (dev, mut attempts) = (on(provider), 0);
        dev.model.set(move |_| {
            attempts += 1;
            match attempts {
                1 => Answer::refuse(status, "ThrottlingException", body.clone()),
                2 => Answer {
                    breaks_off: true,
                    gap: std::time::Duration::from_millis(300),
                    ..Answer::say("half a broken thought")
                },
                _ => Answer::say("whole"),
            }
        });
        let seen = dev.owner().ask("hi");
        assert_eq!((seen.rows().len(), seen.ending()), (1, "whole"), "{provider}");
        let ledger = dev.usage()["ledger"].clone();
        let costs = Vec::from_iter(
            ledger
                .as_array()
                .unwrap()
                .iter()
                .map(|call| (call["usd"].as_f64().unwrap() > 0.0, call["is_estimate"] == true)),
        );
        assert_eq!(
            costs,
            [(true, false), (true, true), (false, false)],
            "{provider}: a refusal is free, and a broken stream is not"
        );
    }
}

#[test]
fn doctor_and_the_turn_explain_each_way_in_which_bedrock_refuses_a_new_account() {
    let dev = on("bedrock");
    for (status, kind, message, advice) in [
        (
            404,
            "ResourceNotFoundException",
            "Model use case details have not been submitted for this account.",
            "first-use form",
        ),
        (
            403,
            "AccessDeniedException",
            "Model access is denied due to IAM user or service role is not authorized to perform the required AWS Marketplace actions (aws-marketplace:ViewSubscriptions, aws-marketplace:Subscribe)",
            "subscribe to the model once",
        ),
        (
            403,
            "AccessDeniedException",
            "Model access is denied due to INVALID_PAYMENT_INSTRUMENT:A valid payment instrument must be provided.",
            "valid payment method",
        ),
        (
            429,
            "ThrottlingException",
            "Too many tokens per day, please wait before trying again.",
            "a new account's can be zero",
        ),
        (400, "ValidationException", "Operation not allowed", "ask AWS Support"),
        (
            400,
            "ValidationException",
            "Invocation of model ID x with on-demand throughput isn’t supported.",
            "inference profile",
        ),
        (400, "ValidationException", "The provided model identifier is invalid.", "no model of that id"),
        (
            403,
            "AccessDeniedException",
            "User: x is not authorized to perform: bedrock:InvokeModelWithResponseStream",
            "the caller needs",
        ),
    ] {
        dev.model.set(move |_| Answer::refuse(status, kind, json!({ "message": message })));
        dev.on_local("doctor").exits(1).says(advice);
        dev.chat("hi").exits(1).says(advice);
    }
    assert_eq!(dev.model.asked(|asked| !asked.is_turn())[0].body["inferenceConfig"]["maxTokens"], Value::from(256));
}
