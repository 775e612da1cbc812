//! `throughline serve`.

mod ready;
mod reload;

use std::{io, time::Duration};

use axum::BoxError;
use http::HeaderMap;
use throughline::App;
use tokio::sync::oneshot;
use tower::ServiceExt;

use self::{
    ready::Readiness,
    reload::{Reloader, count_tools},
};
use crate::{
    arguments::Serve,
    connections,
    oversight::{Oversight, metrics},
    settings::Purpose,
    telemetry::Telemetry,
};

/// How long running calls may take to finish after a stop signal. It is less than the 30 s after
/// which Kubernetes kills a process.
const GRACE: Duration = Duration::from_secs(25);

/// How long one API's document may delay the start of the others. It is short, since a late API is
/// added when it arrives.
const HTTP_PATIENCE: Duration = Duration::from_secs(3);

/// A client on stdio may list the tools only once. This is as long as it can be before clients give up.
const STDIO_PATIENCE: Duration = Duration::from_secs(10);

/// `oversight` is left to the caller, who ends it after the runtime.
pub(crate) async fn run(
    arguments: Serve,
    telemetry: &Telemetry,
    oversight: &mut Oversight,
) -> Result<(), BoxError> {
    let mut start = async |arguments, patience| {
        Reloader::start(arguments, patience, telemetry, oversight).await
    };
    match arguments.purpose() {
        Purpose::Stdio => over_stdio(start(arguments, STDIO_PATIENCE).await?).await,
        _ => over_http(start(arguments, HTTP_PATIENCE).await?).await,
    }
}

async fn over_stdio(reloader: Reloader) -> Result<(), BoxError> {
    let (app, stop) = (reloader.app(), stop_signal()?);
    announce(&app, "standard input and output");
    // A task of its own, so that calls are answered while a reload parses its documents.
    let serving = tokio::spawn(app.serve_stdio(HeaderMap::new()));
    tokio::select! {
        served = serving => Ok(served??),
        () = stop => Ok(()),
        never = reloader.run(None) => match never {},
    }
}

async fn over_http(reloader: Reloader) -> Result<(), BoxError> {
    let listener = reloader.settings().bind().await?;
    let (app, address, stop) = (reloader.app(), listener.local_addr()?, stop_signal()?);
    announce(&app, &format!("http://{address}/mcp"));

    let (stopping, has_stopped_accepting) = oneshot::channel();
    let routes = Readiness::new(app.clone(), reloader.verifier())
        .before_app()
        .map_response(|response| {
            metrics::count_refused_token(&response);
            response
        });
    let serving = connections::serve(listener, routes, reloader.policy(), async move {
        stop.await;
        app.end_subscriptions();
        tracing::info!("stopping once the running calls have finished");
        let _ = stopping.send(());
    });
    // A task of its own, so that connections are accepted while a reload parses its documents.
    let serving = tokio::spawn(serving);
    let grace = async {
        let _ = has_stopped_accepting.await;
        let again = stop_signal()?;
        let _ = tokio::time::timeout(GRACE, again).await;
        tracing::warn!("stopped while requests were still running");
        Ok(())
    };
    tokio::select! {
        served = serving => Ok(served?),
        waited = grace => waited,
        never = reloader.run(Some(address)) => match never {},
    }
}

fn announce(app: &App, place: &str) {
    tracing::info!("serving {} on {place}", count_tools(app));
}

/// Completes on SIGTERM or Ctrl-C. The handlers are installed by this call and not when the future
/// is first polled, because a signal in between would kill the process.
#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
