//! The ways in which a request can leave this process. The features `remote` and `upstream-oauth` each
//! add one.

use std::{collections::HashMap, sync::Arc};

use axum::{extract::Request, response::Response};
use futures_util::future::BoxFuture;

use super::tickets::Tickets;
use crate::{
    access::Caller,
    execute::{Failure, ToolCall},
    operation::{Destination, OtherServer},
};

/// Takes requests to one server.
pub(crate) trait Carrier: Send + Sync {
    /// Gives a request the address and the headers with which it would be sent.
    fn address(&self, request: &mut Request, caller: &Caller) -> Result<(), Failure>;

    /// Sends a request that has been addressed.
    fn send<'a>(
        &'a self,
        request: Request,
        call: &'a ToolCall,
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<Response, Failure>>;
}

#[derive(Default)]
pub(crate) struct Carriers {
    /// Present under `Mcp::execute_over_http`, with the tickets of the calls that it carries.
    pub(super) to_application: Option<(Box<dyn Carrier>, Arc<Tickets>)>,
    pub(super) to_others: HashMap<Arc<OtherServer>, Box<dyn Carrier>>,
}

impl Carriers {
    /// Gives nothing for a call that stays in process.
    pub(super) fn to(&self, destination: &Destination) -> Result<Option<&dyn Carrier>, Failure> {
        match destination {
            Destination::InProcess => Ok(None),
            Destination::Application => Ok(self.to_application.as_ref().map(|(own, _)| &**own)),
            Destination::Remote(server) => match self.to_others.get(server) {
                Some(carrier) => Ok(Some(&**carrier)),
                None => Err(Failure::Unreachable(
                    "there is no client for this server".into(),
                )),
            },
        }
    }

    pub(crate) fn tickets(&self) -> Option<&Tickets> {
        self.to_application.as_ref().map(|(_, tickets)| &**tickets)
    }
}
