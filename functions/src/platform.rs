//! What the control plane needs beside its tables. AWS provides it, and so does `dev`.

use std::collections::BTreeMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use chatticus_protocol::api::SignedRequest;
use chatticus_protocol::identity::{Email, TenantId};
use chatticus_protocol::jobs::WakeUp;
use chatticus_protocol::settings::Cloud;
use chatticus_protocol::text::Id;
use serde::{Deserialize, Serialize};

/// A transfer only has to start within it.
pub const SIGNATURE_SECONDS: u64 = 600;
/// For a named download and the redirect to it. It is below `SIGNATURE_SECONDS`, so a cached redirect still works.
pub const DOWNLOAD_CACHE_CONTROL: &str = "private, max-age=540";

#[async_trait]
pub trait Platform: Send + Sync {
    async fn wake_worker(&self, wake_up: &WakeUp) -> anyhow::Result<()>;
    /// How many function instances may run at once.
    async fn concurrency(&self) -> anyhow::Result<usize>;
    /// Has the timer called with the alarm, once, at its time or a little after. Arming it twice is arming it once.
    async fn arm(&self, alarm: &Alarm) -> anyhow::Result<()>;
    async fn disarm(&self, name: &Id) -> anyhow::Result<()>;
    async fn secret(&self, name: &str) -> anyhow::Result<Option<String>>;
    /// Starts one task, however often it is called with the same launch. Returns its name.
    async fn start_computer(&self, cloud: &Cloud, launch: &Launch) -> anyhow::Result<String>;
    /// Why the task has stopped, if it has.
    async fn computer_ending(&self, cloud: &Cloud, task: &str) -> anyhow::Result<Option<String>>;
    async fn stop_computer(&self, cloud: &Cloud, launch_id: &Id, reason: &str) -> anyhow::Result<()>;
    /// For Bedrock.
    async fn aws(&self) -> &SdkConfig;
}

#[async_trait]
pub trait Files: Send + Sync {
    /// With a `name`, a browser saves the file and never shows it as a page.
    async fn sign_download(&self, object: &Object, name: Option<&str>) -> anyhow::Result<SignedRequest>;
    /// It takes exactly `size` bytes, and with a hash, only those that have it.
    async fn sign_upload(&self, object: &Object, size: u64, sha256: Option<&str>) -> anyhow::Result<SignedRequest>;
    async fn read(&self, object: &Object) -> anyhow::Result<Vec<u8>>;
    /// The size of each object whose key starts with that of `prefix`.
    async fn list(&self, prefix: &Object) -> anyhow::Result<BTreeMap<String, u64>>;
    async fn delete(&self, object: &Object) -> anyhow::Result<()>;
}

#[derive(Debug, Clone)]
pub struct Object {
    pub bucket: Bucket,
    pub key: String,
}

#[derive(Debug, Clone)]
pub enum Bucket {
    Artifacts,
    Attachments,
    Workspace(String),
}

pub struct Launch {
    pub id: Id,
    pub tenant: TenantId,
    pub url: String,
    pub enrolment_code: String,
}

/// What the timer is called with. It is stored in a schedule, so its form is a stored format.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Alarm {
    pub format: u32,
    #[serde(flatten)]
    pub watch: Watch,
    pub tenant: TenantId,
    pub user: Email,
    pub subject: Subject,
    /// How many times it has been put off, because looking failed.
    pub snoozes: u32,
}

/// What a row knows of the alarm that watches it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Watch {
    pub name: Id,
    pub at: i64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Job(String),
    Computer,
    Routine(Id),
}

/// A Content-Disposition under which any name stays a name.
pub fn save_as(name: &str) -> String {
    format!(
        "attachment; filename*=UTF-8''{}",
        percent_encoding::utf8_percent_encode(name, percent_encoding::NON_ALPHANUMERIC)
    )
}
