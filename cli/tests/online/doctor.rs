//! What `init` and `doctor` find out about the account's models, and about this machine.

use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::support::dev::Dev;
use crate::support::model::{Answer, Asked, ModelServer};
use crate::support::proxy::Verdict;
use crate::support::{BEDROCK, Run, World};

fn find_check(run: &Run, name: &str) -> (String, String) {
    let checks = run.json()["checks"].as_array().unwrap().clone();
    let check = checks.iter().find(|check| check["name"] == name).unwrap_or_else(|| panic!("no {name} in {checks:#?}"));
    (check["verdict"].as_str().unwrap().to_owned(), check["detail"].as_str().unwrap().to_owned())
}

#[track_caller]
fn assert_check(run: &Run, name: &str, expected_verdict: &str, expected_text: &str) {
    let (verdict, detail) = find_check(run, name);
    assert!(verdict == expected_verdict && detail.contains(expected_text), "{name}: {verdict}: {detail}");
}

#[test]
fn each_provider_is_sent_a_tool_call_and_its_result() {
    for provider in ["openai", "anthropic", "bedrock"] {
        let dev = Dev::with("", |model| format!("models: [{}]", model.entry("small", provider, "v1", 1.0)));
        let run_doctor = || dev.on_local("doctor --format json");
        assert_check(&run_doctor().succeeds(), "model small", "ok", "called a tool and answered");
        let results = Vec::from_iter(dev.model.asked(Asked::is_tool_test).into_iter().map(|asked| asked.results));
        assert_eq!(results, [vec![], vec!["marigold"]], "{provider}");

        dev.model.set(|asked| match asked.results.len() {
            0 => Answer::scripted(asked),
            _ => Answer::refuse(400, "ValidationException", json!({ "message": "missing a thought signature" })),
        });
        assert_check(&run_doctor().exits(1), "model small", "failed", "failed on the result: missing a thought");
        dev.model.set(|_| Answer::say("I have no tools."));
        assert_check(&run_doctor().succeeds(), "model small", "warning", "did not call the tool");
    }
}

#[test]
fn a_model_that_answers_passes_only_with_its_marketplace_agreement() {
    let model = ModelServer::start();
    let world = World::with_bedrock(&model, "1000");
    world.configure(BEDROCK);
    for (agreement, exit_code, verdict, text) in [
        (json!({ "status": "AVAILABLE" }), 0, "ok", "called a tool"),
        (json!({ "status": "PENDING" }), 0, "warning", "run this again in 15 minutes"),
        (json!({ "status": "NOT_AVAILABLE" }), 1, "failed", "no Marketplace agreement"),
        (json!({ "status": "ERROR", "errorMessage": "INVALID_PAYMENT_INSTRUMENT" }), 1, "failed", "INVALID_PAYMENT"),
        (Value::Null, 0, "warning", "its agreement was not checked"),
    ] {
        let reply = json!({ "modelId": "m", "agreementAvailability": agreement, "authorizationStatus": "AUTHORIZED" });
        world.proxy.set_rule(move |call| match (call.service.as_str(), call.host.as_str(), call.path.as_str()) {
            ("bedrock", _, "/foundation-model-availability/anthropic.claude-haiku-4-5-20251001-v1%3A0") => {
                Verdict::Answer(200, reply.to_string())
            }
            _ => Verdict::Pass,
        });
        assert_check(&world.on_test("doctor --format json").exits(exit_code), "model claude", verdict, text);
    }
}

#[test]
fn where_claude_is_denied_doctor_prints_models_that_deploy() {
    let model = ModelServer::start();
    model.set(|asked| Answer::deny_claude(asked).unwrap_or_else(|| Answer::scripted(asked)));
    let world = World::with_bedrock(&model, "1000");
    world.configure(BEDROCK);
    let run = world.on_test("doctor").exits(1).says("does not offer this model to this account");
    let (_, suggestion) = run.stdout.split_once("test.yaml with:\n\n").unwrap();
    assert!(suggestion.contains("global.amazon.nova-2-lite-v1:0") && !suggestion.contains("claude"), "{suggestion}");
    world.configure(suggestion);
    world.on_test("doctor").succeeds().never_says("replace `models`");
    world.on_test("deploy --yes").succeeds().says("nova answered").never_says("did not answer");

    world.run(&["init", "--account", "000000000000"]).succeeds();
    let run = Run::of(&mut world.command_on_machine("laptop", &["doctor", "--env", "prod", "--format", "json"], &[]));
    assert_check(&run.succeeds(), "model haiku", "warning", "a fallback serves in its place");
}

