//! The commands that build, or that talk to AWS. The lint-only build has none of them.

mod admin;
mod archive;
mod build;
mod chat;
mod deploy;
mod destroy;
mod dev;
mod diagnose;
mod doctor;
mod drift;
mod gc;
mod logs;
mod plan;
mod rollback;
mod router;
mod sandbox;
mod secret;
mod status;
mod tenant;
mod user;
mod vault;
mod worker;

use std::process::ExitCode;

use crate::aws::Aws;
use crate::deploy::review::Allowances;
use crate::output::Format;
use crate::project::Choice;
use crate::prompt::Consent;

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Serve a local environment on this machine, with no AWS
    Dev(dev::Args),
    /// Say something to a bot, and stream its answer
    Chat(chat::Args),
    /// Build the functions, the computer's image and the site
    Build(build::Args),
    /// Show what a deploy would change
    Plan(plan::Args),
    /// Bring an environment to what its file says, and check that it works
    Deploy(deploy::Args),
    /// Show an environment's stacks and releases, and exit 1 unless it works
    Status(Choice),
    /// Print the logs of the functions, or of a tenant's computers
    Logs(logs::Args),
    /// Check the credentials, the tools and the account before a deploy
    Doctor(Choice),
    /// Find what was changed outside CloudFormation
    Drift(Choice),
    /// Explain the last failure
    Diagnose(Choice),
    /// Return to the last release that worked, without building
    Rollback(Move),
    /// Delete the artifacts that no stack and no recent release uses
    Gc(gc::Args),
    /// Take an environment down, and keep its data
    Destroy(destroy::Args),
    /// Store API keys, and replace the edge key
    Secret(Group<secret::Command>),
    /// Add, move and remove households
    Tenant(Group<tenant::Command>),
    /// Invite and sign out a tenant's people
    User(Group<user::Command>),
    /// Let home machines work for a tenant
    Worker(Group<worker::Command>),
    /// Look at how turns are routed among the models
    Router(Group<router::Command>),
    /// Start, look at or stop the emulator behind `target: sandbox`
    Sandbox(Group<sandbox::Command>),
    /// Pack this chatticusctl with all that it deploys, to run where there is no Rust toolchain
    Archive(archive::Args),
}

// As arguments, a group's commands are built only when it is chosen.
#[derive(clap::Args)]
pub struct Group<C: clap::Subcommand> {
    #[command(subcommand)]
    command: C,
}

impl Command {
    pub fn run(self, format: Format) -> anyhow::Result<ExitCode> {
        use tokio::runtime::Builder;
        let mut builder =
            if matches!(self, Self::Dev(_)) { Builder::new_multi_thread() } else { Builder::new_current_thread() };
        let runtime = builder.enable_all().build()?;
        let outcome = runtime.block_on(Box::pin(self.dispatch(format)));
        // A name lookup that is still going must not hold up the exit.
        runtime.shutdown_background();
        outcome
    }

    async fn dispatch(self, format: Format) -> anyhow::Result<ExitCode> {
        match self {
            Self::Doctor(choice) => return doctor::run(&choice, format).await,
            Self::Drift(choice) => return drift::run(&choice, format).await,
            Self::Status(choice) => return status::run(&choice, format).await,
            Self::Dev(args) => args.run(format).await?,
            Self::Chat(args) => args.run(format).await?,
            Self::Router(group) => group.command.run(format).await?,
            Self::Build(args) => args.run(format).await?,
            Self::Plan(args) => args.run(format).await?,
            Self::Deploy(args) => args.run(format).await?,
            Self::Logs(args) => args.run(format).await?,
            Self::Diagnose(choice) => diagnose::run(&choice, format).await?,
            Self::Rollback(args) => rollback::run(&args, format).await?,
            Self::Gc(args) => args.run(format).await?,
            Self::Destroy(args) => args.run(format).await?,
            Self::Secret(group) => group.command.run(format).await?,
            Self::Tenant(group) => group.command.run(format).await?,
            Self::User(group) => group.command.run(format).await?,
            Self::Worker(group) => group.command.run(format).await?,
            Self::Sandbox(group) => group.command.run(format).await?,
            Self::Archive(args) => args.run(format)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

async fn connect(environment: &Choice) -> anyhow::Result<Aws> {
    Aws::connect(&environment.open()?.environment).await
}

// What the commands take that move an environment to a state that is known already.
#[derive(clap::Args)]
pub struct Move {
    #[command(flatten)]
    environment: Choice,
    #[command(flatten)]
    consent: Consent,
    #[command(flatten)]
    allowances: Allowances,
}
