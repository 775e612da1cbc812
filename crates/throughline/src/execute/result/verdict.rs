//! What the top-level fields of a JSON answer say about the outcome, where its status says 2xx.
//!
//! They are read before the result is shaped, since shaping may remove them.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use crate::json;

/// Where a job stands, if it has not succeeded.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum JobState {
    Running,
    Failed,
    Cancelled,
}

/// What to tell the model if the answer's `ok` or `success` is false.
pub(super) fn failure(text: &str) -> Option<String> {
    // Most answers have neither key, and a search is far quicker than reading the JSON.
    static KEYS: LazyLock<[Finder<'static>; 2]> =
        LazyLock::new(|| ["\"ok\"", "uccess\""].map(Finder::new));
    KEYS.iter().find_map(|key| key.find(text.as_bytes()))?;
    let mut members = json::members(text)?.into_iter();
    let (key, _) = members
        .find(|(key, value)| matches!(&**key, "ok" | "success" | "Success") && *value == "false")?;
    Some(format!(
        "The answer's `{key}` is false, so the API reports a failure."
    ))
}

pub(super) fn job_state(text: &str) -> Option<JobState> {
    let folded = |text: &str| json::folded(text).collect::<String>();
    json::members(text)?
        .into_iter()
        .find_map(|(key, value)| match &*folded(&key) {
            "status" | "state" | "phase" | "jobstatus" | "taskstatus" => {
                named(&folded(&json::string(value)?))
            }
            _ => None,
        })
}

fn named(status: &str) -> Option<JobState> {
    Some(match status {
        "accepted" | "enqueued" | "executing" | "inprogress" | "notstarted" | "pending"
        | "processing" | "queued" | "retrying" | "running" | "scheduled" | "started"
        | "starting" | "submitted" | "waiting" | "working" => JobState::Running,
        "error" | "errored" | "failed" | "failure" | "timedout" => JobState::Failed,
        "aborted" | "canceled" | "cancelled" => JobState::Cancelled,
        _ => return None,
    })
}
