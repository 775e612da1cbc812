//! Legacy revisions have no input-required result. There, each request for input goes to the client on
//! the stream of its own call, and this module sends the call again in the client's place.

use std::pin::pin;

use http::StatusCode;
use serde_json::{Value, json};

use crate::{
    execute::result::ToolResult,
    json,
    limits::{deadline_after, within},
    server::{Asking, Code, Context, Fault, Line, Message, Outcome, Server},
};

/// A handler that is never satisfied would otherwise hold the stream for good.
const MOST_ROUNDS: usize = 16;

/// Goes on until the outcome is no longer [`Outcome::Asking`].
pub(super) async fn converse<'a>(
    server: &Server,
    message: &Message<'_>,
    mut asking: Box<Asking>,
    context: &'a Context,
    line: &Line,
) -> Result<Outcome<'a>, Fault> {
    for _ in 0..MOST_ROUNDS {
        let asked = ask_all(server, message.id, &asking, context, line).await;
        let answers = match asked.inspect_err(|_| server.record_unanswered(message, context)) {
            Ok(answers) => answers,
            Err(cause) if asking.is_confirmation => {
                return give_up(
                    message,
                    format!("This needs the user's confirmation, but {cause}. Nothing was sent."),
                );
            }
            Err(cause) => {
                return give_up(
                    message,
                    format!("This needs an answer from the client, but {cause}."),
                );
            }
        };
        let state = json::quote(&asking.state);
        let added = [("inputResponses", &*answers), ("requestState", &*state)];
        let kept = message
            .params
            .iter()
            .filter(|(key, _)| added.iter().all(|(added, _)| key != added));
        let again = Message {
            id: message.id,
            method: message.method.clone(),
            params: kept
                .cloned()
                .chain(added.map(|(key, text)| (key.into(), text)))
                .collect(),
            meta: message.meta.clone(),
        };
        match server.dispatch(&again, context).await? {
            Outcome::Asking(next) => asking = next,
            outcome => return Ok(outcome),
        }
    }
    server.record_unanswered(message, context);
    give_up(
        message,
        format!("The application still had questions after {MOST_ROUNDS} rounds."),
    )
}

fn give_up(message: &Message<'_>, text: String) -> Result<Outcome<'static>, Fault> {
    if message.method == "tools/call" {
        return Ok(Outcome::Called(ToolResult::error(text).into()));
    }
    Err(Fault::new(StatusCode::OK, Code::InternalError, text))
}

/// The JSON text of `inputResponses`, or the reason why there are none.
async fn ask_all(
    server: &Server,
    call_id: Option<&str>,
    asking: &Asking,
    context: &Context,
    line: &Line,
) -> Result<String, String> {
    let time = server.limits.answer_time;
    let (deadline, mut answers) = (deadline_after(time), Vec::new());
    for (key, request) in &asking.requests {
        let mut expected = server
            .expect_answer(call_id, context)
            .ok_or("the server is waiting for too many other answers")?;
        let request = as_legacy_request(request, &expected.id);
        let exchange = async {
            if line.send(request).await.is_err() {
                return Ok(None);
            }
            tokio::select! {
                biased;
                answer = &mut expected.answer => answer,
                () = line.closed() => Ok(None),
            }
        };
        let cause = match within(deadline, pin!(exchange)).await {
            Some(Ok(Some(answer))) => {
                answers.push((key, answer));
                continue;
            }
            Some(Ok(None)) => return Err("this client cannot be asked".into()),
            Some(Err(_)) => "the client cancelled the call".into(),
            None => format!("no answer came within {time:?}"),
        };
        let params = json!({ "requestId": expected.id });
        let withdrawal =
            json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": params });
        let _ = line.try_send(withdrawal.to_string().into());
        return Err(cause);
    }
    Ok(json::object(answers))
}

fn as_legacy_request(request: &str, id: &str) -> Vec<u8> {
    let request: Value = serde_json::from_str(request).unwrap_or_default();
    let mut params = request["params"].as_object().cloned().unwrap_or_default();
    // Revision 2025-11-25 requires this of a URL to visit.
    if request["params"]["mode"] == "url" {
        params.entry("elicitationId").or_insert(id.into());
    }
    json!({ "jsonrpc": "2.0", "id": id, "method": request["method"], "params": params })
        .to_string()
        .into()
}
