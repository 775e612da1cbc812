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
pub(crate) mod names;
mod options;
mod pattern;
mod problem;
mod responses;
mod rivals;
mod route;
mod selector;
mod transcript;
mod upstream_oauth;

pub(crate) use api::Api;
pub(crate) use assumed_guards::AssumedGuards;
pub(crate) use coverage::Coverage;
pub(crate) use delivery::QueryValue;
pub(crate) use delivery::{Delivery, Destination, OtherServer, Pin, RESERVED};
pub(crate) use demands::Demands;
pub(crate) use description::{
    Access, Encoding, Entry, FieldEncoding, FieldEncodings, Location, Operation, Parameter,
    RequestBody, Style, Unselected,
};
pub(crate) use effect::Effect;
pub use options::{ArgumentOptions, Paging, ToolOptions};
pub(crate) use options::{Change, Imposed, Kind, Publishing, ShapeFn, Target, kept_by_both};
pub(crate) use pattern::{Fence, PathPattern};
pub use problem::Problem;
pub(crate) use problem::{and_others, many_and_others};
pub(crate) use responses::Responses;
pub(crate) use rivals::{FixedQuery, Rivals};
pub(crate) use route::{Piece, Route};
pub(crate) use selector::{Criterion, Reading, Selector, Subject};
pub(crate) use transcript::Transcript;
pub(crate) use upstream_oauth::Grant;
pub use upstream_oauth::UpstreamOAuth;
