//! The commands that only look, and what is said when AWS cannot be used at all.

use serde_json::json;

use crate::failures::{CLASH, take_the_name};
use crate::support::model::ModelServer;
use crate::support::proxy::Verdict;
use crate::support::{Run, World, free_port};

fn write_log(world: &World, group: &str, message: &str) {
    let stream =
        json!({ "logGroupName": format!("/chatticus/test/{group}"), "logStreamName": message.replace(':', "") });
    world.call("logs", "Logs_20140328.CreateLogStream", stream.clone());
    let mut events = stream;
    events["logEvents"] = json!([{ "timestamp": jiff::Timestamp::now().as_millisecond(), "message": message }]);
    world.call("logs", "Logs_20140328.PutLogEvents", events);
}

#[test]
fn status_shows_the_stacks_the_release_and_the_address() {
    let world = World::new();
    let deployed = world.deploy().succeeds().json();
    world.proxy.take_calls();
    let status = world.json(&["status", "--env", "test"]);
    assert_eq!(
        (&status["works"], &status["url"], &status["releases"][0]["release"]),
        (&json!(true), &deployed["url"], &deployed["release"])
    );
    world.on_test("status").succeeds().says("tenant-home  CREATE_COMPLETE");
    world.on_test("diagnose").succeeds().says("Nothing has failed");
    world.proxy.assert_no_writes();
}

#[test]
fn logs_come_by_function_or_tenant_and_can_be_followed() {
    let world = World::deployed();
    write_log(&world, "api", "from api \u{1b}[2J");
    write_log(&world, "admin", "from admin");
    write_log(&world, "admin", "again from admin");
    write_log(&world, "tenant/home", "from a computer");
    world.on_test("logs").succeeds().says("from api").says("from admin").never_says("computer").never_says("\u{1b}");
    let admin_lines =
        world.on_test("logs --function admin").succeeds().says("again from").never_says("from api").stdout;
    world.proxy.set_rule(|_| Verdict::Rewrite(Box::new(|reply| reply.replace("\"eventId\"", "\"unknownField\""))));
    assert_eq!(world.on_test("logs --function admin").succeeds().stdout, admin_lines, "the id of an event is optional");
    world.proxy.behave();
    assert_eq!(world.on_test("logs --tenant home --format json").succeeds().json()["message"], "from a computer");
    world.on_test("logs --tenant nobody").exits(1).says("there is no tenant");

    let _follower = world.start("logs --follow --tenant home", "follow.log");
    world.wait_for_line("follow.log", "from a computer");
    write_log(&world, "tenant/home", "later");
    world.wait_for_line("follow.log", "later");
    assert_eq!(world.read("follow.log").lines().count(), 2);
}

#[test]
fn drift_names_the_property_and_exits_1() {
    let world = World::deployed();
    world.on_test("drift").succeeds().says("No drift");
    world.call(
        "logs",
        "Logs_20140328.PutRetentionPolicy",
        json!({ "logGroupName": "/chatticus/test/api", "retentionInDays": 1 }),
    );
    world.on_test("drift").exits(1).says("api/ApiLogs was modified").says("RetentionInDays: 30 -> 1");

    let key = world.edge_key();
    world.proxy.set_rule(move |call| {
        let key = key.clone();
        let quote_key = move |reply: String| reply.replace("<ActualValue>1<", &format!("<ActualValue>{key}<"));
        if call.action == "DescribeStackResourceDrifts" { Verdict::Rewrite(Box::new(quote_key)) } else { Verdict::Pass }
    });
    world.on_test("drift").exits(1).says("-> ****").never_says(&world.edge_key());
}

#[test]
fn diagnose_explains_a_failure_that_another_machine_saw() {
    let world = World::new();
    take_the_name(&world);
    world.extra_stack(CLASH);
    world.deploy().exits(1);
    world.configure("");
    let diagnosis = world.on_test("diagnose").succeeds().says("reports: ROLLBACK_COMPLETE at 20");
    diagnosis.says("Note (AWS::SSM::Parameter)").says("next: something outside this stack has that name");
    world.on_test("doctor").says("stuck: reports");

    let harmless = "Resources:\n  Topic: {Type: AWS::SNS::Topic}\n";
    world.extra_stack(harmless);
    world.deploy().succeeds();
    world.extra_stack(CLASH);
    world.deploy().exits(1);
    world.on_test("status").succeeds().says("The last change of reports failed");
    world.on_test("diagnose").succeeds().says("next: nothing, if you have given up that change");
}

