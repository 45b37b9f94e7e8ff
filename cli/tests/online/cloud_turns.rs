//! Turns through the emulator's CloudFront and the deployed functions.

use std::process::Command;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::model::{Answer, ModelServer};
use crate::support::person::{FIRST, Person, Seen};
use crate::support::{BEDROCK, Background, RUNTIME, World, cache, checkout, eventually, free_port};

pub fn deployed_with(config: &str) -> (World, Person) {
    let world = World::new();
    world.configure(config);
    world.deploy().succeeds();
    let owner = world.person("test", "home", "owner@example.com");
    (world, owner)
}

fn end_the_leases(world: &World) {
    for mut job in world.rows("registry").into_iter().filter(|row| row.get("until").is_some()) {
        job["until"] = json!({ "N": "0" });
        world.dynamodb("PutItem", json!({ "TableName": "chatticus-test-registry", "Item": job }));
    }
}

#[test]
fn chat_gets_an_answer_and_then_the_sandbox_stays_silent() {
    let model = ModelServer::start();
    let world = World::new();
    world.configure(&model.yaml().replace("images", "secret: my-key, images"));
    assert_eq!(crate::secrets::set(&world, "my-key", "sk-precious"), Some(0));
    world.deploy().succeeds();
    let owner = world.person("test", "home", "owner@example.com");
    let script =
        json!([{ "say": "Noting.", "call": "remember", "with": { "fact": "It works." } }, "All done."]).to_string();
    assert_eq!(
        world.run(&["chat", "--env", "test", "--tenant", "home", &script]).succeeds().stdout,
        "Noting.\nAll done.\n"
    );
    assert_eq!(model.last_turn().headers["authorization"], "Bearer sk-precious");
    assert_eq!(owner.download(&owner.upload("a.txt", "text/plain", b"bytes")).body, "bytes");
    assert_eq!(
        [
            owner.get("/channels")["channels"][0]["last_seq"].clone(),
            owner.get(&format!("/bots/{FIRST}/activity"))["messages"][0]["seq"].clone()
        ],
        [5, 5]
    );

    eventually("the miner", || model.asked(|asked| asked.is_mining()).pop());
    eventually("the last schedule to go", || world.schedules().is_empty().then_some(()));
    std::thread::sleep(Duration::from_secs(3));
    let activity = || (world.logs(), world.schedules(), world.tasks(), world.rows("registry"));
    let before = activity();
    assert!(
        before.0.iter().any(|line| line.contains("woken for home")) && !before.0.concat().contains("ERROR"),
        "{:#?}",
        before.0
    );
    assert!(!format!("{before:?}").contains("sk-precious"));
    // Longer than a lease, after which any alarm that was left would fire.
    std::thread::sleep(Duration::from_secs(65));
    assert_eq!(activity(), before);
    assert!(before.1.is_empty() && before.2.is_empty() && !json!(before.3).to_string().contains("\"job#"));
}

#[test]
fn the_deployed_timer_gives_a_dead_workers_turn_to_another() {
    let model = ModelServer::start();
    let (world, owner) = deployed_with("");
    let token = world.on_test("worker register --tenant home --format json").succeeds().json()["token"].clone();
    let start = || {
        world.start_worker(
            world.worker().args(["--url", &world.url(), "--model-url", &model.url, "--model", "m"]),
            "attic",
            token.as_str().unwrap(),
        )
    };
    let doomed = start();
    model.set(|_| Answer { delay: Duration::from_secs(600), ..Answer::say("never") });
    let turn = owner.say_in(FIRST, "hello");
    eventually("the call", || model.asked(|_| true).pop());
    drop(doomed);
    model.set(Answer::scripted);
    end_the_leases(&world);
    let schedule = world.schedules().remove(0);
    world.deliver(&schedule);
    assert!(world.schedules().iter().all(|next| next["Name"] != schedule["Name"]), "it is re-armed under a new name");
    let _heir = start();
    assert_eq!(owner.watch(FIRST, turn).ending(), "You said: hello");
}

#[test]
fn the_timer_and_admin_wake_the_function_again_for_turns_whose_leases_have_ended() {
    let model = ModelServer::start();
    let (world, owner) = deployed_with(&model.yaml());
    model.set(|_| Answer { delay: Duration::from_secs(600), ..Answer::say("never") });
    let await_calls =
        |count| eventually("the calls", || (model.asked(|asked| asked.is_turn()).len() >= count).then_some(()));
    (0..3).for_each(|_| _ = owner.say_in(&owner.new_id("/channels", json!({})), "hello"));
    await_calls(3);
    end_the_leases(&world);
    world.schedules().iter().for_each(|schedule| world.deliver(schedule));
    await_calls(6);
    end_the_leases(&world);
    world.on_test("tenant resume home").succeeds();
    await_calls(9);
}

