//! The planner, on made-up live stacks.

use std::collections::BTreeMap;

use chatticus_stacks::config::{Architecture, Package};
use chatticus_stacks::plan::{Action, EdgeKey, Goal, Live, LiveStack, Scope, SiteRecord, Value};
use chatticus_stacks::release::{Computer, Digest, Function, Functions, Release};
use chatticus_stacks::stack::StackName;

use crate::{EXAMPLES, environment, json, stacks};

fn goal(extra: &str) -> Goal {
    let environment = environment("plain", &format!("{}{extra}", EXAMPLES[0].1));
    let function = |name: &str| Function { build_id: Digest::of(name), artifact: Digest::of(name) };
    let functions = Functions {
        api_version: Some(Functions::API_VERSION),
        architecture: Architecture::Arm64,
        package: Package::Zip,
        worker: Some(function("worker")),
        api: function("api"),
        admin: function("admin"),
    };
    let release = Release { functions, computer: Computer::NoEngine, site: BTreeMap::new() };
    let edge_key = EdgeKey::new("the first key".to_owned());
    Goal {
        stacks: stacks(&environment),
        environment,
        scope: Scope::Everything,
        release,
        edge_key,
        cli_version: "1.0.0".to_owned(),
    }
}

/// What CloudFormation would report after deploying one stack of `goal`.
fn apply(goal: &Goal, name: &StackName, live: &mut Live) {
    let stack = goal.stack(name).unwrap();
    let parameters = goal.parameters(stack, live).into_iter().map(|(key, value)| match value {
        Value::Known(value) => (key, value),
        _ => (key, "****".to_owned()),
    });
    let parameters: BTreeMap<_, _> = parameters.collect();
    let outputs = json(stack)["Outputs"].as_object().unwrap().clone().into_iter().map(|(key, output)| {
        let value =
            output["Value"].as_str().or(parameters.get(&key).map(String::as_str)).unwrap_or("an-output").to_owned();
        (key, value)
    });
    let (status, template) = ("UPDATE_COMPLETE".to_owned(), Some(stack.body.clone()));
    live.insert(
        name.clone(),
        LiveStack { outputs: outputs.collect(), parameters, status, template, ..LiveStack::default() },
    );
}

fn deployed(goal: &Goal) -> Live {
    let mut live = Live::new();
    goal.stacks.iter().for_each(|stack| apply(goal, &stack.name, &mut live));
    live
}

fn changed(goal: &Goal, live: &Live) -> Vec<String> {
    goal.plan(live).changed().map(|step| step.name.to_string()).collect()
}

#[test]
fn planning_again_changes_nothing_even_with_a_newer_cli() {
    let mut goal = goal("");
    let live = deployed(&goal);
    goal.cli_version = "2.0.0".to_owned();
    assert!(changed(&goal, &live).is_empty() && goal.templates_wanted(&live).is_empty());
}

#[test]
fn the_api_accepts_the_key_that_the_edge_sends_at_every_step_of_a_rotation() {
    let mut goal = goal("");
    let mut live = deployed(&goal);
    goal.edge_key = EdgeKey::new("the second key".to_owned());
    assert_eq!(changed(&goal, &live), ["api", "edge"]);
    assert!(!format!("{}{:?}", goal.plan(&live), goal.plan(&live)).contains("second key"));
    for step in [StackName::Api, StackName::Edge, StackName::Api] {
        apply(&goal, &step, &mut live);
        assert!(
            live[&StackName::Api].parameters["EdgeKeyHashes"].contains(&live[&StackName::Edge].outputs["EdgeKeyHash"])
        );
    }
    assert_eq!(live[&StackName::Api].parameters["EdgeKeyHashes"], goal.edge_key.hash());
    assert!(changed(&goal, &live).is_empty());
}

#[test]
fn the_plan_shows_properties_replacements_and_wider_access() {
    let goal = goal("");
    let mut live = deployed(&goal);
    let mut edit = |name: StackName, from: &str, to: &str| {
        let stack = live.get_mut(&name).unwrap();
        assert!(stack.template.as_ref().unwrap().contains(from), "{from}");
        stack.template = stack.template.as_ref().map(|template| template.replacen(from, to, 1));
        stack.outputs.remove("Fingerprint");
    };
    edit(StackName::Api, "[ecs:StopTask, ecs:TagResource]", "[ecs:TagResource]");
    edit(StackName::Api, "Timeout: 840", "Timeout: 15");
    edit(StackName::Data, "plain-live", "plain-old");
    let plan = goal.plan(&live);
    insta::assert_snapshot!(plan);
    assert_eq!(Vec::from_iter(plan.stacks.iter().flat_map(|step| step.losses()).map(|(name, _)| name)), ["data/Live"]);
}

