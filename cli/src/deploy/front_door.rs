//! Calls the environment as a browser would. A deploy is done only when this passes.

use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use chatticus_protocol::api::{Health, PROBE_EVENTS, Problem};
use chatticus_protocol::client::send_retrying_throttles;
use chatticus_protocol::routes::Route;
use chatticus_stacks::plan::Live;
use chatticus_stacks::release::{Digest, Release};
use chatticus_stacks::stack::{StackName, keys};
use reqwest::header::CONTENT_TYPE;
use reqwest::{Method, RequestBuilder, StatusCode};

use super::progress::Progress;
use crate::aws::Aws;
use crate::failure::refused;

const REQUEST_TIMEOUT: Duration = Duration::from_secs(20);
/// For a wrong answer: a new role or a new page takes a few seconds to be known everywhere.
const PATIENCE: Duration = Duration::from_secs(15);
/// For no answer: a new name has to reach DNS, and an image function has to wake.
const PATIENCE_FOR_SILENCE: Duration = Duration::from_mins(3);

pub struct FrontDoor<'a> {
    aws: &'a Aws,
    pub url: String,
    function_url: String,
}

/// What is left out may be anything.
#[derive(Default)]
pub struct Expected {
    pub page: Option<Digest>,
    pub build_id: Option<Digest>,
    pub settings_id: Option<String>,
}

pub struct Seen {
    /// Nothing if there is no page at all.
    page: anyhow::Result<Option<Digest>>,
    pub health: anyhow::Result<Health>,
    stream: anyhow::Result<()>,
    refusal: anyhow::Result<()>,
}

struct Answer {
    status: StatusCode,
    content_type: String,
    body: Vec<u8>,
}

impl Answer {
    fn expect(self, status: StatusCode, content_type: &str) -> anyhow::Result<Vec<u8>> {
        if self.status == status && self.content_type.starts_with(content_type) {
            return Ok(self.body);
        }
        let start: String = String::from_utf8_lossy(&self.body).chars().take(200).collect();
        bail!("it answered {} ({}): {}", self.status, self.content_type, crate::output::printable(&start))
    }
}

impl<'a> FrontDoor<'a> {
    pub fn of(aws: &'a Aws, live: &Live) -> Option<Self> {
        // An emulator knows a distribution only by its own name.
        let key = if aws.endpoint.is_some() { keys::DISTRIBUTION_URL } else { keys::URL };
        let url = live.get(&StackName::Edge)?.output(key)?.to_owned();
        Some(Self { aws, url, function_url: live.get(&StackName::Api)?.output(keys::FUNCTION_URL)?.to_owned() })
    }

    pub async fn look(&self) -> Seen {
        let (page, health, stream, refusal) = futures::join!(self.page(), self.health(), self.stream(), self.refusal());
        Seen { page, health, stream, refusal }
    }

    pub async fn verify(&self, expected: &Expected, progress: &Progress) -> anyhow::Result<()> {
        let _activity = progress.activity(format!("calling {}", self.aws.browser_url(&self.url)));
        let (started, mut last_silence) = (Instant::now(), Instant::now());
        loop {
            let seen = self.look().await;
            let problems = seen.problems(expected);
            if problems.is_empty() {
                return Ok(());
            }
            if seen.is_silent() {
                last_silence = Instant::now();
            }
            if started.elapsed() > PATIENCE_FOR_SILENCE || last_silence.elapsed() > PATIENCE {
                let name = &self.aws.environment.name;
                let hint = format!(
                    "`chatticusctl logs --env {name}` shows what the functions say, and \
                     `chatticusctl rollback --env {name}` returns to the last release that worked"
                );
                return Err(refused(
                    format!("the front door at {} does not work:\n  {}", self.url, problems.join("\n  ")),
                    hint,
                ));
            }
            tokio::time::sleep(started.elapsed().clamp(Duration::from_millis(100), Duration::from_secs(4))).await;
        }
    }

    async fn page(&self) -> anyhow::Result<Option<Digest>> {
        match self.get(&format!("{}/", self.url)).await? {
            // S3 says 403 for a missing object to whoever may not list the bucket.
            answer if matches!(answer.status, StatusCode::NOT_FOUND | StatusCode::FORBIDDEN) => Ok(None),
            answer => answer.expect(StatusCode::OK, "text/html").map(|page| Some(Digest::of(page))),
        }
    }

