//! For crates that wrap a [`Router`] in a router of their own, as `throughline-utoipa` and
//! `throughline-aide` do. An application needs none of this.

use axum::{handler::Handler, routing::MethodFilter};

pub use super::router::Sealed;
use super::{inspect::Inspection, method_routing::MethodRouter, router::Router};
pub use crate::__forward_to_router as forward_to_router;

/// Like [`MethodRouter::on`], for any handler that has no extractors. That includes one whose type is
/// `impl Handler`, which cannot implement [`Inspect`](super::Inspect).
#[track_caller]
pub fn on_without_arguments<H: Handler<((),), S>, S: Clone + Send + Sync + 'static>(
    mut router: MethodRouter<S>,
    filter: MethodFilter,
    handler: H,
) -> MethodRouter<S> {
    router.real = router.real.on(filter, handler);
    router.with_stub(filter, Inspection::by_name::<H>())
}

/// Changes the `axum::Router` that serves requests, and leaves the shadow router as it is. `change`
/// may therefore only add routes that need no dry run, such as redirects.
pub fn with_real_routes<S>(
    router: Router<S>,
    change: impl FnOnce(axum::Router<S>) -> axum::Router<S>,
) -> Router<S> {
    Router {
        real: change(router.real),
        ..router
    }
}

/// Like [`Router::nest_service`], but keeps the stubs and the gate of the nested router.
#[track_caller]
pub fn nest_as_service<S: Clone + Send + Sync + 'static>(
    mut router: Router<S>,
    path: &str,
    mut nested: Router,
) -> Router<S> {
    for stub in &mut nested.record.stubs {
        stub.is_in_service = true;
    }
    for handler in &mut nested.record.handlers {
        handler.is_in_service = true;
    }
    nested.record.hubs.clear();
    router.real = router.real.nest_service(path, nested.real);
    router.shadow = router.shadow.nest_service(path, nested.shadow);
    router.record.nest(path, nested.record);
    router
}

/// Writes methods that pass a layer or a service on to the [`Router`] in the field `self.router`.
/// The crate that uses this macro must depend on axum and tower.
#[doc(hidden)]
#[macro_export]
macro_rules! __forward_to_router {
    ($($layering:ident),*; $($serving:ident($($path:ident)?)),*) => {
        $(
            #[doc = concat!("As [`throughline::Router::", stringify!($layering), "`].")]
            #[track_caller]
            pub fn $layering<L>(mut self, layer: L) -> Self
            where
                L: ::tower::Layer<::axum::routing::Route> + Clone + Send + Sync + 'static,
                L::Service: ::tower::Service<
                        ::axum::extract::Request,
                        Response: ::axum::response::IntoResponse + 'static,
                        Error: Into<::std::convert::Infallible> + 'static,
                        Future: Send + 'static,
                    > + Clone + Send + Sync + 'static,
            {
                self.router = self.router.$layering(layer);
                self
            }
        )*
        $(
            #[doc = concat!("As [`throughline::Router::", stringify!($serving), "`].")]
            #[track_caller]
            pub fn $serving<T>(mut self, $($path: &str,)? service: T) -> Self
            where
                T: ::tower::Service<
                        ::axum::extract::Request,
                        Error = ::std::convert::Infallible,
                        Response: ::axum::response::IntoResponse,
                        Future: Send + 'static,
                    > + Clone + Send + Sync + 'static,
            {
                self.router = self.router.$serving($($path,)? service);
                self
            }
        )*
    };
}
