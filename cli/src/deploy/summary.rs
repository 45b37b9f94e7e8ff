//! The result of a deploy.

use std::collections::BTreeMap;
use std::fmt;

use chatticus_protocol::identity::TenantId;
use chatticus_stacks::plan::Action;
use chatticus_stacks::release::{Computer, Digest};
use chatticus_stacks::stack::{StackName, keys};
use serde::Serialize;

use super::Deployment;
use super::verify::ProbeResult;
use crate::failure::Unfinished;
use crate::output::printable;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    Failed,
    /// Not tried, because something before it failed.
    Skipped,
    #[serde(untagged)]
    Done(Action),
}

#[derive(Serialize)]
struct StackResult {
    name: StackName,
    action: Fate,
}

#[derive(Serialize)]
pub struct Summary {
    environment: String,
    pub url: Option<String>,
    /// The same as `url`, except in the sandbox.
    browser_url: Option<String>,
    release: Digest,
    build_id: Digest,
    cloud_computers: bool,
    stacks: Vec<StackResult>,
    pub created_tenants: Vec<TenantId>,
    probe: ProbeResult,
    #[serde(skip)]
    lacks_engine: bool,
    #[serde(skip)]
    pub(super) has_changed_models: bool,
}

impl Summary {
    pub(super) fn new(deployment: &Deployment<'_>) -> Self {
        let goal = &deployment.goal;
        let stacks = deployment.plan.stacks.iter().map(|step| StackResult {
            name: step.name.clone(),
            action: if step.action == Action::Unchanged { Fate::Done(Action::Unchanged) } else { Fate::Skipped },
        });
        Self {
            environment: goal.environment.name.to_string(),
            url: None,
            browser_url: None,
            release: goal.release.id(),
            build_id: goal.release.functions.api.build_id.clone(),
            cloud_computers: goal.computer_image(&deployment.live.borrow()).is_some(),
            stacks: stacks.collect(),
            created_tenants: Vec::new(),
            probe: ProbeResult::default(),
            has_changed_models: false,
            lacks_engine: goal.release.computer == Computer::NoEngine && goal.environment.computer.base.is_some(),
        }
    }

    pub(super) fn record(&mut self, fates: &BTreeMap<StackName, Fate>) {
        for stack in &mut self.stacks {
            stack.action = fates.get(&stack.name).copied().unwrap_or(stack.action);
        }
    }

    pub(super) fn verified(self, deployment: &Deployment<'_>, probe: ProbeResult) -> Self {
        let url =
            deployment.live.borrow().get(&StackName::Edge).and_then(|edge| edge.output(keys::URL)).map(str::to_owned);
        let reachable = super::FrontDoor::of(deployment.aws, &deployment.live.borrow());
        Self {
            browser_url: reachable.map(|front_door| deployment.aws.browser_url(&front_door.url)),
            url,
            probe,
            ..self
        }
    }

    pub(super) fn into_error(self, cause: anyhow::Error) -> anyhow::Error {
        let mut result = serde_json::json!(self);
        result["hint"] = cause.downcast_ref::<Unfinished>().map(|it| it.result["hint"].clone()).unwrap_or_default();
        Unfinished { cause: format!("{cause:#}"), result }.into()
    }

    pub(super) fn stack_lines(&self) -> String {
        let width = self.stacks.iter().map(|stack| stack.name.to_string().len()).max().unwrap_or_default();
        let word = |fate: Fate| serde_json::json!(fate).as_str().unwrap_or_default().to_owned();
        self.stacks.iter().map(|stack| format!("{:width$}  {}\n", stack.name, word(stack.action))).collect()
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(out, "{}", self.stack_lines())?;
        if self.lacks_engine {
            let state = if self.cloud_computers { "keep the image that they have" } else { "are off" };
            writeln!(out, "Cloud computers {state}: there is no container engine to build their base with.")?;
            writeln!(
                out,
                "To build it, start docker, podman or buildah, or set `computer.base` to an image, and deploy again.\n"
            )?;
        }
        let (release, checks) =
            (self.release.short(), "the site, the API, its event stream, and that the edge is the only way in");
        match &self.probe {
            ProbeResult::Answered { model, failures } => {
                for failure in failures {
                    writeln!(out, "The model {} did not answer: {}", failure.model, printable(&failure.reason))?;
                }
                if !failures.is_empty() {
                    let name = &self.environment;
                    writeln!(
                        out,
                        "Each turn tries it first. `chatticusctl doctor --env {name}` shows what to change.\n"
                    )?;
                }
                writeln!(out, "Verified release {release}: {checks}.\nA turn can run: {model} answered a probe job.")?;
            }
            ProbeResult::Unchanged => writeln!(
                out,
                "Verified release {release}: {checks}.\nA model answered a probe job when this code and these models were deployed."
            )?,
            ProbeResult::NoModels => writeln!(out, "Verified release {release}: {checks}.")?,
            ProbeResult::NotRun => writeln!(
                out,
                "Checked release {release}: {checks}.\nIt is too old for a probe job, so no turn was tried."
            )?,
        }
        write!(out, "{} is live at {}", self.environment, self.browser_url.as_deref().unwrap_or_default())
    }
}
