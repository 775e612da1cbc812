use http::StatusCode;
use serde_json::{Value, json};

use super::{Api, call, document, options};
use crate::support::{Answer, Client, Pair, on_every_pair, serve};

on_every_pair!(one_yes_makes_one_call);

const PAYING: &str = "{/payments: {post: {operationId: pay, x-mcp: {confirm: true}}}}";
const ORDERING: &str = "
  /orders: {post: {operationId: order, x-mcp: {task: '/orders/{id}'}}}
  /orders/{id}: {get: {operationId: read}, delete: {operationId: remove}}";

async fn send(client: &Client, method: &str, params: Value) -> Answer {
    let abilities =
        json!({ "elicitation": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } });
    client.able(abilities, method, params).await
}

/// The call again, with this content in an accepted form.
async fn answered(client: &Client, content: Value) -> Value {
    let asked = send(client, "tools/call", json!({ "name": "pay" }))
        .await
        .result();
    let answers = json!({ "confirm": { "action": "accept", "content": content } });
    json!({ "name": "pay", "requestState": asked["requestState"], "inputResponses": answers })
}

fn yes() -> Value {
    json!({ "confirm": true })
}

async fn one_yes_makes_one_call(pair: Pair) {
    let api = Api::new();
    let server = pair.serve(api.mcp(document(PAYING).all())).await;
    let ann = server.as_user("ann");
    let accepted = answered(&ann, yes()).await;
    let five = [(); 5].map(|()| send(&ann, "tools/call", accepted.clone()));
    let answers = futures_util::future::join_all(five).await;
    assert_eq!(api.take(), ["POST /payments"]);
    assert_eq!(
        answers
            .iter()
            .filter(|answer| answer.body.contains("already sent"))
            .count(),
        4
    );
}

#[tokio::test]
async fn a_form_that_is_accepted_without_its_tick_is_no_yes() {
    let api = Api::new();
    let server = serve(api.mcp(document(PAYING).all())).await;
    let ann = server.as_user("ann");
    for content in [
        json!({}),
        json!({ "confirm": false }),
        json!({ "confirm": "true" }),
        Value::Null,
    ] {
        send(&ann, "tools/call", answered(&ann, content).await)
            .await
            .error_text();
    }
    assert_eq!(api.take(), [""; 0]);
}

#[tokio::test]
async fn a_yes_and_a_task_belong_to_their_forwarded_headers() {
    let api = Api::answering(|_| (StatusCode::ACCEPTED, [("location", "/orders/7")]));
    let tools = document(&format!(
        "{ORDERING}\n  /payments: {{post: {{operationId: pay, x-mcp: {{confirm: true}}}}}}"
    ));
    let server = serve(api.mcp(tools.all()).forward_header("x-tenant-id")).await;
    let [test, prod] =
        ["test", "prod"].map(|tenant| server.as_user("ann").header("x-tenant-id", tenant));
    let accepted = answered(&test, yes()).await;
    let task = json!({ "taskId": send(&test, "tools/call", json!({ "name": "order" })).await.result()["taskId"] });
    api.take();
    for (method, params) in [("tools/call", accepted), ("tasks/get", task)] {
        assert_eq!(send(&prod, method, params.clone()).await.fault().1, -32602);
        assert_eq!(api.take(), [""; 0]);
        let traced = test.header(
            "traceparent",
            "00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01",
        );
        send(&traced, method, params).await.result();
        assert_eq!(api.take().len(), 1);
    }
}

#[tokio::test]
async fn a_yes_does_not_follow_its_tool_to_another_route() {
    for other in [
        PAYING.replace("/payments", "/refunds"),
        PAYING.replace("post", "delete"),
    ] {
        let api = Api::new();
        let replica = |paths: &str| serve(api.mcp(document(paths).all()).state_key([7; 32]));
        let (before, after) = (replica(PAYING).await, replica(&other).await);
        let accepted = answered(&before.as_user("ann"), yes()).await;
        assert_eq!(
            send(&after.as_user("ann"), "tools/call", accepted)
                .await
                .fault()
                .1,
            -32602
        );
        assert_eq!(api.take(), [""; 0]);
    }
}

