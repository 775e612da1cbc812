//! Which form of answer a client accepts, and the HTTP responses in each form.

use std::{convert::Infallible, pin::pin, time::Duration};

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use http::{
    HeaderMap, HeaderName, HeaderValue, StatusCode,
    header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE},
};

use super::unread::SMALL_ANSWER_BYTES;
use crate::{
    limits::{deadline_after, within},
    protocol::jsonrpc::Reply,
    server::Fault,
};

/// A proxy such as nginx closes a stream after a minute of silence, and a user may think for longer.
const LONGEST_SILENCE: Duration = Duration::from_secs(20);

/// An event that clients ignore.
pub(super) fn comment() -> Bytes {
    Bytes::from_static(b":\n\n")
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Accepts {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepts {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        // The two most common values are recognized without parsing.
        let first = headers.get(ACCEPT).map_or(&[][..], HeaderValue::as_bytes);
        if let b"" | b"application/json, text/event-stream" = first {
            let (json, events) = (true, !first.is_empty());
            return Self { json, events };
        }
        let mut accepts = Self::default();
        let ranges = headers
            .get_all(ACCEPT)
            .iter()
            .filter_map(|value| value.to_str().ok())
            .flat_map(|value| value.split(','));
        for range in ranges.filter_map(|range| range.trim().parse::<mime::Mime>().ok()) {
            if range
                .get_param("q")
                .is_none_or(|quality| quality.as_str().parse() != Ok(0.0))
            {
                // `*/*` counts only as JSON, because a client that sends it may not know event streams.
                accepts.json |= matches!(
                    range.essence_str(),
                    "application/json" | "application/*" | "*/*"
                );
                accepts.events |= matches!(range.essence_str(), "text/event-stream" | "text/*");
            }
        }
        accepts
    }
}

/// Replaces line breaks with spaces. That is safe, since in valid JSON they can only be white space.
pub(super) fn make_one_line(json: &mut [u8]) {
    for byte in json {
        if matches!(byte, b'\n' | b'\r') {
            *byte = b' ';
        }
    }
}

impl IntoResponse for Reply {
    fn into_response(mut self) -> Response {
        // The buffer was sized for the worst case of escaping, and a slow client would keep all of it.
        if self.json.len() > SMALL_ANSWER_BYTES {
            self.json.shrink_to_fit();
        }
        let mut response = Response::new(self.json.into());
        *response.status_mut() = self.status;
        let json = const { HeaderValue::from_static("application/json") };
        response.headers_mut().insert(CONTENT_TYPE, json);
        if let Some(challenge) = self.challenge {
            challenge.write_to(&mut response);
        }
        response
    }
}

impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        Reply::fault(&self, None).into_response()
    }
}

pub(super) fn reply(reply: Option<Reply>, accepts: Accepts) -> Response {
    match reply {
        None => StatusCode::ACCEPTED.into_response(),
        Some(reply)
            if accepts.json || reply.challenge.is_some() || reply.status != StatusCode::OK =>
        {
            reply.into_response()
        }
        Some(reply) => events(stream::iter([reply.json])),
    }
}

pub(super) fn events(messages: impl Stream<Item = Vec<u8>> + Send + 'static) -> Response {
    event_stream(messages.map(event))
}

pub(super) fn event(mut json: Vec<u8>) -> Bytes {
    make_one_line(&mut json);
    [b"event: message\ndata: ", &json[..], b"\n\n"]
        .concat()
        .into()
}

pub(super) fn event_stream(events: impl Stream<Item = Bytes> + Send + 'static) -> Response {
    let events = stream::unfold(events.boxed(), |mut events| async {
        let next = within(deadline_after(LONGEST_SILENCE), pin!(events.next())).await;
        let event = next.unwrap_or(Some(comment()))?;
        Some((Ok::<_, Infallible>(event), events))
    });
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}
