//! Whatever interrupts a deploy, running it again ends in the wanted environment.

use std::sync::Arc;
use std::sync::atomic::{AtomicI32, Ordering};
use std::time::Duration;

use chatticus_protocol::sha256_hex;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::support::proxy::{Call, Verdict};
use crate::support::{World, eventually};

const WAITING: &str = "Resources:
  Topic: {Type: AWS::SNS::Topic}
  Files: {Type: AWS::ECR::Repository, Properties: {RepositoryName: files}}
  Wait:
    Type: AWS::CloudFormation::WaitCondition
    DependsOn: Files
    CreationPolicy: {ResourceSignal: {Timeout: PT5M}}
";

fn signal(world: &World, status: &str) {
    let fields = [
        ("Action", "SignalResource"),
        ("StackName", "chatticus-test-reports"),
        ("LogicalResourceId", "Wait"),
        ("UniqueId", "1"),
        ("Status", status),
    ];
    eventually("the wait condition", || (world.cloudformation(&fields).status == 200).then_some(()));
}

fn ecr(world: &World, action: &str, mut body: Value) -> Value {
    body["repositoryName"] = json!("files");
    world.call("ecr", &format!("AmazonEC2ContainerRegistry_V20150921.{action}"), body)
}

/// CloudFormation cannot delete a repository that holds an image.
fn fill_repository(world: &World) {
    let (upload_id, digest) = (ecr(world, "InitiateLayerUpload", json!({}))["uploadId"].clone(), sha256_hex("{}"));
    let part = json!({ "uploadId": upload_id, "partFirstByte": 0, "partLastByte": 1, "layerPartBlob": "e30=" });
    ecr(world, "UploadLayerPart", part);
    ecr(world, "CompleteLayerUpload", json!({ "uploadId": upload_id, "layerDigests": [format!("sha256:{digest}")] }));
    let config = json!({ "mediaType": "application/vnd.oci.image.config.v1+json", "digest": format!("sha256:{digest}"), "size": 2 });
    let media_type = "application/vnd.oci.image.manifest.v1+json";
    let manifest = json!({ "schemaVersion": 2, "mediaType": media_type, "config": config, "layers": [] });
    ecr(world, "PutImage", json!({ "imageManifest": manifest.to_string(), "imageTag": "kept" }));
}

/// Two releases that differ in every stack that a release can touch, in the site and in the records.
fn configure_release(world: &World, number: usize) {
    let days = [30, 7][number % 2];
    world.page(&format!("page {number}"));
    world.write(&format!("site/file-{number}.txt"), &number.to_string());
    world.write(
        "environments/reports.yaml",
        &format!("Resources:\n  Topic: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: n{number}}}}}\n"),
    );
    world.configure(&format!(
        "site: {{ folder: ../site, single_page: {} }}\nlog_retention_days: {days}\nextra_stacks: [{{ name: reports, template: reports.yaml }}]\n\
         tenants: [{{ id: home, owner: a@example.com, monthly_allowance_usd: {number} }}, {{ id: two, owner: b@example.com }}]",
        number % 2 == 1
    ));
}

fn assert_converged(world: &World, number: usize) {
    world.proxy.take_calls();
    assert_eq!(world.deploy().succeeds().changes(), [""; 0]);
    world.proxy.assert_no_writes();
    assert_eq!(world.get("/").body, format!("page {number}"));
    assert!(
        world
            .rows("registry")
            .iter()
            .any(|row| row["pk"]["S"] == "home" && row["monthly_allowance_usd"]["N"] == *number.to_string())
    );
}

/// Kills the CLI as it makes its `point`th write, which AWS still gets. Returns false if the deploy had fewer.
fn deploy_until_killed(world: &World, point: usize) -> bool {
    let (victim, mut writes) = (Arc::new(AtomicI32::new(0)), 0);
    let pid = victim.clone();
    world.proxy.set_rule(move |call| {
        writes += usize::from(call.is_write());
        if call.is_write() && writes == point {
            kill_process(Pid::from_raw(pid.load(Ordering::SeqCst)).unwrap(), Signal::KILL).unwrap();
        }
        Verdict::Pass
    });
    let mut deploy = world.start("deploy --yes", "deploy.log");
    victim.store(deploy.0.id() as i32, Ordering::SeqCst);
    let status = deploy.0.wait().unwrap();
    world.proxy.behave();
    assert!(status.code().is_none_or(|code| code == 0), "{}", world.read("deploy.log"));
    status.code().is_none()
}

