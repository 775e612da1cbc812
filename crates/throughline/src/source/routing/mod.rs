//! [`axum::routing`], with a record of which routes are tools.
//!
//! Each item behaves as axum's of the same name. A handler becomes a tool only when it is routed
//! with these functions, on a [`Router`]; plain axum values can be mixed in and publish nothing.

pub mod adapters;
#[cfg(feature = "hub")]
mod hub;
mod inspect;
mod lookup;
pub mod method_routing;
mod record;
mod router;
mod serving;
mod verbs;

#[doc(no_inline)]
pub use axum::routing::{
    IntoMakeService, MethodFilter, Route, RouterAsService, RouterIntoService, future,
};
#[cfg(feature = "hub")]
pub(crate) use hub::HubMethod;
pub use inspect::Inspect;
pub(crate) use lookup::{Found, RouteLookup};
pub use method_routing::*;
pub(crate) use record::{Record, RoutedHandler, RoutedHub, Stub};
pub use router::{Merge, Router};
