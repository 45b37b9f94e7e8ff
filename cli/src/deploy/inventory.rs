//! Finds the functions, stacks and secrets that an environment needs and lacks. It only reads.

use std::collections::BTreeSet;

use chatticus_stacks::config::Environment;
use chatticus_stacks::plan::Live;
use chatticus_stacks::render;
use chatticus_stacks::stack::{StackName, keys};
use futures::future::try_join_all;

use crate::aws::Aws;
use crate::aws::stacks::Found;
use crate::failure::refused;

/// `api` is checked by calling it.
const FUNCTION_OUTPUTS: [(&str, &str); 3] =
    [("admin", keys::ADMIN_FUNCTION), ("timer", keys::TIMER_FUNCTION), ("worker", keys::WORKER_FUNCTION)];

pub async fn find_function_problems(aws: &Aws, live: &Live) -> anyhow::Result<Vec<String>> {
    let Some(api) = live.get(&StackName::Api) else { return Ok(Vec::new()) };
    let functions = FUNCTION_OUTPUTS.into_iter().filter_map(|(role, key)| Some((role, api.output(key)?)));
    let checks = functions.map(async |(role, name)| {
        let problem = aws.find_function_problem(name).await?;
        anyhow::Ok(problem.map(|problem| format!("the {role} function ({name}) {problem}")))
    });
    Ok(try_join_all(checks).await?.into_iter().flatten().collect())
}

/// CloudFormation does not create a deleted function again when it updates the stack.
pub fn describe_function_repair(aws: &Aws) -> String {
    let (stack, region, name) = (aws.names.stack(&StackName::Api), &aws.environment.region, &aws.environment.name);
    format!(
        "the api stack holds no data, so delete it with `aws cloudformation delete-stack --region {region} --stack-name \
         {stack}`, and run `chatticusctl deploy --env {name}`"
    )
}

pub fn check_no_function_problems(aws: &Aws, problems: &[String]) -> anyhow::Result<()> {
    if problems.is_empty() {
        return Ok(());
    }
    Err(refused(format!("no turn can run: {}", problems.join(", and ")), describe_function_repair(aws)))
}

/// The stacks that the environment file calls for, and that are not up.
pub fn find_missing_stacks(environment: &Environment, found: &Found) -> anyhow::Result<Vec<StackName>> {
    let extra = environment.extra_stacks.iter().map(|extra| StackName::Extra(extra.name.clone()));
    let expected = render::stacks(environment)?.into_iter().map(|stack| stack.name).chain(extra);
    let is_unknown = |name: &StackName| *name == StackName::Certificate && found.certificate_denial.is_some();
    let is_up = |name: &StackName| found.live.get(name).is_some_and(|stack| stack.has_resources());
    Ok(expected.filter(|name| !is_up(name) && !is_unknown(name)).collect())
}

/// The secrets that `models` names, and that are not stored. With no such model, AWS is not asked.
pub async fn find_missing_secrets(aws: &Aws) -> anyhow::Result<Vec<String>> {
    let mut names: BTreeSet<String> = aws.environment.models.iter().filter_map(|model| model.secret_name()).collect();
    if !names.is_empty() {
        let stored = aws.secrets().await?;
        names.retain(|name| !stored.iter().any(|secret| secret.name == aws.names.secret(name)));
    }
    Ok(names.into_iter().collect())
}

pub fn describe_secret_repair(environment: &Environment, names: &[String]) -> String {
    let commands = names.iter().map(|name| format!("`chatticusctl secret set {name} --env {}`", environment.name));
    format!("run {}", Vec::from_iter(commands).join(" and "))
}

pub async fn check_secrets(aws: &Aws) -> anyhow::Result<()> {
    let missing = find_missing_secrets(aws).await?;
    if missing.is_empty() {
        return Ok(());
    }
    Err(refused(
        format!("nothing was deployed: `models` needs a secret that is missing: {}", missing.join(", ")),
        describe_secret_repair(&aws.environment, &missing),
    ))
}
