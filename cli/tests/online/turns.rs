//! Turns under `dev`: what a person posts, and what a reader is shown.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::dev::Dev;
use crate::support::model::{Answer, Asked};
use crate::support::person::{FIRST, Seen};
use crate::support::{eventually, send};

const MESSAGES: &str = "/channels/00000000000000000000/messages";

fn slowly(text: &str) -> Value {
    json!([{ "say": text, "gap_ms": 150 }])
}

#[test]
fn chat_streams_an_answer_and_continues_the_channel_after_a_restart() {
    let mut dev = Dev::start("");
    assert_eq!(dev.chat("hello\u{1b}[2J").succeeds().stdout, "You said: hello\u{fffd}[2J\n");
    dev.restart();
    let mut command =
        dev.command(&["chat", "--env", "local", "--tenant", "home", &slowly(&"word ".repeat(30)).to_string()]);
    let mut chat = crate::support::Background(
        command.stdout(std::fs::File::create(dev.path("chat.out")).unwrap()).spawn().unwrap(),
    );
    let first = eventually("the first word", || Some(dev.read("chat.out")).filter(|text| !text.is_empty()));
    assert!(first.len() < 150 && chat.0.wait().unwrap().success(), "it is printed as it comes");
    assert_eq!(dev.read("chat.out"), "word ".repeat(30) + "\n");
    assert!(dev.model.last_turn().body.to_string().contains("You said: hello"));
    dev.on_local("user list --tenant home").succeeds().says("owner  0");
}

#[test]
fn chat_stops_the_turns_of_its_channel() {
    let dev = Dev::start("");
    let owner = dev.owner();
    let turns = [(); 2].map(|()| owner.say_in(FIRST, slowly(&"word ".repeat(1000))));
    assert_eq!(dev.on_local("chat --tenant home --stop --format json").succeeds().json()["stopped"], json!(turns));
    dev.on_local("chat --tenant home --stop").succeeds().says("No turn is running");
    dev.chat("hi").succeeds().says("You said: hi");
}

#[test]
fn with_no_model_a_turn_says_how_to_configure_one_and_a_home_worker_may_bring_its_own() {
    let dev = Dev::with("--speed 10", |_| String::new());
    assert_eq!(dev.chat("hello").exits(1).says("Add one under `models`").stdout, "");
    let mut worker = dev.worker();
    worker
        .args(["--url", &dev.url, "--model-url", &dev.model.url, "--model", "mine"])
        .env("CHATTICUS_MODEL_KEY", "own-key");
    let _worker = dev.start_worker(&mut worker, "attic", &dev.worker_token());
    dev.chat("hello").succeeds().says("You said: hello");
    assert_eq!(dev.model.last_turn().headers["authorization"], "Bearer own-key");
    assert_eq!(dev.usage()["calls"], 0);
}

