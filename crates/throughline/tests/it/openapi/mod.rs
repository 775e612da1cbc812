//! Tools from OpenAPI documents.

mod bodies;
mod descriptions;
mod documents;
mod fixture;
mod handlers;
mod irregular;
mod large;
mod method_override;
#[cfg(feature = "remote")]
mod networks;
#[cfg(feature = "overlay")]
mod overlays;
mod parameters;
mod read_only;
#[cfg(feature = "remote")]
mod remote;
mod responses;
mod results;
mod routes;
mod schemas;
mod secrets;
mod selection;
#[cfg(feature = "remote")]
mod several;
mod subtypes;
#[cfg(feature = "upstream-oauth")]
mod upstream_oauth;
mod utoipa_application;
mod version_3_2;
mod wide_paths;
