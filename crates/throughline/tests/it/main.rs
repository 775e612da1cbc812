//! The integration tests, in one binary.

mod diagnostics;
#[cfg(feature = "openapi")]
mod openapi;
mod strict_lints;
mod tools;
