//! An environment that 0.3.0 deployed, recreated in the emulator and then updated by today's `deploy`.

use std::collections::BTreeMap;
use std::fs;

use reqwest::Method;
use serde_json::{Value, json};

use super::{copy_fixture, get_fixture_path, read_fixture, read_json_fixture};
use crate::support::person::FIRST;
use crate::support::{World, eventually as wait_until, send};

/// In dependency order.
const STACK_NAMES: [&str; 6] = ["artifacts", "data", "computers", "api", "edge", "tenant-home"];
/// It is immutable, so each new computer image replaces it.
const TASK_DEFINITION: &str = "AWS::ECS::TaskDefinition";

/// Uploads each file under the fixture directory `name`, with its relative path as the key.
fn upload_fixture(world: &World, name: &str, bucket: &str) {
    let directory = get_fixture_path(name);
    let paths = ignore::WalkBuilder::new(&directory).standard_filters(false).build();
    for path in paths.map(|entry| entry.unwrap().into_path()).filter(|path| path.is_file()) {
        let key = path.strip_prefix(&directory).unwrap().display();
        let request = world.as_service("s3", Method::PUT, &format!("/{bucket}/{key}"));
        assert_eq!(send(request.body(fs::read(&path).unwrap())).status, 200);
    }
}

fn put_registry_row(world: &World, row: &Value) {
    world.dynamodb("PutItem", json!({ "TableName": "chatticus-test-registry", "Item": row }));
}

/// `overrides` maps a recorded parameter value to the value to use instead.
fn create_stack(world: &World, name: &str, stack: &Value, overrides: &BTreeMap<String, String>) {
    let mut fields = vec![
        ("Action".to_owned(), "CreateStack".to_owned()),
        ("StackName".to_owned(), format!("chatticus-test-{name}")),
        ("TemplateBody".to_owned(), read_fixture(&format!("deployment/templates/{name}.yaml"))),
        ("Capabilities.member.1".to_owned(), "CAPABILITY_IAM".to_owned()),
    ];
    for (list, prefix, pairs) in [("Parameters", "Parameter", &stack["parameters"]), ("Tags", "", &stack["tags"])] {
        for ((key, value), number) in pairs.as_object().unwrap().iter().zip(1..) {
            let value = value.as_str().unwrap();
            let value = overrides.get(value).map_or(value, String::as_str);
            fields.push((format!("{list}.member.{number}.{prefix}Key"), key.clone()));
            fields.push((format!("{list}.member.{number}.{prefix}Value"), value.to_owned()));
        }
    }
    let reply = world.cloudformation(&Vec::from_iter(fields.iter().map(|(key, value)| (key.as_str(), value.as_str()))));
    assert_eq!(reply.status, 200, "{reply:?}");
    let status = wait_until(name, || Some(world.status(name)).filter(|status| !status.ends_with("_IN_PROGRESS")));
    assert_eq!(status, "CREATE_COMPLETE", "{:?}", world.stack(name));
}

fn create_recorded_deployment() -> World {
    let world = World::new();
    copy_fixture(&world, "deployment/test.yaml", "environments/test.yaml");
    let (stacks, edge_key) = (read_json_fixture("deployment/stacks.json"), read_fixture("deployment/edge-key.txt"));
    let parameter = json!({ "Name": "/chatticus/test/edge-key", "Value": edge_key, "Type": "SecureString" });
    world.call("ssm", "AmazonSSM.PutParameter", parameter);

    // DescribeStacks masks the edge key. The function zips are too large to record, so the bundle's stubs replace them.
    let mut overrides = BTreeMap::from([("****".to_owned(), edge_key)]);
    let functions = &read_json_fixture("bundle/bundle.json")["functions"];
    for (parameter, function) in [("ApiCode", "api"), ("AdminCode", "admin"), ("WorkerCode", "worker")] {
        let recorded_key = stacks["api"]["parameters"][parameter].as_str().unwrap();
        overrides
            .insert(recorded_key.to_owned(), format!("blobs/{}", functions[function]["artifact"].as_str().unwrap()));
    }
    for name in STACK_NAMES {
        create_stack(&world, name, &stacks[name], &overrides);
        // Generated names and ports differ in each emulator.
        for (key, recorded_value) in stacks[name]["outputs"].as_object().unwrap() {
            overrides.insert(recorded_value.as_str().unwrap().to_owned(), world.output(name, key));
        }
        if name == "artifacts" {
            upload_fixture(&world, "bundle", &world.output(name, "Bucket"));
        }
    }
    upload_fixture(&world, "deployment/artifacts-bucket", &world.output("artifacts", "Bucket"));
    upload_fixture(&world, "deployment/site-bucket", &world.output("edge", "SiteBucket"));
    for row in read_json_fixture("deployment/registry.json").as_array().unwrap() {
        put_registry_row(&world, row);
    }
    world
}

