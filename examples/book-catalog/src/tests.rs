//! The tools, through the test client: every layer and guard runs, and no socket is opened.

use sample_support::token_for;
use serde_json::{Value, json};
use throughline::testing::TestClient;

use crate::app;

/// An anonymous caller, alice and root.
fn callers() -> [TestClient; 3] {
    let app = app().unwrap();
    let signed_in = |name| app.test_client().bearer(token_for(name));
    [app.test_client(), signed_in("alice"), signed_in("root")]
}

#[tokio::test]
async fn the_route_layers_decide_each_callers_list() {
    let tools = ["books_search", "books_get", "books_add", "books_remove"];
    for (caller, count) in callers().iter().zip([2, 3, 4]) {
        let mut listed = caller.tool_names().await.unwrap();
        listed.sort_by_key(|name| tools.iter().position(|tool| tool == name));
        assert_eq!(listed, tools[..count]);
    }
}

#[tokio::test]
async fn anyone_finds_what_a_user_adds() {
    let [anonymous, alice, _] = callers();
    let book = json!({ "title": "Emma", "author": "Jane Austen" });

    let challenge = anonymous.call("books_add", book.clone()).await.unwrap_err();
    assert_eq!(challenge.status(), 401);
    let added = alice.call("books_add", book).await.unwrap();

    let found = anonymous
        .call("books_search", json!({ "query": "austen" }))
        .await
        .unwrap();
    let found: Value = serde_json::from_str(found.text()).unwrap();
    assert_eq!(found, json!([added.structured()]));
}

#[tokio::test]
async fn only_an_administrator_removes() {
    let [anonymous, alice, root] = callers();
    let first = || json!({ "id": 1 });

    assert!(
        alice
            .call("books_remove", first())
            .await
            .unwrap()
            .text()
            .contains("403")
    );
    assert!(!root.call("books_remove", first()).await.unwrap().is_error());
    assert!(
        anonymous
            .call("books_get", first())
            .await
            .unwrap()
            .text()
            .contains("404")
    );
}
