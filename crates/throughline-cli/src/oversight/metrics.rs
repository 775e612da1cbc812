//! `/metrics`, on an address of its own.

use std::{future::pending, net::SocketAddr, time::Duration};

use axum::{BoxError, Router, routing::get};
use http::{
    StatusCode,
    header::{CONNECTION, CONTENT_TYPE},
};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use tokio::{
    net::{TcpListener, lookup_host},
    sync::watch,
    task::spawn_blocking,
    time::sleep,
};

use crate::connections::{self, Policy};

const BUCKET_SECONDS: [f64; 12] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0,
];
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

/// Installs the recorder, and serves it until the program ends.
pub(super) async fn serve(address: &str) -> Result<(), BoxError> {
    let listener = TcpListener::bind(&*resolve(address).await?).await;
    let listener = listener.map_err(|error| {
        format!("`metrics_listen`: cannot listen on {address}: {error}; choose another")
    })?;
    let recorder = PrometheusBuilder::new().set_buckets(&BUCKET_SECONDS)?;
    let recorder = recorder.install_recorder()?;
    tracing::info!("metrics are at http://{}/metrics", listener.local_addr()?);
    let (_, policy) = watch::channel(Policy::open(MOST_CONNECTIONS, CONNECTION_TIME));
    tokio::spawn(connections::serve(
        listener,
        routes(recorder.clone()),
        policy,
        pending(),
    ));
    tokio::spawn(async move {
        loop {
            sleep(UPKEEP_TIME).await;
            recorder.run_upkeep();
        }
    });
    Ok(())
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
