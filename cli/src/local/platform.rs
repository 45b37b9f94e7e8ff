//! What stands in for Lambda, Scheduler and SSM: tasks of this process, and files.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use anyhow::Context;
use async_trait::async_trait;
use aws_config::SdkConfig;
use chatticus_functions::platform::{Alarm, Launch, Platform};
use chatticus_functions::{ControlPlane, now_ms, timer};
use chatticus_protocol::client::Client;
use chatticus_protocol::http::Http;
use chatticus_protocol::jobs::WakeUp;
use chatticus_protocol::settings::Cloud;
use chatticus_protocol::text::Id;
use chatticus_worker::{INVOCATION_TIME_LIMIT, run_woken};
use tokio::sync::OnceCell;
use tokio::task::AbortHandle;

use super::Local;
use crate::output::note;

/// A sleep does not count the time that the machine was suspended, so the clock is looked at this often.
const LONGEST_SLEEP_MS: i64 = 30_000;

pub struct InProcess {
    pub local: Local,
    pub plane: Weak<ControlPlane>,
    pub http: Http,
    pub concurrency: usize,
    pub region: String,
    pub alarms: Arc<Mutex<HashMap<Id, AbortHandle>>>,
    pub aws: OnceCell<SdkConfig>,
}

fn report(outcome: anyhow::Result<()>) {
    outcome.unwrap_or_else(|error| note(format_args!("ERROR {error:#}")));
}

#[async_trait]
impl Platform for InProcess {
    async fn wake_worker(&self, wake_up: &WakeUp) -> anyhow::Result<()> {
        let (wake_up, speed) = (wake_up.clone(), self.plane.upgrade().context("`dev` is stopping")?.speed);
        let client = Client {
            http: self.http.clone(),
            origin: wake_up.url.parse()?,
            tenant: wake_up.tenant.clone(),
            secret: String::new(),
        };
        tokio::spawn(async move { report(run_woken(&client, wake_up, INVOCATION_TIME_LIMIT / speed).await) });
        Ok(())
    }

    async fn concurrency(&self) -> anyhow::Result<usize> {
        Ok(self.concurrency)
    }

    async fn arm(&self, alarm: &Alarm) -> anyhow::Result<()> {
        let (plane, alarms, alarm) =
            (self.plane.upgrade().context("`dev` is stopping")?, self.alarms.clone(), alarm.clone());
        let Ok(mut armed) = self.alarms.lock() else { return Ok(()) };
        armed.entry(alarm.watch.name.clone()).or_insert_with(|| {
            let ring = async move {
                while let left @ 1.. = alarm.watch.at - now_ms() {
                    tokio::time::sleep(Duration::from_millis(left.min(LONGEST_SLEEP_MS).unsigned_abs())).await;
                }
                // From here on it cannot be disarmed, as on AWS.
                let _ = alarms.lock().map(|mut alarms| alarms.remove(&alarm.watch.name));
                report(timer::ring(&plane, alarm).await);
            };
            tokio::spawn(ring).abort_handle()
        });
        Ok(())
    }

    async fn disarm(&self, name: &Id) -> anyhow::Result<()> {
        let _ = self.alarms.lock().map(|mut alarms| alarms.remove(name).inspect(AbortHandle::abort));
        Ok(())
    }

    async fn secret(&self, name: &str) -> anyhow::Result<Option<String>> {
        self.local.secret(name)
    }

    async fn start_computer(&self, _: &Cloud, _: &Launch) -> anyhow::Result<String> {
        anyhow::bail!("`dev` has no cloud computers")
    }

    async fn computer_ending(&self, _: &Cloud, _: &str) -> anyhow::Result<Option<String>> {
        anyhow::bail!("`dev` has no cloud computers")
    }

    async fn stop_computer(&self, _: &Cloud, _: &Id, _: &str) -> anyhow::Result<()> {
        anyhow::bail!("`dev` has no cloud computers")
    }

    /// Only a Bedrock model in the file gets here.
    async fn aws(&self) -> &SdkConfig {
        self.aws
            .get_or_init(|| aws_config::from_env().region(aws_config::Region::new(self.region.clone())).load())
            .await
    }
}