    async fn health(&self) -> anyhow::Result<Health> {
        let body = self.get(&Route::Health.url(&self.url)).await?.expect(StatusCode::OK, "application/json")?;
        serde_json::from_slice(&body).context("its answer is not a health report")
    }

    async fn stream(&self) -> anyhow::Result<()> {
        let body = self.get(&Route::StreamProbe.url(&self.url)).await?.expect(StatusCode::OK, "text/event-stream")?;
        let body = String::from_utf8_lossy(&body);
        let events: Vec<&str> = body.lines().filter_map(|line| line.strip_prefix("event:")).map(str::trim).collect();
        ensure!(events == PROBE_EVENTS, "it sent the events {events:?}, not {PROBE_EVENTS:?}");
        Ok(())
    }

    async fn refusal(&self) -> anyhow::Result<()> {
        let answer =
            self.get(&format!("{}{}", self.function_url.trim_end_matches('/'), Route::StreamProbe.path())).await?;
        let body = answer.expect(StatusCode::FORBIDDEN, "application/json")?;
        // Lambda's own 403 would mean that the URL lacks a permission.
        serde_json::from_slice::<Problem>(&body)
            .map(drop)
            .context("Lambda refused the request before the function saw it")
    }

    pub(super) fn is_emulated(&self) -> bool {
        self.aws.endpoint.is_some()
    }

    pub(super) fn build_request(&self, url: &str) -> anyhow::Result<RequestBuilder> {
        Ok(self.aws.http()?.request(Method::GET, &url.parse()?).timeout(REQUEST_TIMEOUT))
    }

    async fn get(&self, url: &str) -> anyhow::Result<Answer> {
        let response = send_retrying_throttles(self.build_request(url)?).await?;
        let content_type = response.headers().get(CONTENT_TYPE).and_then(|value| value.to_str().ok());
        let (status, content_type) = (response.status(), content_type.unwrap_or("no content type").to_owned());
        Ok(Answer { status, content_type, body: response.bytes().await?.into() })
    }
}

impl Seen {
    /// Nothing if the API did not say. Otherwise what it said, which may be that there are no settings.
    pub fn settings_id(&self) -> Option<Option<&str>> {
        self.health.as_ref().ok().map(|health| health.settings_id.as_deref())
    }

    pub fn serves_another_page(&self, release: &Release) -> bool {
        self.page.as_ref().is_ok_and(|page| page.as_ref() != release.site.get("index.html"))
    }

    fn is_silent(&self) -> bool {
        let is_waking = |error: &anyhow::Error| error.to_string().contains("initializing your function");
        self.health.as_ref().is_err_and(|error| error.is::<reqwest::Error>() || is_waking(error))
    }

    /// What does not answer at all as it should, whichever release it is.
    pub fn failures(&self) -> Vec<String> {
        let checks = [
            ("the site", self.page.as_ref().err()),
            ("/api/health", self.health.as_ref().err()),
            ("the event stream", self.stream.as_ref().err()),
            ("the bare function URL, which must refuse", self.refusal.as_ref().err()),
        ];
        let failures = checks.into_iter().filter_map(|(what, error)| Some(format!("{what}: {:#}", error?)));
        failures
            .chain(
                matches!(self.page, Ok(None))
                    .then(|| "the site: there is no page, or CloudFront may not read it".to_owned()),
            )
            .collect()
    }

    pub fn problems(&self, expected: &Expected) -> Vec<String> {
        let mut problems = self.failures();
        if matches!((&self.page, &expected.page), (Ok(Some(page)), Some(expected)) if page != expected) {
            problems.push("the site: the page is not this release's index.html".to_owned());
        }
        if let Ok(health) = &self.health {
            if let Some(expected) = expected.build_id.as_ref().filter(|expected| health.build_id != expected.as_str()) {
                problems.push(format!("/api/health: build {:?} answered, not {expected}", health.build_id));
            }
            if expected.settings_id.is_some() && health.settings_id != expected.settings_id {
                problems.push("/api/health: other settings are in force than the environment file's".to_owned());
            }
        }
        problems
    }
}
