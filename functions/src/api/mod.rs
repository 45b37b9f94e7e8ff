//! The routes behind the front door.
//!
//! Every reply has a body: a streaming function URL can hang on an empty one, or lose its status.

mod access;
mod attachments;
mod extract;
mod handlers;
mod health;
mod sessions;
mod streams;
mod workers;

use std::sync::Arc;
use std::time::Instant;

use axum::extract::{DefaultBodyLimit, Request, State};
use axum::http::header::CACHE_CONTROL;
use axum::http::{HeaderValue, StatusCode};
use axum::middleware::{Next, from_fn, from_fn_with_state, map_response};
use axum::response::Response;
use axum::{Json, Router};
use chatticus_protocol::api::EDGE_KEY_HEADER;
use chatticus_protocol::routes::Route;
use chatticus_protocol::sha256_hex;

use crate::ControlPlane;
use crate::refusal::Refusal;

#[derive(Clone)]
struct Site {
    plane: Arc<ControlPlane>,
    environment: Arc<str>,
}

type Reply<T> = Result<Json<T>, Refusal>;

/// Lambda takes 6 MB with its own wrapping.
fn max_body_bytes(route: Route) -> usize {
    match route {
        Route::CallModel | Route::Commit => 4 << 20,
        Route::PostMessage | Route::AddChunk | Route::AskPermit | Route::Publish | Route::AnswerErrand => 1 << 20,
        _ => 64 << 10,
    }
}

/// A route's credential is checked before its handler runs, whatever that handler asks for.
pub fn router(plane: Arc<ControlPlane>, environment: &str) -> anyhow::Result<Router> {
    let mut router = Router::new();
    for &route in Route::ALL {
        let mut handler = handlers::of(route)?.route_layer(DefaultBodyLimit::max(max_body_bytes(route)));
        if let Some(credential) = route.credential() {
            handler = handler.route_layer(from_fn_with_state((plane.clone(), credential), access::guard));
        }
        router = router.route(route.path(), handler);
    }
    Ok(router
        .fallback(async || Refusal::not_found("route"))
        .method_not_allowed_fallback(async || {
            Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "method_not_allowed", "this route takes another method")
        })
        .layer(map_response(async |mut response: Response| {
            response.headers_mut().entry(CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
            response
        }))
        .with_state(Site { plane, environment: environment.into() }))
}

/// For a function URL, which anybody can reach: only what came through CloudFront is served. Every request is logged.
pub fn behind_edge(router: Router, edge_key_hashes: Vec<String>) -> Router {
    router.layer(from_fn_with_state(Arc::new(edge_key_hashes), require_edge_key)).layer(from_fn(log_request))
}

/// Credentials travel in headers, so a path never holds one.
async fn log_request(request: Request, next: Next) -> Response {
    let (line, started) = (format!("{} {:.200}", request.method(), request.uri().path()), Instant::now());
    let response = next.run(request).await;
    eprintln!("{line} {} {} ms", response.status().as_u16(), started.elapsed().as_millis());
    response
}

async fn require_edge_key(
    State(hashes): State<Arc<Vec<String>>>,
    request: Request,
    next: Next,
) -> Result<Response, Refusal> {
    if !request.headers().get(EDGE_KEY_HEADER).is_some_and(|key| hashes.contains(&sha256_hex(key))) {
        return Err(Refusal::new(StatusCode::FORBIDDEN, "not_through_edge", "use the site's own address"));
    }
    Ok(next.run(request).await)
}
