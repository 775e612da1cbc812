//! A budget of requests for each user. Tool calls all come from this server's own address, so a
//! budget for each address would be shared by every MCP caller.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::RETRY_AFTER;
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use governor::clock::Clock;
use governor::{DefaultKeyedRateLimiter, Quota, RateLimiter};
use sample_support::{Problem, User};

type Limiter = Arc<DefaultKeyedRateLimiter<String>>;

pub(crate) fn limiter(quota: Quota) -> Limiter {
    Arc::new(RateLimiter::keyed(quota))
}

pub(crate) async fn per_user(
    State(limiter): State<Limiter>,
    user: User,
    request: Request,
    next: Next,
) -> Response {
    match limiter.check_key(&user.name) {
        Ok(()) => next.run(request).await,
        Err(refusal) => {
            let seconds = refusal.wait_time_from(limiter.clock().now()).as_secs() + 1;
            let problem = Problem::new(StatusCode::TOO_MANY_REQUESTS, "Wait, then try again.");
            ([(RETRY_AFTER, seconds.to_string())], problem).into_response()
        }
    }
}
