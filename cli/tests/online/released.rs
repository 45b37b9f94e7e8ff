//! Today's binaries read what release 0.3.0 stored. `tests/fixtures/0.3.0/README.md` describes each fixture.

mod deployment;
mod local;

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::support::dev::Dev;
use crate::support::proxy::Verdict;
use crate::support::{Run, World, tool};

/// The release id that 0.3.0 printed when it built `bundle/`.
const BUNDLE_RELEASE_ID: &str = "54225c3669ad4b0c51c0b01e6975ce3c0aabd12872a389a7dc630b505b65fac9";

fn get_fixture_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.3.0").join(name)
}

fn read_fixture(name: &str) -> String {
    fs::read_to_string(get_fixture_path(name)).unwrap()
}

fn read_json_fixture(name: &str) -> Value {
    serde_json::from_str(&read_fixture(name)).unwrap()
}

/// Copies the file or directory `name` to `destination`, which is relative to the project.
fn copy_fixture(world: &World, name: &str, destination: &str) {
    tool("cp", &["-R", get_fixture_path(name).to_str().unwrap(), world.path(destination).to_str().unwrap()]);
}

fn create_offline_world() -> World {
    World::without_sandbox(env!("CARGO_BIN_EXE_chatticusctl").into())
}

/// The project has `bundle/`, and the environment `test` has that bundle's architecture on any host.
fn create_world_with_bundle() -> World {
    let world = World::new();
    world.configure("functions: { architecture: x86_64 }\ncomputer: { architecture: x86_64 }");
    copy_fixture(&world, "bundle", "bundle");
    world
}

#[test]
fn the_bundle_keeps_its_release_id_and_its_blobs_verify() {
    let world = create_world_with_bundle();
    assert_eq!(world.on_test("plan --from bundle --format json").succeeds().json()["release"], BUNDLE_RELEASE_ID);
    // `deploy` verifies every blob before it asks for consent.
    world.on_test("deploy --from bundle").exits(1).says("+ create api").says("--yes");
}

#[test]
fn the_plan_file_is_refused_as_stale_and_not_as_damaged() {
    let world = create_world_with_bundle();
    copy_fixture(&world, "plan.json", "plan.json");
    let refusal = world.on_test("deploy --from bundle --plan plan.json").exits(1).never_says("damaged");
    // Nothing is deployed, so only the plan file can have supplied the name of a live stack.
    refusal.says("plan.json is stale").says("the live stack api");
    world.proxy.assert_no_writes();
}

#[test]
fn the_lint_baseline_still_accepts_its_findings() {
    let world = create_offline_world();
    copy_fixture(&world, "lint/template.yaml", "template.yaml");
    copy_fixture(&world, "lint/baseline.json", "baseline.json");
    let get_levels = |options: &[&str]| {
        let arguments = ["lint", "template.yaml", "--level", "custom-resource=error", "--format", "json"];
        let report = world.run(&[&arguments, options].concat()).json();
        let get_finding = |resource: &str| {
            report["findings"].as_array().unwrap().iter().find(|finding| finding["resource"] == resource).unwrap()
        };
        (
            json!([get_finding("Unpriced")["level"], get_finding("Nat")["level"]]),
            get_finding("Nat")["monthly_usd"].as_f64(),
        )
    };
    assert_eq!(get_levels(&[]).0, json!(["error", "error"]));
    let (levels, nat_monthly_usd) = get_levels(&["--baseline", "baseline.json"]);
    // A baseline stops accepting a finding whose price has risen above the recorded one.
    let expected_nat_level = if nat_monthly_usd.unwrap() > 32.85 { "error" } else { "warning" };
    assert_eq!(levels, json!(["warning", expected_nat_level]));
}

#[test]
fn the_base_image_is_requested_by_the_digest_in_images_lock() {
    let world = create_offline_world();
    let recorded_lock = read_json_fixture("images.lock");
    let (recorded_image, digest) = recorded_lock["images"].as_object().unwrap().iter().next().unwrap();
    // The proxy is the registry, and its port differs from the recorded one.
    let image = format!("{}/base:latest", world.proxy.url.trim_start_matches("http://"));
    let lock = read_fixture("images.lock").replace(recorded_image, &image);
    world.write("environments/images.lock", &lock);
    world.proxy.set_rule(|call| Verdict::Answer(if call.path == "/v2/" { 200 } else { 404 }, "{}".to_owned()));
    world.page("page");
    world.configure(&format!("site: ../site\ncomputer: {{ base: \"{image}\" }}"));

    let mut build = world.command(&["build", "--env", "test"]);
    let digest = digest.as_str().unwrap();
    Run::of(build.env("CHATTICUS_CACHE_DIR", world.path("cache"))).exits(1).says(&format!("no longer has {digest}"));
    let paths = world.proxy.take_calls().into_iter().map(|call| call.path).filter(|path| path != "/v2/");
    assert_eq!(Vec::from_iter(paths), [format!("/v2/base/manifests/{digest}")]);
    assert_eq!(world.read("environments/images.lock"), lock);
}

#[test]
fn the_environment_files_of_init_load() {
    let mut dev = Dev::with("", |_| "tenants: []".to_owned());
    for name in ["local", "sandbox", "prod"] {
        let path = format!("environments/{name}.yaml");
        copy_fixture(&dev, &path, &path);
    }
    dev.restart();
    dev.on_local("tenant show home").succeeds().says("founder@example.com");
    dev.run(&["render", "--env", "sandbox"]).succeeds().says("tenant-home.yaml");

    dev.run(&["render", "--env", "prod", "--out", "rendered"]).succeeds().says("tenant-home.yaml");
    assert!(dev.read("rendered/api.yaml").contains(":us-east-1:123456789012:"));
    assert!(dev.read("rendered/guardrails.yaml").contains("example/deployment"));
    dev.run(&["cost", "--env", "prod"]).succeeds().says("haiku");
}
