//! Why a model did not answer.

use std::fmt::Display;

use chatticus_protocol::text::clip;
use genai::Error;
use serde_json::Value;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// There is no key, the key is refused, or the account may not use the model.
    Unconfigured,
    /// The account has no money or quota left.
    Exhausted,
    /// It may well answer in a moment.
    Busy,
    /// It was silent for too long, or did not finish in time.
    TimedOut,
    /// It will never take this request.
    Rejected,
}

impl Cause {
    pub fn is_retryable(self) -> bool {
        matches!(self, Self::Busy | Self::TimedOut)
    }
}

#[derive(Debug, Clone)]
pub struct Failure {
    pub cause: Cause,
    pub detail: String,
}

/// How providers say that the money has run out, under a status that otherwise means something else.
const OUT_OF_MONEY: [&str; 7] = [
    "billing_error",
    "credit balance is too low",
    "credit_balance_exhausted",
    "insufficient_quota",
    "spend_limit",
    "usage_limit",
    "API usage limits",
];

/// How Anthropic, Bedrock, Nova, OpenAI's two APIs and llama.cpp say that a prompt does not fit.
const TOO_LONG: [&str; 6] = [
    "prompt is too long",
    "Input is too long",
    "Input Tokens Exceeded",
    "maximum context length",
    "context window",
    "available context size",
];

pub fn says_too_long(reason: &str) -> bool {
    TOO_LONG.iter().any(|words| reason.contains(words))
}

impl Failure {
    pub fn new(cause: Cause, detail: impl Display) -> Self {
        Self { cause, detail: clip(&detail.to_string(), 600).into_owned() }
    }

    /// An error within a stream has no status.
    fn of_reply(status: Option<u16>, body: &str) -> Self {
        let cause = match status {
            _ if OUT_OF_MONEY.iter().any(|words| body.contains(words)) => Cause::Exhausted,
            Some(402) => Cause::Exhausted,
            Some(300..=399 | 401 | 403 | 404) => Cause::Unconfigured,
            Some(408 | 409 | 429 | 500..) | None => Cause::Busy,
            Some(_) => Cause::Rejected,
        };
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        let message = [&json["error"]["message"], &json["message"], &json["error"]].into_iter().find_map(Value::as_str);
        let advice = if status == Some(404) { ": check `model`, and that any `base_url` ends in /v1" } else { "" };
        let status = status.map(|status| format!(" ({status})")).unwrap_or_default();
        Self::new(cause, format_args!("{}{status}{advice}", clip(message.unwrap_or(body.trim()), 500)))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        match error {
            Error::HttpError { status, body, .. } => Self::of_reply(Some(status.as_u16()), &body),
            Error::ChatResponse { body, .. } => Self::of_reply(None, &body.to_string()),
            Error::WebStream { error, .. } => match error.downcast::<Error>() {
                Ok(inner) => Self::from(*inner),
                Err(other) => {
                    let causes = std::iter::successors(other.source(), |cause| cause.source());
                    let root = causes.last().map(|cause| format!(": {cause}")).unwrap_or_default();
                    Self::new(Cause::Busy, format_args!("it could not be reached: {other}{root}"))
                }
            },
            // This is also how the library reports a `response.failed` of OpenAI's.
            Error::StreamParse { serde_error, .. } => Self::of_reply(None, &serde_error.to_string()),
            other => Self::new(Cause::Rejected, other),
        }
    }
}
