use std::{panic::Location, sync::OnceLock, time::Duration};

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{StatusCode, Uri};

use super::Challenger;
use crate::{
    caller::{Caller, Forwarding},
    limits::deadline_after,
    shadow::{DryRun, STUB_STATUS, Shadow},
};

/// The application's `mcp_gate`. It passes a caller only if its stub was reached.
pub(crate) struct Gate {
    uri: Uri,
    place: &'static Location<'static>,
    shadow: Shadow,
    time: Duration,
    /// Whether it refuses a request with no credentials, once that is known for sure.
    is_sound: OnceLock<bool>,
}

impl Gate {
    pub(crate) fn new(
        uri: Uri,
        place: &'static Location<'static>,
        shadow: Shadow,
        time: Duration,
    ) -> Self {
        Self {
            uri,
            place,
            shadow,
            time,
            is_sound: OnceLock::new(),
        }
    }

    async fn ask(&self, caller: &Caller, forwarding: &Forwarding) -> DryRun {
        let mut request = Request::default();
        *request.uri_mut() = self.uri.clone();
        forwarding.impersonate(caller, &mut request);
        self.shadow
            .dry_run(request, deadline_after(self.time))
            .await
    }

    /// Refuses everyone until the gate has been seen to refuse a stranger.
    pub(crate) async fn prove_sound(
        &self,
        caller: &Caller,
        forwarding: &Forwarding,
    ) -> Result<(), Response> {
        if self.is_sound.get().is_none() {
            match Box::pin(self.ask(&caller.stranger(), forwarding)).await {
                DryRun::Reached => {
                    if self.is_sound.set(false).is_ok() {
                        tracing::error!("{}: {OPEN_GATE}", self.place);
                    }
                }
                DryRun::Answered(response) if is_about_the_caller(response.status()) => {
                    let _ = self.is_sound.set(true);
                }
                unclear => return Err(self.unavailable(unclear)),
            }
        }
        if self.is_sound.get() == Some(&true) {
            Ok(())
        } else {
            Err((StatusCode::SERVICE_UNAVAILABLE, OPEN_GATE).into_response())
        }
    }

    pub(crate) async fn admit(
        &self,
        caller: &Caller,
        forwarding: &Forwarding,
        challenger: &Challenger,
    ) -> Result<(), Response> {
        match self.ask(caller, forwarding).await {
            DryRun::Reached => Ok(()),
            DryRun::Answered(mut response)
                if matches!(
                    response.status(),
                    StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
                ) =>
            {
                challenger
                    .challenge(response.status(), response.headers())
                    .write_to(&mut response);
                Err(response)
            }
            // A sign-in page, or a missing header, means nothing to an MCP client. A challenge does.
            DryRun::Answered(response)
                if response.status().is_redirection()
                    || response.status() == StatusCode::BAD_REQUEST =>
            {
                Err(challenger.sign_in().into_response())
            }
            unclear => Err(self.unavailable(unclear)),
        }
    }

    fn unavailable(&self, dry_run: DryRun) -> Response {
        let cause = match dry_run {
            DryRun::Answered(response) if response.status() == StatusCode::TOO_MANY_REQUESTS => {
                return response;
            }
            DryRun::Answered(response)
                if response.status() == STUB_STATUS || response.status().is_success() =>
            {
                format!(
                    "a layer answered {} in the gate's place, or lost the extensions of its response; make that layer keep them, or add it with `layer_calls_only`",
                    response.status()
                )
            }
            DryRun::Answered(response) => format!(
                "it answered {}; a gate refuses with 401 or 403",
                response.status()
            ),
            DryRun::TimedOut => format!(
                "it took longer than {:?}; see `Limits::dry_run_time`",
                self.time
            ),
            DryRun::Panicked | DryRun::Reached => "it panicked".to_owned(),
        };
        tracing::error!("{}: the MCP gate could not decide: {cause}", self.place);
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "The MCP gate could not check this request. The server's log has the cause.",
        )
            .into_response()
    }
}

const OPEN_GATE: &str = "The MCP gate lets a request with no credentials through, so every MCP request is refused. \
    Give `mcp_gate` an extractor that rejects (not an `Option` or `Result`), or add the authentication layer after it \
    and make that layer check every path. To serve everyone, replace the gate with `allow_anonymous`.";

/// Whether a status refuses the caller, and does not just tell of a bad moment.
fn is_about_the_caller(status: StatusCode) -> bool {
    let is_passing = matches!(
        status,
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS | STUB_STATUS
    );
    (status.is_redirection() || status.is_client_error()) && !is_passing
}
