//! Counts the calls that are refused for the rate limit. If each had a line, a caller who keeps sending
//! could fill the disk, and so stop everyone's writes.

use std::{
    collections::{HashMap, hash_map::Entry},
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use serde_json::Value;
use throughline::CallRecord;
use tokio::time::Instant;

/// Each caller gets one line in this time.
pub(super) const PERIOD: Duration = Duration::from_secs(60);
/// Past this many callers, the others are counted together.
const MOST_CALLERS: usize = 10_000;

#[derive(Default)]
pub(super) struct Refusals(Mutex<HashMap<String, Tally>>);

struct Tally {
    /// When the caller's last line was made.
    since: Instant,
    /// The line of the first call that has been refused since then, and how many have been.
    unwritten: Option<(Value, u64)>,
}

fn with_count((mut line, count): (Value, u64)) -> Value {
    line["count"] = count.into();
    line
}

impl Refusals {
    fn lock(&self) -> MutexGuard<'_, HashMap<String, Tally>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Gives the call's line, if its caller has had none lately.
    pub(super) fn count(
        &self,
        record: &CallRecord<'_>,
        line: impl FnOnce() -> Value,
    ) -> Option<Value> {
        let address = || record.address().map(|address| address.to_string());
        let mut caller = record
            .subject()
            .map(str::to_owned)
            .or_else(address)
            .unwrap_or_default();
        let mut tallies = self.lock();
        if tallies.len() >= MOST_CALLERS && !tallies.contains_key(&caller) {
            caller.clear();
        }
        match tallies.entry(caller) {
            Entry::Occupied(tally) => {
                tally
                    .into_mut()
                    .unwritten
                    .get_or_insert_with(|| (line(), 0))
                    .1 += 1;
                None
            }
            Entry::Vacant(place) => {
                place.insert(Tally {
                    since: Instant::now(),
                    unwritten: None,
                });
                Some(with_count((line(), 1)))
            }
        }
    }

    /// The lines for the callers whose last one is at least this old.
    pub(super) fn due(&self, age: Duration) -> Vec<Value> {
        let mut lines = Vec::new();
        self.lock().retain(|_, tally| {
            if tally.since.elapsed() < age {
                return true;
            }
            tally.since = Instant::now();
            let line = tally.unwritten.take().map(with_count);
            line.map(|line| lines.push(line)).is_some()
        });
        lines
    }
}
