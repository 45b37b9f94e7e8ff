//! The AWS Marketplace agreement of a Bedrock model.
//!
//! The request is signed here, because Bedrock's SDK crate would add a minute to every first build for this one call.

use std::time::{Duration, SystemTime};

use anyhow::{Context, bail};
use aws_config::SdkConfig;
use aws_sdk_sts::config::ProvideCredentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use chatticus_protocol::client::send_retrying_throttles;
use chatticus_protocol::http::Http;
use chatticus_protocol::settings::{Model, Provider};
use reqwest::{Method, Url};
use serde::Deserialize;
use serde_json::Value;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Agreement {
    pub status: AgreementStatus,
    pub error_message: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum AgreementStatus {
    Available,
    Pending,
    NotAvailable,
    Error,
}

/// The foundation model behind `model`, without an inference profile's prefix. Nothing for Amazon's own models, which
/// need no agreement, nor for an ARN or another endpoint, which do not say what is behind them.
pub fn get_marketplace_model_id(model: &Model) -> Option<&str> {
    const PROFILE_PREFIXES: [&str; 7] = ["global.", "us.", "eu.", "apac.", "jp.", "au.", "ca."];
    let id = PROFILE_PREFIXES.iter().find_map(|prefix| model.model.strip_prefix(prefix)).unwrap_or(&model.model);
    let is_on_bedrock = model.provider == Provider::Bedrock && model.base_url.is_none();
    (is_on_bedrock && !id.starts_with("amazon.") && !id.starts_with("arn:")).then_some(id)
}

/// Calls GetFoundationModelAvailability.
pub async fn get_agreement(config: &SdkConfig, model_id: &str) -> anyhow::Result<Agreement> {
    let region = config.region().context("there is no region")?.as_ref();
    let encoded_id = model_id.replace(':', "%3A");
    let url: Url =
        format!("https://bedrock.{region}.amazonaws.com/foundation-model-availability/{encoded_id}").parse()?;
    let credentials = config.credentials_provider().context("there are no AWS credentials")?;
    let identity = credentials.provide_credentials().await?.into();
    let parameters = SigningParams::builder().identity(&identity).region(region).name("bedrock");
    let parameters = parameters.time(SystemTime::now()).settings(SigningSettings::default()).build()?;
    let signable = SignableRequest::new("GET", url.as_str(), std::iter::empty(), SignableBody::Bytes(&[]))?;
    let (signature, _) = sign(signable, &parameters.into())?.into_parts();

    let http = Http::new(config.endpoint_url().map(Url::parse).transpose()?)?;
    let request = http.request(Method::GET, &url).timeout(REQUEST_TIMEOUT);
    let request = signature.headers().fold(request, |request, (name, value)| request.header(name, value));
    let response = send_retrying_throttles(request).await?;
    let (status, mut body) = (response.status(), response.json::<Value>().await.unwrap_or_default());
    if !status.is_success() {
        let message = body["message"].as_str().or(body["Message"].as_str()).unwrap_or("no reason given");
        bail!("GetFoundationModelAvailability answered {status}: {message}");
    }
    let agreement = body.get_mut("agreementAvailability").map(Value::take).unwrap_or_default();
    serde_json::from_value(agreement).context("GetFoundationModelAvailability gave no agreement status")
}
