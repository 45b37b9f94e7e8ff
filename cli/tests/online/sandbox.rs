//! The sandbox starts by itself, and stops by itself.

use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use crate::support::{Run, World, checkout, eventually};

fn is_running(world: &World) -> bool {
    world.json(&["sandbox", "status"])["running"] == true
}

#[test]
fn a_deploy_starts_the_sandbox_and_uses_no_other_endpoint() {
    let world = World::new();
    assert_eq!(world.json(&["sandbox", "stop"])["stopped"], true);
    assert!(!is_running(&world) && TcpStream::connect(world.emulator.trim_start_matches("http://")).is_err());
    assert_eq!(world.json(&["sandbox", "stop"])["stopped"], false);

    let deploy = world.run(&["deploy", "--env", "sandbox", "--yes"]).succeeds().says("started the sandbox");
    assert!(
        deploy.stdout.contains("tenant-home  created") && deploy.stdout.contains(".cloudfront.localhost:"),
        "{deploy:?}"
    );
    assert!(is_running(&world) && world.proxy.take_calls().is_empty());
}

#[test]
fn it_stays_while_it_is_used_and_then_stops() {
    let mut world = World::new();
    world.json(&["sandbox", "stop"]);
    let started =
        Run::of(world.command(&["sandbox", "start", "--format", "json"]).env("CHATTICUS_SANDBOX_IDLE_SECONDS", "3"));
    world.emulator = started.succeeds().json()["endpoint"].as_str().unwrap().to_owned();
    for _ in 0..20 {
        assert_eq!(world.cloudformation(&[("Action", "ListStacks")]).status, 200);
        std::thread::sleep(Duration::from_millis(250));
    }
    eventually("the sandbox to stop", || (!is_running(&world)).then_some(()));
}

#[test]
fn the_sandbox_enforces_the_documented_rules_of_ecr_and_lambda() {
    let world = World::with_sandbox_options(env!("CARGO_BIN_EXE_chatticusctl").into(), &["--concurrency", "3"]);
    let mut python = Command::new(format!("{}/bin/python3", std::env::var("CHATTICUS_TEST_VENV").unwrap()));
    python.arg("-B").arg(checkout().join("cli/tests/online/support/sandbox_contract.py")).env_clear();
    python.envs([
        ("AWS_ACCESS_KEY_ID", "000000000000"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
    ]);
    python.env("AWS_EC2_METADATA_DISABLED", "true").env("AWS_ENDPOINT_URL", &world.emulator);
    Run::of(python.env("PATH", std::env::var_os("PATH").unwrap())).succeeds().says("\nOK").never_says("skipped");
}

#[test]
fn a_running_sandbox_refuses_new_options() {
    let world = World::new();
    world.run(&["sandbox", "start", "--concurrency", "10"]).exits(1).says("sandbox stop");
    world.run(&["sandbox", "start"]).succeeds();
}
