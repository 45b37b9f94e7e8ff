//! Nothing renews itself without progress: not a turn, a routine, a queued job or a stream.

use std::sync::Arc;
use std::time::{Duration, Instant};

use reqwest::Method;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::support::dev::Dev;
use crate::support::model::{Answer, Asked};
use crate::support::person::{FIRST, Seen};
use crate::support::{RUNTIME, eventually};

/// At this speed, five minutes take 15 s.
const SPEED: u64 = 20;

fn start_dev(model_keys: &str) -> Dev {
    Dev::with(&format!("--speed {SPEED}"), |model| model.yaml().replace("images", &format!("{model_keys}images")))
}

fn stay_silent() -> Answer {
    Answer { delay: Duration::from_secs(600), ..Answer::say("too late") }
}

/// From the turn's message to its ending, by the control plane's clock, as it would be at speed 1.
fn compute_duration_seconds(rows: &[Value]) -> u64 {
    (rows.last().unwrap()["at"].as_u64().unwrap() - rows[0]["at"].as_u64().unwrap()) * SPEED / 1000
}

#[test]
fn a_silent_model_fails_the_turn_after_two_calls_with_a_notice() {
    let dev = start_dev("");
    dev.model.set(|_| stay_silent());
    let seen = dev.owner().ask("hi");
    assert_eq!((seen.outcome(), seen.last("notice").is_some()), (Some("failed"), true));
    assert!(
        seen.ending().contains("did not finish within") && seen.ending().contains("timeout_seconds"),
        "{}",
        seen.ending()
    );
    assert_eq!(dev.model.asked(Asked::is_turn).len(), 2);
    assert!(compute_duration_seconds(&dev.owner().rows(FIRST)) >= 280);
}

#[test]
fn a_model_that_trickles_for_ever_gets_one_call() {
    let dev = start_dev("");
    dev.model.set(|_| Answer { gap: Duration::from_secs(1), ..Answer::say("and ".repeat(1000)) });
    let seen = dev.owner().ask("hi");
    assert_eq!((seen.outcome(), dev.model.asked(Asked::is_turn).len()), (Some("failed"), 1));
}

#[test]
fn time_lost_to_stalls_adds_up_across_answers_and_requeues() {
    // With this timeout, no second step fits in an invocation, so each commit requeues the job.
    let dev = Dev::with("--speed 60", |model| model.yaml().replace("images", "timeout_seconds: 780, images"));
    let mut call_count = 0;
    dev.model.set(move |_| {
        call_count += 1;
        if call_count % 2 == 1 {
            stay_silent()
        } else {
            Answer { call: Some(("recall".into(), json!({}))), ..Answer::say("") }
        }
    });
    let seen = dev.owner().ask("hi");
    assert_eq!((seen.outcome(), dev.model.asked(Asked::is_turn).len()), (Some("failed"), 3), "{:#?}", seen.rows());
}

#[test]
fn failed_attempts_are_counted_across_requeues() {
    let dev = start_dev("timeout_seconds: 3600, ");
    dev.model.set(|_| Answer::refuse(503, "", json!({ "error": { "message": "Overloaded" } })));
    let seen = dev.owner().ask("hi");
    assert!(seen.outcome() == Some("failed") && seen.ending().contains("Overloaded"), "{}", seen.ending());
    assert_eq!(dev.model.asked(Asked::is_turn).len(), 4);
}

#[test]
fn a_slow_model_can_be_given_longer_than_a_job_may_otherwise_stall() {
    let dev = start_dev("timeout_seconds: 1800, ");
    let seen = dev.owner().ask(json!([{ "say": "at last", "delay_ms": 16 * 60 * 1000 / SPEED }]));
    assert_eq!((seen.ending(), dev.model.asked(Asked::is_turn).len()), ("at last", 1));
}

#[test]
fn a_silent_model_is_passed_over_for_the_rest_of_the_turn() {
    let dev = Dev::with(&format!("--speed {SPEED}"), |model| {
        let spare = model.entry("spare", "openai", "v1", 1.0).replace("images", "fallback: true, images");
        format!("models: [{}, {spare}]", model.entry("silent", "openai", "v1", 1.0))
    });
    dev.model.set(|asked| if asked.model == "silent" { stay_silent() } else { Answer::scripted(asked) });
    assert_eq!(dev.owner().ask(json!([{ "call": "recall" }, { "call": "recall" }, "done"])).ending(), "done");
    let models = Vec::from_iter(dev.model.asked(Asked::is_turn).into_iter().map(|asked| asked.model));
    assert_eq!(models, ["silent", "spare", "spare", "spare"]);
    assert_eq!(dev.model.asked(Asked::is_grading).len(), 0, "a fallback is no reason to grade");
}

#[test]
fn a_home_workers_own_model_has_the_timeout_that_the_worker_is_given() {
    let dev = Dev::with("", |_| String::new());
    dev.model.set(|_| stay_silent());
    let mut worker = dev.worker();
    worker.args(["--url", &dev.url, "--model", "own", "--model-url", &dev.model.url, "--model-timeout-seconds", "10"]);
    let _worker = dev.start_worker(&mut worker, "attic", &dev.worker_token());
    let seen = dev.owner().ask("hi");
    assert!(seen.outcome() == Some("failed") && seen.ending().contains("--model-timeout-seconds"), "{}", seen.ending());
    assert_eq!(dev.model.asked(Asked::is_turn).len(), 2);
}

