//! One POST of Streamable HTTP.

use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use bytes::Bytes;
use futures_util::{StreamExt, stream};
use http::StatusCode;

use super::{
    Protocol,
    methods::{Exchange, Reply},
    progress::{Running, Step},
};
use crate::{
    caller::Caller,
    extract::Progress,
    transport::{
        message::{Message, json_response, text_within},
        sse::{self, Accepts},
    },
};

impl Protocol {
    pub(in crate::transport) async fn post(
        self: &Arc<Self>,
        caller: Caller,
        body: Bytes,
        accepts: Accepts,
    ) -> Response {
        let text = match text_within(&body, self.service.limits.json_depth) {
            Ok(text) => text,
            Err(fault) => return fault.into_response(),
        };
        let headers = Some(&caller.headers);
        if text.starts_with('[') {
            return respond(
                Box::pin(self.answer_batch(text, &caller, headers)).await,
                accepts,
            );
        }
        let parsed = Message::parse(text);
        if let Ok(Some(message)) = &parsed
            && let Some(token) = message.progress_token().filter(|_| accepts.events)
        {
            return self
                .post_with_progress(token.to_owned(), text.to_owned(), caller, accepts)
                .await;
        }
        respond(
            self.answer(
                &parsed,
                Exchange {
                    caller: &caller,
                    headers,
                    progress: Progress::default(),
                    share: None,
                },
            )
            .await,
            accepts,
        )
    }

    /// The stream begins with the first report, so that until then a challenge can still be sent.
    async fn post_with_progress(
        self: &Arc<Self>,
        token: String,
        text: String,
        caller: Caller,
        accepts: Accepts,
    ) -> Response {
        let protocol = self.clone();
        let mut running = Running::spawn(token, |progress| async move {
            protocol
                .answer(
                    &Message::parse(&text),
                    Exchange {
                        caller: &caller,
                        headers: Some(&caller.headers),
                        progress,
                        share: None,
                    },
                )
                .await
        });
        match running.next().await {
            None => respond(None, accepts),
            Some(Step::Reply(reply)) => respond(Some(reply), accepts),
            Some(first) => {
                sse::response(stream::iter([first]).chain(running).map(|step| match step {
                    Step::Notification(json) | Step::Reply(Reply { json, .. }) => json,
                }))
            }
        }
    }
}

fn respond(reply: Option<Reply>, accepts: Accepts) -> Response {
    match reply {
        None => StatusCode::ACCEPTED.into_response(),
        Some(Reply {
            challenge: Some(challenge),
            ..
        }) => challenge.into_response(),
        Some(Reply {
            status: StatusCode::OK,
            json,
            ..
        }) if !accepts.json => sse::response(stream::iter([json])),
        Some(Reply { status, json, .. }) => json_response(status, json),
    }
}
