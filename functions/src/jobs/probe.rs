//! The job with which a deploy checks that a turn can run. It takes a turn's path, through the timer, the queue, the
//! worker function and the gateway, but it belongs to a built-in tenant and appends no row.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use chatticus_protocol::admin::ProbeStatus;
use chatticus_protocol::chat::Gate;
use chatticus_protocol::identity::TenantId;
use chatticus_protocol::text::Id;
use serde::{Deserialize, Serialize};

use super::{Job, Task};
use crate::plane::{ControlPlane, Member};
use crate::store::{Record, retrying};

/// The result of a probe that has ended.
#[derive(Serialize, Deserialize)]
pub struct ProbeRow {
    status: ProbeStatus,
}

impl Record for ProbeRow {
    const KIND: &str = "probe";
    const LIFETIME: Option<Duration> = Some(Duration::from_hours(1));
}

impl ProbeRow {
    pub fn from_ended_job(job: &Job, failure_reason: Option<&str>) -> Self {
        let attempts = &job.progress.model_attempts;
        let status = match (attempts.answered_by.clone(), failure_reason) {
            (Some(model), None) => {
                let failures = attempts.demoted.iter().filter(|failure| failure.model != model).cloned().collect();
                ProbeStatus::Answered { model, failures }
            }
            (_, reason) => {
                ProbeStatus::Failed { reason: reason.unwrap_or("No model's answer was recorded.").to_owned() }
            }
        };
        Self { status }
    }
}

/// Starts the probe `id` unless it has been started, and returns its status.
pub async fn run_probe(plane: &Arc<ControlPlane>, id: &Id) -> anyhow::Result<ProbeStatus> {
    let tenant = plane.store.tenant(&TenantId::probe()).await?.context("the probe's tenant is missing")?.settings;
    let context = Member { plane: plane.clone(), user: tenant.owner.clone(), tenant };
    let (task, channel_id, records) = (Task::Probe { id: id.clone() }, Id::first(), context.own());
    retrying(|| async {
        // One transaction deletes the job and writes its result, so reading them in this order misses neither.
        if let Some(job) = records.find::<Job>(&task.job_id(&channel_id)).await? {
            return Ok(if job.waits_for(Gate::Capacity) { ProbeStatus::Queued } else { ProbeStatus::Running });
        }
        if let Some(result) = records.all::<ProbeRow>(id.as_str()).await?.pop() {
            return Ok(result.row.status);
        }
        context.welcome().await?;
        let mut edit = context.edit(&channel_id).await?;
        edit.open_job(task.clone())?;
        edit.commit().await.map(|_| ProbeStatus::Running)
    })
    .await
}
