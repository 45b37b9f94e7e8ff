//! Which jobs run on the worker function. All tenants share the account's Lambda executions, and so one queue.
//!
//! The next job is that of the tenant with the fewest jobs on the function, and within it, of the user with the fewest.
//! Ties go round-robin: when a job ends, its tenant's entries move to the back, and its user's behind those.

use std::collections::HashMap;

use chatticus_protocol::identity::TenantId;
use serde::{Deserialize, Serialize};

use crate::store::Record;

/// The worker, its call to the gateway, its reader, and a chunk on its way.
const EXECUTIONS_PER_FUNCTION_JOB: usize = 4;
/// Its call to the gateway, and its reader.
const EXECUTIONS_PER_REMOTE_JOB: usize = 2;
/// For posts, images, heartbeats, and readers who are told to wait.
const SPARE_EXECUTIONS: usize = 2;
/// What fits in one row. A job that is left out is enqueued again when its timer next fires.
const MAX_ENTRIES: usize = 2000;

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct JobRef {
    pub tenant: TenantId,
    pub user_key: String,
    pub job_id: String,
    /// Tells one turn's job from the next one's.
    pub created_at: i64,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum EntryState {
    #[default]
    Waiting,
    OnFunction,
    /// It runs on, or waits for, a computer or a home worker. It needs no admission, but uses executions.
    Remote,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct QueueEntry {
    #[serde(flatten)]
    pub job: JobRef,
    #[serde(default, skip_serializing_if = "EntryState::is_waiting")]
    pub state: EntryState,
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct JobQueue {
    #[serde(rename = "places")]
    entries: Vec<QueueEntry>,
}

/// Removals are applied first, so a job that is both removed and waiting goes to the back.
#[derive(Debug, Default)]
pub struct QueueChange {
    pub removed: Vec<JobRef>,
    pub waiting: Vec<JobRef>,
    pub remote: Vec<JobRef>,
}

/// How many jobs of one user registered workers may hold before they claim no further one of a kind. Their model calls
/// go through the gateway, so without a limit one household's machine could use every execution.
pub struct RemoteJobLimits {
    /// For a job that is waiting for the function.
    pub queued: usize,
    /// For a job that only the computer can run.
    pub computer: usize,
}

impl RemoteJobLimits {
    pub const UNLIMITED: Self = Self { queued: usize::MAX, computer: usize::MAX };

    pub fn for_concurrency(concurrency: usize) -> Self {
        Self { queued: (concurrency / 10).max(1), computer: (concurrency / 4).max(3) }
    }
}

impl Record for JobQueue {
    const KIND: &str = "line";
}

impl EntryState {
    fn is_waiting(&self) -> bool {
        *self == Self::Waiting
    }
}

impl QueueChange {
    pub fn is_empty(&self) -> bool {
        self.removed.is_empty() && self.waiting.is_empty() && self.remote.is_empty()
    }
}

impl JobQueue {
    pub fn apply(&mut self, change: &QueueChange) {
        for job in &change.removed {
            self.remove_job(job);
        }
        for job in &change.remote {
            if self.get_state(job) != Some(EntryState::Remote) {
                self.remove_job(job);
                self.entries.push(QueueEntry { job: job.clone(), state: EntryState::Remote });
            }
        }
        for job in &change.waiting {
            // One that has been admitted keeps its admission, since its invocation was lost or is under way.
            if matches!(self.get_state(job), None | Some(EntryState::Remote)) {
                self.remove_job(job);
                self.entries.push(QueueEntry { job: job.clone(), state: EntryState::Waiting });
            }
        }
        while self.entries.len() > MAX_ENTRIES {
            self.evict_entry();
        }
    }

    /// Admits as many jobs as `concurrency` executions can serve, and returns them. One job may always run, so that
    /// a first word never waits for a computer.
    pub fn admit_jobs(&mut self, concurrency: usize) -> Vec<JobRef> {
        let remote_executions = EXECUTIONS_PER_REMOTE_JOB * self.count_entries(EntryState::Remote);
        let job_limit = concurrency.saturating_sub(SPARE_EXECUTIONS + remote_executions) / EXECUTIONS_PER_FUNCTION_JOB;
        let mut admitted = Vec::new();
        for _ in self.count_entries(EntryState::OnFunction)..job_limit.max(1) {
            let Some(index) = self.find_next_index() else { break };
            self.entries[index].state = EntryState::OnFunction;
            admitted.push(self.entries[index].job.clone());
        }
        admitted
    }

    pub fn get_state(&self, job: &JobRef) -> Option<EntryState> {
        self.entries.iter().find(|entry| entry.job == *job).map(|entry| entry.state)
    }

    pub fn count_entries(&self, state: EntryState) -> usize {
        self.entries.iter().filter(|entry| entry.state == state).count()
    }

    /// The entries that count against the account's executions.
    pub fn active_entries(&self) -> impl Iterator<Item = &QueueEntry> {
        self.entries.iter().filter(|entry| !entry.state.is_waiting())
    }

    fn remove_job(&mut self, job: &JobRef) {
        let was_on_function = self.get_state(job) == Some(EntryState::OnFunction);
        self.entries.retain(|entry| entry.job != *job);
        if was_on_function {
            self.entries.sort_by_key(|entry| {
                let is_same_tenant = entry.job.tenant == job.tenant;
                (is_same_tenant, is_same_tenant && entry.job.user_key == job.user_key)
            });
        }
    }

    fn find_next_index(&self) -> Option<usize> {
        let (mut jobs_by_tenant, mut jobs_by_user) = (HashMap::<_, usize>::new(), HashMap::<_, usize>::new());
        for QueueEntry { job, .. } in self.entries.iter().filter(|entry| entry.state == EntryState::OnFunction) {
            *jobs_by_tenant.entry(&job.tenant).or_default() += 1;
            *jobs_by_user.entry((&job.tenant, &job.user_key)).or_default() += 1;
        }
        let waiting = self.entries.iter().enumerate().filter(|(_, entry)| entry.state.is_waiting());
        let (_, first) = waiting.clone().min_by_key(|(_, entry)| jobs_by_tenant.get(&entry.job.tenant))?;
        let of_tenant = waiting.filter(|(_, entry)| entry.job.tenant == first.job.tenant);
        let next = of_tenant.min_by_key(|(_, entry)| jobs_by_user.get(&(&entry.job.tenant, &entry.job.user_key)));
        next.map(|(index, _)| index)
    }

    /// Drops the last entry of the tenant that has the most, so that no tenant can keep another out of the queue.
    fn evict_entry(&mut self) {
        let mut entry_counts = HashMap::<&TenantId, usize>::new();
        for entry in &self.entries {
            *entry_counts.entry(&entry.job.tenant).or_default() += 1;
        }
        let rank = |entry: &QueueEntry| (entry.state.is_waiting(), entry_counts[&entry.job.tenant]);
        if let Some((index, _)) = self.entries.iter().enumerate().max_by_key(|(_, entry)| rank(entry)) {
            self.entries.remove(index);
        }
    }
}

#[cfg(test)]
mod tests;
