//! A [SignalR] hub server for axum, which the official clients use unchanged.
//!
//! A hub is a struct with a [`#[hub]`](macro@hub) `impl` block. A [`HubServer`] serves it over
//! WebSockets, server-sent events and long polling, in the JSON hub protocol.
//!
//! ```
//! use throughline_signalr::{Context, HubError, HubServer, RouterExt, hub};
//!
//! struct ChatHub;
//!
//! #[hub]
//! impl ChatHub {
//!     // In the browser: connection.invoke("SendMessage", "Hello")
//!     async fn send_message(&self, context: Context, text: String) -> Result<(), HubError> {
//!         if text.is_empty() {
//!             return Err(HubError::new("Write something first."));
//!         }
//!         context.all().send("message", (text,)).await?;
//!         Ok(())
//!     }
//! }
//!
//! let app: axum::Router = axum::Router::new().hub("/hubs/chat", HubServer::new(ChatHub));
//! ```
//!
//! # Features
//!
//! - `redis`: `HubServer::redis`, a backplane that carries sends between servers.
//! - `redis-tls`: the same, and `rediss://` URLs, through rustls.
//!
//! [SignalR]: https://learn.microsoft.com/aspnet/core/signalr/introduction

mod access_token;
#[cfg(feature = "redis")]
mod backplane;
mod clients;
mod connection;
mod definition;
mod dispatch;
mod endpoint;
mod error;
mod filter;
mod options;
mod origin;
mod protocol;
mod registry;
mod server;
mod sync;
mod transport;
mod upload;

pub use access_token::{AccessToken, AccessTokenLayer};
pub use clients::{Client, Context, HubHandle, Recipients};
pub use definition::Hub;
pub use error::{Error, HubError};
pub use filter::{Invocation, Next, Reply};
pub use protocol::Arguments;
pub use server::{HubServer, RouterExt};
pub use throughline_macros::hub;
pub use upload::ClientStream;

/// For a crate that calls a hub's methods from inside the process, as `throughline` does for its tools.
/// An application needs none of this.
pub mod embedding {
    pub use crate::definition::parameter::{
        OfArgument, OfContext, OfGuard, OfOtherState, OfStream, Parameter, Role,
    };
    pub use crate::definition::{Definition, Method};
    pub use crate::endpoint::Endpoint;
    pub use crate::server::into_endpoint;
    pub use crate::transport::memory::{Call, Caps, InMemory, Link, Outcome, Recording};
}

/// What the macros expand to, and what the fuzz targets need. Not a public API.
#[doc(hidden)]
pub mod __private {
    pub use futures_util::StreamExt;

    pub use crate::definition::parameter::{
        OfArgument, OfContext, OfGuard, OfOtherState, OfStream, Parameter, Probe, Role, guard,
    };
    pub use crate::definition::returned::{no_reply, reply};
    pub use crate::definition::{Binder, Definition, Method, prepared};
    pub use crate::protocol::read_records;

    pub mod prelude {
        pub use crate::definition::parameter::{
            IsArgument as _, IsGuard as _, IsGuardOfOtherState as _, IsOptionOfGuard as _,
            IsOurs as _,
        };
        pub use crate::definition::returned::{IsFallible as _, IsPlain as _};
    }
}
