use std::sync::Arc;

use http::HeaderMap;

use super::{
    Abilities, CAPABILITIES_KEY, Message, SESSION_HEADER,
    abilities::Ability,
    trail::{Marks, Trail},
};
use crate::{
    access::Caller,
    catalogue::{Catalogue, Tool},
    execute::{BatchLimits, CallContext, Progress},
};

/// The revisions of MCP that are served, newest first.
pub(crate) const REVISIONS: [&str; 5] = [
    MODERN,
    "2025-11-25",
    "2025-06-18",
    "2025-03-26",
    "2024-11-05",
];
pub(crate) const MODERN: &str = "2026-07-28";
pub(crate) const LEGACY: &[&str] = REVISIONS.split_at(1).1;

/// Legacy revisions begin with `initialize`. In modern ones, each request stands alone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Era {
    #[default]
    Legacy,
    Modern,
}

/// All that is known about a request besides its message. It borrows nothing, so it can move to a task.
#[derive(Clone)]
pub(crate) struct Context {
    pub(crate) caller: Arc<Caller>,
    /// The snapshot that this request reads from start to end.
    pub(crate) catalogue: Arc<Catalogue>,
    pub(crate) client: ClientProfile,
    pub(crate) progress: Progress,
    pub(crate) batch: Option<BatchLimits>,
    /// Present during a call, if the server has an `Oversight`.
    pub(crate) trail: Option<Arc<Trail>>,
}

/// What the client can do. The transport fills in the flags, and the protocol layer the rest.
#[derive(Clone, Copy, Default)]
pub(crate) struct ClientProfile {
    pub(crate) is_over_http: bool,
    /// It can be sent notifications while it waits for an answer.
    pub(crate) takes_notifications: bool,
    /// It can be sent requests while it waits for an answer.
    pub(crate) takes_requests: bool,
    /// What a legacy client declared at the start, if its transport remembers that.
    pub(crate) abilities: Option<Abilities>,
    pub(crate) era: Era,
    pub(crate) revision: Option<&'static str>,
}

impl ClientProfile {
    pub(crate) fn speaks(&mut self, era: Era, named: Option<&str>) {
        self.era = era;
        let named = REVISIONS.into_iter().find(|known| Some(*known) == named);
        self.revision = named.or(self.revision);
    }
}

impl Context {
    pub(super) fn with_new_trail(&self) -> Self {
        Self {
            trail: Some(Arc::default()),
            ..self.clone()
        }
    }

    pub(super) fn mark(&self, write: impl FnOnce(&mut Marks)) {
        if let Some(trail) = &self.trail {
            trail.mark(write);
        }
    }

    /// What was looked up in the catalogue, unless a rule keeps its existence from this caller.
    /// The call's record names it either way.
    pub(crate) fn known<'a>(&self, found: Option<&'a Tool>) -> Option<&'a Tool> {
        self.mark(|marks| marks.tool = found.cloned());
        found.filter(|tool| self.caller.may_know(tool))
    }

    /// Why rules cannot judge this caller, if its token only points to a claim that one asks for. Entra ID does
    /// that for a person who is in more than 200 groups.
    pub(super) fn missing_claim(&self) -> Option<String> {
        let claims = self.caller.principal.as_ref()?.claims();
        let mut elsewhere = claims.get("_claim_names")?.as_object()?.keys();
        let name = elsewhere.find(|name| {
            !claims.contains_key(*name) && self.catalogue.traits().asks_for_claim(name)
        })?;
        Some(format!(
            "the provider left `{name}` out of the token and put `_claim_names` in its place, as Entra ID does for a person in more than 200 groups, so no tool that needs `{name}` is offered. Have the provider send only the groups that are assigned to this application, or base the rules on app roles"
        ))
    }

    /// It is the same for every name, so it tells of no hidden tool.
    pub(super) fn explain_unknown(&self, name: &str) -> Option<String> {
        let cause = self.missing_claim()?;
        Some(format!(
            "{name} cannot be called. Tell this server's operator that {cause}."
        ))
    }

    pub(crate) fn for_call(&self) -> CallContext<'_> {
        CallContext {
            caller: &self.caller,
            progress: &self.progress,
            batch: self.batch,
            trace_context: [None; 2],
            sequel: None,
        }
    }

    /// The headers that came with the message, if its transport has any.
    pub(crate) fn headers(&self) -> Option<&HeaderMap> {
        let headers = &self.caller.visitor.headers;
        self.client.is_over_http.then_some(headers)
    }
}

impl Abilities {
    pub(super) fn of(request: &Message<'_>, context: &Context) -> Self {
        let client = context.client;
        if client.era == Era::Modern {
            return Self::declared_in(request.meta(CAPABILITIES_KEY).unwrap_or("{}"));
        }
        if !client.takes_requests || context.batch.is_some() {
            return Self::default();
        }
        let in_session_id = || {
            let id = context.headers()?.get(SESSION_HEADER)?.to_str().ok()?;
            id.split_once('.')?.1.parse().ok().map(Self)
        };
        // Where nothing is known, the client is asked, and answers with an error if it cannot be.
        let Self(bits) = client
            .abilities
            .or_else(in_session_id)
            .unwrap_or(Self(u8::MAX));
        Self(bits & !(Ability::Tasks as u8))
    }
}
