//! The integration tests, in one binary.

mod batches;
mod diagnostics;
mod gate;
#[cfg(feature = "hub")]
mod hubs;
#[cfg(feature = "rmcp")]
mod official_sdk;
#[cfg(feature = "openapi")]
mod openapi;
#[cfg(feature = "remote")]
mod over_http;
mod pairs;
mod startup;
mod strict_lints;
mod support;
mod tools;
mod visibility;
