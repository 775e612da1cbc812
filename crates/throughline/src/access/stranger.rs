//! How the gate turns away a request with no credentials. Many extractors answer that with 400 or a
//! redirect. From a route's guard the same answer then means the same: the caller must sign in.

use std::sync::{Arc, OnceLock};

use axum::response::Response;
use bytes::Bytes;
use futures_util::FutureExt;
use http::StatusCode;

use crate::source::shadow::RejectedBy;

const MOST_BYTES: usize = 4 << 10;

/// It is known once the gate's self-test has run, which is before any guest is let in.
#[derive(Clone, Default)]
pub(crate) struct StrangerRefusal(Arc<OnceLock<Sample>>);

struct Sample {
    status: StatusCode,
    extractor: Option<&'static str>,
    body: Option<Bytes>,
}

impl Sample {
    fn of(response: &mut Response) -> Self {
        let body = axum::body::to_bytes(std::mem::take(response.body_mut()), MOST_BYTES);
        Self {
            status: response.status(),
            extractor: response.extensions().get().map(|RejectedBy(name)| *name),
            body: body.now_or_never().and_then(Result::ok),
        }
    }
}

impl StrangerRefusal {
    pub(super) fn learn(&self, mut response: Response) {
        if !matches!(
            response.status(),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN
        ) {
            self.0.get_or_init(|| Sample::of(&mut response));
        }
    }

    pub(crate) fn has_status(&self, status: StatusCode) -> bool {
        self.0.get().is_some_and(|refusal| refusal.status == status)
    }

    /// Whether it has the gate's extractor or its words too. This takes the response's body.
    pub(super) fn is_like(&self, response: &mut Response) -> bool {
        let own = Sample::of(response);
        self.0
            .get()
            .is_some_and(|gate| gate.extractor == own.extractor || gate.body == own.body)
    }
}
