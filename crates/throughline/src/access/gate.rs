//! Asks the application's `mcp_gate` about a caller, and makes sure that the gate can refuse at all.
//!
//! A gate that lets everyone through is a mistake that no compiler finds. So we trust its approval only
//! after a self-test has seen it refuse a request with no credentials. Only that success is remembered: a
//! failed self-test affects no other request.

use std::{
    panic::Location,
    pin::pin,
    sync::{
        Once,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{StatusCode, Uri};
use tokio::sync::Mutex;

use super::{Challenger, Forwarding, Principal, StrangerRefusal, Visitor};
use crate::{
    limits::{deadline_after, within},
    source::shadow::{DryRun, STUB_STATUS, Shadow},
};

const OPEN_GATE: &str = "The MCP gate lets a request with no credentials through, so its passing this one proves nothing, and the request is refused. \
    Give `mcp_gate` an extractor that rejects (not an `Option` or `Result`), or add the authentication layer after it \
    and make that layer check every path. If callers sign in with a forwarded header, name it with \
    `forward_credential`. To serve everyone, replace the gate with `allow_anonymous`.";

/// The application's `mcp_gate`. A caller passes only if its dry run reaches the gate's stub.
pub(crate) struct Gate {
    uri: Uri,
    place: &'static Location<'static>,
    shadow: Shadow,
    forwarding: Forwarding,
    pub(crate) stranger_refusal: StrangerRefusal,
    time: Duration,
    /// The gate has refused a request with no credentials, though perhaps for another reason, such as an
    /// unknown host. That is enough to serve guests, who bypass the gate anyway.
    has_refused_a_stranger: AtomicBool,
    /// The gate has refused a request because it had no credentials.
    needs_credentials: AtomicBool,
    /// One request at a time runs the self-test, since the application may count each refusal
    /// towards locking the caller's address out.
    self_test: Mutex<()>,
    open_gate_warning: Once,
}

impl Gate {
    pub(crate) fn new(
        uri: Uri,
        place: &'static Location<'static>,
        shadow: Shadow,
        forwarding: Forwarding,
        time: Duration,
    ) -> Self {
        Self {
            uri,
            place,
            shadow,
            forwarding,
            stranger_refusal: StrangerRefusal::default(),
            time,
            has_refused_a_stranger: false.into(),
            needs_credentials: false.into(),
            self_test: Mutex::default(),
            open_gate_warning: Once::new(),
        }
    }

    /// A guest bypasses the gate, but is still refused if the gate turns out to let everyone through.
    pub(crate) async fn admit_guest(&self, visitor: &Visitor) -> Result<(), Response> {
        self.prove(&self.has_refused_a_stranger, visitor).await
    }

    /// Gives the name that the gate found for the caller, if it found one.
    pub(crate) async fn admit(
        &self,
        visitor: &Visitor,
        challenger: &Challenger,
    ) -> Result<Option<Principal>, Response> {
        let is_anonymous = self.forwarding.is_anonymous(visitor);
        let mut refusal = match self.ask(visitor).await {
            DryRun::Reached(_) if is_anonymous => return Err(self.refuse_as_open()),
            DryRun::Reached(mut extensions) => {
                self.prove(&self.needs_credentials, visitor).await?;
                return Ok(extensions.remove());
            }
            DryRun::Answered(response) => response,
            unclear => return Err(self.unavailable(unclear)),
        };
        let status = refusal.status();
        if matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
            let challenge = challenger.challenge(status, refusal.headers());
            challenge.write_to(&mut refusal);
            return Err(refusal);
        }
        // An MCP client cannot act on a redirect to a sign-in page, or on an error about a missing header
        // or extension. It gets a 401 challenge instead.
        if status.is_redirection()
            || status == StatusCode::BAD_REQUEST
            || (is_anonymous && self.may_mean_missing_extension(status))
        {
            return Err(challenger.sign_in().into_response());
        }
        Err(self.unavailable(DryRun::Answered(refusal)))
    }

    async fn ask(&self, visitor: &Visitor) -> DryRun {
        let mut request = Request::default();
        *request.uri_mut() = self.uri.clone();
        self.forwarding.impersonate(visitor, &mut request);
        self.shadow
            .dry_run(request, deadline_after(self.time))
            .await
    }

    /// Runs the self-test with this caller's request, unless an earlier self-test has set `proof`.
    async fn prove(&self, proof: &AtomicBool, visitor: &Visitor) -> Result<(), Response> {
        if proof.load(Ordering::Relaxed) {
            return Ok(());
        }
        Box::pin(async {
            let turn = within(deadline_after(self.time), pin!(self.self_test.lock())).await;
            let _turn = turn.ok_or_else(|| self.unavailable(DryRun::TimedOut))?;
            if !proof.load(Ordering::Relaxed) {
                self.find_a_refusal(visitor).await?;
                self.has_refused_a_stranger.store(true, Ordering::Relaxed);
                proof.store(true, Ordering::Relaxed);
            }
            Ok(())
        })
        .await
    }

    /// Sends the caller's request again without its credentials. If that passes too, the gate may
    /// trust the caller's address or host, so it is also tried with made-up ones.
    async fn find_a_refusal(&self, visitor: &Visitor) -> Result<(), Response> {
        match self.ask(&self.forwarding.stranger(visitor)).await {
            DryRun::Answered(response) if self.is_refusal(response.status()) => {
                self.stranger_refusal.learn(response);
                return Ok(());
            }
            DryRun::Reached(_) => {}
            unclear => return Err(self.unavailable(unclear)),
        }
        let at_other_address = visitor.at_made_up_address();
        let at_other_host = at_other_address.at_made_up_host();
        for moved in [at_other_address, at_other_host] {
            // A refusal other than 401 might be caused by the made-up address or host alone. It counts
            // only if the same request passes with its credentials, or if it had none.
            if let DryRun::Answered(response) = self.ask(&self.forwarding.stranger(&moved)).await
                && self.is_refusal(response.status())
                && (response.status() == StatusCode::UNAUTHORIZED
                    || self.forwarding.is_anonymous(visitor)
                    || matches!(self.ask(&moved).await, DryRun::Reached(_)))
            {
                return Ok(());
            }
        }
        Err(self.refuse_as_open())
    }

    /// Whether a status really refuses the request, as opposed to a temporary failure such as 429.
    fn is_refusal(&self, status: StatusCode) -> bool {
        let is_temporary = matches!(
            status,
            StatusCode::REQUEST_TIMEOUT | StatusCode::TOO_MANY_REQUESTS | STUB_STATUS
        );
        ((status.is_redirection() || status.is_client_error()) && !is_temporary)
            || self.may_mean_missing_extension(status)
    }

    /// axum's `Extension` extractor answers 500 to a request that lacks the extension.
    fn may_mean_missing_extension(&self, status: StatusCode) -> bool {
        status == StatusCode::INTERNAL_SERVER_ERROR && !self.forwarding.extensions.is_empty()
    }

    fn refuse_as_open(&self) -> Response {
        self.open_gate_warning
            .call_once(|| tracing::error!("{}: {OPEN_GATE}", self.place));
        (StatusCode::SERVICE_UNAVAILABLE, OPEN_GATE).into_response()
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
            DryRun::Panicked | DryRun::Reached(_) => "it panicked".to_owned(),
        };
        tracing::error!("{}: the MCP gate could not decide: {cause}", self.place);
        (
            StatusCode::SERVICE_UNAVAILABLE,
            "The MCP gate could not check this request. The server's log has the cause.",
        )
            .into_response()
    }
}
