//! The endpoints that a client calls by itself, with no browser.

use axum::{
    Json,
    body::Body,
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{
    HeaderValue, Method, StatusCode,
    header::{
        ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
        ALLOW, CACHE_CONTROL,
    },
    request::Parts,
};
use serde_json::{Value, json};

use super::{
    AUTHORIZE, Bridge, METADATA, REGISTER, REVOKE, SCOPE, TOKEN, attempts::Act, read_body,
    refusal::Refusal,
};
use crate::{base::web::Parameters, clients::Registry};

impl Bridge {
    pub(super) async fn client_api(&self, request: Request) -> Response {
        let (head, body) = request.into_parts();
        let is_metadata = head.uri.path() == METADATA;
        let methods = if is_metadata { "GET, HEAD" } else { "POST" };
        let mut response = match head.method {
            Method::OPTIONS => {
                let allowed = [
                    (ACCESS_CONTROL_ALLOW_METHODS, methods),
                    (ACCESS_CONTROL_ALLOW_HEADERS, "authorization, *"),
                ];
                (StatusCode::NO_CONTENT, allowed).into_response()
            }
            Method::GET | Method::HEAD if is_metadata => Json(self.metadata()).into_response(),
            Method::POST if !is_metadata => self.post(&head, body).await.into_response(),
            _ => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, methods)]).into_response(),
        };
        // None of these reads a cookie, so a client in any web page may call them.
        let headers = response.headers_mut();
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
        headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
        response
    }

    async fn post(&self, head: &Parts, body: Body) -> Result<Response, Refusal> {
        let body = read_body(body).await;
        let body = body.ok_or_else(|| {
            Refusal::new(
                "invalid_request",
                "The body must arrive within 32 KiB and 10 seconds.",
            )
        })?;
        match head.uri.path() {
            // A registration is not limited, since it stores nothing and asks nobody.
            REGISTER => {
                let answer = self.registry.register(&body, self.now());
                let answer =
                    answer.map_err(|(code, description)| Refusal::new(code, description))?;
                Ok((StatusCode::CREATED, Json(answer)).into_response())
            }
            path => {
                let form = Parameters::parse(&body);
                let outcome = match path {
                    REVOKE => self
                        .revoke(head, &form)
                        .await
                        .map(IntoResponse::into_response),
                    _ => self
                        .token(head, &form)
                        .await
                        .map(|tokens| Json(tokens).into_response()),
                };
                // Only guesses are counted, and they never reach the store. So a stranger at the same
                // address can neither stop a refresh, nor hide from a client that it must sign in again.
                outcome.map_err(|refusal| {
                    if self.holds_ticket(&form) || self.attempts.count(Act::Guess, head) {
                        refusal
                    } else {
                        Refusal::too_many()
                    }
                })
            }
        }
    }

    /// RFC 8414.
    fn metadata(&self) -> Value {
        let at = |path: &str| format!("{}{path}", self.origin);
        json!({
            "issuer": self.origin,
            "authorization_endpoint": at(AUTHORIZE),
            "token_endpoint": at(TOKEN),
            "registration_endpoint": at(REGISTER),
            "revocation_endpoint": at(REVOKE),
            "scopes_supported": [SCOPE],
            "response_types_supported": ["code"],
            "response_modes_supported": ["query"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": Registry::AUTH_METHODS,
            "revocation_endpoint_auth_methods_supported": Registry::AUTH_METHODS,
            "authorization_response_iss_parameter_supported": true,
            "client_id_metadata_document_supported": (self.documents.as_ref()).is_some_and(|documents| documents.are_advertised(self.now())),
        })
    }
}
