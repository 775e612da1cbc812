//! Answers one message, whatever carried it.

use http::{HeaderMap, StatusCode};

use super::Protocol;
use crate::{
    caller::Caller,
    extract::Progress,
    gate::Challenge,
    json,
    service::{Call, Called, InvalidParams, Share},
    transport::{
        era,
        message::{Fault, METHOD_NOT_FOUND, Malformed, Message},
        results::Era,
    },
};

/// Room for the envelope and the members that every result has.
const ENVELOPE_BYTES: usize = 256;

/// What a transport knows about a message, beside its text.
pub(super) struct Exchange<'a> {
    pub(super) caller: &'a Caller,
    /// Absent where the transport has none to check.
    pub(super) headers: Option<&'a HeaderMap>,
    pub(super) progress: Progress,
    pub(super) share: Option<Share>,
}

pub(super) struct Reply {
    pub(super) status: StatusCode,
    pub(super) json: Vec<u8>,
    pub(super) challenge: Option<Challenge>,
}

impl Reply {
    pub(super) fn ok(json: Vec<u8>) -> Self {
        Self {
            status: StatusCode::OK,
            json,
            challenge: None,
        }
    }

    pub(super) fn fault(fault: &Fault, id: Option<&str>) -> Self {
        Self {
            status: fault.status,
            json: fault.to_json(id),
            challenge: None,
        }
    }

    fn result(id: &str, size_hint: usize, write: impl FnOnce(&mut Vec<u8>)) -> Self {
        let mut json = Vec::with_capacity(size_hint + id.len() + ENVELOPE_BYTES);
        for part in [r#"{"jsonrpc":"2.0","id":"#, id, r#","result":"#] {
            json.extend_from_slice(part.as_bytes());
        }
        write(&mut json);
        json.push(b'}');
        Self::ok(json)
    }
}

impl Protocol {
    /// Notifications and responses get no reply.
    pub(super) async fn answer(
        &self,
        parsed: &Result<Option<Message<'_>>, Malformed<'_>>,
        exchange: Exchange<'_>,
    ) -> Option<Reply> {
        let message = match parsed {
            Ok(message) => message.as_ref()?,
            Err(Malformed { id, fault }) => return Some(Reply::fault(fault, *id)),
        };
        let Some(id) = message.id else {
            let fault = era::check_version(message, Some(exchange.headers?)).err()?;
            return Some(Reply::fault(&fault, None));
        };
        Some(
            self.answer_request(message, id, exchange)
                .await
                .unwrap_or_else(|fault| Reply::fault(&fault, Some(id))),
        )
    }

    async fn answer_request(
        &self,
        message: &Message<'_>,
        id: &str,
        exchange: Exchange<'_>,
    ) -> Result<Reply, Fault> {
        let era = era::of(message, exchange.headers);
        if era == Era::Modern {
            era::check_modern(message, exchange.headers, &self.service)?;
        }
        let string = |key: &str| {
            message
                .string_param(key)
                .ok_or_else(|| InvalidParams(format!("`{key}` must be a string")))
        };
        let fixed = |result: &str| {
            Ok(Reply::result(id, 0, |out| {
                out.extend_from_slice(result.as_bytes())
            }))
        };

        match (era, &*message.method) {
            (_, "tools/call") => {
                let name = string("name")?;
                let version = era::version(message, exchange.headers);
                let trace_context = ["traceparent", "tracestate"]
                    .map(|key| message.meta(key).and_then(json::string));
                let call = Call {
                    name: &name,
                    arguments: message.param("arguments"),
                    request_id: id.trim_matches('"'),
                    protocol_version: version.as_deref(),
                    trace_context: trace_context.each_ref().map(Option::as_deref),
                    progress: exchange.progress,
                    share: exchange.share,
                };
                let Called { result, challenge } = self.service.call(exchange.caller, call).await?;
                let reply = Reply::result(id, result.size_hint(), |out| {
                    self.results.write(out, era, |out| result.write(out))
                });
                Ok(Reply { challenge, ..reply })
            }
            (_, "tools/list") => {
                let cursor = message
                    .param("cursor")
                    .map(|_| string("cursor"))
                    .transpose()?;
                let page = Box::pin(self.service.list(exchange.caller, cursor.as_deref())).await?;
                Ok(Reply::result(id, page.size_hint(), |out| {
                    self.results
                        .write_cacheable(out, era, |out| page.write(out))
                }))
            }
            (Era::Modern, "server/discover") => Ok(Reply::result(id, 0, |out| {
                self.results.write_discovery(out)
            })),
            (Era::Legacy, "initialize") => {
                let requested = string("protocolVersion")?;
                Ok(Reply::result(id, 0, |out| {
                    self.results.write_handshake(out, &requested)
                }))
            }
            (Era::Legacy, "ping") => fixed("{}"),
            // Some clients ask for these whatever the capabilities say.
            (Era::Legacy, "resources/list") => fixed(r#"{"resources":[]}"#),
            (Era::Legacy, "resources/templates/list") => fixed(r#"{"resourceTemplates":[]}"#),
            (Era::Legacy, "prompts/list") => fixed(r#"{"prompts":[]}"#),
            (_, method) => {
                // To a legacy client, 404 means that its session has ended.
                let status = if era == Era::Modern {
                    StatusCode::NOT_FOUND
                } else {
                    StatusCode::OK
                };
                Err(Fault::new(
                    status,
                    METHOD_NOT_FOUND,
                    format!("Method not found: {}", json::excerpt(method)),
                ))
            }
        }
    }
}
