//! Gives OpenTelemetry what is counted with the `metrics` crate.

use std::sync::Arc;

use metrics::{
    Counter, CounterFn, Gauge, Histogram, HistogramFn, Key, KeyName, Metadata, SharedString, Unit,
};
use metrics_util::registry::{Registry, Storage};
use opentelemetry::{KeyValue, metrics as otel};

/// Every histogram is one of durations.
pub(crate) const BUCKET_SECONDS: [f64; 12] = [
    0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 15.0, 60.0,
];

pub(crate) struct Recorder(Registry<Key, Instruments>);

struct Instruments(otel::Meter);

/// An instrument, with the labels of one of its series.
struct Series<T>(T, Vec<KeyValue>);

impl<T> Series<T> {
    fn new(instrument: T, key: &Key) -> Arc<Self> {
        let labels = key
            .labels()
            .map(|label| KeyValue::new(label.key().to_owned(), label.value().to_owned()));
        Arc::new(Self(instrument, labels.collect()))
    }
}

impl CounterFn for Series<otel::Counter<u64>> {
    fn increment(&self, value: u64) {
        self.0.add(value, &self.1);
    }

    /// OpenTelemetry's counters cannot be set, and the program sets none.
    fn absolute(&self, _: u64) {}
}

impl HistogramFn for Series<otel::Histogram<f64>> {
    fn record(&self, value: f64) {
        self.0.record(value, &self.1);
    }
}

impl Storage<Key> for Instruments {
    type Counter = Arc<Series<otel::Counter<u64>>>;
    type Gauge = Arc<std::sync::atomic::AtomicU64>;
    type Histogram = Arc<Series<otel::Histogram<f64>>>;

    fn counter(&self, key: &Key) -> Self::Counter {
        Series::new(self.0.u64_counter(key.name().to_owned()).build(), key)
    }

    fn gauge(&self, _: &Key) -> Self::Gauge {
        Arc::default()
    }

    fn histogram(&self, key: &Key) -> Self::Histogram {
        let builder = self.0.f64_histogram(key.name().to_owned());
        Series::new(
            builder
                .with_unit("s")
                .with_boundaries(BUCKET_SECONDS.into())
                .build(),
            key,
        )
    }
}

impl Recorder {
    pub(super) fn new(meter: otel::Meter) -> Self {
        Self(Registry::new(Instruments(meter)))
    }
}

/// The program has no gauge, and each name says its unit.
impl metrics::Recorder for Recorder {
    fn describe_counter(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_gauge(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn describe_histogram(&self, _: KeyName, _: Option<Unit>, _: SharedString) {}

    fn register_counter(&self, key: &Key, _: &Metadata<'_>) -> Counter {
        self.0
            .get_or_create_counter(key, |series| Counter::from_arc(series.clone()))
    }

    fn register_gauge(&self, _: &Key, _: &Metadata<'_>) -> Gauge {
        Gauge::noop()
    }

    fn register_histogram(&self, key: &Key, _: &Metadata<'_>) -> Histogram {
        self.0
            .get_or_create_histogram(key, |series| Histogram::from_arc(series.clone()))
    }
}
