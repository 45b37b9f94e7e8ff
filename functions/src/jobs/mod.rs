//! Jobs: work that a worker pulls. A job's row exists, and an alarm watches it, for exactly as long as it is open.

mod attempts;
mod claim;
mod commit;
mod context;
mod dispatch;
mod events;
mod permits;
mod probe;
mod queue;
mod readers;
mod reaper;
mod rules;

use std::time::Duration;

use chatticus_protocol::approval::Operation;
use chatticus_protocol::chat::Gate;
use chatticus_protocol::identity::Email;
use chatticus_protocol::settings::Usd;
use chatticus_protocol::text::Id;
pub use claim::Holder;
pub use probe::{ProbeRow, run_probe};
pub use queue::JobRef;
use serde::{Deserialize, Serialize};

use self::attempts::ModelAttempts;
use crate::gateway::Routed;
use crate::now_ms;
use crate::platform::{Subject, Watch};
use crate::step::Step;
use crate::store::{Record, Stored};

/// A worker renews it after a third, or sooner.
pub const LEASE: Duration = Duration::from_mins(1);

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Task {
    Turn { seq: u64, bot_id: Id },
    Summary,
    Memory { seq: u64, reply_seq: u64, bot_id: Id },
    Probe { id: Id },
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Stage {
    Waiting {
        gate: Gate,
    },
    /// The function has been invoked with the ticket.
    Woken {
        ticket_hash: String,
    },
    /// By a registered worker, or else by the function.
    Held {
        ticket_hash: Option<String>,
        token_hash: String,
        worker_id: Option<String>,
        gate: Option<Gate>,
    },
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Job {
    pub user: Email,
    pub channel_id: Id,
    pub task: Task,
    pub stage: Stage,
    /// When it entered its stage, or last committed.
    pub moved_at: i64,
    /// When a wake-up or a lease runs out.
    pub until: i64,
    pub watch: Watch,
    pub created_at: i64,
    #[serde(flatten)]
    pub progress: Progress,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Progress {
    pub draft: u64,
    /// The end of the channel when the turn was first claimed. What others say later is for later turns.
    pub view_seq: Option<u64>,
    /// The turn's last row.
    pub last_seq: u64,
    /// The first and last row of the last commit, for a worker that repeats it.
    pub committed: Option<(u64, u64)>,
    /// Answers of the model that called a tool.
    pub steps: u32,
    /// Workers that were lost since the last rows.
    pub failures: u32,
    pub is_pinned: bool,
    pub wants_summary: bool,
    pub is_from_person: bool,
    pub may_teach: bool,
    /// The tool call that was last let go, and the draft at the time.
    pub begun: Option<(u64, u64)>,
    pub ask: Option<Ask>,
    pub may_use_shell: bool,
    pub routed: Option<Routed>,
    pub spent: Usd,
    #[serde(default)]
    pub model_attempts: ModelAttempts,
}

/// What the person has been asked.
#[derive(Clone, Serialize, Deserialize)]
pub struct Ask {
    pub seq: u64,
    pub call_seq: u64,
    pub operation: Operation,
    pub expires_at: i64,
    pub approved: Option<bool>,
}

impl Record for Job {
    const KIND: &str = "job";
}

impl Task {
    /// A bot has one turn at a time in a channel, and a channel one summary, because a second would have the same id.
    pub fn job_id(&self, channel: &Id) -> String {
        match self {
            Self::Turn { bot_id, .. } => format!("{channel}-{bot_id}"),
            Self::Summary => format!("{channel}-summary"),
            Self::Memory { seq, .. } => format!("{channel}-memory-{seq}"),
            Self::Probe { id } => format!("{channel}-probe-{id}"),
        }
    }
}

impl Job {
    pub fn new(step: &mut Step<'_>, channel_id: Id, task: Task) -> Stored<Self> {
        let (me, id, now) = (step.me, task.job_id(&channel_id), now_ms());
        let job = Self {
            user: me.user.clone(),
            channel_id,
            task,
            stage: Stage::Waiting { gate: Gate::Capacity },
            moved_at: now,
            until: now,
            watch: step.watch(Subject::Job(id.clone()), me.plane.deadline(LEASE)),
            created_at: now,
            progress: Progress::default(),
        };
        me.own().fresh(&id, job)
    }

    pub fn id(&self) -> String {
        self.task.job_id(&self.channel_id)
    }

    pub fn turn(&self) -> Option<u64> {
        match self.task {
            Task::Turn { seq, .. } => Some(seq),
            _ => None,
        }
    }

    pub fn is_probe(&self) -> bool {
        matches!(self.task, Task::Probe { .. })
    }

    pub fn gate(&self) -> Option<Gate> {
        match self.stage {
            Stage::Waiting { gate } => Some(gate),
            Stage::Woken { .. } => None,
            Stage::Held { gate, .. } => gate,
        }
    }

    pub fn waits_for(&self, gate: Gate) -> bool {
        self.stage == Stage::Waiting { gate }
    }

    pub fn enter(&mut self, stage: Stage) {
        (self.stage, self.moved_at) = (stage, now_ms());
    }

    /// Offers it to the next worker. The old one's token is useless from here on.
    pub fn release(&mut self) {
        self.enter(Stage::Waiting { gate: if self.progress.is_pinned { Gate::Computer } else { Gate::Capacity } });
    }

    /// Swaps its alarm for one at another time.
    pub fn rewatch(&mut self, step: &mut Step<'_>, at: i64) {
        step.unwatch(&self.watch);
        self.watch = step.watch(Subject::Job(self.id()), at);
    }
}
