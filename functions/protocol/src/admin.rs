//! Requests and replies of the `admin` function, which has no URL: IAM decides who may invoke it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::api::WorkerProfile;
use crate::identity::{Email, TenantId};
use crate::model::Tokens;
use crate::personal::Usage;
use crate::settings::{Settings, TenantSettings, Usd};
use crate::text::Id;

/// Each is safe to repeat.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum Request {
    /// Stores the settings and a record for each tenant in them. Never deletes a tenant. Replies [`Configured`].
    Configure {
        settings_id: String,
        settings: Box<Settings>,
    },
    /// Replies a list of [`Tenant`].
    ListTenants,
    /// Replies a [`RouterReport`].
    RouterReport,
    /// Starts the probe job with this id, unless it has been started. Replies a [`ProbeStatus`].
    Probe {
        id: Id,
    },
    OnTenant {
        tenant: TenantId,
        request: TenantRequest,
    },
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "action", rename_all = "snake_case")]
pub enum TenantRequest {
    /// Replies [`TenantDetails`].
    Show,
    SetSuspended {
        suspended: bool,
    },
    /// Adds the user if they are new. Replies the [`Code`] of a sign-in link.
    Invite {
        user: Email,
    },
    /// Replies the [`Code`] of a session that lasts a day. The user is the owner by default.
    OpenSession {
        user: Option<Email>,
    },
    /// Replies a [`Statement`].
    Usage {
        month: Option<String>,
    },
    /// Adds prepaid credits, once for each `id`. Replies the balance.
    Credit {
        id: String,
        usd: Usd,
    },
    /// Ends the user's sessions and unused links. Replies how many sessions there were.
    SignOut {
        user: Email,
    },
    /// Replies a [`Code`]. The user is the owner by default. `download` is a key in the artifacts bucket.
    EnrolWorker {
        user: Option<Email>,
        download: Option<String>,
    },
    /// Replies whether there was such a worker.
    RevokeWorker {
        worker_id: String,
    },
    /// Replies a [`Page`] of the rows that are not credentials.
    Export {
        cursor: Option<Value>,
    },
    /// Refuses unless the tenant is unused, or part-way through this same export.
    BeginImport {
        export_id: String,
        has_files: bool,
    },
    Import {
        rows: Vec<Row>,
    },
    EndImport,
    /// Deletes some rows, and the tenant's record once it is the last. Replies whether everything has gone.
    Remove,
}

/// A refusal is an ordinary reply, so that a Lambda error always means a fault.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reply<T> {
    Done(T),
    Refused { message: String, hint: String },
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Configured {
    pub created_tenants: Vec<TenantId>,
    #[serde(default)]
    pub has_changed_models: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum ProbeStatus {
    /// It waits for other jobs to end.
    Queued,
    Running,
    /// `failures` are the models that were tried before `model`.
    Answered {
        model: String,
        failures: Vec<ModelFailure>,
    },
    Failed {
        reason: String,
    },
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ModelFailure {
    pub model: String,
    pub reason: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tenant {
    #[serde(flatten)]
    pub settings: TenantSettings,
    #[serde(default)]
    pub suspended: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct TenantDetails {
    #[serde(flatten)]
    pub tenant: Tenant,
    pub users: Vec<User>,
    pub workers: Vec<Worker>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct User {
    pub email: Email,
    pub sessions: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Worker {
    pub id: String,
    pub user: Email,
    pub profile: WorkerProfile,
    /// Seconds since the epoch.
    pub seen_at: i64,
    /// A cloud computer's worker exists for one run of it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub run: Option<u64>,
}

/// It works once.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Code {
    /// The front door that takes it.
    pub url: String,
    pub code: String,
    pub valid_for_seconds: u64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    pub rows: Vec<Row>,
    pub cursor: Option<Value>,
}

/// A whole item, in DynamoDB's own JSON, so that nothing about it is lost.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Row {
    pub table: String,
    pub item: Value,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Statement {
    #[serde(flatten)]
    pub usage: Usage,
    /// The month's last calls, newest first.
    pub ledger: Vec<LedgerEntry>,
}

/// One call to a model. It holds nothing that was said.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LedgerEntry {
    pub at: i64,
    pub model: String,
    pub why: String,
    pub tokens: Tokens,
    pub usd: Usd,
    /// The provider reported no counts, so these are ours.
    pub is_estimate: bool,
}

/// Sums over the graded turns of all tenants.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct RouterReport {
    pub is_dormant: bool,
    pub turns_by_model: BTreeMap<String, u64>,
    /// By the grader's choice, and then by the learned router's.
    pub confusion: BTreeMap<String, BTreeMap<String, u64>>,
    pub measured_grader: Tally,
    pub measured_learned: Tally,
    /// What the learned router predicts for its own choice, on turns that the grader served.
    pub estimated_learned: Tally,
}

#[derive(Debug, Default, Clone, Copy, Serialize, Deserialize)]
pub struct Tally {
    pub turns: u64,
    pub reward: f64,
}
