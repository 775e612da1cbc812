use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, ready};

use axum::extract::ws::{CloseFrame, Message, WebSocket, WebSocketUpgrade, close_code};
use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use tokio::task::coop::unconstrained;

use crate::connection::{Ending, Outbox};
use crate::dispatch::Transport;
use crate::options::Options;

/// Every connection holds this much while idle. The library's default is 128 KiB.
const READ_BUFFER_SIZE: usize = 2048;

/// The most batches that are written before other tasks get a turn.
const BATCHES_PER_TURN: usize = 32;

pub(crate) fn configure(upgrade: WebSocketUpgrade, options: &Options) -> WebSocketUpgrade {
    let limit = options
        .max_websocket_message_bytes
        .max(options.max_message_bytes);
    upgrade
        .read_buffer_size(READ_BUFFER_SIZE)
        // The outbox has already joined what can be written together.
        .write_buffer_size(0)
        .max_frame_size(limit)
        .max_message_size(limit)
}

pub(crate) struct Socket {
    socket: Box<WebSocket>,
    unflushed: bool,
}

impl Socket {
    pub(crate) fn new(socket: WebSocket) -> Self {
        Self {
            socket: Box::new(socket),
            unflushed: false,
        }
    }

    /// Ready when the outbox has ended, or writing has failed.
    fn poll_drain(
        &mut self,
        outbox: &Outbox,
        cx: &mut Context<'_>,
    ) -> Poll<Result<(), axum::Error>> {
        for _ in 0..BATCHES_PER_TURN {
            if self.unflushed {
                ready!(self.socket.poll_flush_unpin(cx))?;
                self.unflushed = false;
            }
            let Some(batch) = ready!(outbox.poll_batch(cx)) else {
                return Poll::Ready(Ok(()));
            };
            self.socket.start_send_unpin(Message::Text(batch))?;
            self.unflushed = true;
        }
        cx.waker().wake_by_ref();
        Poll::Pending
    }
}

impl Transport for Socket {
    fn proves_liveness(&self) -> bool {
        false
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Result<Bytes, Ending>> {
        Poll::Ready(match ready!(self.socket.poll_next_unpin(cx)) {
            Some(Ok(Message::Text(text))) => Ok(text.into()),
            Some(Ok(Message::Binary(bytes))) => Ok(bytes),
            Some(Ok(Message::Ping(_) | Message::Pong(_))) => Ok(Bytes::new()),
            Some(Ok(Message::Close(_))) | None => Err(Ending::Left),
            Some(Err(error)) => Err(Ending::Failed(format!("The WebSocket failed: {error}."))),
        })
    }

    fn before_work(&self, outbox: &Outbox) {
        outbox.forget_reader();
    }

    fn poll_write(&mut self, outbox: &Outbox, cx: &mut Context<'_>) -> Poll<()> {
        // A method that has used up the task's budget must not keep its own messages unsent.
        pin!(unconstrained(poll_fn(|cx| self.poll_drain(outbox, cx))))
            .poll(cx)
            .map(drop)
    }

    async fn finish(mut self, outbox: &Outbox) {
        if poll_fn(|cx| self.poll_drain(outbox, cx)).await.is_ok() {
            let normal = CloseFrame {
                code: close_code::NORMAL,
                reason: "".into(),
            };
            let _ = self.socket.send(Message::Close(Some(normal))).await;
        }
        // Closing with input unread would reset the socket, and could lose the last records.
        while let Some(Ok(_)) = self.socket.next().await {}
    }
}
