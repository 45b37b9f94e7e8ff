//! The worker function, which all tenants share.

use chatticus_protocol::client::Client;
use chatticus_protocol::http::{ENDPOINT_VARIABLE, Http, initialize_tls, is_loopback};
use chatticus_protocol::jobs::WakeUp;
use chatticus_worker::{INVOCATION_TIME_LIMIT, run_woken};
use lambda_runtime::{LambdaEvent, service_fn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), lambda_runtime::Error> {
    // Both take CPU time, of which Lambda gives more in the init phase than in an invocation.
    initialize_tls()?;
    let endpoint = std::env::var(ENDPOINT_VARIABLE).ok().and_then(|endpoint| endpoint.parse().ok());
    let http = &Http::new(endpoint.filter(is_loopback))?;
    let work = async |wake_up: WakeUp| {
        eprintln!("woken for {}", wake_up.tenant);
        let (origin, tenant) = (wake_up.url.parse()?, wake_up.tenant.clone());
        let client = Client { http: http.clone(), origin, tenant, secret: String::new() };
        run_woken(&client, wake_up, INVOCATION_TIME_LIMIT).await
    };
    lambda_runtime::run(service_fn(|event: LambdaEvent<WakeUp>| async {
        work(event.payload).await.inspect_err(|error| eprintln!("ERROR {error:#}")).map_err(|error| error.to_string())
    }))
    .await
}
