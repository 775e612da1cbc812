//! Finds the handler that serves an operation of a document. No layer or handler runs.

use std::{
    collections::HashMap,
    convert::Infallible,
    future::{Ready, ready},
};

use axum::{
    Extension,
    extract::{MatchedPath, Request},
    response::{IntoResponse, Response},
    routing::MethodFilter,
};
use futures_util::FutureExt;
use http::{Method, StatusCode};
use tower::{ServiceExt, layer::layer_fn, service_fn};

use super::{
    record::{RoutedHandler, Stub, Stubless},
    router::Router,
};
use crate::{operation::Route, source::annotation};

/// What the application's router has at some method and route.
#[derive(Clone, Copy)]
pub(crate) enum Found<'a> {
    /// A handler that was routed with our functions, and its attribute if it has one.
    Handler(&'a Stub, Option<&'a RoutedHandler>),
    /// Something that has no stub, and the name of its function's type if that is known.
    Opaque(&'static str),
    Nothing,
}

impl Found<'_> {
    pub(crate) fn is_ignored(self) -> bool {
        match self {
            Self::Handler(stub, _) => annotation::is_ignored(stub.function),
            Self::Opaque(function) => annotation::is_ignored(function),
            Self::Nothing => false,
        }
    }
}

pub(crate) struct RouteLookup<'a> {
    real: Matcher,
    shadow: Matcher,
    stubs: HashMap<&'a str, Vec<&'a Stub>>,
    stubless: HashMap<&'a str, Vec<&'a Stubless>>,
    marked: HashMap<(&'a str, &'a Method), &'a RoutedHandler>,
    /// Whether `Mcp::wrap` added a layer that runs before routing. Such a layer may rewrite a path
    /// that matches no route into one that does.
    pub(crate) may_rewrite_paths: bool,
}

impl<'a> RouteLookup<'a> {
    pub(crate) fn new(router: &'a Router, may_rewrite_paths: bool) -> Self {
        let mut stubs = HashMap::<_, Vec<_>>::new();
        for stub in &router.record.stubs {
            stubs.entry(&*stub.path).or_default().push(stub);
        }
        let mut stubless = HashMap::<_, Vec<_>>::new();
        for other in &router.record.stubless {
            stubless.entry(&*other.path).or_default().push(other);
        }
        let marked = router.record.handlers.iter();
        let marked = marked.map(|handler| ((&*handler.path, &handler.method), handler));
        Self {
            real: Matcher::new(router.real.clone()),
            shadow: Matcher::new(router.shadow.clone()),
            stubs,
            stubless,
            marked: marked.collect(),
            may_rewrite_paths,
        }
    }

    pub(crate) fn find(&self, method: &Method, route: &Route) -> Found<'a> {
        if let Some(found) = self.handler_at(method, &route.template) {
            return found;
        }
        // The document may name a parameter differently, or describe one case of a wider route.
        match self.real.matched(route) {
            Some(Some(template)) => self.handler_at(method, template.as_str()),
            Some(None) => None,
            None => Some(Found::Nothing),
        }
        .unwrap_or(Found::Opaque(""))
    }

    /// Whether the shadow router has any route that matches this one's dry run, for any method.
    pub(crate) fn meets_a_stub(&self, route: &Route) -> bool {
        self.shadow.matched(route).is_some()
    }

    pub(crate) fn stubs(&self) -> impl Iterator<Item = &'a Stub> {
        self.stubs.values().flatten().copied()
    }

    pub(crate) fn has_ignored_handler(&self) -> bool {
        let stubless = self.stubless.values().flatten().map(|other| other.function);
        let mut functions = self.stubs().map(|stub| stub.function).chain(stubless);
        functions.any(annotation::is_ignored)
    }

    /// Chooses as axum does: the method's own handler, then `GET`'s for `HEAD`, then the fallback.
    fn handler_at(&self, method: &Method, template: &str) -> Option<Found<'a>> {
        let stubs = || self.stubs.get(template).into_iter().flatten().copied();
        let stubless = || self.stubless.get(template).into_iter().flatten();
        let routed_for = |wanted: MethodFilter| {
            let takes = |methods: MethodFilter| methods.or(wanted) == methods;
            if let Some(stub) = stubs().find(|stub| takes(stub.methods)) {
                let marked = self.marked.get(&(template, method));
                return Some(Found::Handler(stub, marked.copied()));
            }
            let service = stubless().find(|other| other.methods.is_some_and(takes))?;
            Some(Found::Opaque(service.function))
        };
        let own = MethodFilter::try_from(method.clone()).ok();
        let borrowed = (method == Method::HEAD).then_some(MethodFilter::GET);
        let routed = own.into_iter().chain(borrowed).find_map(routed_for);
        routed.or_else(|| {
            let fallback = stubless().find(|other| other.methods.is_none())?;
            Some(Found::Opaque(fallback.function))
        })
    }
}

impl Router {
    /// The tools whose routes `application` does not have.
    pub(crate) fn tools_missing_from(
        &self,
        application: &axum::Router,
    ) -> impl Iterator<Item = &RoutedHandler> {
        let matcher = Matcher::new(application.clone());
        self.record.handlers.iter().filter(move |handler| {
            let matched = matcher.matched(&Route::parse(&handler.path)).flatten();
            matched.is_none_or(|template| template.as_str() != handler.path)
        })
    }
}

/// A router whose routes only report that they matched.
struct Matcher(axum::Router);

impl Matcher {
    fn new(router: axum::Router) -> Self {
        fn report(request: Request) -> Ready<Result<Response, Infallible>> {
            let template = request.extensions().get::<MatchedPath>().cloned();
            ready(Ok((template.map(Extension), ()).into_response()))
        }
        // Both layers drop the service that they wrap. The first also replaces every fallback.
        let no_match =
            || service_fn(|_: Request| ready(Ok::<_, Infallible>(StatusCode::NOT_FOUND)));
        let mut router = router.layer(layer_fn(move |_| no_match()));
        if router.has_routes() {
            router = router.route_layer(layer_fn(|_| service_fn(report)));
        }
        Self(router)
    }

    /// `None` if nothing matches. A nested service matches, but axum gives no template for it.
    fn matched(&self, route: &Route) -> Option<Option<MatchedPath>> {
        let mut request = Request::<axum::body::Body>::default();
        *request.uri_mut() = route.dry_run_uri.clone()?;
        let Ok(mut response) = self.0.clone().oneshot(request).now_or_never()?;
        (response.status() == StatusCode::OK).then(|| response.extensions_mut().remove())
    }
}
