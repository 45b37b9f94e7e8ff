//! The few calls of the OCI distribution API that pulling a base image takes.

use std::time::Duration;

use anyhow::{Context, bail, ensure};
use backon::{ExponentialBuilder, Retryable};
use chatticus_protocol::http::Http;
use chatticus_stacks::release::Digest;
use docker_credential::DockerCredential;
use oci_spec::distribution::Reference;
use reqwest::header::{ACCEPT, AUTHORIZATION, WWW_AUTHENTICATE};
use reqwest::{Method, RequestBuilder, Response, StatusCode, Url};
use serde_json::Value;

use crate::blobs::Blobs;
use crate::image::Manifest;

const ACCEPTED_TYPES: &str = "application/vnd.oci.image.index.v1+json, application/vnd.oci.image.manifest.v1+json, \
     application/vnd.docker.distribution.manifest.list.v2+json, application/vnd.docker.distribution.manifest.v2+json, */*";
const MAX_FAULTS: usize = 5;

pub struct Repository {
    http: Http,
    root: Url,
    authorization: Authorization,
}

enum Authorization {
    None,
    Header(String),
    Password(String, String),
}

impl Authorization {
    fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        match self {
            Self::None => request,
            Self::Header(value) => request.header(AUTHORIZATION, value),
            Self::Password(user, password) => request.basic_auth(user, Some(password)),
        }
    }
}

impl Repository {
    /// Signs in to pull `image`: as `docker login` did, or else as nobody.
    pub async fn holding(image: &Reference) -> anyhow::Result<Self> {
        let host = image.resolve_registry();
        let is_loopback = matches!(host.split(':').next(), Some("localhost" | "127.0.0.1"));
        let api: Url = format!("{}://{host}/v2/", if is_loopback { "http" } else { "https" }).parse()?;
        let root = api.join(&format!("{}/", image.repository()))?;
        let mut repository = Self { http: Http::new(None)?, root, authorization: Authorization::None };
        let reply = repository.send_get(&api).await?;
        let Some(challenge) = reply.headers().get(WWW_AUTHENTICATE) else { return Ok(repository) };

        let server = if host == "index.docker.io" { "https://index.docker.io/v1/" } else { host };
        if let Ok(DockerCredential::UsernamePassword(user, password)) = docker_credential::get_credential(server) {
            repository.authorization = Authorization::Password(user, password);
        }
        let challenges =
            http_auth::parse_challenges(challenge.to_str()?).map_err(|error| anyhow::anyhow!("{error}"))?;
        if let Some(bearer) = challenges.iter().find(|challenge| challenge.scheme.eq_ignore_ascii_case("bearer")) {
            let parameter =
                |name| bearer.params.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_unescaped());
            let mut realm: Url = parameter("realm").context("the registry names no token service")?.parse()?;
            realm.query_pairs_mut().append_pair("scope", &format!("repository:{}:pull", image.repository()));
            realm.query_pairs_mut().extend_pairs(parameter("service").map(|service| ("service", service)));
            let mut reply = repository.send_get(&realm).await?;
            if reply.status().is_client_error() {
                // An old `docker login` must not lock us out of a public image.
                repository.authorization = Authorization::None;
                reply = repository.send_get(&realm).await?;
            }
            let grant: Value = succeeded(reply).await?.json().await?;
            let token =
                grant["token"].as_str().or(grant["access_token"].as_str()).context("the registry gave no token")?;
            repository.authorization = Authorization::Header(format!("Bearer {token}"));
        }
        Ok(repository)
    }

    /// The manifest or index under a tag or a `sha256:` digest.
    pub async fn manifest(&self, reference: &str) -> anyhow::Result<Option<Vec<u8>>> {
        let url = self.root.join(&format!("manifests/{reference}"))?;
        let reply = self.send_get(&url).await?;
        if reply.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        let bytes = succeeded(reply).await?.bytes().await?.to_vec();
        let is_intact = reference.strip_prefix("sha256:").is_none_or(|digest| Digest::of(&bytes).as_str() == digest);
        ensure!(is_intact, "the registry sent other content for {reference}");
        Ok(Some(bytes))
    }

    /// Downloads whatever of the image is not in `blobs` yet.
    pub async fn pull(&self, manifest: &Manifest, blobs: &Blobs) -> anyhow::Result<()> {
        let downloads = manifest.parts()?.into_iter().filter(|digest| !blobs.has(digest)).map(async |digest| {
            let url = self.root.join(&format!("blobs/sha256:{digest}"))?;
            save_blob(succeeded(self.send_get(&url).await?).await?, &digest, blobs).await
        });
        futures::future::try_join_all(downloads).await.map(drop)
    }

    async fn send_get(&self, url: &Url) -> anyhow::Result<Response> {
        let attempt = async || {
            let request = self.http.request(Method::GET, url).header(ACCEPT, ACCEPTED_TYPES);
            let reply = self.authorization.sign(request).send().await?;
            let is_passing = reply.status().is_server_error() || reply.status() == StatusCode::TOO_MANY_REQUESTS;
            if is_passing { reply.error_for_status() } else { Ok(reply) }
        };
        // A public registry allows one pull a second, which is worth a longer wait than a fault is.
        let mut faults = 0;
        let is_worth_retrying = |error: &reqwest::Error| {
            faults += usize::from(error.status() != Some(StatusCode::TOO_MANY_REQUESTS));
            faults <= MAX_FAULTS
        };
        let reply = attempt
            .retry(backoff().with_max_times(15))
            .when(is_worth_retrying)
            .await
            .map_err(reqwest::Error::without_url);
        reply.with_context(|| format!("cannot reach the registry at {}", url.authority()))
    }
}

/// Stores the body of `reply`, which must have that digest.
pub async fn save_blob(mut reply: Response, digest: &Digest, blobs: &Blobs) -> anyhow::Result<()> {
    let mut blob = blobs.writer()?;
    while let Some(chunk) = reply.chunk().await.map_err(reqwest::Error::without_url)? {
        std::io::Write::write_all(&mut blob, &chunk)?;
    }
    ensure!(blob.finish()? == *digest, "the registry sent other content for sha256:{digest}");
    Ok(())
}

fn backoff() -> ExponentialBuilder {
    ExponentialBuilder::new()
        .with_min_delay(Duration::from_millis(100))
        .with_max_delay(Duration::from_secs(5))
        .with_jitter()
}

async fn succeeded(reply: Response) -> anyhow::Result<Response> {
    let status = reply.status();
    if status.is_success() {
        return Ok(reply);
    }
    let problem: Value = reply.json().await.unwrap_or_default();
    bail!("the registry answered {status}: {}", problem["errors"][0]["message"].as_str().unwrap_or("no reason given"))
}
