//! The integration tests, in one binary.

#[cfg(feature = "seal")]
mod asking;
mod batches;
mod compact;
mod diagnostics;
mod fair_shares;
mod gate;
mod gate_callers;
#[cfg(feature = "hub")]
mod hubs;
mod import_order;
#[cfg(feature = "jwt")]
mod jwt;
mod manual_links;
mod offers;
#[cfg(feature = "rmcp")]
mod official_sdk;
#[cfg(feature = "openapi")]
mod openapi;
mod outcomes;
#[cfg(feature = "remote")]
mod over_http;
mod pairs;
#[cfg(all(feature = "openapi", feature = "query", feature = "seal"))]
mod queries;
mod reload;
#[cfg(all(feature = "openapi", feature = "seal"))]
mod safe_defaults;
mod startup;
mod strict_lints;
mod support;
#[cfg(all(feature = "openapi", feature = "seal"))]
mod team;
mod tools;
mod visibility;
mod warnings;
