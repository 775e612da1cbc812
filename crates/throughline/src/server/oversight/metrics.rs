//! Counts calls in the recorder of the `metrics` crate.

use metrics::{Label, Unit, counter, describe_counter, describe_histogram, histogram};

use super::CallRecord;

const CALLS: &str = "throughline_calls_total";
const DURATION: &str = "throughline_call_duration_seconds";
const ARGUMENT_BYTES: &str = "throughline_argument_bytes_total";
const RESULT_BYTES: &str = "throughline_result_bytes_total";

/// No tool can have this name.
const UNKNOWN: &str = "(unknown)";

pub(crate) fn describe() {
    describe_counter!(CALLS, "Calls, refused ones too.");
    describe_histogram!(DURATION, Unit::Seconds, "How long calls took.");
    describe_counter!(ARGUMENT_BYTES, Unit::Bytes, "Bytes of calls' arguments.");
    describe_counter!(RESULT_BYTES, Unit::Bytes, "Bytes of calls' results.");
}

pub(crate) fn count(record: &CallRecord<'_>) {
    // Every value is the server's own, so no caller can make the series grow.
    let labels = [
        Label::new("method", record.method.name()),
        Label::new("tool", record.own_name.unwrap_or(UNKNOWN).to_owned()),
        Label::new("outcome", record.outcome.as_str()),
    ];
    let arguments = record.request.param("arguments").unwrap_or_default();
    counter!(CALLS, labels.iter()).increment(1);
    histogram!(DURATION, labels.iter()).record(record.duration);
    counter!(ARGUMENT_BYTES, labels.iter()).increment(arguments.len() as u64);
    counter!(RESULT_BYTES, labels.iter()).increment(record.result_bytes as u64);
}