#[test]
fn wider_access_shows_through_conditions_mappings_and_hidden_parameters() {
    let template = |level: &str, mapped: &str| {
        format!(
            r#"
Parameters: {{ Level: {{ Type: String, Default: {level} }}, Token: {{ Type: String, NoEcho: true, Default: "" }} }}
Mappings: {{ Rights: {{ all: {{ read: "{mapped}" }} }} }}
Conditions: {{ IsAdmin: !Equals [!Ref Level, admin], HasToken: !Not [!Equals [!Ref Token, ""]] }}
Resources:
  Policy:
    Type: AWS::IAM::ManagedPolicy
    Condition: HasToken
    Properties:
      PolicyDocument:
        Statement:
          - Effect: Allow
            Action: [!If [IsAdmin, "s3:*", "s3:ListBucket"], !FindInMap [Rights, all, read]]
            Resource: !Sub ["arn:aws:s3:::${{Level}}-${{Own}}", {{ Own: x }}]
"#
        )
    };
    let mut goal = goal("extra_stacks: [{ name: reports, template: reports.yaml }]\n");
    let mut live = deployed(&goal);
    let extra = &goal.environment.extra_stacks[0];
    let wanted =
        chatticus_stacks::render::extra_stack(extra, "reports.yaml".into(), &template("admin", "sqs:*")).unwrap();
    let (status, template) = ("UPDATE_COMPLETE".to_owned(), Some(template("reader", "sqs:ListQueues")));
    live.insert(wanted.name.clone(), LiveStack { status, template, ..LiveStack::default() });
    goal.stacks.push(wanted);
    let plan = goal.plan(&live).to_string();
    assert!(["WIDER ACCESS", "s3:*", "sqs:*", "admin-${Own}"].iter().all(|text| plan.contains(text)), "{plan}");
}

#[test]
fn a_new_computer_image_replaces_the_task_definition_which_loses_no_data() {
    let mut goal = goal("");
    let built =
        |name: &str| Computer::Built { architecture: Architecture::Arm64, manifest: Digest::of(name), base: None };
    goal.release.computer = built("one");
    let live = deployed(&goal);
    goal.release.computer = built("two");
    let plan = goal.plan(&live);
    assert_eq!(changed(&goal, &live), ["tenant-home"]);
    assert!(
        plan.to_string().contains("TaskDefinition  REPLACED")
            && plan.stacks.iter().all(|step| step.losses().count() == 0)
    );
}

#[test]
fn every_status_has_a_way_out() {
    let goal = goal("");
    let ways_out = [
        ("REVIEW_IN_PROGRESS", Action::Created, false),
        ("CREATE_FAILED", Action::Created, true),
        ("ROLLBACK_COMPLETE", Action::Created, true),
        ("ROLLBACK_FAILED", Action::Created, true),
        ("DELETE_FAILED", Action::Created, true),
        ("UPDATE_FAILED", Action::Updated, true),
        ("UPDATE_ROLLBACK_FAILED", Action::Updated, true),
        ("IMPORT_ROLLBACK_FAILED", Action::Updated, true),
        ("UPDATE_ROLLBACK_COMPLETE", Action::Unchanged, false),
        ("IMPORT_COMPLETE", Action::Unchanged, false),
    ];
    for (status, action, recovers) in ways_out {
        let mut live = deployed(&goal);
        live.get_mut(&StackName::Data).unwrap().status = status.to_owned();
        let step = goal.step(goal.stack(&StackName::Data).unwrap(), &live);
        assert_eq!((step.action, step.recovers_from.is_some()), (action, recovers), "{status}");
    }
}

#[test]
fn only_names_that_really_are_hashes_are_cached_for_good() {
    let is_immutable = |path: &str| {
        let changes = SiteRecord::default().changes_to(&BTreeMap::from([(path.to_owned(), Digest::of(""))])).unwrap();
        changes.groups.concat()[0].cache_control.contains("immutable")
    };
    assert!(
        ["_next/static/chunks/main.js", "assets/index-7bec00fd0baa142020bc.js", "main.3f2a9c1b7d4e.css"]
            .into_iter()
            .all(is_immutable)
    );
    assert!(
        !["assets/logo-original.png", "report-202701020800.pdf", "sw.js", "post-3f2a9c1b7d4e.html"]
            .into_iter()
            .any(is_immutable)
    );
}

#[test]
fn an_interrupted_site_sync_is_undone_by_deploying_the_old_site_again() {
    let site = |page: &str| {
        BTreeMap::from([("index.html".to_owned(), Digest::of(page)), (format!("{page}.png"), Digest::of(""))])
    };
    let mut record = SiteRecord::default().changes_to(&site("old")).unwrap().record;
    assert!(record.changes_to(&site("old")).is_none());
    record.doubt(&record.changes_to(&site("new")).unwrap());
    let repair = record.changes_to(&site("old")).unwrap();
    assert_eq!(Vec::from_iter(repair.groups.concat().into_iter().map(|object| object.path)), ["old.png", "index.html"]);
    assert_eq!(repair.deletions, ["new.png"]);
}
