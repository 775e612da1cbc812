//! The recorder of metrics, the program's own counters, and `/metrics` on an address of its own.

use std::{future::pending, net::SocketAddr, time::Duration};

use axum::{BoxError, Router, response::Response, routing::get};
use http::{
    StatusCode,
    header::{CONNECTION, CONTENT_TYPE, WWW_AUTHENTICATE},
};
use metrics::{counter, describe_counter, set_global_recorder};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle, PrometheusRecorder};
use metrics_util::layers::FanoutBuilder;
use tokio::{
    net::{TcpListener, lookup_host},
    sync::watch,
    task::spawn_blocking,
    time::sleep,
};

use crate::{
    connections::{self, Policy},
    telemetry::{self, BUCKET_SECONDS},
};

const RELOADS: &str = "throughline_reloads_total";
const REFUSED_TOKENS: &str = "throughline_refused_tokens_total";

/// Until then each duration is kept by itself, whether or not anybody reads the metrics.
const UPKEEP_TIME: Duration = Duration::from_secs(5);
const MOST_CONNECTIONS: usize = 16;
const CONNECTION_TIME: Duration = Duration::from_secs(10);

async fn resolve(address: &str) -> Result<Vec<SocketAddr>, String> {
    let found = lookup_host(address).await.map_err(|error| {
        format!("`metrics_listen`: cannot listen on `{address}`: {error}; write HOST:PORT, such as 127.0.0.1:9465")
    })?;
    Ok(found.collect())
}

/// Fails if the metrics would take the place of the endpoint, which may listen at any of `endpoint`.
pub(super) async fn check(address: &str, endpoint: &[SocketAddr]) -> Result<(), String> {
    let includes = |wide: &SocketAddr, other: &SocketAddr| {
        wide.ip() == other.ip()
            || (wide.ip().is_unspecified() && (wide.is_ipv6() || other.is_ipv4()))
    };
    let clash = |one: &SocketAddr, other: &SocketAddr| {
        one.port() != 0
            && one.port() == other.port()
            && (includes(one, other) || includes(other, one))
    };
    match resolve(address).await?.first() {
        Some(own) if endpoint.iter().all(|other| clash(own, other)) => Err(format!(
            "`metrics_listen`: {address} is taken by `listen`; give the metrics another port"
        )),
        _ => Ok(()),
    }
}

/// Installs a recorder for whoever reads the metrics. Gives false if nobody does.
pub(super) async fn start(
    address: Option<&str>,
    exported: Option<telemetry::Recorder>,
) -> Result<bool, BoxError> {
    let installed = match (address, exported) {
        (None, None) => return Ok(false),
        (None, Some(exported)) => set_global_recorder(exported).is_ok(),
        (Some(address), None) => set_global_recorder(serve(address).await?).is_ok(),
        (Some(address), Some(exported)) => set_global_recorder(
            FanoutBuilder::default()
                .add_recorder(serve(address).await?)
                .add_recorder(exported)
                .build(),
        )
        .is_ok(),
    };
    describe_counter!(RELOADS, "Attempts to replace the settings or a document.");
    describe_counter!(REFUSED_TOKENS, "Requests whose token or key was refused.");
    Ok(installed)
}

/// `cause` is `signal` or `refresh`.
pub(crate) fn count_reload(cause: &'static str, is_done: bool) {
    counter!(RELOADS, "cause" => cause, "outcome" => if is_done { "ok" } else { "failed" })
        .increment(1);
}

/// The gate, the bridge and rules all refuse a token with one of the two challenges of RFC 6750.
pub(crate) fn count_refused_token(response: &Response) {
    let reason = match response.status() {
        StatusCode::UNAUTHORIZED => "invalid_token",
        StatusCode::FORBIDDEN => "insufficient_scope",
        _ => return,
    };
    let challenge = response
        .headers()
        .get(WWW_AUTHENTICATE)
        .and_then(|value| value.to_str().ok());
    if challenge.is_some_and(|challenge| challenge.contains(reason)) {
        counter!(REFUSED_TOKENS, "reason" => reason).increment(1);
    }
}

/// Serves what the recorder counts, until the program ends.
async fn serve(address: &str) -> Result<PrometheusRecorder, BoxError> {
    let listener = TcpListener::bind(&*resolve(address).await?).await;
    let listener = listener.map_err(|error| {
        format!("`metrics_listen`: cannot listen on {address}: {error}; choose another")
    })?;
    let recorder = PrometheusBuilder::new()
        .set_buckets(&BUCKET_SECONDS)?
        .build_recorder();
    let handle = recorder.handle();
    tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
    let (_, policy) = watch::channel(Policy::open(MOST_CONNECTIONS, CONNECTION_TIME));
    tokio::spawn(connections::serve(
        listener,
        routes(handle.clone()),
        policy,
        pending(),
    ));
    tokio::spawn(async move {
        loop {
            sleep(UPKEEP_TIME).await;
            handle.run_upkeep();
        }
    });
    Ok(recorder)
}

fn routes(recorder: PrometheusHandle) -> Router {
    // A connection that stayed open would keep one of the few places.
    let headers = [
        (CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8"),
        (CONNECTION, "close"),
    ];
    let not_found = (
        StatusCode::NOT_FOUND,
        headers.clone(),
        "The metrics are at /metrics.",
    );
    let render = async move || {
        let text = spawn_blocking(move || recorder.render()).await;
        (headers, text.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR))
    };
    Router::new()
        .route("/metrics", get(render))
        .fallback(not_found)
}
