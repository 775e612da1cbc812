use std::{
    convert::Infallible,
    fmt,
    task::{Context, Poll},
};

use aide::{
    openapi::OpenApi,
    transform::{TransformOpenApi, TransformPathItem},
};
use axum::{
    BoxError,
    body::{Bytes, HttpBody},
    extract::{FromRequestParts, Request, connect_info::IntoMakeServiceWithConnectInfo},
    handler::Handler,
    response::Response,
    routing::{IntoMakeService, RouterAsService, RouterIntoService, future::RouteFuture},
};
use throughline::{
    Router,
    routing::Merge,
    routing::adapters::{Sealed, nest_as_service},
};
use tower::Service;

use super::routing::{ApiMethodDocs, ApiMethodRouter};

/// A [`Router`], and the OpenAPI operations of its routes.
///
/// It has the methods of [`aide::axum::ApiRouter`], and adds [`mcp_gate`](Self::mcp_gate) and
/// [`layer_calls_only`](Self::layer_calls_only). It converts into a [`Router`] and not into axum's,
/// which would lose the dry runs unnoticed. For that, go on with [`Router::into_axum`].
#[must_use]
pub struct ApiRouter<S = ()> {
    pub(super) router: Router<S>,
    /// aide keeps its operations private, so its own router collects them. It serves no request.
    described: aide::axum::ApiRouter<S>,
}

