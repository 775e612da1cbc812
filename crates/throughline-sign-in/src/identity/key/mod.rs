//! Personal keys: the API itself says whose each one is.

mod checker;
mod options;

pub(crate) use checker::{Checker, Verdict};
pub use options::PersonalKey;
