//! Follows a turn, and the turns that it sets off. What the bots say goes to stdout, and what they do to stderr.

use std::collections::VecDeque;
use std::io::Write;
use std::time::{Duration, Instant};

use chatticus_protocol::approval::Risk;
use chatticus_protocol::chat::{Content, Gate, Outcome, Page, Range, Resume, Row, TurnEvent};
use chatticus_protocol::client::{CallError, Client};
use chatticus_protocol::routes::Route;
use chatticus_protocol::text::{Id, clip, is_steering};
use futures::TryStreamExt;

use super::{PATIENCE, decide};
use crate::failure::refused;
use crate::output::{note, printable};
use crate::prompt::is_interactive;

/// The least time from opening one stream to opening the next.
const RECONNECT: Duration = Duration::from_millis(500);

pub struct Watcher<'a> {
    client: &'a Client,
    channel: &'a Id,
    is_shown: bool,
    pub rows: Vec<Row>,
    /// What has been printed of the answer that is being written.
    draft: String,
    gate: Option<Gate>,
}

/// Nothing that a model writes can move the cursor, or reorder what is shown.
fn harmless(text: &str) -> String {
    let is_harmful = |character| is_steering(character) && !matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_harmful, "\u{fffd}")
}

impl<'a> Watcher<'a> {
    pub fn new(client: &'a Client, channel: &'a Id, is_shown: bool) -> Self {
        Self { client, channel, is_shown, rows: Vec::new(), draft: String::new(), gate: None }
    }

    /// What the bots said, and why a turn did not complete.
    pub fn words(&self) -> (String, String) {
        let (mut said, mut reasons) = (Vec::new(), Vec::new());
        for row in &self.rows {
            match &row.content {
                Content::Message { text, .. } => said.push(text.as_str()),
                Content::Notice { text } if is_failure(row) => reasons.push(text.as_str()),
                _ => {}
            }
        }
        (said.join("\n"), harmless(&reasons.join(" ")))
    }

    /// The worst of their outcomes.
    pub async fn follow(&mut self, turn: u64, after: u64) -> anyhow::Result<Outcome> {
        let (mut turns, mut worst) = (VecDeque::from([(turn, after)]), Outcome::Completed);
        while let Some((turn, after)) = turns.pop_front() {
            let seen = self.rows.len();
            worst = worst.max(self.follow_one(turn, after.to_string()).await?);
            turns.extend(
                self.rows[seen..].iter().filter(|row| row.content.addressee().is_some()).map(|row| (row.seq, 0)),
            );
        }
        Ok(worst)
    }

    async fn follow_one(&mut self, turn: u64, mut cursor: String) -> anyhow::Result<Outcome> {
        let (mut last_heard, mut is_lost) = (Instant::now(), false);
        loop {
            let opened_at = Instant::now();
            match self.read(turn, &mut cursor).await {
                Ok(Some(outcome)) => return Ok(outcome),
                Ok(None) => (last_heard, is_lost) = (Instant::now(), false),
                Err(CallError::Passing(cause)) if last_heard.elapsed() < 10 * PATIENCE => {
                    if !std::mem::replace(&mut is_lost, true) {
                        note(format_args!("\nthe connection is lost ({cause}); trying again for five minutes"));
                    }
                }
                Err(error) => return Err(error.into()),
            }
            let is_answered =
                matches!(self.gate, Some(Gate::Approval | Gate::EarlierTurn)) && self.put_to_person().await?;
            if !is_answered {
                tokio::time::sleep(RECONNECT.saturating_sub(opened_at.elapsed())).await;
            }
        }
    }

