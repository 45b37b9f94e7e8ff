//! A deploy, from looking at what is live to calling the front door: observe, plan, review, apply, verify.

mod apply;
pub mod basis;
pub mod diagnosis;
pub mod front_door;
mod gate;
pub mod history;
pub mod inventory;
pub mod observe;
pub mod operation;
pub mod progress;
mod publish;
pub mod review;
mod site;
pub mod stream_check;
mod summary;
mod verify;

use std::cell::RefCell;

use anyhow::Context;
use chatticus_protocol::admin::{Configured, Request};
use chatticus_protocol::settings::Settings;
use chatticus_stacks::plan::{EdgeKey, Goal, Live, Plan, Scope};
use chatticus_stacks::release::{Computer, Digest};
use chatticus_stacks::stack::{StackName, keys};
pub use gate::Gated;
pub use summary::Summary;

use self::front_door::{Expected, FrontDoor, Seen};
use self::history::History;
use self::observe::Observed;
use self::progress::Progress;
use self::publish::Publisher;
use self::review::{Allowances, Approval};
use self::site::SiteSync;
use crate::aws::Aws;
use crate::build::Bundle;
use crate::failure::refused;
use crate::prompt::Consent;

pub struct Deployment<'a> {
    pub aws: &'a Aws,
    pub goal: Goal,
    pub plan: Plan,
    /// Kept up to date as stacks finish, since their outputs feed the others.
    live: RefCell<Live>,
    allowances: Allowances,
    publisher: Publisher<'a>,
    site: SiteSync,
    history: History,
    /// What the front door answered before anything was changed.
    seen: Option<Seen>,
    stored_edge_key: Option<EdgeKey>,
    progress: Progress,
}

impl<'a> Deployment<'a> {
    /// Works out what would change. It only reads. Without a `bundle`, the release must be published already.
    pub async fn plan(
        aws: &'a Aws,
        goal: Goal,
        observed: Observed,
        bundle: Option<Bundle>,
        allowances: Allowances,
    ) -> anyhow::Result<Self> {
        observed.check_ownership(&goal, aws)?;
        if goal.stack(&StackName::Certificate).is_some() {
            observed.found.check_certificate_access()?;
        }
        observed.check_version(&goal, allowances.allow_downgrade)?;
        let Observed { mut found, edge_key, site, history } = observed;
        let (front_door, wanted) = (FrontDoor::of(aws, &found.live), goal.templates_wanted(&found.live));
        let look = async { Some(front_door?.look().await) };
        let (seen, templates) = futures::join!(look, observe::read_templates(aws, &mut found.live, wanted));
        templates?;

        let serves_another_page = seen.as_ref().is_some_and(|seen| seen.serves_another_page(&goal.release));
        let site = match goal.scope {
            Scope::Everything | Scope::Release => SiteSync::new(&goal.release.site, site, serves_another_page),
            Scope::Tenants | Scope::Stacks => SiteSync::default(),
        };
        let plan = goal.plan(&found.live);
        check_image_fits(&goal, &plan)?;
        Ok(Self {
            plan,
            live: RefCell::new(found.live),
            publisher: Publisher::new(aws, bundle),
            progress: Progress::new(&goal.edge_key),
            stored_edge_key: edge_key,
            aws,
            goal,
            allowances,
            site,
            history,
            seen,
        })
    }

    /// Shows the plan, asks, applies it, and ends at the front door.
    pub async fn run(mut self, consent: Consent) -> anyhow::Result<Summary> {
        let approval = self.review(consent).await?;
        self.finish(approval).await
    }

    pub async fn finish(mut self, approval: Approval) -> anyhow::Result<Summary> {
        let has_changes = self.has_changes();
        let mut summary = Summary::new(&self);
        if has_changes {
            self.store_edge_key().await?;
            summary = self.unless_interrupted(self.apply(approval.previews)).await?;
        }
        let probe = self.unless_interrupted(self.verify(has_changes, summary.has_changed_models)).await?;
        let summary = summary.verified(&self, probe);
        if self.goal.scope == Scope::Everything {
            let url = summary.url.clone().unwrap_or_default();
            self.history.record(self.aws, &self.goal, url, self.compute_verified_id()).await?;
        }
        Ok(summary)
    }

    pub fn has_changes(&self) -> bool {
        self.plan.changed().next().is_some() || self.site.is_needed() || self.settings_differ()
    }

