//! The plain description of something that an API can do. Every source produces these, and nothing
//! later knows which source it was.

mod api;
mod assumed_guards;
mod coverage;
mod delivery;
mod demands;
mod description;
mod effect;
pub(crate) mod headers;
pub(crate) mod media_type;
mod merge;
pub(crate) mod names;
mod options;
mod pattern;
mod problem;
mod publishing;
mod responses;
mod rivals;
mod route;
mod selector;
#[cfg(feature = "hub")]
mod transcript;
#[cfg(feature = "upstream-oauth")]
mod upstream_oauth;

pub(crate) use api::Api;
pub(crate) use assumed_guards::AssumedGuards;
pub(crate) use coverage::Coverage;
#[cfg(feature = "openapi")]
pub(crate) use delivery::QueryValue;
pub(crate) use delivery::{Delivery, Destination, Pin, RESERVED};
pub(crate) use demands::Demands;
pub(crate) use description::{
    Access, Encoding, Entry, FieldEncoding, FieldEncodings, Location, Operation, Parameter,
    RequestBody, Style, Unselected,
};
pub(crate) use effect::Effect;
pub(crate) use merge::{FromDocument, kept_by_both};
pub use options::{ArgumentOptions, ToolOptions};
pub(crate) use options::{Change, Imposed, ShapeFn};
pub(crate) use pattern::{Fence, PathPattern};
pub use problem::Problem;
pub(crate) use problem::{and_others, many_and_others};
pub(crate) use publishing::{Kind, Publishing, Target};
pub(crate) use responses::Responses;
#[cfg(feature = "openapi")]
pub(crate) use rivals::{FixedQuery, Rivals};
pub(crate) use route::{Piece, Route};
pub(crate) use selector::{Criterion, Reading, Selector, Subject};
#[cfg(feature = "hub")]
pub(crate) use transcript::Transcript;
#[cfg(feature = "upstream-oauth")]
pub(crate) use upstream_oauth::Grant;
#[cfg(feature = "upstream-oauth")]
pub use upstream_oauth::UpstreamOAuth;
