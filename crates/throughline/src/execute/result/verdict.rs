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
    state_within(text, 2)
}

fn state_within(object: &str, depth: usize) -> Option<JobState> {
    let folded = |text: &str| json::folded(text).collect::<String>();
    let mut members = json::members(object).filter(|_| depth > 0)?.into_iter();
    members.find_map(|(key, value)| match &*folded(&key) {
        "status" | "state" | "phase" | "jobstatus" | "taskstatus" => match json::string(value) {
            Some(status) => named(&folded(&status)),
            None => state_within(value, depth - 1),
        },
        "done" if value == "false" => Some(JobState::Running),
        _ => None,
    })
}

fn named(status: &str) -> Option<JobState> {
    Some(match status {
        "accepted" | "deferred" | "enqueued" | "inprogress" | "notstarted" | "queued" | "retry"
        | "scheduled" | "started" | "submitted" => JobState::Running,
        "error" | "errored" | "expired" | "failed" | "failure" | "timedout" => JobState::Failed,
        "aborted" | "canceled" | "cancelled" | "revoked" => JobState::Cancelled,
        // APIs name their own steps, such as `validating` or `building`.
        _ if status.ends_with("ing") => JobState::Running,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::{JobState, job_state};

    #[test]
    fn the_state_of_a_job_is_found_in_its_usual_forms() {
        for (text, state) in [
            (r#"{"status":"Validating"}"#, Some(JobState::Running)),
            (r#"{"status":{"state":"RUNNING"}}"#, Some(JobState::Running)),
            (
                r#"{"name":"operations/7","done":false}"#,
                Some(JobState::Running),
            ),
            (r#"{"state":"REVOKED"}"#, Some(JobState::Cancelled)),
            (r#"{"job_status":"timed_out"}"#, Some(JobState::Failed)),
            (
                r#"{"status":"succeeded","steps":{"status":"failed"}}"#,
                None,
            ),
        ] {
            assert_eq!(job_state(text), state, "{text}");
        }
    }
}