#[test]
fn a_bedrock_rejection_removes_that_model_alone() {
    let dev = Dev::with("", |model| {
        let nova = model.entry("nova", "bedrock", "v1", 1.0).replace("images", "fallback: true, images");
        let cheapest = model.entry("last-resort", "bedrock", "v1", 0.1).replace("images", "fallback: true, images");
        format!("models: [{}, {nova}, {cheapest}]", model.entry("claude", "bedrock", "v1", 1.0))
    });
    for (status, kind, message) in [
        (
            403,
            "AccessDeniedException",
            "Model access is denied due to INVALID_PAYMENT_INSTRUMENT:A valid payment instrument must be provided.",
        ),
        (429, "ThrottlingException", "Too many tokens per day, please wait before trying again."),
        (400, "ServiceQuotaExceededException", "Your request exceeds the service quota for your account."),
    ] {
        dev.model.forget();
        dev.model.set(move |asked| match asked.model.as_str() {
            "claude" => Answer::refuse(status, kind, json!({ "message": message })),
            _ => Answer::scripted(asked),
        });
        assert_eq!(dev.owner().ask(json!([{ "call": "recall" }, "done"])).ending(), "done", "{message}");
        let models = Vec::from_iter(dev.model.asked(Asked::is_turn).into_iter().map(|asked| asked.model));
        assert_eq!(models, ["claude", "nova", "nova"], "{message}");
    }
}

/// Where this machine has an emulator, its handler is hidden in a mount namespace.
#[cfg(target_arch = "x86_64")]
#[test]
fn init_and_doctor_detect_a_machine_that_cannot_build_for_arm64() {
    let world = World::new();
    let run_with_platforms = |platforms: &str, arguments: &[&str]| {
        let command = world.command_on_machine("laptop", arguments, &[]);
        world.write("laptop/bin/docker", &format!("#!/bin/sh\necho 'Platforms: {platforms}'\n"));
        std::fs::set_permissions(world.path("laptop/bin/docker"), std::fs::Permissions::from_mode(0o755)).unwrap();
        let mut isolated = std::process::Command::new(crate::support::tool("which", &["bwrap"]).trim());
        isolated.args(["--dev-bind", "/", "/", "--tmpfs", "/proc/sys/fs"]).arg(command.get_program()).args(arguments);
        isolated.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
        Run::of(isolated.current_dir(world.path("")))
    };
    let init = ["init", "--account", "000000000000"];
    run_with_platforms("linux/amd64, linux/arm64", &init).succeeds().never_says("x86_64");
    assert!(!world.read("environments/prod.yaml").contains("architecture"));
    world.write("environments/prod.yaml", "account: \"000000000000\"\nregion: us-east-1\n");
    let doctor = ["doctor", "--env", "prod", "--format", "json"];
    assert_check(
        &run_with_platforms("linux/amd64, linux/arm64", &doctor).succeeds(),
        "container engine",
        "ok",
        "arm64",
    );
    let run = run_with_platforms("linux/amd64", &doctor).exits(1).never_says("compiling");
    assert_check(
        &run,
        "container engine",
        "failed",
        "install qemu-user-static, or set `computer: { architecture: x86_64 }`",
    );

    std::fs::remove_file(world.path("environments/prod.yaml")).unwrap();
    run_with_platforms("linux/amd64", &init).succeeds().says("prod uses x86_64 for `computer`");
    assert!(world.read("environments/prod.yaml").contains("\ncomputer: { architecture: x86_64 }\n"));
}

#[test]
fn init_takes_the_region_from_the_aws_profile_however_its_file_was_saved() {
    let config = "[default]\nregion = eu-north-1\n\n[profile family]\noutput = json\nregion = ap-southeast-2\n\n\
                  [profile swiss]\nregion = eu-central-2\n\n[profile bare]\noutput = json\n";
    let untidy_config =
        format!("\u{feff}# mine\n{}", config.replace("profile ", "profile  ").replace("region = ", "  Region="))
            .replace('\n', " \r\n");
    for config in [config, &untidy_config] {
        let world = World::without_sandbox(env!("CARGO_BIN_EXE_chatticusctl").into());
        world.write("aws-config", config);
        let run_init = |variables: &[(&str, &str)], options: &[&str]| {
            std::fs::remove_file(world.path("environments/prod.yaml")).ok();
            Run::of(
                world
                    .command(&[&["init", "--account", "123456789012"], options].concat())
                    .envs(variables.iter().copied()),
            )
        };
        let cases: [(&[_], &[_], _); 5] = [
            (&[], &[], "eu-north-1"),
            (&[("AWS_PROFILE", "family")], &[], "ap-southeast-2"),
            (&[("AWS_PROFILE", "bare")], &[], "us-east-1"),
            (&[("AWS_PROFILE", "family"), ("AWS_REGION", "us-east-2")], &[], "us-east-2"),
            (&[("AWS_PROFILE", "swiss")], &["--region", "eu-west-1"], "eu-west-1"),
        ];
        for (variables, options, expected_region) in cases {
            run_init(variables, options).succeeds();
            assert!(
                world.read("environments/prod.yaml").contains(&format!("\nregion: {expected_region}\n")),
                "{variables:?}"
            );
        }
        run_init(&[("AWS_PROFILE", "swiss")], &[]).exits(2).says("the AWS profile `swiss`").says("--region");
        run_init(&[("AWS_PROFILE", "famly")], &[]).exits(2).says("\"famly\", which does not exist");
        world.write("aws-config", "[default\nregion = eu-west-2\n");
        run_init(&[], &[]).exits(2).says("cannot read the region from");
        assert!(!world.path("environments/prod.yaml").exists());
    }
}
