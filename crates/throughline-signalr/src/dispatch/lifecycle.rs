use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;

use tokio::time::timeout;

use super::dispatcher::{Dispatcher, contained};
use super::link::Transport;
use super::recheck::REFUSED;
use super::session::Session;
use crate::clients::Context;
use crate::connection::{Connection, Ending};
use crate::protocol::{self, Framer, Record};
use crate::registry::Membership;

impl<S: Send + Sync + 'static> Dispatcher<S> {
    /// Serves a connection from its handshake to its disconnect hook.
    pub(crate) async fn serve(
        self: Arc<Self>,
        membership: Membership,
        state: S,
        mut transport: impl Transport,
    ) {
        let connection = &*membership.connection;
        let mut framer = Framer::new(connection.options.max_message_bytes);
        // The handshake and closing futures are boxed, so that they do not add to the size of an
        // idle connection's task.
        if let Err(refusal) = Box::pin(handshake(connection, &mut framer, &mut transport)).await {
            connection
                .outbox
                .close(refusal.as_deref().map(protocol::handshake_refused));
            let finish = transport.finish(&connection.outbox);
            let _ = Box::pin(timeout(connection.options.close_timeout, finish)).await;
            return;
        }
        connection.outbox.open(protocol::HANDSHAKE_ACCEPTED);

        let mut session = Session::new(
            &self,
            &membership,
            state,
            framer,
            transport.proves_liveness(),
        );
        let ending = session.run(&mut transport).await;
        tracing::debug!(
            hub = self.definition.name,
            connection = &*connection.id,
            ?ending,
            "a connection is closing"
        );
        Box::pin(self.close(&membership, session, transport, ending)).await;
    }

    async fn close(
        &self,
        membership: &Membership,
        mut session: Session<'_, S>,
        mut transport: impl Transport,
        ending: Ending,
    ) {
        let connection = &*membership.connection;
        let (outbox, patience) = (&connection.outbox, connection.options.close_timeout);
        connection.end(ending.clone());
        connection.questions.close();
        session.stop(&ending);

        // When the server shuts down, the client still gets the results of its running calls. With
        // any other ending it does not.
        if matches!(ending, Ending::Shutdown) {
            let answered = poll_fn(|cx| {
                if session.poll_idle(cx).is_ready() || transport.poll_gone(cx).is_ready() {
                    return Poll::Ready(());
                }
                transport.poll_write(outbox, cx)
            });
            if timeout(patience, answered).await.is_err() {
                session.stop(&Ending::Cancelled);
            }
        }
        if matches!(ending, Ending::TooSlow) {
            outbox.discard();
        }
        outbox.close(farewell(&ending));

        let clean_up = async {
            let hub = self.definition.name;
            if timeout(patience, poll_fn(|cx| session.poll_idle(cx)))
                .await
                .is_err()
            {
                tracing::warn!(
                    hub,
                    "a call outlived its connection by `close_timeout` and was dropped"
                );
            }
            let was_refused = session.was_refused();
            drop(session);
            if let Some(hook) = self
                .definition
                .on_disconnect
                .as_ref()
                .filter(|_| !was_refused)
            {
                match timeout(patience, contained(hook(Context::for_hook(membership)))).await {
                    Ok(Ok(_)) => {}
                    Ok(Err(error)) => tracing::error!(hub, %error, "the disconnect hook failed"),
                    Err(_) => tracing::warn!(
                        hub,
                        "the disconnect hook took over `close_timeout` and was dropped"
                    ),
                }
            }
        };
        let _ = tokio::join!(timeout(patience, transport.finish(outbox)), clean_up);
    }
}

/// Reads and checks the handshake request. The error is the message to send to the client, or
/// `None` if there is nothing to send.
async fn handshake(
    connection: &Connection,
    framer: &mut Framer,
    transport: &mut impl Transport,
) -> Result<(), Option<String>> {
    let first_record = async {
        loop {
            if let Some(record) = framer.next_record().map_err(Ending::Failed)? {
                return protocol::check_handshake(&record).map_err(Ending::Failed);
            }
            let frame = poll_fn(|cx| match connection.poll_ending(cx) {
                Poll::Ready(ending) => Poll::Ready(Err(ending)),
                Poll::Pending => transport.poll_frame(cx),
            });
            framer.push(frame.await?);
        }
    };
    match timeout(connection.options.handshake_timeout, first_record).await {
        Ok(Ok(())) => Ok(()),
        Ok(Err(ending)) => Err(explain(&ending).map(str::to_owned)),
        Err(_) => Err(Some("No handshake arrived in time.".to_owned())),
    }
}

fn explain(ending: &Ending) -> Option<&str> {
    match ending {
        Ending::Left | Ending::Cancelled | Ending::Aborted => None,
        Ending::Refused => Some(REFUSED),
        Ending::Shutdown => Some("The server is shutting down."),
        Ending::TimedOut => Some("The server has not heard from the client for too long."),
        Ending::TooSlow => Some("The client fell too far behind in reading its messages."),
        Ending::Failed(error) => Some(error),
    }
}

fn farewell(ending: &Ending) -> Option<Record> {
    let allow_reconnect = match ending {
        Ending::Left | Ending::Cancelled => return None,
        Ending::Aborted | Ending::Failed(_) => false,
        Ending::Refused | Ending::Shutdown | Ending::TimedOut | Ending::TooSlow => true,
    };
    Some(protocol::close(explain(ending), allow_reconnect))
}