    /// The key is stored before any stack uses it, so that whoever deploys next finishes the job.
    async fn store_edge_key(&mut self) -> anyhow::Result<()> {
        if self.stored_edge_key.as_ref() == Some(&self.goal.edge_key) || self.goal.stack(&StackName::Edge).is_none() {
            return Ok(());
        }
        let key = self.goal.edge_key.reveal().context("the edge key was not read")?;
        self.aws.put_secret(&self.aws.names.edge_key_parameter(), key, self.stored_edge_key.is_some()).await?;
        // Of two first deploys at once, both go on with the key that was stored first.
        if let (None, Some(first)) = (&self.stored_edge_key, observe::edge_key(self.aws).await?) {
            self.progress = Progress::new(&first);
            self.goal.edge_key = first;
        }
        Ok(())
    }

    async fn unless_interrupted<T>(&self, work: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
        tokio::select! {
            outcome = work => outcome,
            _ = tokio::signal::ctrl_c() => Err(self.progress.interruption()),
        }
    }

    /// The settings to store, and their id. Nothing before the edge is up, or when only some stacks are the goal.
    fn settings(&self) -> Option<(String, Settings)> {
        let live = self.live.borrow();
        let (environment, edge, api) =
            (&self.goal.environment, live.get(&StackName::Edge)?, live.get(&StackName::Api)?);
        let mut settings = environment.settings(edge.output(keys::URL)?);
        settings.tenants.retain(|tenant| {
            live.get(&StackName::Tenant(tenant.id.clone())).is_some_and(|stack| stack.has_resources())
        });
        let computers = live.get(&StackName::Computers).filter(|_| self.goal.computer_image(&live).is_some());
        settings.shared.cloud = computers
            .and_then(|it| Some(environment.cloud(it.output(keys::SUBNETS)?, it.output(keys::SECURITY_GROUP)?)));
        settings.shared.worker_url = edge.output(keys::DISTRIBUTION_URL).map(str::to_owned);
        // A new stack has a new schedule group, and a new template may have replaced the timer that schedules name.
        settings.shared.schedules_id = format!("{} {}", api.id, api.output(keys::FINGERPRINT).unwrap_or_default());
        // The id is public. With the stack's random id in it, it cannot be used to test a guess at an owner's address.
        let salted = serde_json::to_vec(&(&live.get(&StackName::Data)?.id, &settings)).ok()?;
        matches!(self.goal.scope, Scope::Everything | Scope::Tenants)
            .then(|| (Digest::of(salted).to_string(), settings))
    }

    fn settings_differ(&self) -> bool {
        let stored = self.seen.as_ref().and_then(Seen::settings_id);
        self.settings().zip(stored).is_some_and(|((wanted, _), stored)| Some(wanted.as_str()) != stored)
    }

    async fn store_settings(&self) -> anyhow::Result<Option<Configured>> {
        let Some((settings_id, settings)) = self.settings() else { return Ok(None) };
        if self.seen.as_ref().and_then(Seen::settings_id) == Some(Some(&settings_id)) {
            return Ok(None);
        }
        let function = observe::admin_function(self.aws, &self.live.borrow())?;
        self.aws.admin(&function, &Request::Configure { settings_id, settings: settings.into() }).await.map(Some)
    }

    fn expected(&self) -> Expected {
        let release =
            Some(&self.goal.release).filter(|_| matches!(self.goal.scope, Scope::Everything | Scope::Release));
        Expected {
            page: release.and_then(|release| release.site.get("index.html").cloned()),
            build_id: release.map(|release| release.functions.api.build_id.clone()),
            settings_id: self.settings().map(|(id, _)| id),
        }
    }
}

/// With no engine the live image stays, and it runs on one architecture.
fn check_image_fits(goal: &Goal, plan: &Plan) -> anyhow::Result<()> {
    let tenants = plan.stacks.iter().filter(|step| step.name.is_tenant());
    let mut properties = tenants.flat_map(|step| &step.changes).flat_map(|change| &change.properties);
    if goal.release.computer == Computer::NoEngine && properties.any(|it| it.path.starts_with("RuntimePlatform")) {
        return Err(refused(
            "`computer.architecture` has changed, and there is no container engine to build an image for it",
            "start docker, podman or buildah, or set `computer.base` to an image",
        ));
    }
    Ok(())
}
