//! The router, as in `utoipa_axum::router`.

use std::{convert::Infallible, fmt};

use axum::{
    extract::{FromRequestParts, Request},
    handler::Handler,
    response::IntoResponse,
    routing::{Route, RouterAsService},
};
use throughline::{
    Router,
    routing::adapters::Sealed,
    routing::{Merge, MethodRouter},
};
use tower::{Layer, Service};

use super::{
    __original::router::OpenApiRouter as Original,
    utoipa::openapi::{OpenApi, Paths, RefOr, Schema},
};

/// What `routes!` gives: the handlers' schemas, their paths and their method router.
pub type UtoipaMethodRouter<S = (), E = Infallible> =
    (Vec<(String, RefOr<Schema>)>, Paths, MethodRouter<S, E>);

/// Changes the method router inside a [`UtoipaMethodRouter`].
pub trait UtoipaMethodRouterExt<S: Clone + Send + Sync + 'static, E>:
    sealed::Sealed + Sized
{
    /// Replaces the method router with what `change` makes of it.
    fn map<NewError>(
        self,
        change: impl FnOnce(MethodRouter<S, E>) -> MethodRouter<S, NewError>,
    ) -> UtoipaMethodRouter<S, NewError>;

    /// As [`MethodRouter::with_state`].
    fn with_state<S2>(self, state: S) -> UtoipaMethodRouter<S2, E>;

    /// As [`MethodRouter::layer`].
    fn layer<L, NewError: 'static>(self, layer: L) -> UtoipaMethodRouter<S, NewError>
    where
        L: Layer<Route<E>> + Clone + Send + Sync + 'static,
        L::Service: Service<
                Request,
                Response: IntoResponse + 'static,
                Error: Into<NewError> + 'static,
                Future: Send + 'static,
            > + Clone
            + Send
            + Sync
            + 'static,
        E: 'static,
    {
        self.map(|router| router.layer(layer))
    }
}

mod sealed {
    pub trait Sealed {}

    impl<S, E> Sealed for super::UtoipaMethodRouter<S, E> {}
}

impl<S: Clone + Send + Sync + 'static, E> UtoipaMethodRouterExt<S, E> for UtoipaMethodRouter<S, E> {
    fn map<NewError>(
        self,
        change: impl FnOnce(MethodRouter<S, E>) -> MethodRouter<S, NewError>,
    ) -> UtoipaMethodRouter<S, NewError> {
        let (schemas, paths, router) = self;
        (schemas, paths, change(router))
    }

    fn with_state<S2>(self, state: S) -> UtoipaMethodRouter<S2, E> {
        let (schemas, paths, router) = self;
        (schemas, paths, router.with_state(state))
    }
}

/// A [`Router`], and the OpenAPI document of its routes.
///
/// It has the methods of utoipa-axum's router, and adds [`mcp_gate`](Self::mcp_gate) and
/// [`layer_calls_only`](Self::layer_calls_only). It converts into a [`Router`] and not into axum's,
/// which would lose the dry runs unnoticed. For that, go on with [`Router::into_axum`].
#[derive(Clone)]
#[must_use]
pub struct OpenApiRouter<S = ()> {
    router: Router<S>,
    document: OpenApi,
}

/// The original router with no routes. Every change to a document is left to it.
fn original(document: OpenApi) -> Original {
    // Our router does the checking, and may have been told not to.
    let mut original = Original::from(axum::Router::new().without_v07_checks());
    *original.get_openapi_mut() = document;
    original
}

