//! `doctor`: what can be found out before a deploy.

mod models;
mod tools;

use std::collections::BTreeSet;
use std::process::ExitCode;

use chatticus_stacks::config::{Environment, Target};
use chatticus_stacks::stack::StackName;
use serde::Serialize;

use super::vault::Vault;
use crate::aws::Aws;
use crate::deploy::inventory::describe_secret_repair;
use crate::failure::Failure;
use crate::output::{Format, table};
use crate::project::{Choice, Project};

/// A watched turn holds three function instances.
const COMFORTABLE_CONCURRENCY: i32 = 50;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Verdict {
    Ok,
    Warning,
    Failed,
}

#[derive(Serialize)]
struct Check {
    name: String,
    verdict: Verdict,
    detail: String,
}

type Finding = anyhow::Result<(Verdict, String)>;

fn check(name: &str, finding: Finding) -> Check {
    let (verdict, detail) = finding.unwrap_or_else(|error| {
        let hint = error.downcast_ref::<Failure>().map(|failure| format!("; {}", failure.hint)).unwrap_or_default();
        (Verdict::Failed, format!("{error:#}{hint}"))
    });
    Check { name: name.to_owned(), verdict, detail }
}

pub async fn run(choice: &Choice, format: Format) -> anyhow::Result<ExitCode> {
    // A region that lacks something we need is refused here, with the rest of the file.
    let project = choice.open()?;
    let environment = &project.environment;
    let (mut checks, mut suggested_models) = (Vec::new(), None);
    let vault = Vault::of(&project).await;
    if environment.target != Target::Local {
        checks.push(check("templates", templates(&project)));
        checks.extend(tools::check_tools(&project, vault.as_ref().ok().and_then(Vault::as_aws)).await?);
    }
    match vault {
        Err(error) => checks.push(check("credentials", Err(error))),
        Ok(vault) => {
            let (account, secrets, report) = futures::join!(
                account(&vault),
                secrets(environment, &vault),
                models::check_models(environment, &vault)
            );
            checks.extend(account.into_iter().chain([check("secrets", secrets)]).chain(report.checks));
            suggested_models = report.suggested_yaml;
        }
    }
    if environment.models.is_empty() {
        checks.push(check(
            "models",
            Ok((Verdict::Warning, "none, so no bot can answer; add one under `models`".to_owned())),
        ));
    }
    let word = |verdict| serde_json::json!(verdict).as_str().unwrap_or_default().to_owned();
    let rows = checks.iter().map(|check| [check.name.to_owned(), word(check.verdict), check.detail.clone()]);
    let mut text = table(["CHECK", "RESULT", "DETAIL"], rows);
    if let Some(yaml) = &suggested_models {
        text += &format!(
            "\nThese models work. To use only them, replace `models` in {} with:\n\n{yaml}",
            project.file.display()
        );
    }
    format.print(&serde_json::json!({ "checks": checks, "suggested_models": suggested_models }), text.trim_end())?;
    Ok(ExitCode::from(u8::from(checks.iter().any(|check| check.verdict == Verdict::Failed))))
}

async fn account(vault: &Vault) -> Vec<Check> {
    let Vault::Aws(aws) = vault else { return Vec::new() };
    let (caller, concurrency, role, stacks) =
        futures::join!(aws.check_account(), concurrency(aws), service_role(aws), stacks(aws));
    let mut checks = vec![
        check("credentials", caller.map(|caller| (Verdict::Ok, format!("{caller}, in {}", aws.environment.region)))),
        check("Lambda concurrency", concurrency),
        check("stacks", stacks),
    ];
    if aws.environment.target == Target::Aws {
        checks.push(check("ECS role", role));
    }
    if let Some(domain) = &aws.environment.domain {
        let detail = format!("{} is inside the public zone {}", domain.name, domain.hosted_zone_id);
        checks.push(check("domain", aws.check_zone(domain).await.map(|()| (Verdict::Ok, detail))));
    }
    checks
}

fn templates(project: &Project) -> Finding {
    let report = project.lint(&project.stacks()?);
    Ok(match report.refuses() {
        true => (
            Verdict::Failed,
            format!("the gate refuses them; `chatticusctl lint --env {}` says why", project.environment.name),
        ),
        false => (Verdict::Ok, report.summary()),
    })
}

async fn concurrency(aws: &Aws) -> Finding {
    Ok(match aws.lambda_concurrency().await? {
        limit if limit >= COMFORTABLE_CONCURRENCY => (Verdict::Ok, format!("{limit} at once")),
        limit => (
            Verdict::Warning,
            format!("only {limit} at once; ask for more under Service Quotas, Lambda, Concurrent executions"),
        ),
    })
}

async fn service_role(aws: &Aws) -> Finding {
    Ok(match aws.has_ecs_service_role().await? {
        true => (Verdict::Ok, "AWSServiceRoleForECS exists".to_owned()),
        false => (
            Verdict::Warning,
            "AWSServiceRoleForECS is missing; the first deploy creates it, with iam:CreateServiceLinkedRole".to_owned(),
        ),
    })
}

async fn secrets(environment: &Environment, vault: &Vault) -> Finding {
    let stored = vault.list().await?;
    let needed: BTreeSet<String> = environment.models.iter().filter_map(|model| model.secret_name()).collect();
    let is_missing = |name: &&String| !stored.iter().any(|secret| secret.name == **name);
    let missing = Vec::from_iter(needed.iter().filter(is_missing).cloned());
    Ok(match missing.len() {
        0 => (Verdict::Ok, format!("the models need {}, and none is missing", needed.len())),
        count => {
            let (names, verb) = (missing.join(" and "), if count == 1 { "is" } else { "are" });
            (Verdict::Failed, format!("{names} {verb} missing; {}", describe_secret_repair(environment, &missing)))
        }
    })
}

async fn stacks(aws: &Aws) -> Finding {
    let found = aws.find_stacks().await?;
    if aws.environment.domain.is_some() {
        found.check_certificate_access()?;
    }
    let live = found.live;
    let stuck: Vec<String> =
        live.iter().filter(|(_, stack)| stack.state().is_stuck()).map(|(name, _)| StackName::to_string(name)).collect();
    Ok(match stuck.is_empty() {
        true => (Verdict::Ok, format!("{} deployed", live.len())),
        false => {
            (Verdict::Warning, format!("stuck: {}; `diagnose` says why, and `deploy` recovers them", stuck.join(", ")))
        }
    })
}
