//! `status`: an environment's stacks and releases, and whether it works. It makes no write and no model call.

use std::process::ExitCode;

use chatticus_stacks::stack::{StackName, keys};
use serde_json::json;

use crate::aws::stacks::Found;
use crate::aws::{Aws, is_permanent, skip_scp_denial};
use crate::deploy::front_door::FrontDoor;
use crate::deploy::history::History;
use crate::deploy::stream_check::BUFFERING_PROBLEM;
use crate::deploy::{inventory, observe};
use crate::output::{Format, note, printable, table};
use crate::project::Choice;

pub async fn run(choice: &Choice, format: Format) -> anyhow::Result<ExitCode> {
    let aws = super::connect(choice).await?;
    let history = async { Ok(skip_scp_denial(History::read(&aws).await)?.unwrap_or_default()) };
    let (found, history) =
        observe::in_right_account(&aws, async { futures::try_join!(aws.find_stacks(), history) }).await?;
    found.certificate_denial.iter().for_each(|denial| note(format_args!("warning: {denial}")));
    let (name, live) = (&aws.environment.name, &found.live);
    let (verdict, problems) = match FrontDoor::of(&aws, live) {
        None => (observe::how_far(&aws, live), None),
        Some(front_door) => {
            let (mut problems, url) =
                (find_problems(&aws, &found, &front_door).await?, aws.browser_url(&front_door.url));
            problems.extend(history.verification_error.as_deref().map(|error| {
                format!(
                    "`chatticusctl deploy --env {name}` repeats the last verification, which did not pass: {}",
                    printable(error)
                )
            }));
            match problems.is_empty() {
                true => (format!("{name} works, at {url}"), Some(problems)),
                false => (format!("{name} does not work, at {url}\n  {}", problems.join("\n  ")), Some(problems)),
            }
        }
    };
    let works = problems.as_ref().is_some_and(Vec::is_empty);

    let failed = live.iter().filter(|(_, stack)| stack.state().is_stuck() || stack.status.contains("ROLLBACK"));
    let verdict = failed.fold(verdict, |verdict, (stack, _)| {
        format!("{verdict}\nThe last change of {stack} failed: `chatticusctl diagnose --env {name}` says why.")
    });

    let stacks = live
        .iter()
        .map(|(name, stack)| [name.to_string(), stack.status.clone(), stack.changed_at.chars().take(19).collect()]);
    let releases =
        history.releases.iter().map(|entry| [entry.release.short().to_owned(), format!("{:.0}", entry.deployed_at)]);
    let text = [table(["STACK", "STATUS", "CHANGED"], stacks), table(["RELEASE", "VERIFIED"], releases), verdict];
    let stacks = live
        .iter()
        .map(|(name, stack)| json!({ "name": name, "status": stack.status, "changed_at": stack.changed_at }));
    let releases =
        history.releases.iter().map(|entry| json!({ "release": entry.release, "deployed_at": entry.deployed_at }));
    let result = json!({
        "environment": name,
        "url": live.get(&StackName::Edge).and_then(|edge| edge.output(keys::URL)),
        "browser_url": FrontDoor::of(&aws, live).map(|front_door| aws.browser_url(&front_door.url)),
        "works": works,
        "problems": problems.unwrap_or_default(),
        "stacks": Vec::from_iter(stacks),
        "releases": Vec::from_iter(releases),
    });
    format.print(&result, text.join("\n").trim_start())?;
    Ok(if works { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

async fn find_problems(aws: &Aws, found: &Found, front_door: &FrontDoor<'_>) -> anyhow::Result<Vec<String>> {
    let (seen, is_buffered, functions, secrets) = futures::join!(
        front_door.look(),
        front_door.has_buffering_problem(note),
        inventory::find_function_problems(aws, &found.live),
        inventory::find_missing_secrets(aws)
    );
    let (environment, mut problems) = (&aws.environment, seen.failures());
    // A stream that cannot be read at all is among the failures already.
    problems.extend(is_buffered.unwrap_or(false).then(|| BUFFERING_PROBLEM.to_owned()));
    for problem in skip_denied_check(functions)? {
        problems.push(format!("{problem}; {}", inventory::describe_function_repair(aws)));
    }
    for stack in inventory::find_missing_stacks(environment, found)? {
        problems.push(format!("the stack {stack} is missing; run `chatticusctl deploy --env {}`", environment.name));
    }
    for secret in skip_denied_check(secrets)? {
        let repair = inventory::describe_secret_repair(environment, std::slice::from_ref(&secret));
        problems.push(format!("the secret {secret} is missing; {repair}"));
    }
    Ok(problems)
}

/// Credentials that may only read the stacks still get a status.
fn skip_denied_check(problems: anyhow::Result<Vec<String>>) -> anyhow::Result<Vec<String>> {
    match problems {
        Err(error) if is_permanent(&error) => {
            note(format_args!("warning: {error:#}"));
            Ok(Vec::new())
        }
        problems => problems,
    }
}
