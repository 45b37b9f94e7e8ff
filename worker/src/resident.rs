//! A worker that stays: on a home machine, or as a cloud computer for one run.

use std::path::PathBuf;
use std::time::Duration;

use chatticus_protocol::api::{Capability, CostClass, Heartbeat, HeartbeatReply, WorkerCredentials, WorkerProfile};
use chatticus_protocol::client::{CallError, Client};
use chatticus_protocol::computer::Lease;
use chatticus_protocol::jobs::{Assignment, ClaimSecret, Work};
use chatticus_protocol::routes::Route;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::JoinSet;

pub use crate::hosting::Ground;
use crate::hosting::{Hosting, release};
use crate::identity::IdentityFile;
use crate::job::{Job, Means, OwnModel};
use crate::new_secret;
use crate::tenancy::{Ending, Tenancy};

const MAX_JOBS: usize = 8;
/// ECS kills a task two minutes after it has asked it to stop.
const LEAVE_WITHIN: Duration = Duration::from_secs(110);

pub struct Options {
    pub name: String,
    pub cost_class: CostClass,
    pub state_dir: Option<PathBuf>,
    pub enrolment_code: Option<String>,
    pub token: Option<String>,
    pub own_model: Option<OwnModel>,
    pub ground: Option<Ground>,
    pub stay: Stay,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stay {
    UntilStopped,
    ForOneRun,
    UntilRegistered,
}

struct Resident {
    client: Client,
    options: Options,
    profile: WorkerProfile,
    leaving: watch::Receiver<bool>,
    jobs: JoinSet<()>,
    tenancy: Option<Tenancy>,
}

/// Once `stop` is ready, it hands its jobs on, publishes, and returns.
pub async fn run(client: Client, options: Options, stop: impl Future<Output = ()>) -> anyhow::Result<()> {
    let (leave, leaving) = watch::channel(false);
    tokio::select! {
        outcome = join_and_work(client, options, leaving) => outcome,
        () = async { stop.await; leave.send_replace(true); tokio::time::sleep(LEAVE_WITHIN).await } => Ok(()),
    }
}

async fn join_and_work(client: Client, options: Options, mut leaving: watch::Receiver<bool>) -> anyhow::Result<()> {
    let identity = IdentityFile::open(options.state_dir.clone(), &client.origin, &client.tenant)?;
    let mut profile = WorkerProfile::new(options.name.clone(), options.cost_class);
    profile.capabilities.extend(options.ground.is_some().then_some(Capability::Computer));
    profile.capabilities.extend(options.own_model.is_some().then_some(Capability::Model));
    let token = tokio::select! {
        token = token(&identity, &client, &options, &profile) => token.map_err(advised)?,
        _ = leaving.wait_for(|is_leaving| *is_leaving) => return Ok(()),
    };
    let mut resident =
        Resident { client: client.with_secret(token), options, profile, leaving, jobs: JoinSet::new(), tenancy: None };
    let outcome = resident.work().await;
    resident.evict().await;
    // A service manager restarts us, and without a token that costs the household no request.
    if outcome.as_ref().is_err_and(|error| code_of(error) == Some("unauthorized")) {
        identity.forget(&resident.client.secret)?;
    }
    outcome.map_err(advised)
}

async fn token(
    identity: &IdentityFile,
    client: &Client,
    options: &Options,
    profile: &WorkerProfile,
) -> anyhow::Result<String> {
    if let Some(token) = &options.token {
        return identity.write(token.clone(), None);
    }
    match (identity.read(options.enrolment_code.as_deref())?, &options.enrolment_code) {
        (Some(token), _) => Ok(token),
        (None, Some(code)) => {
            let credentials: WorkerCredentials =
                insist(&client.with_secret(code.clone()), Route::RegisterWorker, profile).await?;
            eprintln!("registered as worker {}", credentials.worker_id);
            identity.write(credentials.token, Some(code))
        }
        (None, None) => {
            anyhow::bail!("this worker is not enrolled: `chatticusctl worker enroll` prints the command that joins")
        }
    }
}

/// An outage or a suspension is waited out.
async fn insist<T: DeserializeOwned>(client: &Client, route: Route, body: &impl Serialize) -> Result<T, CallError> {
    let mut wait = Duration::from_millis(500);
    loop {
        match client.to(route).json(body).send(wait).await {
            Err(error) if matches!(error.code(), None | Some("suspended")) => {
                eprintln!("{error}; trying again in {} s", wait.as_secs())
            }
            outcome => return outcome,
        }
        tokio::time::sleep(wait).await;
        wait = (wait * 2).min(Duration::from_mins(1));
    }
}

fn code_of(error: &anyhow::Error) -> Option<&str> {
    error.downcast_ref::<CallError>()?.code()
}

fn advised(error: anyhow::Error) -> anyhow::Error {
    let version = env!("CARGO_PKG_VERSION");
    match code_of(&error) {
        Some("unauthorized") => {
            anyhow::anyhow!("{error}. `chatticusctl worker enroll` prints a new command to join with")
        }
        Some("upgrade_required") => anyhow::anyhow!(
            "{error}, and this is {version}. `chatticusctl worker enroll` prints the command that fetches one"
        ),
        Some(_) => error.context("the control plane refused the request"),
        None => error,
    }
}

impl Resident {
    async fn work(&mut self) -> anyhow::Result<()> {
        let mut is_connected = false;
        loop {
            let is_leaving = *self.leaving.borrow_and_update();
            let (secret, mut leaving) = (new_secret()?, self.leaving.clone());
            let has_room = !is_leaving && self.jobs.len() < MAX_JOBS && self.options.stay != Stay::UntilRegistered;
            let hosting = self.tenancy.as_ref().map(|it| it.hosting.report());
            let is_idle = hosting.is_none() && self.jobs.is_empty();
            let beat = Heartbeat {
                profile: self.profile.clone(),
                claim: has_room.then(|| secret.clone()),
                hosting,
                model_timeout_seconds: self.options.own_model.as_ref().map(|model| model.timeout_seconds),
            };
            let reply: HeartbeatReply = tokio::select! {
                biased;
                _ = leaving.wait_for(|is_leaving| *is_leaving), if is_idle => return Ok(()),
                reply = insist(&self.client, Route::Heartbeat, &beat) => reply?,
            };
            if !std::mem::replace(&mut is_connected, true) {
                eprintln!("worker {} is connected", reply.worker_id);
            }
            if self.options.stay == Stay::UntilRegistered {
                return Ok(());
            }
            self.follow(reply.computer.as_ref(), is_leaving).await;
            if let Some(Tenancy { hosting, .. }) = &self.tenancy {
                for (errand, hosting) in reply.errands.into_iter().zip(std::iter::repeat(hosting.clone())) {
                    tokio::spawn(async move { hosting.answer(errand).await });
                }
            }
            let pause =
                reply.soon_in_ms.map_or(Duration::from_secs(reply.next_in_seconds.max(1)), Duration::from_millis);
            match reply.job {
                Some(assignment) => self.start(assignment, secret),
                None => self.rest(pause).await,
            }
            if self.options.stay == Stay::ForOneRun && self.tenancy.is_none() {
                return Ok(());
            }
        }
    }

