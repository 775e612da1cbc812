//! Keeps a call on its tool's route. For `DELETE /u/{id}`, the argument `purge` would otherwise
//! reach `/u/purge`, and no encoding prevents that.

use std::{
    convert::Infallible,
    future::{Ready, ready},
    task::{Context, Poll},
};

use axum::{
    Extension,
    extract::{MatchedPath, Request},
    response::{IntoResponse, Response},
    routing::{Route, future::RouteFuture},
};
use futures_util::future::Either;
use http::{StatusCode, Uri};
use tower::{Service, ServiceExt, layer::layer_fn, service_fn};

use crate::{catalogue::Entry, extract::ToolCall, tool::Pin};

pub(super) fn holds(entry: &Entry, path: &str, matched: Option<&str>) -> bool {
    match &entry.delivery.pin {
        Pin::Template => matched == Some(&entry.route.template),
        Pin::Custom(judge) => judge(path, matched),
    }
}

/// Adds an outermost layer that stops a tool call on any other route.
pub(super) fn enforce(router: axum::Router) -> axum::Router {
    router.layer(layer_fn(Pinned))
}

pub(super) fn has_refused(response: &Response) -> bool {
    response.status() == StatusCode::CONFLICT && response.extensions().get::<Refused>().is_some()
}

#[derive(Clone)]
struct Refused;

#[derive(Clone)]
struct Pinned(Route);

impl Service<Request> for Pinned {
    type Response = Response;
    type Error = Infallible;
    type Future = Either<RouteFuture<Infallible>, Ready<Result<Response, Infallible>>>;

    fn poll_ready(&mut self, context: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Service::<Request>::poll_ready(&mut self.0, context)
    }

    fn call(&mut self, request: Request) -> Self::Future {
        if let Some(call) = request.extensions().get::<ToolCall>() {
            let matched = request.extensions().get().map(MatchedPath::as_str);
            if !holds(&call.tool.0, request.uri().path(), matched) {
                let refusal = (
                    StatusCode::CONFLICT,
                    Extension(Refused),
                    "The arguments lead to another route than the tool's.",
                );
                return Either::Right(ready(Ok(refusal.into_response())));
            }
        }
        Either::Left(self.0.call(request))
    }
}

/// The application's routes with nothing behind them: it tells which one a URI matches.
pub(crate) struct Resolver(axum::Router);

impl Resolver {
    pub(crate) fn new(router: axum::Router) -> Self {
        let report = |request: Request| {
            let matched = request.extensions().get::<MatchedPath>().cloned();
            ready(Ok::<_, Infallible>(
                (matched.map(Extension), ()).into_response(),
            ))
        };
        Self(
            router
                .layer(layer_fn(move |_: Route| service_fn(report)))
                .with_state(()),
        )
    }

    /// A wrapper on another replica, which has no pin, may trim the slash that ends a catch-all.
    pub(super) async fn stays_on_route(&self, entry: &Entry, path: &str) -> bool {
        let trimmed = path
            .strip_suffix('/')
            .filter(|_| !entry.route.template.ends_with('/'));
        for path in std::iter::once(path).chain(trimmed) {
            let Ok(uri) = path.parse() else { return false };
            if !holds(
                entry,
                path,
                self.resolve(uri).await.as_ref().map(MatchedPath::as_str),
            ) {
                return false;
            }
        }
        true
    }

    pub(crate) async fn resolve(&self, uri: Uri) -> Option<MatchedPath> {
        let mut request = Request::<axum::body::Body>::default();
        *request.uri_mut() = uri;
        let Ok(mut response) = self.0.clone().oneshot(request).await;
        response.extensions_mut().remove()
    }
}
