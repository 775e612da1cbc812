//! Before 2026-07-28, a question is a request on the stream of the call.

use std::time::Duration;

use axum::body::Body;
use futures_util::{StreamExt, stream::BoxStream};
use http::Method;
use serde_json::{Value, json};
use throughline::Limits;

use super::{
    Deleted, gated,
    questions::{asking, word},
    report,
};
use crate::support::{Client, Pair, on_every_pair};

on_every_pair!(
    a_call_waits_for_its_own_callers_answer,
    a_yes_that_comes_after_the_call_was_cancelled_sends_nothing,
    a_client_that_declared_no_elicitation_is_not_asked,
    an_error_a_refusal_or_silence_sends_nothing,
    each_round_of_questions_goes_on_one_stream,
);

struct Call(BoxStream<'static, Value>);

impl Call {
    async fn begin(client: &Client, params: Value) -> Self {
        let message =
            json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params });
        let response = client
            .open(Method::POST, &[], message.to_string().into())
            .await;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let events = sse_stream::SseStream::new(Body::new(response.into_body()));
        let messages =
            events.filter_map(async |event| serde_json::from_str(&event.unwrap().data?).ok());
        Self(messages.boxed())
    }

    async fn next(&mut self) -> Value {
        self.0.next().await.unwrap()
    }

    /// Answers the next request, and gives it. `key` is `result` or `error`.
    async fn answer(&mut self, client: &Client, key: &str, value: Value) -> Value {
        let request = self.next().await;
        assert_eq!(request["method"], "elicitation/create", "{request}");
        let response = json!({ "jsonrpc": "2.0", "id": request["id"], key: value });
        assert_eq!(client.post(response).await.status, 202);
        request
    }

    async fn text(&mut self) -> (bool, String) {
        let reply = self.next().await;
        assert_eq!(reply["id"], 7, "{reply}");
        assert_eq!(self.0.next().await, None);
        let result = &reply["result"];
        (
            result["isError"] == true,
            result["content"][0]["text"].as_str().unwrap().to_owned(),
        )
    }
}

async fn begin(client: &Client, capabilities: Value) -> Client {
    let info = json!({ "name": "test", "version": "1" });
    let params = json!({ "protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": info });
    let answer = client.legacy("initialize", params).await;
    let client = client.header("mcp-session-id", answer.header("mcp-session-id").unwrap());
    let client = client.header("mcp-protocol-version", "2025-11-25");
    client
        .post(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }))
        .await;
    client
}

async fn a_call_waits_for_its_own_callers_answer(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = begin(&server.as_user("alice"), json!({ "elicitation": {} })).await;

    let mut call = Call::begin(&alice, report()).await;
    let request = call
        .answer(
            &alice.header("authorization", "Bearer bob"),
            "result",
            json!({ "action": "decline" }),
        )
        .await;
    assert_eq!(deleted.all(), []);
    alice
        .post(json!({ "jsonrpc": "2.0", "id": request["id"], "result": { "action": "accept", "content": { "confirm": true } } }))
        .await;
    assert_eq!(call.text().await, (false, "deleted".into()));
}

async fn a_yes_that_comes_after_the_call_was_cancelled_sends_nothing(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = server.as_user("alice");
    let session = async || begin(&alice, json!({ "elicitation": {} })).await;
    let (own, other) = (session().await, session().await);
    let cancellation = json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 7 } });
    for (canceller, deletions) in [(&own, 0), (&other, 1)] {
        let mut call = Call::begin(&own, report()).await;
        let question = call.0.next().await.unwrap();
        canceller.post(&cancellation).await;
        let yes = json!({ "action": "accept", "content": { "confirm": true } });
        own.post(json!({ "jsonrpc": "2.0", "id": question["id"], "result": yes }))
            .await;
        call.0.count().await;
        assert_eq!(deleted.all().len(), deletions);
    }
}

async fn a_client_that_declared_no_elicitation_is_not_asked(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let unable = begin(&server.as_user("alice"), json!({ "roots": {} })).await;
    let able = begin(&server.as_user("alice"), json!({ "elicitation": {} })).await;

    for client in [unable, able.header("accept", "application/json")] {
        assert!(
            client
                .legacy("tools/call", report())
                .await
                .error_text()
                .contains("cannot be asked")
        );
    }
    if !pair.is_rmcp {
        let batch =
            json!([{ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": report() }]);
        assert_eq!(able.post(batch).await.json()[0]["result"]["isError"], true);
    }
    assert_eq!(deleted.all(), []);
}

async fn an_error_a_refusal_or_silence_sends_nothing(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = server.as_user("alice");
    let cases = [
        (
            "result",
            json!({ "action": "decline" }),
            "The user declined this call. Nothing was sent.",
        ),
        (
            "error",
            json!({ "code": -32601, "message": "no" }),
            "This needs the user's confirmation, but this client cannot be asked. Nothing was sent.",
        ),
    ];
    for (key, value, expected) in cases {
        let mut call = Call::begin(&alice, report()).await;
        call.answer(&alice, key, value).await;
        assert_eq!(call.text().await, (true, expected.into()));
    }

    let limits = Limits::default().answer_time(Duration::from_millis(200));
    let impatient = pair.serve(gated(&deleted).limits(limits)).await;
    let mut call = Call::begin(&impatient.as_user("alice"), report()).await;
    let request = call.next().await;
    assert_eq!(call.next().await["params"]["requestId"], request["id"]);
    assert!(call.text().await.1.contains("no answer came within 200ms"));
    assert_eq!(deleted.all(), []);
}

async fn each_round_of_questions_goes_on_one_stream(pair: Pair) {
    let server = pair.serve(asking()).await;
    let client = begin(&server.client(), json!({ "elicitation": {} })).await;
    for meta in [json!({}), json!({ "progressToken": 1 })] {
        let mut call = Call::begin(&client, json!({ "name": "confirmed", "_meta": meta })).await;
        for answer in [
            json!({ "action": "accept", "content": { "confirm": true } }),
            word("a"),
            word("b"),
        ] {
            call.answer(&client, "result", answer).await;
        }
        assert_eq!(call.text().await, (false, "a b".into()));
    }
}

#[cfg(feature = "rmcp")]
#[tokio::test]
async fn an_sdk_session_remembers_what_its_client_can_do() {
    let deleted = Deleted::default();
    let mcp = gated(&deleted).rmcp_config(|config| config.with_legacy_session_mode(true));
    let server = crate::support::serve(mcp).await;
    let unable = begin(&server.as_user("alice"), json!({})).await;
    assert!(
        unable
            .legacy("tools/call", report())
            .await
            .error_text()
            .contains("cannot be asked")
    );

    let able = begin(&server.as_user("alice"), json!({ "elicitation": {} })).await;
    let mut call = Call::begin(&able, report()).await;
    call.answer(
        &able,
        "result",
        json!({ "action": "accept", "content": { "confirm": true } }),
    )
    .await;
    assert_eq!(call.text().await, (false, "deleted".into()));
}
