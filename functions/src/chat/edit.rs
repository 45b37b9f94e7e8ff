//! One change to a channel: new rows, and what they do to its turns. It commits whole or not at all.
//!
//! The channel's row is written with every append, on condition that nobody else has written it. That is what numbers
//! the rows with no gap.

use chatticus_protocol::chat::{Author, Content, OpenTurn, Outcome, Row};
use chatticus_protocol::text::Id;

use super::ChannelRow;
use crate::jobs::{Job, JobRef, ProbeRow, Task};
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::step::Step;
use crate::store::Stored;
use crate::{log_failure, now_ms};

const MAX_OPEN_TURNS: usize = 32;

pub struct Edit<'a> {
    pub step: Step<'a>,
    pub channel: Stored<ChannelRow>,
    rows: Vec<Row>,
    /// The jobs that changed, and those that leave the queue.
    changed: Vec<Job>,
    dequeued: Vec<JobRef>,
}

impl Member {
    pub async fn edit(&self, channel: &Id) -> anyhow::Result<Edit<'_>> {
        let channel = self.channel(channel).await?;
        Ok(Edit { step: self.step(), channel, rows: Vec::new(), changed: Vec::new(), dequeued: Vec::new() })
    }
}

impl Edit<'_> {
    /// Returns the row's `seq`.
    pub fn append(&mut self, author: Author, turn: Option<u64>, content: Content) -> u64 {
        let channel = &mut self.channel.channel;
        (channel.last_seq, channel.active_at) = (channel.last_seq + 1, now_ms());
        self.rows.push(Row { seq: channel.last_seq, at: channel.active_at, author, turn, ends: None, content });
        channel.last_seq
    }

    pub fn notice(&mut self, turn: Option<u64>, text: impl Into<String>) -> u64 {
        self.append(Author::System, turn, Content::Notice { text: text.into() })
    }

    pub fn has_rows(&self) -> bool {
        !self.rows.is_empty()
    }

    pub fn check_room(&self) -> Result<(), Refusal> {
        Refusal::unless_below(MAX_OPEN_TURNS, self.channel.channel.turns.len(), "unanswered messages in one channel")
    }

    /// A bot that is busy here gets to the message when it has finished, and needs no second job for that.
    pub fn open_turn(&mut self, seq: u64, bot_id: &Id) -> anyhow::Result<()> {
        let channel = &mut self.channel.channel;
        let is_busy = channel.turns.iter().any(|turn| turn.bot_id == *bot_id);
        channel.turns.push(OpenTurn { seq, bot_id: bot_id.clone() });
        if !channel.draft.bot_ids.contains(bot_id) {
            channel.draft.bot_ids.push(bot_id.clone());
        }
        if is_busy { Ok(()) } else { self.open_job(Task::Turn { seq, bot_id: bot_id.clone() }) }
    }

    pub fn open_job(&mut self, task: Task) -> anyhow::Result<()> {
        let job = Job::new(&mut self.step, self.channel.channel.id.clone(), task);
        self.save_job(&job)
    }

    pub fn save_job(&mut self, job: &Stored<Job>) -> anyhow::Result<()> {
        self.changed.push(job.row.clone());
        self.step.writes.save(job)
    }

    /// Marks the last row as the turn's ending.
    pub fn close_turn(&mut self, seq: u64, outcome: Outcome) {
        if self.rows.last().is_none_or(|row| row.turn != Some(seq)) {
            self.notice(Some(seq), "Done.");
        }
        self.rows.last_mut().into_iter().for_each(|row| row.ends = Some(outcome));
        self.channel.channel.turns.retain(|turn| turn.seq != seq);
        self.channel.routine_turns.record_end(seq, outcome);
    }

    /// If the job is saved as waiting too, it goes to the back of the queue.
    pub fn dequeue_job(&mut self, job: &Job) {
        self.dequeued.push(job.to_ref(self.step.me));
    }

    /// The job goes on to its bot's next turn, if there is one.
    pub fn close_job(&mut self, job: Stored<Job>, outcome: Outcome) -> anyhow::Result<()> {
        self.end_job(job, outcome, None)
    }

    fn end_job(&mut self, mut job: Stored<Job>, outcome: Outcome, failure_reason: Option<&str>) -> anyhow::Result<()> {
        self.dequeue_job(&job);
        match &job.task {
            Task::Probe { id } => {
                let result = ProbeRow::from_ended_job(&job, failure_reason);
                self.step.writes.save(&self.step.me.own().fresh(id.as_str(), result))?;
            }
            Task::Turn { seq, bot_id } => {
                self.close_turn(*seq, outcome);
                if let Some(next) = self.channel.channel.turns.iter().find(|turn| turn.bot_id == *bot_id) {
                    let task = Task::Turn { seq: next.seq, bot_id: bot_id.clone() };
                    self.step.unwatch(&job.watch);
                    job.row = Job::new(&mut self.step, job.channel_id.clone(), task).row;
                    return self.save_job(&job);
                }
            }
            Task::Summary if outcome != Outcome::Completed => {
                self.channel.summarize_from_seq = self.channel.channel.last_seq + 20;
            }
            _ => {}
        }
        self.step.unwatch(&job.watch);
        self.step.writes.delete(&job)
    }

    /// Only a turn's failure is the person's business.
    pub fn fail_job(&mut self, job: Stored<Job>, reason: &str) -> anyhow::Result<()> {
        match job.turn() {
            Some(turn) => _ = self.notice(Some(turn), reason),
            None => eprintln!("ERROR job {} failed: {reason}", job.id()),
        }
        self.end_job(job, Outcome::Failed, Some(reason))
    }

    /// Returns the new rows. What fails once they are stored, the reaper makes up for.
    pub async fn commit(mut self) -> anyhow::Result<Vec<Row>> {
        let (me, own) = (self.step.me, self.step.me.own());
        for row in &self.rows {
            own.append(&mut self.step.writes, &self.channel.channel.id, row)?;
        }
        self.step.writes.save(&self.channel)?;
        self.step.commit().await?;
        log_failure("start a job", me.dispatch(self.changed, self.dequeued).await);
        Ok(self.rows)
    }
}
