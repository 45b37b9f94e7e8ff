//! Sees to it that every job ends: by another worker if it can, and visibly if it cannot.

use std::time::Duration;

use chatticus_protocol::chat::{Gate, Outcome};
use chatticus_protocol::computer::Power;
use chatticus_protocol::text::Id;

use super::{Job, LEASE, Stage, Task};
use crate::now_ms;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::retrying;

const MAX_FAILURES: u32 = 4;
/// An operator is waiting for a probe.
const MAX_PROBE_FAILURES: u32 = 2;
/// A queued job's timer fires every minute, which must not go on for ever.
const QUEUE_TIMEOUT: Duration = Duration::from_hours(2);
/// For a machine that may be switched off.
const PATIENCE: Duration = Duration::from_mins(15);

impl Member {
    pub async fn look_at_job(&self, id: &str, alarm_at: i64, is_suspended: bool) -> anyhow::Result<()> {
        retrying(|| async {
            let job = self.own().find::<Job>(id).await?;
            let Some(mut job) = job.filter(|job| job.watch.at <= alarm_at) else { return Ok(()) };
            if !matches!(job.stage, Stage::Waiting { .. }) && job.until < now_ms() {
                job.progress.failures += 1;
                job.release();
            }
            if let Some(reason) = self.reason_to_end(&job, is_suspended).await? {
                let mut edit = self.edit(&job.channel_id).await?;
                edit.fail_job(job, &reason)?;
                return edit.commit().await.map(drop);
            }
            let asked_until =
                job.progress.ask.as_ref().filter(|_| job.waits_for(Gate::Approval)).map(|ask| ask.expires_at);
            let mut step = self.step();
            job.rewatch(&mut step, asked_until.unwrap_or_else(|| self.plane.deadline(LEASE)));
            step.writes.save(&job)?;
            step.commit().await?;
            self.dispatch(vec![job.row], Vec::new()).await
        })
        .await
    }

    async fn reason_to_end(&self, job: &Job, is_suspended: bool) -> anyhow::Result<Option<String>> {
        let has_waited = now_ms() - job.moved_at > self.plane.millis(PATIENCE);
        let is_unanswered = job.progress.ask.as_ref().is_none_or(|ask| ask.expires_at <= now_ms());
        Ok(Some(match job.stage {
            _ if is_suspended => "The turn was ended, because this household is suspended.".to_owned(),
            _ if job.is_probe() && job.progress.failures >= MAX_PROBE_FAILURES => {
                format!("The worker function was invoked {MAX_PROBE_FAILURES} times, and did not finish the job.")
            }
            _ if job.progress.failures >= MAX_FAILURES && job.progress.is_pinned => {
                format!("The turn was given up: your computer was lost {MAX_FAILURES} times in a row. {}", self.why_no_computer().await?)
            }
            _ if job.progress.failures >= MAX_FAILURES => {
                format!("The turn was given up: {MAX_FAILURES} workers in a row stopped answering. Send the message again.")
            }
            Stage::Waiting { gate: Gate::Approval } if is_unanswered => {
                "Nothing was done, because the approval was not given in time.".to_owned()
            }
            Stage::Waiting { gate: Gate::Capacity | Gate::Computer } if now_ms() - job.moved_at > self.plane.millis(QUEUE_TIMEOUT) => {
                "The turn did not start within 2 hours, because other turns were running. Send the message again.".to_owned()
            }
            Stage::Waiting { gate: Gate::Worker } if has_waited => {
                "The machine that has the model did not come within 15 minutes. Switch it on, and send the message again.".to_owned()
            }
            // A computer that is ready is only busy with other turns.
            Stage::Waiting { gate: Gate::Computer } if has_waited && self.computer_state().await?.power != Power::Ready => {
                format!("Your computer did not come within 15 minutes. {}", self.why_no_computer().await?)
            }
            _ => return Ok(None),
        }))
    }

    pub async fn rewatch_jobs(&self, is_suspended: bool) -> anyhow::Result<()> {
        loop {
            let jobs = self.jobs().await?;
            for job in &jobs {
                self.look_at_job(&job.id(), i64::MAX, is_suspended).await?;
            }
            // Ending a turn starts the next.
            if !is_suspended || jobs.is_empty() {
                return Ok(());
            }
        }
    }

    /// Stopping a turn that has ended changes nothing.
    pub async fn stop_turn(&self, channel: &Id, turn: u64) -> anyhow::Result<()> {
        retrying(|| async {
            let mut edit = self.edit(channel).await?;
            let Some(open) = edit.channel.channel.turns.iter().find(|open| open.seq == turn) else {
                return self.check_turn(channel, turn).await;
            };
            let task = Task::Turn { seq: turn, bot_id: open.bot_id.clone() };
            let job = self.own().find::<Job>(&task.job_id(channel)).await?;
            edit.notice(Some(turn), "Stopped.");
            match job.filter(|job| job.task == task) {
                Some(job) => edit.close_job(job, Outcome::Stopped)?,
                None => edit.close_turn(turn, Outcome::Stopped),
            }
            edit.commit().await.map(drop)
        })
        .await
    }

    pub(super) async fn check_turn(&self, channel: &Id, turn: u64) -> anyhow::Result<()> {
        let row = self.own().row(channel, turn).await?;
        row.filter(|row| row.content.addressee().is_some()).map(drop).ok_or_else(|| Refusal::not_found("turn").into())
    }
}
