//! Channels, and reading them.

use chatticus_protocol::chat::{Channel, ChannelDraft, Channels, MAX_PAGE_ROWS, Page, Period, Range};
use chatticus_protocol::text::Id;
use serde::{Deserialize, Serialize};

use super::routine_turns::RoutineTurns;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::{End, Record, Stored, retrying};
use crate::{now_ms, secret};

/// The index runs a little behind, and so may another function's clock.
const POLL_OVERLAP_MS: i64 = 10_000;

#[derive(Clone, Serialize, Deserialize)]
pub struct ChannelRow {
    #[serde(flatten)]
    pub channel: Channel,
    tenant_user: String,
    /// How many more times one bot may address another before a person speaks.
    pub hops_left: u32,
    /// The row of the latest summary.
    pub summary_seq: Option<u64>,
    pub covered_seq: u64,
    /// After a summary has failed, none is tried until the channel is this long.
    pub summarize_from_seq: u64,
    #[serde(default, skip_serializing_if = "RoutineTurns::is_empty")]
    pub routine_turns: RoutineTurns,
}

impl Record for ChannelRow {
    const KIND: &str = "channel";
}

impl Member {
    pub(super) fn fresh_channel(&self, id: Id, draft: ChannelDraft) -> Stored<ChannelRow> {
        let row = ChannelRow {
            channel: Channel { id: id.clone(), draft, last_seq: 0, active_at: now_ms(), turns: Vec::new() },
            tenant_user: self.own().activity_key(),
            hops_left: 0,
            summary_seq: None,
            covered_seq: 0,
            summarize_from_seq: 0,
            routine_turns: RoutineTurns::default(),
        };
        self.own().fresh(id.as_str(), row)
    }

    pub async fn channel(&self, id: &Id) -> anyhow::Result<Stored<ChannelRow>> {
        Ok(self.own().find(id.as_str()).await?.ok_or_else(|| Refusal::not_found("channel"))?)
    }

    pub async fn channels(&self, period: &Period) -> anyhow::Result<Channels> {
        let poll_since = now_ms() - POLL_OVERLAP_MS;
        let (rows, has_more) = self.own().by_activity::<ChannelRow>(period).await?;
        let channels = Vec::from_iter(rows.into_iter().map(|row| row.channel));
        Ok(Channels { next: channels.last().filter(|_| has_more).map(|last| last.active_at), channels, poll_since })
    }

    /// Makes a channel, or with an id, changes that one.
    pub async fn save_channel(&self, id: Option<Id>, mut draft: ChannelDraft) -> anyhow::Result<Channel> {
        let bots = self.bots().await?;
        if !draft.bot_ids.iter().all(|id| bots.iter().any(|bot| bot.id == *id)) {
            return Err(Refusal::not_found("bot").into());
        }
        let mut seen = std::collections::BTreeSet::new();
        draft.bot_ids.retain(|id| seen.insert(id.clone()));
        retrying(|| async {
            let mut row = match &id {
                Some(id) => self.channel(id).await?,
                None => self.fresh_channel(secret::new_id(), draft.clone()),
            };
            (row.channel.draft, row.channel.active_at) = (draft.clone(), now_ms());
            self.own().save(&row).await?;
            Ok(row.row.channel)
        })
        .await
    }

    /// After an import. Jobs stay behind, so open turns would never end. And a channel of a tenant that was active may
    /// have got more rows after its own was exported.
    pub async fn mend_channels(&self) -> anyhow::Result<()> {
        let own = self.own();
        for mut row in own.all::<ChannelRow>("").await? {
            let last_seq = own.newest_row(&row.channel.id).await?.map_or(0, |newest| newest.seq);
            if row.channel.last_seq != last_seq || !row.channel.turns.is_empty() {
                (row.channel.last_seq, row.channel.turns) = (last_seq, Vec::new());
                own.save(&row).await?;
            }
        }
        Ok(())
    }

    pub async fn page(&self, id: &Id, range: &Range) -> anyhow::Result<Page> {
        let last_seq = self.channel(id).await?.channel.last_seq;
        let first = range.after.unwrap_or(0).saturating_add(1);
        let last = range.before.map_or(last_seq, |before| before.saturating_sub(1).min(last_seq));
        let end = if range.after.is_some() { End::Oldest } else { End::Newest };
        let rows = self.own().rows(id, first..=last, end, range.limit.unwrap_or(100).min(MAX_PAGE_ROWS)).await?;
        Ok(Page { rows, last_seq })
    }
}
