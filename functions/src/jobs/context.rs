//! What a worker is given with a job. However long a channel is, only its summary and its tail are read.

use chatticus_protocol::chat::{Author, Content, Row, Summary};
use chatticus_protocol::jobs::{Turn, Work};
use chatticus_protocol::text::{Id, clip};

use super::{Job, Task};
use crate::chat::ChannelRow;
use crate::plane::Member;
use crate::store::End;

const DEFAULT_BUDGET_TOKENS: usize = 16_000;
/// A tail of many short rows is compacted too, so that reading it takes one small page.
const MAX_TAIL_ROWS: usize = 160;
/// The last rows stay word for word.
const KEPT_ROWS: u64 = 10;
const OLD_TOOL_BYTES: usize = 600;
/// A shorter message has nothing to teach.
const TEACHING_CHARS: usize = 24;

impl Member {
    /// Notes in `job` what it finds out on the way.
    pub(super) async fn work_of(&self, job: &mut Job) -> anyhow::Result<Work> {
        let (channel, settings) = futures::try_join!(self.channel(&job.channel_id), self.plane.settings())?;
        let budget = settings.compact_after_tokens.unwrap_or(DEFAULT_BUDGET_TOKENS);
        job.progress.model_attempts.timeout_ms = self.plane.millis(self.get_model_timeout(&settings.models).await?);
        match job.task.clone() {
            Task::Probe { .. } => Ok(Work::Probe),
            Task::Turn { seq, bot_id } => {
                let mut turn = self.turn_work(job, &channel, seq, &bot_id, budget).await?;
                turn.has_computer = self.may_have_computer(&settings).await?;
                Ok(Work::Turn(Box::new(turn)))
            }
            Task::Summary => self.summary_work(job, &channel, budget).await,
            Task::Memory { seq, reply_seq, bot_id } => {
                let (own, id) = (self.own(), &job.channel_id);
                let (request, reply, known) =
                    futures::try_join!(own.row(id, seq), own.row(id, reply_seq), self.known_to_miner(&bot_id))?;
                let said = |row: Option<Row>| match row.map(|row| row.content) {
                    Some(Content::Message { text, .. }) => clip(&text, 4000).into_owned(),
                    _ => String::new(),
                };
                Ok(Work::Memory { request: said(request), reply: said(reply), known })
            }
        }
    }

    async fn turn_work(
        &self,
        job: &mut Job,
        channel: &ChannelRow,
        seq: u64,
        bot_id: &Id,
        budget: usize,
    ) -> anyhow::Result<Turn> {
        let (records, id, progress) = (self.own(), &job.channel_id, &mut job.progress);
        let view_seq = *progress.view_seq.get_or_insert(channel.channel.last_seq);
        let (bots, facts, connectors, knowledge, summary, tail, request, own) = futures::try_join!(
            self.bots(),
            self.facts(bot_id),
            self.connectors(),
            self.knowledge(),
            self.summary(channel),
            records.rows(id, channel.covered_seq + 1..=view_seq, End::Newest, MAX_TAIL_ROWS),
            records.row(id, seq),
            records.rows_of_turn(id, seq, view_seq + 1..=progress.last_seq),
        )?;
        let bot = bots.iter().find(|bot| bot.id == *bot_id).cloned();
        let (Some(bot), Some(request)) = (bot, request) else {
            anyhow::bail!("turn {seq} has lost its bot or its message")
        };

        let is_whole = tail.first().is_none_or(|first| first.seq == channel.covered_seq + 1);
        // A later message to this bot has a turn of its own coming.
        let is_history = |row: &Row| row.seq < seq || row.content.addressee() != Some(bot_id);
        let mut history = Vec::from_iter(tail.into_iter().filter(is_history).filter_map(shortened));
        let tokens: usize = history.iter().chain([&request]).map(|row| row.content.tokens()).sum();
        history.drain(..history.len() - fitting(history.iter().rev(), 2 * budget));

        progress.wants_summary =
            !is_whole || tokens > budget || view_seq.saturating_sub(channel.covered_seq) > MAX_TAIL_ROWS as u64 * 3 / 4;
        progress.is_from_person = request.author == Author::Person;
        progress.may_teach = progress.is_from_person
            && matches!(&request.content, Content::Message { text, .. } if text.chars().count() >= TEACHING_CHARS);
        let (is_on_computer, interrupted) = (progress.is_pinned, progress.begun.map(|(call_seq, _)| call_seq));
        Ok(Turn {
            bot,
            bots,
            facts,
            connectors,
            has_computer: false,
            is_on_computer,
            knowledge,
            summary,
            history,
            request,
            own,
            interrupted,
        })
    }

    async fn summary_work(&self, job: &mut Job, channel: &ChannelRow, budget: usize) -> anyhow::Result<Work> {
        let (records, covered, last) = (self.own(), channel.covered_seq, channel.channel.last_seq);
        let through = last - KEPT_ROWS.min((last - covered) / 3);
        let page = records.rows(&job.channel_id, covered + 1..=through, End::Oldest, 2 * MAX_TAIL_ROWS);
        let (previous, bots, page) = futures::try_join!(self.summary(channel), self.bots(), page)?;
        let mut rows = Vec::from_iter(page.into_iter().filter_map(shortened));
        rows.truncate(fitting(rows.iter(), 2 * budget));
        job.progress.wants_summary = rows.last().is_some_and(|row| last - row.seq > MAX_TAIL_ROWS as u64 / 2);
        Ok(Work::Summary { previous, rows, bots })
    }

    pub(super) async fn summary(&self, channel: &ChannelRow) -> anyhow::Result<Option<Summary>> {
        let Some(seq) = channel.summary_seq else { return Ok(None) };
        Ok(match self.own().row(&channel.channel.id, seq).await? {
            Some(Row { content: Content::Summary(summary), .. }) => Some(summary),
            _ => None,
        })
    }
}

/// How many of the rows fit the budget. The first always does.
fn fitting<'a>(rows: impl Iterator<Item = &'a Row>, budget: usize) -> usize {
    let spent_before = rows.scan(0, |spent, row| Some(std::mem::replace(spent, *spent + row.content.tokens())));
    spent_before.take_while(|spent| *spent < budget).count()
}

/// A row as later turns need it.
fn shortened(mut row: Row) -> Option<Row> {
    match &mut row.content {
        Content::ToolCall { arguments: text, .. } | Content::ToolResult { text, .. } => {
            *text = clip(text, OLD_TOOL_BYTES).into_owned();
        }
        Content::Summary(_) | Content::Approval { .. } | Content::Decision { .. } => return None,
        Content::Message { .. } | Content::Notice { .. } => {}
    }
    Some(row)
}
