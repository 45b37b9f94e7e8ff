//! The default production deploy in a new AWS account: 10 Lambda executions, and Claude denied.
//!
//! It is one test, because building worker/Dockerfile takes minutes.

use std::process::Command;
use std::sync::Arc;

use axum::response::Html;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use crate::computer::{allow_shell, shell};
use crate::support::containers::{BUILDAH, Registry, read_default_base};
use crate::support::model::{Answer, Asked, ModelServer};
use crate::support::person::{FIRST, Person};
use crate::support::{HOST_ARCHITECTURE, RUNTIME, Run, World, checkout, eventually};

#[test]
fn the_file_that_init_writes_deploys_verifies_and_serves_a_family() {
    let model = ModelServer::start();
    model.set(|asked| Answer::deny_claude(asked).unwrap_or_else(|| Answer::scripted(asked)));
    let mut world = World::with_bedrock(&model, "10");
    world.environment = "prod";
    deploy_prod(&world, &model);
    let owner = world.person("prod", "home", "owner@example.com");
    check_tab_switches_and_images(&world, &owner);
    check_computer(&world, &owner);
    check_fairness(&world, &model, &owner);
    assert!(world.get_executions()["peak"].as_u64().unwrap() <= 10);
}

fn deploy_prod(world: &World, model: &ModelServer) {
    world.run(&["init", "--account", "123456789012", "--owner", "owner@example.com"]).succeeds();
    let written = world.read("environments/prod.yaml").replace("123456789012", "000000000000");
    let other_lines = written.lines().filter(|line| !line.contains("{ architecture: "));
    let architectures = ["functions", "computer"].map(|key| format!("{key}: {{ architecture: {HOST_ARCHITECTURE} }}"));
    let lines = Vec::from_iter(other_lines.chain(architectures.iter().map(String::as_str)));
    world.write("environments/prod.yaml", &lines.join("\n"));

    // With the default base pinned, the CLI looks nothing up, and buildah pulls that digest from the registry.
    let registry = Registry::start(world);
    let pins = json!({ "format": 1, "images": { read_default_base(): registry.push_base("v2s2") } });
    world.write("environments/images.lock", &pins.to_string());
    world.run(&["build", "--env", "sandbox"]).succeeds();
    let deploy = || {
        let mut command = world.command_on_machine("laptop", &["deploy", "--env", "prod", "--yes"], &BUILDAH);
        registry.configure_buildah(world, &mut command);
        Run::of(&mut command).succeeds()
    };
    deploy()
        .says("building the computer's base with buildah")
        .says("uploading layer")
        .says("The model haiku did not answer: AWS does not offer this model to this account")
        .says("A turn can run: nova answered a probe job")
        .never_says("buffered");
    let probed_models = Vec::from_iter(model.asked(|_| true).into_iter().map(|asked| asked.model));
    assert_eq!(probed_models, ["global.anthropic.claude-haiku-5-5", "global.amazon.nova-2-lite-v1%3A0"]);
    assert_eq!(world.rows("transcript"), [] as [Value; 0]);

    world.proxy.take_calls();
    deploy().says("Verified").never_says("building");
    world.run(&["status", "--env", "prod"]).succeeds().says("prod works");
    world.proxy.assert_no_writes();
    assert_eq!(model.asked(|_| true).len(), 2);
}

