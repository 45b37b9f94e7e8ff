//! Taking a job, and keeping it.

use std::time::Duration;

use chatticus_protocol::admin::Worker;
use chatticus_protocol::api::Capability;
use chatticus_protocol::chat::Gate;
use chatticus_protocol::identity::TenantId;
use chatticus_protocol::jobs::{Assignment, ClaimSecret};
use chatticus_protocol::model::{MAX_TIMEOUT_SECONDS, MIN_TIMEOUT_SECONDS};
use chatticus_protocol::routes::Credential;
use chatticus_protocol::sha256_hex;
use chatticus_protocol::text::Id;

use super::queue::RemoteJobLimits;
use super::{Job, LEASE, Stage, Task};
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::{Store, Stored, retrying};
use crate::{log_failure, now_ms};

/// A worker that commits nothing for this long loses its job, however well it renews. No tool may take as long.
const STALL_TIMEOUT: Duration = Duration::from_mins(15);
/// A model may be given longer than `STALL_TIMEOUT`. The job then stalls this long after the model's timeout.
const MODEL_STALL_MARGIN: Duration = Duration::from_mins(2);

/// Who claims a job: a registered worker or, by default, the function.
#[derive(Default, Clone, Copy)]
struct Claimant<'a> {
    worker_id: Option<&'a str>,
    own_model_timeout_seconds: Option<u32>,
}

/// Whoever has shown a job's token.
#[derive(Clone)]
pub struct Holder {
    pub me: Member,
    /// As it was when the token was checked.
    pub job: Stored<Job>,
}

fn lost() -> Refusal {
    Refusal::unauthorized(Credential::JobToken)
}

impl Stage {
    fn token_hash(&self) -> Option<&str> {
        match self {
            Self::Held { token_hash, .. } => Some(token_hash),
            _ => None,
        }
    }

    /// A ticket outlasts its claim, so that a claim whose reply was lost can be repeated.
    fn ticket_hash(&self) -> Option<&str> {
        match self {
            Self::Woken { ticket_hash } => Some(ticket_hash),
            Self::Held { ticket_hash, .. } => ticket_hash.as_deref(),
            Self::Waiting { .. } => None,
        }
    }
}

impl Store {
    async fn job_named_by(&self, tenant: &TenantId, token: &str) -> anyhow::Result<Option<Stored<Job>>> {
        let names = token.split_once('.').filter(|(id, _)| id.len() < 100).and_then(|(id, _)| id.split_once('-'));
        let Some((user_key, job_id)) = names else { return Ok(None) };
        self.of_user(tenant, user_key.to_owned()).find(job_id).await
    }

    pub async fn job_with_ticket(&self, tenant: &TenantId, ticket: &str) -> anyhow::Result<Option<Stored<Job>>> {
        Ok(self.job_named_by(tenant, ticket).await?.filter(|job| job.stage.ticket_hash() == Some(&sha256_hex(ticket))))
    }

    /// A revoked worker's jobs go with it.
    pub async fn job_with_token(&self, tenant: &TenantId, token: &str) -> anyhow::Result<Option<Stored<Job>>> {
        let job =
            self.job_named_by(tenant, token).await?.filter(|job| job.stage.token_hash() == Some(&sha256_hex(token)));
        match job.as_ref().map(|job| &job.stage) {
            Some(Stage::Held { worker_id: Some(id), .. }) if self.worker(tenant, id).await?.is_none() => Ok(None),
            _ => Ok(job),
        }
    }
}

impl Member {
    pub async fn jobs(&self) -> anyhow::Result<Vec<Stored<Job>>> {
        self.own().all("").await
    }

    fn token_hash(&self, job: &Job, secret: &ClaimSecret) -> String {
        sha256_hex(format!("{}-{}.{secret}", self.key(), job.id()))
    }

    pub async fn claim_by_ticket(&self, woken: &Job, secret: &ClaimSecret) -> anyhow::Result<Assignment> {
        let is_open = |job: &Job| matches!(job.stage, Stage::Woken { .. }) && job.stage == woken.stage;
        Ok(retrying(|| self.claim(woken, secret, Claimant::default(), is_open)).await?.ok_or_else(lost)?)
    }

