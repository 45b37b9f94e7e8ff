//! A project in a temporary folder, with its own emulator behind a proxy that sees every call.

mod aws;
pub mod chaos;
pub mod containers;
pub mod dev;
pub mod model;
pub mod person;
pub mod proxy;
mod run;
mod terminal;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

pub use aws::{RUNTIME, Reply, client, send};
use proxy::Proxy;
pub use run::Run;
use serde_json::Value;
use tempfile::TempDir;

pub const HOST_ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") { "arm64" } else { "x86_64" };
/// Names the folder in which each test leaves the calls to AWS that it caused.
pub const CALLS_VARIABLE: &str = "CHATTICUS_TEST_CALLS";
pub const HOME_TENANT: &str = "tenants:\n  - { id: home, owner: owner@example.com }\n";
/// It is called at the emulator, as Bedrock would be at AWS.
pub const BEDROCK: &str = "models: [{ name: claude, provider: bedrock, model: us.anthropic.claude-haiku-4-5-20251001-v1:0, usd_per_million: { input: 1, output: 5 } }]\n";

pub struct World {
    folder: TempDir,
    pub binary: PathBuf,
    /// The emulator itself, for what a test does behind the CLI's back.
    pub emulator: String,
    pub proxy: Proxy,
    /// The environment whose resources the helpers read.
    pub environment: &'static str,
}

impl World {
    /// It has two environments: `sandbox`, and `test`, which is "AWS" by way of the proxy.
    pub fn new() -> Self {
        Self::with_binary(env!("CARGO_BIN_EXE_chatticusctl").into())
    }

    pub fn without_sandbox(binary: PathBuf) -> Self {
        let world = Self {
            folder: TempDir::new().unwrap(),
            binary,
            emulator: String::new(),
            proxy: Proxy::start(),
            environment: "test",
        };
        world.run(&["init"]).succeeds();
        world
    }

    pub fn with_binary(binary: PathBuf) -> Self {
        Self::with_sandbox_options(binary, &[])
    }

    /// Its emulator has `concurrency` Lambda executions, and `model` answers in Bedrock's place.
    pub fn with_bedrock(model: &model::ModelServer, concurrency: &str) -> Self {
        let options = ["--concurrency", concurrency, "--bedrock-url", &model.url];
        Self::with_sandbox_options(env!("CARGO_BIN_EXE_chatticusctl").into(), &options)
    }

    pub fn with_sandbox_options(binary: PathBuf, options: &[&str]) -> Self {
        let mut world = Self::without_sandbox(binary);
        world.emulator =
            world.json(&[&["sandbox", "start"], options].concat())["endpoint"].as_str().unwrap().to_owned();
        world.proxy.forward_to(&world.emulator);
        world.configure("");
        world
    }

    pub fn deployed() -> Self {
        let world = Self::new();
        world.deploy().succeeds();
        world
    }

    /// Writes the environment `test`. Keys that `extra` lacks get what works on this machine.
    pub fn configure(&self, extra: &str) {
        let functions = format!("functions: {{ architecture: {HOST_ARCHITECTURE} }}\n");
        let defaults = [
            "account: \"000000000000\"\n",
            "region: us-east-1\n",
            &functions,
            "computer: { enabled: false }\n",
            HOME_TENANT,
        ];
        let is_given = |line: &str| extra.lines().any(|given| given.split(':').next() == line.split(':').next());
        let defaults: String = defaults.into_iter().filter(|line| !is_given(line)).collect();
        self.write("environments/test.yaml", &format!("{defaults}{extra}\n"));
    }

    /// Adds the extra stack `reports`.
    pub fn extra_stack(&self, template: &str) {
        self.write("environments/reports.yaml", template);
        self.configure("extra_stacks: [{ name: reports, template: reports.yaml }]");
    }

    /// Serves a one-page site, which makes a release that can be told from others.
    pub fn page(&self, text: &str) {
        self.write("site/index.html", text);
    }

    /// Makes this a checkout, whose functions and worker a test can change.
    pub fn copy_sources(&self) {
        for part in ["Cargo.toml", "Cargo.lock", "functions", "worker"] {
            tool("cp", &["-R", checkout().join(part).to_str().unwrap(), self.path("").to_str().unwrap()]);
        }
    }

