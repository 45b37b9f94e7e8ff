//! A scripted model server that speaks as OpenAI, Anthropic and Bedrock do, and keeps what it was asked.
//!
//! By default it plays the script in the person's message: a JSON list of steps, of which each tool result uses up one.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use axum::body::{Body, Bytes};
use axum::extract::State;
use axum::http::{HeaderMap, Uri};
use axum::response::Response;
use axum::serve::ListenerExt;
use futures::StreamExt;
use serde_json::{Value, json};
use tokio::sync::Semaphore;

use super::aws::RUNTIME;

#[derive(Debug, Clone)]
pub struct Asked {
    pub model: String,
    pub system: String,
    /// The last thing that was said to the model, tool results apart.
    pub request: String,
    pub results: Vec<String>,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Asked {
    pub fn is_grading(&self) -> bool {
        self.system.starts_with("Rate how much skill")
    }

    pub fn is_mining(&self) -> bool {
        self.system.starts_with("You find durable preferences")
    }

    pub fn is_summary(&self) -> bool {
        self.system.starts_with("You keep the summary")
    }

    pub fn is_probe(&self) -> bool {
        self.system.starts_with("This is a connection test")
    }

    pub fn is_tool_test(&self) -> bool {
        self.system.starts_with("This is a test of tool use")
    }

    pub fn is_turn(&self) -> bool {
        self.system.starts_with("Your name is")
    }
}

#[derive(Clone, Default)]
pub struct Answer {
    pub text: String,
    pub call: Option<(String, Value)>,
    /// Before the first word, and between words.
    pub delay: Duration,
    pub gap: Duration,
    /// Input, of it cached, and output.
    pub tokens: Option<[u64; 3]>,
    pub refusal: Option<(u16, &'static str, Value)>,
    pub breaks_off: bool,
    /// The answer waits for a permit, and uses it up.
    pub semaphore: Option<Arc<Semaphore>>,
}

impl Answer {
    pub fn say(text: impl ToString) -> Self {
        Self { text: text.to_string(), tokens: Some([100, 0, 10]), ..Self::default() }
    }

    /// `kind` is Bedrock's name for the error.
    pub fn refuse(status: u16, kind: &'static str, body: Value) -> Self {
        Self { refusal: Some((status, kind, body)), ..Self::default() }
    }

    /// As Bedrock answers an account that is not offered Claude, while it serves every other model.
    pub fn deny_claude(asked: &Asked) -> Option<Self> {
        let message = "anthropic.claude-haiku-5-5 is not available for this account. You can explore other available \
                       models on Amazon Bedrock.";
        asked
            .model
            .contains("anthropic.claude")
            .then(|| Self::refuse(403, "AccessDeniedException", json!({ "message": message })))
    }

