//! [`axum::routing`], with a record of which routes are tools.
//!
//! Each item behaves as axum's of the same name. A handler becomes a tool only when it is routed
//! with these functions, on a [`Router`]; plain axum values can be mixed in and publish nothing.

mod adapters;
#[cfg(feature = "hub")]
mod hub;
mod inspect;
#[cfg(feature = "openapi")]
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
pub(crate) use hub::{HubMethod, RoutedHub};
pub use inspect::Inspect;
#[cfg(feature = "openapi")]
pub(crate) use lookup::{Found, RouteLookup};
pub use method_routing::*;
pub(crate) use record::{Record, RoutedHandler, Stub};
pub use router::{Merge, Router};

pub(crate) mod private {
    pub use super::{
        adapters::{nest_as_service, on_without_arguments, with_real_routes},
        router::Sealed,
    };
}
