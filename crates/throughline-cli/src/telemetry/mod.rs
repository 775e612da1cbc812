//! Traces and metrics over OTLP, if the standard `OTEL_*` variables ask for them. They leave from bounded
//! queues on threads of their own, so a collector that is down costs no call.

mod destination;
mod recorder;

use std::{sync::mpsc, thread, time::Duration};

use opentelemetry::{KeyValue, global, metrics::MeterProvider, trace::TracerProvider};
use opentelemetry_otlp::{MetricExporter, SpanExporter, WithHttpConfig, WithTonicConfig};
use opentelemetry_sdk::{
    Resource,
    metrics::SdkMeterProvider,
    propagation::TraceContextPropagator,
    trace::{SdkTracer, SdkTracerProvider},
};

use self::destination::{Destination, variable};
pub(crate) use self::recorder::{BUCKET_SECONDS, Recorder};

/// How long the last spans and figures may delay the program's exit.
const FINISH_TIME: Duration = Duration::from_secs(2);

#[derive(Default)]
pub(crate) struct Telemetry {
    traces: Option<SdkTracerProvider>,
    metrics: Option<SdkMeterProvider>,
}

/// The two exporters have the same builder methods, but no trait in common.
macro_rules! exporter {
    ($exporter:ident, $destination:expr) => {
        match $destination {
            Destination::Grpc(tls) => tls
                .into_iter()
                .fold(
                    $exporter::builder().with_tonic(),
                    WithTonicConfig::with_tls_config,
                )
                .build(),
            Destination::Http(client) => $exporter::builder()
                .with_http()
                .with_http_client(client)
                .build(),
        }
        .map_err(|error| format!("the OTEL_EXPORTER_OTLP_* variables: {error}"))?
    };
}

impl Telemetry {
    /// It must be called inside the runtime, which makes its connections.
    pub(crate) fn from_env() -> Result<Self, String> {
        let mut telemetry = Self::default();
        if let Some(destination) = Destination::of("TRACES")? {
            global::set_text_map_propagator(TraceContextPropagator::new());
            let provider = SdkTracerProvider::builder()
                .with_batch_exporter(exporter!(SpanExporter, destination));
            telemetry.traces = Some(provider.with_resource(resource()).build());
        }
        if let Some(destination) = Destination::of("METRICS")? {
            let provider = SdkMeterProvider::builder()
                .with_periodic_exporter(exporter!(MetricExporter, destination));
            telemetry.metrics = Some(provider.with_resource(resource()).build());
        }
        Ok(telemetry)
    }

    pub(crate) fn tracer(&self) -> Option<SdkTracer> {
        Some(self.traces.as_ref()?.tracer("throughline"))
    }

    pub(crate) fn recorder(&self) -> Option<Recorder> {
        Some(Recorder::new(self.metrics.as_ref()?.meter("throughline")))
    }

    /// Sends what is left. The runtime must still be running. A failure is in the log already.
    pub(crate) fn finish(self) {
        let (done, waiting) = mpsc::channel();
        if self.traces.is_some() || self.metrics.is_some() {
            // The SDK's own waits are longer, and would add up.
            thread::spawn(move || {
                let _ = (
                    self.traces.map(|traces| traces.shutdown()),
                    self.metrics.map(|metrics| metrics.shutdown()),
                    done.send(()),
                );
            });
            let _ = waiting.recv_timeout(FINISH_TIME);
        }
    }
}

fn resource() -> Resource {
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name"));
    let version = KeyValue::new("service.version", env!("CARGO_PKG_VERSION"));
    let name = (!is_named).then(|| KeyValue::new("service.name", "throughline"));
    Resource::builder()
        .with_attribute(version)
        .with_attributes(name)
        .build()
}