#[test]
fn early_validation_is_explained_by_deploy_and_later_by_diagnose() {
    let world = World::deployed();
    world.configure("log_retention_days: 7");
    // The emulator does not validate change sets. These replies follow the CloudFormation service model.
    world.proxy.set_rule(|call| match call.action.as_str() {
        "DescribeChangeSet" | "ListChangeSets" if call.field("StackName").contains("-api") => Verdict::Rewrite(Box::new(|reply| {
            let failed = "<Status>FAILED</Status><StatusReason>The following hook(s)/validation failed: [AWS::EarlyValidation::PropertyValidation]</StatusReason>";
            reply.replace("<Status>CREATE_COMPLETE</Status>", failed).replace("<StatusReason></StatusReason>", "")
        })),
        "DescribeEvents" if call.field("ChangeSetName").starts_with("arn:") && call.field("Filters.FailedEvents") == "true" => Verdict::Answer(
            200,
            "<DescribeEventsResponse><DescribeEventsResult><OperationEvents><member><ValidationPath>/Resources/Api/Properties/Timeout</ValidationPath>\
             <ValidationStatusReason>too long</ValidationStatusReason><ValidationFailureMode>FAIL</ValidationFailureMode></member>\
             </OperationEvents></DescribeEventsResult></DescribeEventsResponse>"
                .to_owned(),
        ),
        _ => Verdict::Pass,
    });
    assert!(world.deploy().exits(1).last_line().ends_with("/Resources/Api/Properties/Timeout: too long"));
    assert_eq!(world.status("tenant-home"), "CREATE_COMPLETE", "no other stack was changed");
    world.on_test("diagnose").succeeds().says("api: its change set failed").says("Timeout: too long");
}

#[test]
fn doctor_finds_a_missing_secret_a_low_limit_and_the_wrong_account() {
    let world = World::new();
    let model = ModelServer::start();
    let entry = model.entry("big", "anthropic", "v1", 1.0).replace("images: true", "secret: anthropic-api-key");
    world.configure(&format!("models: [{entry}]"));
    world.proxy.set_rule(|call| match call.path.contains("account-settings") {
        true => Verdict::Answer(200, json!({ "AccountLimit": { "ConcurrentExecutions": 10 } }).to_string()),
        false => Verdict::Pass,
    });
    world
        .on_test("doctor")
        .exits(1)
        .says("secret set anthropic-api-key")
        .says("only 10 at once")
        .says("AWSServiceRoleForECS is missing");
    world.proxy.assert_no_writes();
    assert_eq!(crate::secrets::set(&world, "anthropic-api-key", "value"), Some(0));
    world.deploy().succeeds();
    // The emulator spells the role in another letter case, which IAM itself ignores.
    world.proxy.set_rule(|call| match call.action.as_str() {
        "GetRole" => Verdict::Substitute(call.body.replace("ForECS", "ForEcs"), Box::new(|reply| reply)),
        _ => Verdict::Pass,
    });
    world.on_test("doctor").succeeds().says("AWSServiceRoleForECS exists").says("already compiled");
    world.configure("account: 111122223333");
    world.on_test("doctor").exits(1).says("wrong account");
}

#[test]
fn credentials_or_an_endpoint_that_do_not_work_end_in_one_clear_message() {
    let world = World::new();
    let ends_with = |change: &dyn Fn(&mut std::process::Command), message: &str| {
        for name in ["deploy", "status", "destroy"] {
            let mut command = world.command(&[name, "--env", "test"]);
            change(&mut command);
            let run = Run::of(&mut command).exits(1).says(message);
            assert_eq!(run.stderr.lines().count(), 2, "{run:?}");
        }
    };
    let without_keys = |command: &mut std::process::Command| {
        command.env_remove("AWS_ACCESS_KEY_ID").env_remove("AWS_SECRET_ACCESS_KEY");
    };
    ends_with(&without_keys, "there are no AWS credentials");
    world.write("aws-config", "[profile family]\ncredential_process = false\n");
    ends_with(&|command| _ = command.env("AWS_PROFILE", "famly"), "did you mean `family`?");
    ends_with(&|command| without_keys(command.env("AWS_PROFILE", "family")), "the AWS credentials cannot be loaded");
    let nowhere = format!("http://127.0.0.1:{}", free_port());
    ends_with(&|command| _ = command.env("AWS_ENDPOINT_URL", &nowhere), "no answer from AWS");
    world.proxy.set_rule(|call| {
        Verdict::error(call, 403, "ExpiredToken", "The security token included in the request is expired")
    });
    ends_with(&|_| (), "the AWS credentials have expired");
}
