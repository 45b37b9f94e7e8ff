//! Whether a deployed function is there, and can be invoked.

use aws_sdk_lambda::Client;
use aws_sdk_lambda::error::ProvideErrorMetadata;
use aws_sdk_lambda::types::State;

use super::{Aws, Doing};

impl Aws {
    /// What is wrong with the function, as the end of a sentence. An inactive one is fine: a call wakes it.
    pub async fn find_function_problem(&self, name: &str) -> anyhow::Result<Option<String>> {
        let function = match self.client(Client::new).get_function().function_name(name).send().await {
            Err(error) if error.code() == Some("ResourceNotFoundException") => {
                return Ok(Some("is missing".to_owned()));
            }
            reply => reply.doing(format_args!("read the function {name}"))?,
        };
        if function.concurrency().and_then(|concurrency| concurrency.reserved_concurrent_executions) == Some(0) {
            return Ok(Some("is throttled, with a reserved concurrency of 0".to_owned()));
        }
        let failed = function.configuration.filter(|configuration| configuration.state == Some(State::Failed));
        Ok(failed.map(|it| format!("has failed: {}", it.state_reason().unwrap_or("Lambda gives no reason"))))
    }
}
