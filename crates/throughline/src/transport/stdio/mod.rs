//! The stdio transport: one JSON-RPC message per line.

mod outline;

use std::{collections::HashMap, io, sync::Arc};

use futures_util::StreamExt;
use http::StatusCode;
use tokio::{
    io::{
        AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt,
        BufReader,
    },
    sync::{mpsc, watch},
    task::{AbortHandle, JoinSet},
};

use outline::Outline;

use super::respond::make_one_line;
use crate::{
    access::Visitor,
    protocol::{
        builtin::{self, Answer, Running},
        jsonrpc::{self, Reply, text_within},
    },
    server::{Abilities, ClientProfile, Era, Fault, LISTEN, Server},
};

const WAITING_LINES: usize = 16;

/// Serves until the input ends and the running calls have been answered.
pub(crate) async fn serve_lines(
    server: Arc<Server>,
    visitor: Visitor,
    input: impl AsyncRead + Unpin,
    mut output: impl AsyncWrite + Unpin,
) -> io::Result<()> {
    let (sender, mut lines) = mpsc::channel::<Vec<u8>>(WAITING_LINES);
    let (is_reading, input_end) = watch::channel(());
    let session = Session {
        server,
        visitor,
        client: ClientProfile {
            takes_notifications: true,
            takes_requests: true,
            ..ClientProfile::default()
        },
        output: sender,
        input_end,
    };
    let writing = async {
        while let Some(mut line) = lines.recv().await {
            make_one_line(&mut line);
            line.push(b'\n');
            output.write_all(&line).await?;
            output.flush().await?;
        }
        Ok(())
    };
    tokio::try_join!(session.read(BufReader::new(input), is_reading), writing).map(drop)
}

#[derive(Clone)]
struct Session {
    server: Arc<Server>,
    visitor: Visitor,
    /// It holds what a legacy client declared in `initialize`.
    client: ClientProfile,
    output: mpsc::Sender<Vec<u8>>,
    /// Its sender is dropped when the input ends.
    input_end: watch::Receiver<()>,
}

impl Session {
    async fn read(
        mut self,
        mut input: impl AsyncBufRead + Unpin,
        is_reading: watch::Sender<()>,
    ) -> io::Result<()> {
        // Listeners never end by themselves, so they are kept apart from the tasks that are waited for.
        let (mut tasks, mut listeners) = (JoinSet::new(), JoinSet::new());
        let mut is_legacy_listening = false;
        let mut cancellable = HashMap::<String, AbortHandle>::new();
        while let Some(line) = next_line(&mut input, self.server.limits.request_bytes).await? {
            let most_bytes = self.server.limits.request_bytes;
            self.server = self.server.latest();
            let limits = &self.server.limits;
            let line = match line {
                Line::Whole(line) => line,
                Line::TooLong(outline) => {
                    self.refuse(&outline, &too_long(most_bytes)).await;
                    continue;
                }
            };
            let text = match text_within(&line, limits.json_depth) {
                Ok("") => continue,
                Ok(text) => text,
                Err(fault) => {
                    let mut outline = Outline::default();
                    outline.extend(&line);
                    self.refuse(&outline, &fault).await;
                    continue;
                }
            };
            let message = jsonrpc::parse(text).ok().flatten();
            if let Some(message) = &message
                && message.method == "notifications/cancelled"
                && let Some(id) = message.param("requestId")
                && let Some(task) = cancellable.remove(id)
            {
                task.abort();
            }
            if let Some(message) = &message
                && let Some(abilities) = Abilities::of_handshake(message)
            {
                self.client.abilities = Some(abilities);
                let revision = message.string_param("protocolVersion").ok();
                self.client.speaks(Era::Legacy, revision.as_deref());
            }
            let method = message.as_ref().map(|message| &*message.method);
            if method == Some("notifications/initialized")
                && self.server.announces_changes()
                && !std::mem::replace(&mut is_legacy_listening, true)
            {
                listeners.spawn(self.clone().listen());
            }
            while listeners.try_join_next().is_some() {}
            // One task more than `calls_in_flight` may run, so that a call past that limit gets its error.
            while tasks.try_join_next().is_some()
                || (tasks.len() > limits.calls_in_flight && tasks.join_next().await.is_some())
            {
            }
            cancellable.retain(|_, task| !task.is_finished());
            let id = message.as_ref().and_then(|message| message.id);
            let is_listener = method == Some(LISTEN) && listeners.len() < limits.listeners;
            let set = if is_listener {
                &mut listeners
            } else {
                &mut tasks
            };
            let task = set.spawn(self.clone().serve(text.to_owned()));
            cancellable.extend(id.map(|id| (id.to_owned(), task)));
        }
        drop(is_reading);
        while tasks.join_next().await.is_some() || listeners.join_next().await.is_some() {}
        Ok(())
    }

