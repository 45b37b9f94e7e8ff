//! The releases that passed the front door, newest first. It is a log for `rollback` and `gc`, not deploy state.

use anyhow::Context;
use chatticus_stacks::names::RELEASES_KEY;
use chatticus_stacks::plan::Goal;
use chatticus_stacks::release::{Digest, Release};
use chatticus_stacks::stack::{Stack, StackName};
use serde::{Deserialize, Serialize};

use crate::aws::Aws;
use crate::stored;

const KEPT_RELEASES: usize = 10;

#[derive(Default, Serialize, Deserialize)]
pub struct History {
    pub releases: Vec<Entry>,
    /// Why the last probe or streaming check failed, until one passes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verification_error: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    /// Of the [`Record`], which is a blob.
    pub id: Digest,
    /// Of the release's artifacts alone.
    pub release: Digest,
    pub deployed_at: jiff::Timestamp,
    /// Names the code, the stacks and the models that passed the probe and the streaming check.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub verified_id: Option<Digest>,
}

/// A release, and the templates that belong with its code and its site.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub release: Release,
    pub stacks: Vec<Stack>,
    /// Where it was served.
    pub url: String,
}

impl History {
    pub async fn read(aws: &Aws) -> anyhow::Result<Self> {
        Ok(aws.artifacts().document(RELEASES_KEY).await?.contents)
    }

    /// A change of config alone updates the newest entry, so that it never pushes a release out.
    pub async fn record(&self, aws: &Aws, goal: &Goal, url: String, verified_id: Digest) -> anyhow::Result<()> {
        let stacks = [StackName::Api, StackName::Edge].iter().filter_map(|name| goal.stack(name)).cloned().collect();
        let bytes = stored::encode(&Record { release: goal.release.clone(), stacks, url })?;
        let entry = Entry {
            id: Digest::of(&bytes),
            release: goal.release.id(),
            deployed_at: jiff::Timestamp::now(),
            verified_id: Some(verified_id),
        };
        let is_recorded = |newest: &Entry| newest.id == entry.id && newest.verified_id == entry.verified_id;
        if self.releases.first().is_some_and(is_recorded) {
            return Ok(());
        }
        aws.artifacts().put(&entry.id.key(), bytes).await?;
        Self::update(aws, |releases| {
            releases.retain(|older| older.release != entry.release);
            releases.insert(0, entry.clone());
            releases.truncate(KEPT_RELEASES);
        })
        .await
    }

    pub async fn set_verification_error(aws: &Aws, error: Option<String>) -> anyhow::Result<()> {
        aws.artifacts().update(RELEASES_KEY, |history: &mut Self| history.verification_error = error.clone()).await
    }

    pub async fn update(aws: &Aws, change: impl Fn(&mut Vec<Entry>)) -> anyhow::Result<()> {
        aws.artifacts().update(RELEASES_KEY, |history: &mut Self| change(&mut history.releases)).await
    }
}

impl Entry {
    pub async fn read(&self, aws: &Aws) -> anyhow::Result<Record> {
        let name = format!("the record of release {}", self.release.short());
        let found = aws.artifacts().get(&self.id.key()).await?.filter(|(bytes, _)| Digest::of(bytes) == self.id);
        stored::decode(&name, &found.with_context(|| format!("{name} is missing or damaged"))?.0)
    }
}