#[test]
fn the_timer_and_admin_read_the_accounts_limit_and_leave_a_turn_past_it_in_the_queue() {
    let model = ModelServer::start();
    let world = World::with_bedrock(&model, "10");
    world.configure(&model.yaml());
    world.deploy().succeeds();
    let owner = world.person("test", "home", "owner@example.com");
    model.set(|_| Answer { delay: Duration::from_secs(600), ..Answer::say("never") });
    (0..3).for_each(|_| _ = owner.say_in(&owner.new_id("/channels", json!({})), "hello"));
    eventually("two calls", || (model.asked(|asked| asked.is_turn()).len() == 2).then_some(()));
    world.schedules().iter().for_each(|schedule| world.deliver(schedule));
    world.on_test("tenant resume home").succeeds();
    let queued_count = world.rows("registry").iter().filter(|row| row["stage"]["M"]["gate"]["S"] == "capacity").count();
    assert_eq!((queued_count, model.asked(|asked| asked.is_turn()).len()), (1, 2));
    assert!(!world.logs().concat().contains("ERROR"), "{:#?}", world.logs());
}

#[test]
fn the_api_may_call_bedrock_through_either_kind_of_profile() {
    let own = "{ name: own, provider: bedrock, usd_per_million: { input: 1, output: 5 }, \
               model: \"arn:aws:bedrock:us-east-1:000000000000:application-inference-profile/abc123\" }]";
    let (world, owner) = deployed_with(&BEDROCK.replace("}]", &format!("}}, {own}")));
    for model in ["claude", "own"] {
        owner.call(reqwest::Method::PUT, "/preferences", json!({ "pinned_model": model }));
        let turn = owner.ask("hello");
        assert_eq!(turn.outcome(), Some("completed"), "{}", turn.ending());
    }
    world.on_test("doctor").says("claude");
}

/// The sandbox's streaming is our own code, so the deployed executable is also run on cargo-lambda's runtime.
#[test]
fn on_the_lambda_runtime_text_arrives_while_the_turn_is_running() {
    let model = ModelServer::start();
    let (world, owner) = deployed_with("");
    let token = world.on_test("worker register --tenant home --format json").succeeds().json()["token"].clone();
    let _worker = world.start_worker(
        world.worker().args(["--url", &world.url(), "--model-url", &model.url, "--model", "m"]),
        "attic",
        token.as_str().unwrap(),
    );

    let (port, log) =
        (free_port(), || std::fs::File::options().create(true).append(true).open(world.path("runtime.log")).unwrap());
    let tools =
        std::fs::read_dir(cache().join("tools")).unwrap().map(|tool| tool.unwrap().path().join("bin/cargo-lambda"));
    let mut watch = Command::new(tools.into_iter().find(|path| path.exists()).unwrap());
    watch.args([
        "lambda",
        "watch",
        "--only-lambda-apis",
        "--ignore-changes",
        "-A",
        "127.0.0.1",
        "-P",
        &port.to_string(),
    ]);
    let _runtime =
        Background(watch.current_dir(checkout().join("functions")).stdout(log()).stderr(log()).spawn().unwrap());
    eventually("the runtime", || std::net::TcpStream::connect(("127.0.0.1", port)).ok());

    let mut api = world.deployed_api();
    api.env("AWS_LAMBDA_RUNTIME_API", format!("http://127.0.0.1:{port}/.rt"));
    let _api = Background(api.stderr(log()).spawn().unwrap());

    let turn = owner.say_in(FIRST, json!([{ "say": "word ".repeat(400), "gap_ms": 300 }]));
    let url = format!("http://127.0.0.1:{port}/orgs/home/channels/{FIRST}/turns/{turn}/events");
    let request = owner
        .client
        .get(url)
        .timeout(Duration::from_secs(40))
        .header("cookie", &owner.cookie)
        .header("x-chatticus-invoke-key", world.edge_key());
    let mut seen = Seen::default();
    let is_read = RUNTIME.block_on(seen.read(request, &|seen| seen.of("text").len() == 3));
    assert!(is_read.is_some() && seen.outcome().is_none(), "{seen:?}\n{}", world.read("runtime.log"));
    assert_ne!(
        owner.get(&format!("/channels/{FIRST}"))["turns"],
        Value::Array(Vec::new()),
        "the turn is still running"
    );
}
