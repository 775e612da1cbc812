//! Plays the client of an in-memory hub connection: it calls the method with the arguments in the
//! request's body, and turns what comes back into a response.

use std::{collections::HashMap, sync::Arc, time::Duration};

use axum::{
    Json,
    body::{Body, to_bytes},
    response::{IntoResponse, Response},
};
use http::{StatusCode, header::CONTENT_TYPE};
use serde_json::value::RawValue;
use throughline_signalr::embedding::{Call, Caps, InMemory, Link, Outcome, Recording, Role};

use crate::{
    limits::{Limits, deadline_after},
    operation::Transcript,
    source::routing::HubMethod,
};

/// The bytes reserved for a transcript's own keys and brackets.
const ENVELOPE_BYTES: usize = 128;

/// A stream is stopped this long before the call's time is up, or a tenth of that time if that is
/// less, so that the connection can close and the items so far are returned.
const CLOSING_TIME: Duration = Duration::from_secs(1);

const NO_CLIENT: &str = "The method asked its caller for a result, which a tool call cannot give.";

pub(super) fn in_memory(method: Arc<HubMethod>, limits: &Limits, time: Duration) -> InMemory {
    let limits = limits.clone();
    InMemory(Arc::new(move |link, body| {
        let (method, caps) = (method.clone(), caps(&limits, time));
        let request_bytes = limits.request_bytes;
        Box::pin(async move {
            match converse(&method, link, body, request_bytes, caps).await {
                Ok(recording) => respond(recording, method.returns_stream, caps.bytes),
                Err(complaint) => (StatusCode::BAD_REQUEST, complaint).into_response(),
            }
        })
    }))
}

fn caps(limits: &Limits, time: Duration) -> Caps {
    Caps {
        stream_items: limits.stream_items,
        stream_deadline: deadline_after(time - CLOSING_TIME.min(time / 10)),
        caller_messages: limits.caller_messages,
        bytes: limits.response_bytes.saturating_sub(ENVELOPE_BYTES),
    }
}

async fn converse(
    method: &HubMethod,
    link: Link,
    body: Body,
    request_bytes: usize,
    caps: Caps,
) -> Result<Recording, String> {
    let unreadable =
        |error: &dyn std::error::Error| format!("The arguments cannot be read: {error}.");
    let body = to_bytes(body, request_bytes).await;
    let body = body.map_err(|error| unreadable(&error))?;
    let given: HashMap<String, &RawValue> = if body.is_empty() {
        HashMap::new()
    } else {
        serde_json::from_slice(&body).map_err(|error| unreadable(&error))?
    };

    let mut call = Call {
        method: method.name,
        returns_stream: method.returns_stream,
        arguments: Vec::new(),
        streams: Vec::new(),
    };
    for &(name, role) in &method.parameters {
        let value = given.get(name).copied().unwrap_or(RawValue::NULL);
        match role {
            Role::Argument => call.arguments.push(value),
            Role::Stream => {
                let items: Option<_> = serde_json::from_str(value.get())
                    .map_err(|_| format!("`{name}` must be an array."))?;
                call.streams.push(items.unwrap_or_default());
            }
            Role::Context | Role::Guard => {}
        }
    }
    Ok(link.call(call, caps).await)
}

/// A failed method also gets an error status, for layers that roll back or count by status.
fn respond(recording: Recording, is_stream: bool, mut room: usize) -> Response {
    let mut transcript = Transcript {
        truncated: recording.truncated,
        ..Transcript::default()
    };
    let returned;
    let status = match recording.outcome {
        Outcome::Refused(response) => return response,
        Outcome::Returned(value) => {
            returned = value;
            transcript.result = (!is_stream).then_some(&*returned);
            room = room.saturating_sub(returned.get().len());
            StatusCode::OK
        }
        Outcome::Failed(mut error) => {
            if recording.asked_for_result {
                error = format!("{error} {NO_CLIENT}");
            }
            room = room.saturating_sub(error.len());
            transcript.error = Some(error);
            StatusCode::UNPROCESSABLE_ENTITY
        }
    };
    let items = &recording.stream_items;
    if is_stream && (status.is_success() || !items.is_empty()) {
        transcript.stream_items = Some(items.iter().map(|item| &**item).collect());
    }
    // The return value or error has taken its room first. Messages to the caller get what is left.
    for message in &recording.caller_messages {
        let Some(left) = room.checked_sub(message.get().len() + 1) else {
            transcript.truncated = true;
            break;
        };
        room = left;
        transcript.caller_messages.push(message);
    }
    let media_type = [(CONTENT_TYPE, Transcript::MEDIA_TYPE)];
    (status, media_type, Json(transcript)).into_response()
}