#[test]
fn a_first_deploy_killed_at_any_write_converges() {
    let world = World::new();
    configure_release(&world, 0);
    let mut points = 0;
    while deploy_until_killed(&world, points + 1) {
        points += 1;
        world.deploy().succeeds();
        assert_converged(&world, 0);
        world.reset_emulator();
    }
    assert!(points >= 20, "only {points}");
}

#[test]
fn an_update_killed_at_any_write_converges_and_keeps_the_data() {
    let world = World::new();
    configure_release(&world, 0);
    world.deploy().succeeds();
    world.write_data();
    for point in 1.. {
        configure_release(&world, point);
        for file in 0..4 {
            world.write(&format!("site/more-{file}.txt"), &format!("{point} {file}"));
        }
        let was_killed = deploy_until_killed(&world, point);
        world.deploy().succeeds();
        assert_converged(&world, point);
        world.assert_data_is_intact();
        if !was_killed {
            assert!(point > 20, "only {point}");
            return;
        }
    }
}

#[test]
fn throttling_lost_replies_and_server_errors_do_not_fail_a_deploy() {
    let world = World::new();
    let mut random = StdRng::seed_from_u64(2027);
    // The first call gives up sooner than the others, so its bad luck has a bound.
    let mut is_spared = [false, false, true].into_iter().cycle();
    world.proxy.set_rule(move |call| match random.random_range(0..100) {
        _ if call.action == "GetCallerIdentity" && is_spared.next().unwrap() => Verdict::Pass,
        0..7 if call.service == "s3" => Verdict::error(call, 503, "SlowDown", "Please reduce your request rate."),
        0..7 => Verdict::error(call, 400, "Throttling", "Rate exceeded"),
        7..14 => Verdict::error(call, 500, "InternalFailure", "Oops"),
        14..21 => Verdict::LoseReply,
        _ => Verdict::Pass,
    });
    for release in 0..3 {
        configure_release(&world, release);
        world.deploy().succeeds();
        (release == 0).then(|| world.write_data());
    }
    world.proxy.behave();
    assert_converged(&world, 2);
    world.assert_data_is_intact();
}

#[test]
fn polls_that_fail_past_every_retry_do_not_fail_a_deploy() {
    let world = World::new();
    let mut polls = 0;
    world.proxy.set_rule(move |call| {
        polls += usize::from(call.action.starts_with("DescribeStackEvents") || call.action == "DescribeChangeSet");
        match call.action.starts_with("DescribeStackEvents") || call.action == "DescribeChangeSet" {
            // The SDK does not retry this one, so it reaches our own loop.
            true if polls % 3 != 0 => Verdict::error(call, 400, "Unlucky", "Not now"),
            _ => Verdict::Pass,
        }
    });
    world.deploy().succeeds();
}

/// Answers with one member of the list at a time, and an empty page before the first.
fn one_by_one(call: &Call, list: &'static str) -> Verdict {
    let page: usize = call.field("NextToken").parse().unwrap_or(0);
    let request: Vec<&str> = call.body.split('&').filter(|field| !field.starts_with("NextToken=")).collect();
    Verdict::Substitute(
        request.join("&"),
        Box::new(move |reply| {
            let Some((head, rest)) = reply.split_once(&format!("<{list}>")) else { return reply };
            let (body, tail) = rest.rsplit_once(&format!("</{list}>")).unwrap();
            let (mut members, mut depth) = (vec![String::new()], 0);
            for piece in body.split_inclusive('>') {
                if depth == 0 {
                    members.push(String::new());
                }
                depth += i32::from(piece.ends_with("<member>")) - i32::from(piece.ends_with("</member>"));
                *members.last_mut().unwrap() += piece;
            }
            let token =
                if page + 1 < members.len() { format!("<NextToken>{}</NextToken>", page + 1) } else { String::new() };
            format!("{head}<{list}>{}</{list}>{token}{tail}", members[page])
        }),
    )
}

