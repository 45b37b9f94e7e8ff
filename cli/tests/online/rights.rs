//! The calls to AWS that all the other tests caused, against the policies: nothing is called that is not granted, and
//! nothing is granted that is not called.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use serde_json::Value;

use crate::support::{BEDROCK, CALLS_VARIABLE, Run, World, checkout};

/// The key of the CLI, where it has no role.
const OPERATOR: &str = "test";
const FUNCTIONS: [&str; 4] = ["Api", "Admin", "Timer", "Worker"];
/// The proxy sees a call's action alone.
const SOME_RESOURCE: &str = "?";

/// An action, and a resource. In a grant, either may have wildcards.
type Right = (String, String);
type Rights = BTreeSet<Right>;

fn right(action: &str, resource: &str) -> Right {
    (action.to_owned(), without_suffix(resource).replace("eu-west-1", "us-east-1").replace("eu-north-1", "us-east-1"))
}

/// CloudFormation ends a name that it makes up with 13 hex digits.
fn without_suffix(name: &str) -> &str {
    let is_made_up = |end: &str| end.len() == 13 && end.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'A'..=b'F'));
    name.rsplit_once('-').filter(|(_, end)| is_made_up(end)).map_or(name, |(start, _)| start)
}

fn fits(pattern: &str, text: &str) -> bool {
    match pattern.split_once('*') {
        Some((start, rest)) => {
            text.strip_prefix(start).is_some_and(|text| (0..=text.len()).any(|at| fits(rest, &text[at..])))
        }
        None => pattern == text,
    }
}

fn covers((actions, resources): &Right, (action, resource): &Right) -> bool {
    fits(actions, action) && (resource == SOME_RESOURCE || fits(resources, resource))
}

fn role_of(name: &str) -> String {
    format!("chatticus-test-api-{name}Role")
}

/// By caller.
fn recorded_calls() -> BTreeMap<String, Rights> {
    let folder = std::env::var(CALLS_VARIABLE).expect("scripts/test records the calls, and then runs this");
    let mut calls = BTreeMap::<String, Rights>::new();
    for file in fs::read_dir(folder).unwrap() {
        for line in fs::read_to_string(file.unwrap().path()).unwrap().lines() {
            let [_verdict, caller, action, resource] = Vec::from_iter(line.splitn(4, ' '))[..] else {
                panic!("{line}")
            };
            let rights = calls.entry(without_suffix(caller).to_owned()).or_default();
            rights.extend(also_needed(action, resource).into_iter().chain([right(action, resource)]));
        }
    }
    // Lambda writes a function's logs as that function.
    for function in FUNCTIONS {
        let group =
            format!("arn:aws:logs:us-east-1:000000000000:log-group:/chatticus/test/{}:*", function.to_lowercase());
        let logging = ["logs:CreateLogStream", "logs:PutLogEvents"].map(|action| right(action, &group));
        calls.entry(role_of(function)).or_default().extend(logging);
    }
    calls
}

/// What AWS checks for a call beside its own action, and the emulator does not.
fn also_needed(action: &str, resource: &str) -> Vec<Right> {
    let pass = |role: &str| {
        right("iam:PassRole", &format!("arn:aws:iam::000000000000:role/chatticus/test/chatticus-test-{role}"))
    };
    match action {
        "scheduler:CreateSchedule" => vec![pass("api-ScheduleRole"), right("scheduler:DeleteSchedule", resource)],
        "ecs:RunTask" => {
            let task = "arn:aws:ecs:us-east-1:000000000000:task/chatticus-test/new";
            vec![pass("computers-ExecutionRole"), right("ecs:TagResource", task)]
        }
        "bedrock:InvokeModelWithResponseStream" => {
            vec![right(action, "arn:aws:bedrock:us-west-2::foundation-model/behind-it")]
        }
        "cloudformation:CreateChangeSet" => vec![right("cloudformation:TagResource", resource)],
        "cloudformation:DescribeStacks" if resource == "*" => vec![right("cloudformation:ListStacks", resource)],
        _ => Vec::new(),
    }
}

struct Deployed(World);

impl Deployed {
    fn iam(&self, action: &str, fields: &[(&str, &str)], element: &str) -> Vec<String> {
        self.0.query("iam", &[&[("Action", action)], fields].concat()).all(element)
    }

    fn role(&self, name: &str) -> Rights {
        let role =
            self.iam("ListRoles", &[], "RoleName").into_iter().find(|role| without_suffix(role) == name).expect(name);
        let of_role = ("RoleName", role.as_str());
        let inline = self.iam("ListRolePolicies", &[of_role], "member").into_iter().flat_map(|policy| {
            allowed_by(&self.iam("GetRolePolicy", &[of_role, ("PolicyName", &policy)], "PolicyDocument").concat())
        });
        inline
            .chain(
                self.iam("ListAttachedRolePolicies", &[of_role], "PolicyArn").iter().flat_map(|arn| self.policy(arn)),
            )
            .collect()
    }

    fn policy(&self, arn: &str) -> Rights {
        allowed_by(&self.iam("GetPolicyVersion", &[("PolicyArn", arn), ("VersionId", "v1")], "Document").concat())
    }

