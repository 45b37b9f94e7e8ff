//! HTTP to the front door and the registry, which follows the endpoint override as the AWS SDK does.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use reqwest::header::HOST;
use reqwest::redirect::Policy;
use reqwest::{Method, RequestBuilder, Url};

pub const ENDPOINT_VARIABLE: &str = "AWS_ENDPOINT_URL";

/// Every stream of ours has a heartbeat well within this.
const SILENCE: Duration = Duration::from_mins(2);
const LONGEST_UPLOAD: Duration = Duration::from_hours(1);

#[derive(Clone)]
pub struct Http {
    client: reqwest::Client,
    uploader: Arc<OnceLock<reqwest::Client>>,
    endpoint: Option<Url>,
    is_plain: bool,
}

impl Http {
    /// With an `endpoint`, every request goes there and carries the `Host` and the scheme that it was meant for.
    pub fn new(endpoint: Option<Url>) -> reqwest::Result<Self> {
        let is_plain = endpoint.as_ref().is_some_and(|endpoint| endpoint.scheme() == "http");
        Self::with(endpoint, is_plain)
    }

    /// For a site on this machine, such as that of `dev`.
    pub fn on_loopback() -> reqwest::Result<Self> {
        Self::with(None, true)
    }

    fn with(endpoint: Option<Url>, is_plain: bool) -> reqwest::Result<Self> {
        let client = builder(endpoint.is_some(), is_plain).read_timeout(SILENCE).build()?;
        Ok(Self { client, uploader: Arc::default(), endpoint, is_plain })
    }

    pub fn request(&self, method: Method, url: &Url) -> RequestBuilder {
        self.address(&self.client, method, url)
    }

    /// For a large body. A read timeout would run out while a slow line is still sending it.
    pub fn upload(&self, method: Method, url: &Url) -> reqwest::Result<RequestBuilder> {
        let uploader = match self.uploader.get() {
            Some(uploader) => uploader,
            None => {
                let uploader = builder(self.endpoint.is_some(), self.is_plain).timeout(LONGEST_UPLOAD).build()?;
                self.uploader.get_or_init(|| uploader)
            }
        };
        Ok(self.address(uploader, method, url))
    }

    fn address(&self, client: &reqwest::Client, method: Method, url: &Url) -> RequestBuilder {
        let Some(endpoint) = &self.endpoint else { return client.request(method, url.clone()) };
        let mut redirected = endpoint.clone();
        redirected.set_path(url.path());
        redirected.set_query(url.query());
        client.request(method, redirected).header(HOST, url.authority()).header("x-forwarded-proto", url.scheme())
    }
}

fn builder(has_endpoint: bool, is_plain: bool) -> reqwest::ClientBuilder {
    let client = reqwest::Client::builder()
        .user_agent(concat!("chatticus/", env!("CARGO_PKG_VERSION")))
        .connect_timeout(Duration::from_secs(10))
        // A redirect would lead away from the endpoint.
        .redirect(if has_endpoint { Policy::none() } else { Policy::default() });
    // Loopback needs neither a proxy nor the system's certificates, which take long to load.
    if is_plain { client.no_proxy().tls_certs_only([]) } else { client }
}

/// Seeds the TLS library's random number generator, whose jitter entropy source takes a second or more on a fraction of
/// a CPU. A function calls this in Lambda's init phase, which has a whole one.
pub fn initialize_tls() -> anyhow::Result<()> {
    aws_lc_rs::rand::fill(&mut [0]).map_err(|_| anyhow::anyhow!("cannot seed the random number generator"))
}

pub fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}
