//! The integration tests, in one binary.

mod diagnostics;
mod strict_lints;
mod tools;
