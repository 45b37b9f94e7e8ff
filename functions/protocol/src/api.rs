//! What the front door takes and gives, for signing in and for workers.

use std::collections::BTreeMap;

use crate::admin::Code;
use crate::computer::{HostReport, Lease, PendingErrand};
use crate::identity::{Email, Slug, TenantId};
use crate::jobs::{Assignment, ClaimSecret};
use crate::{keywords, wire};

/// CloudFront adds this to every request, so it shows the way that a request came and never who sent it.
pub const EDGE_KEY_HEADER: &str = "X-Chatticus-Invoke-Key";
pub const SESSION_COOKIE: &str = "__Host-chatticus";

/// Goes up when a worker of an earlier release has to be shut out.
pub const WORKER_PROTOCOL: u32 = 1;
pub const HEARTBEAT_SECONDS: u64 = 30;
/// A worker's last contact is stored only this often, because a write costs five times a read.
pub const CONTACT_PRECISION_SECONDS: i64 = 120;

/// The events of the stream probe, in order.
pub const PROBE_EVENTS: [&str; 2] = ["open", "done"];
/// The stream probe's reply states the gap between its events in this header.
pub const PROBE_GAP_HEADER: &str = "x-chatticus-gap-ms";
/// The route needs no credential, so a request must not hold a Lambda execution for long.
pub const MAX_PROBE_GAP_MS: u64 = 400;

/// The code is in the fragment, which no browser and no link preview sends to a server.
pub fn sign_in_link(origin: &str, tenant: &TenantId, code: &str) -> String {
    format!("{origin}/sign-in#{tenant}.{code}")
}

/// What the built-in site is served under, at the edge and by `dev`. `files` is the origin of the attachments.
pub fn content_security_policy(files: &str) -> String {
    format!(
        "default-src 'self'; connect-src 'self' {files}; img-src 'self' {files}; \
         object-src 'none'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    )
}

keywords!(
    /// Ranks workers, cheapest first.
    CostClass, "a cost class", { Function = "function", Local = "local", Ec2 = "ec2", Fargate = "fargate" }
);

keywords!(
    /// `model` means that the worker has a model endpoint of its own.
    Capability, "a capability", { Cpu = "cpu", Computer = "computer", Model = "model" }
);

wire! {
    pub struct Health {
        pub status: String,
        pub environment: String,
        /// The SHA-256 of the executable that answered.
        pub build_id: String,
        /// Names the settings in force. There are none until the first deploy has finished.
        pub settings_id: Option<String>,
    }

    pub struct StreamProbeQuery {
        /// The time between the two events, up to 400. Default: 10.
        pub gap_ms: Option<u64>,
    }

    /// The body of every error reply.
    pub struct Problem {
        pub code: String,
        pub message: String,
    }

    pub struct Empty {}

    pub struct List<T> {
        pub items: Vec<T>,
    }

    /// A short-lived address that needs no other credential, and the headers to send to it.
    pub struct SignedRequest {
        pub url: String,
        pub headers: BTreeMap<String, String>,
    }

    pub struct Person {
        pub tenant: TenantId,
        pub slug: Slug,
        pub email: Email,
    }

    pub struct Enrolment {
        #[serde(flatten)]
        pub code: Code,
        /// To paste into a shell on the machine.
        pub script: String,
    }

    pub struct WorkerProfile {
        pub name: String,
        pub version: String,
        pub protocol: u32,
        pub cost_class: CostClass,
        pub capabilities: Vec<Capability>,
    }

    pub struct WorkerCredentials {
        pub worker_id: String,
        pub token: String,
    }

    pub struct Heartbeat {
        #[serde(flatten)]
        pub profile: WorkerProfile,
        /// Given by a worker that has room for a job.
        pub claim: Option<ClaimSecret>,
        pub hosting: Option<HostReport>,
        /// The timeout of the worker's own model, if it has one.
        pub model_timeout_seconds: Option<u32>,
    }

    pub struct HeartbeatReply {
        pub worker_id: String,
        /// The pace at rest.
        pub next_in_seconds: u64,
        /// A quicker one, while there is work or soon may be.
        pub soon_in_ms: Option<u64>,
        pub job: Option<Assignment>,
        pub computer: Option<Lease>,
        #[serde(default)]
        pub errands: Vec<PendingErrand>,
    }
}

impl WorkerProfile {
    /// A worker of this release.
    pub fn new(name: String, cost_class: CostClass) -> Self {
        let version = env!("CARGO_PKG_VERSION").to_owned();
        Self { name, version, protocol: WORKER_PROTOCOL, cost_class, capabilities: vec![Capability::Cpu] }
    }
}
