//! Which form of answer a client takes, and answers as server-sent events.

use std::convert::Infallible;

use axum::{
    body::Body,
    response::{IntoResponse, Response},
};
use futures_util::{Stream, StreamExt};
use http::{
    HeaderMap, HeaderName,
    header::{ACCEPT, CACHE_CONTROL, CONTENT_TYPE},
};

#[derive(Clone, Copy, Default)]
pub(super) struct Accepts {
    pub(super) json: bool,
    pub(super) events: bool,
}

impl Accepts {
    pub(super) fn of(headers: &HeaderMap) -> Self {
        match headers.get(ACCEPT).map(|value| value.as_bytes()) {
            None | Some(b"") => {
                return Self {
                    json: true,
                    events: false,
                };
            }
            Some(b"application/json, text/event-stream") => {
                return Self {
                    json: true,
                    events: true,
                };
            }
            Some(_) => {}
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
                // A wildcard is what a client sends that knows nothing of event streams.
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

/// In valid JSON a line break can only be white space.
pub(super) fn make_one_line(json: &mut [u8]) {
    for byte in json {
        if matches!(byte, b'\n' | b'\r') {
            *byte = b' ';
        }
    }
}

pub(super) fn response(messages: impl Stream<Item = Vec<u8>> + Send + 'static) -> Response {
    let events = messages.map(|mut json| {
        make_one_line(&mut json);
        Ok::<_, Infallible>([b"event: message\ndata: ", &json[..], b"\n\n"].concat())
    });
    let headers = [
        (CONTENT_TYPE, "text/event-stream"),
        (CACHE_CONTROL, "no-cache"),
        (HeaderName::from_static("x-accel-buffering"), "no"),
    ];
    (headers, Body::from_stream(events)).into_response()
}
