use std::{
    convert::Infallible,
    fmt,
    panic::Location,
    sync::atomic::{AtomicUsize, Ordering},
};

use axum::{
    extract::{FromRequestParts, Request},
    handler::Handler,
    response::IntoResponse,
    routing::Route,
};
use tower::{Layer, Service};

use super::{
    method_routing::MethodRouter,
    record::{GateRecord, Record, RoutedHandler, Stub, Stubless},
};
use crate::source::shadow;

/// [`axum::Router`], with a record of which routes are tools.
///
/// It has axum's methods, and adds [`mcp_gate`](Self::mcp_gate), [`layer_with`](Self::layer_with) and
/// [`layer_calls_only`](Self::layer_calls_only). Give the finished router to
/// [`Mcp::new`](crate::Mcp::new).
#[must_use]
pub struct Router<S = ()> {
    pub(crate) real: axum::Router<S>,
    /// The same routes and layers, with a stub in place of each handler, and a route for the gate.
    pub(crate) shadow: axum::Router<S>,
    pub(crate) record: Record,
}

impl<S: Clone + Send + Sync + 'static> Router<S> {
    /// A router that answers every request with 404.
    pub fn new() -> Self {
        axum::Router::new().into()
    }

    /// Guards the MCP endpoint with one of the application's extractors: a caller that `E`
    /// rejects can neither list nor call tools.
    ///
    /// The gate is like a route. It sees the layers that are added after it, such as a session
    /// layer, and none that were added before. With no extractor, write `mcp_gate::<()>()` and
    /// add the authentication layer next.
    ///
    /// `E` or a layer can say who the caller is, with a [`Principal`](crate::Principal).
    ///
    /// A request that passes with no credentials is refused, and a gate that passes every such request
    /// serves nobody. To let anyone in, see [`Mcp::allow_anonymous`](crate::Mcp::allow_anonymous).
    #[track_caller]
    pub fn mcp_gate<E: FromRequestParts<S> + Send + 'static>(mut self) -> Self {
        // Each gate gets a path of its own. With one path, a second gate would make axum panic,
        // and `build` could not report both places.
        static GATES: AtomicUsize = AtomicUsize::new(0);
        let path = format!("/mcp-gate-{}", GATES.fetch_add(1, Ordering::Relaxed));
        self.shadow = self.shadow.route(
            &path,
            axum::routing::get(|_: E, request: axum::extract::Request| async {
                shadow::reached_with(request.into_parts().0.extensions)
            }),
        );
        self.record.gates.push(GateRecord {
            path,
            place: Location::caller(),
        });
        self
    }

    /// Allows path segments that start with `:` or `*`.
    pub fn without_v07_checks(self) -> Self {
        Self {
            real: self.real.without_v07_checks(),
            ..self
        }
    }

    /// Adds a route, from our [`routing`](super) functions or from axum's.
    #[track_caller]
    pub fn route(mut self, path: &str, method_router: impl Into<MethodRouter<S>>) -> Self {
        let MethodRouter {
            real,
            shadow,
            stubs,
            stubless,
            handlers,
        } = method_router.into();
        self.real = self.real.route(path, real);
        if !stubs.is_empty() {
            self.shadow = self.shadow.route(path, shadow);
        }
        self.record.stubs.extend(stubs.into_iter().map(|stub| Stub {
            path: path.to_owned(),
            ..stub
        }));
        let stubless = stubless.into_iter().map(|other| Stubless {
            path: path.to_owned(),
            ..other
        });
        self.record.stubless.extend(stubless);
        let at_path = |handler| RoutedHandler {
            path: path.to_owned(),
            ..handler
        };
        self.record
            .handlers
            .extend(handlers.into_iter().map(at_path));
        self
    }

    /// Adds a route to a service.
    #[track_caller]
    pub fn route_service<T>(self, path: &str, service: T) -> Self
    where
        T: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send + 'static>
            + Clone
            + Send
            + Sync
            + 'static,
    {
        Self {
            real: self.real.route_service(path, service),
            ..self
        }
    }

    /// Adds the routes of another router, ours or axum's, under a prefix.
    #[track_caller]
    pub fn nest(mut self, path: &str, router: impl Into<Self>) -> Self {
        let Self {
            real,
            shadow,
            record,
        } = router.into();
        self.record.nest(path, record);
        Self {
            real: self.real.nest(path, real),
            shadow: self.shadow.nest(path, shadow),
            ..self
        }
    }

    /// Sends everything under a prefix to a service. No tools are found inside it.
    #[track_caller]
    pub fn nest_service<T>(self, path: &str, service: T) -> Self
    where
        T: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send + 'static>
            + Clone
            + Send
            + Sync
            + 'static,
    {
        Self {
            real: self.real.nest_service(path, service),
            ..self
        }
    }

    /// Adds the routes of another router, ours or anything that converts to axum's.
    #[track_caller]
    pub fn merge<R: Merge<S, K>, K>(mut self, other: R) -> Self {
        let Self {
            real,
            shadow,
            record,
        } = other.into_router().0;
        self.record.merge(record);
        Self {
            real: self.real.merge(real),
            shadow: self.shadow.merge(shadow),
            ..self
        }
    }

    /// Applies a layer to the routes so far, for calls and for the dry runs of the gate and of
    /// per-caller listings.
    pub fn layer<L>(mut self, layer: L) -> Self
    where
        L: Layer<Route> + Clone + Send + Sync + 'static,
        L::Service: Service<
                Request,
                Response: IntoResponse + 'static,
                Error: Into<Infallible> + 'static,
                Future: Send + 'static,
            > + Clone
            + Send
            + Sync
            + 'static,
    {
        // `layer` also wraps the fallback, which answers the dry runs of routes that have no stub.
        // A router of unmarked handlers keeps its layer off the fallback, because `merge` may make
        // that the fallback of the whole application, and the layer would then hide others' tools.
        if self.record.has_tool_or_gate() {
            self.shadow = self.shadow.layer(layer.clone());
        } else if self.shadow.has_routes() {
            self.shadow = self.shadow.route_layer(layer.clone());
        }
        self.layer_calls_only(layer)
    }

    /// Applies a function that adds layers to an `axum::Router`, such as a method of another crate's extension
    /// trait, and keeps the tools and the gate.
    ///
    /// It is called a second time for dry runs, so make any state that the layers share outside it. For a function
    /// that adds routes, [`merge`](Self::merge) what it makes of an empty router.
    pub fn layer_with(mut self, add_layers: impl Fn(axum::Router<S>) -> axum::Router<S>) -> Self {
        self.real = add_layers(self.real);
        if self.shadow.has_routes() {
            // A fallback that the function sets is a real handler, which no dry run may reach.
            self.shadow = add_layers(self.shadow).reset_fallback();
        }
        self
    }

    /// Like [`layer`](Self::layer), but the gate and listings skip it.
    ///
    /// Use it for rate limiters, metrics and audit logs, so that a listing spends no budget and
    /// records no work. Never use it for authentication, which the gate must see.
    pub fn layer_calls_only<L>(self, layer: L) -> Self
    where
        L: Layer<Route> + Clone + Send + Sync + 'static,
        L::Service: Service<
                Request,
                Response: IntoResponse + 'static,
                Error: Into<Infallible> + 'static,
                Future: Send + 'static,
            > + Clone
            + Send
            + Sync
            + 'static,
    {
        Self {
            real: self.real.layer(layer),
            ..self
        }
    }

    /// Applies a layer that runs only when a request matches a route.
    #[track_caller]
    pub fn route_layer<L>(mut self, layer: L) -> Self
    where
        L: Layer<Route> + Clone + Send + Sync + 'static,
        L::Service: Service<
                Request,
                Response: IntoResponse + 'static,
                Error: Into<Infallible> + 'static,
                Future: Send + 'static,
            > + Clone
            + Send
            + Sync
            + 'static,
    {
        // axum panics if a router has no route for the layer. That panic is kept, except where the
        // only route is the gate, which exists in the shadow router alone.
        if self.real.has_routes() || !self.shadow.has_routes() {
            self.real = self.real.route_layer(layer.clone());
        }
        if self.shadow.has_routes() {
            self.shadow = self.shadow.route_layer(layer);
        }
        self
    }

    /// Whether the router has any route.
    #[must_use]
    pub fn has_routes(&self) -> bool {
        self.real.has_routes()
    }

    /// Adds a handler for requests that match no route. It is never a tool.
    #[track_caller]
    pub fn fallback<H: Handler<T, S>, T: 'static>(self, handler: H) -> Self {
        Self {
            real: self.real.fallback(handler),
            ..self
        }
    }

    /// Adds a service for requests that match no route.
    pub fn fallback_service<T>(self, service: T) -> Self
    where
        T: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send + 'static>
            + Clone
            + Send
            + Sync
            + 'static,
    {
        Self {
            real: self.real.fallback_service(service),
            ..self
        }
    }

    /// Adds a handler for requests that match a path but none of its methods.
    pub fn method_not_allowed_fallback<H: Handler<T, S>, T: 'static>(self, handler: H) -> Self {
        Self {
            real: self.real.method_not_allowed_fallback(handler),
            ..self
        }
    }

    /// Removes the fallback, so that the router can be merged with one that has its own.
    pub fn reset_fallback(self) -> Self {
        Self {
            real: self.real.reset_fallback(),
            ..self
        }
    }

    /// Provides the state that the handlers and the gate need.
    pub fn with_state<S2>(self, state: S) -> Router<S2> {
        Router {
            real: self.real.with_state(state.clone()),
            shadow: self.shadow.with_state(state),
            record: self.record,
        }
    }
}

