//! `sandbox`: the emulator's state, and its end.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::json;

use crate::output::Format;
use crate::sandbox::{Sandbox, SandboxOptions, supervisor};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Start the sandbox ahead of a deploy, which would otherwise start it
    Start(SandboxOptions),
    /// Say whether the sandbox is running, and where
    Status,
    /// Stop the sandbox. What was deployed to it is gone
    Stop,
    /// Be the sandbox. `deploy` starts this
    #[command(hide = true)]
    Serve {
        #[arg(long)]
        python: PathBuf,
        #[arg(long, env = "CHATTICUS_SANDBOX_IDLE_SECONDS", default_value_t = 30 * 60)]
        idle_seconds: u64,
        #[command(flatten)]
        options: SandboxOptions,
    },
}

impl Command {
    pub async fn run(self, format: Format) -> anyhow::Result<()> {
        let sandbox = Sandbox::of_project()?;
        if let Self::Start(options) = &self {
            sandbox.start(options)?;
        }
        let not_running = "this project's sandbox is not running; each folder with `environments` has its own";
        match self {
            Self::Serve { python, idle_seconds, options } => {
                supervisor::serve(&sandbox, &python, Duration::from_secs(idle_seconds), &options).await
            }
            Self::Stop => {
                let stopped = sandbox.stop()?;
                format.print(&json!({ "stopped": stopped }), if stopped { "stopped the sandbox" } else { not_running })
            }
            Self::Start(_) | Self::Status => match sandbox.running() {
                None => format.print(&json!({ "running": false }), not_running),
                Some(running) => format.print(
                    &json!({ "running": true, "endpoint": running.endpoint, "pid": running.pid, "log": sandbox.log() }),
                    format_args!(
                        "the sandbox is running at {}, and logs to {}",
                        running.endpoint,
                        sandbox.log().display()
                    ),
                ),
            },
        }
    }
}
