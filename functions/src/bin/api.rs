use chatticus_functions::{api, aws, variable};
use chatticus_protocol::variables;
use lambda_http::http::Method;
use lambda_http::tower::ServiceExt;
use lambda_http::{Request, StreamAdapter};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_http::Error> {
    let router = api::router(aws::control_plane().await?, &variable(variables::ENVIRONMENT)?)?;
    let edge_key_hashes = variable(variables::EDGE_KEY_HASHES)?.split(',').map(str::to_owned).collect();
    let service = ServiceExt::<Request>::map_request(api::behind_edge(router, edge_key_hashes), head_as_get);
    lambda_runtime::run(StreamAdapter::from(service)).await
}

/// The router would answer HEAD with no body, on which a streaming function URL can hang.
fn head_as_get(mut request: Request) -> Request {
    if request.method() == Method::HEAD {
        *request.method_mut() = Method::GET;
    }
    request
}