impl<S: Clone + Send + Sync + 'static> OpenApiRouter<S> {
    /// A router whose document has utoipa-axum's usual `info`. That of `default` has none.
    pub fn new() -> Self {
        Original::new().into()
    }

    /// A router that adds its routes to this document.
    pub fn with_openapi(openapi: OpenApi) -> Self {
        Original::with_openapi(openapi).into()
    }

    /// Adds what `routes!` collected, to the router and to the document.
    #[track_caller]
    pub fn routes(mut self, (schemas, paths, method_router): UtoipaMethodRouter<S>) -> Self {
        for path in paths.paths.keys() {
            let path = if path.is_empty() { "/" } else { path };
            self.router = self.router.route(path, method_router.clone());
        }
        let described = (schemas, paths, axum::routing::MethodRouter::new());
        self.document = original(self.document).routes(described).into_openapi();
        self
    }

    /// Adds the routes and the document of another router, under a prefix.
    #[track_caller]
    pub fn nest(self, path: &str, router: Self) -> Self {
        Self {
            router: self.router.nest(path, router.router),
            document: original(self.document)
                .nest(path, original(router.document))
                .into_openapi(),
        }
    }

    /// Adds the routes and the document of another router.
    #[track_caller]
    pub fn merge(mut self, router: Self) -> Self {
        self.document.merge(router.document);
        self.router = self.router.merge(router.router);
        self
    }

    /// As [`Router::route`]. The document does not change.
    #[track_caller]
    pub fn route(mut self, path: &str, method_router: impl Into<MethodRouter<S>>) -> Self {
        self.router = self.router.route(path, method_router);
        self
    }

    /// As [`Router::mcp_gate`]: guards the MCP endpoint with `E`, inside the layers that are added
    /// after it.
    #[track_caller]
    pub fn mcp_gate<E: FromRequestParts<S> + Send + 'static>(mut self) -> Self {
        self.router = self.router.mcp_gate::<E>();
        self
    }

    /// As [`Router::fallback`].
    pub fn fallback<H: Handler<T, S>, T: 'static>(mut self, handler: H) -> Self {
        self.router = self.router.fallback(handler);
        self
    }

    /// As [`Router::with_state`].
    pub fn with_state<S2>(self, state: S) -> OpenApiRouter<S2> {
        OpenApiRouter {
            router: self.router.with_state(state),
            document: self.document,
        }
    }

    throughline::routing::adapters::forward_to_router! {
        layer, layer_calls_only, route_layer;
        route_service(path), nest_service(path), fallback_service()
    }

    /// As [`Router::as_service`].
    pub fn as_service<B>(&mut self) -> RouterAsService<'_, B, S> {
        self.router.as_service()
    }

    /// The router for [`Mcp::new`](throughline::Mcp::new), and the document for
    /// [`OpenApiTools::from_value`](throughline::OpenApiTools::from_value).
    pub fn split_for_parts(self) -> (Router<S>, OpenApi) {
        (self.router, self.document)
    }

    /// The document alone.
    #[must_use]
    pub fn into_openapi(self) -> OpenApi {
        self.document
    }

    /// Takes the document, and leaves an empty one.
    pub fn to_openapi(&mut self) -> OpenApi {
        std::mem::take(&mut self.document)
    }

    /// The document so far.
    #[must_use]
    pub fn get_openapi(&self) -> &OpenApi {
        &self.document
    }

    /// The document so far, to be changed.
    pub fn get_openapi_mut(&mut self) -> &mut OpenApi {
        &mut self.document
    }
}

impl<S: Clone + Send + Sync + 'static> Default for OpenApiRouter<S> {
    fn default() -> Self {
        Original::default().into()
    }
}

/// Takes in a router that another crate made. Its routes have no dry runs.
impl<S: Clone + Send + Sync + 'static> From<Original<S>> for OpenApiRouter<S> {
    fn from(original: Original<S>) -> Self {
        let (router, document) = original.split_for_parts();
        Self {
            router: router.into(),
            document,
        }
    }
}

impl<S: Clone + Send + Sync + 'static> From<axum::Router<S>> for OpenApiRouter<S> {
    fn from(router: axum::Router<S>) -> Self {
        Router::from(router).into()
    }
}

impl<S: Clone + Send + Sync + 'static> From<Router<S>> for OpenApiRouter<S> {
    fn from(router: Router<S>) -> Self {
        Self {
            router,
            ..Self::default()
        }
    }
}

impl<S> From<OpenApiRouter<S>> for Router<S> {
    fn from(router: OpenApiRouter<S>) -> Self {
        router.router
    }
}

impl<S> Merge<S, Router> for OpenApiRouter<S> {
    fn into_router(self) -> Sealed<Router<S>> {
        Merge::<S, Router>::into_router(self.router)
    }
}

impl<S> fmt::Debug for OpenApiRouter<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.router.fmt(f)
    }
}
