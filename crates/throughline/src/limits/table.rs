//! Makes all that a limit needs from its one row: the field, the default, the setter, the check for zero,
//! and the key in a settings file with its description.

use std::{num::NonZeroU64, time::Duration};

/// The type of a limit, and how a settings file writes it.
pub(super) trait Bound {
    type Written;

    fn read(written: Self::Written) -> Self;
}

impl Bound for usize {
    type Written = Self;

    fn read(written: Self) -> Self {
        written
    }
}

impl Bound for Duration {
    type Written = NonZeroU64;

    fn read(seconds: NonZeroU64) -> Self {
        Self::from_secs(seconds.get())
    }
}

macro_rules! limits {
    (
        in_settings { $($(#[$doc:meta])* $name:ident $(as $key:literal)?: $type:ty = $default:expr;)* }
        in_code_only { $($others:tt)* }
    ) => {
        limits!(@type $($(#[$doc])* $name: $type = $default;)* $($others)*);

        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[serde(deny_unknown_fields, expecting = "a table of limits")]
        struct WrittenLimits {
            $($(#[$doc])* $(#[serde(rename = $key)])? $name: Option<<$type as table::Bound>::Written>,)*
        }

        impl From<WrittenLimits> for Limits {
            fn from(written: WrittenLimits) -> Self {
                Self { $($name: written.$name.map_or($default, table::Bound::read),)* ..Self::default() }
            }
        }
    };
    (@type $($(#[$doc:meta])* $name:ident: $type:ty = $default:expr;)*) => {
        /// The bounds on what one caller can make the server hold or wait for.
        ///
        /// It deserializes from the keys of the program's `[limits]`, where a time is in seconds.
        ///
        /// ```
        /// use std::time::Duration;
        ///
        /// let limits = throughline::Limits::default()
        ///     .response_bytes(256 * 1024)
        ///     .call_time(Duration::from_secs(10));
        /// ```
        #[derive(Clone, Debug, serde::Deserialize, schemars::JsonSchema)]
        #[serde(from = "WrittenLimits")]
        #[schemars(with = "WrittenLimits")]
        #[must_use]
        pub struct Limits {
            $(pub(crate) $name: $type,)*
            /// This one is written by hand, because its default depends on `dry_runs_at_once`.
            dry_runs_in_flight: Option<usize>,
        }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default,)* dry_runs_in_flight: None }
            }
        }

        impl Limits {
            $($(#[$doc])*
            pub fn $name(mut self, $name: $type) -> Self {
                self.$name = $name;
                self
            })*

            /// The name of each limit that is set to zero.
            fn zeroes(&self) -> impl Iterator<Item = &'static str> {
                let all = [
                    $((stringify!($name), self.$name == <$type>::default()),)*
                    ("dry_runs_in_flight", self.dry_runs_in_flight == Some(0)),
                ];
                all.into_iter().filter_map(|(name, is_zero)| is_zero.then_some(name))
            }
        }
    };
}

pub(super) use limits;
