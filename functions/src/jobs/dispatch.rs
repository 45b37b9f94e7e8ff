//! Gets each job to a worker: through the queue to the function, or to a home worker or the computer.

use std::time::Duration;

use chatticus_protocol::api::Capability;
use chatticus_protocol::chat::Gate;
use chatticus_protocol::computer::Power;
use chatticus_protocol::jobs::WakeUp;
use chatticus_protocol::settings::Shared;
use chatticus_protocol::sha256_hex;
use futures::FutureExt;
use futures::future::{BoxFuture, join_all};

use super::queue::{EntryState, JobQueue, JobRef, QueueChange, QueueEntry};
use super::{Job, Stage};
use crate::plane::{ControlPlane, Member};
use crate::store::retrying;
use crate::{log_failure, now_ms, secret};

/// The least that AWS gives an account.
const MIN_CONCURRENCY: usize = 10;
/// It runs out before the job's first alarm.
const WAKE_UP: Duration = Duration::from_secs(30);
/// A job whose timer is this late has lost it, and must not keep its admission for ever.
const LOST_TIMER_DELAY: Duration = Duration::from_mins(10);

impl Job {
    pub fn to_ref(&self, me: &Member) -> JobRef {
        JobRef { tenant: me.tenant.id.clone(), user_key: me.key(), job_id: self.id(), created_at: self.created_at }
    }

    /// Nothing for a job that uses no execution until the user acts.
    fn queue_state(&self) -> Option<EntryState> {
        match self.stage {
            Stage::Waiting { gate: Gate::Approval } => None,
            Stage::Waiting { gate: Gate::Capacity } => Some(EntryState::Waiting),
            Stage::Woken { .. } | Stage::Held { worker_id: None, .. } => Some(EntryState::OnFunction),
            Stage::Waiting { .. } | Stage::Held { .. } => Some(EntryState::Remote),
        }
    }
}

impl QueueChange {
    /// Only the queue puts a job on the function, so that state is no change.
    fn add_job(&mut self, job: JobRef, state: Option<EntryState>) {
        match state {
            None => self.removed.push(job),
            Some(EntryState::Waiting) => self.waiting.push(job),
            Some(EntryState::Remote) => self.remote.push(job),
            Some(EntryState::OnFunction) => {}
        }
    }
}

impl Member {
    /// Does what each job's stage calls for, and takes `dequeued` out of the queue. Doing it again is harmless.
    pub fn dispatch(&self, jobs: Vec<Job>, dequeued: Vec<JobRef>) -> BoxFuture<'_, anyhow::Result<()>> {
        async move {
            if dequeued.is_empty() && jobs.iter().all(|job| job.queue_state() == Some(EntryState::OnFunction)) {
                return Ok(());
            }
            let settings = self.plane.settings().await?;
            let has_only_own_model =
                settings.models.is_empty() && !self.warm_workers(Capability::Model).await?.is_empty();
            let mut change = QueueChange { removed: dequeued, ..QueueChange::default() };
            for job in &jobs {
                if has_only_own_model && job.waits_for(Gate::Capacity) {
                    self.leave_to_home_worker(job).await?;
                    change.remote.push(job.to_ref(self));
                } else {
                    change.add_job(job.to_ref(self), job.queue_state());
                }
            }
            self.plane.advance_queue(&settings, change).await?;
            self.summon_for(jobs.iter().filter(|job| job.waits_for(Gate::Computer)).collect()).await
        }
        .boxed()
    }

    /// For a job that a home worker has taken out of the queue.
    pub(super) async fn mark_as_remote(&self, job: &Job) -> anyhow::Result<()> {
        let change = QueueChange { remote: vec![job.to_ref(self)], ..QueueChange::default() };
        self.plane.advance_queue(&self.plane.settings().await?, change).await
    }

    async fn leave_to_home_worker(&self, job: &Job) -> anyhow::Result<()> {
        retrying(|| async {
            let found = self.own().find::<Job>(&job.id()).await?;
            let Some(mut job) = found.filter(|job| job.waits_for(Gate::Capacity)) else { return Ok(()) };
            job.enter(Stage::Waiting { gate: Gate::Worker });
            self.own().save(&job).await
        })
        .await
    }

    /// Where no computer can come, waiting for one is pointless.
    async fn summon_for(&self, jobs: Vec<&Job>) -> anyhow::Result<()> {
        if jobs.is_empty() {
            return Ok(());
        }
        let summons = self.summon().await?;
        if summons.state.power == Power::Unavailable && !summons.may_change {
            let reason = summons.state.reason.unwrap_or_default();
            for job in jobs {
                self.fail_waiting(job, &reason).await?;
            }
        }
        Ok(())
    }

    async fn fail_waiting(&self, job: &Job, reason: &str) -> anyhow::Result<()> {
        retrying(|| async {
            let (found, mut edit) = (self.own().find::<Job>(&job.id()).await?, self.edit(&job.channel_id).await?);
            let Some(job) = found.filter(|job| job.waits_for(Gate::Computer)) else { return Ok(()) };
            edit.fail_job(job, reason)?;
            edit.commit().await.map(drop)
        })
        .await
    }
}

