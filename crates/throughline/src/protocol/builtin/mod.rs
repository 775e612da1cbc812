//! The built-in protocol layer, which is stateless and serves every revision. It takes a request's
//! text from HTTP or stdio, and gives the text of the answer.

mod batch;
mod running;

use std::sync::Arc;

pub(crate) use running::{Running, Step};

use super::{
    conversation::converse,
    era,
    jsonrpc::{self, Malformed, Parsed, Reply},
};
use crate::{
    json,
    server::{Asking, Context, Era, Fault, Line, Listener, Message, Outcome, Server},
};

pub(crate) enum Answer {
    /// Notifications and responses get no reply.
    Done(Option<Reply>),
    /// Progress, or requests to the client, may come before the reply.
    Running(Running),
}

/// Why a message has no reply yet.
enum Unfinished {
    /// A legacy client must be asked this first.
    Asking(Box<Asking>),
    Listening(Box<Listener>),
}

/// Answers one message, or one batch.
pub(crate) async fn answer(server: &Arc<Server>, text: &str, mut context: Context) -> Answer {
    if text.starts_with('[') {
        return Answer::Done(Box::pin(batch::reply(server, text, context)).await);
    }
    let parsed = jsonrpc::parse(text);
    let (token, asking) = match &parsed {
        Ok(None) => {
            server.deliver_answer(text, &context);
            return Answer::Done(None);
        }
        Ok(Some(message))
            if context.client.takes_notifications && jsonrpc::progress_token(message).is_some() =>
        {
            (jsonrpc::progress_token(message), None)
        }
        _ => match reply(server, &parsed, &mut context).await {
            Ok(reply) => return Answer::Done(reply),
            Err(Unfinished::Asking(asking)) => (None, Some(asking)),
            Err(Unfinished::Listening(listener)) => {
                let id = parsed.ok().flatten().and_then(|message| message.id);
                return Answer::Running(listen(*listener, id));
            }
        },
    };
    let (server, text) = (server.clone(), text.to_owned());
    Answer::Running(Running::spawn(token, |progress, line| async move {
        context.progress = progress;
        reply_on_line(&server, &jsonrpc::parse(&text), asking, context, line).await
    }))
}

/// `id` is that of the request that subscribed. A legacy client makes none.
pub(crate) fn listen(listener: Listener, id: Option<&str>) -> Running {
    let id = id.map(str::to_owned);
    Running::spawn(None, |_, line| async move {
        let (result, id) = (listener.serve(&line).await?, id?);
        let response = format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#);
        Some(Reply::ok(response.into_bytes()))
    })
}

/// `asking` is present if the message has been dispatched once already.
async fn reply_on_line(
    server: &Server,
    parsed: &Parsed<'_>,
    asking: Option<Box<Asking>>,
    mut context: Context,
    line: Line,
) -> Option<Reply> {
    let asking = match asking {
        Some(asking) => asking,
        None => match reply(server, parsed, &mut context).await {
            Ok(reply) => return reply,
            Err(Unfinished::Asking(asking)) => asking,
            // Only a call reports progress, so no subscription comes this way.
            Err(Unfinished::Listening(_)) => return None,
        },
    };
    let message = parsed.as_ref().ok()?.as_ref()?;
    let outcome = converse(server, message, asking, &context, &line).await;
    Some(response(server, message.id?, outcome, &context))
}

async fn reply(
    server: &Server,
    parsed: &Parsed<'_>,
    context: &mut Context,
) -> Result<Option<Reply>, Unfinished> {
    let message = match parsed {
        Ok(Some(message)) => message,
        Ok(None) => return Ok(None),
        Err(Malformed { id, fault }) => return Ok(Some(Reply::fault(fault, *id))),
    };
    let Some(id) = message.id else {
        let check = |headers| era::check_revision(message, Some(headers)).err();
        let fault = context.headers().and_then(check);
        return Ok(fault.map(|fault| Reply::fault(&fault, None)));
    };
    let outcome = match identify_client(message, context) {
        Ok(()) => server.dispatch(message, context).await,
        Err(fault) => Err(fault),
    };
    match (outcome, context.client.era) {
        (Ok(Outcome::Asking(asking)), Era::Legacy) => Err(Unfinished::Asking(asking)),
        (Ok(Outcome::Listening(listener)), _) => Err(Unfinished::Listening(listener)),
        (outcome, _) => Ok(Some(response(server, id, outcome, context))),
    }
}

fn identify_client(message: &Message<'_>, context: &mut Context) -> Result<(), Fault> {
    let (era, mut client) = (era::of(message, context.headers()), context.client);
    if era == Era::Modern {
        era::check_modern(message, context)?;
    }
    client.speaks(era, era::revision(message, context.headers()).as_deref());
    context.client = client;
    Ok(())
}

fn response(
    server: &Server,
    id: &str,
    outcome: Result<Outcome<'_>, Fault>,
    context: &Context,
) -> Reply {
    let outcome = match outcome {
        Ok(outcome) => outcome,
        Err(fault) => return Reply::fault(&fault, Some(id)),
    };
    let mut json = Vec::with_capacity(id.len() + outcome.size_hint());
    json::write_object(&mut json, |response| {
        response.add("jsonrpc", r#""2.0""#);
        response.add("id", id);
        server.write_result(&outcome, context.client.era, response.key("result"));
    });
    Reply {
        challenge: outcome.into_challenge(&context.caller),
        ..Reply::ok(json)
    }
}
