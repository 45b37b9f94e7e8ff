//! What "Verified" and "works" stand for, and what they cost.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::model::{Answer, Asked, ModelServer};
use crate::support::proxy::Verdict;
use crate::support::{World, eventually, send};

fn create_world_with_model() -> (World, ModelServer) {
    let (world, model) = (World::new(), ModelServer::start());
    world.configure(&model.yaml());
    (world, model)
}

fn refuse_key(_: &Asked) -> Answer {
    Answer::refuse(401, "", json!({ "error": { "message": "Incorrect API key provided" } }))
}

fn delete_stack(world: &World, name: &str) {
    world.cloudformation(&[("Action", "DeleteStack"), ("StackName", &format!("chatticus-test-{name}"))]);
    eventually("the stack to go", || matches!(world.status(name).as_str(), "" | "DELETE_COMPLETE").then_some(()));
}

#[test]
fn only_a_deploy_that_changes_code_or_models_calls_a_model_and_it_leaves_no_row() {
    let (world, model) = create_world_with_model();
    let probe = world.deploy().succeeds().json()["probe"].clone();
    assert_eq!(probe, json!({ "state": "answered", "model": "small", "failures": [] }));
    let calls = model.asked(|_| true);
    assert!(calls.len() == 1 && calls[0].is_probe() && calls[0].body["tools"].is_array(), "{calls:?}");
    assert_eq!(calls[0].body["max_tokens"], 64);
    eventually("the worker's log", || world.logs().concat().contains("woken for chatticus-deploy-probe").then_some(()));
    assert_eq!(world.rows("transcript"), [] as [Value; 0]);
    assert_eq!(world.on_test("tenant usage home --format json").succeeds().json()["calls"], 0);
    world.on_test("tenant list").succeeds().never_says("probe");
    eventually("the probe's schedule to go", || world.schedules().is_empty().then_some(()));

    world.proxy.take_calls();
    assert_eq!(world.deploy().succeeds().json()["probe"]["state"], "unchanged");
    world.on_test("status").succeeds();
    world.proxy.assert_no_writes();
    let tenants = "tenants: [{ id: home, owner: owner@example.com }, { id: two, owner: b@example.com }]";
    world.configure(&format!("{}{tenants}", model.yaml()));
    assert_eq!(world.deploy().succeeds().changes(), ["tenant-two created"]);
    assert_eq!(model.asked(|_| true).len(), 1);

    world.configure(&format!("{}{tenants}", model.yaml().replace("model: small", "model: newer")));
    world.on_test("deploy --yes").succeeds().says("A turn can run: small answered");
    world.configure(&format!(
        "{}{tenants}\nlog_retention_days: 7",
        model.yaml().replace("model: small", "model: newer")
    ));
    world.on_test("deploy --yes").succeeds().says("A turn can run: small answered");
    assert_eq!(Vec::from_iter(model.asked(|_| true).into_iter().map(|asked| asked.model)), ["small", "newer", "newer"]);

    world.configure("");
    world.on_test("deploy --yes").succeeds().says("No bot can answer until").never_says("turn can run");
}

#[test]
fn when_no_model_answers_the_deploy_fails_each_time_until_one_does() {
    let (world, model) = create_world_with_model();
    model.set(refuse_key);
    for _ in 0..2 {
        let failed = world.on_test("deploy --yes").exits(1).never_says("Verified");
        failed.says("no turn can run: No model answered. small: Incorrect API key provided").says("doctor --env test");
    }
    world.on_test("status").exits(1).says("Incorrect API key provided");
    model.set(Answer::scripted);
    world.on_test("deploy --yes").succeeds().says("small answered").says("user invite owner@example.com");
    world.on_test("status").succeeds();

    // The models that were verified once are not taken on trust after a probe has failed.
    model.set(refuse_key);
    world.configure(&model.yaml().replace("model: small", "model: other"));
    world.on_test("tenant rename home house").exits(1).says("no turn can run");
    world.configure(&model.yaml());
    (0..2).for_each(|_| drop(world.deploy().exits(1).says("no turn can run")));
}

