//! Taking an environment down keeps its data. Purging it leaves nothing.

use reqwest::Method;
use serde_json::{Value, json};

use crate::support::World;

const BUCKET: &str = "Resources:\n  Files: {Type: AWS::S3::Bucket, Properties: {BucketName: files}}\n";

fn ecs(world: &World, action: &str, body: Value) -> Value {
    world.call("ecs", &format!("AmazonEC2ContainerServiceV20141113.{action}"), body)
}

/// Starts a computer of `tenant` as the control plane would, and returns how to ask for its state.
pub fn run_computer<'a>(world: &'a World, tenant: &str) -> impl Fn() -> Value + 'a {
    let family = format!("chatticus-test-tenant-{tenant}");
    ecs(
        world,
        "RegisterTaskDefinition",
        json!({ "family": family, "containerDefinitions": [{ "name": "computer", "image": "none" }] }),
    );
    let task =
        ecs(world, "RunTask", json!({ "cluster": "chatticus-test", "taskDefinition": family }))["tasks"][0]["taskArn"]
            .clone();
    move || {
        ecs(world, "DescribeTasks", json!({ "cluster": "chatticus-test", "tasks": [task] }))["tasks"][0]["desiredStatus"].clone()
    }
}

#[test]
fn destroy_keeps_every_table_and_file_and_the_next_deploy_adopts_them() {
    let world = World::new();
    world.extra_stack(BUCKET);
    world.deploy().succeeds();
    world.write_data();
    let workspace = world.output("tenant-home", "WorkspaceBucket");
    assert_eq!(run_computer(&world, "home")(), "RUNNING");
    world.proxy.take_calls();
    world.on_test("destroy").exits(1).says("--yes");
    world.proxy.assert_no_writes();

    world
        .on_test("destroy --yes")
        .succeeds()
        .says("table chatticus-test-transcript")
        .says(&format!("bucket {workspace}"))
        .says("stack reports");
    assert_eq!(world.proxy.take_writes()[0].action, "StopTask", "computers stop while the API is still there");
    assert!(
        ["api", "artifacts", "computers", "data", "edge", "tenant-home"]
            .iter()
            .all(|stack| world.status(stack).is_empty())
    );
    world.on_test("destroy").succeeds();
    world.on_test("status").exits(1).says("test is only partly deployed");

    world.deploy().succeeds();
    world.assert_data_is_intact();
    assert!(world.proxy.take_calls().iter().any(|call| call.field("DeploymentMode") == "REVERT_DRIFT"));
    assert_eq!(world.deploy().succeeds().changes(), [""; 0]);
}

#[test]
fn a_purge_needs_the_name_and_leaves_nothing_of_ours_and_everything_of_others() {
    let world = World::new();
    world.write("environments/test-two.yaml", &world.read("environments/test.yaml"));
    world.run(&["deploy", "--env", "test-two", "--yes"]).succeeds();
    world.s3(Method::PUT, "/chatticus-test-tenant-backup", "");
    let retained = "  Kept: {Type: AWS::S3::Bucket, DeletionPolicy: Retain, Properties: {BucketName: retained}}\n";
    let everything = || {
        let names = |listed: Value, list: &str, field: &str| {
            Vec::from_iter(listed[list].as_array().unwrap().iter().map(|item| item[field].to_string()))
        };
        let mut found = [
            world.s3(Method::GET, "/", "").all("Name"),
            world.cloudformation(&[("Action", "DescribeStacks")]).all("StackName"),
            vec![world.dynamodb("ListTables", json!({})).to_string()],
            names(world.call("ssm", "AmazonSSM.DescribeParameters", json!({})), "Parameters", "Name"),
            names(world.call("logs", "Logs_20140328.DescribeLogGroups", json!({})), "logGroups", "logGroupName"),
            names(
                world.call("ecr", "AmazonEC2ContainerRegistry_V20150921.DescribeRepositories", json!({})),
                "repositories",
                "repositoryName",
            ),
        ]
        .concat();
        // The emulator makes these for itself, whatever LoggingConfig says.
        found.retain(|name| !name.contains("/aws/lambda/"));
        found.sort();
        found
    };
    let mut expected = everything();
    expected.push("retained".to_owned());
    expected.sort();

    world.extra_stack(&format!("{BUCKET}{retained}"));
    world.deploy().succeeds();
    world.write_data();
    world.s3(Method::PUT, "/files/file", "x");
    world.s3(Method::PUT, "/retained/file", "x");
    assert_eq!(crate::secrets::set(&world, "some-key", "value"), Some(0));
    // A tenant that has left the file, and whose stack is gone, still has its files.
    world.on_test("destroy --yes").succeeds();
    world.configure("tenants: []\nextra_stacks: [{ name: reports, template: reports.yaml }]");
    world.deploy().succeeds();

    world.proxy.take_calls();
    world.on_test("destroy --purge --yes").exits(1).says("--confirm test").says("for good the bucket files");
    world.on_test("destroy --purge --confirm prod").exits(1);
    world.proxy.assert_no_writes();
    world.on_terminal("destroy --purge --env test", "Type test", "test\r").succeeds().says("Nothing of test is left");
    assert_eq!((everything(), &*world.s3(Method::GET, "/retained/file", "").body), (expected, "x"));
    assert_eq!(world.json(&["status", "--env", "test-two"])["works"], true);
}
