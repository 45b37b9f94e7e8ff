//! The two timeouts of a model call: one for silence, and one for the whole call.

use std::time::Duration;

use tokio::sync::Notify;
use tokio::time::{Instant, sleep_until, timeout};

use crate::{Cause, Ending, Failure, Piece};

pub struct Watchdog {
    started_at: Instant,
    call_timeout: Duration,
    silence_timeout: Duration,
    output: Notify,
}

impl Watchdog {
    /// Silence may last two thirds of `model_timeout`, which leaves a third for another model.
    pub fn start(model_timeout: Duration, time_left: Duration) -> Self {
        Self {
            started_at: Instant::now(),
            call_timeout: model_timeout.min(time_left),
            silence_timeout: model_timeout * 2 / 3,
            output: Notify::new(),
        }
    }

    /// Empty pieces and keep-alive frames are not output, so a server cannot hold a call open with them.
    pub fn record_output(&self, piece: &Piece<'_>) {
        if !matches!(piece, Piece::Text("") | Piece::Unseen(0)) {
            self.output.notify_one();
        }
    }

    pub async fn run_call(&self, call: impl Future<Output = Result<Ending, Failure>>) -> Result<Ending, Failure> {
        let wait_for_silence = async { while timeout(self.silence_timeout, self.output.notified()).await.is_ok() {} };
        let reason = tokio::select! {
            outcome = call => return outcome,
            () = wait_for_silence => format!("it sent nothing for {} s", self.silence_timeout.as_secs()),
            () = sleep_until(self.started_at + self.call_timeout) => {
                format!("it did not finish within the {} s that were left", self.call_timeout.as_secs())
            }
        };
        Err(Failure::new(Cause::TimedOut, reason))
    }
}
