//! With no option to prevent it, nothing leaks, is lost or is written unasked.

mod arguments;
mod confirmations;
mod drawn_access;
mod drawn_shaping;
mod oversight;
mod reloading;
mod selection;
mod shaping;

use std::sync::{Arc, Mutex};

use axum::{
    Json,
    extract::{FromRequestParts, Request},
    response::{IntoResponse, Response},
};
use http::{StatusCode, request::Parts};
use serde_json::{Value, json};
use throughline::{App, Mcp, OpenApiTools, Principal, Router, ToolOptions, testing::CallResult};

use crate::support::user_of;

/// A token is its caller's name and role. Only the address of `ann` has been verified.
struct Member;

impl<S: Sync> FromRequestParts<S> for Member {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let name = user_of(&parts.headers).ok_or(StatusCode::UNAUTHORIZED)?;
        let claims =
            json!({ "role": name, "email": "ann@shop.test", "email_verified": name == "ann" });
        let principal = Principal::new(name).with_claims(claims.as_object().unwrap().clone());
        parts.extensions.insert(principal);
        Ok(Self)
    }
}

/// An API that answers at every path, and records each request.
#[derive(Clone)]
struct Api {
    requests: Arc<Mutex<Vec<String>>>,
    answer: Arc<dyn Fn(&Parts) -> Response + Send + Sync>,
}

impl Api {
    fn new() -> Self {
        Self::answering(|_| Json(json!({ "id": 1 })))
    }

    fn answering<R: IntoResponse>(answer: impl Fn(&Parts) -> R + Send + Sync + 'static) -> Self {
        Self {
            requests: Arc::default(),
            answer: Arc::new(move |head| answer(head).into_response()),
        }
    }

    fn mcp(&self, tools: OpenApiTools) -> Mcp {
        let api = self.clone();
        let handler = axum::routing::any(async move |request: Request| {
            let (head, body) = request.into_parts();
            let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
            let line = format!(
                "{} {} {}",
                head.method,
                head.uri,
                String::from_utf8_lossy(&body)
            );
            api.requests
                .lock()
                .unwrap()
                .push(line.trim_end().to_owned());
            (api.answer)(&head)
        });
        let router: Router = axum::Router::new().route("/{*path}", handler).into();
        Mcp::new(router.mcp_gate::<Member>()).openapi(tools)
    }

    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn document(paths: &str) -> OpenApiTools {
    OpenApiTools::from_text(format!("openapi: 3.1.0\npaths: {paths}"))
}

fn options(written: Value) -> ToolOptions {
    serde_json::from_value(written).unwrap()
}

async fn call(app: &App, user: &str, name: &str, arguments: Value) -> CallResult {
    app.test_client()
        .bearer(user)
        .call(name, arguments)
        .await
        .unwrap()
}

async fn names(app: &App, user: &str) -> Vec<String> {
    app.test_client().bearer(user).tool_names().await.unwrap()
}

#[track_caller]
fn assert_refused(mcp: Mcp, words: &str) {
    let error = mcp.build().unwrap_err().to_string();
    assert!(error.contains(words), "{error}");
}
