//! Sends the request that a call has become. It goes through all of the application's middleware,
//! in process or over HTTP, or else to another server.

mod carrier;
mod delegated;
mod pin;
#[cfg(feature = "remote")]
mod remote;
mod tickets;

use axum::{extract::Request, response::Response};

pub(crate) use carrier::Carriers;
pub use delegated::Delegated;
pub(super) use delegated::with_sent_secrets;
pub(crate) use pin::Resolver;
#[cfg(feature = "remote")]
pub use remote::Upstream;

use super::{Failure, ToolCall};
use crate::{
    access::Caller,
    limits::Permit,
    operation::{Delivery, Destination},
    plan::{Plan, RequestPlan},
    source::application::{Application, Wrapper},
};

pub(crate) struct Replay {
    /// The application, inside the layer that keeps each call on its tool's route.
    pinned: Application,
    /// Finds a call's route before it is sent. It is needed only behind `wrap` layers and over HTTP,
    /// where the request may lose the extension that tells the pin which tool was called.
    resolver: Option<Resolver>,
    pub(crate) carriers: Carriers,
}

impl Replay {
    /// The second value is the application that serves ordinary requests. It shares the state of its
    /// layers with the one that serves calls, so a rate limit counts both.
    pub(crate) fn new(
        router: axum::Router,
        wrappers: &[Wrapper],
        carriers: Carriers,
    ) -> (Self, Application) {
        let router = router.with_state(());
        let pinned = Application::new(pin::enforce(router.clone()), wrappers);
        let shares_entrance = !wrappers.is_empty() || carriers.to_application.is_some();
        let resolver = shares_entrance.then(|| Resolver::new(router.clone()));
        let ordinary = if shares_entrance {
            pinned.clone()
        } else {
            Application::Bare(router)
        };
        let replay = Self {
            pinned,
            resolver,
            carriers,
        };
        (replay, ordinary)
    }

    pub(super) async fn send(
        &self,
        mut request: Request,
        call: ToolCall,
        caller: &Caller,
    ) -> Result<Response, Failure> {
        let plan = &call.plan.request;
        let destination = &plan.delivery.destination;
        check_documented_route(&request, plan)?;
        let path = request.uri().path();
        let is_other_server = matches!(destination, Destination::Remote { .. });
        if let Some(resolver) = self.resolver.as_ref().filter(|_| !is_other_server) {
            let pin = Box::pin(resolver.pin(plan, path))
                .await
                .ok_or(Failure::OtherPath)?;
            request.headers_mut().insert(pin::PIN_HEADER, pin);
        }
        let sees_credentials = destination.sees_credentials();
        let unless_refused = |mut response| match pin::refusal(&response) {
            Some(failure) if !is_other_server => Err(failure),
            _ => {
                delegated::note_answer(caller, sees_credentials, &mut response);
                Ok(response)
            }
        };

        if let Some(carrier) = self.carriers.to(destination)? {
            carrier.address(&mut request, caller)?;
            return unless_refused(carrier.send(request, &call, caller).await?);
        }
        request.extensions_mut().insert(call);
        unless_refused(self.pinned.send(request).await)
    }

    /// The request as `send` would address it.
    pub(super) fn preview(
        &self,
        mut request: Request,
        plan: &RequestPlan,
        caller: &Caller,
    ) -> Result<Request, Failure> {
        check_documented_route(&request, plan)?;
        if let Some(carrier) = self.carriers.to(&plan.delivery.destination)? {
            carrier.address(&mut request, caller)?;
        }
        Ok(request)
    }
}

/// Refuses a request whose arguments have led it to another operation of its document.
fn check_documented_route(request: &Request, plan: &RequestPlan) -> Result<(), Failure> {
    let query = request.uri().query().unwrap_or_default();
    if (plan.delivery.rivals.as_ref()).is_some_and(|rivals| rivals.are_reached_by(query)) {
        return Err(Failure::OtherQuery);
    }
    let is_other_server = matches!(plan.delivery.destination, Destination::Remote { .. });
    if is_other_server && !pin::holds(plan, request.uri().path(), None) {
        return Err(Failure::OtherPath);
    }
    Ok(())
}

/// Counts a call against its API's share of the calls in flight, if the API has one.
pub(super) fn take_share(delivery: &Delivery) -> Result<Option<Permit<'_>>, Failure> {
    let api = delivery.api.as_deref();
    let share = api.and_then(|api| api.calls_in_flight.as_ref());
    let permit = share.map(|share| share.take().ok_or(Failure::ApiBusy(share.limit())));
    permit.transpose()
}

/// Whether a result of this call can have had a credential replaced in it.
pub(super) fn redacts(plan: &Plan, caller: &Caller) -> bool {
    !plan.response.secrets.is_empty()
        || plan.request.delivery.destination.gets_tokens()
        || caller.visitor.extensions.get::<Delegated>().is_some()
}
