//! An account whose service control policies are those of AWS's new sign-up flow, or stricter.

use crate::guardrails::GITHUB;
use crate::support::World;
use crate::support::proxy::{Call, Verdict};

const DOMAIN: &str = "domain: { name: chat.example.com, hosted_zone_id: Z0123456789 }";

/// Allows eu-north-1, and in us-east-1 only the global services.
fn apply_sign_up_policy(call: &Call) -> Verdict {
    let is_global = matches!(call.service.as_str(), "iam" | "sts" | "route53" | "front-door");
    if (call.region != "eu-north-1" && !is_global) || call.action.contains("Provider") {
        return Verdict::deny_by_scp(call);
    }
    Verdict::Pass
}

#[test]
fn a_denied_region_is_named_as_such_and_other_credentials_are_not_suggested() {
    let world = World::new();
    world.proxy.set_rule(apply_sign_up_policy);
    for command in ["deploy --yes", "doctor", "status"] {
        let run = world.on_test(command).exits(1).says("a service control policy denies it");
        run.says("set `region` to that one").never_says("use credentials that may");
    }
}

#[test]
fn a_domain_is_refused_before_any_write_and_blocks_neither_status_nor_destroy() {
    let world = World::new();
    world.proxy.set_rule(apply_sign_up_policy);
    world.configure(&format!("region: eu-north-1\n{GITHUB}"));
    let deployed = world.on_test("deploy --yes").succeeds().says("Verified");
    deployed.says("a service control policy denies it").says("aws iam create-open-id-connect-provider");

    world.configure(&format!("region: eu-north-1\n{GITHUB}\n{DOMAIN}"));
    world.proxy.take_calls();
    for command in ["deploy --yes", "doctor"] {
        world.on_test(command).exits(1).says("needs a certificate stack in us-east-1").says("remove `domain`");
    }
    world.proxy.assert_no_writes();
    world.on_test("status").succeeds().says("test works").says("a service control policy denies it");
    world.on_test("destroy --yes").succeeds().says("test is down");
}

#[test]
fn status_and_destroy_go_on_without_each_service_that_they_can_do_without() {
    let world = World::deployed();
    world.proxy.set_rule(|call| match call.service.as_str() {
        "ssm" | "ecs" | "lambda" | "dynamodb" => Verdict::deny_by_scp(call),
        _ => Verdict::Pass,
    });
    world.on_test("status").succeeds().says("test works").says("warning: cannot read the function");
    let destroyed = world.on_test("destroy --purge --confirm test").succeeds().never_says("Nothing of test is left");
    destroyed.says("any tables, which a service control policy hides").says("any secrets, which");
    assert!(matches!(world.status("api").as_str(), "" | "DELETE_COMPLETE"));
}
