#![no_main]

use std::sync::LazyLock;

use axum::{
    Form, Json,
    extract::{Path, Query},
};
use libfuzzer_sys::{
    arbitrary::{Result, Unstructured},
    fuzz_target,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;
use throughline::{App, Mcp, Router, mcp_tool, routing::put};
use throughline_fuzz::{call, text};

#[derive(Deserialize, JsonSchema)]
struct Scope {
    #[serde(alias = "org")]
    tenant: String,
    limit: Option<u64>,
}

#[derive(Deserialize, JsonSchema)]
struct User {
    name: Option<String>,
    scores: Option<Vec<f64>>,
    friends: Option<Vec<Friend>>,
    #[serde(default, alias = "admin")]
    is_admin: bool,
}

#[derive(Deserialize, JsonSchema)]
struct Friend {
    id: i64,
}

/// Replaces a user.
#[mcp_tool(constants(tenant = "ours"), exclude(is_admin))]
async fn put_json(
    Path(_id): Path<String>,
    Query(scope): Query<Scope>,
    Json(user): Json<User>,
) -> String {
    check(scope, user)
}

/// Replaces a user, from a form.
#[mcp_tool(constants(tenant = "ours"), exclude(is_admin))]
async fn put_form(
    Path(_rest): Path<String>,
    Query(scope): Query<Scope>,
    Form(user): Form<User>,
) -> String {
    check(scope, user)
}

fn check(scope: Scope, user: User) -> String {
    assert_eq!(scope.tenant, "ours");
    assert!(!user.is_admin);
    let friends: Vec<_> = user
        .friends
        .iter()
        .flatten()
        .map(|friend| friend.id)
        .collect();
    format!("{:?}", (scope.limit, user.name, user.scores, friends))
}

async fn unpublished() {
    panic!("a call left its route");
}

static APP: LazyLock<App> = LazyLock::new(|| {
    let api = Router::new()
        .route("/users/{id}", put(put_json))
        .route("/users/purge", put(unpublished))
        .route("/users/{id}/keys", put(unpublished))
        .route("/forms/{*id}", put(put_form))
        .route("/forms/keys/{key}", put(unpublished))
        .fallback(unpublished);
    Mcp::new(api).allow_anonymous().build().unwrap()
});

const WORDS: &str = "id name scores friends limit tenant org is_admin admin true purge keys / /keys keys/ . .. %2F ? # & = \
    1e3 -0 18446744073709551616 [ ] {} null";

fn run(mut input: Unstructured<'_>) -> Result<()> {
    let (tool, example) = if input.arbitrary()? {
        (
            "put_json",
            json!({ "id": "7", "limit": 1, "name": "a", "scores": [0.5], "friends": [{ "id": 1 }] }),
        )
    } else {
        ("put_form", json!({ "id": "a/b", "limit": 1, "name": "a" }))
    };
    assert!(APP.catalogue().tool(tool).is_some());
    call(&APP, tool, &text(input, &example, WORDS)?);
    Ok(())
}

fuzz_target!(|bytes: &[u8]| {
    let _ = run(Unstructured::new(bytes));
});
