//! The spend gate. A call reserves the most that it can cost, and settles for what it did cost.
//!
//! A call is let in while the reservations are below what is left. So however many run at once, only the last can
//! take the tenant past its limit.

use std::time::Duration;

use axum::http::StatusCode;
use backon::{ConstantBuilder, Retryable};
use chatticus_protocol::admin::LedgerEntry;
use chatticus_protocol::model::{DEFAULT_TIMEOUT_SECONDS, Part, Prompt, Tokens};
use chatticus_protocol::personal::Consumption;
use chatticus_protocol::settings::{Model, Usd};
use chatticus_protocol::text::Id;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::{Record, Stored, Writes, retrying};
use crate::{now_ms, secret};

/// This long after its timeout, a call has been settled or its function has died.
const ABANDONED_AFTER: Duration = Duration::from_secs(380);
/// What a provider may add to a prompt, and the most that it counts for an image.
const HIDDEN_TOKENS: u64 = 1000;
const IMAGE_TOKENS: u64 = 5000;

#[derive(Default, Serialize, Deserialize)]
pub struct MonthRow {
    #[serde(flatten)]
    pub consumption: Consumption,
    reservations: Vec<Reservation>,
    /// The highest share of the allowance that the household has been told of.
    pub noticed_percent: u8,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Credits {
    pub balance: Usd,
    /// The last few, so that a request which is repeated adds nothing.
    pub grants: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Reservation {
    id: Id,
    at: i64,
    model: String,
    why: String,
    usd: Usd,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    timeout_seconds: Option<u32>,
}

impl Record for MonthRow {
    const KIND: &str = "usage";
}

impl Record for Credits {
    const KIND: &str = "credits";
}

impl Record for LedgerEntry {
    const KIND: &str = "ledger";
    const LIFETIME: Option<Duration> = Some(Duration::from_hours(400 * 24));
}

const ALL_RESERVED: &str = "all_reserved";

pub fn month_of(at: i64) -> String {
    Timestamp::from_millisecond(at).unwrap_or_default().strftime("%Y-%m").to_string()
}

fn bytes_of(prompt: &Prompt) -> u64 {
    serde_json::to_vec(prompt).map_or(0, |json| json.len() as u64)
}

/// For a call whose provider gave no count.
pub fn estimate(prompt: &Prompt, answer_bytes: usize) -> Tokens {
    Tokens { input: bytes_of(prompt) / 3, output: answer_bytes.div_ceil(3) as u64, ..Tokens::default() }
}

/// No token is shorter than a byte.
fn worst_price(model: &Model, prompt: &Prompt) -> Usd {
    let images =
        prompt.messages.iter().flat_map(|message| &message.parts).filter(|part| matches!(part, Part::Image { .. }));
    let input = bytes_of(prompt) + HIDDEN_TOKENS + IMAGE_TOKENS * images.count() as u64;
    let tokens = Tokens { input, output: prompt.max_tokens.into(), ..Tokens::default() };
    model.price(tokens).max(model.price(Tokens { cache_written: input, ..tokens }))
}

struct Books<'a> {
    me: &'a Member,
    month: Stored<MonthRow>,
    credits: Stored<Credits>,
    writes: Writes<'a>,
}

impl Member {
    async fn books(&self, at: i64) -> anyhow::Result<Books<'_>> {
        let (records, month) = (self.household(), month_of(at));
        let (month, credits) = futures::try_join!(records.find_or_default(&month), records.find_or_default(""))?;
        Ok(Books { me: self, month, credits, writes: self.plane.store.writes() })
    }

    pub(super) async fn reserve(&self, model: &Model, prompt: &Prompt, why: &str) -> anyhow::Result<Reservation> {
        let usd = worst_price(model, prompt);
        let attempt = || async {
            let reservation = Reservation {
                id: secret::new_id(),
                at: now_ms(),
                model: model.name.clone(),
                why: why.to_owned(),
                usd,
                timeout_seconds: model.timeout_seconds,
            };
            let mut books = self.books(reservation.at).await?;
            books.charge_abandoned()?;
            let admission = books.admit(&reservation);
            if admission.is_ok() || !books.writes.is_empty() {
                books.commit().await?;
            }
            admission.map(|()| reservation)
        };
        let waits = ConstantBuilder::new().with_delay(Duration::from_millis(250)).with_jitter().with_max_times(60);
        let is_all_reserved =
            |error: &anyhow::Error| error.downcast_ref::<Refusal>().is_some_and(|it| it.problem.code == ALL_RESERVED);
        (|| retrying(attempt)).retry(waits).when(is_all_reserved).await
    }

