//! How a worker takes a job and reports on it.
//!
//! A worker makes up a secret for each claim, so that a claim whose reply was lost can be repeated. The job's token is
//! then `JOB.SECRET`. It is the fence too: the next claim makes it useless.

use crate::approval::Operation;
use crate::chat::{Attachment, Bot, Gate, Row, Summary, SummaryItem};
use crate::identity::TenantId;
use crate::personal::{Connector, Fact, FactText};
use crate::text::{Id, Text};
use crate::wire;

/// Of the text of one row. An item of DynamoDB holds 400 KB.
pub const MAX_ENTRY_BYTES: usize = 128 * 1024;
/// With their rows, what a transaction of DynamoDB can take.
pub const MAX_ENTRIES: usize = 33;

pub type ClaimSecret = Text<64>;

/// For a control plane that was rolled back to a release which does not send the field.
fn default_model_time_left_ms() -> u64 {
    u64::from(crate::model::DEFAULT_TIMEOUT_SECONDS) * 1000
}

wire! {
    /// What the worker function is invoked with.
    pub struct WakeUp {
        pub url: String,
        pub tenant: TenantId,
        /// Claims one job, once.
        pub ticket: String,
    }

    pub struct Claim {
        pub secret: ClaimSecret,
    }

    pub struct Assignment {
        pub job_id: String,
        /// Names the text that is being streamed. It goes up with every claim and every commit.
        pub draft: u64,
        pub lease_ms: u64,
        /// The time that the next answer of a model may take.
        #[serde(default = "default_model_time_left_ms")]
        pub model_time_left_ms: u64,
        pub work: Work,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Work {
        Turn(Box<Turn>),
        Summary { previous: Option<Summary>, rows: Vec<Row>, bots: Vec<Bot> },
        Memory { request: String, reply: String, known: Vec<FactText> },
        /// One short model call, with which a deploy checks that a turn can run.
        Probe,
    }

    /// All that a turn's model input is made of. It is the same on every host.
    pub struct Turn {
        pub bot: Bot,
        pub bots: Vec<Bot>,
        pub facts: Vec<Fact>,
        pub connectors: Vec<Connector>,
        pub has_computer: bool,
        /// Whether the turn has moved to the computer. Until it has, a computer tool means that it must.
        pub is_on_computer: bool,
        /// The knowledge folder, as it was when the computer last published.
        pub knowledge: String,
        pub summary: Option<Summary>,
        /// What follows the summary, as far as the budget reaches back.
        pub history: Vec<Row>,
        pub request: Row,
        /// What this turn has committed.
        pub own: Vec<Row>,
        /// A tool call that an earlier worker began.
        pub interrupted: Option<u64>,
    }

    pub struct Renewal {
        /// What the worker is waiting for, if anything.
        pub gate: Option<Gate>,
    }

    pub struct Chunk {
        pub draft: u64,
        /// From 0. Sending one again changes nothing.
        pub number: u32,
        pub text: String,
    }

    pub struct Commit {
        pub draft: u64,
        pub entries: Vec<Entry>,
        pub then: Next,
        /// Why the model did not answer. The commit then counts as a failed attempt.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub model_error: Option<Text<2000>>,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Entry {
        Say { text: String },
        Address { bot_id: Id, text: String },
        Call { name: String, arguments: String },
        Result { call_seq: u64, text: String, is_error: bool, screenshot: Option<Attachment> },
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Next {
        Continue,
        /// Another worker is to go on.
        HandOn,
        /// The computer is to go on.
        Escalate,
        Done,
        Fail { reason: Text<2000> },
        Summarize { text: Text<8000>, items: Vec<SummaryItem>, closed: Vec<usize>, covers_through_seq: u64 },
        Remember { facts: Vec<FactText> },
    }

    pub struct Committed {
        pub draft: u64,
        pub rows: Vec<Row>,
        /// The time that the next answer of a model may take. It is 0 when the job has used up its attempts.
        #[serde(default = "default_model_time_left_ms")]
        pub model_time_left_ms: u64,
    }

    /// Asked before anything that must not be done twice, or without the person.
    pub struct Intent {
        pub call_seq: u64,
        pub operation: Operation,
        /// Such an operation goes ahead unless a rule says otherwise.
        #[serde(default)]
        pub only_reads: bool,
    }

    #[serde(tag = "type", rename_all = "snake_case")]
    pub enum Permit {
        Go,
        /// The person was asked. The job is no longer this worker's, unless the operation is a takeover.
        Wait,
        Refused { reason: String },
    }
}
