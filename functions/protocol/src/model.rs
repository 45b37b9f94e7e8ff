//! A call to a model, whoever provides it.

use std::sync::Arc;

use serde_json::Value;

use crate::chat::Attachment;
use crate::wire;

pub const MAX_OUTPUT_TOKENS: u32 = 8192;
/// The time that one answer may take, and that a job may lose to failed answers in all. With the claim and the
/// notice, a silent model fails its turn within 5 minutes.
pub const DEFAULT_TIMEOUT_SECONDS: u32 = 280;
/// The longest timeout that fits in one invocation of the worker function, with 2 minutes to spare.
pub const MAX_DEPLOYED_TIMEOUT_SECONDS: u32 = 780;
pub const MIN_TIMEOUT_SECONDS: u32 = 10;
pub const MAX_TIMEOUT_SECONDS: u32 = 3600;
/// Failed answers in a row, after which a job fails.
pub const MAX_ATTEMPTS: u32 = 4;

wire! {
    pub struct Prompt {
        pub system: String,
        /// The first is the user's, and the two sides take turns.
        pub messages: Vec<Message>,
        pub tools: Vec<Tool>,
        pub max_tokens: u32,
    }

    pub struct Message {
        pub from_model: bool,
        pub parts: Vec<Part>,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Part {
        Text { text: String },
        /// The gateway fetches its bytes, for a model that can see.
        Image { attachment: Attachment, #[serde(skip)] bytes: Option<Arc<[u8]>> },
        Call { id: String, call: Call },
        Result { id: String, text: String },
    }

    pub struct Tool {
        pub name: String,
        pub description: String,
        pub parameters: Value,
    }

    pub struct Call {
        pub name: String,
        /// JSON, as the model wrote it.
        pub arguments: String,
    }

    /// The `data` of each event of the gateway's stream. It ends with `done` or `failed`.
    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum ModelEvent {
        Text { text: String },
        Done { calls: Vec<Call>, is_cut_short: bool },
        Failed { reason: String, may_pass: bool },
    }

    /// As the provider reported them. `input` includes the two after it.
    #[derive(Copy, Default)]
    pub struct Tokens {
        pub input: u64,
        pub cached: u64,
        pub cache_written: u64,
        pub output: u64,
    }
}

impl Prompt {
    pub fn question(system: &str, text: String, max_tokens: u32) -> Self {
        let messages = vec![Message { from_model: false, parts: vec![Part::Text { text }] }];
        Self { system: system.to_owned(), messages, tools: Vec::new(), max_tokens }
    }
}

impl Call {
    /// Providers take nothing but an object back.
    pub fn input(&self) -> Value {
        Value::Object(serde_json::from_str(&self.arguments).unwrap_or_default())
    }
}
