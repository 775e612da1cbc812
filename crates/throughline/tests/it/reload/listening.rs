//! `subscriptions/listen`, and the legacy GET stream.

use std::time::Duration;

use axum::body::Body;
use futures_util::{StreamExt, stream::BoxStream};
use http::Method;
use serde_json::{Value, json};
use throughline::{Anonymous, Limits, Visibility};

use super::{messages, only};
use crate::support::{Client, Pair, on_every_pair};

on_every_pair!(
    only_a_list_that_changed_and_was_asked_for_is_reported,
    a_change_that_a_caller_cannot_see_is_not_reported,
    a_legacy_client_is_told_on_a_get_stream,
    a_server_that_cannot_reload_offers_none_of_it,
    a_server_that_does_not_announce_it_still_serves_a_subscription,
    listeners_are_bounded_in_number_and_in_time,
    a_malformed_subscription_is_refused,
);

const LISTEN: &str = "subscriptions/listen";
const TOOLS: &str = "notifications/tools/list_changed";
const PROMPTS: &str = "notifications/prompts/list_changed";

fn meta() -> Value {
    json!({ "io.modelcontextprotocol/subscriptionId": 1 })
}

fn everything() -> Value {
    json!({ "toolsListChanged": true, "resourcesListChanged": true, "promptsListChanged": true })
}

struct Subscription(BoxStream<'static, Value>);

impl Subscription {
    async fn open(client: &Client, filter: Value) -> Self {
        let mut asked = filter.clone();
        asked["resourceSubscriptions"] = json!(["file:///unsupported"]);
        let response = client.open_modern(LISTEN, json!({ "notifications": asked }));
        let mut stream = messages(response.await);
        let params = json!({ "_meta": meta(), "notifications": filter });
        let acknowledged = json!({ "jsonrpc": "2.0", "method": "notifications/subscriptions/acknowledged", "params": params });
        assert_eq!(stream.next().await, Some(acknowledged));
        Self(stream)
    }

    async fn expect(&mut self, method: &str) {
        let notification =
            json!({ "jsonrpc": "2.0", "method": method, "params": { "_meta": meta() } });
        assert_eq!(self.0.next().await, Some(notification));
    }

    async fn expect_end(self) {
        let result = json!({ "resultType": "complete", "_meta": meta() });
        let rest: Vec<_> = self.0.collect().await;
        assert_eq!(
            rest,
            [json!({ "jsonrpc": "2.0", "id": 1, "result": result })]
        );
    }
}

async fn only_a_list_that_changed_and_was_asked_for_is_reported(pair: Pair) {
    // The tool that is added comes on the second page.
    let paged = |names| only(names).page_size(1);
    let server = pair.serve(paged(&["wait"]).reloadable()).await;
    let alice = server.as_user("alice");
    let found = alice.modern("server/discover", json!({})).await.result();
    assert_eq!(
        found["capabilities"],
        json!({ "tools": { "listChanged": true } })
    );
    let mut all = Subscription::open(&alice, everything()).await;
    let mut prompts = Subscription::open(&alice, json!({ "promptsListChanged": true })).await;

    pair.reload(&server, paged(&["wait", "motto"]));
    all.expect("notifications/resources/list_changed").await;
    pair.reload(&server, paged(&["wait", "motto", "zebra"]));
    all.expect(TOOLS).await;
    pair.reload(&server, paged(&["wait", "motto", "zebra", "greeting"]));
    all.expect(PROMPTS).await;
    prompts.expect(PROMPTS).await;

    server.app.end_subscriptions();
    let late = alice.modern(LISTEN, json!({ "notifications": everything() }));
    assert_eq!(late.await.fault(), (503, -32603));
    let stopping = server.shut_down();
    all.expect_end().await;
    prompts.expect_end().await;
    stopping.await.unwrap();
}

async fn a_change_that_a_caller_cannot_see_is_not_reported(pair: Pair) {
    let mcp = |names| only(names).visibility(Visibility::Authorized);
    let server = pair.serve(mcp(&["wait"]).reloadable()).await;
    let mut alice = Subscription::open(&server.as_user("alice"), everything()).await;
    let mut root = Subscription::open(&server.as_user("root"), everything()).await;

    pair.reload(&server, mcp(&["wait", "secret"]));
    root.expect(TOOLS).await;
    pair.reload(&server, mcp(&["wait", "secret", "greeting"]));
    alice.expect(PROMPTS).await;
}

async fn a_legacy_client_is_told_on_a_get_stream(pair: Pair) {
    let server = pair.serve(only(&["wait"]).reloadable()).await;
    let alice = server.as_user("alice");
    let info = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info });
    let begun = alice.legacy("initialize", params).await.result();
    assert_eq!(
        begun["capabilities"],
        json!({ "tools": { "listChanged": true } })
    );
    let modern = alice.header("mcp-protocol-version", "2026-07-28");
    let deaf = alice.header("accept", "application/json");
    for (client, status) in [(server.client(), 401), (modern, 405), (deaf, 405)] {
        assert_eq!(client.send(Method::GET, "").await.status, status);
    }

    let mut stream = messages(alice.open(Method::GET, &[], Body::empty()).await);
    // It was offered no prompts, so it hears nothing of them.
    pair.reload(&server, only(&["zebra", "greeting"]));
    let notification = json!({ "jsonrpc": "2.0", "method": TOOLS, "params": {} });
    assert_eq!(stream.next().await, Some(notification));
    server.app.end_subscriptions();
    assert_eq!(stream.next().await, None);
}

