//! A turn as a stream of events. All of it is read from the store, so the turn does not depend on any reader.

use std::time::{Duration, Instant};

use chatticus_protocol::chat::{Cursor, Gate, Outcome, Row, TurnEvent};
use chatticus_protocol::jobs::{Chunk, MAX_ENTRY_BYTES};
use chatticus_protocol::text::Id;
use futures::{Stream, StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::readers::ReaderRegistration;
use super::{Holder, Job, Task};
use crate::log_failure;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::Record;

/// Lambda keeps the execution, and goes on billing, when a reader has left. So no stream lasts longer.
const LIFETIME: Duration = Duration::from_secs(20);
/// A little under the time between chunks.
const AFTER_TEXT: Duration = Duration::from_millis(200);
const EAGER: Duration = Duration::from_millis(30);
/// When nothing has happened for a while.
const CALM: Duration = Duration::from_millis(250);
const A_WHILE: Duration = Duration::from_secs(8);

#[derive(Serialize, Deserialize)]
struct ChunkRow {
    number: u64,
    text: String,
}

impl Record for ChunkRow {
    const KIND: &str = "chunk";
    const LIFETIME: Option<Duration> = Some(Duration::from_hours(1));
}

fn chunk_id(channel: &Id, turn: u64, draft: u64, number: u64) -> String {
    format!("{channel}#{turn}#{draft}#{number:010}")
}

impl Holder {
    /// The draft is in its key. So a chunk that slips in as the job changes hands is never read.
    pub async fn add_chunk(&self, Chunk { draft, number, text }: Chunk) -> anyhow::Result<()> {
        if draft > self.job.progress.draft || text.len() > MAX_ENTRY_BYTES {
            return Err(Refusal::unusable("the chunk is too large, or of a draft that has not begun").into());
        }
        let id = chunk_id(&self.job.channel_id, self.turn()?.0, draft, number.into());
        self.me.own().put(&id, ChunkRow { number: number.into(), text }).await
    }
}

struct Reader {
    me: Member,
    channel: Id,
    turn: u64,
    /// Nothing if the turn had ended when the reader came.
    job_id: Option<String>,
    cursor: Cursor,
    /// No row up to here ends the turn.
    searched_seq: u64,
    told: Option<TurnEvent>,
    registration: ReaderRegistration,
    events: Vec<(Cursor, TurnEvent)>,
}

impl Member {
    pub async fn turn_events(
        self,
        session_id: String,
        channel: Id,
        turn: u64,
        cursor: Cursor,
    ) -> anyhow::Result<impl Stream<Item = (Cursor, TurnEvent)>> {
        let open = self.channel(&channel).await?.row.channel.turns.into_iter().find(|open| open.seq == turn);
        let job_id = open.map(|open| Task::Turn { seq: turn, bot_id: open.bot_id }.job_id(&channel));
        if job_id.is_none() {
            self.check_turn(&channel, turn).await?;
        }
        let registration = ReaderRegistration::new(&session_id, &channel, turn);
        let events = Vec::new();
        let reader =
            Reader { me: self, channel, turn, job_id, cursor, searched_seq: turn, told: None, registration, events };
        let opened = Instant::now();
        let polls = stream::unfold(
            (reader, Some(Duration::ZERO), opened),
            move |(mut reader, pause, mut stirred)| async move {
                tokio::time::sleep(pause.filter(|_| opened.elapsed() < LIFETIME)?).await;
                let polled = reader.poll().await;
                let goes_on = matches!(polled, Ok(true));
                log_failure("read a turn", polled);
                let events = std::mem::take(&mut reader.events);
                if !events.is_empty() {
                    stirred = Instant::now();
                }
                let has_text = events.iter().any(|(_, event)| matches!(event, TurnEvent::Text { .. }));
                let pause = match stirred.elapsed() < A_WHILE {
                    true if has_text => AFTER_TEXT,
                    true => EAGER,
                    false => CALM,
                };
                Some((stream::iter(events), (reader, goes_on.then_some(pause), stirred)))
            },
        );
        Ok(polls.flatten())
    }
}

impl Reader {
    /// Returns whether to keep the stream open. A wait that may be long, or that is for an instance, holds none.
    async fn poll(&mut self) -> anyhow::Result<bool> {
        let job = match &self.job_id {
            Some(id) => self.me.own().find::<Job>(id).await?,
            None => None,
        };
        match job {
            Some(job) if job.turn() == Some(self.turn) => {
                self.catch_up(&job).await?;
                let is_long = job.waits_for(Gate::Capacity) || job.waits_for(Gate::Approval);
                // A job is in line for a moment even when there is room.
                let is_settled = self.told.is_none() || crate::now_ms() - job.moved_at > 500;
                if !job.waits_for(Gate::Capacity) || is_settled {
                    self.tell(job.gate().map_or(TurnEvent::Running, |gate| TurnEvent::Waiting { gate }));
                }
                let must_close = (is_long && is_settled) || self.registration.check_superseded(&self.me).await?;
                Ok(!must_close)
            }
            Some(job) if job.turn() < Some(self.turn) => {
                self.tell(TurnEvent::Waiting { gate: Gate::EarlierTurn });
                Ok(false)
            }
            _ => {
                // The channel's row says whether the turn has ended. A job's may show a moment before or after it.
                let channel = self.me.channel(&self.channel).await?.row.channel;
                if channel.turns.iter().any(|open| open.seq == self.turn) {
                    return Ok(true);
                }
                let rows = self
                    .me
                    .own()
                    .rows_of_turn(&self.channel, self.turn, self.searched_seq + 1..=channel.last_seq)
                    .await?;
                // A turn that was open when its tenant was exported has no ending.
                let outcome = rows.last().and_then(|row| row.ends).unwrap_or(Outcome::Failed);
                self.pass_on(rows);
                self.tell(TurnEvent::Ended { outcome });
                Ok(false)
            }
        }
    }

    async fn catch_up(&mut self, job: &Job) -> anyhow::Result<()> {
        let (me, draft, last_seq) = (self.me.clone(), job.progress.draft, job.progress.last_seq);
        let own = me.own();
        let unread = self.cursor.seq.max(self.searched_seq) + 1..=last_seq;
        self.pass_on(own.rows_of_turn(&self.channel, self.turn, unread).await?);
        self.searched_seq = self.searched_seq.max(last_seq);
        if self.cursor.draft != draft {
            let had_text = self.cursor.chunks > 0;
            self.cursor = Cursor { draft, chunks: 0, ..self.cursor };
            self.events.extend(had_text.then_some((self.cursor, TurnEvent::Reset)));
        }
        let [first, last] =
            [self.cursor.chunks, u32::MAX.into()].map(|number| chunk_id(&self.channel, self.turn, draft, number));
        let mut text = String::new();
        for chunk in own.between::<ChunkRow>(&first, &last, false).await? {
            if chunk.number == self.cursor.chunks {
                self.cursor.chunks += 1;
                text += &chunk.text;
            }
        }
        self.events.extend((!text.is_empty()).then_some((self.cursor, TurnEvent::Text { text })));
        Ok(())
    }

    fn pass_on(&mut self, rows: Vec<Row>) {
        for row in rows {
            if row.seq > self.cursor.seq {
                self.cursor = Cursor { seq: row.seq, draft: 0, chunks: 0 };
                self.events.push((self.cursor, TurnEvent::Row { row: Box::new(row) }));
            }
        }
    }

    /// Says what state the turn is in, when that has changed.
    fn tell(&mut self, state: TurnEvent) {
        if self.told.as_ref() != Some(&state) {
            self.told = Some(state.clone());
            self.events.push((self.cursor, state));
        }
    }
}
