//! Legacy batches. Their messages run in order, and share one call's time and bytes.

use http::HeaderMap;
use tokio::time::Instant;

use super::{
    Protocol,
    methods::{Exchange, Reply},
};
use crate::{
    caller::Caller,
    deadline::deadline_after,
    extract::Progress,
    json,
    service::Share,
    transport::{
        era,
        message::{Fault, INVALID_REQUEST, Message, not_json},
        results::{Era, MODERN},
    },
};

impl Protocol {
    pub(super) async fn answer_batch(
        &self,
        text: &str,
        caller: &Caller,
        headers: Option<&HeaderMap>,
    ) -> Option<Reply> {
        let limits = &self.service.limits;
        let refusal = |message: String| {
            Some(Reply::fault(
                &Fault::bad_request(INVALID_REQUEST, message),
                None,
            ))
        };
        let Some(elements) = json::first_elements(text, limits.batch_length.saturating_add(1))
        else {
            return not_json(text).map(|fault| Reply::fault(&fault, None));
        };
        if !(1..=limits.batch_length).contains(&elements.len()) {
            return refusal(format!(
                "A batch must have from 1 to {} messages",
                limits.batch_length
            ));
        }
        let messages: Vec<_> = elements.into_iter().map(Message::parse).collect();
        let is_modern = |message: &Message<'_>| era::of(message, headers) == Era::Modern;
        if headers.is_some_and(era::names_modern_revision)
            || messages.iter().flatten().flatten().any(is_modern)
        {
            return refusal(format!(
                "Revision {MODERN} has no batches; send each message by itself"
            ));
        }

        let deadline = deadline_after(limits.call_time);
        let mut json = Vec::new();
        for parsed in &messages {
            let bytes = limits.response_bytes.saturating_sub(json.len());
            let reply = match parsed {
                Ok(Some(Message {
                    id: id @ Some(_), ..
                })) if bytes == 0 || Instant::now() >= deadline => {
                    let message = "The batch has used up its time or its bytes, so this request was not run; send it by itself";
                    Some(Reply::fault(
                        &Fault::bad_request(INVALID_REQUEST, message),
                        *id,
                    ))
                }
                _ => {
                    self.answer(
                        parsed,
                        Exchange {
                            caller,
                            headers,
                            progress: Progress::default(),
                            share: Some(Share { deadline, bytes }),
                        },
                    )
                    .await
                }
            };
            if let Some(reply) = reply {
                json.push(if json.is_empty() { b'[' } else { b',' });
                json.extend(reply.json);
            }
        }
        (!json.is_empty()).then(|| {
            json.push(b']');
            Reply::ok(json)
        })
    }
}
