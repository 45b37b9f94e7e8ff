//! Detects a stream whose client has probably gone. Lambda does not report a disconnect, and keeps the execution.
//!
//! A tab that is shown again opens a new stream, so a session's older streams of the same turn are the abandoned ones.

use std::time::{Duration, Instant};

use chatticus_protocol::text::Id;
use serde::{Deserialize, Serialize};

use crate::plane::Member;
use crate::store::Record;
use crate::{now_ms, secret};

/// Two windows side by side can both read. A live stream that is ended all the same is only opened again.
const MAX_STREAMS_PER_SESSION: usize = 2;
const CHECK_INTERVAL: Duration = Duration::from_millis(700);

#[derive(Serialize, Deserialize)]
struct ReaderRow {}

impl Record for ReaderRow {
    const KIND: &str = "reader";
    const LIFETIME: Option<Duration> = Some(Duration::from_mins(1));
}

pub struct ReaderRegistration {
    /// The rows of one session and turn sort by the time at which their stream was opened.
    id_prefix: String,
    id: String,
    is_stored: bool,
    checked_at: Instant,
}

impl ReaderRegistration {
    pub fn new(session_id: &str, channel_id: &Id, turn: u64) -> Self {
        let id_prefix = format!("{session_id}#{channel_id}#{turn}#");
        let id = format!("{id_prefix}{:015}#{}", now_ms(), secret::new_id());
        Self { id_prefix, id, is_stored: false, checked_at: Instant::now() }
    }

    /// A stream that ends within `CHECK_INTERVAL` makes no read or write here.
    pub async fn check_superseded(&mut self, context: &Member) -> anyhow::Result<bool> {
        if self.checked_at.elapsed() < CHECK_INTERVAL {
            return Ok(false);
        }
        self.checked_at = Instant::now();
        let records = context.own();
        if !self.is_stored {
            records.put(&self.id, ReaderRow {}).await?;
            self.is_stored = true;
        }
        let this_and_newer = records.between::<ReaderRow>(&self.id, &format!("{}~", self.id_prefix), false).await?;
        Ok(this_and_newer.len() > MAX_STREAMS_PER_SESSION)
    }
}
