//! The two replies that are server-sent events.

use std::time::Duration;

use axum::Extension;
use axum::http::HeaderMap;
use axum::response::IntoResponse;
use axum::response::sse::{Event, KeepAlive, Sse};
use chatticus_protocol::chat::{Cursor, Resume};
use chatticus_protocol::model::Prompt;
use chatticus_protocol::text::Id;
use chatticus_protocol::validated::Invalid;
use futures::{Stream, StreamExt, stream};

use super::extract::{Body, Path, Query};
use crate::jobs::Holder;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::Session;

/// CloudFront gives up on a silence of 60 s.
const HEARTBEAT: Duration = Duration::from_secs(15);
const RECONNECT: Duration = Duration::from_secs(1);

/// The first byte goes at once.
fn events(events: impl Stream<Item = Result<Event, axum::Error>> + Send + 'static) -> impl IntoResponse {
    let opening = stream::iter([Ok(Event::default().retry(RECONNECT))]);
    Sse::new(opening.chain(events)).keep_alive(KeepAlive::new().interval(HEARTBEAT))
}

pub async fn turn(
    me: Member,
    Extension(session): Extension<Session>,
    Path((_, channel, turn)): Path<(String, Id, u64)>,
    Query(Resume { after }): Query<Resume>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, Refusal> {
    let given = headers.get("last-event-id").and_then(|id| id.to_str().ok()).or(after.as_deref());
    let cursor = given.filter(|text| !text.is_empty()).map(str::parse::<Cursor>).transpose();
    let cursor = cursor.map_err(|Invalid { cause, fix }| Refusal::unusable(format!("{cause}; {fix}")))?;
    let stream = me.turn_events(session.id, channel, turn, cursor.unwrap_or_default()).await?;
    Ok(events(
        stream.map(|(cursor, event)| Event::default().id(cursor.to_string()).event(event.name()).json_data(event)),
    ))
}

pub async fn model(holder: Holder, Body(prompt): Body<Prompt>) -> Result<impl IntoResponse, Refusal> {
    Ok(events(holder.answer(prompt).await?.map(|event| Event::default().json_data(event))))
}
