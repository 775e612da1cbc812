//! What the server says about itself.

use std::time::Duration;

use serde_json::json;

use super::{Context, Era, LEGACY, REVISIONS, Server, abilities::TASKS};
use crate::{catalogue::Offer, json};

#[derive(Clone, Debug)]
pub(crate) struct Identity {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) instructions: Option<String>,
    pub(crate) cache_ttl: Duration,
}

/// The parts of results that never change, serialized to JSON once at start-up.
pub(crate) struct Introduction {
    /// Absent if the server has the default name.
    pub(crate) chosen_name: Option<String>,
    pub(crate) server_info: String,
    pub(crate) instructions: Option<String>,
    /// The `_meta` of every modern result.
    pub(crate) meta: String,
    /// A JSON object with `ttlMs` and `cacheScope`, which is merged into each cacheable modern result.
    pub(super) caching: String,
}

impl Introduction {
    /// `is_private` says that listings may differ between callers, or are not for everyone to see.
    pub(crate) fn new(identity: &Identity, is_private: bool) -> Self {
        let server_info = json!({ "name": identity.name, "version": identity.version }).to_string();
        // JavaScript cannot read a larger integer exactly.
        let ttl = identity.cache_ttl.as_millis().min((1 << 53) - 1);
        let scope = if is_private { "private" } else { "public" };
        Self {
            chosen_name: Some(identity.name.clone()).filter(|name| name != env!("CARGO_PKG_NAME")),
            instructions: identity.instructions.as_deref().map(json::quote),
            meta: json::object([("io.modelcontextprotocol/serverInfo", &server_info)]),
            caching: format!(r#"{{"ttlMs":{ttl},"cacheScope":"{scope}"}}"#),
            server_info,
        }
    }
}

impl Server {
    /// The JSON text of what the server offers. `initialize`, `server/discover` and the rmcp layer all
    /// report this.
    pub(crate) fn capabilities(&self, offer: Offer, era: Era) -> String {
        let empty_if = |is_offered: bool| is_offered.then_some("{}");
        let list = match self.announces_changes() {
            true => r#"{"listChanged":true}"#,
            false => "{}",
        };
        let extensions = json::object_of_some([
            (TASKS, empty_if(offer.tasks && era == Era::Modern)),
            ("io.modelcontextprotocol/ui", empty_if(offer.views)),
        ]);
        json::object_of_some([
            ("tools", offer.tools.then_some(list)),
            ("resources", offer.resources.then_some(list)),
            ("prompts", offer.prompts.then_some(list)),
            ("completions", empty_if(offer.completions)),
            ("extensions", Some(&*extensions).filter(|all| *all != "{}")),
        ])
    }

    pub(super) async fn discovery(&self, context: &Context) -> String {
        let (offer, instructions) = (context.catalogue.offer(), self.instructions(context).await);
        json::object_of_some([
            ("supportedVersions", Some(&*json!(REVISIONS).to_string())),
            ("capabilities", Some(&self.capabilities(offer, Era::Modern))),
            ("instructions", instructions.as_deref()),
        ])
    }

    pub(super) async fn handshake(&self, requested: &str, context: &Context) -> String {
        let (offer, instructions) = (context.catalogue.offer(), self.instructions(context).await);
        let agreed = LEGACY.iter().find(|known| **known == requested);
        let agreed = json::quote(agreed.unwrap_or(&LEGACY[0]));
        json::object_of_some([
            ("protocolVersion", Some(&*agreed)),
            ("capabilities", Some(&self.capabilities(offer, Era::Legacy))),
            ("serverInfo", Some(&self.introduction.server_info)),
            ("instructions", instructions.as_deref()),
        ])
    }
}