/// What [`Router::merge`] takes: our router, or a value that converts to axum's, such as a
/// documentation page. `K` only tells the two apart.
pub trait Merge<S, K> {
    /// The router to merge.
    fn into_router(self) -> Sealed<Router<S>>;
}

/// Other crates cannot make this type, so they cannot implement [`Merge`] except by delegating.
#[derive(Debug)]
pub struct Sealed<T>(T);

impl<S> Merge<S, Router> for Router<S> {
    fn into_router(self) -> Sealed<Self> {
        Sealed(self)
    }
}

impl<S: Clone + Send + Sync + 'static, R: Into<axum::Router<S>>> Merge<S, axum::Router> for R {
    fn into_router(self) -> Sealed<Router<S>> {
        Sealed(self.into().into())
    }
}

impl<S> Router<S> {
    /// The routes alone, for code that wants axum's type. They have no tools and no gate, so to add layers with such
    /// code, use [`layer_with`](Self::layer_with).
    pub fn into_axum(self) -> axum::Router<S> {
        self.real
    }
}

impl<S: Clone + Send + Sync + 'static> From<axum::Router<S>> for Router<S> {
    fn from(real: axum::Router<S>) -> Self {
        Self {
            real,
            // The real router checks each path, unless `without_v07_checks` was called on it. The
            // shadow router cannot tell whether it was, so it never checks.
            shadow: axum::Router::new().without_v07_checks(),
            record: Record::default(),
        }
    }
}

impl<S: Clone + Send + Sync + 'static> Default for Router<S> {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> Clone for Router<S> {
    fn clone(&self) -> Self {
        Self {
            real: self.real.clone(),
            shadow: self.shadow.clone(),
            record: self.record.clone(),
        }
    }
}

impl<S> fmt::Debug for Router<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.real.fmt(f)
    }
}
