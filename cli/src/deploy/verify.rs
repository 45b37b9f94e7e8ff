//! The last step of a deploy. New code or new models are verified only when a model has answered a probe job.

use std::time::{Duration, Instant};

use chatticus_protocol::admin::{ModelFailure, ProbeStatus, Request};
use chatticus_protocol::text::Id;
use chatticus_stacks::plan::Scope;
use chatticus_stacks::release::Digest;
use chatticus_stacks::stack::{StackName, keys};
use serde::Serialize;
use serde_json::json;

use super::front_door::FrontDoor;
use super::history::History;
use super::{Deployment, inventory, observe};
use crate::failure::refused;
use crate::output::{note, printable};

/// The job's own limits end it sooner, unless it stays queued or its timer does not fire.
const PROBE_TIMEOUT: Duration = Duration::from_mins(25);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(25);
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(2);

/// What a deploy knows about whether a turn can run.
#[derive(Debug, Clone, Default, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum ProbeResult {
    /// `failures` are the models that were tried before `model`.
    Answered {
        model: String,
        failures: Vec<ModelFailure>,
    },
    /// A model answered when the same code and models were deployed.
    Unchanged,
    NoModels,
    /// The release is from before the probe, or the command changes neither code nor models.
    #[default]
    NotRun,
}

impl Deployment<'_> {
    pub(super) async fn verify(&self, has_changes: bool, has_changed_models: bool) -> anyhow::Result<ProbeResult> {
        let live = self.live.borrow().clone();
        let front_door = FrontDoor::of(self.aws, &live).ok_or_else(|| observe::not_deployed(self.aws))?;
        let expected = self.expected();
        if has_changes || !self.seen.as_ref().is_some_and(|seen| seen.problems(&expected).is_empty()) {
            front_door.verify(&expected, &self.progress).await?;
        }
        if !matches!(self.goal.scope, Scope::Everything | Scope::Release) && !has_changed_models {
            return Ok(ProbeResult::NotRun);
        }
        if has_changes {
            let problems = inventory::find_function_problems(self.aws, &live).await?;
            inventory::check_no_function_problems(self.aws, &problems)?;
        }
        let has_changed_code = self.plan.changed().any(|step| matches!(step.name, StackName::Api | StackName::Edge));
        let verified_id = self.history.releases.first().and_then(|newest| newest.verified_id.as_ref());
        let has_failed_before = self.history.verification_error.is_some();
        if !(has_changed_code || has_changed_models || has_failed_before)
            && verified_id == Some(&self.compute_verified_id())
        {
            return Ok(self.get_result_without_probe().unwrap_or(ProbeResult::Unchanged));
        }
        let result_without_probe = self.get_result_without_probe();
        let runs_probe = result_without_probe.is_none();
        if runs_probe {
            // It stays if this deploy is interrupted, so that `status` does not pass on models that nobody has tried.
            History::set_verification_error(self.aws, Some("its probe job has not finished".to_owned())).await?;
        }
        let probe = async {
            match result_without_probe {
                Some(result) => Ok(result),
                None => self.run_probe().await,
            }
        };
        let outcome = futures::try_join!(front_door.verify_streaming(&self.progress), probe);
        if outcome.is_err() || has_failed_before || runs_probe {
            let error = outcome.as_ref().err().map(|error| self.progress.redact(&format!("{error:#}")));
            History::set_verification_error(self.aws, error).await?;
        }
        Ok(outcome?.1)
    }

    /// Names all that the probe and the streaming check depend on.
    pub(super) fn compute_verified_id(&self) -> Digest {
        let live = self.live.borrow();
        let stacks = [StackName::Api, StackName::Edge]
            .map(|name| live.get(&name).map(|stack| json!([stack.id, stack.output(keys::FINGERPRINT)])));
        Digest::of(json!([stacks, self.goal.release.functions, self.goal.environment.models]).to_string())
    }

    fn get_result_without_probe(&self) -> Option<ProbeResult> {
        if self.goal.environment.models.is_empty() {
            return Some(ProbeResult::NoModels);
        }
        (!self.goal.release.functions.supports_probe()).then_some(ProbeResult::NotRun)
    }

    async fn run_probe(&self) -> anyhow::Result<ProbeResult> {
        let _activity = self.progress.activity("running a probe job, with one short model call".to_owned());
        let function = observe::admin_function(self.aws, &self.live.borrow())?;
        let (request, started_at) = (Request::Probe { id: Id::from_bytes(rand::random()) }, Instant::now());
        let mut queue_activity = None;
        let reason = loop {
            match self.aws.admin(&function, &request).await? {
                ProbeStatus::Answered { model, failures } => return Ok(ProbeResult::Answered { model, failures }),
                ProbeStatus::Failed { reason } => break reason,
                _ if started_at.elapsed() > PROBE_TIMEOUT => {
                    break format!("The probe job did not end within {} minutes.", PROBE_TIMEOUT.as_secs() / 60);
                }
                ProbeStatus::Queued => {
                    queue_activity
                        .get_or_insert_with(|| self.progress.activity("waiting for a turn to end".to_owned()));
                }
                ProbeStatus::Running => queue_activity = None,
            }
            tokio::time::sleep((started_at.elapsed() / 4).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL)).await;
        };
        let name = &self.goal.environment.name;
        if self.goal.scope == Scope::Release {
            note("The release is restored. A rollback leaves `models` as they are: correct them, and deploy.");
        }
        Err(refused(
            printable(&reason),
            format!(
                "`chatticusctl doctor --env {name}` tries each model, and prints `models` to paste. `chatticusctl logs \
                 --env {name}` shows what the functions say. Then deploy again, which repeats the probe"
            ),
        )
        .context("no turn can run"))
    }
}
