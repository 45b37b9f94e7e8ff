//! Images go to the emulator's ECR, come back through skopeo and umoci, and run.

use std::io::{Read, Write};
use std::net::TcpListener;

use serde_json::json;

use crate::support::containers::{BUILDAH, Registry};
use crate::support::proxy::{Call, Verdict};
use crate::support::{Background, HOST_ARCHITECTURE, Run, World};

const PART_BYTES: u64 = 10 << 20;

/// Its computer's base has one layer of several parts.
fn create_world_with_base() -> (World, Registry) {
    let world = World::new();
    let registry = Registry::start(&world);
    world.configure(&format!("computer: {{ architecture: {HOST_ARCHITECTURE}, base: \"{}\" }}", registry.base_image));
    (world, registry)
}

/// `partFirstByte`, for an UploadLayerPart.
fn get_part_offset(call: &Call) -> Option<u64> {
    let digits = call.body.split_once("\"partFirstByte\":").filter(|_| call.action == "UploadLayerPart")?.1;
    digits.split(',').next()?.parse().ok()
}

/// The offsets of the parts that were sent, but for each layer's first.
fn take_later_offsets(world: &World) -> Vec<u64> {
    world.proxy.take_calls().iter().filter_map(get_part_offset).filter(|offset| *offset > 0).collect()
}

#[track_caller]
fn assert_image_runs(world: &World) {
    let mut container = world.create_container(&world.parameter("tenant-home", "ComputerImage"), &[]);
    Run::of(container.arg("--version")).succeeds().says("chatticus-worker");
}

#[test]
fn an_upload_that_fails_part_way_is_resumed_by_the_next_deploy() {
    let (world, _registry) = create_world_with_base();
    world.on_test("build").succeeds();
    let deploy = || Run::of(&mut world.command_on_machine("laptop", &["deploy", "--env", "test", "--yes"], &[]));
    world.proxy.set_rule(|call| match get_part_offset(call) {
        Some(offset) if offset == 2 * PART_BYTES => Verdict::error(call, 400, "ExpiredTokenException", "expired"),
        _ => Verdict::Pass,
    });
    deploy().exits(1).says("credentials have expired");
    assert_eq!(take_later_offsets(&world), [PART_BYTES, 2 * PART_BYTES]);

    world.proxy.behave();
    deploy().succeeds().says("20.00 MiB of");
    assert_eq!(take_later_offsets(&world)[0], 2 * PART_BYTES);
    assert_image_runs(&world);
}

#[test]
fn lost_replies_an_expired_upload_and_a_layer_that_is_not_visible_yet_do_not_fail_a_push() {
    let (world, _registry) = create_world_with_base();
    let mut counts = std::collections::HashMap::<_, usize>::new();
    world.proxy.set_rule(move |call| {
        let count = counts.entry((call.action.clone(), get_part_offset(call))).or_default();
        *count += 1;
        match (call.action.as_str(), get_part_offset(call), *count) {
            (_, Some(PART_BYTES), 1) | ("CompleteLayerUpload", _, 1) | ("PutImage", _, 2) => Verdict::LoseReply,
            (_, Some(offset), 1) if offset == 2 * PART_BYTES => {
                Verdict::error(call, 400, "UploadNotFoundException", "gone")
            }
            ("PutImage", _, 1) => Verdict::error(call, 400, "LayersNotFoundException", "not yet"),
            _ => Verdict::Pass,
        }
    });
    world.deploy().succeeds();
    // The second is the SDK's retry, which ECR refuses with the offset to go on from.
    assert_eq!(take_later_offsets(&world)[..5], [1, 1, 2, 1, 2].map(|index| index * PART_BYTES));
    assert_image_runs(&world);
}

#[test]
fn an_upload_that_ecr_keeps_refusing_ends_with_its_reason() {
    let (world, _registry) = create_world_with_base();
    world.proxy.set_rule(|call| match get_part_offset(call) {
        Some(_) => Verdict::error(call, 400, "InvalidLayerPartException", "the part is out of order"),
        None => Verdict::Pass,
    });
    world.deploy().exits(1).says("the part is out of order");
    assert!(world.proxy.take_calls().iter().filter_map(get_part_offset).count() <= 36);
}

#[test]
fn the_computer_image_is_pinned_and_pushed_once() {
    let (world, _registry) = create_world_with_base();
    assert_eq!(world.deploy().succeeds().json()["cloud_computers"], true);
    assert!(world.read("environments/images.lock").contains("sha256:"));
    assert!(world.proxy.take_writes().iter().any(|call| call.action == "PutImage"));

    world.write(
        "environments/test.yaml",
        &(world
            .read("environments/test.yaml")
            .replace("tenants:\n", "tenants:\n  - { id: two, owner: b@example.com }\n")),
    );
    assert_eq!(world.deploy().succeeds().changes(), ["tenant-two created"]);
    assert!(!world.proxy.take_writes().iter().any(|call| call.service == "ecr"), "nothing is uploaded twice");
}

