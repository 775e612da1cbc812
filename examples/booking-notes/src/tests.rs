//! The tool, through the test client. Its calls travel over HTTP, so these tests listen on loopback.

use std::num::NonZeroU32;

use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use governor::Quota;
use sample_support::token_for;
use serde_json::{Value, json};
use throughline::testing::{CallResult, TestClient};
use throughline::{App, Upstream};
use tokio::net::TcpListener;
use tower::ServiceExt;

use crate::{QUOTA, app};

async fn start(quota: Quota, trust_gateway: bool) -> App {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let app = app(Upstream::listener(&listener), quota, trust_gateway).unwrap();
    tokio::spawn(axum::serve(listener, app.clone().into_make_service()).into_future());
    app
}

async fn create_note(client: &TestClient) -> CallResult {
    let note = json!({ "text": "Late arrival" });
    client.call("booking_create_note", note).await.unwrap()
}

#[tokio::test]
async fn without_a_token_nothing_is_listed_or_called() {
    let anonymous = start(QUOTA, false).await.test_client();

    assert_eq!(anonymous.list_tools().await.unwrap_err().status(), 401);
    let call = anonymous.call("booking_create_note", json!({ "text": "Hello" }));
    assert_eq!(call.await.unwrap_err().status(), 401);
}

#[tokio::test]
async fn the_tenant_header_travels_only_from_a_trusted_gateway() {
    for (trust_gateway, tenant) in [(false, Value::Null), (true, json!("harbour"))] {
        let client = start(QUOTA, trust_gateway).await.test_client();
        let client = client
            .bearer(token_for("alice"))
            .header("x-tenant-id", "harbour");
        assert_eq!(
            create_note(&client).await.structured().unwrap()["tenant"],
            tenant
        );
    }
}

#[tokio::test]
async fn each_user_has_a_budget_that_only_calls_spend() {
    let app = start(Quota::per_hour(NonZeroU32::MIN), false).await;
    let [alice, root] = ["alice", "root"].map(|name| app.test_client().bearer(token_for(name)));

    assert_eq!(alice.tool_names().await.unwrap(), ["booking_create_note"]);
    assert!(!create_note(&alice).await.is_error());
    assert!(create_note(&alice).await.text().contains("429"));
    assert!(!create_note(&root).await.is_error());
}

#[tokio::test]
async fn an_http_client_that_repeats_a_key_makes_one_note() {
    let app = start(QUOTA, false).await;
    let post = async |user, text| {
        let request = Request::post("/api/notes")
            .header("authorization", format!("Bearer {}", token_for(user)))
            .header("content-type", "application/json")
            .header("idempotency-key", "first")
            .body(Body::from(json!({ "text": text }).to_string()));
        let (head, body) = app
            .clone()
            .oneshot(request.unwrap())
            .await
            .unwrap()
            .into_parts();
        let body: Value = serde_json::from_slice(&to_bytes(body, 4096).await.unwrap()).unwrap();
        (head.status, body["id"].as_u64())
    };

    assert_eq!(post("alice", "Cot").await, (StatusCode::CREATED, Some(1)));
    assert_eq!(post("alice", "Cot").await, (StatusCode::CREATED, Some(1)));
    assert_eq!(
        post("alice", "Cake").await,
        (StatusCode::UNPROCESSABLE_ENTITY, None)
    );
    assert_eq!(post("root", "Cot").await, (StatusCode::CREATED, Some(2)));
}
