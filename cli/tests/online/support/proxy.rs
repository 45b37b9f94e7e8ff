//! Stands between the CLI and the emulator: records each call, and misbehaves as AWS can when told to.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::extract::{Request, State};
use axum::response::Response;
use axum::serve::ListenerExt;

use super::aws::{RUNTIME, client};

#[derive(Debug, Clone)]
pub struct Call {
    /// `cloudformation`, `s3` and so on, or `front-door`.
    pub service: String,
    /// The operation's name, or the HTTP method where it has none.
    pub action: String,
    /// The region that the request is signed for.
    pub region: String,
    pub host: String,
    pub path: String,
    pub body: String,
}

impl Call {
    pub fn is_write(&self) -> bool {
        !["Describe", "Get", "List", "Filter", "BatchGet", "BatchCheck", "GET", "HEAD"]
            .iter()
            .any(|read| self.action.starts_with(read))
    }

    /// For a call that a rule answers, which the emulator then does not log.
    fn iam_action(&self) -> Option<String> {
        if self.path.starts_with("/foundation-model-availability/") {
            return Some("bedrock:GetFoundationModelAvailability".to_owned());
        }
        (self.action != self.action.to_uppercase()).then(|| format!("{}:{}", self.service, self.action))
    }

    pub fn field(&self, name: &str) -> String {
        let form = reqwest::Url::parse(&format!("http://form/?{}", self.body)).unwrap();
        form.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    }
}

pub enum Verdict {
    Pass,
    /// Answers in the emulator's place.
    Answer(u16, String),
    /// The emulator gets the call, and the caller a broken connection.
    LoseReply,
    /// Changes the emulator's answer.
    Rewrite(Box<dyn FnOnce(String) -> String + Send>),
    /// Sends another body, and changes the answer to that.
    Substitute(String, Box<dyn FnOnce(String) -> String + Send>),
}

impl Verdict {
    /// An explicit deny in a service control policy, in AWS's words.
    pub fn deny_by_scp(call: &Call) -> Self {
        let message = format!(
            "User: arn:aws:sts::000000000000:assumed-role/Admin/owner is not authorized to perform: {}:{} with an \
             explicit deny in a service control policy",
            call.service, call.action
        );
        match call.service.as_str() {
            "cloudformation" | "iam" | "s3" => Self::error(call, 403, "AccessDenied", &message),
            "lambda" => Self::error(call, 403, "AccessDeniedException", &message),
            _ => Self::error(call, 400, "AccessDeniedException", &message),
        }
    }

    /// An error as the call's service would word it.
    pub fn error(call: &Call, status: u16, code: &str, message: &str) -> Self {
        let error = format!("<Error><Code>{code}</Code><Message>{message}</Message></Error>");
        Self::Answer(
            status,
            match call.service.as_str() {
                "s3" => error,
                "cloudformation" | "sts" | "iam" | "route53" => format!("<ErrorResponse>{error}</ErrorResponse>"),
                _ => serde_json::json!({ "__type": code, "message": message }).to_string(),
            },
        )
    }
}

type Rule = Box<dyn FnMut(&Call) -> Verdict + Send>;

#[derive(Default)]
struct Inner {
    emulator: String,
    calls: Vec<Call>,
    role: Option<String>,
    record: BTreeSet<String>,
    rule: Option<Rule>,
}

pub struct Proxy {
    pub url: String,
    inner: Arc<Mutex<Inner>>,
}

impl Proxy {
    pub fn start() -> Self {
        let inner = Arc::<Mutex<Inner>>::default();
        let listener = RUNTIME.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let router = axum::Router::new().fallback(relay).with_state((inner.clone(), client()));
        RUNTIME.spawn(async { axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await });
        Self { url, inner }
    }

    pub fn forward_to(&self, emulator: &str) {
        self.inner.lock().unwrap().emulator = emulator.to_owned();
    }

    pub fn set_rule(&self, rule: impl FnMut(&Call) -> Verdict + Send + 'static) {
        self.inner.lock().unwrap().rule = Some(Box::new(rule));
    }

