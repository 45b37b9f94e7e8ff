//! The roles of GitHub Actions, as the emulator's IAM evaluates them.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::json;

use crate::support::{HOST_ARCHITECTURE, Run, World};

pub const GITHUB: &str = "guardrails: { github: { repository: example/household } }";

fn decision(world: &World, role: &str, action: &str, resource: &str) -> String {
    let role = world.output("guardrails", role);
    let fields = [
        ("Action", "SimulatePrincipalPolicy"),
        ("PolicySourceArn", &role),
        ("ActionNames.member.1", action),
        ("ResourceArns.member.1", resource),
    ];
    world.query("iam", &fields).all("EvalDecision").concat()
}

#[test]
fn the_roles_can_do_their_jobs_and_cannot_raise_their_own_rights() {
    let world = World::deployed();
    world.configure(GITHUB);
    assert_eq!(world.deploy().succeeds().changes(), ["api updated", "computers updated", "guardrails created"]);
    let boundary = world.output("guardrails", "Boundary");
    assert_eq!(world.parameter("api", "Boundary"), boundary);

    let stack = |name: &str| format!("arn:aws:cloudformation:us-east-1:000000000000:stack/chatticus-{name}/id");
    let (our_role, own_role) =
        ("arn:aws:iam::000000000000:role/chatticus/test/new", world.output("guardrails", "DeployRole"));
    let (key, table) = (
        "arn:aws:ssm:us-east-1:000000000000:parameter/chatticus/test/edge-key",
        "arn:aws:dynamodb:us-east-1:000000000000:table/chatticus-test-transcript",
    );
    // The simulator takes no condition keys, so these requests name no boundary. aws_facts.rs checks the condition.
    let cases = [
        ("DeployRole", "cloudformation:ExecuteChangeSet", &*stack("test-api"), true),
        ("DeployRole", "cloudformation:CreateChangeSet", &stack("test-tenant-new"), true),
        ("DeployRole", "cloudformation:CreateChangeSet", &stack("test-guardrails"), false),
        ("DeployRole", "cloudformation:DeleteStack", &stack("test-guardrails"), false),
        ("DeployRole", "cloudformation:CreateChangeSet", &stack("test-two-api"), false),
        ("DeployRole", "iam:CreateRole", our_role, false),
        ("DeployRole", "iam:PutRolePolicy", our_role, false),
        ("DeployRole", "iam:DeleteRolePermissionsBoundary", our_role, false),
        ("DeployRole", "iam:PutRolePolicy", &own_role, false),
        ("DeployRole", "iam:PassRole", &own_role, false),
        ("DeployRole", "iam:CreatePolicyVersion", &boundary, false),
        ("DeployRole", "dynamodb:DeleteTable", table, false),
        ("PlanRole", "cloudformation:GetTemplate", &stack("test-api"), true),
        ("PlanRole", "cloudformation:CreateChangeSet", &stack("test-api"), false),
        ("PlanRole", "ssm:GetParameter", key, false),
        ("PlanRole", "dynamodb:Query", table, false),
    ];
    for (role, action, resource, is_allowed) in cases {
        let decision = decision(&world, role, action, resource);
        assert_eq!(
            decision,
            if is_allowed { "allowed" } else { "implicitDeny" },
            "{}",
            json!([role, action, resource])
        );
    }

    world.configure("");
    assert_eq!(world.deploy().succeeds().changes(), ["api updated", "computers updated", "guardrails deleted"]);
}

/// Runs a command with the credentials that the workflow would get.
fn as_role(world: &World, role: &str, line: &str) -> Run {
    let arn = world.output("guardrails", role);
    let subject = if role == "PlanRole" { "pull_request" } else { "environment:test" };
    let claims = json!({
        "iss": "https://token.actions.githubusercontent.com",
        "aud": "sts.amazonaws.com",
        "sub": format!("repo:example/household:{subject}"),
    });
    let token = format!("e30.{}.e30", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
    let fields = [
        ("Action", "AssumeRoleWithWebIdentity"),
        ("RoleArn", &arn),
        ("RoleSessionName", "ci"),
        ("WebIdentityToken", &token),
    ];
    let session = world.query("sts", &fields);
    assert_eq!(session.status, 200, "{session:?}");
    world.proxy.expect_role(arn.rsplit('/').next().unwrap());
    let mut command = world.command(&Vec::from_iter(line.split(' ').chain(["--env", "test"])));
    for (variable, element) in [
        ("AWS_ACCESS_KEY_ID", "AccessKeyId"),
        ("AWS_SECRET_ACCESS_KEY", "SecretAccessKey"),
        ("AWS_SESSION_TOKEN", "SessionToken"),
    ] {
        command.env(variable, session.all(element).concat());
    }
    Run::of(&mut command)
}

#[test]
fn under_its_own_roles_the_workflow_plans_ships_a_release_and_adds_a_tenant() {
    let world = World::new();
    let registry = crate::support::containers::Registry::start(&world);
    let computer = format!("computer: {{ architecture: {HOST_ARCHITECTURE}, base: \"{}\" }}", registry.base_image);
    world.page("one");
    world.write("site/old.txt", "goes");
    world.configure(&format!("{GITHUB}\nsite: ../site"));
    world.deploy().succeeds();

    world.page("two");
    std::fs::remove_file(world.path("site/old.txt")).unwrap();
    let tenants = "tenants: [{ id: home, owner: owner@example.com }, { id: new, owner: a@b }]";
    let model = crate::support::model::ModelServer::start();
    let models = model.yaml().replace("images", "secret: my-key, images");
    world.configure(&format!("{GITHUB}\nsite: ../site\n{computer}\n{tenants}\n{models}log_retention_days: 7"));
    assert_eq!(crate::secrets::set(&world, "my-key", "value"), Some(0));
    as_role(&world, "PlanRole", "plan --read-only").succeeds().says("tenant-new");
    let changes = as_role(&world, "DeployRole", "deploy --yes --format json").succeeds().changes();
    assert_eq!(changes, ["api updated", "tenant-home updated", "tenant-new created"]);
    assert_eq!(world.get("/").body, "two");
}
