use std::fmt;
use std::sync::Arc;

use super::recipients::{Client, Recipients};
use crate::protocol::Record;
use crate::registry::{Audience, Order, Registry};

/// Reaches a hub's clients from anywhere, such as an HTTP handler or a background task.
///
/// It comes from [`HubServer::handle`](crate::HubServer::handle), and is cheap to clone.
#[derive(Clone)]
pub struct HubHandle {
    pub(crate) registry: Arc<Registry>,
}

impl HubHandle {
    /// Every connection.
    pub fn all(&self) -> Recipients<'_> {
        self.recipients(Audience::All)
    }

    /// The members of a group. Names are case-sensitive.
    pub fn group(&self, group: impl Into<String>) -> Recipients<'_> {
        self.recipients(Audience::Group(group.into()))
    }

    /// Every connection of the user with this [identifier](crate::HubServer::identify).
    pub fn user(&self, user_id: impl Into<String>) -> Recipients<'_> {
        self.recipients(Audience::User(user_id.into()))
    }

    /// One connection.
    pub fn client<'a>(&'a self, connection_id: &'a str) -> Client<'a> {
        Client {
            registry: &self.registry,
            id: connection_id,
            caller: None,
        }
    }

    /// Adds a connection to a group, until it is removed or closes.
    ///
    /// For a connection on another server, this returns before that server has acted.
    pub async fn add_to_group(&self, connection_id: &str, group: &str) {
        if !self.registry.join(connection_id, group) {
            let order = || Order::Join {
                connection: connection_id.into(),
                group: group.into(),
            };
            self.registry.relay(order, Record::default()).await;
        }
    }

    /// Removes a connection from a group, if it is a member.
    ///
    /// For a connection on another server, this returns before that server has acted.
    pub async fn remove_from_group(&self, connection_id: &str, group: &str) {
        if !self.registry.leave(connection_id, group) {
            let order = || Order::Leave {
                connection: connection_id.into(),
                group: group.into(),
            };
            self.registry.relay(order, Record::default()).await;
        }
    }

    /// The number of connections on this server.
    pub fn connection_count(&self) -> usize {
        self.registry.connection_count()
    }

    /// The number of groups with a member on this server.
    pub fn group_count(&self) -> usize {
        self.registry.group_count()
    }

    /// Refuses new connections, closes the open ones, and waits until their hooks have run.
    ///
    /// Calls that have been received get [some time](crate::HubServer::close_timeout) to finish,
    /// and clients are told that they may reconnect. Await this in the signal that is given to
    /// axum's `with_graceful_shutdown`, which would otherwise wait for every event stream.
    pub async fn shutdown(&self) {
        self.registry.shutdown().await;
    }

    fn recipients(&self, audience: Audience) -> Recipients<'_> {
        Recipients {
            registry: &self.registry,
            audience,
            except: None,
            caller: None,
        }
    }
}

impl fmt::Debug for HubHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HubHandle").finish_non_exhaustive()
    }
}