    /// The oldest of `jobs` that the worker can do, or the one that it has already taken with this secret.
    pub async fn claim_any(
        &self,
        jobs: &[Stored<Job>],
        worker: &Worker,
        is_host: bool,
        own_model_timeout_seconds: Option<u32>,
        secret: &ClaimSecret,
    ) -> anyhow::Result<Option<Assignment>> {
        let has_own_model = worker.profile.capabilities.contains(&Capability::Model);
        let held_count = jobs.iter().filter(|job| matches!(job.stage, Stage::Held { worker_id: Some(_), .. })).count();
        // An own model's calls use no execution. With no job held or waiting, the limits cannot matter.
        let limits = match has_own_model || held_count == 0 || held_count == jobs.len() {
            true => RemoteJobLimits::UNLIMITED,
            false => RemoteJobLimits::for_concurrency(self.plane.get_concurrency().await),
        };
        let is_open = |job: &Job| {
            (job.waits_for(Gate::Computer) && is_host && held_count < limits.computer)
                || (job.waits_for(Gate::Capacity) && worker.run.is_none() && held_count < limits.queued)
                || (job.waits_for(Gate::Worker) && has_own_model)
        };
        let taken = jobs.iter().find(|job| job.stage.token_hash() == Some(&self.token_hash(job, secret)));
        let oldest = jobs.iter().filter(|job| is_open(job)).min_by_key(|job| job.moved_at);
        let Some(job) = taken.or(oldest) else { return Ok(None) };
        let claimant = Claimant { worker_id: Some(&worker.id), own_model_timeout_seconds };
        let assignment = retrying(|| self.claim(job, secret, claimant, is_open)).await?;
        if assignment.is_some() && job.waits_for(Gate::Capacity) {
            log_failure("advance the queue", self.mark_as_remote(job).await);
        }
        Ok(assignment)
    }

    async fn claim(
        &self,
        seen: &Job,
        secret: &ClaimSecret,
        claimant: Claimant<'_>,
        is_open: impl Fn(&Job) -> bool,
    ) -> anyhow::Result<Option<Assignment>> {
        let Some(mut job) = self.own().find::<Job>(&seen.id()).await? else { return Ok(None) };
        let token_hash = self.token_hash(&job, secret);
        let is_repeat = job.stage.token_hash() == Some(&token_hash);
        if !is_repeat && !is_open(&job) {
            return Ok(None);
        }
        let work = self.work_of(&mut job).await?;
        if !is_repeat {
            if let Some(seconds) = claimant.own_model_timeout_seconds {
                let timeout = Duration::from_secs(seconds.clamp(MIN_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS).into());
                job.progress.model_attempts.timeout_ms = self.plane.millis(timeout);
            }
            let ticket_hash = job.stage.ticket_hash().map(str::to_owned);
            let worker_id = claimant.worker_id.map(str::to_owned);
            job.enter(Stage::Held { ticket_hash, token_hash, worker_id, gate: None });
            job.until = self.plane.deadline(LEASE);
            job.progress.draft += 1;
            self.own().save(&job).await?;
        }
        let (job_id, lease_ms) = (format!("{}-{}", self.key(), job.id()), self.plane.millis(LEASE) as u64);
        let model_time_left_ms = job.progress.model_attempts.time_left_ms();
        Ok(Some(Assignment { job_id, draft: job.progress.draft, lease_ms, model_time_left_ms, work }))
    }
}

impl Holder {
    /// The job as it is now, if it is still this holder's. A write of it is fenced by having read it here.
    pub async fn current(&self) -> anyhow::Result<Stored<Job>> {
        let job = self.me.own().find::<Job>(&self.job.id()).await?;
        Ok(job.filter(|job| job.stage.token_hash() == self.job.stage.token_hash()).ok_or_else(lost)?)
    }

    pub async fn amend(&self, change: impl Fn(&mut Job) + Sync) -> anyhow::Result<()> {
        retrying(|| async {
            let mut job = self.current().await?;
            change(&mut job);
            self.me.own().save(&job).await
        })
        .await
    }

    pub async fn renew(&self, waiting_for: Option<Gate>) -> anyhow::Result<()> {
        let plane = &self.me.plane;
        let model_stall_ms = self.job.progress.model_attempts.timeout_ms + plane.millis(MODEL_STALL_MARGIN);
        if now_ms() - self.job.moved_at > plane.millis(STALL_TIMEOUT).max(model_stall_ms) {
            return Err(lost().into());
        }
        self.amend(|job| {
            job.until = self.me.plane.deadline(LEASE);
            if let Stage::Held { gate, .. } = &mut job.stage {
                *gate = waiting_for;
            }
        })
        .await
    }

    /// The turn's `seq`, and its bot.
    pub fn turn(&self) -> Result<(u64, &Id), Refusal> {
        match &self.job.task {
            Task::Turn { seq, bot_id } => Ok((*seq, bot_id)),
            _ => Err(Refusal::unusable("only a turn may do that")),
        }
    }
}