    async fn serve(self, text: String) {
        let answer = match self.server.admit(self.visitor.clone()).await {
            Ok(mut context) => {
                context.client = self.client;
                builtin::answer(&self.server, &text, context).await
            }
            Err(refusal) => Answer::Done(refused_by_gate(&text, refusal.status())),
        };
        match answer {
            Answer::Done(None) => {}
            Answer::Done(Some(reply)) => self.send(reply.json).await,
            Answer::Running(running) => self.relay(running).await,
        }
    }

    /// Tells a legacy client of each change to its lists.
    async fn listen(self) {
        if let Ok(mut context) = self.server.admit(self.visitor.clone()).await {
            context.client = self.client;
            let listener = self.server.legacy_listener(&context).await;
            drop(context);
            match listener {
                Ok(listener) => self.relay(builtin::listen(listener, None)).await,
                Err(fault) => {
                    tracing::warn!("the client will not be told of changes: {}", fault.message)
                }
            }
        }
    }

    async fn relay(self, mut running: Running) {
        // A listener would otherwise keep a server in memory that a reload has replaced.
        let Self {
            server,
            output,
            mut input_end,
            ..
        } = self;
        drop(server);
        let mut has_input = true;
        loop {
            tokio::select! {
                step = running.next() => match step {
                    Some(step) => drop(output.send(step.into_json()).await),
                    None => break,
                },
                _ = input_end.changed(), if has_input => {
                    has_input = false;
                    running.hang_up();
                }
            }
        }
    }

    /// Answers each request of a line that cannot be served, so that its client does not wait.
    async fn refuse(&self, outline: &Outline, fault: &Fault) {
        let ids = outline.ids();
        let reply = if outline.is_batch() && !ids.is_empty() {
            Reply::batch(ids.iter().map(|id| Reply::fault(fault, Some(id)).json))
        } else {
            Reply::fault(fault, ids.first().copied())
        };
        self.send(reply.json).await;
    }

    async fn send(&self, line: Vec<u8>) {
        // This fails only after a write to the output has failed, which ends the session anyway.
        let _ = self.output.send(line).await;
    }
}

fn refused_by_gate(text: &str, status: StatusCode) -> Option<Reply> {
    let id = match jsonrpc::parse(text) {
        Ok(message) => Some(message?.id?),
        Err(malformed) => malformed.id,
    };
    let message = format!("The MCP gate refused this process's credentials with HTTP {status}");
    Some(Reply::fault(&Fault::invalid_request(status, message), id))
}

fn too_long(limit: usize) -> Fault {
    let message = format!("The message is larger than the limit of {limit} bytes");
    Fault::invalid_request(StatusCode::PAYLOAD_TOO_LARGE, message)
}

enum Line {
    Whole(Vec<u8>),
    TooLong(Outline),
}

/// Gives `None` at the end of the input.
async fn next_line(
    input: &mut (impl AsyncBufRead + Unpin),
    limit: usize,
) -> io::Result<Option<Line>> {
    let mut outline = None::<Outline>;
    loop {
        let mut piece = Vec::new();
        let length = (&mut *input)
            .take((limit as u64).saturating_add(1))
            .read_until(b'\n', &mut piece)
            .await?;
        if length > limit && !piece.ends_with(b"\n") {
            outline.get_or_insert_default().extend(&piece);
        } else if let Some(mut outline) = outline {
            outline.extend(&piece);
            return Ok(Some(Line::TooLong(outline)));
        } else {
            return Ok((length > 0).then_some(Line::Whole(piece)));
        }
    }
}
