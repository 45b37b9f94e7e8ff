//! What a worker commits, and what follows from it.

use std::time::Duration;

use chatticus_protocol::chat::ItemKind;
use chatticus_protocol::chat::{Author, Content, Gate, Outcome, Row, Summary, SummaryItem};
use chatticus_protocol::jobs::{Commit, Committed, Entry, MAX_ENTRIES, MAX_ENTRY_BYTES, Next};
use chatticus_protocol::personal::Source;
use chatticus_protocol::text::Id;

use super::{Holder, Job, LEASE, Task};
use crate::chat::{Edit, HOP_BUDGET};
use crate::refusal::Refusal;
use crate::store::{End, Stored, retrying};
use crate::{log_failure, now_ms};

const MAX_STEPS: u32 = 100;
/// Steps, tool results and claims together.
const MAX_DRAFTS: u64 = 2500;
const MAX_MINED_FACTS: usize = 3;
/// With their longest text, what one row holds. The oldest then stay behind in the summary before.
const MAX_SUMMARY_ITEMS: usize = 250;
/// Nobody has left in less.
const AWAY: Duration = Duration::from_secs(20);

impl Holder {
    pub async fn commit(&self, commit: &Commit) -> anyhow::Result<Committed> {
        check_size(&commit.entries)?;
        if let (Next::Remember { facts }, Task::Memory { seq, bot_id, .. }) = (&commit.then, &self.job.task) {
            for fact in facts.iter().take(MAX_MINED_FACTS) {
                let origin = Some((self.job.channel_id.clone(), *seq));
                log_failure("keep a fact", self.me.remember(bot_id, fact.clone(), Source::Mined, origin).await);
            }
        }
        let (job, committed) = retrying(|| self.apply(commit)).await?;
        let outcome = committed.rows.last().and_then(|row| row.ends);
        if outcome.is_some() || matches!(commit.then, Next::Summarize { .. }) {
            self.follow_up(&job, &committed.rows, outcome).await;
        }
        Ok(committed)
    }

    async fn apply(&self, commit: &Commit) -> anyhow::Result<(Job, Committed)> {
        let (mut job, mut edit) = futures::try_join!(self.current(), self.me.edit(&self.job.channel_id))?;
        if commit.draft != job.progress.draft {
            return Ok((job.row.clone(), self.repeated(&job, commit).await?));
        }
        let first_seq = edit.channel.channel.last_seq + 1;
        for entry in &commit.entries {
            self.append(&mut edit, entry.clone()).await?;
        }
        let step_duration_ms = now_ms() - job.moved_at;
        (job.moved_at, job.until) = (now_ms(), self.me.plane.deadline(LEASE));
        let progress = &mut job.progress;
        if is_failed_attempt(commit) {
            progress.model_attempts.record_failure(step_duration_ms);
        }
        progress.draft += 1;
        progress.committed = Some((first_seq, edit.channel.channel.last_seq));
        progress.steps += u32::from(commit.entries.iter().any(|entry| matches!(entry, Entry::Call { .. })));
        if edit.has_rows() {
            (progress.last_seq, progress.failures) = (edit.channel.channel.last_seq, 0);
            progress.model_attempts.record_success();
        }
        let (draft, model_time_left_ms) = (progress.draft, progress.model_attempts.time_left_ms());
        let as_committed = job.row.clone();
        if is_failed_attempt(commit) && model_time_left_ms == 0 {
            edit.fail_job(job, commit.model_error.as_deref().unwrap_or("The model did not answer."))?;
        } else {
            self.move_on(&mut edit, job, &commit.then).await?;
        }
        Ok((as_committed, Committed { draft, rows: edit.commit().await?, model_time_left_ms }))
    }

    async fn repeated(&self, job: &Job, commit: &Commit) -> anyhow::Result<Committed> {
        let (draft, (first, last)) = (job.progress.draft, job.progress.committed.unwrap_or((1, 0)));
        if commit.draft != draft - 1 {
            return Err(Refusal::conflict("stale_draft", format!("the job is at draft {draft}")).into());
        }
        let (own, mut rows) = (self.me.own(), Vec::<Row>::new());
        while first + (rows.len() as u64) <= last {
            rows.extend(own.rows(&job.channel_id, first + rows.len() as u64..=last, End::Oldest, MAX_ENTRIES).await?);
        }
        Ok(Committed { draft, rows, model_time_left_ms: job.progress.model_attempts.time_left_ms() })
    }

    async fn append(&self, edit: &mut Edit<'_>, entry: Entry) -> anyhow::Result<()> {
        let (turn, bot_id) = self.turn()?;
        let content = match entry {
            Entry::Address { bot_id: other, text } => return self.address(edit, other, text).await,
            Entry::Say { text } => Content::said(text),
            Entry::Call { name, arguments } => Content::ToolCall { name, arguments },
            Entry::Result { call_seq, text, is_error, screenshot } => {
                Content::ToolResult { call_seq, text, is_error, screenshot }
            }
        };
        edit.append(Author::Bot { id: bot_id.clone() }, Some(turn), content);
        Ok(())
    }

    /// Past the hop budget, the message is still shown, but starts no turn.
    async fn address(&self, edit: &mut Edit<'_>, other: Id, text: String) -> anyhow::Result<()> {
        let ((turn, bot_id), name) = (self.turn()?, self.me.bot(&other).await?.draft.name);
        if other == *bot_id {
            return Err(Refusal::unusable("a bot cannot address itself").into());
        }
        let may_hop = edit.channel.hops_left > 0 && edit.check_room().is_ok();
        let content =
            Content::Message { text, addressed_to_bot_id: may_hop.then(|| other.clone()), attachments: Vec::new() };
        let seq = edit.append(Author::Bot { id: bot_id.clone() }, Some(turn), content);
        if may_hop {
            edit.channel.hops_left -= 1;
            return edit.open_turn(seq, &other);
        }
        let notice = format!(
            "{name} was not asked: bots may address each other {HOP_BUDGET} times in a row. Write a message to go on."
        );
        edit.notice(Some(turn), notice);
        Ok(())
    }

