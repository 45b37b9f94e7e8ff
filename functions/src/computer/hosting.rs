//! A worker's heartbeat: its contact, its lease on the computer, and its next job, in one request.

use std::time::Duration;

use chatticus_protocol::admin::Worker;
use chatticus_protocol::api::{Capability, HEARTBEAT_SECONDS, Heartbeat, HeartbeatReply};
use chatticus_protocol::chat::{Gate, Period};
use chatticus_protocol::computer::{HostReport, Lease, MAX_LIFETIME_SECONDS};

use super::{Computer, Host};
use crate::chat::ChannelRow;
use crate::jobs::{Job, LEASE, Stage};
use crate::now_ms;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::{Stored, retrying};

/// While a turn is open, or a person is at the computer.
const QUICKLY: Duration = Duration::from_millis(300);
/// While the computer is awake, or a conversation is going on.
const SOON: Duration = Duration::from_secs(2);
const CONVERSATION: Duration = Duration::from_mins(5);
const ATTENTION: Duration = Duration::from_secs(45);
/// Before the hard cap, to publish in.
const LAST_CALL: Duration = Duration::from_mins(10);

impl Host {
    fn is(&self, worker: &Worker, run: u64) -> bool {
        if self.launch_id.is_some() { worker.run == Some(run) } else { self.worker_id.as_ref() == Some(&worker.id) }
    }
}

impl Job {
    /// One that waits for the person does not count, and so keeps no computer awake.
    pub fn needs_computer(&self) -> bool {
        self.progress.is_pinned && (self.waits_for(Gate::Computer) || matches!(self.stage, Stage::Held { .. }))
    }
}

impl Member {
    pub async fn heartbeat(&self, worker: &Worker, beat: &Heartbeat) -> anyhow::Result<HeartbeatReply> {
        let (jobs, computer) = futures::try_join!(self.jobs(), self.computer())?;
        let can_host = worker.profile.capabilities.contains(&Capability::Computer);
        let is_awaited = computer.host.is_none() && jobs.iter().any(|job| job.waits_for(Gate::Computer));
        let is_called = is_awaited && can_host && worker.run.is_none();
        if is_called {
            self.summon().await?;
        }
        let is_needed = jobs.iter().any(|job| job.needs_computer());
        let held = match is_called || computer.host.as_ref().is_some_and(|host| host.is(worker, computer.run)) {
            true => retrying(|| self.renew_lease(worker, beat.hosting.as_ref(), is_needed)).await?,
            false => None,
        };
        let (lease, used_at) = held.unzip();
        let is_host = lease.as_ref().is_some_and(|lease| !lease.wind_down);
        let job = match &beat.claim {
            Some(secret) => self.claim_any(&jobs, worker, is_host, beat.model_timeout_seconds, secret).await?,
            None => None,
        };
        let errands = if is_host { self.take_errands().await? } else { Vec::new() };

        let is_attended = used_at.is_some_and(|used_at| now_ms() - used_at < self.plane.millis(ATTENTION));
        let has_open_work = jobs.iter().any(|job| !job.waits_for(Gate::Approval));
        let pace = match () {
            () if has_open_work || is_attended => Some(QUICKLY),
            () if lease.is_some() || self.is_in_conversation().await? => Some(SOON),
            () => None,
        };
        // Under a test's clock, even the pace at rest is quick.
        let pace = pace.or((self.plane.speed > 1).then_some(Duration::from_secs(HEARTBEAT_SECONDS)));
        let soon_in_ms = pace.map(|pace| self.plane.millis(pace).max(50) as u64);
        Ok(HeartbeatReply {
            worker_id: worker.id.clone(),
            next_in_seconds: HEARTBEAT_SECONDS,
            soon_in_ms,
            job,
            computer: lease,
            errands,
        })
    }

    async fn is_in_conversation(&self) -> anyhow::Result<bool> {
        let lately = Period { since: Some(now_ms() - self.plane.millis(CONVERSATION)), until: None };
        Ok(!self.own().by_activity::<ChannelRow>(&lately).await?.0.is_empty())
    }

    /// The lease and the computer's last use, if this worker is its host. It writes only when something has changed.
    async fn renew_lease(
        &self,
        worker: &Worker,
        report: Option<&HostReport>,
        is_needed: bool,
    ) -> anyhow::Result<Option<(Lease, i64)>> {
        let (mut computer, settings) = futures::try_join!(self.computer(), self.plane.settings())?;
        let (run, now, plane) = (computer.run, now_ms(), &self.plane);
        let Some(host) = computer.host.as_mut().filter(|host| host.is(worker, run)) else { return Ok(None) };
        let is_ready = report.is_some_and(|report| report.run == run && report.is_ready);
        let is_idle = !is_needed && now - host.used_at > plane.millis(Duration::from_secs(settings.idle_stop_seconds));
        let is_old = now - host.started_at > plane.millis(Duration::from_secs(MAX_LIFETIME_SECONDS) - LAST_CALL);
        let starts_winding_down =
            host.winding_down_since.is_none() && (is_idle || (is_old && host.launch_id.is_some()));
        let is_due = !(plane.millis(LEASE * 2 / 3)..=plane.millis(LEASE)).contains(&(host.until - now));
        // From here on, only a Wake counts as a use. A job that waits summons the next run by itself.
        let is_needed = is_needed && host.winding_down_since.is_none();
        // A short job may begin and end between two renewals, and the idle time starts only then.
        let is_newly_used = is_needed && now - host.used_at > plane.millis(LEASE / 12);
        let unsaved = report.and_then(|report| report.unsaved.as_deref()).map(str::to_owned);
        let is_news = is_ready != host.is_ready || unsaved != host.unsaved || host.worker_id.is_none();
        let has_changed = is_due || is_newly_used || starts_winding_down || is_news;
        if has_changed {
            host.unsaved = unsaved;
            (host.worker_id, host.is_ready, host.until) = (Some(worker.id.clone()), is_ready, plane.deadline(LEASE));
            host.used_at = if is_needed { now } else { host.used_at };
            host.winding_down_since = host.winding_down_since.or(starts_winding_down.then_some(now));
        }
        let lease = Lease {
            computer_id: crate::secret::id_of(&format!("{}/{}", self.tenant.workspace_bucket, self.user)),
            run,
            wind_down: host.winding_down_since.is_some(),
        };
        let used_at = host.used_at;
        if has_changed {
            computer.setback.take_if(|_| is_ready);
            self.own().save(&computer).await?;
        }
        Ok(Some((lease, used_at)))
    }

    /// The fence. Whatever a host writes, it writes together with this row.
    pub(super) async fn hosted_by(&self, worker: &Worker, run: u64) -> anyhow::Result<Stored<Computer>> {
        let computer = self.computer().await?;
        if computer.run == run && computer.host.as_ref().is_some_and(|host| host.is(worker, run)) {
            return Ok(computer);
        }
        Err(Refusal::conflict("not_the_host", "the computer is asleep, or another machine has it now").into())
    }
}
