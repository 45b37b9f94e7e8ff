//! Turns the SDK's errors into one message that names the cause and the next step.

use std::error::Error;

use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};

use crate::failure::{Failure, refused};
use crate::output::note;

const EXPIRED: [&str; 3] = ["ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired"];
const REJECTED: [&str; 5] = [
    "InvalidClientTokenId",
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "UnrecognizedClientException",
    "InvalidToken",
];
const SIGN_IN: &str = "sign in with `aws login` or `aws sso login`, or set AWS_PROFILE";

/// Both an explicit and an implicit denial have these words.
pub const SCP_MARKER: &str = "service control policy";
pub const SCP_HINT: &str = "a service control policy (SCP) binds every credential of the account. If the account is \
    limited to one region, as those from AWS's new sign-up flow are, set `region` to that one. Otherwise check the \
    account's spend limit, or ask the organization's administrator to allow the action";

/// Marks an error that asking again cannot cure.
#[derive(Debug, thiserror::Error)]
#[error("{operation}")]
struct Permanent {
    operation: String,
    is_scp_denial: bool,
}

pub fn is_scp_denial(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Permanent>().is_some_and(|error| error.is_scp_denial)
}

/// For a call that a command can do without: a denial by a service control policy becomes a warning and `None`.
pub fn skip_scp_denial<T>(result: anyhow::Result<T>) -> anyhow::Result<Option<T>> {
    match result {
        Err(error) if is_scp_denial(&error) => {
            note(format_args!("warning: {error:#}"));
            Ok(None)
        }
        result => result.map(Some),
    }
}

pub fn is_permanent(error: &anyhow::Error) -> bool {
    error.downcast_ref::<Permanent>().is_some()
}

pub trait Doing<T> {
    /// `what` completes "cannot …".
    fn doing(self, what: impl std::fmt::Display) -> anyhow::Result<T>;
}

impl<T, E: ProvideErrorMetadata + Error + 'static, R: std::fmt::Debug> Doing<T> for Result<T, SdkError<E, R>> {
    fn doing(self, what: impl std::fmt::Display) -> anyhow::Result<T> {
        self.map_err(|error| explain(&error, format!("cannot {what}")))
    }
}

fn explain<E: ProvideErrorMetadata + Error + 'static, R: std::fmt::Debug>(
    error: &SdkError<E, R>,
    what: String,
) -> anyhow::Error {
    let permanent = |cause: String, hint: &str| {
        anyhow::Error::new(Failure { message: cause, hint: hint.to_owned(), exit_code: 1 })
            .context(Permanent { operation: what.clone(), is_scp_denial: hint == SCP_HINT })
    };
    let causes: Vec<String> =
        std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string).collect();
    let last_cause = causes.last().cloned().unwrap_or_else(|| error.to_string());
    let said = format!("{} ({})", error.message().unwrap_or(&last_cause), error.code().unwrap_or("no error code"));
    match error.code() {
        Some(_) if said.contains(SCP_MARKER) => {
            permanent(format!("a service control policy denies it: {said}"), SCP_HINT)
        }
        Some(code) if EXPIRED.contains(&code) => permanent("the AWS credentials have expired".to_owned(), SIGN_IN),
        Some(code) if REJECTED.contains(&code) => permanent(format!("AWS rejects the credentials: {said}"), SIGN_IN),
        Some(code) if code.starts_with("AccessDenied") => {
            permanent(said, "use credentials that may do this; docs/deploy.md lists what a deploy needs")
        }
        _ if error.as_service_error().is_some() => anyhow::anyhow!("{what}: {said}"),
        _ if causes.iter().any(|cause| cause.contains("no credentials found")) => {
            permanent("there are no AWS credentials".to_owned(), SIGN_IN)
        }
        _ if causes.iter().any(|cause| cause.contains("credential") || cause.contains("identity resolver")) => {
            permanent(format!("the AWS credentials cannot be loaded: {last_cause}"), SIGN_IN)
        }
        _ => refused(
            format!("{what}: no answer from AWS: {last_cause}"),
            "check the network, and AWS_ENDPOINT_URL if it is set",
        ),
    }
}