    /// A reservation that was charged as abandoned is not charged again.
    pub(super) async fn settle(
        &self,
        reservation: &Reservation,
        tokens: Tokens,
        usd: Usd,
        is_estimate: bool,
    ) -> anyhow::Result<()> {
        retrying(|| async {
            let mut books = self.books(reservation.at).await?;
            if books.month.reservations.iter().all(|open| open.id != reservation.id) {
                return Ok(());
            }
            books.charge(reservation, tokens, usd, is_estimate)?;
            books.commit().await
        })
        .await
    }
}

impl Books<'_> {
    /// A model that costs nothing is always let in.
    fn admit(&mut self, reservation: &Reservation) -> anyhow::Result<()> {
        let tenant = &self.me.tenant;
        let left = (tenant.monthly_allowance_usd - self.month.consumption.spent_usd) + self.credits.balance;
        let reserved = self.month.reservations.iter().fold(Usd::ZERO, |sum, open| sum + open.usd);
        if reservation.usd > Usd::ZERO && left == Usd::ZERO {
            let message = format!(
                "This month's allowance of {} is spent, and there are no credits. It starts again on the first of the \
                 month (UTC), and `chatticusctl tenant credit {} USD` adds credits now.",
                tenant.monthly_allowance_usd, tenant.id
            );
            return Err(Refusal::new(StatusCode::PAYMENT_REQUIRED, "allowance_spent", message).into());
        }
        if reservation.usd > Usd::ZERO && reserved >= left {
            let message = "other calls have reserved all that is left of the allowance";
            return Err(Refusal::new(StatusCode::SERVICE_UNAVAILABLE, ALL_RESERVED, message).into());
        }
        self.month.reservations.push(reservation.clone());
        Ok(())
    }

    /// Nobody knows what such a call cost, so it counts for all that it reserved.
    fn charge_abandoned(&mut self) -> anyhow::Result<()> {
        let is_abandoned = |open: &&Reservation| {
            let timeout = Duration::from_secs(open.timeout_seconds.unwrap_or(DEFAULT_TIMEOUT_SECONDS).into());
            now_ms() - open.at > self.me.plane.millis(timeout + ABANDONED_AFTER)
        };
        let abandoned = Vec::from_iter(self.month.reservations.iter().filter(is_abandoned).take(50).cloned());
        abandoned.iter().try_for_each(|open| {
            self.charge(&Reservation { why: "abandoned".to_owned(), ..open.clone() }, Tokens::default(), open.usd, true)
        })
    }

    fn charge(&mut self, reservation: &Reservation, tokens: Tokens, usd: Usd, is_estimate: bool) -> anyhow::Result<()> {
        let Reservation { id, at, model, why, .. } = reservation.clone();
        self.month.reservations.retain(|open| open.id != id);
        let month = &mut self.month.consumption;
        let past_allowance = usd - (self.me.tenant.monthly_allowance_usd - month.spent_usd);
        let from_credits = past_allowance.min(self.credits.balance);
        self.credits.balance = self.credits.balance - from_credits;
        (month.spent_usd, month.from_credits_usd) = (month.spent_usd + usd, month.from_credits_usd + from_credits);
        month.calls += 1;
        month.tokens = Tokens {
            input: month.tokens.input + tokens.input,
            cached: month.tokens.cached + tokens.cached,
            cache_written: month.tokens.cache_written + tokens.cache_written,
            output: month.tokens.output + tokens.output,
        };
        let day =
            Timestamp::from_millisecond(at)?.to_zoned_datetime(jiff::tz::TimeZone::UTC).day().unsigned_abs().into();
        month.daily_usd.resize(month.daily_usd.len().max(day), Usd::ZERO);
        month.daily_usd[day - 1] = month.daily_usd[day - 1] + usd;

        let key = format!("{}#{at:015}#{id}", month_of(at));
        self.writes.save(&self.me.household().fresh(&key, LedgerEntry { at, model, why, tokens, usd, is_estimate }))
    }

    async fn commit(mut self) -> anyhow::Result<()> {
        self.writes.save(&self.month)?;
        if !self.credits.is_new() {
            self.writes.save(&self.credits)?;
        }
        self.writes.commit().await
    }
}
