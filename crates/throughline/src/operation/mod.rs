//! The plain description of something that an API can do. Every source produces these, and nothing
//! later knows which source it was.

mod api;
mod assumed_guards;
mod coverage;
mod delivery;
mod description;
pub(crate) mod headers;
pub(crate) mod media_type;
mod network;
mod options;
mod problem;
mod publishing;
mod responses;
mod rivals;
mod route;
#[cfg(feature = "hub")]
mod transcript;
#[cfg(feature = "upstream-oauth")]
mod upstream_oauth;
pub(crate) mod url;

pub(crate) use api::Api;
pub(crate) use assumed_guards::AssumedGuards;
pub(crate) use coverage::Coverage;
#[cfg(feature = "openapi")]
pub(crate) use delivery::QueryValue;
pub(crate) use delivery::{Delivery, Destination, Pin, RESERVED};
pub(crate) use description::{
    Access, Encoding, Entry, FieldEncoding, FieldEncodings, Location, Operation, Parameter,
    RequestBody, Style,
};
pub use network::{ClientCert, Network};
pub use options::{ArgumentOptions, ToolOptions};
pub(crate) use options::{Change, Imposed, ShapeFn};
pub use problem::Problem;
pub(crate) use problem::and_others;
pub(crate) use publishing::{Kind, Link, Publishing, Target, Terms};
pub(crate) use responses::Responses;
#[cfg(feature = "openapi")]
pub(crate) use rivals::{FixedQuery, Rivals};
pub(crate) use route::{Piece, Route};
#[cfg(feature = "hub")]
pub(crate) use transcript::Transcript;
#[cfg(feature = "upstream-oauth")]
pub(crate) use upstream_oauth::Grant;
#[cfg(feature = "upstream-oauth")]
pub use upstream_oauth::UpstreamOAuth;
