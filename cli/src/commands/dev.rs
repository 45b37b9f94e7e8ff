//! `dev`: serve a local environment until Ctrl-C.

use chatticus_protocol::admin::{Code, Request, Tenant, TenantRequest};
use chatticus_protocol::api::CostClass;
use chatticus_protocol::settings::TenantSettings;
use chatticus_stacks::config::{EnvironmentName, Target};
use chatticus_worker::resident::{self, Ground, Options, Stay};
use futures::FutureExt;
use futures::future::try_join_all;
use serde_json::json;
use tokio::signal::unix::{SignalKind, signal};

use super::admin::Admin;
use crate::failure::bad_input;
use crate::local::Local;
use crate::local::server::{self, Rig};
use crate::output::{Format, note};
use crate::project::Project;

#[derive(clap::Args)]
pub struct Args {
    /// The environment, which must have `target: local`
    #[arg(long, short, default_value = "local", value_name = "NAME")]
    env: EnvironmentName,
    /// The port on 127.0.0.1. With 0, any that is free
    #[arg(long, default_value_t = 8484)]
    port: u16,
    /// Give each tenant's owner a computer on this machine. Its commands run as you, and can reach all that you can
    #[arg(long)]
    computer: bool,
    /// Queue turns as an AWS account with this many concurrent Lambda executions would. A new account has 10
    #[arg(long, value_name = "N", default_value_t = 1000, value_parser = clap::value_parser!(u16).range(10..))]
    concurrency: u16,
    #[command(flatten)]
    rig: Rig,
}

impl Args {
    pub async fn run(self, format: Format) -> anyhow::Result<()> {
        let project = Project::open(&self.env)?;
        if project.environment.target != Target::Local {
            let cause = format!("{} does not have `target: local`", project.file.display());
            return Err(bad_input(cause, "`deploy` is for that one, and `chatticusctl init` writes a local.yaml"));
        }
        let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
        let stop = async move {
            futures::future::select(Box::pin(terminate.recv()), Box::pin(interrupt.recv())).map(drop).await
        }
        .shared();
        let local = Local::of(&project)?;
        let server = server::start(&project, &local, self.port, self.concurrency.into(), self.rig).await?;

        let admin = Admin::of(project).await?;
        let mut tenants: Vec<Tenant> = admin.call(Request::ListTenants).await?;
        tenants.retain(|tenant| !tenant.suspended && admin.project.environment.tenant(&tenant.settings.id).is_some());
        let invitations =
            try_join_all(tenants.iter().map(|it| admin.invite(&it.settings.id, &it.settings.owner))).await?;
        let (url, links) = (&server.running.url, invitations.iter().map(|it| format!("\n\n{it}")).collect::<String>());
        if admin.project.environment.models.is_empty() {
            note(format_args!(
                "{} has no model, so no bot can answer yet: add one under `models`",
                admin.project.file.display()
            ));
        }
        match self.computer {
            true => note(format_args!("each owner's /workspace is under {}", local.path("computers").display())),
            false => note("the bots have no shell, files or browser here unless you pass --computer"),
        }
        format.print(
            &json!({ "url": url, "invitations": invitations }),
            format_args!("Serving {} at {url} until Ctrl-C.{links}", self.env),
        )?;

        let hosts = tenants.iter().filter(|_| self.computer).map(|tenant| async {
            let hosted = host(&admin, &local, &tenant.settings, stop.clone()).await;
            hosted.unwrap_or_else(|error| {
                note(format_args!("the computer of {} has stopped: {error:#}", tenant.settings.id))
            });
        });
        futures::join!(futures::future::join_all(hosts), stop.clone());
        Ok(())
    }
}

/// A home worker like any other, enrolled for as long as this `dev` runs.
async fn host(
    admin: &Admin,
    local: &Local,
    tenant: &TenantSettings,
    stop: impl Future<Output = ()>,
) -> anyhow::Result<()> {
    const NAME: &str = "chatticusctl dev";
    let dismiss = async || {
        let workers =
            admin.ask::<chatticus_protocol::admin::TenantDetails>(&tenant.id, TenantRequest::Show).await?.workers;
        for worker in workers.into_iter().filter(|worker| worker.profile.name == NAME) {
            admin.ask::<bool>(&tenant.id, TenantRequest::RevokeWorker { worker_id: worker.id }).await?;
        }
        anyhow::Ok(())
    };
    dismiss().await?;
    let code: Code = admin.ask(&tenant.id, TenantRequest::EnrolWorker { user: None, download: None }).await?;
    let state = tempfile::tempdir_in(local.path(""))?;
    let options = Options {
        name: NAME.to_owned(),
        cost_class: CostClass::Local,
        state_dir: Some(state.path().to_owned()),
        enrolment_code: Some(code.code.clone()),
        token: None,
        own_model: None,
        ground: Some(Ground::Folder(local.path("computers"))),
        stay: Stay::UntilStopped,
    };
    resident::run(admin.client(&tenant.id, &code)?, options, stop).await?;
    dismiss().await
}