#[tokio::test]
async fn cancelling_needs_a_delete_that_is_published_or_named_and_a_task_that_works() {
    let only_order = || document(ORDERING).operation("order");
    let named = || only_order().tool("order", options(json!({})).task_cancel(true));
    for (tools, poll, is_deleted) in [
        (only_order(), StatusCode::OK, false),
        (only_order(), StatusCode::ACCEPTED, false),
        (
            document(&ORDERING.replace("task:", "task_cancel: true, task:")).operation("order"),
            StatusCode::ACCEPTED,
            false,
        ),
        (named(), StatusCode::OK, false),
        (named(), StatusCode::ACCEPTED, true),
        (document(ORDERING).all(), StatusCode::OK, false),
        (document(ORDERING).all(), StatusCode::ACCEPTED, true),
    ] {
        let api = Api::answering(move |head| match head.uri.path() {
            "/orders" => (StatusCode::ACCEPTED, [("location", "/orders/7")]),
            _ => (poll, [("etag", "1")]),
        });
        let server = serve(api.mcp(tools)).await;
        let ann = server.as_user("ann");
        let task = send(&ann, "tools/call", json!({ "name": "order" }))
            .await
            .result();
        send(&ann, "tasks/cancel", json!({ "taskId": task["taskId"] }))
            .await
            .result();
        assert_eq!(api.take().contains(&"DELETE /orders/7".into()), is_deleted);
    }
}

#[tokio::test]
async fn a_task_keeps_the_fields_that_its_call_asked_for() {
    let api = Api::answering(|head| {
        let status = if head.method == "POST" {
            StatusCode::ACCEPTED
        } else {
            StatusCode::OK
        };
        (
            status,
            [("location", "/orders/7")],
            axum::Json(json!({ "id": 7, "log": "long" })),
        )
    });
    let server = serve(api.mcp(document(ORDERING).all()).compact()).await;
    let ann = server.as_user("ann");
    let task = send(
        &ann,
        "tools/call",
        json!({ "name": "order", "arguments": { "_fields": ["id"] } }),
    )
    .await
    .result();
    let done = send(&ann, "tasks/get", json!({ "taskId": task["taskId"] }))
        .await
        .result();
    assert_eq!(done["result"]["content"][0]["text"], r#"{"id":7}"#);
}

#[tokio::test]
async fn a_post_is_destructive_unless_it_plainly_creates() {
    let tools = document(
        "
  /repos/{id}/delete: {post: {operationId: a, responses: {201: {description: Gone.}}}}
  /repos/{id}/merge: {post: {operationId: b}}
  /repos: {post: {operationId: c, responses: {201: {description: Made.}}}}
  /stars: {post: {operationId: addStar}}
  /pings: {post: {operationId: d}}
  /deploys/{id}/restore: {post: {operationId: restoreDeploy, responses: {201: {description: Live.}}}}
  /add-ons/{id}: {post: {operationId: updateAddOn}}
  /vms/{id}/terminate/: {post: {operationId: vms_terminate_create}}
  /tables/{id}: {post: {operationId: createOrReplaceTable}}
  /replicas: {post: {operationId: createReplicaSet}}",
    );
    let tools = tools
        .all()
        .tool("d", options(json!({ "destructive": false })));
    let app = Api::new().mcp(tools).confirm_destructive().build().unwrap();
    for (name, is_destructive) in [
        ("a", true),
        ("b", true),
        ("c", false),
        ("addStar", false),
        ("d", false),
        ("restoreDeploy", true),
        ("updateAddOn", true),
        ("vms_terminate_create", true),
        ("createOrReplaceTable", true),
        ("createReplicaSet", false),
    ] {
        let hints = &app.catalogue().tool(name).unwrap().to_json()["annotations"];
        assert_eq!(hints["destructiveHint"], is_destructive, "{name}");
        let arguments = if is_destructive {
            json!({ "id": "1" })
        } else {
            json!({})
        };
        assert_eq!(
            call(&app, "ann", name, arguments)
                .await
                .text()
                .contains("confirmation"),
            is_destructive
        );
    }
}
