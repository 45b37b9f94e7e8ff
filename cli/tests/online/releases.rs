//! Promoting a release, going back to one, and clearing out old ones.

use reqwest::Method;
use serde_json::Value;

use crate::support::proxy::Verdict;
use crate::support::{BEDROCK, World};

fn deploy_page(world: &World, text: &str) {
    world.page(text);
    world.configure("site: ../site");
    world.deploy().succeeds();
}

#[test]
fn a_bundle_goes_from_staging_to_prod_with_the_same_digests() {
    let world = World::new();
    world.write("environments/staging.yaml", &world.read("environments/test.yaml"));
    let built = world.json(&["build", "--env", "staging", "--out", "bundle"]);
    let staging = world.json(&["deploy", "--env", "staging", "--from", "bundle", "--yes"]);
    let prod = world.json(&["deploy", "--env", "test", "--from", "bundle", "--yes"]);
    assert_eq!([&staging["release"], &prod["release"]], [&built["release"]; 2]);
    assert_ne!(staging["url"], prod["url"]);
    assert!(world.parameter("api", "ApiCode").ends_with(built["functions"]["api"]["artifact"].as_str().unwrap()));
    world.on_test("build --out environments").exits(2).says("holds something other than a bundle");
}

#[test]
fn a_broken_release_fails_verification_and_rollback_restores_service() {
    let world = World::new();
    deploy_page(&world, "good");
    world.write_data();
    world.page("bad");
    world.on_test("build --out bundle").succeeds();
    let mut bundle: Value = serde_json::from_str(&world.read("bundle/bundle.json")).unwrap();
    bundle["functions"]["api"] = bundle["functions"]["admin"].clone();
    world.write("bundle/bundle.json", &bundle.to_string());
    world
        .on_test("deploy --yes --from bundle")
        .exits(1)
        .says("/api/health: it answered 502")
        .says("chatticusctl rollback");
    world.on_test("status").exits(1).says("test does not work");
    world.on_test("diagnose").succeeds().says("the front door: failing");

    // An edit of the file is no part of going back, and there is nothing to build with.
    world.configure("site: ../nowhere\nlog_retention_days: 1");
    world.proxy.take_calls();
    let mut rollback = world.command(&["rollback", "--env", "test", "--yes", "--format", "json"]);
    let rollback =
        crate::support::Run::of(rollback.env("PATH", "").env("CHATTICUS_CACHE_DIR", world.path("empty"))).succeeds();
    assert_eq!(rollback.changes(), ["api updated"]);
    assert!(
        !world
            .proxy
            .take_writes()
            .iter()
            .any(|call| call.body.contains("chatticus-test-data") || call.service == "lambda")
    );
    assert_eq!((&*world.get("/").body, world.get("/api/health").status), ("good", 200));
    world.assert_data_is_intact();
}

#[test]
fn each_rollback_goes_one_release_further_even_when_interrupted() {
    let world = World::new();
    ["one", "two", "three"].iter().for_each(|text| deploy_page(&world, text));
    world.on_test("rollback").exits(1).says("--yes");
    assert_eq!(world.get("/").body, "three");

    world.proxy.set_rule(|call| match call.path.contains("/site/") {
        true => Verdict::error(call, 403, "AccessDenied", "no"),
        false => Verdict::Pass,
    });
    world.on_test("rollback --yes").exits(1);
    world.proxy.behave();
    for page in ["two", "one"] {
        world.on_test("rollback --yes").succeeds();
        assert_eq!(world.get("/").body, page);
    }
    world.on_test("rollback --yes").exits(1).says("there is no earlier release");
}

#[test]
fn a_rollback_never_takes_away_the_right_to_a_model_that_is_in_use() {
    let world = World::new();
    deploy_page(&world, "one");
    world.page("two");
    world.configure(&format!("site: ../site\n{BEDROCK}"));
    world.deploy().succeeds();
    world.on_test("rollback --yes").exits(1).says("may not call Bedrock");
    assert_eq!(world.get("/").body, "two");
}

#[test]
fn gc_deletes_only_what_no_stack_and_no_recent_release_uses() {
    let world = World::new();
    ["one", "two", "three"].iter().for_each(|text| deploy_page(&world, text));
    let bucket = world.output("artifacts", "Bucket");
    world.s3(Method::PUT, &format!("/{bucket}/blobs/not-ours.txt"), "x");
    let gc = |options: &str| {
        world.on_test(&format!("gc --format json {options}")).succeeds().json()["files"].as_array().unwrap().len()
    };
    assert_eq!(gc("--yes --older-than 0s"), 0, "all three releases are recent");
    assert_eq!(gc("--yes --keep 2"), 0, "everything is young");
    world.proxy.take_calls();
    assert_eq!(gc("--dry-run --keep 2 --older-than 0s"), 2, "the first page, and its release's record");
    world.proxy.assert_no_writes();
    assert_eq!([gc("--yes --keep 2 --older-than 0s"), gc("--yes --keep 2 --older-than 0s")], [2, 0]);

    assert_eq!(world.s3(Method::GET, &format!("/{bucket}/blobs/not-ours.txt"), "").status, 200);
    world.on_test("rollback --yes").succeeds();
    assert_eq!(world.get("/").body, "two");
    world.on_test("rollback --yes").exits(1).says("there is no earlier release");
}

#[test]
fn gc_keeps_the_image_of_a_live_stack_that_no_release_names() {
    let world = World::new();
    world.copy_sources();
    world.page("page");
    let sandbox = |tenant: &str| {
        world.write(
            "environments/test.yaml",
            &format!("target: sandbox\nsite: ../site\ntenants: [{{ id: {tenant}, owner: a@b }}]"),
        )
    };
    sandbox("home");
    world.deploy().succeeds();
    let old_image = world.parameter("tenant-home", "ComputerImage");
    let worker = world.read("worker/src/main.rs");
    world.write("worker/src/main.rs", &worker.replace("lifetime is over", "time is up"));
    sandbox("other");
    world.deploy().succeeds();
    let gc = || world.on_test("gc --yes --keep 1 --older-than 0s --format json").succeeds().json()["images"].clone();
    assert_eq!(gc(), serde_json::json!([]));
    sandbox("home");
    world.deploy().succeeds();
    assert_eq!([gc(), gc()], [serde_json::json!([old_image.split('@').nth(1).unwrap()]), serde_json::json!([])]);
}
