//! What a reload changes, and what it keeps.

use serde_json::json;
use throughline::{Limits, Mcp, Router};

use super::{barrier, only, with};
use crate::support::{Pair, on_every_pair, serve};

on_every_pair!(
    a_running_call_finishes_and_still_counts,
    a_list_that_is_emptied_is_still_served,
);

async fn a_running_call_finishes_and_still_counts(pair: Pair) {
    let (barrier, limits) = (barrier(), Limits::default().calls_in_flight(1));
    let first = with(&["wait"], &barrier).limits(limits.clone());
    let server = pair.serve(first.reloadable()).await;
    let alice = server.as_user("alice");

    let meanwhile = async {
        barrier.arrived.notified().await;
        pair.reload(&server, only(&["zebra"]).limits(limits));
        assert_eq!(alice.tool_names().await, ["zebra"]);
        assert_eq!(alice.call("wait", json!({})).await.fault().1, -32602);
        let refusal = alice.call("zebra", json!({})).await.error_text();
        assert!(refusal.contains("busy"), "{refusal}");
        barrier.released.add_permits(1);
    };
    let (finished, ()) = tokio::join!(alice.call("wait", json!({})), meanwhile);
    assert_eq!(finished.text(), "released");
    assert_eq!(alice.call("zebra", json!({})).await.text(), "new");
}

async fn a_list_that_is_emptied_is_still_served(pair: Pair) {
    let server = pair.serve(only(&["zebra", "greeting"]).reloadable()).await;
    pair.reload(&server, only(&["zebra"]));
    let alice = server.as_user("alice");
    let listed = alice.modern("prompts/list", json!({})).await;
    assert_eq!(listed.result()["prompts"], json!([]));
}

#[tokio::test]
async fn a_mistake_changes_nothing() {
    let app = only(&["wait"]).reloadable().build().unwrap();
    let error = app.reload(Mcp::new(Router::new())).unwrap_err();
    assert!(error.to_string().contains("nothing guards"), "{error}");
    let client = app.test_client().bearer("alice");
    assert_eq!(client.tool_names().await.unwrap(), ["wait"]);

    app.reload(only(&["zebra"])).unwrap();
    assert_eq!(client.tool_names().await.unwrap(), ["zebra"]);
    assert_eq!(app.clone().catalogue().tools()[0].name(), "zebra");

    let fixed = only(&["wait"]).build().unwrap();
    let error = fixed.reload(only(&["zebra"])).unwrap_err();
    assert!(error.to_string().contains("Mcp::reloadable"), "{error}");
}

#[tokio::test]
async fn a_new_gate_is_not_trusted_for_the_old_ones_sake() {
    let server = serve(only(&["zebra"]).reloadable()).await;
    let alice = server.as_user("alice");
    assert_eq!(alice.tool_names().await, ["zebra"]);
    let open = Mcp::new(Router::new().mcp_gate::<()>());
    server.app.reload(open).unwrap();
    assert_eq!(alice.modern("tools/list", json!({})).await.status, 503);
}

#[cfg(feature = "seal")]
mod confirmations {
    use futures_util::StreamExt;
    use http::Method;

    use super::{super::messages, Pair, json, on_every_pair, only};

    on_every_pair!(
        a_confirmation_outlives_a_reload,
        a_legacy_question_outlives_a_reload
    );

    async fn a_confirmation_outlives_a_reload(pair: Pair) {
        let mcp = || only(&["purge"]).confirm_destructive();
        let server = pair.serve(mcp().reloadable()).await;
        let alice = server.as_user("alice");
        let call = async |params| {
            let capabilities = json!({ "elicitation": {} });
            alice.able(capabilities, "tools/call", params).await
        };
        let asked = call(json!({ "name": "purge" })).await.result();
        let answer = json!({ "confirm": { "action": "accept", "content": { "confirm": true } } });
        let again = json!({ "name": "purge", "requestState": asked["requestState"], "inputResponses": answer });

        pair.reload(&server, mcp());
        assert_eq!(call(again.clone()).await.text(), "purged");
        pair.reload(&server, mcp().state_key([7; 32]));
        assert_eq!(call(again).await.fault().1, -32602);
    }

    async fn a_legacy_question_outlives_a_reload(pair: Pair) {
        let server = pair.serve(only(&["purge"]).reloadable()).await;
        let alice = server.as_user("alice");
        let info = json!({ "name": "test", "version": "1" });
        let params = json!({ "protocolVersion": "2025-11-25", "capabilities": { "elicitation": {} }, "clientInfo": info });
        let begun = alice.legacy("initialize", params).await;
        let alice = alice.header("mcp-session-id", begun.header("mcp-session-id").unwrap());
        let alice = alice.header("mcp-protocol-version", "2025-11-25");

        // The client began before any tool needed a confirmation.
        pair.reload(&server, only(&["purge"]).confirm_destructive());
        let call = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": { "name": "purge" } });
        let mut call = messages(alice.open(Method::POST, &[], call.to_string().into()).await);
        let question = call.next().await.unwrap();
        pair.reload(&server, only(&["zebra"]));
        let answer = json!({ "jsonrpc": "2.0", "id": question["id"], "result": { "action": "accept", "content": { "confirm": true } } });
        assert_eq!(alice.post(answer).await.status, 202);
        let reply = call.next().await.unwrap();
        assert_eq!(reply["result"]["content"][0]["text"], "purged", "{reply}");
    }
}
