//! The tools, through the test client: every layer and guard runs, and no socket is opened.

use sample_support::token_for;
use serde_json::{Value, json};
use throughline::testing::TestClient;

use crate::app;

/// Calls a tool that must answer with an object.
async fn call(client: &TestClient, tool: &str, arguments: Value) -> Value {
    let result = client.call(tool, arguments).await.unwrap();
    assert!(!result.is_error(), "{result:?}");
    result.structured().unwrap().clone()
}

/// Calls a tool that must fail with this status.
async fn assert_fails(client: &TestClient, tool: &str, arguments: Value, status: &str) {
    let result = client.call(tool, arguments).await.unwrap();
    assert!(
        result.is_error() && result.text().contains(status),
        "{result:?}"
    );
}

/// Alice and root, with three items of alice's. The second is done.
async fn with_items() -> (TestClient, TestClient) {
    let app = app().await.unwrap();
    let [alice, root] = ["alice", "root"].map(|name| app.test_client().bearer(token_for(name)));
    for title in ["Buy milk", "Buy bread", "Give 100%"] {
        call(&alice, "todos_create", json!({ "title": title })).await;
    }
    call(
        &alice,
        "todos_update",
        json!({ "id": 2, "completed": true }),
    )
    .await;
    (alice, root)
}

#[tokio::test]
async fn the_list_grows_with_the_callers_rights() {
    let anonymous = app().await.unwrap().test_client();
    let (alice, root) = with_items().await;

    assert_eq!(anonymous.tool_names().await.unwrap(), ["todos_priorities"]);
    let for_alice = alice.tool_names().await.unwrap();
    let mut only_for_root = root.tool_names().await.unwrap();
    only_for_root.retain(|name| !for_alice.contains(name));
    assert_eq!(for_alice.len(), 13);
    assert_eq!(only_for_root, ["todos_delete"]);
}

#[tokio::test]
async fn only_an_administrator_deletes() {
    let (alice, root) = with_items().await;

    assert_fails(&alice, "todos_delete", json!({ "id": 1 }), "403").await;
    assert!(
        !root
            .call("todos_delete", json!({ "id": 1 }))
            .await
            .unwrap()
            .is_error()
    );
    assert_fails(&alice, "todos_get", json!({ "id": 1 }), "404").await;
}

#[tokio::test]
async fn users_reach_only_their_own_items() {
    let (_, root) = with_items().await;

    assert_eq!(
        call(&root, "todos_list", json!({})).await,
        json!({ "items": [], "total": 0 })
    );
    assert_fails(&root, "todos_get", json!({ "id": 1 }), "404").await;
    assert_fails(
        &root,
        "todos_update",
        json!({ "id": 1, "title": "Mine" }),
        "404",
    )
    .await;
    let file = json!({ "filename": "a.txt", "base64": "aGk=" });
    assert_fails(
        &root,
        "todos_attach",
        json!({ "id": 1, "file": file }),
        "404",
    )
    .await;
}

#[tokio::test]
async fn the_list_comes_in_pages() {
    let (alice, _) = with_items().await;

    let item = json!({ "id": 3, "owner": "alice", "title": "Give 100%", "completed": false, "priority": "normal", "tags": [] });
    let page = call(&alice, "todos_list", json!({ "page": 2, "page_size": 2 })).await;
    assert_eq!(page, json!({ "items": [item], "total": 3 }));
    assert_fails(&alice, "todos_list", json!({ "page": 0 }), "422").await;
}

#[tokio::test]
async fn the_open_list_is_pinned_and_shaped() {
    let (alice, _) = with_items().await;

    let open = json!([{ "id": 1, "title": "Buy milk" }, { "id": 3, "title": "Give 100%" }]);
    assert_eq!(
        call(&alice, "todos_list_open", json!({})).await,
        json!({ "items": open, "total": 2 })
    );
    assert_fails(
        &alice,
        "todos_list_open",
        json!({ "completed": true }),
        "completed",
    )
    .await;
}

#[tokio::test]
async fn a_search_needs_text_and_takes_it_literally() {
    let (alice, _) = with_items().await;

    assert_eq!(
        call(&alice, "todos_search", json!({ "search": "BUY" })).await["total"],
        2
    );
    assert_eq!(
        call(&alice, "todos_search", json!({ "search": "%" })).await["total"],
        1
    );
    let refusal = alice.call("todos_search", json!({})).await.unwrap();
    assert!(refusal.is_error() && refusal.text().contains("`search`"));
}

#[tokio::test]
async fn a_title_has_1_to_200_characters() {
    let (alice, _) = with_items().await;

    call(&alice, "todos_create", json!({ "title": "é".repeat(200) })).await;
    for title in [String::new(), "é".repeat(201)] {
        assert_fails(&alice, "todos_create", json!({ "title": title }), "422").await;
        assert_fails(
            &alice,
            "todos_update",
            json!({ "id": 1, "title": title }),
            "422",
        )
        .await;
    }
}

#[tokio::test]
async fn a_file_arrives_as_its_bytes() {
    let (alice, _) = with_items().await;

    let file =
        json!({ "filename": "list.txt", "content_type": "text/plain", "base64": "bWlsaw==" });
    let attached = call(&alice, "todos_attach", json!({ "id": 1, "file": file })).await;
    assert_eq!(attached, json!({ "filename": "list.txt", "size": 4 }));

    let which = json!({ "id": 1, "attachment_id": 1 });
    let read = alice.call("todos_read_attachment", which).await.unwrap();
    assert_eq!(read.text(), "milk");
}
