//! A bound request enters the application from the top, in process or over HTTP.

mod pin;
#[cfg(feature = "remote")]
mod remote;
#[cfg(feature = "remote")]
mod tickets;
#[cfg(feature = "remote")]
mod upstream;

use axum::{BoxError, extract::Request, response::Response};

pub(crate) use pin::Resolver;
#[cfg(feature = "remote")]
pub(crate) use remote::Remote;
#[cfg(feature = "remote")]
pub use upstream::Upstream;

use crate::{
    application::{Application, Wrapper},
    caller::Caller,
    extract::ToolCall,
    tool::Destination,
};

/// Why there is no response.
pub(crate) enum Undelivered {
    /// The arguments lead to another route. No handler ran.
    Strayed,
    /// No connection could be made, so nothing was sent.
    Unreachable(BoxError),
    #[cfg_attr(not(feature = "remote"), expect(dead_code))]
    Broken(BoxError),
}

pub(crate) struct Replay {
    /// The application, behind the pin.
    pinned: Application,
    /// Present where the pin may be lost on the way: behind wrappers, and over HTTP.
    resolver: Option<Resolver>,
    #[cfg(feature = "remote")]
    pub(crate) remote: Remote,
}

impl Replay {
    /// Also gives the application as ordinary requests reach it. Both share their layers' state.
    pub(crate) fn new(
        router: axum::Router,
        wrappers: &[Wrapper],
        #[cfg(feature = "remote")] remote: Remote,
    ) -> (Self, Application) {
        let router = router.with_state(());
        let pinned = Application::new(pin::enforce(router.clone()), wrappers);
        #[cfg(feature = "remote")]
        let shares_entrance = !wrappers.is_empty() || remote.reaches_application();
        #[cfg(not(feature = "remote"))]
        let shares_entrance = !wrappers.is_empty();
        let resolver = shares_entrance.then(|| Resolver::new(router.clone()));
        let ordinary = if shares_entrance {
            pinned.clone()
        } else {
            Application::Bare(router)
        };
        let replay = Self {
            pinned,
            resolver,
            #[cfg(feature = "remote")]
            remote,
        };
        (replay, ordinary)
    }

    pub(crate) async fn send(
        &self,
        mut request: Request,
        call: ToolCall,
        #[cfg_attr(not(feature = "remote"), expect(unused_variables))] caller: &Caller,
    ) -> Result<Response, Undelivered> {
        let entry = &*call.tool.0;
        let destination = &entry.delivery.destination;
        let is_on_route = match (destination, &self.resolver) {
            (Destination::Remote { .. }, _) => pin::holds(entry, request.uri().path(), None),
            (_, Some(resolver)) => {
                Box::pin(resolver.stays_on_route(entry, request.uri().path())).await
            }
            (_, None) => true,
        };
        if !is_on_route {
            return Err(Undelivered::Strayed);
        }

        #[cfg(feature = "remote")]
        if let Some(target) = self.remote.target(destination) {
            return Box::pin(self.remote.send(target, request, call.clone(), caller)).await;
        }
        if let Destination::Remote { .. } = destination {
            return Err(Undelivered::Unreachable(
                "the feature `remote` is off".into(),
            ));
        }
        request.extensions_mut().insert(call);
        let response = self.pinned.send(request).await;
        if pin::has_refused(&response) {
            Err(Undelivered::Strayed)
        } else {
            Ok(response)
        }
    }
}
