//! Puts the control plane together, and serves it on two ports of loopback.

use std::fs::File;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use chatticus_functions::{ControlPlane, admin, api};
use chatticus_protocol::http::{Http, is_loopback};
use chatticus_protocol::sha256_hex;
use tokio::net::TcpListener;

use super::files::Folders;
use super::platform::InProcess;
use super::site::{self, Site};
use super::{Local, Running, database};
use crate::atomic::write_atomically;
use crate::failure::refused;
use crate::project::Project;

const SWEEP_EVERY: Duration = Duration::from_mins(10);
/// What Lambda takes.
const MAX_ADMIN_BYTES: usize = 6 << 20;

// What tests and benchmarks turn.
#[derive(clap::Args)]
pub struct Rig {
    /// Make every timeout run out this many times sooner
    #[arg(long, hide = true, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    speed: u32,
    /// Where the worker finds the front door
    #[arg(long, hide = true)]
    worker_url: Option<String>,
    /// Print what each call of the tables would be billed
    #[arg(long, hide = true)]
    trace: bool,
    /// Serve this build of the site
    #[arg(long, hide = true)]
    site_folder: Option<PathBuf>,
}

/// It serves for as long as the runtime lives, and no other `dev` can have its folder until this is dropped.
pub struct Server {
    pub running: Running,
    _life: File,
}

pub async fn start(
    project: &Project,
    local: &Local,
    port: u16,
    concurrency: usize,
    rig: Rig,
) -> anyhow::Result<Server> {
    let (environment, life) = (&project.environment, local.life_lock()?);
    // Another command may hold the lock for a moment, to see whether we are alive.
    if life.try_lock().is_err() && (tokio::time::sleep(Duration::from_millis(200)).await, life.try_lock()).1.is_err() {
        let place = local.running().map(|running| format!(" at {}", running.url)).unwrap_or_default();
        return Err(refused(
            format!("`{}` is being served already{place}", environment.name),
            "use that one, or stop it with Ctrl-C",
        ));
    }
    std::fs::write(local.path("dev.json"), "")?;
    let front = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let front = front
        .map_err(|error| refused(format!("cannot listen on port {port}: {error}"), "choose another with --port"))?;
    let back = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let (url, back_url) = (format!("http://{}", front.local_addr()?), format!("http://{}", back.local_addr()?));
    let running = Running {
        worker_url: rig.worker_url.unwrap_or_else(|| url.clone()),
        admin_url: format!("{back_url}/admin"),
        admin_token: chatticus_protocol::random_hex(),
        start_id: chatticus_protocol::random_hex(),
        url,
    };

    let ((store, database), folders, http) = (
        database::open(&local.path("tables.sqlite"), rig.trace)?,
        Folders::new(local.clone(), back_url.clone()),
        Http::on_loopback()?,
    );
    let plane = Arc::new_cyclic(|plane| {
        let (local, plane, region) = (local.clone(), plane.clone(), environment.region.to_string());
        let platform =
            InProcess { local, plane, http, concurrency, region, alarms: Arc::default(), aws: Default::default() };
        ControlPlane {
            store,
            platform: Box::new(platform),
            files: Box::new(folders.clone()),
            is_local: true,
            speed: rig.speed,
        }
    });
    let pages =
        Router::new().fallback(get(site::serve)).with_state(Site::new(project.clone(), &back_url, rig.site_folder));
    let operator = Router::new().route("/admin", post(operate)).layer(DefaultBodyLimit::max(MAX_ADMIN_BYTES));
    serve(front, pages.nest_service("/api", api::router(plane.clone(), environment.name.as_str())?));
    serve(
        back,
        operator.with_state((plane, sha256_hex(format!("Bearer {}", running.admin_token)))).merge(folders.router()),
    );
    std::thread::spawn(move || {
        while database.sweep_ttl().is_ok() {
            std::thread::sleep(SWEEP_EVERY);
        }
    });

    running.configure(environment).await?;
    write_atomically(&local.path("dev.json"), &serde_json::to_vec(&running)?)?;
    Ok(Server { running, _life: life })
}

fn serve(listener: TcpListener, router: Router) {
    let listener = listener.tap_io(|socket| drop(socket.set_nodelay(true)));
    tokio::spawn(async { axum::serve(listener, router.layer(from_fn(only_by_our_name))).await });
}

/// Any site can point a name of its own at this machine.
async fn only_by_our_name(request: Request, next: Next) -> Response {
    let host =
        request.headers().get(header::HOST).and_then(|host| format!("http://{}", host.to_str().ok()?).parse().ok());
    match host.is_some_and(|host| is_loopback(&host)) {
        true => next.run(request).await,
        false => (StatusCode::MISDIRECTED_REQUEST, "Use the address that `chatticusctl dev` printed.").into_response(),
    }
}

async fn operate(
    State((plane, token_hash)): State<(Arc<ControlPlane>, String)>,
    headers: HeaderMap,
    Json(request): Json<chatticus_protocol::admin::Request>,
) -> Response {
    if headers.get(header::AUTHORIZATION).map(sha256_hex) != Some(token_hash) {
        return StatusCode::UNAUTHORIZED.into_response();
    }
    match admin::handle(&plane, request).await {
        Ok(reply) => Json(reply).into_response(),
        Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")).into_response(),
    }
}