fn check_tab_switches_and_images(world: &World, owner: &Person) {
    let picture = std::fs::read(checkout().join("web/public/icon-192.png")).unwrap();
    for message_index in 0..2 {
        let names = (0..10).map(|index| format!("picture-{message_index}-{index}.png"));
        let attachments = Vec::from_iter(names.map(|name| owner.upload(&name, "image/png", &picture)));
        owner.post(&format!("/channels/{FIRST}/messages"), json!({ "text": "Pictures", "attachments": attachments }));
    }
    let invitation = world.json(&["user", "invite", "owner@example.com", "--tenant", "home", "--env", "prod"]);
    let port = world.emulator.rsplit(':').next().unwrap();
    let link = invitation["sign_in_link"].as_str().unwrap().replace("https://", "http://");
    let link = link.replace(".cloudfront.net", &format!(".cloudfront.localhost:{port}"));
    let answer = Vec::from_iter((1..=150).map(|number| format!("word{number}"))).join(" ");
    let turn = owner.say_in(FIRST, json!([{ "say": answer, "gap_ms": 300 }]));

    let mut node = Command::new("node");
    node.args(["tests/family.js", &link, concat!(env!("CARGO_TARGET_TMPDIR"), "/family.png"), "word150"]);
    let report = Run::of(node.current_dir(checkout().join("web"))).succeeds().json();
    assert_eq!(report, json!({ "images": 20, "switches_while_running": 6, "answer": answer, "errors": [] }));
    let rows_of_turn = Vec::from_iter(owner.rows(FIRST).into_iter().filter(|row| row["turn"] == turn));
    assert_eq!((rows_of_turn.len(), &rows_of_turn[0]["ends"]), (1, &json!("completed")));
}

fn serve_page(html: &'static str) -> String {
    let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}/", listener.local_addr().unwrap());
    RUNTIME.spawn(async move { axum::serve(listener, axum::Router::new().fallback(async move || Html(html))).await });
    url
}

fn check_computer(world: &World, owner: &Person) {
    // Only a browser that runs the script shows the product.
    let url =
        serve_page("<h1>Menu</h1><script>document.querySelector('h1').append(' for ' + 6 * 7 + ' guests')</script>");
    let turn = owner.say_in(
        FIRST,
        json!([{ "call": "browser_open", "with": { "url": url } }, { "call": "browser_read" }, "$RESULT"]),
    );
    let _task = world.start_recorded_task();
    let seen = owner.watch(FIRST, turn);
    assert!(seen.ending().contains("Menu for 42 guests"), "{:#?}\n{}", seen.rows(), world.read("computer.log"));

    allow_shell(owner);
    let script = format!(
        "set -e; cd \"$(mktemp -d)\"; curl -fsS {url} > page.html; python3 -m zipfile -c page.zip page.html; unzip -tq page.zip; \
         pdftotext -v; pip install --no-index --dry-run pip; python3 -m venv venv; \
         mkdir tool; echo '{{\"name\":\"tool\",\"version\":\"1.0.0\",\"bin\":{{\"my-tool\":\"main.sh\"}}}}' > tool/package.json; \
         printf '#!/bin/sh\\necho installed by npm' > tool/main.sh; npm install --global --offline --silent ./tool; my-tool; \
         for pattern in lang=zh-cn lang=ja lang=ko charset=1f642; do fc-list :$pattern | grep -c Noto; done; echo all tools work"
    );
    let seen = owner.ask(json!([shell(&script), "$RESULT"]));
    assert!(
        ["installed by npm", "all tools work"].iter().all(|text| seen.ending().contains(text)),
        "{}",
        seen.ending()
    );
}

fn check_fairness(world: &World, model: &ModelServer, busy_owner: &Person) {
    world.run(&["tenant", "add", "other", "--owner", "other@example.com", "--env", "prod"]).succeeds();
    let other_owner = world.person("prod", "other", "other@example.com");
    let endings = Arc::new(Semaphore::new(0));
    let semaphore = endings.clone();
    model.set(move |asked| {
        let semaphore = (asked.is_turn() && asked.request == "busy").then(|| semaphore.clone());
        Answer::deny_claude(asked).unwrap_or_else(|| Answer { semaphore, ..Answer::scripted(asked) })
    });
    model.forget();
    let list_started = || {
        let is_served = |asked: &Asked| asked.is_turn() && asked.model.contains("nova");
        Vec::from_iter(model.asked(is_served).into_iter().map(|asked| asked.request))
    };
    for _ in 0..42 {
        busy_owner.say_in(&busy_owner.new_id("/channels", json!({})), "busy");
    }
    eventually("two turns to run", || (list_started().len() == 2).then_some(()));
    let turn = other_owner.say_in(FIRST, "hello");
    endings.add_permits(1);
    assert_eq!(other_owner.watch(FIRST, turn).ending(), "You said: hello");
    assert_eq!(list_started()[..3], ["busy", "busy", "hello"]);
}
