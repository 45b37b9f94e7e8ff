//! One answer of the model, from the gateway or from this worker's own endpoint, shown to readers as it comes.

use std::time::Duration;

use chatticus_models::{Cause, Piece, Watchdog, says_too_long};
use chatticus_protocol::api::Empty;
use chatticus_protocol::client::CallError;
use chatticus_protocol::jobs::{Chunk, MAX_ENTRY_BYTES, Next};
use chatticus_protocol::model::{Call, MAX_ATTEMPTS, ModelEvent, Prompt};
use chatticus_protocol::routes::Route;
use futures::TryStreamExt;
use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};
use tokio::time::{Instant, sleep_until, timeout};

use crate::job::{Job, OwnModel};

const BETWEEN_CHUNKS: Duration = Duration::from_millis(240);
/// The gateway enforces the timeout, and knows which model failed. This is the time that it gets to say so.
const GATEWAY_TIMEOUT_MARGIN: Duration = Duration::from_secs(5);
/// With room for the note that says so.
const MAX_TEXT_BYTES: usize = MAX_ENTRY_BYTES - 1024;

pub struct Answer {
    pub text: String,
    pub calls: Vec<Call>,
    pub is_cut_short: bool,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct NoAnswer(String);

pub fn is_too_long(error: &anyhow::Error) -> bool {
    error.downcast_ref::<NoAnswer>().is_some_and(|NoAnswer(reason)| says_too_long(reason))
}

impl Job {
    pub async fn answer(&self, prompt: &Prompt, is_shown: bool) -> anyhow::Result<Answer> {
        let mut attempt = 0;
        loop {
            attempt += 1;
            let (mut text, (pieces, unsent)) = (String::new(), unbounded_channel());
            let mut on_text = |piece: &str| {
                let piece = &piece[..piece.floor_char_boundary(MAX_TEXT_BYTES - text.len())];
                text += piece;
                let _ = pieces.send(piece.to_owned());
            };
            let ending = tokio::select! {
                ending = self.ask(prompt, &mut on_text) => ending,
                error = self.show(unsent), if is_shown => Err(error),
            };
            let (reason, may_pass) = match ending {
                Ok(ModelEvent::Done { calls, is_cut_short }) => {
                    return Ok(Answer { is_cut_short: is_cut_short || text.len() + 4 > MAX_TEXT_BYTES, text, calls });
                }
                Ok(ModelEvent::Failed { reason, may_pass }) => (reason, may_pass),
                Ok(ModelEvent::Text { .. }) => ("The model's answer broke off.".to_owned(), true),
                Err(CallError::Passing(reason)) => (format!("The model could not be reached: {reason}"), true),
                Err(refused) => return Err(refused.into()),
            };
            if !may_pass || attempt == MAX_ATTEMPTS {
                return Err(NoAnswer(reason).into());
            }
            let (must_requeue, backoff) = (self.is_out_of_time(), self.lease / 60 * attempt.pow(2));
            if must_requeue {
                // The next invocation calls the model at once.
                tokio::time::sleep(backoff).await;
            }
            self.commit_model_error(&reason, if must_requeue { Next::HandOn } else { Next::Continue }).await?;
            // With no time left, the control plane has failed the job.
            if must_requeue || self.model_time_left().is_zero() {
                return Err(CallError::Passing(reason).into());
            }
            // An attempt with no time would hide this reason behind a timeout.
            if backoff >= self.model_time_left() {
                return Err(NoAnswer(reason).into());
            }
            tokio::time::sleep(backoff).await;
        }
    }

    /// Returns the last event.
    async fn ask(&self, prompt: &Prompt, on_text: &mut (dyn FnMut(&str) + Send)) -> Result<ModelEvent, CallError> {
        if let Some(model) = &self.means.own_model {
            return Ok(call_own_model(model, self.model_time_left(), prompt, on_text).await);
        }
        let call = timeout(self.model_time_left() + GATEWAY_TIMEOUT_MARGIN, self.call_gateway(prompt, on_text));
        call.await.unwrap_or_else(|_| Err(CallError::Passing("the gateway did not answer in time".to_owned())))
    }

    async fn call_gateway(
        &self,
        prompt: &Prompt,
        on_text: &mut (dyn FnMut(&str) + Send),
    ) -> Result<ModelEvent, CallError> {
        let mut events = self.client.to(Route::CallModel).json(prompt).events().await?;
        while let Some((_, event)) = events.try_next().await? {
            match event {
                ModelEvent::Text { text } => on_text(&text),
                ending => return Ok(ending),
            }
        }
        Ok(ModelEvent::Text { text: String::new() })
    }

    /// The first text goes at once. It returns only when the job is lost: the commit carries what is still unsent.
    async fn show(&self, mut unsent: UnboundedReceiver<String>) -> CallError {
        let (draft, mut number, mut pieces) = (self.draft(), 0, Vec::new());
        while unsent.recv_many(&mut pieces, usize::MAX).await > 0 {
            let (next, text) = (Instant::now() + BETWEEN_CHUNKS, std::mem::take(&mut pieces).concat());
            if text.is_empty() {
                continue;
            }
            let sent =
                self.client.to(Route::AddChunk).json(&Chunk { draft, number, text }).send::<Empty>(self.lease).await;
            if let Err(error) = sent {
                return error;
            }
            number += 1;
            sleep_until(next).await;
        }
        std::future::pending().await
    }
}

async fn call_own_model(
    model: &OwnModel,
    time_left: Duration,
    prompt: &Prompt,
    on_text: &mut (dyn FnMut(&str) + Send),
) -> ModelEvent {
    let watchdog = Watchdog::start(Duration::from_secs(model.timeout_seconds.into()), time_left);
    let mut listener = |piece: Piece<'_>| {
        watchdog.record_output(&piece);
        if let Piece::Text(text) = piece {
            on_text(text);
        }
    };
    match watchdog.run_call(model.server.answer(prompt, &mut listener)).await {
        Ok(ending) => ModelEvent::Done { calls: ending.calls, is_cut_short: ending.is_cut_short },
        Err(failure) => {
            let hint = match failure.cause {
                Cause::TimedOut => ". If the model is only slow, raise the worker's --model-timeout-seconds",
                _ => "",
            };
            let reason = format!("{} did not answer: {}{hint}", model.server.model, failure.detail);
            ModelEvent::Failed { reason, may_pass: failure.cause.is_retryable() }
        }
    }
}
