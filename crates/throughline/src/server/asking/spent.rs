//! Remembers the states that have been used, so that one yes makes one call.

use std::{
    collections::BTreeSet,
    sync::{Mutex, MutexGuard, PoisonError},
};

use crate::server::seal::now;

/// They take about 5 MB.
const MOST_STATES: usize = 100_000;

/// A state's expiry, and its random id.
pub(super) type Mark = (u64, u64);

#[derive(Default)]
pub(crate) struct Spent(Mutex<Marks>);

#[derive(Default)]
struct Marks {
    marks: BTreeSet<Mark>,
    /// The latest expiry of a mark that was forgotten to make room. No state up to it can be told
    /// from a used one, so all of those are refused.
    forgotten_until: u64,
}

impl Spent {
    fn lock(&self) -> MutexGuard<'_, Marks> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Tells whether this is the state's first use.
    pub(super) fn spend(&self, mark: Mark) -> bool {
        let (mut spent, now) = (self.lock(), now());
        while let Some(&(expiry, _)) = spent.marks.first()
            && (expiry < now || spent.marks.len() >= MOST_STATES)
        {
            spent.marks.pop_first();
            spent.forgotten_until = spent.forgotten_until.max(expiry);
        }
        mark.0 > spent.forgotten_until && spent.marks.insert(mark)
    }

    /// Lets a state be used again, because its call was turned away.
    pub(super) fn refund(&self, mark: Mark) {
        self.lock().marks.remove(&mark);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_state_that_was_forgotten_to_make_room_is_still_refused() {
        let (spent, later) = (Spent::default(), now() + 600_000);
        let mark = |number: usize| (later + number as u64, 7);
        assert!((0..MOST_STATES + 10).all(|number| spent.spend(mark(number))));
        assert_eq!(spent.lock().marks.len(), MOST_STATES);
        assert!(!spent.spend(mark(0)) && !spent.spend(mark(MOST_STATES)));
    }
}
