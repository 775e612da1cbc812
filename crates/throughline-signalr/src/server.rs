use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::extract::FromRequestParts;
use axum::response::IntoResponse;

use crate::clients::HubHandle;
use crate::definition::Hub;
use crate::dispatch::Dispatcher;
use crate::endpoint::{Endpoint, Identify};
use crate::error::HubError;
use crate::filter::{Invocation, Next, Reply};
use crate::options::Options;
use crate::origin::Origin;

/// Every duration is capped at one year, so that adding it to an `Instant` cannot overflow.
const LONGEST_WAIT: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// A hub and its settings, to be mounted with [`RouterExt::hub`] on a router whose state is `S`.
#[must_use = "mount the hub on a router"]
pub struct HubServer<S = ()> {
    dispatcher: Dispatcher<S>,
    identify: Option<Identify<S>>,
    options: Options,
    handle: HubHandle,
}

macro_rules! durations {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        ///
        /// If `duration` is zero.
        #[track_caller]
        pub fn $name(mut self, duration: Duration) -> Self {
            assert!(!duration.is_zero(), concat!("`", stringify!($name), "` must be above zero"));
            self.options.$name = duration.min(LONGEST_WAIT);
            self
        }
    )*};
}

macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident;)*) => {$(
        $(#[$doc])*
        ///
        /// # Panics
        ///
        /// If `limit` is zero.
        #[track_caller]
        pub fn $name(mut self, limit: usize) -> Self {
            assert!(limit > 0, concat!("`", stringify!($name), "` must be above zero"));
            self.options.$name = limit.min(tokio::sync::Semaphore::MAX_PERMITS);
            self
        }
    )*};
}

