//! A job that this worker holds, for as long as the control plane agrees.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use chatticus_models::Server;
use chatticus_protocol::api::Empty;
use chatticus_protocol::chat::{Gate, Row};
use chatticus_protocol::client::{CallError, Client, is_job_lost};
use chatticus_protocol::jobs::{Assignment, ClaimSecret, Commit, Committed, Entry, Next, Renewal, Work};
use chatticus_protocol::routes::Route;
use chatticus_protocol::text::Text;
use tokio::sync::watch;
use tokio::time::Instant;

use crate::hosting::Hosting;
use crate::{chores, turn};

/// What this worker has that another may not.
#[derive(Default, Clone)]
pub struct Means {
    pub own_model: Option<OwnModel>,
    pub computer: Option<Arc<Hosting>>,
    /// No model call may run past this, since the function's own timeout follows.
    pub invocation_deadline: Option<Instant>,
}

/// A model server that a home worker calls directly.
#[derive(Clone)]
pub struct OwnModel {
    pub server: Server,
    pub timeout_seconds: u32,
}

pub struct Job {
    pub client: Client,
    /// Also how long a request is tried for, since after that the job is another's.
    pub lease: Duration,
    pub means: Means,
    draft: AtomicU64,
    /// As the control plane last stated it.
    model_time_left_ms: AtomicU64,
    gate: watch::Sender<Option<Gate>>,
}

impl Job {
    /// Whatever goes wrong is told to the person, or left to the reaper. With `leaving`, the job is handed on.
    pub async fn run(
        client: &Client,
        secret: &ClaimSecret,
        assignment: Assignment,
        means: Means,
        leaving: impl Future<Output = ()>,
    ) {
        let Assignment { job_id, draft, lease_ms, model_time_left_ms, work } = assignment;
        let client = client.with_secret(format!("{job_id}.{secret}"));
        let job = Self {
            client,
            lease: Duration::from_millis(lease_ms),
            means,
            draft: draft.into(),
            model_time_left_ms: model_time_left_ms.into(),
            gate: watch::Sender::new(None),
        };
        let outcome = tokio::select! {
            outcome = job.work(work) => outcome,
            error = job.keep_lease() => Err(error.into()),
            () = leaving => job.commit(Vec::new(), Next::HandOn).await.map(drop),
        };
        let Err(error) = outcome else { return };
        eprintln!("job {job_id} stopped: {error:#}");
        if let Some(reason) = Text::clipped(&format!("{error:#}")).filter(|_| !is_job_lost(&error)) {
            let _ = job.commit(Vec::new(), Next::Fail { reason }).await;
        }
    }

    async fn work(&self, work: Work) -> anyhow::Result<()> {
        let next = match work {
            Work::Turn(turn) => return turn::take(self, *turn).await,
            Work::Summary { previous, rows, bots } => chores::summarize(self, previous, &rows, &bots).await?,
            Work::Memory { request, reply, known } => chores::mine(self, &request, &reply, &known).await?,
            Work::Probe => chores::run_probe(self).await?,
        };
        self.commit(Vec::new(), next).await.map(drop)
    }

    /// On the computer it asks more often, so that a turn which was stopped ends its command soon.
    async fn keep_lease(&self) -> CallError {
        let (mut gates, pause) =
            (self.gate.subscribe(), self.lease / if self.means.computer.is_some() { 12 } else { 3 });
        loop {
            let _ = tokio::time::timeout(pause, gates.changed()).await;
            let renewal = Renewal { gate: *gates.borrow_and_update() };
            if let Err(error) = self.client.to(Route::Renew).json(&renewal).send::<Empty>(self.lease).await {
                return error;
            }
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        self.means.invocation_deadline.is_some_and(|deadline| deadline < Instant::now() + self.model_time_left())
    }

    pub fn model_time_left(&self) -> Duration {
        Duration::from_millis(self.model_time_left_ms.load(Ordering::Relaxed))
    }

    pub fn draft(&self) -> u64 {
        self.draft.load(Ordering::Relaxed)
    }

    pub async fn commit(&self, entries: Vec<Entry>, then: Next) -> anyhow::Result<Vec<Row>> {
        self.send_commit(Commit { draft: self.draft(), entries, then, model_error: None }).await
    }

    /// Discards the draft, and has the control plane count the attempt and its time against the job.
    pub async fn commit_model_error(&self, reason: &str, then: Next) -> anyhow::Result<()> {
        let commit = Commit { draft: self.draft(), entries: Vec::new(), then, model_error: Text::clipped(reason) };
        self.send_commit(commit).await.map(drop)
    }

    async fn send_commit(&self, commit: Commit) -> anyhow::Result<Vec<Row>> {
        let committed: Committed = self.client.to(Route::Commit).json(&commit).send(self.lease).await?;
        self.draft.store(committed.draft, Ordering::Relaxed);
        self.model_time_left_ms.store(committed.model_time_left_ms, Ordering::Relaxed);
        Ok(committed.rows)
    }

    /// Tells readers what is being waited for, unless that is over in a moment.
    pub async fn at_gate<T>(&self, gate: Gate, work: impl Future<Output = T>) -> T {
        let mut work = std::pin::pin!(work);
        if let Ok(outcome) = tokio::time::timeout(Duration::from_millis(100), &mut work).await {
            return outcome;
        }
        self.gate.send_replace(Some(gate));
        let outcome = work.await;
        self.gate.send_replace(None);
        outcome
    }
}
