//! For an authorization server that stands before the MCP endpoint, as that of `throughline-sign-in` does.
//! An application needs none of this.

use std::sync::Arc;

use axum::{extract::Request, response::Response};
use futures_util::future::BoxFuture;
use http::{HeaderName, StatusCode};
use throughline_base::is_trouble;
use tower::ServiceExt;

use super::{App, BuildError, Mcp};
pub use crate::execute::replay::Delegated;
use crate::{
    access::{COPY_SOCKET_ADDRESS, Caller, Visitor},
    execute::{CallContext, Ending, Progress, Sequel},
};

/// Sees some requests before an [`App`] does.
pub trait Front: Send + Sync + 'static {
    /// Adds the options that it needs of the application behind it, also at a reload.
    fn prepare(&self, mcp: Mcp) -> Mcp;

    /// Whether requests for this path go to [`serve`](Self::serve).
    fn owns(&self, path: &str) -> bool;

    /// Fails, with the part's name and the cause, if something that it needs does not work.
    fn ready(&self) -> BoxFuture<'_, Result<(), String>>;

    /// Answers the request, or passes it on.
    fn serve(self: Arc<Self>, request: Request, behind: Behind) -> BoxFuture<'static, Response>;
}

/// Builds `mcp` with a front before it.
///
/// # Errors
///
/// As [`Mcp::build`].
pub fn build(mcp: Mcp, front: Arc<dyn Front>) -> Result<App, BuildError> {
    Ok(front.prepare(mcp).build()?.with_front(front))
}

/// Names the read-only operation that [`Behind::check_credential`] calls. It need not be published, and
/// no rule applies to it.
pub fn checking_with(mcp: Mcp, operation: impl Into<String>) -> Mcp {
    mcp.checking_with(operation.into())
}

/// How callers reach an [`Mcp`], by the options that it has so far.
#[derive(Debug)]
#[non_exhaustive]
pub struct Entrance {
    /// The endpoint's path, with no trailing slash.
    pub path: String,
    /// The headers that say who a caller is.
    pub credentials: Vec<HeaderName>,
    /// Whether the router has an `mcp_gate`.
    pub has_gate: bool,
}

/// The application, with no front.
#[derive(Clone, Debug)]
pub struct Behind(pub(super) App);

/// What the application made of a credential.
#[derive(Debug)]
pub enum Checked {
    /// It answered with this text.
    Accepted(String),
    /// It refused with this status.
    Refused(StatusCode),
    /// It could not be reached, or said that it is down or busy. The text may repeat the request's credentials.
    Unavailable(String),
    /// It gave another answer, which says nothing. The text may repeat them too.
    Failed(String),
}

impl Behind {
    /// Sends a request to the endpoint, or through the application's layers to a route.
    pub async fn call(&self, request: Request) -> Response {
        let Ok(response) = self.0.clone().oneshot(request).await;
        response
    }

    /// What people know the service as: the server's name if it was given one, or else its APIs' titles.
    #[must_use]
    pub fn service_name(&self) -> Option<String> {
        let server = &self.0.endpoint().server;
        let titles = &server.catalogue.traits().titles;
        server
            .introduction
            .chosen_name
            .clone()
            .or_else(|| (!titles.is_empty()).then(|| titles.join(", ")))
    }

    /// Whether a rule asks for this claim, or for a part of it.
    #[must_use]
    pub fn asks_for_claim(&self, name: &str) -> bool {
        self.0
            .endpoint()
            .server
            .catalogue
            .traits()
            .asks_for_claim(name)
    }

    /// Whether any call carries a credential of the server's own, so that its API cannot judge the caller.
    #[must_use]
    pub fn uses_own_credentials(&self) -> bool {
        self.0.endpoint().server.catalogue.traits().holds_credential
    }

    /// Calls the operation of [`checking_with`], with the forwarded headers of this request. The gate is not asked.
    pub async fn check_credential(&self, request: Request<()>) -> Checked {
        let server = self.0.endpoint().server.clone();
        let Some(tool) = server.catalogue.credential_check() else {
            return Checked::Failed("no operation is named for the check".into());
        };
        let context = CallContext {
            caller: &Caller::unchecked(Visitor::new(request.into_parts().0, COPY_SOCKET_ADDRESS)),
            progress: &Progress::default(),
            batch: None,
            trace_context: [None; 2],
            // With this, the answer's headers are kept.
            sequel: Some(&Sequel::default()),
        };
        let Ok(executed) = server.executor.execute(&tool.plan, None, context).await else {
            return Checked::Failed("it needs arguments".into());
        };
        let (result, text) = (&executed.result, executed.result.first_text());
        let is_busy =
            |status| (executed.headers.as_ref()).is_some_and(|headers| is_trouble(status, headers));
        match executed.ending {
            Ending::Answered(status)
                if status.is_success() && !result.is_error && !result.is_cut =>
            {
                Checked::Accepted(text.to_owned())
            }
            // An application that redirects does so to its login page.
            Ending::Answered(status)
                if (status.is_redirection()
                    || matches!(status.as_u16(), 400 | 401 | 403 | 422))
                    && !is_busy(status) =>
            {
                Checked::Refused(status)
            }
            // Some APIs answer a wrong key with 500, so that is no sign of an outage.
            Ending::Answered(status)
                if !is_busy(status) || status == StatusCode::INTERNAL_SERVER_ERROR =>
            {
                Checked::Failed(text.into())
            }
            _ => Checked::Unavailable(text.into()),
        }
    }
}
