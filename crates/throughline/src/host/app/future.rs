use std::{
    convert::Infallible,
    fmt,
    pin::Pin,
    task::{Context, Poll},
};

use axum::response::Response;
use futures_util::future::BoxFuture;

use crate::source::application::ApplicationFuture;

pin_project_lite::pin_project! {
    /// The response of an [`App`](crate::App).
    pub struct AppFuture {
        #[pin]
        kind: Pending,
    }
}

pin_project_lite::pin_project! {
    // Ordinary requests are not boxed, so the MCP endpoint adds no allocation to them.
    #[project = Projected]
    enum Pending {
        Ordinary { #[pin] future: ApplicationFuture },
        Boxed { future: BoxFuture<'static, Response> },
    }
}

impl AppFuture {
    pub(super) fn ordinary(future: ApplicationFuture) -> Self {
        Self {
            kind: Pending::Ordinary { future },
        }
    }

    pub(super) fn boxed(future: impl Future<Output = Response> + Send + 'static) -> Self {
        Self {
            kind: Pending::Boxed {
                future: Box::pin(future),
            },
        }
    }
}

impl Future for AppFuture {
    type Output = Result<Response, Infallible>;

    fn poll(self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Self::Output> {
        match self.project().kind.project() {
            Projected::Ordinary { future } => future.poll(context),
            Projected::Boxed { future } => future.as_mut().poll(context).map(Ok),
        }
    }
}

impl fmt::Debug for AppFuture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AppFuture").finish_non_exhaustive()
    }
}
