//! The mistakes that show only when options are taken together, or beside the tools.

use futures_util::FutureExt;
use http::Uri;

use super::Mcp;
use crate::{
    access::Anonymous,
    catalogue::Catalogue,
    execute::replay::Resolver,
    operation::{Access, Destination},
};

impl Mcp {
    pub(super) fn hub_problem(&self, catalogue: &Catalogue) -> Option<String> {
        if self.reach_application.is_none() || self.runs_hub_tools_in_process {
            return None;
        }
        let mut tools = catalogue.tools().iter();
        let tool = tools.find(|tool| {
            let destination = &tool.plan.request.delivery.destination;
            matches!(destination, Destination::InProcess)
        })?;
        Some(format!(
            "{}: `{}` is a hub tool, which cannot execute over HTTP and would skip any sidecar or proxy; accept that with `.run_hub_tools_in_process()`, or leave hub tools out with `filter`",
            tool.listing.origin,
            tool.name()
        ))
    }

    pub(super) fn access_problem(&self) -> Option<String> {
        match (&self.router.record.gates[..], self.allows_anonymous) {
            ([], None) => Some(
                "nothing guards the MCP endpoint: add `.mcp_gate::<YourUserExtractor>()` to the router, or call `.allow_anonymous()` on `Mcp` to let anyone reach it".into(),
            ),
            ([], Some(_)) if self.anonymous != Anonymous::None => {
                Some("`anonymous` says what may pass beside a gate, and there is none: replace `allow_anonymous` with `mcp_gate`, or remove `anonymous`".into())
            }
            ([], Some(_)) | ([_], None) => None,
            ([gate], Some(place)) => Some(format!(
                "there is a gate at {}, and `allow_anonymous` at {place}: remove one, or let callers in before sign-in with `.anonymous(..)`",
                gate.place
            )),
            ([first, second, ..], _) => Some(format!("there are two gates, at {} and at {}: keep one", first.place, second.place)),
        }
    }

    /// Under `Anonymous::Tools` anyone can call an unguarded tool, so it must not send the server's key.
    pub(super) fn spent_credential_problem(&self, catalogue: &Catalogue) -> Option<String> {
        let tool = catalogue.all().find(|tool| {
            self.anonymous == Anonymous::Tools
                && tool.listing.access != Access::SignedIn
                && tool.plan.request.delivery.holds_credential()
        })?;
        Some(format!(
            "{}: with `Anonymous::Tools`, anyone could call `{}` with the server's own credentials; use `Anonymous::Discovery`, or give the operation a `security`",
            tool.listing.origin,
            tool.name()
        ))
    }

    pub(super) fn path_problem(&self) -> Option<String> {
        let path = &self.path;
        let is_plain =
            |uri: &Uri| path.starts_with('/') && uri.path() == path && !path.contains(['{', '}']);
        if !Uri::try_from(path).is_ok_and(|uri| is_plain(&uri)) {
            return Some(format!(
                "`path`: `{path}` is not a plain path such as `/mcp`"
            ));
        }
        let resolver = Resolver::new(self.router.real.clone());
        let bare = path.trim_end_matches('/');
        [bare.to_owned(), format!("{bare}/")].into_iter().find_map(|spelling| {
            let matched = resolver.resolve(spelling.parse().ok()?).now_or_never()??;
            (matched.as_str() == spelling).then(|| format!("the application has a route at `{spelling}`, which the MCP endpoint would hide: move one, with `Mcp::path`"))
        })
    }
}