impl<S: Clone + Send + Sync + 'static> HubServer<S> {
    /// Serves `hub`. All connections share this one value.
    pub fn new(hub: impl Hub<S>) -> Self {
        Self {
            dispatcher: Dispatcher {
                definition: hub.__define(),
                filters: Vec::new(),
            },
            identify: None,
            options: Options::default(),
            handle: HubHandle {
                registry: Arc::default(),
            },
        }
    }

    /// A handle that sends to this hub's clients from elsewhere, and shuts it down.
    pub fn handle(&self) -> HubHandle {
        self.handle.clone()
    }

    /// Gives each connection a user identifier, from one of the application's extractors.
    ///
    /// `user(id)` sends to the connections with this identifier. It also ties a connection token to
    /// the user who negotiated it. Without an identifier the token is tied only to the
    /// `Authorization` header, so always set this if cookies sign users in. If the extractor
    /// rejects a request, its rejection is the response.
    ///
    /// ```
    /// # use axum::Extension;
    /// # use throughline_signalr::{HubServer, hub};
    /// # struct ChatHub;
    /// # #[hub] impl ChatHub {}
    /// # #[derive(Clone)] struct User { name: String }
    /// let chat: HubServer = HubServer::new(ChatHub)
    ///     .identify(|user: Option<Extension<User>>| Some(user?.0.name));
    /// ```
    pub fn identify<E>(
        mut self,
        user_id: impl Fn(E) -> Option<String> + Send + Sync + 'static,
    ) -> Self
    where
        E: FromRequestParts<S> + 'static,
    {
        let user_id = Arc::new(user_id);
        self.identify = Some(Box::new(move |parts, state| {
            let user_id = user_id.clone();
            Box::pin(async move {
                let extracted = E::from_request_parts(parts, state).await;
                extracted
                    .map(&*user_id)
                    .map_err(IntoResponse::into_response)
            })
        }));
        self
    }

    /// Lets the pages of another origin use this hub with the browser's cookies. Call it once for
    /// each origin.
    ///
    /// A request that has both a `Cookie` and an `Origin` header gets 403, unless that origin is
    /// the hub's own or is given here. This adds no CORS headers, which such a page also needs for
    /// every request but a WebSocket.
    ///
    /// ```
    /// # use throughline_signalr::{HubServer, hub};
    /// # struct ChatHub;
    /// # #[hub] impl ChatHub {}
    /// let chat: HubServer = HubServer::new(ChatHub).allow_origin("https://app.example.com");
    /// ```
    ///
    /// # Panics
    ///
    /// If `origin` is not `scheme://host` or `scheme://host:port`.
    #[track_caller]
    pub fn allow_origin(mut self, origin: impl AsRef<str>) -> Self {
        let origin = origin.as_ref();
        let Some(parsed) = Origin::parse(origin) else {
            panic!(
                "`allow_origin` cannot take {origin:?}: write `scheme://host` or \
                 `scheme://host:port`, with no wildcard, path or slash at the end"
            );
        };
        self.options.allowed_origins.push(parsed);
        self
    }

    /// Wraps every method call, once its guards have passed and its arguments are bound.
    ///
    /// The filter that is added first is the outermost. Hooks are not filtered.
    ///
    /// ```
    /// # use throughline_signalr::{HubError, HubServer, hub};
    /// # struct ChatHub;
    /// # #[hub] impl ChatHub {}
    /// let chat: HubServer = HubServer::new(ChatHub).filter(async |call, next| {
    ///     if call.method() == "SendMessage" && call.argument::<String>(0)?.contains("spam") {
    ///         return Err(HubError::new("That looks like spam."));
    ///     }
    ///     next.run().await
    /// });
    /// ```
    pub fn filter<F>(
        mut self,
        filter: impl Fn(Invocation, Next) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Reply, HubError>> + Send + 'static,
    {
        self.dispatcher
            .filters
            .push(Arc::new(move |call, next| Box::pin(filter(call, next))));
        self
    }

    /// Shares sends and group changes with every server that uses this Redis `channel`.
    ///
    /// Give each hub a channel of its own. The backplane reconnects by itself. While Redis is
    /// unreachable, a send reaches only the clients of the server that made it, and is not
    /// delivered to the others later.
    ///
    /// A `rediss://` URL needs the `redis-tls` feature. It makes `ring` the process's rustls
    /// provider, unless the application has already installed one.
    ///
    /// # Errors
    ///
    /// If `url` is not a Redis URL, Redis cannot be reached now, or the hub has a backplane.
    #[cfg(feature = "redis")]
    pub async fn redis(self, url: &str, channel: &str) -> Result<Self, crate::Error> {
        crate::backplane::start(&self.handle.registry, url, channel).await?;
        Ok(self)
    }

    durations! {
        /// How often clients are pinged, except those that poll. The default is 15 seconds.
        keep_alive;
        /// How long a client may be silent before it is disconnected, once it has sent its first
        /// ping. It is also how long a full client stream may pause its connection before it is cut
        /// off. The default is 30 seconds.
        client_timeout;
        /// How long a new connection has to send its handshake. The default is 15 seconds.
        handshake_timeout;
        /// How long a client may leave waiting messages unread. It is disconnected after between
        /// one and two such periods. The default is 10 seconds.
        send_timeout;
        /// How long each step of closing may take: the remaining calls, the disconnect hook, and
        /// the delivery of the last messages. The default is 10 seconds.
        close_timeout;
        /// How long a long poll waits before it is answered empty. The default is 50 seconds,
        /// because proxies such as nginx give up after 60.
        poll_timeout;
        /// How long a negotiated connection waits for its transport, and a long-polling one for
        /// its next poll. The default is 15 seconds.
        unused_timeout;
        /// How long [`Client::invoke`](crate::Client::invoke) waits. The default is 30 seconds.
        client_result_timeout;
    }

    limits! {
        /// The bytes in one message from a client. A larger one closes the connection. The
        /// default is 32 KiB.
        max_message_bytes;
        /// The bytes in one WebSocket message, which may hold many of the protocol's messages. A
        /// larger one closes the connection. The default is 4 MiB.
        max_websocket_message_bytes;
        /// The bytes of sends that may wait for one client before it is disconnected. Results and
        /// stream items are not counted: they wait for the client. The default is 1 MiB.
        max_unsent_bytes;
        /// The calls that may wait behind a connection's running one. Past that, the connection
        /// is not read until there is room, except to find an awaited client result. The default
        /// is 64.
        max_queued_calls;
        /// The calls with a stream, in either direction, that one connection may have open. A
        /// further one fails. The default is 32.
        max_streams;
        /// The items of one client stream that may wait for the method. Past that, the connection
        /// is not read until there is room. The default is 32.
        max_unread_items;
        /// The negotiated connections that may wait for their transport. Past that, negotiation
        /// answers 503. The default is 10,000.
        max_unused_connections;
        /// The open connections on this server. A further one gets 503. The default is 100,000.
        max_connections;
    }
}

impl<S> fmt::Debug for HubServer<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HubServer")
            .field("hub", &self.dispatcher.definition)
            .field("options", &self.options)
            .finish_non_exhaustive()
    }
}

/// Turns a configured hub into an endpoint that can be mounted.
pub fn into_endpoint<S: Clone + Send + Sync + 'static>(hub: HubServer<S>) -> Arc<Endpoint<S>> {
    Arc::new(Endpoint::new(
        hub.dispatcher,
        hub.identify,
        hub.options,
        hub.handle,
    ))
}

/// Mounts hubs on an [`axum::Router`].
pub trait RouterExt<S>: sealed::Sealed {
    /// Serves `hub` at `path`, and its negotiation at `{path}/negotiate`.
    ///
    /// Clients may write `path` with or without a slash at its end. If the router has a route of
    /// its own at the other spelling, that route keeps the methods that it names. A hub at `/`
    /// in a nested router has only the spelling that [`Router::nest`] gives it.
    ///
    /// # Panics
    ///
    /// As [`Router::route`] does, if either path is invalid or taken, or if a route for every
    /// method, such as `any`, is at the other spelling of `path`.
    #[must_use]
    fn hub(self, path: &str, hub: HubServer<S>) -> Self;
}

impl<S: Clone + Send + Sync + 'static> RouterExt<S> for Router<S> {
    #[track_caller]
    fn hub(self, path: &str, hub: HubServer<S>) -> Self {
        into_endpoint(hub).mount(self, path)
    }
}

mod sealed {
    pub trait Sealed {}

    impl<S> Sealed for axum::Router<S> {}
}
