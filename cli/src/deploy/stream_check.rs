//! Detects a front door that holds a stream's events back until it ends. Users would then see no word until a whole
//! answer is there.

use std::time::{Duration, Instant};

use anyhow::Context;
use backon::{ExponentialBuilder, Retryable};
use chatticus_protocol::api::{MAX_PROBE_GAP_MS, PROBE_GAP_HEADER, StreamProbeQuery};
use chatticus_protocol::client::send_retrying_throttles;
use chatticus_protocol::routes::Route;

use super::front_door::FrontDoor;
use super::progress::Progress;
use crate::failure::refused;

/// A pause of this process can make two events look simultaneous, so one observation is not enough.
const ATTEMPTS: usize = 3;
const RETRY_DELAY: Duration = Duration::from_millis(100);
pub const BUFFERING_PROBLEM: &str = "the event stream is buffered: its events arrive together, when it ends";

impl FrontDoor<'_> {
    pub async fn verify_streaming(&self, progress: &Progress) -> anyhow::Result<()> {
        if self.has_buffering_problem(|warning| progress.line(warning)).await? {
            return Err(refused(
                format!("the front door at {} does not work: {BUFFERING_PROBLEM}", self.url),
                "`chatticusctl drift` shows whether the function URL or the distribution was changed. If neither was, \
                 Lambda may not stream responses in this region",
            ));
        }
        Ok(())
    }

    /// Most emulators cannot stream, so behind an endpoint override, buffering is only a warning.
    pub async fn has_buffering_problem(&self, warn: impl Fn(String)) -> anyhow::Result<bool> {
        for _ in 0..ATTEMPTS {
            let observation =
                (|| self.observe_buffering()).retry(ExponentialBuilder::new().with_min_delay(RETRY_DELAY));
            if !observation.await.context("cannot check the event stream")? {
                return Ok(false);
            }
        }
        if self.is_emulated() {
            warn(format!("warning: {BUFFERING_PROBLEM}. On AWS, that would be a failure"));
        }
        Ok(!self.is_emulated())
    }

    async fn observe_buffering(&self) -> anyhow::Result<bool> {
        let request = self.build_request(&Route::StreamProbe.url(&self.url))?;
        let request = request.query(&StreamProbeQuery { gap_ms: Some(MAX_PROBE_GAP_MS) });
        let sent_at = Instant::now();
        let mut response = send_retrying_throttles(request).await?.error_for_status()?;
        // A release that ignores `gap_ms` sends no header, and its events are too close to tell.
        let gap_ms = response.headers().get(PROBE_GAP_HEADER).and_then(|value| value.to_str().ok()?.parse().ok());
        let Some(gap) = gap_ms.map(Duration::from_millis) else { return Ok(false) };
        response.chunk().await?;
        let first_event_at = Instant::now();
        // The function cannot have ended yet, so there is no need to wait for it.
        if first_event_at - sent_at < gap {
            return Ok(false);
        }
        while response.chunk().await?.is_some() {}
        Ok(first_event_at.elapsed() < gap / 4)
    }
}
