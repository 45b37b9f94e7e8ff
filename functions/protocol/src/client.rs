//! Calls to one tenant's routes, for workers and the CLI alike.

use std::fmt::Display;
use std::time::Duration;

use backon::{ExponentialBuilder, Retryable};
use eventsource_stream::Eventsource;
use futures::stream::BoxStream;
use futures::{StreamExt, TryStreamExt};
use reqwest::header::COOKIE;
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::api::{Problem, SESSION_COOKIE, SignedRequest};
use crate::http::Http;
use crate::identity::TenantId;
use crate::routes::{Credential, Route};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(45);
const THROTTLE_RETRY_TIMEOUT: Duration = Duration::from_secs(45);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(4);

#[derive(Clone)]
pub struct Client {
    pub http: Http,
    pub origin: Url,
    pub tenant: TenantId,
    /// The code, token or session.
    pub secret: String,
}

#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{}", .0.message)]
    Refused(Problem),
    /// It is worth trying again.
    #[error("{0}")]
    Passing(String),
}

impl CallError {
    pub fn code(&self) -> Option<&str> {
        match self {
            Self::Refused(problem) => Some(&problem.code),
            Self::Passing(_) => None,
        }
    }
}

/// Whether a worker must let go of its job: the control plane is away, or no longer takes its word.
pub fn is_job_lost(error: &anyhow::Error) -> bool {
    error
        .downcast_ref::<CallError>()
        .is_some_and(|error| matches!(error.code(), None | Some("unauthorized" | "suspended")))
}

/// The address is left out, since a signed one is a credential.
impl From<reqwest::Error> for CallError {
    fn from(error: reqwest::Error) -> Self {
        Self::Passing(format!("no answer: {:#}", anyhow::Error::new(error.without_url())))
    }
}

/// A request that can be sent any number of times.
pub struct Call(RequestBuilder);

impl Client {
    pub fn with_secret(&self, secret: String) -> Self {
        Self { secret, ..self.clone() }
    }

    pub fn to(&self, route: Route) -> Call {
        self.at(route, &[])
    }

    /// `values` fill the holes that follow the tenant's.
    pub fn at(&self, route: Route, values: &[&(dyn Display + Sync)]) -> Call {
        let holes = route.parameters().skip(1).zip(values);
        let path = holes.fold(route.tenant_url("", &self.tenant), |path, (name, value)| {
            path.replace(&format!("{{{name}}}"), &value.to_string())
        });
        let mut url = self.origin.clone();
        url.set_path(&path);
        let request = self.http.request(route.method().parse().unwrap_or_default(), &url);
        Call(match route.credential() {
            Some(Credential::Session) => request.header(COOKIE, format!("{SESSION_COOKIE}={}", self.secret)),
            _ => request.bearer_auth(&self.secret),
        })
    }

    /// Uploads `body`, or with none, starts a download. No credential of ours goes along.
    pub async fn transfer(&self, signed: &SignedRequest, body: Option<reqwest::Body>) -> Result<Response, CallError> {
        let url = signed.url.parse().map_err(|_| CallError::Passing("the file has no address".to_owned()))?;
        let request = match body {
            Some(body) => self.http.upload(Method::PUT, &url)?.body(body),
            None => self.http.request(Method::GET, &url),
        };
        let request = signed.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
        Ok(request.send().await?.error_for_status()?)
    }
}

impl Call {
    pub fn json(self, body: &impl Serialize) -> Self {
        Self(self.0.json(body))
    }

    pub fn query(self, query: &impl Serialize) -> Self {
        Self(self.0.query(query))
    }

    /// Tries again, for up to `patience`, while the fault may pass.
    pub async fn send<T: DeserializeOwned>(self, patience: Duration) -> Result<T, CallError> {
        let attempt =
            || async { Ok(check_status(self.request()?.timeout(REQUEST_TIMEOUT).send().await?).await?.json().await?) };
        persist(patience, attempt).await
    }

    /// Each server-sent event's id, and its data.
    pub async fn events<T: DeserializeOwned>(
        self,
    ) -> Result<BoxStream<'static, Result<(String, T), CallError>>, CallError> {
        let broken = |error: &dyn Display| CallError::Passing(format!("the stream broke: {error}"));
        let response = check_status(send_retrying_throttles(self.request()?).await?).await?;
        let events = response.bytes_stream().map_err(reqwest::Error::without_url).eventsource();
        let parsed = events.map(move |event| {
            let event = event.map_err(|error| broken(&error))?;
            Ok((event.id, serde_json::from_str(&event.data).map_err(|error| broken(&error))?))
        });
        Ok(parsed.boxed())
    }

    fn request(&self) -> Result<RequestBuilder, CallError> {
        let message = "the credential holds a character that none of ours does".to_owned();
        self.0.try_clone().ok_or(CallError::Refused(Problem { code: "unauthorized".to_owned(), message }))
    }
}

pub async fn persist<T, F: Future<Output = Result<T, CallError>>>(
    patience: Duration,
    attempt: impl FnMut() -> F,
) -> Result<T, CallError> {
    attempt.retry(build_backoff(patience)).when(|error| matches!(error, CallError::Passing(_))).await
}

/// Repeats `request` while it is answered with 429. Lambda has then not run it, so this is safe for any method.
pub async fn send_retrying_throttles(request: RequestBuilder) -> reqwest::Result<Response> {
    let attempt = || async {
        // Only a streaming body or an invalid header prevents cloning, and then the request is sent once, below.
        let Some(copy) = request.try_clone() else { return Ok(None) };
        match copy.send().await? {
            response if response.status() == StatusCode::TOO_MANY_REQUESTS => response.error_for_status().map(Some),
            response => Ok(Some(response)),
        }
    };
    match attempt.retry(build_backoff(THROTTLE_RETRY_TIMEOUT)).when(reqwest::Error::is_status).await? {
        Some(response) => Ok(response),
        None => request.send().await,
    }
}

fn build_backoff(timeout: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_jitter()
        .with_min_delay(Duration::from_millis(50))
        .with_max_delay((timeout / 8).min(MAX_RETRY_DELAY))
        .with_total_delay(Some(timeout))
        .without_max_times()
}

/// Only the control plane's own word is final: CloudFront, Lambda and captive portals answer 4xx in passing.
async fn check_status(response: Response) -> Result<Response, CallError> {
    let status = response.status();
    if status.is_success() {
        return Ok(response);
    }
    Err(match response.json::<Problem>().await {
        Ok(problem) if status.is_server_error() || problem.code == "not_through_edge" => {
            CallError::Passing(problem.message)
        }
        Ok(problem) => CallError::Refused(problem),
        Err(_) => CallError::Passing(format!("the control plane answered {status}")),
    })
}
