//! The request that a call would become, with the server's credentials masked. Nothing is sent.

use axum::extract::Request;
use http::{HeaderValue, Uri, header::AUTHORIZATION};

use super::{CallContext, Executor, InvalidArguments};
use crate::{operation::Delivery, plan::Plan};

/// It needs no escape in a URL.
const MASK: &str = "REDACTED";

impl Executor {
    /// The path and query that a call would request. The query may hold the server's secrets.
    pub(crate) fn address(
        &self,
        plan: &Plan,
        arguments: &str,
        context: CallContext<'_>,
    ) -> Option<Uri> {
        Some(
            self.prepare(plan, Some(arguments), context)
                .ok()?
                .request
                .into_parts()
                .0
                .uri,
        )
    }

    /// The error is what the call would have been told.
    pub(crate) fn preview(
        &self,
        plan: &Plan,
        arguments: &str,
        context: CallContext<'_>,
    ) -> Result<Request, String> {
        // The credentials are replaced before the request is built, so it never holds one.
        let mut plan = plan.clone();
        mask(&mut plan.request.delivery);
        let request = self.prepare(&plan, Some(arguments), context);
        let request = request.and_then(|call| {
            self.replay
                .preview(call.request, &plan.request, context.caller)
        });
        request.map_err(|failure| match failure.explain(&plan.request) {
            Err(InvalidArguments(message)) => message,
            Ok(executed) => executed.result.first_text().to_owned(),
        })
    }
}

fn mask(delivery: &mut Delivery) {
    let bearer = HeaderValue::from_static("Bearer REDACTED");
    let headers = delivery.headers.values_mut();
    for value in headers.filter(|value| value.is_sensitive()) {
        let has_scheme = |masked: &&str| {
            value
                .as_bytes()
                .starts_with(masked.trim_end_matches(MASK).as_bytes())
        };
        let masked = ["Bearer REDACTED", "Basic REDACTED", "Token REDACTED"]
            .into_iter()
            .find(has_scheme);
        *value = HeaderValue::from_static(masked.unwrap_or(MASK));
    }
    for value in delivery.query.values_mut().filter(|value| value.is_secret) {
        value.text = MASK.to_owned();
    }
    if delivery.destination.gets_tokens() {
        delivery.headers.insert(AUTHORIZATION, bearer);
    }
}