#[test]
fn paged_replies_are_read_to_their_end() {
    let world = World::new();
    configure_release(&world, 0);
    world.deploy().succeeds();
    world.write_data();
    world.proxy.set_rule(|call| match call.action.as_str() {
        "DescribeStacks" if call.field("StackName").is_empty() => one_by_one(call, "Stacks"),
        "DescribeStackEvents" => one_by_one(call, "StackEvents"),
        "DescribeChangeSet" => one_by_one(call, "Changes"),
        "ListStackResources" => one_by_one(call, "StackResourceSummaries"),
        _ => Verdict::Pass,
    });
    configure_release(&world, 1);
    world.deploy().succeeds();
    assert_converged(&world, 1);
    world.assert_data_is_intact();

    // Only a late page of the change set says that the bucket may be replaced.
    let template = |versioning: &str| {
        format!(
            "Resources:\n  A: {{Type: AWS::SNS::Topic, Properties: {{DisplayName: {versioning}}}}}\n  Z: {{Type: AWS::S3::Bucket, Properties: {{VersioningConfiguration: {{Status: {versioning}}}}}}}\n"
        )
    };
    world.write("environments/reports.yaml", &template("Enabled"));
    world.deploy().succeeds();
    world.write("environments/reports.yaml", &template("Suspended"));
    world.deploy().exits(1).says("--allow-data-loss reports/Z");
}

#[test]
fn ctrl_c_says_what_goes_on_and_a_rerun_attaches() {
    let world = World::deployed();
    world.extra_stack(WAITING);
    let mut first = world.start("deploy --yes", "first.log");
    world.wait_for_line("first.log", "Wait (AWS::CloudFormation::WaitCondition) CREATE_IN_PROGRESS");
    kill_process(Pid::from_child(&first.0), Signal::INT).unwrap();
    assert_eq!(first.0.wait().unwrap().code(), Some(1));
    assert!(world.read("first.log").contains("CloudFormation goes on with reports"));

    world.proxy.take_calls();
    let mut second = world.start("deploy --yes", "second.log");
    world.wait_for_line("second.log", "reports is in CREATE_IN_PROGRESS");
    signal(&world, "SUCCESS");
    assert!(second.0.wait().unwrap().success() && world.read("second.log").contains("reports: CREATE_COMPLETE"));
    assert!(!world.proxy.take_writes().iter().any(|call| call.service == "cloudformation"));
}

#[test]
fn a_rollback_that_failed_is_continued_once_its_cause_is_gone_or_named() {
    let filter = |pattern: &str| {
        let metric = "{MetricName: jobs, MetricNamespace: ours, MetricValue: '1'}";
        format!(
            "  Jobs: {{Type: AWS::Logs::MetricFilter, Properties: {{LogGroupName: jobs, FilterPattern: {pattern}, MetricTransformations: [{metric}]}}}}\n"
        )
    };
    let (first, second) = (
        format!("Resources:\n{}", filter("old")),
        WAITING.replace("DependsOn: Files", "DependsOn: Jobs") + &filter("new"),
    );
    for is_skipped in [false, true] {
        let world = World::new();
        let log_group = |action: &str| {
            world.call("logs", &format!("Logs_20140328.{action}LogGroup"), json!({ "logGroupName": "jobs" }))
        };
        log_group("Create");
        world.extra_stack(&first);
        world.deploy().succeeds();
        world.extra_stack(&second);
        let mut deploy = world.start("deploy --yes", "deploy.log");
        world.wait_for_line("deploy.log", "reports: Wait");
        // The rollback finds nothing to put the old setting back on.
        log_group("Delete");
        signal(&world, "FAILURE");
        assert!(!deploy.0.wait().unwrap().success());
        assert_eq!(world.status("reports"), "UPDATE_ROLLBACK_FAILED");

        world.extra_stack(&first);
        world.deploy().exits(1).says("--skip-stuck reports/Jobs");
        if !is_skipped {
            log_group("Create");
        }
        world.on_test(if is_skipped { "deploy --yes --skip-stuck reports/Jobs" } else { "deploy --yes" }).succeeds();
        assert_eq!(world.status("reports"), "UPDATE_ROLLBACK_COMPLETE");
    }
}