    async fn rest(&mut self, pause: Duration) {
        let run_ends = async {
            match &mut self.tenancy {
                Some(tenancy) => _ = (&mut tenancy.task).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = tokio::time::sleep(pause) => {}
            _ = self.leaving.changed() => {}
            Some(_) = self.jobs.join_next() => {}
            () = run_ends => self.tenancy = None,
        }
    }

    fn start(&mut self, assignment: Assignment, secret: ClaimSecret) {
        eprintln!("took job {}", assignment.job_id);
        let is_on_computer = matches!(&assignment.work, Work::Turn(turn) if turn.is_on_computer);
        let tenancy = self.tenancy.as_ref().filter(|_| is_on_computer);
        let (computer, mut ending) = (tenancy.map(|it| it.hosting.clone()), tenancy.map(|it| it.ending.subscribe()));
        let means =
            Means { own_model: self.options.own_model.clone(), computer: computer.clone(), invocation_deadline: None };
        let (client, mut leaving) = (self.client.clone(), self.leaving.clone());
        let must_go = async move {
            match &mut ending {
                Some(ending) => _ = ending.wait_for(Option::is_some).await,
                None if is_on_computer => {}
                None => _ = leaving.wait_for(|is_leaving| *is_leaving).await,
            }
        };
        self.jobs.spawn(async move {
            Job::run(&client, &secret, assignment, means, must_go).await;
            computer.inspect(|hosting| hosting.may_have_changed.notify_one());
        });
    }

    /// Makes this machine's part agree with the lease that it has, or has not.
    async fn follow(&mut self, lease: Option<&Lease>, is_leaving: bool) {
        if self.tenancy.as_ref().is_some_and(|it| lease.is_none_or(|lease| lease.run != it.hosting.run)) {
            self.evict().await;
        }
        let (Some(lease), Some(ground)) = (lease, &self.options.ground) else { return };
        if self.tenancy.is_none() {
            match Hosting::new(&self.client, ground, lease) {
                Ok(hosting) => self.tenancy = Some(Tenancy::begin(hosting, self.client.clone(), self.leaving.clone())),
                Err(error) => {
                    release(&self.client, lease.run, Some(format!("Its host could not set it up: {error:#}"))).await
                }
            }
        }
        if lease.wind_down || is_leaving {
            self.tenancy.iter().for_each(|tenancy| _ = tenancy.ending.send_replace(Some(Ending::Orderly)));
        }
    }

    /// What was not published stays on this machine, and becomes a conflict copy when it next hydrates.
    async fn evict(&mut self) {
        if let Some(Tenancy { ending, task, .. }) = self.tenancy.take() {
            ending.send_replace(Some(Ending::Evicted));
            let _ = task.await;
        }
    }
}
