//! Accepts HTTP connections, and hangs up on clients that stall. `axum::serve` is not used, because
//! it would wait for such a client for ever.

mod owner;
#[cfg(target_os = "linux")]
mod sockets;

use std::{convert::Infallible, pin::pin, sync::Arc, time::Duration};

use axum::{extract::ConnectInfo, response::Response, serve::Listener};
use futures_util::future::{Either, ready};
use http::Request;
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, watch},
};
use tokio_io_timeout::TimeoutWriter;
use tower::Service;

use self::owner::Peer;
use crate::settings::Settings;

/// Timeouts are capped at this, because adding a larger one to the present time could overflow.
const LONGEST: Duration = Duration::from_secs(u32::MAX as u64);

/// Who may connect, and how long a connection waits for its client. The time that a call takes does
/// not count.
#[derive(Clone, Copy)]
pub(crate) struct Policy {
    serves_only_owner: bool,
    /// Whether anything reads where a request came from.
    notes_addresses: bool,
    most_connections: usize,
    /// For a whole request head, from the start of the connection or the end of the last answer.
    head: Duration,
    /// For the client to take any more of an answer.
    unread: Duration,
}

impl Policy {
    pub(crate) fn of(settings: &Settings) -> Self {
        let limits = &settings.limits;
        Self {
            serves_only_owner: settings.serves_only_owner(),
            notes_addresses: settings.audit.is_some()
                || settings.sign_in.is_some()
                || limits.calls_per_minute.is_some(),
            most_connections: Semaphore::MAX_PERMITS,
            head: limits.of_library.get_request_time().min(LONGEST),
            unread: limits.of_library.get_unread_time().min(LONGEST),
        }
    }

    /// For a listener that serves anyone.
    pub(crate) fn open(most_connections: usize, patience: Duration) -> Self {
        Self {
            serves_only_owner: false,
            notes_addresses: false,
            most_connections,
            head: patience,
            unread: patience,
        }
    }
}

/// A service that is always ready, as `App` and `axum::Router` are.
pub(crate) trait Served:
    Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
    + Clone
    + Send
    + 'static
{
}

impl<S> Served for S where
    S: Service<Request<Incoming>, Response = Response, Error = Infallible, Future: Send>
        + Clone
        + Send
        + 'static
{
}

/// Serves until `stop` completes and the requests that are running then have been answered. Each
/// connection keeps the timeouts that are current when it begins.
pub(crate) async fn serve(
    mut listener: TcpListener,
    app: impl Served,
    policy: watch::Receiver<Policy>,
    stop: impl Future<Output = ()>,
) {
    let stopping = watch::Sender::new(());
    let places = Arc::new(Semaphore::new(policy.borrow().most_connections));
    let mut stop = pin!(stop);
    loop {
        // Unlike tokio's own `accept`, this one waits out errors such as too many open files.
        let accepting = async {
            (
                places.clone().acquire_owned().await,
                Listener::accept(&mut listener).await,
            )
        };
        let (place, (stream, _)) = tokio::select! {
            accepted = accepting => accepted,
            () = &mut stop => break,
        };
        let serving = serve_connection(stream, app.clone(), policy.clone(), stopping.subscribe());
        tokio::spawn(async move {
            serving.await;
            drop(place);
        });
    }
    drop(listener);
    stopping.send_replace(());
    // Each connection holds a receiver until it ends, so this waits for the last of them.
    stopping.closed().await;
}

async fn serve_connection(
    stream: TcpStream,
    app: impl Served,
    policy: watch::Receiver<Policy>,
    mut stopping: watch::Receiver<()>,
) {
    // Linux queues megabytes for sending, and accepts another write only when a third of them has
    // gone. With a slow reader that takes so long that the write would time out, so keep the queue short.
    #[cfg(target_os = "linux")]
    if let Err(error) = socket2::SockRef::from(&stream).set_tcp_notsent_lowat(128 << 10) {
        tracing::debug!("a connection's send queue was not limited: {error}");
    }
    let (address, timeouts) = (stream.peer_addr().ok(), *policy.borrow());
    let peer = Peer::of(&stream, timeouts.serves_only_owner);
    let mut stream = TimeoutWriter::new(stream);
    stream.set_timeout(Some(timeouts.unread));

    let connection = http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(timeouts.head)
        .serve_connection(
            TokioIo::new(Box::pin(stream)),
            service_fn(move |mut request: Request<Incoming>| {
                let now = *policy.borrow();
                if now.serves_only_owner
                    && let Some(refusal) = peer.refusal(&request)
                {
                    return Either::Left(ready(Ok(refusal)));
                }
                if let Some(address) = address.filter(|_| now.notes_addresses) {
                    request.extensions_mut().insert(ConnectInfo(address));
                }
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