    async fn move_on(&self, edit: &mut Edit<'_>, mut job: Stored<Job>, next: &Next) -> anyhow::Result<()> {
        match next {
            Next::Done | Next::Remember { .. } => {
                if let Some(turn) = job.turn() {
                    self.me.give_spending_notice(edit, turn).await?;
                }
                return edit.close_job(job, Outcome::Completed);
            }
            Next::Fail { reason } => return edit.fail_job(job, reason),
            Next::Summarize { text, items, closed, covers_through_seq } => {
                let is_ahead =
                    (edit.channel.covered_seq + 1..=edit.channel.channel.last_seq).contains(covers_through_seq);
                if job.task != Task::Summary || !is_ahead {
                    return Err(Refusal::unusable("that is not what this job was to summarize").into());
                }
                let items = carried(self.me.summary(&edit.channel).await?, closed, items);
                let summary = Summary { text: text.to_string(), items, covers_through_seq: *covers_through_seq };
                edit.channel.summary_seq = Some(edit.append(Author::System, None, Content::Summary(summary)));
                edit.channel.covered_seq = *covers_through_seq;
                return edit.close_job(job, Outcome::Completed);
            }
            _ if job.progress.steps > MAX_STEPS || job.progress.draft > MAX_DRAFTS => {
                return edit
                    .fail_job(job, &format!("The turn was ended after {MAX_STEPS} steps. Write a message to go on."));
            }
            Next::Continue => {}
            Next::HandOn => {
                // A computer that cannot start hands its job back, and would be started again without end.
                job.progress.failures += u32::from(job.progress.is_pinned && !edit.has_rows());
                edit.dequeue_job(&job);
                job.release();
            }
            Next::Escalate => {
                job.progress.is_pinned = true;
                job.enter(super::Stage::Waiting { gate: Gate::Computer });
            }
        }
        if *next == Next::Continue { edit.step.writes.save(&job) } else { edit.save_job(&job) }
    }

    /// None of this holds up the reader, who has the ending already.
    async fn follow_up(&self, job: &Job, rows: &[Row], outcome: Option<Outcome>) {
        let mut tasks = Vec::from_iter(job.progress.wants_summary.then_some(Task::Summary));
        if let (Task::Turn { seq, bot_id }, Some(Outcome::Completed), true) =
            (&job.task, outcome, job.progress.may_teach)
        {
            tasks.push(Task::Memory { seq: *seq, reply_seq: job.progress.last_seq, bot_id: bot_id.clone() });
        }
        let may_be_away = !job.progress.is_from_person || now_ms() - job.created_at > self.me.plane.millis(AWAY);
        let (chores, learned, pushed) =
            futures::join!(retrying(|| self.open_chores(&tasks)), self.me.learn_from(job, outcome), async {
                if outcome.is_some() && may_be_away { self.me.push_ending(job, rows).await } else { Ok(()) }
            });
        log_failure("finish up after a job", chores.and(learned).and(pushed));
    }

    async fn open_chores(&self, tasks: &[Task]) -> anyhow::Result<()> {
        if tasks.is_empty() {
            return Ok(());
        }
        let mut edit = self.me.edit(&self.job.channel_id).await?;
        for task in tasks {
            let is_resting = *task == Task::Summary && edit.channel.channel.last_seq < edit.channel.summarize_from_seq;
            if !is_resting && self.me.own().find::<Job>(&task.job_id(&self.job.channel_id)).await?.is_none() {
                edit.open_job(task.clone())?;
            }
        }
        edit.commit().await.map(drop)
    }
}

/// A commit that continues with no entry has made no progress, whether or not it gives a reason.
fn is_failed_attempt(commit: &Commit) -> bool {
    commit.entries.is_empty() && (commit.model_error.is_some() || commit.then == Next::Continue)
}

fn check_size(entries: &[Entry]) -> Result<(), Refusal> {
    let size = |entry: &Entry| match entry {
        Entry::Say { text } | Entry::Address { text, .. } | Entry::Result { text, .. } => text.len(),
        Entry::Call { name, arguments } => name.len() + arguments.len(),
    };
    let addressed = entries.iter().filter(|entry| matches!(entry, Entry::Address { .. })).count();
    if entries.len() > MAX_ENTRIES || addressed > 1 || entries.iter().any(|entry| size(entry) > MAX_ENTRY_BYTES) {
        let limits =
            format!("a commit has up to {MAX_ENTRIES} entries of {MAX_ENTRY_BYTES} bytes, and addresses one bot");
        return Err(Refusal::unusable(limits));
    }
    Ok(())
}

/// The model never rewrites an item. It can only add one, or close one that was open.
fn carried(previous: Option<Summary>, closed: &[usize], new: &[SummaryItem]) -> Vec<SummaryItem> {
    let old = previous.into_iter().flat_map(|summary| summary.items).enumerate();
    let kept = old.filter(|(number, item)| item.kind != ItemKind::Open || !closed.contains(number));
    let mut items = Vec::from_iter(kept.map(|(_, item)| item));
    for item in new.iter().take(MAX_SUMMARY_ITEMS) {
        if !items.iter().any(|known| known.text == item.text) {
            items.push(item.clone());
        }
    }
    items.split_off(items.len().saturating_sub(MAX_SUMMARY_ITEMS))
}
