use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering},
};

use axum::{
    Json,
    extract::{Path, Request},
    middleware::{Next, from_fn},
    response::{IntoResponse, Redirect},
};
use futures_util::future::join_all;
use http::{Method, StatusCode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{
    Content, Mcp, Router, ToolCall,
    routing::{get, post, put},
    tool,
};
use tower::limit::GlobalConcurrencyLimitLayer;
use tower_http::compression::CompressionLayer;

use crate::support::{Admin, Logs, Pair, User, on_every_pair};

on_every_pair!(
    a_tool_answers_as_the_route_does,
    concurrent_callers_keep_their_identities,
    a_panic_fails_one_call,
    an_unknown_tool_is_a_protocol_error_and_a_wrong_argument_a_tool_error,
    digits_are_never_rounded,
    redirects_are_reported_and_not_followed,
    a_compression_layer_leaves_results_readable,
    a_concurrency_limit_of_one_does_not_deadlock,
    a_handler_knows_which_tool_called_it,
    a_call_has_a_span_without_arguments_or_credentials,
    several_blocks_arrive_in_order,
    a_nested_api_is_reached_once_at_its_own_prefix,
);

#[derive(Deserialize, JsonSchema, Serialize)]
struct Seat {
    row: u64,
}

async fn book(
    _: Admin,
    Path(hall): Path<String>,
    Json(seat): Json<Seat>,
) -> Result<Json<Seat>, (StatusCode, Json<Value>)> {
    match (&*hall, seat.row) {
        ("attic", _) => Err((
            StatusCode::NOT_FOUND,
            Json(json!({ "detail": "no such hall" })),
        )),
        (_, 99) => Err((
            StatusCode::UNPROCESSABLE_ENTITY,
            Json(json!({ "detail": "row ends at 40" })),
        )),
        _ => Ok(Json(seat)),
    }
}

fn seats() -> Router {
    Router::new().route("/halls/{hall}", put(tool!("book", "Books a seat.", book)))
}

async fn a_tool_answers_as_the_route_does(pair: Pair) {
    let requests = Arc::new(AtomicUsize::new(0));
    let rate_limit = move |request: Request, next: Next| {
        let is_over = requests.fetch_add(1, Ordering::Relaxed) >= 10;
        async move {
            if is_over {
                (StatusCode::TOO_MANY_REQUESTS, "slow down").into_response()
            } else {
                next.run(request).await
            }
        }
    };
    let server = pair
        .serve(Mcp::new(seats().layer(from_fn(rate_limit))).allow_anonymous())
        .await;

    for (user, hall, row, status) in [
        ("root", "main", 3, 200),
        ("root", "main", 99, 422),
        ("wrong", "main", 3, 401),
        ("alice", "main", 3, 403),
        ("root", "attic", 3, 404),
        ("root", "main", 3, 429),
    ] {
        let client = server.as_user(user);
        let direct = client
            .at(&format!("/halls/{hall}"))
            .send(Method::PUT, json!({ "row": row }).to_string())
            .await;
        let called = client
            .call("book", json!({ "hall": hall, "row": row }))
            .await;
        assert_eq!(direct.status, status);
        if status == 200 {
            assert_eq!(
                (called.text(), called.structured()),
                (direct.body.clone(), direct.json())
            );
        } else {
            assert_eq!(
                called.error_text(),
                format!("HTTP {}\n{}", direct.status, direct.body)
            );
            assert_eq!(called.result().get("structuredContent"), None);
        }
    }
}

async fn concurrent_callers_keep_their_identities(pair: Pair) {
    async fn me(User(name): User) -> String {
        tokio::task::yield_now().await;
        name
    }
    let api = Router::new()
        .route("/me", get(tool!("me", "Who am I?", me)))
        .mcp_gate::<User>();
    let server = pair.serve(Mcp::new(api)).await;
    let client = server.client();

    let callers = (0..40).map(|number| {
        let client = client.header("authorization", &format!("Bearer user{number}"));
        async move {
            for _ in 0..5 {
                assert_eq!(
                    client.call("me", json!({})).await.text(),
                    format!("user{number}")
                );
            }
        }
    });
    join_all(callers).await;
}

async fn a_panic_fails_one_call(pair: Pair) {
    async fn divide(Path(by): Path<u32>) -> String {
        assert!(by > 0, "secret detail");
        (12 / by).to_string()
    }
    let server = pair
        .serve(
            Mcp::new(Router::new().route("/{by}", get(tool!("divide", "Divides.", divide))))
                .allow_anonymous(),
        )
        .await;
    let client = server.client();

    let failure = client.call("divide", json!({ "by": 0 })).await.error_text();
    assert!(
        failure.contains("outcome is unknown") && !failure.contains("secret"),
        "{failure}"
    );
    assert_eq!(client.call("divide", json!({ "by": 4 })).await.text(), "3");
}

async fn an_unknown_tool_is_a_protocol_error_and_a_wrong_argument_a_tool_error(pair: Pair) {
    let server = pair.serve(Mcp::new(seats()).allow_anonymous()).await;
    let client = server.as_user("root");

    let unknown = client.call("cancel", json!({ "hall": "main" })).await;
    assert_eq!(unknown.fault(), (200, -32602));
    assert!(unknown.body.contains("cancel. tools/list gives"));
    let missing = client.call("book", json!({ "hall": "main" })).await;
    assert!(missing.error_text().contains("`row`"));
    let refusal = client
        .call("book", json!({ "hall": "main", "row": 1, "aisle": true }))
        .await
        .error_text();
    assert!(
        refusal.contains("`aisle`") && refusal.contains("`row`"),
        "{refusal}"
    );
}

async fn digits_are_never_rounded(pair: Pair) {
    let echo = tool!("echo", "Echoes.", |Path(number): Path<u128>| async move {
        number.to_string()
    });
    let server = pair
        .serve(Mcp::new(Router::new().route("/{number}", get(echo))).allow_anonymous())
        .await;

    let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"echo","arguments":{"number":123456789012345678901234567}}}"#;
    assert_eq!(
        server.client().post(call).await.text(),
        "123456789012345678901234567"
    );
}

