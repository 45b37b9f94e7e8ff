//! What `deploy` and the site ask to see that the environment works.

use std::convert::Infallible;
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::time::Duration;

use aws_lc_rs::digest::{Context, SHA256};
use axum::Json;
use axum::extract::State;
use axum::response::IntoResponse;
use axum::response::sse::{Event, Sse};
use chatticus_protocol::api::{Health, MAX_PROBE_GAP_MS, PROBE_EVENTS, PROBE_GAP_HEADER, StreamProbeQuery};
use futures::{StreamExt, stream};
use tokio::sync::OnceCell;

use super::extract::Query;
use super::{Reply, Site};

/// Long enough for the events to be separate writes, short enough to cost a deploy nothing.
const DEFAULT_PROBE_GAP_MS: u64 = 10;

pub async fn report(State(site): State<Site>) -> Reply<Health> {
    let (environment, build_id) = futures::try_join!(site.plane.store.environment(), build_id())?;
    Ok(Json(Health {
        status: "ok".to_owned(),
        environment: site.environment.to_string(),
        build_id,
        settings_id: environment.and_then(|row| row.settings_id),
    }))
}

/// Taken from the running executable: a variable would only show that the configuration arrived.
async fn build_id() -> anyhow::Result<String> {
    static BUILD_ID: OnceCell<String> = OnceCell::const_new();
    // In pieces, since the whole of it would double the function's memory.
    let hash_executable = async || {
        let (mut file, mut hash) =
            (BufReader::with_capacity(1 << 16, File::open(std::env::current_exe()?)?), Context::new(&SHA256));
        while let piece @ [_, ..] = file.fill_buf()? {
            let length = piece.len();
            hash.update(piece);
            file.consume(length);
        }
        anyhow::Ok(hex::encode(hash.finish()))
    };
    BUILD_ID.get_or_try_init(hash_executable).await.cloned()
}

pub async fn stream_probe(Query(StreamProbeQuery { gap_ms }): Query<StreamProbeQuery>) -> impl IntoResponse {
    let gap_ms = gap_ms.unwrap_or(DEFAULT_PROBE_GAP_MS).min(MAX_PROBE_GAP_MS);
    let events = stream::iter(PROBE_EVENTS).enumerate().then(move |(index, name)| async move {
        if index > 0 {
            tokio::time::sleep(Duration::from_millis(gap_ms)).await;
        }
        Ok::<_, Infallible>(Event::default().event(name).data(index.to_string()))
    });
    ([(PROBE_GAP_HEADER, gap_ms.to_string())], Sse::new(events))
}
