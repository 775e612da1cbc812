//! An open connection, and what is remembered about it for when a request on it fails.

use std::{
    error::Error,
    io::{self, ErrorKind, IoSlice},
    iter,
    pin::Pin,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering::Relaxed},
    },
    task::{Context, Poll},
    time::Instant,
};

use axum::BoxError;
use http::{Extensions, Response};
use hyper::rt::{Read, ReadBufCursor, Write};
use hyper_rustls::MaybeHttpsStream;
use hyper_util::{
    client::legacy::{
        self,
        connect::{Connected, Connection},
    },
    rt::TokioIo,
};
use tokio::net::TcpStream;

/// hyper-util attaches this to each response and each error of a connection. It does not itself say
/// whether a connection came from the pool.
struct History {
    opened: Instant,
    has_answered: AtomicBool,
}

pub(super) fn note_answer<B>(response: Response<B>) -> Response<B> {
    if let Some(history) = response.extensions().get::<Arc<History>>() {
        history.has_answered.store(true, Relaxed);
    }
    response
}

/// Whether a request that began at `start` failed because the server closed a pooled connection.
/// A server may close an idle connection at any moment, even while a request is on its way.
pub fn met_closed_connection(error: &BoxError, start: Instant) -> bool {
    let Some(error) = error.downcast_ref::<legacy::Error>() else {
        return false;
    };
    let mut extras = Extensions::new();
    if let Some(connection) = error.connect_info() {
        connection.get_extras(&mut extras);
    }
    // The pool also holds connections that were opened for a call which then did not need them.
    let was_pooled = extras
        .get::<Arc<History>>()
        .is_some_and(|history| history.has_answered.load(Relaxed) || history.opened < start);
    was_pooled && iter::successors(error.source(), |&cause| cause.source()).any(is_hang_up)
}

fn is_hang_up(cause: &(dyn Error + 'static)) -> bool {
    if let Some(error) = cause.downcast_ref::<hyper::Error>() {
        return error.is_incomplete_message() || error.is_canceled();
    }
    cause.downcast_ref::<io::Error>().is_some_and(|error| {
        matches!(
            error.kind(),
            ErrorKind::ConnectionReset
                | ErrorKind::ConnectionAborted
                | ErrorKind::BrokenPipe
                | ErrorKind::UnexpectedEof
        )
    })
}

/// It has TLS only if it leads to a proxy whose own address is `https`.
type Socket = MaybeHttpsStream<TokioIo<TcpStream>>;

/// A socket that tells hyper-util more about itself. Reads and writes pass through unchanged.
pub(super) struct Stream {
    socket: Socket,
    /// Requests on it must name their whole URL, because a proxy reads them.
    is_read_by_proxy: bool,
}

impl Stream {
    /// A direct connection, or a tunnel through a proxy.
    pub(super) fn to_server(socket: Socket) -> Self {
        Self {
            socket,
            is_read_by_proxy: false,
        }
    }

    pub(super) fn to_proxy(socket: Socket) -> Self {
        Self {
            socket,
            is_read_by_proxy: true,
        }
    }
}

impl Connection for Stream {
    /// hyper-util asks once, when the connection has been opened.
    fn connected(&self) -> Connected {
        let history = Arc::new(History {
            opened: Instant::now(),
            has_answered: AtomicBool::new(false),
        });
        Connected::new().proxy(self.is_read_by_proxy).extra(history)
    }
}

impl Read for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: ReadBufCursor<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_read(context, buffer)
    }
}

impl Write for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write(context, bytes)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        Pin::new(&mut self.socket).poll_write_vectored(context, slices)
    }

    fn is_write_vectored(&self) -> bool {
        self.socket.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.socket).poll_shutdown(context)
    }
}
