//! Rules, the audit trail, metrics and rate limits.

mod audit;
mod challenges;
#[cfg(feature = "metrics")]
mod metrics;
#[cfg(feature = "rate-limit")]
mod rate_limits;
mod rule_links;
mod rule_options;
mod rules;

use std::sync::{Arc, Mutex};

use axum::{
    Json,
    extract::{FromRequestParts, Request},
    response::IntoResponse,
};
use http::{StatusCode, request::Parts};
use serde_json::{Value, json};
use throughline::{Mcp, OAuth, OpenApiTools, Principal, Router, Rule};

use crate::support::{Answer, Client, user_of};

/// A token is `NAME+SCOPE+SCOPE`. `root` has the role `admin`, as has any token with `+as-admin`.
struct Member;

impl<S: Sync> FromRequestParts<S> for Member {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let token = user_of(&parts.headers).ok_or(StatusCode::UNAUTHORIZED)?;
        let mut words = token.split('+');
        let name = words.next().unwrap();
        let is_admin = name == "root" || token.contains("+as-admin");
        let role = if is_admin { "admin" } else { "staff" };
        let claims = json!({
            "realm": { "roles": ["user", role] },
            "https://example.com/role": role,
            "verified": is_admin,
        });
        let principal = Principal::new(name)
            .with_scopes(words)
            .with_claims(claims.as_object().unwrap().clone());
        parts.extensions.insert(principal);
        Ok(Self)
    }
}

const SHOP: &str = "
openapi: 3.0.3
paths:
  /pets:
    get:
      operationId: listPets
      tags: [pets]
      parameters: [{name: status, in: query, schema: {type: string}}]
    post:
      operationId: addPet
      tags: [pets]
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {name: {type: string}, owner: {type: string}}}
  /admin/ledger:
    get:
      operationId: readLedger
      tags: [vault]
      parameters: [{name: region, in: query, schema: {type: string, enum: [north], x-mcp-header: Region}}]
      x-mcp: {resource: true, prompt: true, uri: 'shop://ledger'}
  /admin/exports:
    post: {operationId: startExport, tags: [vault], x-mcp: {task: '/jobs/{id}'}}
  /jobs/{id}:
    get:
      operationId: readJob
      parameters: [{name: id, in: path, required: true, schema: {type: string}}]
";

/// Each request that reached the API, with its body.
#[derive(Clone, Default)]
struct Requests(Arc<Mutex<Vec<String>>>);

impl Requests {
    fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}

/// The record of each call.
#[derive(Clone, Default)]
struct Trail(Arc<Mutex<Vec<Value>>>);

impl Trail {
    fn of(&self, mcp: Mcp) -> Mcp {
        let trail = self.clone();
        mcp.audit(move |call| {
            let mut record = json!(call);
            record["arguments"] = json!(call.arguments());
            trail.0.lock().unwrap().push(record);
        })
    }

    fn take(&self) -> Vec<Value> {
        std::mem::take(&mut self.0.lock().unwrap())
    }

    /// The subject, tool, outcome and status of the one record that has come since the last.
    #[track_caller]
    fn only(&self) -> String {
        let [record] = self.take().try_into().unwrap();
        let words = ["subject", "tool", "outcome", "status"].map(|key| record[key].to_string());
        words.join(" ").replace('"', "")
    }
}

/// It answers with the status in the query, or never if that is `never`.
fn api(requests: &Requests) -> Router {
    let requests = requests.clone();
    let answer = axum::routing::any(async move |request: Request| {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, usize::MAX).await.unwrap();
        let line = format!(
            "{} {} {}",
            head.method,
            head.uri,
            String::from_utf8_lossy(&body)
        );
        requests.0.lock().unwrap().push(line.trim_end().to_owned());
        let pet = Json(json!({ "id": 1, "name": "Rex", "owner": { "id": 2, "email": "a@b" } }));
        let asked = head
            .uri
            .query()
            .and_then(|query| query.strip_prefix("status="));
        match (head.uri.path(), asked) {
            (_, Some("never")) => std::future::pending().await,
            (_, Some(status)) => (status.parse::<StatusCode>().unwrap(), pet).into_response(),
            ("/admin/exports", _) => {
                (StatusCode::ACCEPTED, [("location", "/jobs/1")]).into_response()
            }
            ("/pets", _) => ([("location", "/admin/ledger")], pet).into_response(),
            _ => pet.into_response(),
        }
    });
    let paths = ["/pets", "/admin/ledger", "/admin/exports", "/jobs/{id}"];
    let add = |router: axum::Router, path| router.route(path, answer.clone());
    paths.into_iter().fold(axum::Router::new(), add).into()
}

fn serving(document: &str, requests: &Requests) -> Mcp {
    let oauth = OAuth::new("https://shop.example/mcp", "https://id.example").scope("read");
    Mcp::new(api(requests).mcp_gate::<Member>())
        .oauth(oauth)
        .openapi(OpenApiTools::from_text(document).all())
}

/// Writing needs a scope, and the vault a role.
fn shop(requests: &Requests) -> Mcp {
    let writes = Rule::new("writes").method(http::Method::POST);
    let vault = Rule::new("vault").tag("vault");
    serving(SHOP, requests)
        .rule(writes.method(http::Method::PATCH).scope("write"))
        .rule(vault.claim("realm.roles", ["admin"]))
}

async fn with_tasks(client: &Client, method: &str, params: Value) -> Answer {
    let tasks = json!({ "extensions": { "io.modelcontextprotocol/tasks": {} } });
    client.able(tasks, method, params).await
}

async fn with_forms(client: &Client, params: Value) -> Answer {
    let forms = json!({ "elicitation": {} });
    client.able(forms, "tools/call", params).await
}
