use std::{
    convert::Infallible,
    fmt,
    hash::{BuildHasher, Hash, RandomState},
    num::NonZeroU32,
    sync::{Arc, Mutex, PoisonError},
    time::{Duration, Instant},
};

use governor::{DefaultDirectRateLimiter, Quota, RateLimiter, clock::Clock};
use quick_cache::sync::Cache;

/// Past this many, the callers that have been least active are forgotten. governor's own keyed
/// limiter has no such bound.
const MOST_CALLERS: usize = 100_000;

/// How often each of many callers may do something in a minute.
pub struct Allowances {
    per_minute: NonZeroU32,
    /// Its key is random, so nobody can choose a name that shares another caller's allowance.
    hasher: RandomState,
    callers: Cache<u64, Arc<Allowance>>,
}

struct Allowance {
    limiter: DefaultDirectRateLimiter,
    /// When there is room again, after the last attempt that found none.
    spent_until: Mutex<Option<Instant>>,
}

impl Allowances {
    /// Each caller starts with a whole minute's allowance.
    #[must_use]
    pub fn new(per_minute: NonZeroU32) -> Self {
        Self {
            per_minute,
            hasher: RandomState::new(),
            callers: Cache::new(MOST_CALLERS),
        }
    }

    /// What each caller has in a minute.
    #[must_use]
    pub fn per_minute(&self) -> NonZeroU32 {
        self.per_minute
    }

    /// Counts one attempt, or tells how long it is until there is room for one.
    pub fn take(&self, who: &impl Hash) -> Result<(), Duration> {
        let new = || {
            let limiter = RateLimiter::direct(Quota::per_minute(self.per_minute));
            Ok::<_, Infallible>(Arc::new(Allowance {
                limiter,
                spent_until: Mutex::default(),
            }))
        };
        let Ok(own) = self
            .callers
            .get_or_insert_with(&self.hasher.hash_one(who), new);
        own.limiter.check().map_err(|until| {
            let wait = until.wait_time_from(own.limiter.clock().now());
            *own.spent_until
                .lock()
                .unwrap_or_else(PoisonError::into_inner) = Some(Instant::now() + wait);
            wait
        })
    }

    /// Whether the last attempt found no room, and there is none yet. To count only failures, ask this
    /// before the work, and [`take`](Self::take) after a failure.
    pub fn is_spent(&self, who: &impl Hash) -> bool {
        self.callers
            .get(&self.hasher.hash_one(who))
            .is_some_and(|own| {
                let until = own
                    .spent_until
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner);
                until.is_some_and(|until| Instant::now() < until)
            })
    }
}

impl fmt::Debug for Allowances {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Allowances").field(&self.per_minute).finish()
    }
}
