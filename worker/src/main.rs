//! The worker of a home machine, and of the computer's image.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use chatticus_protocol::api::CostClass;
use chatticus_protocol::computer::MAX_LIFETIME_SECONDS;
use chatticus_protocol::http::ENDPOINT_VARIABLE;
use chatticus_protocol::identity::TenantId;
use chatticus_protocol::model::{DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS, MIN_TIMEOUT_SECONDS};
use chatticus_protocol::settings::Provider;
use chatticus_protocol::variables;
use chatticus_worker::resident::{self, Ground, Options, Stay};
use chatticus_worker::{OwnModel, Server, connect};
use clap::Parser;
use reqwest::Url;
use tokio::signal::unix::{SignalKind, signal};

/// The first run needs a code from `chatticusctl worker enroll` in CHATTICUS_ENROLMENT_CODE, or a token from
/// `chatticusctl worker register` in CHATTICUS_WORKER_TOKEN. Neither is an argument, because other users of the machine
/// can read those.
#[derive(Parser)]
#[command(name = "chatticus-worker", version, about)]
struct Arguments {
    /// The address of the site
    #[arg(long, env = variables::URL)]
    url: Url,
    #[arg(long, env = variables::TENANT)]
    tenant: TenantId,
    /// What the operator sees this worker as
    #[arg(long, env = "CHATTICUS_WORKER_NAME", default_value = "worker")]
    name: String,
    #[arg(long, env = variables::COST_CLASS, default_value = "local")]
    cost_class: CostClass,
    /// Where the token is kept [default: chatticus-worker in the user's data folder]
    #[arg(long, env = "CHATTICUS_STATE_DIR")]
    state_dir: Option<PathBuf>,
    /// Offer a computer, with its files in this folder. Its commands run as you, and can reach all that you can
    #[arg(long, env = "CHATTICUS_COMPUTER_DIR", value_name = "FOLDER")]
    computer: Option<PathBuf>,
    /// An OpenAI-compatible server to use in place of the managed models. Its key goes in CHATTICUS_MODEL_KEY
    #[arg(long, env = "CHATTICUS_MODEL_URL", value_name = "URL", requires = "model")]
    model_url: Option<Url>,
    /// The model to ask that server for
    #[arg(long, env = "CHATTICUS_MODEL", requires = "model_url")]
    model: Option<String>,
    /// The time that one answer of that model may take, and that a turn may lose to failed answers in all
    #[arg(
        long,
        env = "CHATTICUS_MODEL_TIMEOUT_SECONDS",
        value_name = "SECONDS",
        default_value_t = DEFAULT_TIMEOUT_SECONDS,
        value_parser = clap::value_parser!(u32).range(i64::from(MIN_TIMEOUT_SECONDS)..=i64::from(MAX_TIMEOUT_SECONDS))
    )]
    model_timeout_seconds: u32,
    /// Send every request to this loopback address instead, as the sandbox needs
    #[arg(long, env = ENDPOINT_VARIABLE)]
    endpoint: Option<Url>,
    /// Get and store the token, then exit, so that a service needs no code
    #[arg(long)]
    register_only: bool,
    /// Set by the computer's image
    #[arg(long, env = variables::IN_CONTAINER, hide = true)]
    in_container: bool,
    /// Set by the task definition: host the computer once, and exit after this many seconds at the latest
    #[arg(long, env = variables::LIFETIME_SECONDS, hide = true, value_parser = clap::value_parser!(u64).range(..=MAX_LIFETIME_SECONDS))]
    lifetime_seconds: Option<u64>,
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if let Some(seconds) = arguments.lifetime_seconds {
        // On a thread of its own, so that it holds even when the rest of the program hangs.
        std::thread::spawn(move || {
            std::thread::sleep(Duration::from_secs(seconds));
            eprintln!("error: the computer's lifetime is over");
            std::process::exit(1);
        });
    }
    work(arguments).await.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("error: {error:#}");
        ExitCode::FAILURE
    })
}

fn secret(name: &str) -> Option<String> {
    std::env::var(name).ok().map(|value| value.trim().to_owned()).filter(|value| !value.is_empty())
}

async fn work(arguments: Arguments) -> anyhow::Result<()> {
    let own_model = arguments.model_url.zip(arguments.model).map(|(url, model)| OwnModel {
        server: Server {
            provider: Provider::OpenAi,
            model,
            base_url: Some(url.into()),
            key: secret(variables::MODEL_KEY),
            extra: None,
        },
        timeout_seconds: arguments.model_timeout_seconds,
    });
    let options = Options {
        name: arguments.name,
        cost_class: arguments.cost_class,
        state_dir: arguments.state_dir,
        enrolment_code: secret(variables::ENROLMENT_CODE),
        token: secret(variables::WORKER_TOKEN),
        own_model,
        ground: arguments.computer.map(Ground::Folder).or(arguments.in_container.then_some(Ground::Container)),
        stay: match arguments.lifetime_seconds {
            _ if arguments.register_only => Stay::UntilRegistered,
            Some(_) => Stay::ForOneRun,
            None => Stay::UntilStopped,
        },
    };
    let mut terminate = signal(SignalKind::terminate())?;
    let asked_to_stop = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    resident::run(connect(&arguments.url, arguments.endpoint, arguments.tenant)?, options, asked_to_stop).await
}
