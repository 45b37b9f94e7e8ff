//! Calls the `admin` function, so that the store's logic exists once and the operator needs no key of ours.

use std::time::Duration;

use anyhow::anyhow;
use backon::{ExponentialBuilder, Retryable};
use chatticus_protocol::admin::{Reply, Request};
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Aws, Doing};
use crate::failure::refused;

const PASSING_FAULTS: &[&str] = &[
    // A new role's rights take seconds to reach DynamoDB.
    "unhandled error (AccessDeniedException)",
    // An import or a removal can outrun one partition.
    "ProvisionedThroughputExceeded",
    "ThrottlingException",
    // All of the account's Lambda executions are in use.
    "TooManyRequestsException",
    // An image function takes up to two minutes to wake.
    "ResourceNotReady",
    "CodeArtifactUserPending",
    "ResourceConflict",
];

impl Aws {
    pub async fn admin<T: DeserializeOwned>(&self, function: &str, request: &Request) -> anyhow::Result<T> {
        let lambda = self.client(aws_sdk_lambda::Client::new);
        let payload = serde_json::to_vec(request)?;
        let invoke = async || {
            let reply = lambda.invoke().function_name(function).payload(payload.clone().into()).send().await;
            let reply = reply.doing("call the admin function")?;
            let body: Value = serde_json::from_slice(reply.payload().map_or(&[], AsRef::as_ref)).unwrap_or_default();
            match reply.function_error {
                Some(_)
                    if body["errorMessage"].as_str().is_some_and(|message| {
                        message.contains("unknown variant") || message.contains("unknown field")
                    }) =>
                {
                    Err(other_version())
                }
                Some(_) => Err(anyhow!(
                    "the admin function failed: {}",
                    body["errorMessage"].as_str().unwrap_or("no reason given")
                )),
                None => Ok(body),
            }
        };
        let backoff = ExponentialBuilder::new().with_max_delay(Duration::from_secs(10)).with_max_times(15);
        let is_passing = |error: &anyhow::Error| PASSING_FAULTS.iter().any(|fault| error.to_string().contains(fault));
        opened(invoke.retry(backoff).when(is_passing).await?)
    }
}

/// The result in a reply, or its refusal.
pub fn opened<T: DeserializeOwned>(reply: Value) -> anyhow::Result<T> {
    match serde_json::from_value(reply) {
        Ok(Reply::Done(result)) => Ok(result),
        Ok(Reply::Refused { message, hint }) => Err(refused(message, hint)),
        Err(_) => Err(other_version()),
    }
}

fn other_version() -> anyhow::Error {
    refused("the admin function is of another version than this chatticusctl", "deploy with this version first")
}