#[test]
fn any_number_of_readers_resume_from_any_event_and_a_late_one_gets_the_ending() {
    let (dev, text) = (Dev::start(""), "one two three four five six seven eight nine ten");
    let (owner, script) = (
        dev.owner(),
        json!([{ "say": "Let me note that.", "call": "remember", "with": { "fact": "x" } }, { "say": text, "gap_ms": 200 }]),
    );
    let turn = owner.say_in(FIRST, script);
    let (steady, fickle) = std::thread::scope(|scope| {
        let steady = scope.spawn(|| owner.watch(FIRST, turn));
        let mut fickle = Seen::default();
        while fickle.outcome().is_none() {
            let before = fickle.events.len() - fickle.of("running").len();
            owner.watch_until(FIRST, turn, &mut fickle, |seen| seen.events.len() - seen.of("running").len() > before);
        }
        (steady.join().unwrap(), fickle)
    });
    let (late, committed) = (owner.watch(FIRST, turn), owner.rows(FIRST).split_off(1));
    for seen in [&steady, &fickle, &late] {
        assert_eq!((json!(seen.rows()), seen.outcome()), (json!(committed), Some("completed")));
    }
    assert_eq!(
        Vec::from_iter(committed.iter().map(|row| &row["kind"])),
        ["message", "tool_call", "tool_result", "message"]
    );
    for seen in [&steady, &fickle] {
        let after_tool = seen.events.iter().skip_while(|event| event.data["row"]["kind"] != "tool_result");
        let pieces = Vec::from_iter(after_tool.filter_map(|event| event.data["text"].as_str()));
        assert!(pieces.len() > 1 && text.starts_with(&pieces.concat()), "{pieces:?}");
    }
    assert!(late.of("text").is_empty(), "it reads no chunk, so it does not matter that they expire");
    let past_the_end =
        owner.send(Method::GET, &format!("/channels/{FIRST}/turns/{turn}/events?after=99"), Value::Null).body;
    assert!(past_the_end.contains(r#""outcome":"completed""#) && !past_the_end.contains("turn.row"));
    assert_eq!(owner.send(Method::GET, &format!("/channels/{FIRST}/turns/2/events"), Value::Null).status, 404);
}

#[test]
fn a_message_during_a_turn_gets_the_next_turn_with_nobody_reading() {
    let dev = Dev::start("");
    let owner = dev.owner();
    owner.say_in(FIRST, slowly("a long and slow first answer that takes a while to say"));
    let (second, third) = (owner.say_in(FIRST, "second"), owner.say_in(FIRST, "third"));
    let waiting = owner.send(Method::GET, &format!("/channels/{FIRST}/turns/{third}/events"), Value::Null).body;
    assert!(waiting.contains("earlier_turn") && !waiting.contains("turn.ended"), "{waiting}");
    owner.wait_for_quiet(FIRST);
    assert_eq!(
        [second, third].map(|turn| owner.watch(FIRST, turn).ending().to_owned()),
        ["You said: second", "You said: third"]
    );
    let for_second =
        dev.model.asked(|asked| asked.is_turn() && asked.request == "second")[0].body["messages"].to_string();
    assert!(for_second.contains("a while to say\"") && !for_second.contains("third"), "{for_second}");
}

#[test]
fn a_stopped_turn_writes_no_more_and_the_next_one_runs() {
    let dev = Dev::start("");
    let (owner, mut seen) = (dev.owner(), Seen::default());
    let turns = [slowly(&"word ".repeat(500)).to_string(), "skipped".into(), "next".into()]
        .map(|text| owner.say_in(FIRST, text));
    owner.watch_until(FIRST, turns[0], &mut seen, |seen| !seen.of("text").is_empty());
    for turn in [turns[1], turns[0], turns[0]] {
        owner.post(&format!("/channels/{FIRST}/turns/{turn}/stop"), json!({}));
    }
    assert_eq!(
        turns.map(|turn| owner.watch(FIRST, turn).outcome().unwrap().to_owned()),
        ["stopped", "stopped", "completed"]
    );
    assert_eq!(owner.rows(FIRST).len(), 6);
}

#[test]
fn bots_address_each_other_in_the_channel_until_the_hop_budget_ends_it() {
    let dev = Dev::start("");
    let owner = dev.owner();
    let cook = owner.new_id("/bots", json!({ "name": "Cook", "instructions": "Plan the meals." }));
    dev.model.set(|asked| match asked.results.len() {
        0 if asked.is_turn() => {
            let other = if asked.system.starts_with("Your name is Cook") { "chatticus" } else { "@Cook" };
            Answer {
                call: Some(("address_bot".into(), json!({ "bot": other, "text": "Your go." }))),
                ..Answer::say("")
            }
        }
        _ => Answer::say("Asked."),
    });
    dev.chat("begin").succeeds().says("was not asked: bots may address each other 8 times");
    owner.wait_for_quiet(FIRST);
    let rows = owner.rows(FIRST);
    assert_eq!(rows.iter().filter(|row| row["addressed_to_bot_id"].is_string()).count(), 9);
    assert_eq!(rows.iter().filter(|row| row["ends"] == "completed").count(), 9);
    assert_eq!(owner.get(&format!("/channels/{FIRST}"))["bot_ids"], json!([FIRST, cook]));
    assert_eq!(
        dev.model.asked(|asked| asked.system.contains("name is Cook"))[0].request,
        "[Chatticus, to Cook] Your go."
    );
    assert_eq!(owner.get(&format!("/bots/{cook}/activity"))["messages"].as_array().unwrap().len(), 8);
    assert_eq!(owner.send(Method::POST, "/bots", json!({ "name": " cook " })).json()["code"], "name_taken");
}

#[test]
fn a_turn_that_outlives_its_invocation_is_handed_on_and_an_endless_one_is_ended() {
    // An invocation may begin steps for 8 s at this speed.
    let dev = Dev::start("--speed 60");
    let step = json!({ "call": "recall", "delay_ms": 3000 });
    let seen = dev.owner().ask(json!([step, step, step, step, { "say": "the end", "gap_ms": 600 }]));
    assert_eq!((seen.ending(), seen.rows().len(), dev.model.asked(Asked::is_turn).len()), ("the end", 9, 5));
    let draft: u64 = seen
        .events
        .iter()
        .rfind(|event| event.data["type"] == "turn.text")
        .unwrap()
        .id
        .split('.')
        .nth(1)
        .unwrap()
        .parse()
        .unwrap();
    assert!(draft > 9, "one claim and eight commits would make draft 9");
    dev.chat(json!([{ "call": "no_such_tool" }])).exits(1).says("there is no tool").says("ended after 100 steps");
}

#[test]
fn a_post_is_made_once_for_each_key_and_bad_ones_are_refused_clearly() {
    let dev = Dev::start("");
    let (owner, post) = (dev.owner(), json!({ "text": "once", "addressed_to_bot_id": FIRST, "idempotency_key": "k" }));
    std::thread::scope(|scope| {
        (0..10).for_each(|_| _ = scope.spawn(|| assert_eq!(owner.post(MESSAGES, post.clone())["seq"], 1)))
    });
    for (body, status, words) in [
        (json!({ "text": "other", "idempotency_key": "k" }), 409, "for another post"),
        (json!({ "text": "é".repeat(32_001) }), 422, "32001 characters, and the limit is 32000"),
        (json!({ "text": "x".repeat(1_100_000) }), 413, "too large"),
        (json!({ "text": " \n" }), 422, "empty"),
        (json!({ "text": 7 }), 422, "text: invalid type"),
        (json!({ "text": "x", "addressed_to_bot_id": "f".repeat(20) }), 404, "no such bot"),
        (
            json!({ "text": "x", "attachments": [{ "id": FIRST, "name": "a", "content_type": "b", "size": 1 }] }),
            422,
            "not been uploaded",
        ),
    ] {
        let reply = owner.send(Method::POST, MESSAGES, body);
        assert!(reply.status == status && reply.json()["message"].as_str().unwrap().contains(words), "{reply:?}");
    }
    assert_eq!(
        send(owner.request(Method::POST, MESSAGES).header("content-type", "application/json").body("{")).status,
        400
    );
    owner.wait_for_quiet(FIRST);
    assert_eq!(owner.rows(FIRST).len(), 2);
    assert_eq!(owner.ask("🙂".repeat(32_000)).outcome(), Some("completed"));
}

#[test]
fn channels_are_titled_listed_by_activity_and_polled_cheaply() {
    let dev = Dev::start("");
    let owner = dev.owner();
    let channel = owner.new_id("/channels", json!({}));
    owner.watch(&channel, owner.say_in(&channel, "Where shall we go on holiday this year, and when?"));
    let listed = owner.get("/channels")["channels"].clone();
    assert_eq!([&listed[0]["title"], &listed[1]["title"]], ["Where shall we go on holiday this year,", "Chatticus"]);
    let since = format!("/channels?since={}", listed[0]["active_at"]);
    assert_eq!(owner.get(&since)["channels"], json!([]));
    owner.post(MESSAGES, json!({ "text": "a note to nobody" }));
    assert_eq!(owner.get(&since)["channels"][0]["last_seq"], 1);
    let guest = dev.person("local", "home", "guest@example.com");
    assert_eq!(
        (guest.rows(FIRST).len(), guest.send(Method::GET, &format!("/channels/{channel}"), Value::Null).status),
        (0, 404)
    );
}

#[test]
fn attachments_go_straight_to_the_files_port_and_reach_the_model() {
    let dev = Dev::start("");
    let owner = dev.owner();
    let png = std::fs::read(crate::support::checkout().join("web/public/icon-192.png")).unwrap();
    let too_tall = [&png[..20], &9000_u32.to_be_bytes(), &png[24..]].concat();
    let list = owner.upload("list.txt", "text/plain", b"eggs, flour");
    let [misnamed, too_tall, no_picture] =
        [&png[..], &too_tall, b"PNG!"].map(|bytes| owner.upload("a.jpg", "image/jpeg", bytes));
    let script = json!([{ "call": "read_attachment", "with": { "id": list["id"] } }, "$RESULT"]);
    dev.model.set(move |asked| Answer::scripted(&Asked { request: script.to_string(), ..asked.clone() }));
    let turn = owner.post(
        MESSAGES,
        json!({ "text": "see", "addressed_to_bot_id": FIRST, "attachments": [list, misnamed, too_tall, no_picture] }),
    )["seq"]
        .clone();
    assert_eq!(owner.watch(FIRST, turn.as_u64().unwrap()).ending(), "eggs, flour");
    let shown = dev.model.last_turn().body.to_string();
    assert!(shown.matches("data:image/").count() == 1 && shown.contains("data:image/png;base64,iVBORw0KGgo"));
    let file = owner.download(&list);
    assert_eq!(
        (file.body.as_str(), file.header("content-disposition")),
        ("eggs, flour", "attachment; filename*=UTF-8''a%22%0D%0Ab")
    );
    let redirect = owner.send(Method::GET, &format!("/attachments/{}", list["id"].as_str().unwrap()), Value::Null);
    assert_eq!([redirect.header("cache-control"), file.header("cache-control")], ["private, max-age=540"; 2]);
    assert_eq!(
        owner.send(Method::GET, &format!("/attachments/{FIRST}"), Value::Null).header("cache-control"),
        "no-store"
    );
    let ticket = owner.post("/attachments", json!({ "name": "a", "content_type": "b", "size": 2 }));
    assert_eq!(send(owner.client.put(ticket["upload"]["url"].as_str().unwrap()).body("three")).status, 400);
}
