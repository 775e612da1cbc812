use axum::{handler::Handler, routing::MethodFilter};
use throughline::{
    routing::adapters::on_without_arguments,
    routing::{Inspect, MethodRouter},
};

/// A handler that this crate can route: one that implements [`Inspect`], or any that has no
/// extractors, such as aide's documentation pages. `K` only tells those cases apart.
#[diagnostic::on_unimplemented(
    note = "Consider using `#[axum::debug_handler]` to improve the error message",
    note = "the guards of a generic or custom handler cannot be asked: route it with the original `aide::axum::routing`, and add `.into()`"
)]
pub trait Routable<T, S, K>: sealed::AddTo<T, S, K> {}

#[diagnostic::do_not_recommend]
impl<H: sealed::AddTo<T, S, K>, T, S, K> Routable<T, S, K> for H {}

pub(super) mod sealed {
    use super::{MethodFilter, MethodRouter};

    pub trait AddTo<T, S, K> {
        fn add_to(self, router: MethodRouter<S>, filter: MethodFilter) -> MethodRouter<S>;
    }

    /// Each `T` of `Handler<T, S>` that [`Inspect`](super::Inspect) knows, except `((),)`, which is
    /// axum's for a handler that has no extractors.
    pub trait Inspected {}
}

impl<H, S> sealed::AddTo<((),), S, ()> for H
where
    H: Handler<((),), S>,
    S: Clone + Send + Sync + 'static,
{
    #[track_caller]
    fn add_to(self, router: MethodRouter<S>, filter: MethodFilter) -> MethodRouter<S> {
        on_without_arguments(router, filter, self)
    }
}

impl<H, T, S, K> sealed::AddTo<T, S, (K,)> for H
where
    H: Handler<T, S> + Inspect<T, S, K>,
    T: sealed::Inspected + 'static,
    S: Clone + Send + Sync + 'static,
{
    #[track_caller]
    fn add_to(self, router: MethodRouter<S>, filter: MethodFilter) -> MethodRouter<S> {
        router.on(filter, self)
    }
}

macro_rules! inspected {
    () => { impl sealed::Inspected for () {} };
    ($first:ident $($rest:ident)*) => {
        impl<M, $first, $($rest),*> sealed::Inspected for (M, $first, $($rest),*) {}
        inspected!($($rest)*);
    };
}

inspected!(T1 T2 T3 T4 T5 T6 T7 T8 T9 T10 T11 T12 T13 T14 T15 T16);
