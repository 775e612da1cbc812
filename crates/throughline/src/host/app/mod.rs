//! The finished application, and the ways to reach it.

mod future;
mod reload;
mod stdio;
pub mod testing;

use std::{
    convert::Infallible,
    fmt,
    future::{Ready, ready},
    sync::Arc,
    task::{Context, Poll},
};

use axum::{
    BoxError, ServiceExt,
    body::{Body, Bytes, HttpBody},
    extract::{ConnectInfo, Request, connect_info::IntoMakeServiceWithConnectInfo},
    response::Response,
    routing::IntoMakeService,
    serve::{IncomingStream, Listener},
};
use tower::Service;

pub use future::AppFuture;
use reload::{Lent, Reloadable};

use super::front::{Behind, Front};
use crate::{
    access::{COPY_SOCKET_ADDRESS, CopyExtension, copy_extension},
    catalogue::Catalogue,
    lasting::Lasting,
    source::application::Application,
    transport::Endpoint,
};

/// The unchanged application together with its MCP endpoint. Give it to [`axum::serve()`].
///
/// It is not a router, because tool calls would skip a layer that was added to it. Add layers
/// before [`Mcp::new`](crate::Mcp::new), or with [`Mcp::wrap`](crate::Mcp::wrap).
#[derive(Clone)]
pub struct App {
    serving: Serving,
    lent: Lent,
    copy_connect_info: CopyExtension,
    front: Option<Arc<dyn Front>>,
}

#[derive(Clone)]
enum Serving {
    Fixed(Version),
    Reloadable(Arc<Reloadable>),
}

/// All that one `Mcp` is built into, and that a reload replaces.
#[derive(Clone)]
pub(super) struct Version {
    pub(super) application: Application,
    pub(super) endpoint: Arc<Endpoint>,
}

impl App {
    pub(super) fn new(version: Version, lasting: Lasting) -> Self {
        Self {
            serving: match version.endpoint.server.succession.is_some() {
                true => Serving::Reloadable(Reloadable::new(version, lasting).into()),
                false => Serving::Fixed(version),
            },
            lent: Lent::default(),
            copy_connect_info: COPY_SOCKET_ADDRESS,
            front: None,
        }
    }

    pub(super) fn with_front(self, front: Arc<dyn Front>) -> Self {
        Self {
            front: Some(front),
            ..self
        }
    }

    /// The tools that are published now. Each catalogue that this gives stays in memory until this
    /// `App` is dropped, so code that asks after every [`reload`](Self::reload) should ask a clone.
    #[must_use]
    pub fn catalogue(&self) -> &Catalogue {
        match &self.serving {
            Serving::Fixed(version) => &version.endpoint.server.catalogue,
            Serving::Reloadable(reloadable) => self
                .lent
                .keep(reloadable.current().endpoint.server.catalogue.clone()),
        }
    }

    /// Checks that the [audit trail](crate::Mcp::audit_ready) and the sign-in store work, for a readiness probe.
    /// It may write to the store, so let a public route keep its answer for a moment.
    ///
    /// # Errors
    ///
    /// The name of the part that does not work, a colon, and the cause.
    pub async fn ready(&self) -> Result<(), String> {
        let server = self.endpoint().server.clone();
        server
            .audit_ready()
            .await
            .map_err(|cause| format!("the audit trail: {cause}"))?;
        match &self.front {
            Some(front) => front.ready().await,
            None => Ok(()),
        }
    }

    /// As [`axum::Router::into_make_service`].
    #[must_use]
    pub fn into_make_service(self) -> IntoMakeService<Self> {
        ServiceExt::<Request>::into_make_service(self)
    }

    /// As [`axum::Router::into_make_service_with_connect_info`]. The gate and calls in process see
    /// the MCP client's `ConnectInfo<C>`.
    #[must_use]
    pub fn into_make_service_with_connect_info<C: Clone + Send + Sync + 'static>(
        self,
    ) -> IntoMakeServiceWithConnectInfo<Self, C> {
        ServiceExt::<Request>::into_make_service_with_connect_info(Self {
            copy_connect_info: copy_extension::<ConnectInfo<C>>,
            ..self
        })
    }

    fn version(&self) -> Version {
        match &self.serving {
            Serving::Fixed(version) => version.clone(),
            Serving::Reloadable(reloadable) => reloadable.current(),
        }
    }

    pub(super) fn endpoint(&self) -> Arc<Endpoint> {
        self.version().endpoint
    }

    fn serve(&mut self, request: Request) -> AppFuture {
        if let Some(front) = &self.front
            && front.owns(request.uri().path())
        {
            let (version, mut request) = (self.version(), request);
            if let Some(span) = version.redeem(&mut request) {
                return version.serve_own_call(request, span);
            }
            let behind = Self {
                front: None,
                serving: self.serving.clone(),
                lent: Lent::default(),
                ..*self
            };
            return AppFuture::boxed(front.clone().serve(request, Behind(behind)));
        }
        let copy = self.copy_connect_info;
        match &mut self.serving {
            Serving::Fixed(version) => version.serve(request, copy),
            Serving::Reloadable(reloadable) => reloadable.current().serve(request, copy),
        }
    }
}

/// A tool call that we sent to our own address goes to the application, even at the MCP path.
impl Version {
    fn redeem(&self, request: &mut Request) -> Option<tracing::Span> {
        let carriers = &self.endpoint.server.executor.replay.carriers;
        carriers.tickets()?.redeem(request)
    }

    fn serve_own_call(&self, request: Request, span: tracing::Span) -> AppFuture {
        let application = self.application.clone();
        let sending = async move { application.send(request).await };
        AppFuture::boxed(tracing::Instrument::instrument(sending, span))
    }
}

impl Version {
    fn serve(&mut self, mut request: Request, copy_connect_info: CopyExtension) -> AppFuture {
        if let Some(span) = self.redeem(&mut request) {
            return self.serve_own_call(request, span);
        }
        if !self.endpoint.owns(request.uri().path()) {
            return AppFuture::ordinary(self.application.call(request));
        }
        AppFuture::boxed(self.endpoint.clone().serve(request, copy_connect_info))
    }
}

impl<B> Service<Request<B>> for App
where
    B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
{
    type Response = Response;
    type Error = Infallible;
    type Future = AppFuture;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> AppFuture {
        self.serve(request.map(Body::new))
    }
}

impl<L: Listener> Service<IncomingStream<'_, L>> for App {
    type Response = Self;
    type Error = Infallible;
    type Future = Ready<Result<Self, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, _: IncomingStream<'_, L>) -> Self::Future {
        ready(Ok(self.clone()))
    }
}

impl fmt::Debug for App {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let endpoint = self.endpoint();
        f.debug_struct("App")
            .field("path", &endpoint.path)
            .field("tools", &endpoint.server.catalogue.tools().len())
            .finish_non_exhaustive()
    }
}