    /// What CloudFormation does with the deployer's credentials, by AWS's schemas of the types that we use.
    fn actions_of_handlers(&self) -> BTreeSet<String> {
        self.0.on_test("render --out rendered").succeeds();
        let templates = fs::read_dir(self.0.path("rendered"))
            .unwrap()
            .map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
        let templates = String::from_iter(templates);
        let types = BTreeSet::from_iter(templates.lines().filter_map(|line| line.strip_prefix("    Type: AWS::")));
        let script = "
import sys
from cfnlint.schema import PROVIDER_SCHEMA_MANAGER as schemas
for name in sys.argv[1:]:
    schema = schemas.get_resource_schema('us-east-1', 'AWS::' + name).schema
    for part in [schema.get('tagging', {}), *schema.get('handlers', {}).values()]:
        print(*part.get('permissions', []))";
        let mut python = Command::new(format!("{}/bin/python3", std::env::var("CHATTICUS_TEST_VENV").unwrap()));
        Run::of(python.args(["-c", script]).args(types))
            .succeeds()
            .stdout
            .split_whitespace()
            .map(str::to_owned)
            .collect()
    }
}

fn allowed_by(document: &str) -> Rights {
    let document: Value =
        serde_json::from_str(&percent_encoding::percent_decode_str(document).decode_utf8_lossy()).expect(document);
    let texts = |value: &Value| {
        let all = value.as_array().cloned().unwrap_or_else(|| vec![value.clone()]);
        Vec::from_iter(all.iter().map(|text| text.as_str().unwrap().to_owned()))
    };
    let mut rights = Rights::new();
    for statement in document["Statement"].as_array().unwrap().iter().filter(|statement| statement["Effect"] == "Allow")
    {
        for action in texts(&statement["Action"]) {
            rights.extend(texts(&statement["Resource"]).iter().map(|resource| right(&action, resource)));
        }
    }
    rights
}

fn not_granted(who: &str, calls: &Rights, grants: &Rights) -> Vec<String> {
    let needs_no_right = |call: &&Right| call.0 == "sts:GetCallerIdentity";
    let refused = calls.iter().filter(|call| !needs_no_right(call) && !grants.iter().any(|grant| covers(grant, call)));
    refused.map(|(action, resource)| format!("{who} calls {action} on {resource}, and may not")).collect()
}

fn not_called(who: &str, calls: &Rights, grants: &Rights) -> Vec<String> {
    let unused = grants.iter().filter(|grant| !calls.iter().any(|call| covers(grant, call)));
    unused.map(|(action, resource)| format!("{who} may {action} on {resource}, and never does")).collect()
}

fn anywhere<'a>(actions: impl IntoIterator<Item = &'a String>) -> Rights {
    actions.into_iter().map(|action| right(action, SOME_RESOURCE)).collect()
}

/// The table under "Permissions", whose rows are a service and its actions.
fn documented_for_operator() -> Rights {
    let page = fs::read_to_string(checkout().join("docs/deploy.md")).unwrap();
    let rows = page.split("## Permissions").nth(1).unwrap().lines().filter(|line| line.starts_with("| `"));
    let rights = rows.flat_map(|row| {
        let words = Vec::from_iter(row.split('`').skip(1).step_by(2));
        Vec::from_iter(words[1..].iter().map(|action| right(&format!("{}:{action}", words[0]), "*")))
    });
    rights.collect()
}

#[test]
#[ignore = "it needs the record of all the other tests, so scripts/test runs it after them"]
fn what_is_called_is_granted_and_what_is_granted_is_called() {
    let (calls, deployed) = (recorded_calls(), Deployed(World::new()));
    deployed.0.configure(&format!("{BEDROCK}{}", crate::guardrails::GITHUB));
    deployed.0.deploy().succeeds();
    let mut faults = Vec::new();
    let mut compare = |who: &str, must_be_granted: &Rights, may_be_granted: &Rights, grants: &Rights| {
        faults.extend([not_granted(who, must_be_granted, grants), not_called(who, may_be_granted, grants)].concat());
    };

    for role in FUNCTIONS.map(role_of) {
        compare(&role, &calls[&role], &calls[&role], &deployed.role(&role));
    }
    let of_cli = anywhere(calls[OPERATOR].iter().map(|(action, _)| action));
    compare("the operator", &of_cli, &of_cli, &documented_for_operator());

    // ECS and Scheduler use the last two roles themselves. Lambda and SSM decrypt in a role's name.
    let bounded = FUNCTIONS
        .map(role_of)
        .into_iter()
        .chain([role_of("Schedule"), "chatticus-test-computers-ExecutionRole".to_owned()]);
    let of_roles = Rights::from_iter(bounded.flat_map(|role| deployed.role(&role)));
    let actions = anywhere(of_roles.iter().map(|(action, _)| action).chain([&"kms:Decrypt".to_owned()]));
    compare("the boundary", &of_roles, &actions, &deployed.policy(&deployed.0.output("guardrails", "Boundary")));

    // A role's own test cannot meet every failure, so a recovery that the operator's CLI was seen to make counts too.
    let (plan, deploy) = ("chatticus-test-plan", "chatticus-test-deploy");
    compare(plan, &calls[plan], &of_cli, &deployed.role(plan));
    compare(deploy, &calls[deploy], &(&of_cli | &anywhere(&deployed.actions_of_handlers())), &deployed.role(deploy));
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}
