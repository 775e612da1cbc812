//! Tools from OpenAPI documents.

mod bodies;
mod documents;
mod fixture;
mod parameters;
#[cfg(feature = "remote")]
mod remote;
mod results;
mod routes;
mod schemas;
mod selection;
mod utoipa_application;
