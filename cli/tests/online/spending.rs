//! The spend gate.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::dev::Dev;
use crate::support::eventually;
use crate::support::model::{Answer, Asked};
use crate::support::person::FIRST;

/// Each call costs $0.03.
fn with_allowance(usd: f64, flags: &str, delay: Duration) -> Dev {
    let dev = Dev::with(flags, |model| {
        format!("{}tenants: [{{ id: home, owner: owner@example.com, monthly_allowance_usd: {usd} }}]", model.yaml())
    });
    dev.model.set(move |_| Answer { tokens: Some([0, 0, 2000]), delay, ..Answer::say("ok") });
    dev
}

fn figures(dev: &Dev) -> Value {
    let usage = dev.usage();
    json!([usage["spent_usd"], usage["from_credits_usd"], usage["credits_usd"]])
}

#[test]
fn the_allowance_goes_first_then_credits_and_each_notice_comes_once() {
    let dev = with_allowance(0.1, "", Duration::ZERO);
    dev.on_local("tenant credit home 0.05").succeeds().says("$0.05 in credits");
    let notices = [(); 5].map(|()| dev.chat("hi").succeeds().stderr);
    assert_eq!(notices.map(|notice| notice.split('%').next().unwrap().to_owned()), ["", "", "80", "100", ""]);
    assert_eq!(figures(&dev), json!([0.15, 0.05, 0.0]));
    dev.chat("hi").exits(1).says("allowance of $0.10 is spent").says("tenant credit home");
    assert_eq!(dev.model.asked(Asked::is_turn).len(), 5);
    dev.on_local("tenant credit home 1").succeeds();
    dev.chat("hi").succeeds();
    assert_eq!(figures(&dev), json!([0.18, 0.08, 0.97]));
    dev.on_local("tenant credit home lots").exits(2);
    dev.on_local("tenant usage home --month 2020-01").succeeds().says("$0.00 of $0.10");
    dev.on_local("tenant usage home --month January").exits(1).says("YYYY-MM");
}

#[test]
fn fifty_calls_at_once_at_the_edge_overshoot_by_at_most_one() {
    let dev = with_allowance(0.2, "", Duration::from_millis(300));
    let owner = dev.owner();
    let channels = [(); 50].map(|()| owner.new_id("/channels", json!({})));
    let turns = std::thread::scope(|scope| {
        channels.each_ref().map(|channel| scope.spawn(|| owner.say_in(channel, "hi"))).map(|post| post.join().unwrap())
    });
    let endings = Vec::from_iter(channels.iter().zip(turns).map(|(channel, turn)| owner.watch(channel, turn)));
    assert_eq!(endings.iter().filter(|seen| seen.outcome() == Some("completed")).count(), 7);
    assert_eq!(endings.iter().filter(|seen| seen.ending().contains("allowance of $0.20 is spent, and")).count(), 43);
    assert_eq!(figures(&dev), json!([0.21, 0.0, 0.0]));
}

#[test]
fn a_call_whose_server_died_is_charged_what_it_reserved_and_blocks_nothing_for_long() {
    // A reservation is abandoned after 11 s at this speed.
    let mut dev = with_allowance(0.1, "--speed 60", Duration::from_secs(600));
    let owner = dev.owner();
    let turn = owner.say_in(FIRST, "hi");
    eventually("the call", || dev.model.asked(Asked::is_turn).pop());
    dev.restart();
    assert_eq!(owner.watch(FIRST, turn).outcome(), Some("failed"));
    eventually("the reservation to be charged", || owner.ask("again").ending().contains("is spent").then_some(()));
    let ledger = dev.usage()["ledger"].clone();
    assert_eq!(
        json!([ledger.as_array().unwrap().len(), ledger[0]["why"], dev.model.asked(Asked::is_turn).len()]),
        json!([1, "abandoned", 1])
    );
}

#[test]
fn a_long_prompt_is_charged_at_its_higher_rate() {
    let dev = Dev::with("", |model| {
        model.yaml().replace("output: 15", "output: 15, long_prompt: { over_tokens: 1000, times: 5 }")
    });
    for (input, spent) in [(1000, 0.003), (2000, 0.033)] {
        dev.model.set(move |_| Answer { tokens: Some([input, 0, 0]), ..Answer::say("ok") });
        dev.chat("hi").succeeds();
        assert_eq!(dev.usage()["spent_usd"], spent);
    }
}

#[test]
fn a_model_with_no_price_is_an_error_of_the_file() {
    let world = crate::support::World::without_sandbox(env!("CARGO_BIN_EXE_chatticusctl").into());
    world.write("environments/local.yaml", "target: local\nmodels: [{ name: a, provider: anthropic, model: b }]");
    world.run(&["dev", "--port", "0"]).exits(2).says("usd_per_million");
}
