//! The feature `opentelemetry`.

use http::HeaderMap;
use opentelemetry::{global, trace::TraceContextExt};
use opentelemetry_http::{HeaderExtractor, HeaderInjector};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::Mcp;
use crate::execute::Tracer;

impl Mcp {
    /// Makes each call's span a child of its client's, and gives each request to the application a span
    /// whose context it carries. Install the layer of `tracing-opentelemetry` 0.34, and a global propagator.
    pub fn opentelemetry(mut self) -> Self {
        self.tracer = Some(&OpenTelemetry);
        self
    }
}

struct OpenTelemetry;

impl Tracer for OpenTelemetry {
    fn set_parent(&self, span: &Span, headers: &HeaderMap) {
        let parent = global::get_text_map_propagator(|propagator| {
            propagator.extract(&HeaderExtractor(headers))
        });
        // This fails only for a span that nothing collects.
        let _ = span.set_parent(parent);
    }

    fn inject(&self, span: &Span, headers: &mut HeaderMap) {
        global::get_text_map_propagator(|propagator| {
            propagator.inject_context(&span.context(), &mut HeaderInjector(headers))
        });
    }

    fn trace_id(&self, span: &Span) -> Option<u128> {
        let id = span.context().span().span_context().trace_id();
        Some(u128::from_be_bytes(id.to_bytes())).filter(|id| *id != 0)
    }
}