impl ControlPlane {
    pub(super) async fn get_concurrency(&self) -> usize {
        self.platform.concurrency().await.unwrap_or_else(|error| {
            eprintln!("ERROR could not read the account's concurrency: {error:#}");
            MIN_CONCURRENCY
        })
    }

    /// A job whose invocation fails holds up no other. Its timer tries again.
    async fn advance_queue(&self, settings: &Shared, mut change: QueueChange) -> anyhow::Result<()> {
        while !change.is_empty() {
            let due = retrying(|| self.update_queue(&change)).await?;
            let states = join_all(due.iter().map(|entry| self.reconcile_entry(settings, entry))).await;
            change = QueueChange::default();
            for (entry, state) in due.into_iter().zip(states) {
                match state {
                    Ok(state) if state != Some(entry.state) => change.add_job(entry.job, state),
                    unchanged => log_failure("start a job", unchanged),
                }
            }
        }
        Ok(())
    }

    /// Returns the entries to reconcile: those that are admitted, or every active one if a new job has to wait. So an
    /// entry that a crash left behind delays nobody.
    async fn update_queue(&self, change: &QueueChange) -> anyhow::Result<Vec<QueueEntry>> {
        let mut queue = self.store.shared().find_or_default::<JobQueue>("").await?;
        let before = queue.row.clone();
        queue.apply(change);
        let mut admitted = queue.admit_jobs(MIN_CONCURRENCY);
        if queue.count_entries(EntryState::Waiting) > 0 {
            admitted.extend(queue.admit_jobs(self.get_concurrency().await));
        }
        if queue.row != before {
            self.store.shared().save(&queue).await?;
        }
        let has_to_wait = change.waiting.iter().any(|job| queue.get_state(job) != Some(EntryState::OnFunction));
        let is_due = |job: &JobRef| has_to_wait || admitted.contains(job) || change.waiting.contains(job);
        Ok(queue.active_entries().filter(|entry| is_due(&entry.job)).cloned().collect())
    }

    /// Invokes the function for an admitted job that still waits. Returns the state that the entry should have.
    async fn reconcile_entry(&self, settings: &Shared, entry: &QueueEntry) -> anyhow::Result<Option<EntryState>> {
        let JobRef { tenant, user_key, job_id, created_at } = &entry.job;
        let records = self.store.of_user(tenant, user_key.clone());
        let ticket = secret::new_token(&format!("{user_key}-{job_id}"));
        let (state, must_invoke) = retrying(|| async {
            match records.find::<Job>(job_id).await?.filter(|job| job.created_at == *created_at) {
                Some(mut job) if job.waits_for(Gate::Capacity) && entry.state == EntryState::OnFunction => {
                    job.enter(Stage::Woken { ticket_hash: sha256_hex(&ticket) });
                    job.until = self.deadline(WAKE_UP);
                    records.save(&job).await.map(|()| (job.queue_state(), true))
                }
                Some(job) if now_ms() - job.watch.at < self.millis(LOST_TIMER_DELAY) => Ok((job.queue_state(), false)),
                _ => Ok((None, false)),
            }
        })
        .await?;
        if must_invoke {
            let url = settings.url_for_workers();
            self.platform.wake_worker(&WakeUp { url, tenant: tenant.clone(), ticket }).await?;
        }
        Ok(state)
    }
}
