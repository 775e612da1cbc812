//! Options for who gets in, and what they are shown.

use std::panic::Location;

use http::{request, response};

use super::Mcp;
use crate::{
    access::{Anonymous, Hiding, OAuth, Visibility},
    catalogue::{Rule, Tool},
};

impl Mcp {
    /// Serves the endpoint with no gate: anyone may list, and each tool's own guards alone decide
    /// who may call it. Either this or [`Router::mcp_gate`](crate::Router::mcp_gate) is required.
    #[track_caller]
    pub fn allow_anonymous(mut self) -> Self {
        self.allows_anonymous = Some(Location::caller());
        self
    }

    /// What callers with no credentials may do, although there is a gate. Default: nothing.
    pub fn anonymous(mut self, anonymous: Anonymous) -> Self {
        self.anonymous = anonymous;
        self
    }

    /// Adds a rule. Every rule that covers a tool applies to it.
    ///
    /// Rules are access control, for where no guard of the application can decide, as for another
    /// server's API that is called with this server's key. [`build`](Self::build) fails if a rule
    /// matches nothing, or asks something of callers and there is no gate.
    pub fn rule(mut self, rule: Rule) -> Self {
        match rule.problem(!self.router.record.gates.is_empty()) {
            Some(problem) => self.problems.push(problem),
            None => self.tools.rules.push(rule),
        }
        self
    }

    /// Which tools each caller is shown. Default: all. A tool is listed only if this,
    /// [`hide_when`](Self::hide_when) and [`visible_when`](Self::visible_when) all allow it.
    pub fn visibility(mut self, visibility: Visibility) -> Self {
        self.visibility = visibility;
        self
    }

    /// Gives each caller its own listing, with your rule for which refusals hide a tool. `hides` gets the
    /// response of each dry run that a guard or layer stopped.
    ///
    /// A guard that reads the path answers 400 in a dry run, whoever the caller is.
    pub fn hide_when(
        mut self,
        hides: impl Fn(&response::Parts) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.hiding_refusals.push(Box::new(hides));
        self
    }

    /// Gives each caller its own listing, by a rule of your own that needs no dry run. `decide` gets the
    /// tool, and the head of a request to it with the forwarded headers and extensions. If it panics or
    /// times out, the tool stays listed. The rule guards no call.
    pub fn visible_when<F>(
        mut self,
        decide: impl Fn(Tool, request::Parts) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.further_rules.push(Hiding::custom(decide));
        self
    }

    /// [`visible_when`](Self::visible_when), as it reads after a [visibility](Self::visibility). Use it
    /// for checks that a dry run cannot see because they are in a handler's body.
    pub fn and_visible_when<F>(
        self,
        decide: impl Fn(Tool, request::Parts) -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = bool> + Send + 'static,
    {
        self.visible_when(decide)
    }

    /// Serves OAuth protected-resource metadata, and names it in every challenge.
    pub fn oauth(mut self, oauth: OAuth) -> Self {
        self.oauth = Some(oauth);
        self
    }

    /// Lets web pages from an origin such as `https://app.example.com` call the endpoint, with CORS. Any
    /// other `Origin` gets 403, unless it is a loopback one.
    ///
    /// A browser extension or a desktop shell has an origin such as `chrome-extension://ID` or
    /// `tauri://localhost`.
    pub fn allow_origin(mut self, origin: impl Into<String>) -> Self {
        self.origins.push(origin.into());
        self
    }

    /// Accepts a `Host` such as `api.example.com`, on any port unless you name one. Once any host is
    /// allowed, the endpoint answers 403 to all others.
    pub fn allow_host(mut self, host: impl Into<String>) -> Self {
        self.hosts.push(host.into());
        self
    }
}
