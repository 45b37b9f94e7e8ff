//! The control plane as it runs on AWS. A client is made when it is needed, so that a cold start pays for none.

mod dynamodb;
mod files;
mod schedules;
mod tasks;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::Context;
use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_sdk_lambda::types::InvocationType;
use chatticus_protocol::http::initialize_tls;
use chatticus_protocol::jobs::WakeUp;
use chatticus_protocol::settings::Cloud;
use chatticus_protocol::text::Id;
use chatticus_protocol::variables;
use tokio::sync::OnceCell;

use self::files::Buckets;
use self::schedules::Schedules;
use crate::platform::{Alarm, Launch, Platform};
use crate::store::{Store, Tables};
use crate::{ControlPlane, variable};

/// A new value of a secret is in use within this.
const SECRET_LIFETIME: Duration = Duration::from_mins(1);

struct Aws {
    config: SdkConfig,
    /// Its ARN.
    worker: String,
    schedules: Schedules,
    secrets_path: String,
    secrets: Mutex<HashMap<String, (Instant, String)>>,
    lambda: std::sync::OnceLock<aws_sdk_lambda::Client>,
    concurrency: OnceCell<usize>,
}

pub async fn control_plane() -> anyhow::Result<Arc<ControlPlane>> {
    initialize_tls()?;
    // Without a timeout, a stalled connection would bill until the function's own.
    let timeouts = TimeoutConfig::builder().operation_attempt_timeout(Duration::from_secs(5)).build();
    let retries = RetryConfig::standard().with_initial_backoff(Duration::from_millis(50)).with_max_attempts(5);
    let config = aws_config::from_env().timeout_config(timeouts).retry_config(retries).load().await;
    let tables = Tables {
        transcript: variable(variables::TRANSCRIPT_TABLE)?,
        registry: variable(variables::REGISTRY_TABLE)?,
        live: variable(variables::LIVE_TABLE)?,
    };
    let worker = variable(variables::WORKER_FUNCTION)?;
    let timer = variable(variables::TIMER_FUNCTION).or_else(|_| variable("AWS_LAMBDA_FUNCTION_NAME"))?;
    let functions = worker.rsplit_once(':').context("the worker's ARN is not one")?.0;
    Ok(Arc::new(ControlPlane {
        store: Store::new(dynamodb::build_client(&config), tables),
        files: Box::new(Buckets::new(&config)?),
        platform: Box::new(Aws {
            schedules: Schedules::new(&config, format!("{functions}:{timer}"))?,
            secrets_path: variable(variables::SECRETS_PATH)?,
            secrets: Mutex::default(),
            lambda: Default::default(),
            concurrency: OnceCell::new(),
            worker,
            config,
        }),
        is_local: false,
        speed: 1,
    }))
}

impl Aws {
    fn lambda(&self) -> &aws_sdk_lambda::Client {
        self.lambda.get_or_init(|| aws_sdk_lambda::Client::new(&self.config))
    }
}

#[async_trait]
impl Platform for Aws {
    async fn wake_worker(&self, wake_up: &WakeUp) -> anyhow::Result<()> {
        let invocation = self.lambda().invoke().function_name(&self.worker).invocation_type(InvocationType::Event);
        Ok(invocation.payload(serde_json::to_vec(wake_up)?.into()).send().await.map(drop)?)
    }

    async fn concurrency(&self) -> anyhow::Result<usize> {
        let ask = async || {
            let limits =
                self.lambda().get_account_settings().send().await?.account_limit.context("Lambda gave no limits")?;
            anyhow::Ok(limits.unreserved_concurrent_executions.unwrap_or(limits.concurrent_executions).try_into()?)
        };
        self.concurrency.get_or_try_init(ask).await.copied()
    }

    async fn arm(&self, alarm: &Alarm) -> anyhow::Result<()> {
        self.schedules.create(alarm).await
    }

    async fn disarm(&self, name: &Id) -> anyhow::Result<()> {
        self.schedules.delete(name).await
    }

    async fn secret(&self, name: &str) -> anyhow::Result<Option<String>> {
        let known = self.secrets.lock().ok().and_then(|secrets| secrets.get(name).cloned());
        if let Some((_, value)) = known.filter(|(read, _)| read.elapsed() < SECRET_LIFETIME) {
            return Ok(Some(value));
        }
        let request =
            aws_sdk_ssm::Client::new(&self.config).get_parameter().name(format!("{}{name}", self.secrets_path));
        let value = match request.with_decryption(true).send().await {
            Err(error) if error.as_service_error().is_some_and(|error| error.is_parameter_not_found()) => None,
            reply => reply?.parameter.and_then(|parameter| parameter.value),
        };
        if let (Some(value), Ok(mut secrets)) = (&value, self.secrets.lock()) {
            secrets.insert(name.to_owned(), (Instant::now(), value.clone()));
        }
        Ok(value)
    }

    async fn start_computer(&self, cloud: &Cloud, launch: &Launch) -> anyhow::Result<String> {
        tasks::start(&aws_sdk_ecs::Client::new(&self.config), cloud, launch).await
    }

    async fn computer_ending(&self, cloud: &Cloud, task: &str) -> anyhow::Result<Option<String>> {
        tasks::ending(&aws_sdk_ecs::Client::new(&self.config), cloud, task).await
    }

    async fn stop_computer(&self, cloud: &Cloud, launch_id: &Id, reason: &str) -> anyhow::Result<()> {
        tasks::stop(&aws_sdk_ecs::Client::new(&self.config), cloud, launch_id, reason).await
    }

    async fn aws(&self) -> &SdkConfig {
        &self.config
    }
}
