//! The audit trail, the metrics and the rate limit. A process has one trail and one recorder of
//! metrics, which outlive every reload.

mod audit_file;
mod metrics;
mod refusals;
mod trail;

use std::{
    net::SocketAddr,
    sync::{
        Arc, OnceLock,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    time::Duration,
};

use axum::{BoxError, extract::ConnectInfo};
use http::Request;
use throughline::Mcp;
use tokio::runtime::Runtime;

use self::trail::Trail;
use crate::{config::Config, listen, purpose::Purpose};

/// How long the calls that are cut off at the end may take to leave their records.
const CANCELLING_TIME: Duration = Duration::from_millis(500);

static STARTED: OnceLock<Started> = OnceLock::new();
static NEEDS_ADDRESSES: AtomicBool = AtomicBool::new(false);

struct Started {
    trail: Option<Arc<Trail>>,
    has_metrics: bool,
}

/// Opens the audit file, and serves the metrics. Only `serve` calls this.
pub(crate) async fn start(config: &Config, purpose: Purpose) -> Result<(), BoxError> {
    let trail = config.audit.as_ref().map(Trail::start).transpose()?;
    if let Some(trail) = trail.clone() {
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                trail.add_counted(refusals::PERIOD);
            }
        });
    }
    let address = config
        .metrics_listen
        .as_ref()
        .filter(|_| purpose == Purpose::Http);
    if let Some(address) = address {
        metrics::serve(address).await?;
    }
    let has_metrics = address.is_some();
    STARTED.get_or_init(|| Started { trail, has_metrics });
    Ok(())
}

/// The mistakes that `start` would find, as far as they show without opening anything.
pub(crate) async fn check(config: &Config, purpose: Purpose) -> Result<(), String> {
    if let Some(audit) = &config.audit {
        audit_file::check(&audit.file)?;
    }
    match &config.metrics_listen {
        Some(address) if purpose == Purpose::Http => {
            metrics::check(address, &listen::resolve(config).await?).await
        }
        _ => Ok(()),
    }
}

/// Lets whatever has been started watch this server's calls.
pub(crate) fn attach(mut mcp: Mcp, config: &Config) -> Mcp {
    if let Some(calls) = config.limits.calls_per_minute {
        mcp = mcp.calls_per_minute(calls.get());
    }
    let has_use = config.audit.is_some()
        || config.limits.calls_per_minute.is_some()
        || config.sign_in.is_some();
    NEEDS_ADDRESSES.fetch_or(has_use, Relaxed);
    let Some(started) = STARTED.get() else {
        return mcp;
    };
    if let Some(trail) = &started.trail {
        mcp = mcp
            .audit_before_writes(move |call| trail.add(call))
            .audit(move |call| trail.add(call))
            .audit_ready(move || trail.ready());
    }
    match started.has_metrics {
        true => mcp.metrics(),
        false => mcp,
    }
}

/// Tells the server where a request came from, if anything will read that.
pub(crate) fn note_address<B>(request: &mut Request<B>, peer: Option<SocketAddr>) {
    if let Some(peer) = peer.filter(|_| NEEDS_ADDRESSES.load(Relaxed)) {
        request.extensions_mut().insert(ConnectInfo(peer));
    }
}

/// Ends the runtime, and writes the last records. It does not wait for a read of standard input,
/// which cannot be interrupted.
pub(crate) fn shut_down(runtime: Runtime) -> Result<(), String> {
    match STARTED.get().and_then(|started| started.trail.as_ref()) {
        Some(trail) => {
            runtime.shutdown_timeout(CANCELLING_TIME);
            trail.finish()
        }
        None => {
            runtime.shutdown_background();
            Ok(())
        }
    }
}
