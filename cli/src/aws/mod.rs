//! Every call that the CLI makes to an environment's account.

mod account;
pub mod admin;
pub mod agreements;
pub mod buckets;
pub mod change_sets;
mod computers;
pub mod drift;
mod errors;
pub mod events;
mod functions;
mod identity;
pub mod images;
mod layers;
pub mod logs;
pub mod parameters;
mod poll;
pub mod stacks;
mod tables;
mod zones;

use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use aws_config::identity::IdentityCache;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_config::{Region, SdkConfig};
use aws_sdk_sts::config::Credentials;
use axum::http::Extensions;
use chatticus_protocol::http::Http;
use chatticus_stacks::config::{Environment, Target};
use chatticus_stacks::names::Names;
pub use errors::{Doing, SCP_HINT, SCP_MARKER, is_permanent, is_scp_denial, skip_scp_denial};
use reqwest::Url;

use self::stacks::CloudFormation;
use crate::failure::bad_input;
use crate::sandbox::{Sandbox, SandboxOptions};

/// One environment's way into AWS. Clients are made when first used.
pub struct Aws {
    pub environment: Environment,
    pub names: Names,
    /// Where every request goes when it is not to AWS itself.
    pub endpoint: Option<Url>,
    pub config: SdkConfig,
    caller: tokio::sync::OnceCell<String>,
    cloudformation: OnceLock<CloudFormation>,
    s3: OnceLock<aws_sdk_s3::Client>,
    /// The others, by their type. Each has its own connections, which are worth keeping.
    clients: Arc<Mutex<Extensions>>,
    http: OnceLock<Http>,
}

impl Aws {
    /// Starts the sandbox if that is the target. Nothing is sent yet.
    pub async fn connect(environment: &Environment) -> anyhow::Result<Self> {
        let retries = RetryConfig::standard()
            .with_max_attempts(10)
            .with_initial_backoff(Duration::from_millis(100))
            .with_max_backoff(Duration::from_secs(5));
        let timeouts = TimeoutConfig::builder().connect_timeout(Duration::from_secs(3));
        let mut loader = aws_config::from_env()
            .region(Region::new(environment.region.to_string()))
            .retry_config(retries)
            .identity_cache(IdentityCache::lazy().load_timeout(Duration::from_mins(1)).build())
            .timeout_config(timeouts.operation_attempt_timeout(Duration::from_secs(90)).build());
        match environment.target {
            Target::Aws => identity::check_profile().await?,
            Target::Local => {
                let cause = format!("`{}` has `target: local`, so nothing of it is deployed", environment.name);
                return Err(bad_input(cause, "`chatticusctl dev` serves it"));
            }
            Target::Sandbox => {
                // A plain client, so that no proxy setting can take the sandbox's traffic off this machine.
                loader = loader
                    .endpoint_url(Sandbox::of_project()?.start(&SandboxOptions::default())?.endpoint)
                    .credentials_provider(Credentials::new("test", "test", None, None, "the sandbox"))
                    .http_client(aws_smithy_http_client::Builder::new().build_http())
                    .use_fips(false)
                    .use_dual_stack(false);
            }
        }
        let config = loader.load().await;
        let endpoint = config.endpoint_url().map(Url::parse).transpose();
        let endpoint = endpoint
            .map_err(|error| bad_input(format!("AWS_ENDPOINT_URL is not a URL: {error}"), "correct or unset it"))?;
        Ok(Self {
            environment: environment.clone(),
            names: environment.names(),
            endpoint,
            config,
            caller: Default::default(),
            cloudformation: OnceLock::new(),
            s3: OnceLock::new(),
            clients: Arc::default(),
            http: OnceLock::new(),
        })
    }

    /// The same connection, for the environment as it is after an edit of its tenants.
    pub fn with_environment(&self, environment: &Environment) -> Self {
        Self {
            environment: environment.clone(),
            names: self.names.clone(),
            endpoint: self.endpoint.clone(),
            config: self.config.clone(),
            caller: self.caller.clone(),
            cloudformation: OnceLock::new(),
            s3: self.s3.clone(),
            clients: self.clients.clone(),
            http: self.http.clone(),
        }
    }

    fn client<C: Clone + Send + Sync + 'static>(&self, new: fn(&SdkConfig) -> C) -> C {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        clients.get_or_insert_with(|| new(&self.config)).clone()
    }

    /// For the front door, and for signed URLs.
    pub fn http(&self) -> anyhow::Result<&Http> {
        match self.http.get() {
            Some(http) => Ok(http),
            None => Ok(Http::new(self.endpoint.clone()).map(|http| self.http.get_or_init(|| http))?),
        }
    }

    /// An address of the environment, as a person on this machine can open it.
    pub fn browser_url(&self, url: &str) -> String {
        match (&self.endpoint, self.environment.target) {
            (Some(endpoint), Target::Sandbox) => crate::sandbox::browser_url(url, endpoint),
            _ => url.to_owned(),
        }
    }
}