async fn a_server_that_cannot_reload_offers_none_of_it(pair: Pair) {
    let server = pair.serve(only(&["wait"])).await;
    let alice = server.as_user("alice");
    let found = alice.modern("server/discover", json!({})).await.result();
    assert_eq!(found["capabilities"], json!({ "tools": {} }));
    let refused = alice.modern(LISTEN, json!({ "notifications": everything() }));
    assert_eq!(refused.await.fault(), (404, -32601));
    assert_eq!(alice.send(Method::GET, "").await.status, 405);
}

async fn a_server_that_does_not_announce_it_still_serves_a_subscription(pair: Pair) {
    let server = pair
        .serve(only(&["wait"]).reloadable().list_changed(false))
        .await;
    let alice = server.as_user("alice");
    let mut subscription = Subscription::open(&alice, everything()).await;
    pair.reload(&server, only(&["zebra"]).list_changed(false));
    subscription.expect(TOOLS).await;
    let found = alice.modern("server/discover", json!({})).await.result();
    assert_eq!(found["capabilities"], json!({ "tools": {} }));
    assert_eq!(alice.send(Method::GET, "").await.status, 405);
}

async fn listeners_are_bounded_in_number_and_in_time(pair: Pair) {
    let limits = Limits::default().listeners(2);
    let mcp = |limits| {
        only(&["wait"])
            .anonymous(Anonymous::Discovery)
            .limits(limits)
    };
    let server = pair.serve(mcp(limits.clone()).reloadable()).await;
    let (guest, alice) = (server.client(), server.as_user("alice"));
    let params = json!({ "notifications": everything() });
    let _guest = Subscription::open(&guest, everything()).await;
    assert_eq!(guest.modern(LISTEN, params.clone()).await.status, 503);
    let second = Subscription::open(&alice, everything()).await;

    pair.reload(&server, mcp(limits.listen_time(Duration::from_millis(50))));
    assert_eq!(alice.modern(LISTEN, params.clone()).await.status, 503);
    // A client that hangs up frees its place, and the next one's time runs out.
    drop(second);
    for _ in 0..1_000 {
        let answer = alice.modern(LISTEN, params.clone()).await;
        if answer.status == 200 {
            return assert_eq!(answer.result()["_meta"], meta());
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the place was never freed");
}

async fn a_malformed_subscription_is_refused(pair: Pair) {
    let server = pair.serve(only(&["wait"]).reloadable()).await;
    let alice = server.as_user("alice");
    for filter in [json!(null), json!([]), json!({ "toolsListChanged": "yes" })] {
        let answer = alice
            .modern(LISTEN, json!({ "notifications": filter }))
            .await;
        assert_eq!(answer.fault().1, -32602);
    }
    let params = json!({ "notifications": everything() });
    assert_eq!(alice.legacy(LISTEN, params.clone()).await.fault().1, -32601);
    let deaf = alice.header("accept", "application/json");
    assert_eq!(deaf.modern(LISTEN, params).await.status, 406);
}

#[cfg(feature = "rmcp")]
#[tokio::test]
async fn a_session_of_the_sdk_is_told_and_is_served_the_new_tools() {
    let mcp = |names| only(names).rmcp_config(|config| config.with_legacy_session_mode(true));
    let server = Pair::default().serve(mcp(&["wait"]).reloadable()).await;
    let alice = server.as_user("alice");
    let info = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": info });
    let begun = alice.legacy("initialize", params).await;
    let alice = alice.header("mcp-session-id", begun.header("mcp-session-id").unwrap());
    let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    alice.post(initialized).await;
    let mut stream = messages(alice.open(Method::GET, &[], Body::empty()).await);

    let hiding = mcp(&["zebra", "secret"]).visibility(Visibility::Authorized);
    server.app.reload(hiding).unwrap();
    assert_eq!(stream.next().await.unwrap()["method"], TOOLS);
    assert_eq!(
        alice.legacy("tools/list", json!({})).await.tool_names(),
        ["zebra"]
    );
    let called = alice.legacy("tools/call", json!({ "name": "zebra" })).await;
    assert_eq!(called.text(), "new");
    server.app.end_subscriptions();
    assert_eq!(stream.next().await, None);
}
