//! What a person, or a routine of theirs, says in a channel.

use std::time::Duration;

use chatticus_protocol::chat::{Author, Content, Post, Posted};
use chatticus_protocol::sha256_hex;
use chatticus_protocol::text::{Id, Text};
use futures::future::try_join_all;
use serde::{Deserialize, Serialize};

use crate::log_failure;
use crate::plane::Member;
use crate::refusal::Refusal;
use crate::store::{Record, retrying};

/// How many times bots may address each other, in all, after each message of a person's.
pub const HOP_BUDGET: u32 = 8;
const MAX_ATTACHMENTS: usize = 10;
const TITLE_WORDS: usize = 8;

#[derive(Serialize, Deserialize)]
struct Receipt {
    seq: u64,
    post_hash: String,
}

impl Record for Receipt {
    const KIND: &str = "post";
    const LIFETIME: Option<Duration> = Some(Duration::from_hours(7 * 24));
}

impl Member {
    pub async fn post(&self, channel: &Id, author: Author, post: &Post) -> anyhow::Result<Posted> {
        if post.attachments.len() > MAX_ATTACHMENTS {
            return Err(Refusal::unusable(format!("a message has at most {MAX_ATTACHMENTS} attachments")).into());
        }
        futures::try_join!(
            try_join_all(post.addressed_to_bot_id.iter().map(|id| self.bot(id))),
            try_join_all(post.attachments.iter().map(|attachment| self.check_uploaded(attachment)))
        )?;
        let seq = retrying(|| self.append_once(channel, &author, post)).await?;
        if post.needs_computer && post.addressed_to_bot_id.is_some() {
            log_failure("start a computer", self.summon().await);
        }
        Ok(Posted { seq })
    }

    async fn append_once(&self, channel: &Id, author: &Author, post: &Post) -> anyhow::Result<u64> {
        let (own, post_hash) = (self.own(), sha256_hex(serde_json::to_vec(post)?));
        let key = post.idempotency_key.as_ref().map(|key| sha256_hex(format!("{channel}/{key}")));
        let receipts = try_join_all(key.iter().map(|key| own.find::<Receipt>(key)));
        let (mut edit, receipts) = futures::try_join!(self.edit(channel), receipts)?;
        match receipts.into_iter().flatten().next() {
            Some(receipt) if receipt.post_hash == post_hash => return Ok(receipt.seq),
            Some(_) => return Err(Refusal::conflict("key_reused", "that idempotency key was for another post").into()),
            None => {}
        }

        let content = Content::Message {
            text: post.text.to_string(),
            addressed_to_bot_id: post.addressed_to_bot_id.clone(),
            attachments: post.attachments.clone(),
        };
        let seq = edit.append(author.clone(), None, content);
        edit.channel.hops_left = HOP_BUDGET;
        let title = &mut edit.channel.channel.draft.title;
        *title = title
            .take()
            .or_else(|| Text::clipped(&Vec::from_iter(post.text.split_whitespace().take(TITLE_WORDS)).join(" ")));
        if let Some(bot) = &post.addressed_to_bot_id {
            edit.check_room()?;
            edit.open_turn(seq, bot)?;
            if let Author::Routine { id } = author {
                edit.channel.routine_turns.record_start(id, seq);
            }
        }
        if let Some(key) = &key {
            edit.step.writes.save(&own.fresh(key, Receipt { seq, post_hash }))?;
        }
        edit.commit().await?;
        Ok(seq)
    }
}