    async fn read(&mut self, turn: u64, cursor: &mut String) -> Result<Option<Outcome>, CallError> {
        let call =
            self.client.at(Route::TurnEvents, &[self.channel, &turn]).query(&Resume { after: Some(cursor.clone()) });
        let mut events = call.events().await?;
        while let Some((id, event)) = events.try_next().await? {
            *cursor = id;
            match event {
                TurnEvent::Ended { outcome } => return Ok(Some(outcome)),
                TurnEvent::Running => self.gate = None,
                TurnEvent::Waiting { gate } if self.gate.replace(gate) != Some(gate) => note(waiting_words(gate)),
                TurnEvent::Waiting { .. } => {}
                TurnEvent::Text { text } => self.say(&text),
                TurnEvent::Reset => self.give_up_draft(),
                TurnEvent::Row { row } => self.show(*row),
            }
        }
        Ok(None)
    }

    fn say(&mut self, text: &str) {
        self.draft += text;
        if self.is_shown {
            let mut out = std::io::stdout().lock();
            let _ = out.write_all(harmless(text).as_bytes()).and_then(|()| out.flush());
        }
    }

    fn give_up_draft(&mut self) {
        if !self.draft.is_empty() {
            self.say("\n");
            note("(that answer broke off)");
        }
        self.draft.clear();
    }

    fn show(&mut self, row: Row) {
        if !matches!(&row.content, Content::Message { text, .. } if text.starts_with(&self.draft)) {
            self.give_up_draft();
        }
        match &row.content {
            Content::Message { text, .. } => {
                self.say(&format!("{}{}", &text[self.draft.len()..], if text.ends_with('\n') { "" } else { "\n" }));
                self.draft.clear();
            }
            Content::ToolCall { name, arguments } => note(printable(&format!("· {name} {}", clip(arguments, 200)))),
            Content::ToolResult { text, is_error: true, .. } => {
                note(printable(&format!("· failed: {}", clip(text, 200))))
            }
            Content::Notice { text } if !is_failure(&row) => note(harmless(text)),
            _ => {}
        }
        self.rows.push(row);
    }

    /// Asks about the channel's open request, if it has one. Returns whether it had.
    async fn put_to_person(&self) -> anyhow::Result<bool> {
        let rows = self
            .client
            .at(Route::ReadRows, &[self.channel])
            .query(&Range::default())
            .send::<Page>(PATIENCE)
            .await?
            .rows;
        let is_last_of_turn = |row: &Row| rows.iter().all(|later| later.seq <= row.seq || later.turn != row.turn);
        let Some((seq, operation)) = rows.iter().find_map(|row| match &row.content {
            Content::Approval { operation, .. } if operation.risk != Risk::Takeover && is_last_of_turn(row) => {
                Some((row.seq, operation))
            }
            _ => None,
        }) else {
            return Ok(false);
        };
        let scope = if operation.risk == Risk::Shell {
            "\nUnless a rule says to ask, this also allows the turn's later commands."
        } else {
            ""
        };
        note(format_args!("\nRequest {seq}:\n{}{scope}", harmless(&operation.summary)));
        if !is_interactive() {
            return Err(refused(
                "it waits for an approval",
                format!("run `chat` again with --approve {seq} or --deny {seq}, and no text"),
            ));
        }
        let question = dialoguer::Confirm::new().with_prompt("Allow it?").default(false).wait_for_newline(true);
        decide(self.client, self.channel, seq, question.interact()?).await.map(|_| true)
    }
}

fn is_failure(row: &Row) -> bool {
    row.ends.is_some_and(|outcome| outcome != Outcome::Completed)
}

fn waiting_words(gate: Gate) -> &'static str {
    match gate {
        Gate::EarlierTurn => "waiting for the bot to finish an earlier turn",
        Gate::Capacity => "waiting for other turns to finish",
        Gate::Worker => "waiting for the machine that has the model",
        Gate::Computer => "waiting for your computer",
        Gate::Workspace => "restoring your files",
        Gate::Browser => "starting the browser",
        Gate::Approval => "waiting for your approval",
        Gate::Takeover => "waiting for you to take over the browser, in the web app",
    }
}
