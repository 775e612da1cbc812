//! Accepts HTTP connections, and hangs up on clients that stall. `axum::serve` is not used, because
//! it would wait for such a client for ever.

use std::{num::NonZeroU64, pin::pin, time::Duration};

use axum::serve::Listener;
use futures_util::future::{Either, ready};
use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use throughline::App;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::watch,
};
use tokio_io_timeout::TimeoutWriter;
use tower::Service;

use crate::{config::Config, oversight, owner::Peer};

/// The library's default for both `Limits::request_time` and `Limits::unread_time`.
const DEFAULT_SECONDS: u64 = 30;

/// Timeouts are capped at this, because adding a larger one to the present time could overflow.
const MOST_SECONDS: u64 = u32::MAX as u64;

/// Who may connect, and how long a connection waits for its client. The time that a call takes does
/// not count.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    serves_only_owner: bool,
    /// For a whole request head, from the start of the connection or the end of the last answer.
    head: Duration,
    /// For the client to take any more of an answer.
    unread: Duration,
}

impl Terms {
    pub(crate) fn new(config: &Config) -> Self {
        let limits = &config.limits;
        let time = |seconds: Option<NonZeroU64>| {
            let seconds = seconds.map_or(DEFAULT_SECONDS, NonZeroU64::get);
            Duration::from_secs(seconds.min(MOST_SECONDS))
        };
        Self {
            serves_only_owner: config.serves_only_owner(),
            head: time(limits.request_seconds),
            unread: time(limits.unread_seconds),
        }
    }
}

/// Serves until `stop` completes and the requests that are running then have been answered. Each
/// connection keeps the timeouts that are current when it begins.
pub(crate) async fn serve(
    mut listener: TcpListener,
    app: App,
    terms: watch::Receiver<Terms>,
    stop: impl Future<Output = ()>,
) {
    let stopping = watch::Sender::new(());
    let mut stop = pin!(stop);
    loop {
        // Unlike tokio's own `accept`, this one waits out errors such as too many open files.
        let (stream, _) = tokio::select! {
            accepted = Listener::accept(&mut listener) => accepted,
            () = &mut stop => break,
        };
        tokio::spawn(serve_connection(
            stream,
            app.clone(),
            terms.clone(),
            stopping.subscribe(),
        ));
    }
    drop(listener);
    app.end_subscriptions();
    stopping.send_replace(());
    // Each connection holds a receiver until it ends, so this waits for the last of them.
    stopping.closed().await;
}

async fn serve_connection(
    stream: TcpStream,
    app: App,
    terms: watch::Receiver<Terms>,
    mut stopping: watch::Receiver<()>,
) {
    // Linux queues megabytes for sending, and accepts another write only when a third of them has
    // gone. With a slow reader that takes so long that the write would time out, so keep the queue short.
    #[cfg(target_os = "linux")]
    if let Err(error) = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(128 << 10) {
        tracing::debug!("a connection's send queue was not limited: {error}");
    }
    let (address, timeouts) = (stream.peer_addr().ok(), *terms.borrow());
    let peer = Peer::of(&stream, timeouts.serves_only_owner);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(timeouts.unread));

    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeouts.head)
        .serve_connection(
            TokioIo::new(Box::pin(stream)),
            service_fn(move |mut request: http::Request<hyper::body::Incoming>| {
                if terms.borrow().serves_only_owner
                    && let Some(refusal) = peer.refusal(&request)
                {
                    return Either::Left(ready(Ok(refusal)));
                }
                oversight::note_address(&mut request, address);
                Either::Right(app.clone().call(request))
            }),
        );
    let mut connection = pin!(connection);
    let served = tokio::select! {
        served = &mut connection => served,
        _ = stopping.changed() => {
            connection.as_mut().graceful_shutdown();
            connection.await
        }
    };
    if let Err(error) = served {
        tracing::debug!("a connection ended early: {error}");
    }
}
