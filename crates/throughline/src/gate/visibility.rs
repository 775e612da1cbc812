use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    pin::pin,
};

use axum::extract::Request;
use futures_util::{FutureExt, future::BoxFuture};
use http::{StatusCode, request, response};
use tokio::time::Instant;

use crate::{
    caller::{Caller, Forwarding},
    catalogue::Tool,
    deadline::within,
    shadow::{DryRun, Shadow},
    tool::Access,
};

/// Which tools a caller is shown.
///
/// The application's own guards decide, in a dry run that no handler takes part in. An unclear
/// answer leaves the tool listed. A listing is a convenience: every call is checked anew.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Visibility {
    /// Every tool, with no dry run.
    #[default]
    All,
    /// Not those that refuse the caller as not signed in, with 401 or a redirect.
    Authenticated,
    /// Nor those that refuse it as forbidden, with 403.
    Authorized,
}

pub(crate) enum Hiding {
    Nothing,
    /// Judges the response of a dry run that did not reach its stub.
    Refusals(Box<dyn Fn(&response::Parts) -> bool + Send + Sync>),
    /// Answers whether the tool is shown, with no dry run.
    Custom(Box<dyn Fn(Tool, request::Parts) -> BoxFuture<'static, bool> + Send + Sync>),
}

impl From<Visibility> for Hiding {
    fn from(visibility: Visibility) -> Self {
        if visibility == Visibility::All {
            return Self::Nothing;
        }
        Self::Refusals(Box::new(move |response| match response.status {
            StatusCode::UNAUTHORIZED => true,
            StatusCode::FORBIDDEN => visibility == Visibility::Authorized,
            StatusCode::NOT_MODIFIED => false,
            status => status.is_redirection(),
        }))
    }
}

/// Decides, for one listing, what one caller is shown.
pub(crate) struct Viewer<'a> {
    pub(crate) hiding: &'a Hiding,
    pub(crate) shadow: &'a Shadow,
    pub(crate) forwarding: &'a Forwarding,
    pub(crate) caller: &'a Caller,
    pub(crate) deadline: Instant,
}

impl Viewer<'_> {
    pub(crate) async fn sees(&self, tool: &Tool) -> bool {
        match (self.hiding, tool.0.access) {
            (Hiding::Nothing, _) | (Hiding::Refusals(_), Access::Public) => true,
            (Hiding::Refusals(_), Access::SignedIn) => !self.forwarding.is_anonymous(self.caller),
            (Hiding::Refusals(hides), Access::Unknown) => {
                let Some(request) = self.request(tool) else {
                    return true;
                };
                match self.shadow.dry_run(request, self.deadline).await {
                    DryRun::Answered(response) => {
                        !catch_unwind(AssertUnwindSafe(|| hides(&response.into_parts().0)))
                            .unwrap_or(false)
                    }
                    DryRun::Reached | DryRun::TimedOut | DryRun::Panicked => true,
                }
            }
            (Hiding::Custom(decide), _) => {
                let Some(request) = self.request(tool) else {
                    return true;
                };
                let decision =
                    AssertUnwindSafe(async { decide(tool.clone(), request.into_parts().0).await })
                        .catch_unwind();
                within(self.deadline, pin!(decision))
                    .await
                    .and_then(Result::ok)
                    .unwrap_or(true)
            }
        }
    }

    /// The tool's request with no arguments, unless the listing's time is up.
    fn request(&self, tool: &Tool) -> Option<Request> {
        if Instant::now() >= self.deadline {
            return None;
        }
        let mut request = Request::default();
        *request.method_mut() = tool.0.method.clone();
        *request.uri_mut() = tool.0.route.dry_run_uri.clone()?;
        request
            .extensions_mut()
            .extend(tool.0.delivery.extensions.clone());
        self.forwarding.impersonate(self.caller, &mut request);
        Some(request)
    }
}
