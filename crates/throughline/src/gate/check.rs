use std::{
    panic::Location,
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{StatusCode, Uri};

use super::Challenger;
use crate::{
    caller::{Caller, Forwarding},
    deadline::deadline_after,
    shadow::{DryRun, STUB_STATUS, Shadow},
};

/// The application's `mcp_gate`. It passes a caller only if its stub was reached.
pub(crate) struct Gate {
    uri: Uri,
    place: &'static Location<'static>,
    shadow: Shadow,
    time: Duration,
    /// The highest `Finding` so far.
    finding: AtomicU8,
}

/// What trying the gate with no credentials has shown.
#[derive(Clone, Copy)]
enum Finding {
    /// It refused, though perhaps for something else, such as a missing tenant or an unknown host.
    RefusedStranger = 1,
    /// It refused, and then passed the same request with credentials.
    Sound,
    Open,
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
            finding: AtomicU8::new(0),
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

    fn has_found(&self, finding: Finding) -> bool {
        self.finding.load(Ordering::Relaxed) >= finding as u8
    }

    /// Gives whether it is news.
    fn record(&self, finding: Finding) -> bool {
        self.finding.fetch_max(finding as u8, Ordering::Relaxed) < finding as u8
    }

    fn refuse_everyone(&self) -> Response {
        if self.record(Finding::Open) {
            tracing::error!("{}: {OPEN_GATE}", self.place);
        }
        (StatusCode::SERVICE_UNAVAILABLE, OPEN_GATE).into_response()
    }

    /// Tries the caller's request without its credentials, until `wanted` is known.
    async fn test(
        &self,
        wanted: Finding,
        caller: &Caller,
        forwarding: &Forwarding,
    ) -> Result<(), Response> {
        if self.has_found(Finding::Open) {
            return Err(self.refuse_everyone());
        }
        if self.has_found(wanted) {
            return Ok(());
        }
        match Box::pin(self.ask(&forwarding.stranger(caller), forwarding)).await {
            DryRun::Reached => Err(self.refuse_everyone()),
            DryRun::Answered(response) if is_about_the_caller(response.status()) => {
                self.record(Finding::RefusedStranger);
                Ok(())
            }
            unclear => Err(self.unavailable(unclear)),
        }
    }

    /// A guest goes round the gate, but is not served beside one that is open.
    pub(crate) async fn admit_guest(
        &self,
        caller: &Caller,
        forwarding: &Forwarding,
    ) -> Result<(), Response> {
        self.test(Finding::RefusedStranger, caller, forwarding)
            .await
    }

    pub(crate) async fn admit(
        &self,
        caller: &Caller,
        forwarding: &Forwarding,
        challenger: &Challenger,
    ) -> Result<(), Response> {
        if forwarding.has_credentials(caller) || self.has_found(Finding::Open) {
            self.test(Finding::Sound, caller, forwarding).await?;
        }
        match self.ask(caller, forwarding).await {
            DryRun::Reached if !forwarding.has_credentials(caller) => Err(self.refuse_everyone()),
            DryRun::Reached => {
                if !self.has_found(Finding::Sound) {
                    self.record(Finding::Sound);
                }
                Ok(())
            }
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
    and make that layer check every path. If callers sign in with a forwarded header, name it with \
    `forward_credential`. To serve everyone, replace the gate with `allow_anonymous`.";

/// Whether a status refuses the caller, and does not just tell of a bad moment.
fn is_about_the_caller(status: StatusCode) -> bool {
    let is_passing = matches!(
        status,
        StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS | STUB_STATUS
    );
    (status.is_redirection() || status.is_client_error()) && !is_passing
}
