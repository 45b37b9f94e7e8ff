//! Runs MiniStack behind a relay that notes each use, and ends it when it has gone unused.

use std::fs::{self, File};
use std::net::{Ipv4Addr, SocketAddr};
use std::path::Path;
use std::process::Stdio;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{bail, ensure};
use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::header::HOST;
use axum::http::{HeaderValue, StatusCode};
use axum::response::IntoResponse;
use axum::serve::ListenerExt;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, timeout};

use super::{Running, Sandbox, SandboxOptions};
use crate::atomic::write_atomically;

/// The quota of an established AWS account.
const DEFAULT_CONCURRENCY: u16 = 1000;
const START_TIMEOUT: Duration = Duration::from_secs(120);
/// Shorter than MiniStack keeps a connection open.
const POOL_IDLE: Duration = Duration::from_secs(60);
/// `launcher.py` starts MiniStack, and the others make it enforce what AWS does.
const PYTHON_MODULES: &[(&str, &str)] = &[
    ("bedrock.py", include_str!("bedrock.py")),
    ("chunked.py", include_str!("chunked.py")),
    ("cloudfront.py", include_str!("cloudfront.py")),
    ("ecr.py", include_str!("ecr.py")),
    ("executions.py", include_str!("executions.py")),
    ("iam.py", include_str!("iam.py")),
    ("launcher.py", include_str!("launcher.py")),
    ("logs.py", include_str!("logs.py")),
    ("route53.py", include_str!("route53.py")),
    ("runtime.py", include_str!("runtime.py")),
    ("streaming.py", include_str!("streaming.py")),
];

pub async fn serve(
    sandbox: &Sandbox,
    python: &Path,
    idle_limit: Duration,
    options: &SandboxOptions,
) -> anyhow::Result<()> {
    let life = File::create(sandbox.life_lock())?;
    life.lock()?;
    let scratch = sandbox.folder.join("sandbox");
    fs::remove_dir_all(&scratch).ok();
    fs::create_dir_all(&scratch)?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let emulator_address = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?.local_addr()?;
    let mut emulator = start_emulator(python, &scratch, emulator_address, options).await?;
    let leash = emulator.stdin.take();
    let mut terminate = signal(SignalKind::terminate())?;
    let running =
        Running { endpoint: format!("http://{}", listener.local_addr()?), pid: std::process::id().try_into()? };
    write_atomically(&sandbox.record(), &serde_json::to_vec(&running)?)?;

    let used = Arc::new(Notify::new());
    tokio::select! {
        outcome = relay(listener, emulator_address, used.clone()) => outcome?,
        () = async { while timeout(idle_limit, used.notified()).await.is_ok() {} } => {}
        _ = terminate.recv() => {}
        _ = emulator.wait() => {}
    }
    drop(leash);
    emulator.wait().await?;
    fs::remove_dir_all(&scratch).ok();
    Ok(())
}

/// Without every one of these variables, MiniStack listens beyond loopback or finds real credentials.
async fn start_emulator(
    python: &Path,
    scratch: &Path,
    address: SocketAddr,
    options: &SandboxOptions,
) -> anyhow::Result<Child> {
    let module_directory = scratch.join("launcher");
    fs::create_dir(&module_directory)?;
    for (name, source) in PYTHON_MODULES {
        fs::write(module_directory.join(name), source)?;
    }
    let mut command = Command::new(python);
    command
        .arg(module_directory.join("launcher.py"))
        .current_dir(scratch)
        .stdin(Stdio::piped())
        .process_group(0)
        .env_clear();
    command.env("PATH", std::env::var_os("PATH").unwrap_or_default());
    command.env("CHATTICUS_SANDBOX_CONCURRENCY", options.concurrency.unwrap_or(DEFAULT_CONCURRENCY).to_string());
    command.envs(options.bedrock_url.iter().map(|url| ("CHATTICUS_SANDBOX_BEDROCK_URL", url)));
    command.envs([("HOME", scratch), ("TMPDIR", scratch)]);
    command.envs([("STATE_DIR", scratch.join("state")), ("S3_DATA_DIR", scratch.join("s3"))]);
    command.envs([("GATEWAY_PORT", address.port().to_string()), ("AWS_ENDPOINT_URL", format!("http://{address}"))]);
    command.envs([("BIND_HOST", "127.0.0.1"), ("SFTP_ENABLED", "0"), ("IOT_MTLS_ENABLED", "0"), ("AUTH", "true")]);
    command.envs([
        ("AWS_ACCESS_KEY_ID", "test"),
        ("AWS_SECRET_ACCESS_KEY", "test"),
        ("AWS_DEFAULT_REGION", "us-east-1"),
    ]);
    let mut emulator = command.env("AWS_EC2_METADATA_DISABLED", "true").spawn()?;

    let deadline = Instant::now() + START_TIMEOUT;
    while TcpStream::connect(address).await.is_err() {
        if let Some(status) = emulator.try_wait()? {
            bail!("MiniStack ended with {status}");
        }
        ensure!(Instant::now() < deadline, "MiniStack did not start listening");
        sleep(Duration::from_millis(10)).await;
    }
    Ok(emulator)
}

#[derive(Clone)]
struct Relay {
    client: Client<HttpConnector, Body>,
    emulator: SocketAddr,
    used: Arc<Notify>,
}

async fn relay(listener: TcpListener, emulator: SocketAddr, used: Arc<Notify>) -> std::io::Result<()> {
    let mut connector = HttpConnector::new();
    connector.set_nodelay(true);
    let client = Client::builder(TokioExecutor::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(POOL_IDLE)
        .build(connector);
    let router = Router::new().fallback(forward).with_state(Relay { client, emulator, used });
    axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await
}

async fn forward(State(relay): State<Relay>, mut request: Request) -> Result<impl IntoResponse, StatusCode> {
    relay.used.notify_one();
    // The edge takes only HTTPS, and the relay stands where TLS would have ended.
    if request.headers().get(HOST).is_some_and(|host| host.to_str().is_ok_and(|host| host.contains(".cloudfront."))) {
        request.headers_mut().insert("x-forwarded-proto", HeaderValue::from_static("https"));
    }
    let path = request.uri().path_and_query().map_or("/", |path| path.as_str());
    *request.uri_mut() = format!("http://{}{path}", relay.emulator).parse().map_err(|_| StatusCode::BAD_REQUEST)?;
    relay.client.request(request).await.map_err(|_| StatusCode::BAD_GATEWAY)
}
