//! The DynamoDB client.

use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::config::Builder;
use aws_sdk_dynamodb::config::interceptors::InterceptorContext;
use aws_sdk_dynamodb::config::retry::{ClassifyRetry, RetryAction};
use serde_json::Value;

/// Nothing was written, but the SDK retries neither. A plain put, update or delete gets the first when a transaction
/// holds its item. A repeated transaction gets the second while its first attempt is still running.
const RETRYABLE_ERRORS: [&str; 2] = ["#TransactionConflictException", "#TransactionInProgressException"];

pub fn build_client(config: &SdkConfig) -> Client {
    Client::from_conf(Builder::from(config).retry_classifier(TransactionErrorClassifier).build())
}

#[derive(Debug)]
struct TransactionErrorClassifier;

impl ClassifyRetry for TransactionErrorClassifier {
    fn classify_retry(&self, context: &InterceptorContext) -> RetryAction {
        let error_response = context.response().filter(|response| response.status().is_client_error());
        let body = error_response.and_then(|response| serde_json::from_slice::<Value>(response.body().bytes()?).ok());
        match body.as_ref().and_then(|body| body["__type"].as_str()) {
            Some(name) if RETRYABLE_ERRORS.iter().any(|suffix| name.ends_with(suffix)) => RetryAction::server_error(),
            _ => RetryAction::NoActionIndicated,
        }
    }

    fn name(&self) -> &'static str {
        "transaction errors"
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::time::Duration;

    use aws_config::retry::RetryConfig;
    use aws_config::{BehaviorVersion, Region};
    use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider};
    use aws_sdk_dynamodb::types::AttributeValue;
    use axum::http::StatusCode;

    use super::*;

    /// Returns whether a put succeeds, and its request count, when the first two requests get `error_name`.
    async fn put_item_after_errors(error_name: &'static str) -> (bool, usize) {
        let request_count = Arc::new(AtomicUsize::new(0));
        let counter = request_count.clone();
        let handler = async move || match counter.fetch_add(1, Ordering::Relaxed) {
            0 | 1 => {
                (StatusCode::BAD_REQUEST, format!(r#"{{"__type": "com.amazonaws.dynamodb.v20120810#{error_name}"}}"#))
            }
            _ => (StatusCode::OK, "{}".to_owned()),
        };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let config = aws_config::defaults(BehaviorVersion::latest())
            .region(Region::new("us-east-1"))
            .endpoint_url(format!("http://{}", listener.local_addr().unwrap()))
            .credentials_provider(SharedCredentialsProvider::new(Credentials::new("test", "test", None, None, "test")))
            .retry_config(RetryConfig::standard().with_initial_backoff(Duration::from_millis(1)).with_max_attempts(5));
        tokio::spawn(async { axum::serve(listener, axum::Router::new().fallback(handler)).await });
        let request = build_client(&config.load().await).put_item().table_name("registry");
        let outcome = request.item("pk", AttributeValue::S("home".to_owned())).send().await;
        (outcome.is_ok(), request_count.load(Ordering::Relaxed))
    }

    #[tokio::test]
    async fn a_put_that_meets_a_transaction_is_retried_and_a_failed_condition_is_not() {
        assert_eq!(put_item_after_errors("TransactionConflictException").await, (true, 3));
        assert_eq!(put_item_after_errors("ConditionalCheckFailedException").await, (false, 1));
    }
}
