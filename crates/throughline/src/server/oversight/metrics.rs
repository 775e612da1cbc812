//! Counts calls in the recorder of the `metrics` crate.

use std::sync::Arc;

use metrics::{Label, Unit, counter, describe_counter, describe_histogram, histogram};

use super::{CallOutcome, CallRecord};

const CALLS: &str = "throughline_calls_total";
const DURATION: &str = "throughline_call_duration_seconds";
const ARGUMENT_BYTES: &str = "throughline_argument_bytes_total";
const RESULT_BYTES: &str = "throughline_result_bytes_total";

const API_FAILURES: &str = "throughline_api_failures_total";

/// No tool can have this name.
const UNKNOWN: &str = "(unknown)";

pub(crate) fn describe() {
    describe_counter!(CALLS, "Calls, refused ones too.");
    describe_counter!(
        API_FAILURES,
        "Calls to which an API gave no answer, or a 429 or 5xx."
    );
    describe_histogram!(DURATION, Unit::Seconds, "How long calls took.");
    describe_counter!(ARGUMENT_BYTES, Unit::Bytes, "Bytes of calls' arguments.");
    describe_counter!(RESULT_BYTES, Unit::Bytes, "Bytes of calls' results.");
}

pub(crate) fn count(record: &CallRecord<'_>) {
    // Every value is the server's own, so no caller can make the series grow.
    let labels: Arc<[Label]> = Arc::new([
        Label::new("method", record.method.name()),
        Label::new("tool", record.own_name.unwrap_or(UNKNOWN).to_owned()),
        Label::new("outcome", record.outcome.as_str()),
    ]);
    let arguments = record.request.param("arguments").unwrap_or_default();
    counter!(CALLS, labels.clone()).increment(1);
    histogram!(DURATION, labels.clone()).record(record.duration);
    counter!(ARGUMENT_BYTES, labels.clone()).increment(arguments.len() as u64);
    counter!(RESULT_BYTES, labels).increment(record.result_bytes as u64);

    let cause = match record.status {
        Some(status) if status.is_server_error() || status == 429 => status.as_str().to_owned(),
        None if record.outcome == CallOutcome::Failed => "no_answer".to_owned(),
        _ => return,
    };
    if let Some(tool) = record.tool {
        counter!(API_FAILURES, "api" => tool.api().unwrap_or("default").to_owned(), "cause" => cause).increment(1);
    }
}
