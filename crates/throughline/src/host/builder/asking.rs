//! Options for confirmations, and for the state that they and tasks leave with the client.

use super::Mcp;
use crate::{catalogue::Catalogue, server::NO_CIPHER};

const SHORTEST_KEY: usize = 32;

impl Mcp {
    /// Asks the user before each call of a destructive tool, as if it had the option `confirm`. A tool
    /// with `confirm = false` is still called at once.
    pub fn confirm_destructive(mut self) -> Self {
        self.tools.confirms_destructive = true;
        self
    }

    /// Treats every call as confirmed, and asks nobody. It is for a command line whose user has said yes
    /// to the one call that it makes, and never for a server.
    pub fn assume_confirmed(mut self) -> Self {
        self.tools.is_already_confirmed = true;
        self
    }

    /// The secret with which confirmations, questions and task ids are sealed: 32 random bytes or
    /// more. Replicas that share it finish each other's. By default, each process makes up its own.
    pub fn state_key(mut self, secret: impl AsRef<[u8]>) -> Self {
        let secret = secret.as_ref();
        if secret.len() < SHORTEST_KEY {
            self.problems.push(format!(
                "`state_key` has {} bytes; give it {SHORTEST_KEY} or more, such as the output of `openssl rand -hex 32`",
                secret.len()
            ));
        }
        self.state_key = Some(secret.into());
        self
    }
}

pub(super) fn cipher_problem(catalogue: &Catalogue) -> Option<String> {
    let offer = catalogue.offer();
    (!cfg!(feature = "seal") && (offer.questions || offer.tasks))
        .then(|| format!("a tool has `confirm` or `task`, or asks questions, and {NO_CIPHER}"))
}