#[test]
fn the_function_image_answers_on_the_lambda_runtime_api() {
    let world = World::new();
    let registry = Registry::start(&world);
    world.configure(&format!(
        "functions: {{ architecture: {HOST_ARCHITECTURE}, package: image, base: \"{}/base:latest\" }}",
        registry.host
    ));
    let built = world.json(&["build", "--env", "test"]);
    // The emulator takes an image function and never runs it, which the deploy has to notice.
    world.deploy().exits(1).says("does not run image functions");

    let runtime = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = runtime.local_addr().unwrap().to_string();
    let deployed = world.api_variables();
    let mut variables = Vec::from_iter(deployed.iter().map(|(name, value)| (name.as_str(), value.as_str())));
    variables.push(("AWS_LAMBDA_RUNTIME_API", &address));
    let _function = Background(world.create_container(&world.parameter("api", "ApiCode"), &variables).spawn().unwrap());
    let event = json!({
        "version": "2.0", "rawPath": "/health", "headers": { "host": "function", "x-chatticus-invoke-key": world.edge_key() },
        "requestContext": { "timeEpoch": 0, "http": { "method": "GET", "path": "/health" } }, "isBase64Encoded": false,
    });
    let response = invoke(&runtime, &event.to_string());
    assert!(
        response.contains("streaming") && response.contains(built["functions"]["api"]["build_id"].as_str().unwrap()),
        "{response}"
    );
}

/// Hands one event to a function that asks for the next, and returns the request that it answers with.
fn invoke(runtime: &TcpListener, event: &str) -> String {
    let next_request = |end: &str| {
        let (mut connection, _) = runtime.accept().unwrap();
        let mut request = Vec::new();
        while !request.ends_with(end.as_bytes()) {
            let mut byte = [0];
            connection.read_exact(&mut byte).unwrap();
            request.extend(byte);
        }
        (connection, String::from_utf8_lossy(&request).into_owned())
    };
    let headers = "connection: close\r\nlambda-runtime-aws-request-id: 1\r\nlambda-runtime-deadline-ms: 9999999999999";
    write!(
        next_request("\r\n\r\n").0,
        "HTTP/1.1 200 OK\r\n{headers}\r\ncontent-length: {}\r\n\r\n{event}",
        event.len()
    )
    .unwrap();
    next_request("\r\n0\r\n\r\n").1
}

#[test]
fn packaging_again_on_the_pinned_base_gives_the_same_digests() {
    let world = World::new();
    let registry = Registry::start(&world);
    let base = format!("architecture: {HOST_ARCHITECTURE}, base: \"{}/base:latest\"", registry.host);
    for package in ["zip", "image"] {
        world.configure(&format!("functions: {{ {base}, package: {package} }}\ncomputer: {{ {base} }}"));
        let first = world.json(&["build", "--env", "test"]);
        // The tag moves on, and the pin does not.
        registry.push_base("oci");
        let again =
            Run::of(&mut world.command_on_machine(package, &["build", "--env", "test", "--format", "json"], &[]));
        assert_eq!(again.succeeds().says("downloading").json(), first);
    }
}

#[test]
fn a_dockerfile_is_built_once_and_a_machine_with_no_engine_still_deploys() {
    let world = World::new();
    let registry = Registry::start(&world);
    world.on_test("build").succeeds();
    let dockerfile = |name: &str| {
        world.write(
            "computer/Dockerfile",
            &format!("ARG BASE={}/base:latest\nFROM ${{BASE}}\nCOPY Dockerfile /{name}\n", registry.host),
        );
    };
    dockerfile("first");
    world.configure(&format!("computer: {{ architecture: {HOST_ARCHITECTURE}, dockerfile: ../computer/Dockerfile }}"));
    let deploy = |machine: &str, programs: &[&str]| {
        let mut command = world.command_on_machine(machine, &["deploy", "--env", "test", "--yes"], programs);
        registry.configure_buildah(&world, &mut command);
        Run::of(&mut command).succeeds()
    };

    deploy("laptop", &[]).says("Cloud computers are off").says("set `computer.base`");
    assert_eq!(world.parameter("tenant-home", "ComputerImage"), "");
    deploy("builder", &BUILDAH).says("building the computer's base with buildah").says("tenant-home  updated");
    assert_image_runs(&world);
    deploy("builder", &BUILDAH).never_says("building").says("tenant-home  unchanged");
    deploy("laptop", &[]).says("downloading the computer's base").says("tenant-home  unchanged");

    dockerfile("second");
    deploy("laptop", &[]).says("Cloud computers keep the image that they have").says("tenant-home  unchanged");
    deploy("builder", &BUILDAH).says("building the computer's base").says("tenant-home  updated");
}