impl<S: Clone + Send + Sync + 'static> ApiRouter<S> {
    /// A router with no routes.
    pub fn new() -> Self {
        Router::new().into()
    }

    /// Adds a route, and documents its operations.
    #[track_caller]
    pub fn api_route(self, path: &str, method_router: ApiMethodRouter<S>) -> Self {
        self.api_route_with(path, method_router, |item| item)
    }

    /// Like [`api_route`](Self::api_route), and changes the path's documentation.
    #[track_caller]
    pub fn api_route_with(
        self,
        path: &str,
        method_router: ApiMethodRouter<S>,
        transform: impl FnOnce(TransformPathItem<'_>) -> TransformPathItem<'_>,
    ) -> Self {
        Self {
            router: self.router.route(path, method_router.router),
            described: self
                .described
                .api_route_with(path, method_router.described, transform),
        }
    }

    /// Documents an operation, and adds no route.
    pub fn api_route_docs(mut self, path: &str, docs: ApiMethodDocs) -> Self {
        self.described = self.described.api_route_docs(path, docs);
        self
    }

    /// Like [`api_route_docs`](Self::api_route_docs), and changes the path's documentation.
    pub fn api_route_docs_with(
        mut self,
        path: &str,
        docs: ApiMethodDocs,
        transform: impl FnOnce(TransformPathItem<'_>) -> TransformPathItem<'_>,
    ) -> Self {
        self.described = self.described.api_route_docs_with(path, docs, transform);
        self
    }

    /// Changes the documentation of every path so far.
    pub fn with_path_items(
        mut self,
        transform: impl FnMut(TransformPathItem<'_>) -> TransformPathItem<'_>,
    ) -> Self {
        self.described = self.described.with_path_items(transform);
        self
    }

    /// Adds a route, and does not document it.
    #[track_caller]
    pub fn route(mut self, path: &str, method_router: impl Into<ApiMethodRouter<S>>) -> Self {
        self.router = self.router.route(path, method_router.into().router);
        self
    }

    /// Adds the routes and the operations of another router, under a prefix.
    #[track_caller]
    pub fn nest(self, path: &str, router: Self) -> Self {
        Self {
            router: self.router.nest(path, router.router),
            described: self.described.nest(path, router.described),
        }
    }

    /// Sends everything under a prefix to a router that has its state, and documents its operations.
    ///
    /// A handler inside it becomes a tool through the document, or with `#[mcp_tool(openapi)]`.
    #[track_caller]
    pub fn nest_api_service(self, path: &str, service: impl Into<ApiRouter>) -> Self {
        let service = service.into();
        Self {
            router: nest_as_service(self.router, path, service.router),
            described: self.described.nest_api_service(path, service.described),
        }
    }

    /// Adds the routes and the operations of another router.
    #[track_caller]
    pub fn merge<R: Into<Self>>(self, other: R) -> Self {
        let other = other.into();
        Self {
            router: self.router.merge(other.router),
            described: self.described.merge(other.described),
        }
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
    pub fn with_state<S2>(self, state: S) -> ApiRouter<S2> {
        ApiRouter {
            router: self.router.with_state(state.clone()),
            described: self.described.with_state(state),
        }
    }

    throughline::routing::adapters::forward_to_router! {
        layer, layer_calls_only, route_layer;
        route_service(path), nest_service(path), fallback_service()
    }

    /// Adds the operations to `api`, and gives the router for [`Mcp::new`](throughline::Mcp::new).
    pub fn finish_api(self, api: &mut OpenApi) -> Router<S> {
        self.finish_api_with(api, |api| api)
    }

    /// Like [`finish_api`](Self::finish_api), and changes the document.
    pub fn finish_api_with<F>(self, api: &mut OpenApi, transform: F) -> Router<S>
    where
        F: FnOnce(TransformOpenApi<'_>) -> TransformOpenApi<'_>,
    {
        drop(self.described.finish_api_with(api, transform));
        self.router
    }

    /// As [`Router::as_service`].
    pub fn as_service<B>(&mut self) -> RouterAsService<'_, B, S> {
        self.router.as_service()
    }

    /// As [`Router::into_service`].
    #[must_use]
    pub fn into_service<B>(self) -> RouterIntoService<B, S> {
        self.router.into_service()
    }
}

impl ApiRouter {
    /// Serves the routes alone, with no MCP endpoint.
    #[must_use]
    pub fn into_make_service(self) -> IntoMakeService<axum::Router> {
        self.router.into_make_service()
    }

    /// Serves the routes alone, with `ConnectInfo<C>` and no MCP endpoint.
    #[must_use]
    pub fn into_make_service_with_connect_info<C>(
        self,
    ) -> IntoMakeServiceWithConnectInfo<axum::Router, C> {
        self.router.into_make_service_with_connect_info()
    }
}

impl<B> Service<Request<B>> for ApiRouter
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = RouteFuture<Infallible>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Service::<Request<B>>::poll_ready(&mut self.router, context)
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        self.router.call(request)
    }
}

impl<S: Clone + Send + Sync + 'static> From<Router<S>> for ApiRouter<S> {
    fn from(router: Router<S>) -> Self {
        Self {
            router,
            // Our router does the checking, and may have been told not to.
            described: axum::Router::new().without_v07_checks().into(),
        }
    }
}

impl<S: Clone + Send + Sync + 'static> From<axum::Router<S>> for ApiRouter<S> {
    fn from(router: axum::Router<S>) -> Self {
        Router::from(router).into()
    }
}

/// Takes in a router that another crate made. Its routes have no dry runs.
impl<S: Clone + Send + Sync + 'static> From<aide::axum::ApiRouter<S>> for ApiRouter<S> {
    fn from(described: aide::axum::ApiRouter<S>) -> Self {
        Self {
            router: axum::Router::from(described.clone()).into(),
            described,
        }
    }
}

impl<S> From<ApiRouter<S>> for Router<S> {
    fn from(router: ApiRouter<S>) -> Self {
        router.router
    }
}

impl<S> Merge<S, Router> for ApiRouter<S> {
    fn into_router(self) -> Sealed<Router<S>> {
        Merge::<S, Router>::into_router(self.router)
    }
}

impl Default for ApiRouter {
    fn default() -> Self {
        Self::new()
    }
}

impl<S> Clone for ApiRouter<S> {
    fn clone(&self) -> Self {
        Self {
            router: self.router.clone(),
            described: self.described.clone(),
        }
    }
}

impl<S> fmt::Debug for ApiRouter<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.router.fmt(f)
    }
}
