use std::{
    collections::BTreeMap,
    sync::{Mutex, PoisonError},
    time::{Duration, Instant},
};

/// Keeps a line that any caller can cause from flooding the log.
#[derive(Debug, Default)]
pub struct OnceAMinute(Mutex<BTreeMap<&'static str, Instant>>);

impl OnceAMinute {
    /// Whether a line with this cause may be logged now. If so, the next must wait.
    pub fn is_due(&self, cause: &'static str) -> bool {
        let mut logged = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let is_due =
            (logged.get(cause)).is_none_or(|last| last.elapsed() >= Duration::from_secs(60));
        if is_due {
            logged.insert(cause, Instant::now());
        }
        is_due
    }
}