    pub fn behave(&self) {
        self.inner.lock().unwrap().rule = None;
    }

    /// Later calls are recorded as this role's.
    pub fn expect_role(&self, role: &str) {
        self.inner.lock().unwrap().role = Some(role.to_owned());
    }

    /// In the form of the sandbox's log, with no resource.
    pub fn record(&self) -> BTreeSet<String> {
        self.inner.lock().map(|inner| inner.record.clone()).unwrap_or_default()
    }

    /// The calls since this was last asked.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.inner.lock().unwrap().calls)
    }

    pub fn take_writes(&self) -> Vec<Call> {
        self.take_calls().into_iter().filter(Call::is_write).collect()
    }

    #[track_caller]
    pub fn assert_no_writes(&self) {
        let writes: Vec<_> =
            self.take_writes().into_iter().map(|call| (call.service, call.action, call.path)).collect();
        assert!(writes.is_empty(), "{writes:?}");
    }
}

async fn relay(State((inner, client)): State<(Arc<Mutex<Inner>>, reqwest::Client)>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let Ok(mut body) = to_bytes(body, usize::MAX).await else { return Response::default() };
    let header = |name: &str| parts.headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
    let path = parts.uri.to_string();
    let service = match header("authorization").split('/').nth(3) {
        Some(service) => service.to_owned(),
        None => "front-door".to_owned(),
    };
    let text = String::from_utf8_lossy(&body[..body.len().min(200_000)]).into_owned();
    let region = header("authorization").split('/').nth(2).unwrap_or_default().to_owned();
    let mut call = Call {
        service,
        region,
        action: parts.method.to_string(),
        host: header("host"),
        path: path.clone(),
        body: text,
    };
    if let Some((_, action)) = header("x-amz-target").rsplit_once('.') {
        call.action = action.to_owned();
    } else if call.body.starts_with("Action=") {
        call.action = call.field("Action");
    }

    // A rule may wait, and must not hold up the runtime while it does.
    let (verdict, upstream) = tokio::task::block_in_place(|| {
        let mut inner = inner.lock().unwrap();
        inner.calls.push(call.clone());
        let caller = inner.role.clone().unwrap_or("test".to_owned());
        inner.record.extend(call.iam_action().map(|action| format!("allowed {caller} {action} ?")));
        let upstream = inner.emulator.clone();
        (inner.rule.as_mut().map_or(Verdict::Pass, |rule| rule(&call)), upstream)
    });
    match &verdict {
        Verdict::Answer(status, body) => return Response::builder().status(*status).body(body.clone().into()).unwrap(),
        Verdict::Substitute(other, _) => {
            body = other.clone().into();
            parts.headers.remove("content-length");
        }
        _ => {}
    }
    let request = client.request(parts.method, format!("{upstream}{path}")).headers(parts.headers).body(body);
    let Ok(reply) = request.send().await else { return Response::builder().status(502).body(Body::empty()).unwrap() };
    let mut response = Response::builder().status(reply.status());
    let mut headers = reply.headers().clone();
    headers.remove("transfer-encoding");
    if matches!(verdict, Verdict::Pass) && !headers.contains_key("content-length") {
        *response.headers_mut().unwrap() = headers;
        return response.body(Body::from_stream(reply.bytes_stream())).unwrap();
    }
    let bytes = reply.bytes().await.unwrap_or_default();
    let body = match verdict {
        // The answer to HEAD has no body to break, and would arrive as a 200.
        Verdict::LoseReply if call.action != "HEAD" => {
            let broken = futures::stream::once(async { Err::<Vec<u8>, _>(std::io::Error::other("lost")) });
            return Response::new(Body::from_stream(broken));
        }
        Verdict::Rewrite(rewrite) | Verdict::Substitute(_, rewrite) => {
            headers.remove("content-length");
            Body::from(rewrite(String::from_utf8_lossy(&bytes).into_owned()))
        }
        _ => Body::from(bytes),
    };
    *response.headers_mut().unwrap() = headers;
    response.body(body).unwrap()
}
