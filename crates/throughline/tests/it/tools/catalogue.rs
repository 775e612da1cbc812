//! Rules over all tools, the catalogue, and the test client.

use axum::{Json, extract::Path, http::HeaderMap};
use serde_json::json;
use throughline::{Mcp, Router, routing::get, tool};

use super::fixture::{Server, assert_mentions};

fn router() -> Router {
    let read = |Path(id): Path<u32>, headers: HeaderMap| async move {
        let token = headers
            .get("authorization")
            .map(|value| value.to_str().unwrap().to_owned());
        Json(json!({ "id": id, "token": token }))
    };
    let route =
        get(tool!("read", "Reads.", read)).delete(tool!("erase", "", |_: Path<u32>| async {}));
    Router::new().route("/notes/{id}", route)
}

#[tokio::test]
async fn one_function_names_every_tool_and_another_filters_them() {
    let server = Server::with(router(), |mcp| {
        mcp.naming(|tool| format!("notes_{}", tool.name()))
            .filter(|tool| tool.is_read_only())
    });
    assert_eq!(server.names(), ["notes_read"]);
    server.sent("notes_read", json!({ "id": 1 })).await;
    for absent in ["read", "erase", "notes_erase"] {
        assert_mentions(&server.invalid(absent, json!({ "id": 1 })).await, &[absent]);
    }
}

#[test]
fn a_naming_function_cannot_make_a_bad_name() {
    for (name, cause) in [
        ("twin", "two tools are named"),
        ("a.b", "cannot name a tool"),
    ] {
        let built = Mcp::new(router())
            .allow_anonymous()
            .naming(|_| name.into())
            .build();
        assert_mentions(&built.map(drop).unwrap_err().to_string(), &[cause]);
    }
}

#[test]
fn a_filter_that_passes_nothing_stops_the_build() {
    let built = Mcp::new(router())
        .allow_anonymous()
        .filter(|_| false)
        .build();
    assert_mentions(
        &built.map(drop).unwrap_err().to_string(),
        &["`filter`", "none of the 2 tools"],
    );
}

#[test]
fn the_catalogue_prints_as_a_table() {
    let server = Server::new(router());
    let table = server.app.catalogue().to_string();
    let bytes = server.schema("read").to_string().len();
    let expected = [
        "TOOL   ROUTE               SCHEMA BYTES  WARNINGS".to_owned(),
        format!("erase  DELETE /notes/{{id}}  {bytes:>12}         1"),
        format!("read   GET /notes/{{id}}     {bytes:>12}         0"),
    ];
    assert_eq!(table.lines().take(3).collect::<Vec<_>>(), expected);
    assert_mentions(&table, &["2 tools", "`erase`: it has no description"]);
}

#[tokio::test]
async fn the_test_client_needs_no_socket() {
    let server = Server::new(router());
    let client = server.app.test_client().bearer("t1");
    assert_eq!(
        client.list_tools().await.unwrap(),
        [server.tool("erase"), server.tool("read")]
    );

    let result = client.call("read", json!({ "id": 3 })).await.unwrap();
    assert_eq!(
        result.structured(),
        Some(&json!({ "id": 3, "token": "Bearer t1" }))
    );
    assert!(
        client
            .call("read", json!({ "id": "x" }))
            .await
            .unwrap()
            .is_error()
    );
    assert_eq!(
        client.call("write", json!({})).await.unwrap_err().code(),
        Some(-32602)
    );
}
