//! The spans of calls, and the traces that they belong to.

use std::borrow::Cow;

use http::HeaderMap;
use tracing::{Span, field::Empty};

use super::{Context, Fault, Message, Server};
use crate::{
    execute::traces,
    json,
    operation::headers::{TRACEPARENT, TRACESTATE},
};

impl<'a> Message<'a> {
    /// The `traceparent` and `tracestate` in its `_meta`.
    pub(super) fn trace_context(&self) -> [Option<Cow<'a, str>>; 2] {
        ["traceparent", "tracestate"].map(|key| self.meta(key).and_then(json::string))
    }
}

/// The headers that name the client's span.
fn clients_context(request: &Message<'_>, context: &Context) -> HeaderMap {
    let given = |name| {
        context
            .caller
            .visitor
            .headers
            .get(&name)
            .map(|value| (name, value.clone()))
    };
    let mut headers = [TRACEPARENT, TRACESTATE]
        .into_iter()
        .filter_map(given)
        .collect();
    traces::put_context(
        request.trace_context().each_ref().map(Option::as_deref),
        &mut headers,
    );
    headers
}

impl Server {
    /// The field names are those of OpenTelemetry's conventions for MCP.
    pub(super) fn tool_span(&self, name: &str, request: &Message<'_>, context: &Context) -> Span {
        let span = tracing::info_span!(
            "tools/call",
            otel.name = format_args!("tools/call {name}"),
            otel.kind = "server",
            otel.status_code = Empty,
            mcp.method.name = "tools/call",
            mcp.protocol.version = context.client.revision,
            jsonrpc.request.id = request.id.map(|id| json::excerpt(id.trim_matches('"'))),
            gen_ai.operation.name = "execute_tool",
            gen_ai.tool.name = name,
            rpc.response.status_code = Empty,
            error.r#type = Empty,
        );
        self.in_clients_trace(span, request, context)
    }

    pub(super) fn in_clients_trace(
        &self,
        span: Span,
        request: &Message<'_>,
        context: &Context,
    ) -> Span {
        if let Some(tracer) = self.executor.tracer {
            let headers = clients_context(request, context);
            if headers.contains_key(TRACEPARENT) {
                tracer.set_parent(&span, &headers);
            }
            context.mark(|marks| marks.trace_id = tracer.trace_id(&span));
        }
        span
    }

    /// The trace of a call that has no span of its own: its client's, or else that of the query that makes it.
    pub(super) fn inherited_trace_id(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Option<u128> {
        let of_client = || {
            let headers = clients_context(request, context);
            let digits = headers.get(TRACEPARENT)?.to_str().ok()?.split('-').nth(1)?;
            u128::from_str_radix(digits, 16)
                .ok()
                .filter(|id| *id != 0 && digits.len() == 32)
        };
        of_client().or_else(|| self.executor.tracer?.trace_id(&Span::current()))
    }
}

/// `ended` is whether the result is an error.
pub(super) fn record_end(span: &Span, ended: Result<bool, &Fault>) {
    match ended {
        Ok(false) => {}
        Ok(true) => {
            span.record("error.type", "tool_error")
                .record("otel.status_code", "ERROR");
        }
        Err(fault) => {
            let code = (fault.code as i32).to_string();
            span.record("error.type", &*code)
                .record("rpc.response.status_code", &*code)
                .record("otel.status_code", "ERROR");
        }
    }
}