#[test]
fn a_stack_that_failed_with_rollback_off_is_rolled_back_and_a_failed_import_says_the_way_out() {
    let world = World::deployed();
    for (status, words) in
        [("UPDATE_FAILED", "cannot roll back the stack"), ("IMPORT_ROLLBACK_FAILED", "delete the stack")]
    {
        world.proxy.set_rule(move |call| match call.action.as_str() {
            "DescribeStacks" => Verdict::Rewrite(Box::new(move |reply| reply.replacen("CREATE_COMPLETE", status, 1))),
            "RollbackStack" => Verdict::error(call, 400, "ValidationError", "not in this status"),
            _ => Verdict::Pass,
        });
        world.deploy().exits(1).says("not in this status").says(words);
    }
}

#[test]
fn a_delete_that_failed_has_a_way_out() {
    let world = World::new();
    world.extra_stack(WAITING.split("  Wait").next().unwrap());
    world.deploy().succeeds();
    fill_repository(&world);
    world.configure("");
    world
        .on_test("deploy --yes --allow-data-loss reports/Files")
        .exits(1)
        .says("DELETE_FAILED")
        .says("--skip-stuck reports/Files");
    world.on_test("deploy --yes --allow-data-loss reports/Files --skip-stuck reports/Files").succeeds();
    assert_eq!(
        (&*world.status("reports"), &ecr(&world, "ListImages", json!({}))["imageIds"][0]["imageTag"]),
        ("", &json!("kept"))
    );
}

#[test]
fn an_empty_stack_left_by_a_change_set_is_created_over() {
    let world = World::new();
    let fields = [
        ("Action", "CreateChangeSet"),
        ("ChangeSetType", "CREATE"),
        ("ChangeSetName", "old"),
        ("TemplateBody", WAITING),
    ];
    world.cloudformation(&[&fields[..], &[("StackName", "chatticus-test-data")]].concat());
    assert_eq!(world.status("data"), "REVIEW_IN_PROGRESS");
    assert!(world.deploy().succeeds().changes().contains(&"data created".to_owned()));
}

#[test]
fn two_deploys_at_once_do_no_damage() {
    let world = World::new();
    for (release, head_start) in [0, 0, 40, 120, 300].into_iter().enumerate() {
        configure_release(&world, 2 * release);
        world.on_test("build --out first").succeeds();
        let mut first = world.start("deploy --yes --from first", "first.log");
        std::thread::sleep(Duration::from_millis(head_start));
        let number = 2 * release + 1;
        configure_release(&world, number);
        let mut second = world.start("deploy --yes", "second.log");
        assert!(
            [&mut first, &mut second].iter_mut().all(|deploy| matches!(deploy.0.wait().unwrap().code(), Some(0 | 1)))
        );

        world.deploy().succeeds();
        assert_converged(&world, number);
        if release == 0 { world.write_data() } else { world.assert_data_is_intact() }
    }
}

#[test]
fn a_stack_that_changed_after_the_plan_is_not_deployed_over() {
    let world = World::deployed();
    world.configure("log_retention_days: 7");
    world.proxy.set_rule(|call| match call.action == "DescribeStacks" && call.field("StackName").contains("-api/") {
        true => Verdict::Rewrite(Box::new(|reply| reply.replace("blobs/", "blobs/other"))),
        false => Verdict::Pass,
    });
    world.deploy().exits(1).says("another deploy has changed it since the plan was made");
    assert!(world.status("api") == "CREATE_COMPLETE" && world.change_sets("api").is_empty());
}
