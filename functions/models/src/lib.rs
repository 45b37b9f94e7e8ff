//! Streams an answer from Anthropic, or from any OpenAI-compatible server.

mod failure;
mod request;
mod watchdog;

use std::sync::OnceLock;
use std::time::Duration;

use chatticus_protocol::model::{Call, Prompt, Tokens};
use chatticus_protocol::settings::Provider;
pub use failure::{Cause, Failure, says_too_long};
use futures::StreamExt;
use genai::adapter::AdapterKind;
use genai::chat::{ChatOptions, ChatStreamEvent, StopReason, StreamEnd};
use genai::resolver::{AuthData, Endpoint};
use genai::{ModelIden, ServiceTarget};
use serde_json::{Map, Value};
pub use watchdog::Watchdog;

#[derive(Clone)]
pub struct Server {
    pub provider: Provider,
    pub model: String,
    pub base_url: Option<String>,
    pub key: Option<String>,
    pub extra: Option<Map<String, Value>>,
}

pub enum Piece<'a> {
    Text(&'a str),
    /// About so many bytes of thinking, or of a tool call. They are billed too.
    Unseen(usize),
}

pub type Listener<'a> = &'a mut (dyn FnMut(Piece<'_>) + Send);

/// What is known once the text has all been streamed.
#[derive(Debug, Default)]
pub struct Ending {
    pub calls: Vec<Call>,
    /// Nothing if the server did not say.
    pub tokens: Option<Tokens>,
    pub is_cut_short: bool,
}

impl Server {
    /// It has no timeout of its own: run it under a [`Watchdog`].
    pub async fn answer(&self, prompt: &Prompt, listener: Listener<'_>) -> Result<Ending, Failure> {
        let streamed = self.stream(prompt, listener).await;
        // Some servers quote the key that they refuse.
        streamed.map_err(|failure| match &self.key {
            Some(key) => Failure { detail: failure.detail.replace(key, "****"), ..failure },
            None => failure,
        })
    }

    async fn stream(&self, prompt: &Prompt, listener: Listener<'_>) -> Result<Ending, Failure> {
        // OpenAI's own models take tools only through its Responses API, which few other servers have.
        let given = self.base_url.as_deref().map(|url| url.trim_end_matches('/'));
        let given = given.map(|url| url.trim_end_matches("/chat/completions").trim_end_matches("/messages"));
        let (adapter, url) = match (self.provider, given.unwrap_or("https://api.openai.com/v1/responses")) {
            (Provider::Anthropic, _) => (AdapterKind::Anthropic, given.unwrap_or("https://api.anthropic.com/v1")),
            (_, url) => {
                url.strip_suffix("/responses").map_or((AdapterKind::OpenAI, url), |url| (AdapterKind::OpenAIResp, url))
            }
        };
        let url = format!("{url}/");
        let client = client(url.starts_with("https:"))?;
        let target = ServiceTarget {
            endpoint: Endpoint::from_owned(url),
            auth: AuthData::from_single(self.key.as_deref().unwrap_or("none")),
            model: ModelIden::new(adapter, self.model.as_str()),
        };
        let options = ChatOptions::default().with_max_tokens(prompt.max_tokens);
        let options = options.with_capture_usage(true).with_capture_tool_calls(true);
        let options = ChatOptions { extra_body: self.extra.clone().map(Value::Object), ..options };
        let request = request::of(prompt, self.provider == Provider::Anthropic);
        let mut events = client.exec_chat_stream(target, request, Some(&options)).await?.stream;
        while let Some(event) = events.next().await {
            match event? {
                ChatStreamEvent::Chunk(chunk) => listener(Piece::Text(&chunk.content)),
                ChatStreamEvent::ReasoningChunk(chunk) => listener(Piece::Unseen(chunk.content.len())),
                // The library repeats the whole call so far, and a piece of one is a few tokens.
                ChatStreamEvent::ToolCallChunk(_) => listener(Piece::Unseen(12)),
                ChatStreamEvent::End(end) => return Ok(ending(end)),
                _ => {}
            }
        }
        Err(Failure::new(Cause::Busy, "its answer broke off"))
    }
}

/// Loading the system's certificates takes long, so plain HTTP has a client of its own. Neither follows a redirect,
/// which would take the key elsewhere.
fn client(is_secure: bool) -> Result<&'static genai::Client, Failure> {
    static CLIENTS: [OnceLock<genai::Client>; 2] = [OnceLock::new(), OnceLock::new()];
    let cell = &CLIENTS[usize::from(is_secure)];
    if let Some(client) = cell.get() {
        return Ok(client);
    }
    let http = reqwest::Client::builder().connect_timeout(Duration::from_secs(10));
    let http = if is_secure { http } else { http.no_proxy().tls_certs_only([]) };
    let http = http.redirect(reqwest::redirect::Policy::none()).build();
    let client =
        genai::Client::builder().with_reqwest(http.map_err(|error| Failure::new(Cause::Busy, error))?).build()?;
    Ok(cell.get_or_init(|| client))
}

fn ending(end: StreamEnd) -> Ending {
    let count = |count: Option<i32>| count.and_then(|count| u64::try_from(count).ok()).unwrap_or_default();
    let tokens = end.captured_usage.as_ref().filter(|usage| usage.prompt_tokens.is_some()).map(|usage| {
        let details = usage.prompt_tokens_details.clone().unwrap_or_default();
        Tokens {
            input: count(usage.prompt_tokens),
            cached: count(details.cached_tokens),
            cache_written: count(details.cache_creation_tokens),
            output: count(usage.completion_tokens),
        }
    });
    let is_cut_short = matches!(end.captured_stop_reason, Some(StopReason::MaxTokens(_)));
    let calls = end.captured_into_tool_calls().into_iter().flatten().map(|call| Call {
        name: call.fn_name,
        // Arguments that did not parse arrive as a string.
        arguments: match call.fn_arguments {
            Value::String(unparsed) => unparsed,
            parsed => parsed.to_string(),
        },
    });
    Ending { calls: calls.collect(), tokens, is_cut_short }
}