    /// A step is text, or `{say, call, with, delay_ms, gap_ms}`. `$RESULT` stands for the last tool result.
    pub fn scripted(asked: &Asked) -> Self {
        if asked.is_tool_test() {
            let call = asked.results.is_empty().then(|| ("get_test_word".to_owned(), json!({})));
            return Self { call, ..Self::say(asked.results.concat()) };
        }
        if !asked.is_turn() {
            return Self::say(if asked.is_grading() { "trivial" } else { r#"{"text": "A summary.", "facts": []}"# });
        }
        let script = asked
            .request
            .match_indices('[')
            .find_map(|(at, _)| serde_json::from_str::<Vec<Value>>(&asked.request[at..]).ok());
        let Some(script) = script else { return Self::say(format!("You said: {}", asked.request)) };
        let step = &script[asked.results.len().min(script.len() - 1)];
        let millis = |key: &str| Duration::from_millis(step[key].as_u64().unwrap_or(0));
        let text = step.as_str().or(step["say"].as_str()).unwrap_or_default();
        Self {
            call: step["call"].as_str().map(|name| (name.to_owned(), step.get("with").cloned().unwrap_or(json!({})))),
            delay: millis("delay_ms"),
            gap: millis("gap_ms"),
            ..Self::say(text.replace("$RESULT", asked.results.last().map_or("", String::as_str)))
        }
    }
}

type Script = Box<dyn FnMut(&Asked) -> Answer + Send>;

#[derive(Clone)]
pub struct ModelServer {
    pub url: String,
    state: Arc<Mutex<(Script, Vec<Asked>)>>,
}

impl ModelServer {
    pub fn start() -> Self {
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, state: Arc::new(Mutex::new((Box::new(Answer::scripted), Vec::new()))) };
        let router = axum::Router::new()
            .fallback(answer)
            .layer(axum::extract::DefaultBodyLimit::disable())
            .with_state(server.clone());
        RUNTIME.spawn(async { axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await });
        server
    }

    /// An entry of `models`, at $3, $0.30 and $15 times `dearness`. Each `account` runs out of money by itself.
    pub fn entry(&self, name: &str, provider: &str, account: &str, dearness: f64) -> String {
        let [input, cached, output] = [3.0, 0.3, 15.0].map(|usd| usd * dearness);
        let (url, prices) = (&self.url, format!("{{ input: {input}, cached: {cached}, output: {output} }}"));
        format!(
            "{{ name: {name}, provider: {provider}, model: {name}, base_url: \"{url}/{account}\", usd_per_million: {prices}, images: true }}"
        )
    }

    pub fn yaml(&self) -> String {
        format!("models: [{}]\n", self.entry("small", "openai", "v1", 1.0))
    }

    pub fn set(&self, script: impl FnMut(&Asked) -> Answer + Send + 'static) {
        self.state.lock().unwrap().0 = Box::new(script);
    }

    pub fn asked(&self, is_wanted: fn(&Asked) -> bool) -> Vec<Asked> {
        self.state.lock().unwrap().1.iter().filter(|asked| is_wanted(asked)).cloned().collect()
    }

    pub fn last_turn(&self) -> Asked {
        self.asked(Asked::is_turn).pop().unwrap()
    }

    pub fn forget(&self) {
        self.state.lock().unwrap().1.clear();
    }
}

fn texts(content: &Value) -> Vec<String> {
    let blocks = content.as_array().into_iter().flatten().filter_map(|block| block["text"].as_str());
    content.as_str().into_iter().chain(blocks).map(str::to_owned).collect()
}

fn read(uri: &Uri, headers: HeaderMap, body: Value) -> Asked {
    let (mut system, mut request, mut results) = (texts(&body["system"]).concat(), String::new(), Vec::new());
    system += body["instructions"].as_str().unwrap_or_default();
    for message in body["messages"].as_array().or(body["input"].as_array()).unwrap() {
        let content = &message["content"];
        results.extend(texts(&message["output"]));
        match message["role"].as_str().unwrap_or_default() {
            "system" => system = texts(content).concat(),
            "tool" => results.push(texts(content).concat()),
            // The OpenAI client joins a message's parts with blank lines.
            "user" if system.starts_with("Your name") => {
                request = texts(content).pop().map_or(request, |text| text.rsplit("\n\n").next().unwrap().to_owned())
            }
            "user" => request = texts(content).concat(),
            _ => {}
        }
        let blocks = content.as_array().into_iter().flatten();
        let in_blocks =
            blocks.filter_map(|block| block.get("toolResult").or((block["type"] == "tool_result").then_some(block)));
        results.extend(in_blocks.map(|result| texts(&result["content"]).concat()));
    }
    let model = body["model"].as_str().or(uri.path().rsplit('/').nth(1)).unwrap().to_owned();
    Asked { model, system, request, results, headers, body }
}

async fn answer(State(server): State<ModelServer>, uri: Uri, headers: HeaderMap, body: Bytes) -> Response {
    let asked = read(&uri, headers, serde_json::from_slice(&body).unwrap());
    let answer = {
        let mut state = server.state.lock().unwrap();
        state.1.push(asked.clone());
        (state.0)(&asked)
    };
    tokio::time::sleep(answer.delay).await;
    if let Some(semaphore) = &answer.semaphore {
        semaphore.acquire().await.unwrap().forget();
    }
    if let Some((status, kind, body)) = answer.refusal {
        let response = Response::builder().status(status).header("content-type", "application/json");
        return response.header("x-amzn-errortype", kind).body(body.to_string().into()).unwrap();
    }
    let words = Vec::from_iter(answer.text.split_inclusive(' '));
    let (content_type, [opening, middle, mut closing]) = match uri.path().rsplit('/').next().unwrap() {
        "completions" => ("text/event-stream", openai(&answer, &words)),
        "responses" => ("text/event-stream", openai_responses(&answer, &words)),
        "messages" => ("text/event-stream", anthropic(&answer, &words)),
        _ => ("application/vnd.amazon.eventstream", bedrock(&answer, &words)),
    };
    closing.retain(|_| !answer.breaks_off);
    let gap = answer.gap;
    let paced = futures::stream::iter(middle).enumerate().then(move |(position, frame)| async move {
        if position > 0 && !gap.is_zero() {
            tokio::time::sleep(gap).await;
        }
        frame
    });
    let frames = futures::stream::iter(opening).chain(paced).chain(futures::stream::iter(closing));
    Response::builder()
        .header("content-type", content_type)
        .body(Body::from_stream(frames.map(Ok::<_, std::io::Error>)))
        .unwrap()
}

/// What comes before the words, the words, and what comes after them.
type Frames = [Vec<Vec<u8>>; 3];

fn openai(answer: &Answer, words: &[&str]) -> Frames {
    let frame = |data: Value| format!("data: {data}\n\n").into_bytes();
    let delta = |delta: Value, finish: Option<&str>| {
        frame(json!({ "choices": [{ "index": 0, "delta": delta, "finish_reason": finish }] }))
    };
    let mut closing = Vec::new();
    if let Some((name, arguments)) = &answer.call {
        let call =
            json!({ "index": 0, "id": "call_1", "type": "function", "function": { "name": name, "arguments": "" } });
        closing.push(delta(json!({ "tool_calls": [call] }), None));
        closing.push(delta(
            json!({ "tool_calls": [{ "index": 0, "function": { "arguments": arguments.to_string() } }] }),
            None,
        ));
    }
    closing.push(delta(json!({}), Some(if answer.call.is_some() { "tool_calls" } else { "stop" })));
    closing.extend(answer.tokens.map(|[input, cached, output]| {
        let usage = json!({ "prompt_tokens": input, "completion_tokens": output, "prompt_tokens_details": { "cached_tokens": cached } });
        frame(json!({ "choices": [], "usage": usage }))
    }));
    closing.push(b"data: [DONE]\n\n".to_vec());
    let middle = words.iter().map(|word| delta(json!({ "content": word }), None));
    [vec![delta(json!({ "role": "assistant", "content": "" }), None)], middle.collect(), closing]
}

fn openai_responses(answer: &Answer, words: &[&str]) -> Frames {
    let frame = |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap()).into_bytes();
    let middle = words.iter().map(|word| {
        frame(json!({ "type": "response.output_text.delta", "output_index": 0, "content_index": 0, "delta": word }))
    });
    let (mut closing, mut output) = (Vec::new(), Vec::new());
    if let Some((name, arguments)) = &answer.call {
        let item = |arguments: &str| json!({ "type": "function_call", "id": "fc_1", "call_id": "call_1", "name": name, "arguments": arguments });
        closing.push(frame(json!({ "type": "response.output_item.added", "output_index": 1, "item": item("") })));
        closing.push(frame(json!({ "type": "response.function_call_arguments.delta", "output_index": 1, "delta": arguments.to_string() })));
        output.push(item(&arguments.to_string()));
    }
    let [input, cached, out] = answer.tokens.unwrap();
    let usage = json!({ "input_tokens": input, "input_tokens_details": { "cached_tokens": cached }, "output_tokens": out, "total_tokens": input + out });
    let response = json!({ "id": "resp_1", "status": "completed", "model": "m", "output": output, "usage": usage });
    closing.push(frame(json!({ "type": "response.completed", "response": response })));
    [Vec::new(), middle.collect(), closing]
}

fn anthropic(answer: &Answer, words: &[&str]) -> Frames {
    let frame = |data: Value| format!("event: {}\ndata: {data}\n\n", data["type"].as_str().unwrap()).into_bytes();
    let [input, cached, output] = answer.tokens.unwrap();
    let usage = |output| json!({ "input_tokens": input - cached, "cache_read_input_tokens": cached, "cache_creation_input_tokens": 0, "output_tokens": output });
    let opening = vec![
        frame(json!({ "type": "message_start", "message": { "role": "assistant", "content": [], "usage": usage(1) } })),
        frame(json!({ "type": "content_block_start", "index": 0, "content_block": { "type": "text", "text": "" } })),
    ];
    let middle = words.iter().map(|word| {
        frame(json!({ "type": "content_block_delta", "index": 0, "delta": { "type": "text_delta", "text": word } }))
    });
    let mut closing = vec![frame(json!({ "type": "content_block_stop", "index": 0 }))];
    if let Some((name, arguments)) = &answer.call {
        closing.extend([
            frame(json!({ "type": "content_block_start", "index": 1, "content_block": { "type": "tool_use", "id": "toolu_1", "name": name, "input": {} } })),
            frame(json!({ "type": "content_block_delta", "index": 1, "delta": { "type": "input_json_delta", "partial_json": arguments.to_string() } })),
            frame(json!({ "type": "content_block_stop", "index": 1 })),
        ]);
    }
    // Its counts are cumulative, and repeat those of the start.
    let reason = if answer.call.is_some() { "tool_use" } else { "end_turn" };
    closing.push(frame(json!({ "type": "message_delta", "delta": { "stop_reason": reason }, "usage": usage(output) })));
    closing.push(frame(json!({ "type": "message_stop" })));
    [opening, middle.collect(), closing]
}

fn bedrock(answer: &Answer, words: &[&str]) -> Frames {
    let frame = |kind: &'static str, data: Value| {
        let headers = [(":message-type", "event"), (":event-type", kind), (":content-type", "application/json")];
        let headers = headers.map(|(name, value)| Header::new(name, HeaderValue::String(value.into())));
        let mut bytes = Vec::new();
        aws_smithy_eventstream::frame::write_message_to(
            &Message::new_from_parts(headers.into(), data.to_string()),
            &mut bytes,
        )
        .unwrap();
        bytes
    };
    let middle = words
        .iter()
        .map(|word| frame("contentBlockDelta", json!({ "contentBlockIndex": 0, "delta": { "text": word } })));
    let mut closing = Vec::new();
    if let Some((name, arguments)) = &answer.call {
        closing.push(frame(
            "contentBlockStart",
            json!({ "contentBlockIndex": 1, "start": { "toolUse": { "toolUseId": "t1", "name": name } } }),
        ));
        closing.push(frame(
            "contentBlockDelta",
            json!({ "contentBlockIndex": 1, "delta": { "toolUse": { "input": arguments.to_string() } } }),
        ));
    }
    let [input, cached, output] = answer.tokens.unwrap();
    let usage = json!({ "inputTokens": input - cached, "cacheReadInputTokens": cached, "outputTokens": output, "totalTokens": input + output });
    closing.push(frame(
        "messageStop",
        json!({ "stopReason": if answer.call.is_some() { "tool_use" } else { "end_turn" } }),
    ));
    closing.push(frame("metadata", json!({ "usage": usage, "metrics": { "latencyMs": 1 } })));
    [vec![frame("messageStart", json!({ "role": "assistant" }))], middle.collect(), closing]
}