async fn redirects_are_reported_and_not_followed(pair: Pair) {
    let api = Router::new()
        .route(
            "/jobs/",
            post(tool!("start", "Starts a job.", || async {
                Redirect::to("/jobs/8")
            })),
        )
        .route(
            "/old",
            get(tool!("old", "Has moved.", || async {
                Redirect::temporary("/jobs/8")
            })),
        )
        .route("/jobs/8", get("followed"));
    let server = pair.serve(Mcp::new(api).allow_anonymous()).await;

    let started = server.client().call("start", json!({})).await;
    let moved = server.client().call("old", json!({})).await;
    assert!(started.text().starts_with("HTTP 303 See Other"));
    assert!(moved.error_text().starts_with("HTTP 307"));
    for answer in [started, moved] {
        assert_eq!(answer.result()["content"][1]["text"], "Location: /jobs/8");
    }
}

async fn a_compression_layer_leaves_results_readable(pair: Pair) {
    let report = tool!("report", "Reports.", || async { "figures ".repeat(500) });
    let server = pair
        .serve(
            Mcp::new(
                Router::new()
                    .route("/report", get(report))
                    .layer(CompressionLayer::new()),
            )
            .allow_anonymous(),
        )
        .await;
    let client = server.client().header("accept-encoding", "gzip");

    assert_eq!(
        client
            .at("/report")
            .open(Method::GET, &[], ().into())
            .await
            .headers()["content-encoding"],
        "gzip"
    );
    assert_eq!(
        client.call("report", json!({})).await.text(),
        "figures ".repeat(500)
    );
}

async fn a_concurrency_limit_of_one_does_not_deadlock(pair: Pair) {
    let server = pair
        .serve(Mcp::new(
            seats()
                .mcp_gate::<User>()
                .layer(GlobalConcurrencyLimitLayer::new(1)),
        ))
        .await;
    let client = server.as_user("root");

    for answer in
        join_all((0..4).map(|_| client.call("book", json!({ "hall": "main", "row": 1 })))).await
    {
        assert_eq!(answer.structured(), json!({ "row": 1 }));
    }
}

async fn a_handler_knows_which_tool_called_it(pair: Pair) {
    async fn source(call: Option<ToolCall>) -> String {
        call.as_ref().map_or("http", ToolCall::name).to_owned()
    }
    let server = pair
        .serve(
            Mcp::new(Router::new().route("/source", get(tool!("source", "Tells.", source))))
                .allow_anonymous(),
        )
        .await;

    assert_eq!(
        server.client().call("source", json!({})).await.text(),
        "source"
    );
    let forger = server.client().header("throughline-call", "source");
    assert_eq!(
        forger.at("/source").send(Method::GET, ()).await.body,
        "http"
    );
}

async fn a_call_has_a_span_without_arguments_or_credentials(pair: Pair) {
    let logs = Logs::capture();
    let access_log = |request: Request, next: Next| async {
        tracing::info!("inside the application");
        next.run(request).await
    };
    let server = pair
        .serve(Mcp::new(seats().layer(from_fn(access_log))).allow_anonymous())
        .await;

    server
        .as_user("private-token")
        .call("book", json!({ "hall": "private-hall", "row": 1 }))
        .await
        .error_text();

    let text = logs.text();
    let inside = text
        .lines()
        .find(|line| line.contains("inside the application"))
        .unwrap();
    for field in [
        "otel.name=tools/call book",
        r#"mcp.method.name="tools/call""#,
        r#"mcp.protocol.version="2026-07-28""#,
        r#"jsonrpc.request.id="1""#,
        r#"gen_ai.operation.name="execute_tool""#,
        r#"gen_ai.tool.name="book""#,
    ] {
        assert!(inside.contains(field), "{field} is not in {inside}");
    }
    assert!(text.contains(r#"error.type="tool_error""#), "{text}");
    assert!(!text.contains("private-"), "{text}");
}

async fn several_blocks_arrive_in_order(pair: Pair) {
    let mixed = tool!("mixed", "Mixes.", || async {
        Content::new()
            .text("A chart:")
            .image(b"GIF89a")
            .resource("sales://may", "text/csv", "a,b")
    });
    let server = pair
        .serve(Mcp::new(Router::new().route("/mixed", get(mixed))).allow_anonymous())
        .await;

    assert_eq!(
        server.client().call("mixed", json!({})).await.result()["content"],
        json!([
            { "type": "text", "text": "A chart:" },
            { "type": "image", "data": "R0lGODlh", "mimeType": "image/gif" },
            { "type": "resource", "resource": { "uri": "sales://may", "mimeType": "text/csv", "text": "a,b" } },
        ])
    );
}

async fn a_nested_api_is_reached_once_at_its_own_prefix(pair: Pair) {
    let cats = tool!(
        "cats",
        "Lists cats.",
        |axum::extract::OriginalUri(uri): axum::extract::OriginalUri| async move { uri.to_string() }
    );
    let api = Router::new().nest("/api", Router::new().route("/cats", get(cats)));
    let server = pair
        .serve(Mcp::new(api).path("/api/mcp").allow_anonymous())
        .await;

    assert_eq!(
        server
            .client()
            .at("/api/mcp")
            .call("cats", json!({}))
            .await
            .text(),
        "/api/cats"
    );
    assert_eq!(server.client().call("cats", json!({})).await.status, 404);
}
