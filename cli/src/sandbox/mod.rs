//! The sandbox: MiniStack on loopback, one for each project, standing in for AWS.

pub mod supervisor;

use std::fs::{self, File, TryLockError};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::Context;
use rustix::process::{Pid, Signal, kill_process};
use serde::{Deserialize, Serialize};

use crate::cache::Cache;
use crate::failure::refused;
use crate::output::note;
use crate::project::environments_folder;
use crate::tools::{MINISTACK, run};

pub struct Sandbox {
    folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub struct Running {
    pub endpoint: String,
    pub pid: i32,
}

#[derive(Clone, Default, PartialEq, clap::Args)]
pub struct SandboxOptions {
    /// Allow this many concurrent Lambda executions, and answer 429 past them. A new AWS account has 10 [default: 1000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..))]
    concurrency: Option<u16>,
    /// Forward Bedrock's ConverseStream calls to this server on loopback
    #[arg(long, value_name = "URL", value_parser = parse_loopback_url)]
    bedrock_url: Option<String>,
}

fn parse_loopback_url(text: &str) -> Result<String, &'static str> {
    let url = reqwest::Url::parse(text).ok().filter(|url| url.scheme() == "http" && url.port().is_some());
    let origin = url.filter(chatticus_protocol::http::is_loopback).map(|url| url.origin().ascii_serialization());
    origin.ok_or("expected http://127.0.0.1:PORT")
}

impl Sandbox {
    pub fn of_project() -> anyhow::Result<Self> {
        Ok(Self { folder: std::path::absolute(environments_folder()?.with_file_name(".chatticus"))? })
    }

    /// Held by the supervisor for as long as it lives, so a stale process id is never believed.
    fn life_lock(&self) -> PathBuf {
        self.folder.join("sandbox.lock")
    }

    fn record(&self) -> PathBuf {
        self.folder.join("sandbox.json")
    }

    pub fn log(&self) -> PathBuf {
        self.folder.join("sandbox.log")
    }

    pub fn running(&self) -> Option<Running> {
        let is_alive = matches!(File::open(self.life_lock()).ok()?.try_lock_shared(), Err(TryLockError::WouldBlock));
        serde_json::from_slice(&fs::read(self.record()).ok().filter(|_| is_alive)?).ok()
    }

    pub fn start(&self, options: &SandboxOptions) -> anyhow::Result<Running> {
        fs::create_dir_all(&self.folder)?;
        let starting = File::create(self.folder.join("starting.lock"))?;
        starting.lock()?;
        if let Some(running) = self.running() {
            if *options != SandboxOptions::default() {
                let hint = "run `chatticusctl sandbox stop` first, which discards what was deployed to it";
                return Err(refused("the sandbox is running, and takes options only when it starts", hint));
            }
            return Ok(running);
        }
        run(Command::new("node").arg("--version"), "the sandbox runs CloudFront Functions on Node.js: install it")?;
        let python = MINISTACK.install(&Cache::open()?)?.join("python3");
        fs::write(self.folder.join(".gitignore"), "*\n")?;
        fs::write(self.record(), "")?;
        let log = File::create(self.log())?;
        let mut supervisor = Command::new(std::env::current_exe()?);
        supervisor.args(["sandbox", "serve", "--python"]).arg(python).process_group(0);
        supervisor.args(options.concurrency.map(|concurrency| format!("--concurrency={concurrency}")));
        supervisor.args(options.bedrock_url.as_ref().map(|url| format!("--bedrock-url={url}")));
        let mut supervisor = supervisor.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?;
        loop {
            if let Some(running) = self.running() {
                note(format_args!("started the sandbox at {}", running.endpoint));
                return Ok(running);
            }
            if supervisor.try_wait()?.is_some() {
                return Err(refused("the sandbox did not start", format!("{} says why", self.log().display())));
            }
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// Returns whether it was running.
    pub fn stop(&self) -> anyhow::Result<bool> {
        let Some(running) = self.running() else { return Ok(false) };
        kill_process(Pid::from_raw(running.pid).context("the sandbox's record is damaged")?, Signal::TERM)?;
        File::open(self.life_lock())?.lock_shared()?;
        Ok(true)
    }
}

/// Where a browser on this machine reaches a site that the sandbox serves: browsers send `*.localhost` to loopback.
pub fn browser_url(url: &str, endpoint: &reqwest::Url) -> String {
    let port = endpoint.port().unwrap_or(80);
    url.replacen("https://", "http://", 1).replacen(".cloudfront.net", &format!(".cloudfront.localhost:{port}"), 1)
}
