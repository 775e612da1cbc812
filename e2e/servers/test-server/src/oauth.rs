//! An API that takes its tokens from the OAuth authorization server at `ISSUER`, which signs them
//! with `JWT_SECRET`.

use std::env;
use std::sync::Arc;

use axum::BoxError;
use axum::extract::FromRequestParts;
use axum::http::StatusCode;
use axum::http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use axum::http::request::Parts;
use axum::response::{IntoResponse, Response};
use jsonwebtoken::{DecodingKey, Validation};
use serde::Deserialize;
use throughline::routing::{get, post};
use throughline::{Mcp, OAuth, Router, mcp_tool};

struct Verifier {
    key: DecodingKey,
    validation: Validation,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    scope: String,
}

impl FromRequestParts<Arc<Verifier>> for Claims {
    type Rejection = StatusCode;

    async fn from_request_parts(
        parts: &mut Parts,
        verifier: &Arc<Verifier>,
    ) -> Result<Self, StatusCode> {
        let header = parts.headers.get(AUTHORIZATION);
        header
            .and_then(|header| header.to_str().ok()?.strip_prefix("Bearer "))
            .and_then(|token| jsonwebtoken::decode(token, &verifier.key, &verifier.validation).ok())
            .map(|token| token.claims)
            .ok_or(StatusCode::UNAUTHORIZED)
    }
}

/// Names the caller.
#[mcp_tool(name = "who_am_i")]
async fn who_am_i(claims: Claims) -> String {
    claims.sub
}

/// Needs the scope `write`.
#[mcp_tool(name = "publish")]
async fn publish(claims: Claims) -> Response {
    if claims.scope.split(' ').any(|scope| scope == "write") {
        return "Published.".into_response();
    }
    let challenge = r#"Bearer error="insufficient_scope", scope="read write""#;
    (StatusCode::FORBIDDEN, [(WWW_AUTHENTICATE, challenge)]).into_response()
}

pub(crate) async fn serve() -> Result<(), BoxError> {
    let setting = |name| env::var(name).map_err(|_| format!("Set {name}."));
    let issuer = setting("ISSUER")?;
    let listener = sample_support::bind(5091).await?;
    let resource = format!("http://{}/api/mcp", listener.local_addr()?);

    let mut validation = Validation::default();
    validation.set_required_spec_claims(&["aud", "exp", "iss"]);
    validation.set_audience(&[&resource]);
    validation.set_issuer(&[&issuer]);
    let key = DecodingKey::from_secret(setting("JWT_SECRET")?.as_bytes())?;

    let api = Router::new()
        .route("/health", get("ok"))
        .route("/api/me", get(who_am_i))
        .route("/api/posts", post(publish))
        .mcp_gate::<Claims>()
        .with_state(Arc::new(Verifier { key, validation }));

    let mut mcp = Mcp::new(api)
        .path("/api/mcp")
        .oauth(OAuth::new(resource, issuer).scope("read"));
    if sample_support::wants_rmcp()? {
        mcp = mcp.rmcp();
    }
    axum::serve(listener, mcp.build()?.into_make_service())
        .with_graceful_shutdown(sample_support::shutdown_signal())
        .await?;
    Ok(())
}