#[test]
fn an_interrupted_probe_fails_status_and_a_short_timeout_does_not_hide_the_cause() {
    let (world, model) = create_world_with_model();
    model.set(|_| Answer { delay: std::time::Duration::from_secs(600), ..Answer::say("never") });
    let deploy = world.start("deploy --yes", "deploy.log");
    eventually("the probe's call", || model.asked(Asked::is_probe).pop());
    drop(deploy);
    world.on_test("status").exits(1).says("its probe job has not finished");

    model.set(|_| Answer::refuse(503, "", json!({ "error": { "message": "Overloaded" } })));
    world.configure(&model.yaml().replace("images", "timeout_seconds: 10, images"));
    world.deploy().exits(1).says("small: Overloaded").never_says("only slow");
    world.on_test("diagnose").succeeds().says("small: Overloaded").never_says("Nothing has failed");
}

#[test]
fn a_missing_secret_refuses_the_deploy_before_any_write_and_fails_status() {
    let (world, model) = (World::new(), ModelServer::start());
    world.configure(&model.yaml().replace("images", "secret: my-key, images"));
    let hint = "`chatticusctl secret set my-key --env test`";
    world.deploy().exits(1).says(hint);
    world.proxy.assert_no_writes();
    assert_eq!(crate::secrets::set(&world, "my-key", "value"), Some(0));
    world.deploy().succeeds();

    world.call("ssm", "AmazonSSM.DeleteParameter", json!({ "Name": "/chatticus/test/secrets/my-key" }));
    world.proxy.take_calls();
    world.on_test("status").exits(1).says("the secret my-key is missing").says(hint);
    world.deploy().exits(1).says(hint);
    world.proxy.assert_no_writes();
    assert_eq!(model.asked(|_| true).len(), 1);
}

#[test]
fn a_missing_function_or_stack_fails_status_and_the_hint_repairs_it() {
    let (world, model) = create_world_with_model();
    world.on_test("status").exits(1).says("test is not deployed");
    world.deploy().succeeds();
    let concurrency_path = format!("/2017-10-31/functions/{}/concurrency", world.output("api", "WorkerFunction"));
    send(
        world.as_service("lambda", Method::PUT, &concurrency_path).json(&json!({ "ReservedConcurrentExecutions": 0 })),
    );
    world.on_test("status").exits(1).says("is throttled, with a reserved concurrency of 0");
    for (role, output) in [("worker", "WorkerFunction"), ("timer", "TimerFunction"), ("admin", "AdminFunction")] {
        let name = world.output("api", output);
        assert_eq!(
            send(world.as_service("lambda", Method::DELETE, &format!("/2015-03-31/functions/{name}"))).status,
            204
        );
        world.proxy.take_calls();
        for command in ["status", "deploy --yes"] {
            let run = world.on_test(command).exits(1).never_says("Verified").never_says("test works");
            run.says(&format!("the {role} function ({name}) is missing")).says("--stack-name chatticus-test-api");
        }
        world.proxy.assert_no_writes();
    }
    assert_eq!(model.asked(|_| true).len(), 1);
    delete_stack(&world, "api");
    world.on_test("status").exits(1);
    world.on_test("deploy --yes").succeeds().says("small answered");

    delete_stack(&world, "tenant-home");
    let status = world.on_test("status --format json").exits(1).json();
    assert_eq!(status["problems"], json!(["the stack tenant-home is missing; run `chatticusctl deploy --env test`"]));
    assert_eq!(world.on_test("drift --format json").exits(1).json()["missing_stacks"], json!(["tenant-home"]));
}

#[test]
fn a_front_door_that_buffers_is_detected_and_one_that_throttles_is_retried() {
    let world = World::new();
    world.on_test("deploy --yes").succeeds().never_says("buffered");
    world.on_test("status").succeeds().never_says("buffered");
    world.proxy.set_rule(|call| match call.path.contains("/health/stream") {
        true => Verdict::Rewrite(Box::new(|whole_body| whole_body)),
        false => Verdict::Pass,
    });
    world.on_test("status").says("the event stream is buffered");
    world.configure("log_retention_days: 7");
    world.on_test("deploy --yes").says("the event stream is buffered");

    let mut request_counts = std::collections::HashMap::<String, usize>::new();
    world.proxy.set_rule(move |call| {
        let count = request_counts.entry(call.path.clone()).or_default();
        *count += 1;
        match call.path.starts_with("/api/") && !count.is_multiple_of(3) {
            true => Verdict::Answer(429, json!({ "Reason": "ConcurrentInvocationLimitExceeded" }).to_string()),
            false => Verdict::Pass,
        }
    });
    world.on_test("status").succeeds().says("test works");
    world.on_test("chat --tenant home hello").exits(1).says("No model is configured").never_says("connection is lost");
}
