//! Joins calls to their clients' traces, and carries those on to the API.

use axum::{extract::Request, response::Response};
use http::{HeaderMap, HeaderValue};
use tracing::{Span, field::Empty};

use super::Failure;
use crate::{
    operation::headers::{TRACEPARENT, TRACESTATE},
    plan::Plan,
};

/// What knows how a span relates to a trace. The feature `opentelemetry` adds one.
pub(crate) trait Tracer: Send + Sync {
    /// Makes a span that has not been entered a child of the one that these headers name.
    fn set_parent(&self, span: &Span, headers: &HeaderMap);

    /// Replaces the headers that name a parent with those that name this span.
    fn inject(&self, span: &Span, headers: &mut HeaderMap);

    fn trace_id(&self, span: &Span) -> Option<u128>;
}

/// Puts the `traceparent` and `tracestate` of a message's `_meta` in place of those among the headers.
pub(crate) fn put_context(of_message: [Option<&str>; 2], headers: &mut HeaderMap) {
    let [parent, state] =
        of_message.map(|text| HeaderValue::from_str(text.filter(|text| text.len() <= 512)?).ok());
    if let Some(parent) = parent {
        headers.insert(TRACEPARENT, parent);
        headers.remove(TRACESTATE);
        headers.extend(state.map(|state| (TRACESTATE, state)));
    }
}

/// The span of one request to the application, which the request then names as its parent. The field names
/// are those of OpenTelemetry's conventions for HTTP.
pub(super) fn begin(tracer: &dyn Tracer, request: &mut Request, plan: &Plan) -> Span {
    let (method, route) = (plan.request.method.as_str(), &*plan.request.route.template);
    let base = plan.request.delivery.destination.base();
    let span = tracing::info_span!(
        "request",
        otel.name = format_args!("{method} {route}"),
        otel.kind = "client",
        otel.status_code = Empty,
        http.request.method = method,
        url.template = route,
        server.address = base.and_then(|base| base.host()),
        server.port = base.and_then(|base| base.port_u16()).map(i64::from),
        http.response.status_code = Empty,
        error.r#type = Empty,
    );
    // The poll of a task has no span of its own.
    if tracer.trace_id(&Span::current()).is_none() {
        tracer.set_parent(&span, request.headers());
    }
    tracer.inject(&span, request.headers_mut());
    span
}

pub(super) fn end(span: &Span, sent: &Result<Response, Failure>) {
    let status = sent.as_ref().map(Response::status).ok();
    span.record(
        "http.response.status_code",
        status.map(|status| i64::from(status.as_u16())),
    );
    if status.is_none_or(|status| status.as_u16() >= 400) {
        span.record(
            "error.type",
            status
                .as_ref()
                .map_or("no_response", |status| status.as_str()),
        )
        .record("otel.status_code", "ERROR");
    }
}
