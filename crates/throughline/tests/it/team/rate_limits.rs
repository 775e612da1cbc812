use serde_json::json;
use throughline::{Mcp, OpenApiTools};

use super::{Requests, SHOP, Trail, api, shop, with_tasks};
use crate::support::{Pair, on_every_pair, serve};

on_every_pair!(a_caller_past_its_limit_is_told_when_to_try_again);

async fn a_caller_past_its_limit_is_told_when_to_try_again(pair: Pair) {
    let (trail, requests) = (Trail::default(), Requests::default());
    let mcp = shop(&requests).search_mode().calls_per_minute(3);
    let server = pair.serve(trail.of(mcp)).await;
    let root = server.as_user("root+write");
    let start = json!({ "name": "call_write_tool", "arguments": { "name": "startExport" } });
    let started = with_tasks(&root, "tools/call", start).await;
    let task = json!({ "taskId": started.result()["taskId"] });
    let completion = json!({
        "ref": { "type": "ref/prompt", "name": "readLedger" },
        "argument": { "name": "region", "value": "" },
    });
    let others = [("tasks/get", task), ("completion/complete", completion)];
    for (method, params) in others.clone() {
        with_tasks(&root, method, params).await.result();
    }
    requests.take();
    trail.take();

    // Another token of the same subject has the same limit.
    let list_pets = json!({ "name": "listPets" });
    let refusal = server
        .as_user("root")
        .call("call_write_tool", list_pets.clone())
        .await;
    assert!(
        refusal.error_text().contains("try again in "),
        "{refusal:?}"
    );
    assert_eq!(trail.only(), "root listPets rate_limited null");
    for (method, params) in others {
        let refusal = with_tasks(&root, method, params).await.json();
        let seconds = refusal["error"]["data"]["retryAfterSeconds"].as_u64();
        assert!(matches!(seconds, Some(1..=20)), "{refusal}");
    }
    assert!(requests.take().is_empty());
    root.tool_names().await;
    server
        .as_user("ann")
        .call("call_write_tool", list_pets)
        .await
        .text();
}

#[tokio::test]
async fn with_no_subject_a_caller_is_known_by_checked_credentials_or_else_its_address() {
    let gated = Mcp::new(api(&Requests::default()).mcp_gate::<crate::support::User>());
    let open = Mcp::new(api(&Requests::default())).allow_anonymous();
    for (mcp, is_told_apart) in [(gated, true), (open, false)] {
        let mcp = mcp.openapi(OpenApiTools::from_text(SHOP).all());
        let server = serve(mcp.calls_per_minute(1)).await;
        // Each client has a connection, and so a port, of its own.
        let is_refused = async |token| {
            server
                .as_user(token)
                .call("listPets", json!({}))
                .await
                .result()["isError"]
                == true
        };
        assert_eq!(
            [
                is_refused("a").await,
                is_refused("a").await,
                is_refused("b").await
            ],
            [false, true, !is_told_apart]
        );
    }
}

#[test]
fn a_limit_of_zero_is_a_mistake() {
    let built = shop(&Requests::default()).calls_per_minute(0).build();
    assert!(
        built
            .unwrap_err()
            .to_string()
            .contains("`calls_per_minute`")
    );
}

#[tokio::test]
async fn a_reload_keeps_the_count_unless_it_changes_the_limit() {
    let limited = |calls| shop(&Requests::default()).calls_per_minute(calls);
    let app = limited(1).reloadable().build().unwrap();
    let ann = app.test_client().bearer("ann");
    for (calls, is_refused) in [(1, false), (1, true), (2, false)] {
        app.reload(limited(calls)).unwrap();
        let result = ann.call("listPets", json!({})).await.unwrap();
        assert_eq!(result.is_error(), is_refused);
    }
}
