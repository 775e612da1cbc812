//! Which tenant a request is for.

use axum::extract::Request;
use axum::http::StatusCode;
use axum::middleware::Next;
use axum::response::Response;
use sample_support::Problem;

pub(crate) const HEADER: &str = "x-tenant-id";

#[derive(Clone, PartialEq)]
pub(crate) struct Tenant(pub(crate) Option<String>);

pub(crate) async fn resolve(mut request: Request, next: Next) -> Result<Response, Problem> {
    let tenant = request
        .headers()
        .get(HEADER)
        .map(|id| id.to_str().map(str::to_owned));
    let tenant = tenant
        .transpose()
        .map_err(|_| Problem::new(StatusCode::BAD_REQUEST, "X-Tenant-Id must be ASCII."))?;
    request.extensions_mut().insert(Tenant(tenant));
    Ok(next.run(request).await)
}
