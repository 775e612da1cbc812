//! Routes whose other spelling, with or without a trailing slash, redirects to them.

use std::convert::Infallible;

use aide::transform::TransformPathItem;
use axum::{extract::Request, response::IntoResponse};
use throughline::routing::adapters::with_real_routes;
use tower::Service;

use super::{ApiRouter, routing::ApiMethodRouter};

impl<S: Clone + Send + Sync + 'static> ApiRouter<S> {
    /// Like [`api_route`](Self::api_route), with a redirect from the path's other spelling.
    #[track_caller]
    pub fn api_route_with_tsr(self, path: &str, method_router: ApiMethodRouter<S>) -> Self {
        self.api_route(path, method_router).redirect_to(path)
    }

    /// Like [`api_route_with`](Self::api_route_with), with a redirect from the path's other spelling.
    #[track_caller]
    pub fn api_route_with_tsr_and(
        self,
        path: &str,
        method_router: ApiMethodRouter<S>,
        transform: impl FnOnce(TransformPathItem<'_>) -> TransformPathItem<'_>,
    ) -> Self {
        self.api_route_with(path, method_router, transform)
            .redirect_to(path)
    }

    /// Like [`route`](Self::route), with a redirect from the path's other spelling.
    #[track_caller]
    pub fn route_with_tsr(self, path: &str, method_router: impl Into<ApiMethodRouter<S>>) -> Self {
        self.route(path, method_router).redirect_to(path)
    }

    /// Like [`route_service`](Self::route_service), with a redirect from the path's other spelling.
    pub fn route_service_with_tsr<T>(self, path: &str, service: T) -> Self
    where
        T: Service<Request, Error = Infallible, Response: IntoResponse, Future: Send + 'static>
            + Clone
            + Send
            + Sync
            + 'static,
    {
        self.through_original(|original| original.route_service_with_tsr(path, service))
    }

    /// An empty method router leaves the route as it is, so the original adds only the redirect.
    fn redirect_to(self, path: &str) -> Self {
        let nothing = axum::routing::MethodRouter::new();
        self.through_original(|original| original.route_with_tsr(path, nothing))
    }

    fn through_original(
        mut self,
        add: impl FnOnce(aide::axum::ApiRouter<S>) -> aide::axum::ApiRouter<S>,
    ) -> Self {
        self.router = with_real_routes(self.router, |real| add(real.into()).into());
        self
    }
}
