//! Calls as real HTTP requests.

mod http;
#[cfg(feature = "upstream-oauth")]
mod tokens;
mod upstream;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use throughline_base::{
    Network,
    client::{self, Client},
};

use self::http::OverHttp;
pub use self::upstream::Upstream;
use super::{
    carrier::{Carrier, Carriers},
    tickets::Tickets,
};
use crate::{lasting::Lasting, operation::Destination};

impl Carriers {
    pub(crate) fn reach_application(
        &mut self,
        upstream: Upstream,
        lasting: &mut Lasting,
    ) -> Result<(), String> {
        let base = upstream.base?;
        let client = match upstream.client {
            Some(pooled) => Client {
                pooled,
                unpooled: None,
            },
            None => client::clients([&base].into(), &Network::default())?
                .remove(&base)
                .expect("each server gets a client"),
        };
        // A call that was sent before a reload may arrive after it.
        let tickets: Arc<Tickets> = lasting.keep((), Arc::default);
        let carrier = OverHttp {
            base,
            client,
            writes_forwarded: upstream.writes_forwarded,
            tickets: Some(tickets.clone()),
        };
        self.to_application = Some((Box::new(carrier), tickets));
        Ok(())
    }

    pub(crate) fn reach_others<'a>(
        &mut self,
        destinations: impl Iterator<Item = &'a Destination>,
        lasting: &mut Lasting,
    ) -> Result<(), String> {
        // Two documents may reach one server with different certificates, and must then not share connections.
        let mut by_network = HashMap::<_, HashSet<_>>::new();
        for server in destinations.filter_map(Destination::other_server) {
            by_network
                .entry(&server.network)
                .or_default()
                .insert(server);
        }
        for (network, servers) in by_network {
            let clients =
                client::clients(servers.iter().map(|server| &server.base).collect(), network)?;
            for server in servers {
                let carrier: Box<dyn Carrier> = Box::new(OverHttp {
                    base: server.base.clone(),
                    client: clients[&server.base].clone(),
                    writes_forwarded: false,
                    tickets: None,
                });
                self.to_others
                    .insert(server.clone(), with_tokens(carrier, server, lasting)?);
            }
        }
        Ok(())
    }
}

#[cfg(feature = "upstream-oauth")]
use tokens::with_tokens;

#[cfg(not(feature = "upstream-oauth"))]
fn with_tokens(
    carrier: Box<dyn Carrier>,
    _: &crate::operation::OtherServer,
    _: &mut Lasting,
) -> Result<Box<dyn Carrier>, String> {
    Ok(carrier)
}