#[test]
fn stopping_a_turn_ends_its_call_to_a_silent_model() {
    let dev = Dev::start("");
    dev.model.set(|_| stay_silent());
    let (owner, turn) = (dev.owner(), dev.owner().say_in(FIRST, "hi"));
    eventually("the call", || dev.model.asked(Asked::is_turn).pop());
    owner.post(&format!("/channels/{FIRST}/turns/{turn}/stop"), json!({}));
    eventually("the call to be settled", || (dev.usage()["calls"] == 1).then_some(()));
}

#[test]
fn a_turn_that_stays_queued_for_two_hours_fails() {
    let dev = Dev::start(&format!("--concurrency 10 --speed {SPEED}"));
    dev.model.set(|_| stay_silent());
    let owner = dev.owner();
    (0..2).for_each(|_| _ = owner.say_in(&owner.new_id("/channels", json!({})), "busy"));
    let turn = owner.say_in(FIRST, "queued");
    dev.edit_rows("registry", |row| {
        let is_queued = row["stage"]["M"]["gate"]["S"] == "capacity";
        (row["moved_at"], row["revision"]) = (json!({ "N": "0" }), json!({ "S": "edited" }));
        is_queued
    });
    assert!(owner.watch(FIRST, turn).ending().contains("did not start within 2 hours"));
}

#[test]
fn users_of_one_tenant_take_turns() {
    let dev = Dev::start("--concurrency 10");
    let endings = Arc::new(Semaphore::new(0));
    let semaphore = endings.clone();
    dev.model.set(move |asked| Answer {
        semaphore: (asked.request == "busy").then(|| semaphore.clone()),
        ..Answer::scripted(asked)
    });
    let (owner, guest) = (dev.owner(), dev.person("local", "home", "guest@example.com"));
    (0..10).for_each(|_| _ = owner.say_in(&owner.new_id("/channels", json!({})), "busy"));
    eventually("two turns to run", || (dev.model.asked(Asked::is_turn).len() == 2).then_some(()));
    let turn = guest.say_in(FIRST, "hello");
    endings.add_permits(1);
    assert_eq!(guest.watch(FIRST, turn).outcome(), Some("completed"));
    assert_eq!(dev.model.asked(Asked::is_turn)[2].request, "hello");
}

#[test]
fn a_home_worker_does_not_take_the_whole_queue_through_the_gateway() {
    let dev = Dev::start("--concurrency 10");
    dev.model.set(|_| stay_silent());
    let owner = dev.owner();
    (0..8).for_each(|_| _ = owner.say_in(&owner.new_id("/channels", json!({})), "busy"));
    let token = dev.worker_token();
    let claimed = (0..4).map(|index| {
        let mut heartbeat = crate::api::profile();
        heartbeat["claim"] = json!(format!("secret-{index}"));
        let request = owner.request(Method::POST, "/workers/heartbeat").bearer_auth(&token).json(&heartbeat);
        crate::support::send(request).json()["job"].is_object()
    });
    assert_eq!(Vec::from_iter(claimed), [true, false, false, false]);
}

#[test]
fn a_turn_that_waits_for_a_computer_counts_against_the_executions() {
    let dev = Dev::with("--concurrency 10", |model| format!("{}computer: {{ policy: local_only }}", model.yaml()));
    let owner = dev.owner();
    let wait_for_gate = |channel: &str, turn, gate: &str| {
        let mut seen = Seen::default();
        owner.watch_until(channel, turn, &mut seen, |seen| seen.gates().contains(&gate));
        assert_eq!(seen.outcome(), None);
    };
    let turn = owner.say_in(FIRST, json!([crate::computer::write("a", "b"), "never"]));
    wait_for_gate(FIRST, turn, "computer");
    dev.model.set(|_| stay_silent());
    let [first, second] = [(); 2].map(|()| owner.new_id("/channels", json!({})));
    owner.say_in(&first, "one");
    wait_for_gate(&second, owner.say_in(&second, "two"), "capacity");
    owner.post(&format!("/channels/{FIRST}/turns/{turn}/stop"), json!({}));
    eventually("the second turn", || dev.model.asked(|asked| asked.request == "two").pop());
}

#[test]
fn of_a_sessions_streams_only_the_two_newest_stay_open_and_none_for_long() {
    let dev = Dev::start("");
    dev.model.set(|_| stay_silent());
    let owner = dev.owner();
    let turn = owner.say_in(FIRST, "hi");
    eventually("the call", || dev.model.asked(Asked::is_turn).pop());
    let started_at = Instant::now();
    let streams = Vec::from_iter((0..7).map(|_| {
        std::thread::sleep(Duration::from_millis(20));
        let request = owner.request(Method::GET, &format!("/channels/{FIRST}/turns/{turn}/events"));
        let response = RUNTIME.block_on(async { request.send().await }).unwrap();
        RUNTIME.spawn(async move { response.text().await.map(|_| started_at.elapsed().as_secs()).unwrap() })
    }));
    let lifetimes = Vec::from_iter(streams.into_iter().map(|stream| RUNTIME.block_on(stream).unwrap()));
    let reached_lifetime = Vec::from_iter(lifetimes.iter().map(|seconds| (20..60).contains(seconds)));
    assert_eq!(reached_lifetime, [false, false, false, false, false, true, true], "{lifetimes:?}");
}
