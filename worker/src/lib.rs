//! A Chatticus worker. It pulls: it needs no AWS credentials and opens no port.
//!
//! The function and a resident worker, at home or in the cloud, differ only in how they come by a job.

mod answer;
mod chores;
mod hosting;
mod identity;
mod job;
mod prompt;
pub mod resident;
mod tenancy;
mod tools;
mod turn;

use std::time::Duration;

use anyhow::ensure;
pub use chatticus_models::Server;
use chatticus_protocol::client::Client;
use chatticus_protocol::http::{Http, is_loopback};
use chatticus_protocol::identity::TenantId;
use chatticus_protocol::jobs::{Claim, ClaimSecret, WakeUp};
use chatticus_protocol::model::MAX_DEPLOYED_TIMEOUT_SECONDS;
use chatticus_protocol::routes::Route;
use reqwest::Url;
use tokio::time::Instant;

pub use crate::job::OwnModel;
use crate::job::{Job, Means};

/// The function's timeout of 15 minutes, less a margin. A job is requeued when its next answer might not fit in this.
pub const INVOCATION_TIME_LIMIT: Duration = Duration::from_secs(MAX_DEPLOYED_TIMEOUT_SECONDS as u64);
/// A wake-up is worth nothing after this.
const CLAIM_PATIENCE: Duration = Duration::from_secs(20);

/// An `endpoint` on another host is ignored: AWS_ENDPOINT_URL may be set for somebody else's storage service.
pub fn connect(url: &Url, endpoint: Option<Url>, tenant: TenantId) -> anyhow::Result<Client> {
    let is_plain = url.scheme() != "https";
    ensure!(!is_plain || is_loopback(url), "{url} would carry the token in the clear: use its https address");
    let http = if is_plain { Http::on_loopback()? } else { Http::new(endpoint.filter(is_loopback))? };
    Ok(Client { http, origin: url.origin().ascii_serialization().parse()?, tenant, secret: String::new() })
}

fn new_secret() -> anyhow::Result<ClaimSecret> {
    chatticus_protocol::random_hex().try_into().map_err(anyhow::Error::msg)
}

/// One invocation of the function: one job, or as much of it as there is time for. It runs nothing on this machine.
pub async fn run_woken(client: &Client, wake_up: WakeUp, time_limit: Duration) -> anyhow::Result<()> {
    let means = Means { invocation_deadline: Some(Instant::now() + time_limit), ..Means::default() };
    let (client, secret) = (Client { tenant: wake_up.tenant, ..client.with_secret(wake_up.ticket) }, new_secret()?);
    match client.to(Route::ClaimJob).json(&Claim { secret: secret.clone() }).send(CLAIM_PATIENCE).await {
        // A second delivery, or a job that was stopped.
        Err(error) if error.code() == Some("unauthorized") => Ok(()),
        assignment => {
            Job::run(&client, &secret, assignment?, means, std::future::pending()).await;
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_goes_only_to_the_site_or_to_this_machine() {
        let destination = |site: &str, endpoint: &str| {
            let client = connect(&site.parse().unwrap(), endpoint.parse().ok(), "home".parse().unwrap())?;
            anyhow::Ok(client.http.request(reqwest::Method::POST, &client.origin).build()?.url().to_string())
        };
        assert_eq!(destination("https://site.example", "https://storage.example").unwrap(), "https://site.example/");
        assert_eq!(destination("https://site.example", "http://127.0.0.1:4566").unwrap(), "http://127.0.0.1:4566/");
        assert_eq!(destination("http://127.0.0.1:80/", "http://127.0.0.1:4566").unwrap(), "http://127.0.0.1/");
        assert!(destination("http://site.example", "").is_err());
    }
}