    /// After this, /api/health says `fine` where it said `ok`.
    pub fn change_the_api(&self) {
        let source = self.read("functions/src/api/health.rs");
        assert!(source.contains("\"ok\""));
        self.write("functions/src/api/health.rs", &source.replace("\"ok\"", "\"fine\""));
    }

    /// Starts a command on the environment `test`, with its stderr going to a file.
    pub fn start(&self, line: &str, log: &str) -> Background {
        let mut command = self.command(&line.split(' ').chain(["--env", "test"]).collect::<Vec<_>>());
        let log = fs::File::create(self.path(log)).unwrap();
        Background(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap())
    }

    pub fn wait_for_line(&self, log: &str, text: &str) {
        eventually(text, || self.read(log).contains(text).then_some(()));
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn path_text(&self, relative: &str) -> String {
        self.path(relative).to_str().unwrap().to_owned()
    }

    pub fn write(&self, relative: &str, text: &str) {
        fs::create_dir_all(self.path(relative).parent().unwrap()).unwrap();
        fs::write(self.path(relative), text).unwrap();
    }

    pub fn read(&self, relative: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.path(relative)).unwrap()).into_owned()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(&self.binary);
        command.args(arguments).current_dir(self.folder.path());
        for (name, _) in std::env::vars().filter(|(name, _)| name.starts_with("AWS_") || name == "CHATTICUS_ENV") {
            command.env_remove(name);
        }
        command.envs([
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
        command.envs([
            ("AWS_CONFIG_FILE", self.path("aws-config")),
            ("AWS_SHARED_CREDENTIALS_FILE", self.path("aws-credentials")),
        ]);
        command.env("AWS_ENDPOINT_URL", &self.proxy.url).env("NO_PROXY", "127.0.0.1");
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Run {
        Run::of(&mut self.command(arguments))
    }

    /// Runs a command, written as a person would type it, on the environment `test`.
    pub fn on_test(&self, line: &str) -> Run {
        self.run(&line.split(' ').chain(["--env", "test"]).collect::<Vec<_>>())
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        self.run(&[arguments, &["--format", "json"]].concat()).succeeds().json()
    }

    pub fn deploy(&self) -> Run {
        self.on_test("deploy --yes --format json")
    }

    /// The worker that `cargo test --workspace` builds beside the CLI.
    pub fn worker(&self) -> Command {
        let mut command =
            Command::new(Path::new(env!("CARGO_BIN_EXE_chatticusctl")).with_file_name("chatticus-worker"));
        command.env_clear().env("AWS_ENDPOINT_URL", &self.proxy.url).env("CHATTICUS_STATE_DIR", self.path("worker"));
        command
    }
}

impl Drop for World {
    fn drop(&mut self) {
        self.command(&["sandbox", "stop"]).output().ok();
        // For rights.rs.
        let (Some(record), Ok(log)) = (std::env::var_os(CALLS_VARIABLE), fs::read(self.path(".chatticus/sandbox.log")))
        else {
            return;
        };
        let log = String::from_utf8_lossy(&log);
        let calls =
            log.lines().filter_map(|line| line.strip_prefix("iam ")).map(str::to_owned).chain(self.proxy.record());
        let file = Path::new(&record).join(self.folder.path().file_name().unwrap());
        fs::write(file, String::from_iter(calls.map(|call| call + "\n"))).unwrap();
    }
}

/// A process that ends with the test.
pub struct Background(pub Child);

impl Drop for Background {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(60);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(50));
    }
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// Runs another program, which must succeed.
pub fn tool(program: &str, arguments: &[&str]) -> String {
    Run::of(Command::new(program).args(arguments)).succeeds().stdout
}

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// The tests share the user's cache, so that the programs are compiled once.
pub fn cache() -> PathBuf {
    use etcetera::BaseStrategy;
    let default = || etcetera::choose_base_strategy().unwrap().cache_dir().join("chatticus");
    std::env::var_os("CHATTICUS_CACHE_DIR").map_or_else(default, PathBuf::from)
}