/// The physical id of each resource but the task definition, by `STACK/LOGICAL_ID`.
fn get_physical_ids(world: &World) -> BTreeMap<String, String> {
    let mut physical_ids = BTreeMap::new();
    for name in STACK_NAMES {
        let stack_name = format!("chatticus-test-{name}");
        let reply = world.cloudformation(&[("Action", "DescribeStackResources"), ("StackName", &stack_name)]);
        let [types, logical, physical] =
            ["ResourceType", "LogicalResourceId", "PhysicalResourceId"].map(|it| reply.all(it));
        assert!(!types.is_empty() && types.len() == physical.len(), "{reply:?}");
        for index in (0..types.len()).filter(|index| types[*index] != TASK_DEFINITION) {
            physical_ids.insert(format!("{name}/{}", logical[index]), physical[index].clone());
        }
    }
    physical_ids
}

/// Only `record.json` tells a deploy which objects are stale, and which of those open tabs may still request.
fn assert_site_record_was_read(world: &World) {
    let bucket = world.output("edge", "SiteBucket");
    assert_eq!(world.s3(Method::GET, &format!("/{bucket}/site/notice.txt"), "").status, 404);
    assert_eq!([world.get("/").body, world.get("/app.js").body], ["Today's page", "console.log('0.3.0');\n"]);
}

fn assert_release_history_is_read(world: &World) {
    let recorded = &read_json_fixture("deployment/artifacts-bucket/releases.json")["releases"][0];
    let status = world.on_test("status --format json").succeeds().json();
    assert_eq!((&status["works"], status["releases"].as_array().unwrap().len()), (&json!(true), 2));
    for field in ["release", "deployed_at"] {
        assert_eq!(status["releases"][1][field], recorded[field]);
    }
    // `rollback` plans from the record blob before it asks for consent.
    let short_id = &recorded["release"].as_str().unwrap()[..12];
    world.on_test("rollback").exits(1).says(&format!("going back to release {short_id}")).says("--yes");
}

fn assert_alarm_fires_its_routine(world: &World) {
    let mut schedule = wait_until("the routine's schedule", || world.schedules().pop());
    schedule["Target"]["Input"] = json!(read_fixture("deployment/alarm.json"));
    // The deploy has rescheduled the routine from the current date. The recorded row is the one that the alarm matches.
    let rows = read_json_fixture("deployment/registry.json");
    let is_routine = |row: &&Value| row["sk"]["S"].as_str().unwrap().starts_with("routine#");
    put_registry_row(world, rows.as_array().unwrap().iter().find(is_routine).unwrap());
    world.deliver(&schedule);
    let message = world.person("test", "home", "owner@example.com").rows(FIRST).remove(0);
    assert_eq!([&message["author"]["type"], &message["text"]], ["routine", "Good morning"]);
}

#[test]
fn deploy_updates_the_recorded_stacks_in_place_and_reads_their_records() {
    let world = create_recorded_deployment();
    world.write_data();
    world.page("Today's page");
    let ids_before = get_physical_ids(&world);

    let changes = world.deploy().succeeds().changes();
    assert!(changes.contains(&"api updated".to_owned()), "{changes:?}");
    assert!(STACK_NAMES.iter().all(|name| !changes.contains(&format!("{name} created"))), "{changes:?}");
    // A later template may drop a resource. `deploy` refuses to drop one that holds data.
    for (resource, physical_id) in get_physical_ids(&world) {
        assert_eq!(ids_before.get(&resource).unwrap_or(&physical_id), &physical_id, "{resource} was replaced");
    }
    world.assert_data_is_intact();
    assert_site_record_was_read(&world);
    assert_release_history_is_read(&world);
    assert_alarm_fires_its_routine(&world);
}
