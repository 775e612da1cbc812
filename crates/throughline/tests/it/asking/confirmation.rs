use std::time::Duration;

use axum::{
    extract::{Path, Request},
    middleware::{Next, from_fn},
};
use http::{HeaderMap, StatusCode};
use serde_json::{Value, json};
use throughline::{
    Limits, Mcp, Principal, Router,
    routing::{delete, get},
    tool,
};

use super::{Deleted, action, call, files, gated, report, retry};
use crate::support::{Answer, Pair, User, on_every_pair, serve, user_of};

on_every_pair!(
    nothing_is_sent_until_the_user_accepts,
    a_refusal_or_a_client_that_cannot_be_asked_is_an_error,
    a_state_opens_only_for_its_own_call,
    an_answer_without_its_state_is_asked_for_again,
    a_caller_whom_a_guard_refuses_is_not_asked,
    replicas_with_one_key_finish_each_others_calls,
    a_stand_in_asks_too,
);

fn message(asked: &Answer) -> String {
    let result = asked.result();
    result["inputRequests"]["confirm"]["params"]["message"]
        .as_str()
        .unwrap()
        .to_owned()
}

async fn nothing_is_sent_until_the_user_accepts(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = server.as_user("alice");

    let asked = call(&alice, &report()).await;
    let request = &asked.result()["inputRequests"]["confirm"];
    assert_eq!(request["method"], "elicitation/create");
    assert_eq!(
        request["params"]["requestedSchema"],
        json!({ "type": "object", "properties": { "confirm": { "type": "boolean", "title": "Yes, run it" } }, "required": ["confirm"] })
    );
    assert_eq!(
        message(&asked),
        "Run delete_file (DELETE /files/{name})?\nname: \"report\""
    );
    assert_eq!(deleted.all(), []);

    let accepted = retry(&report(), &asked, action("accept"));
    assert_eq!(call(&alice, &accepted).await.text(), "deleted");
    let another = retry(&report(), &call(&alice, &report()).await, action("accept"));
    call(&alice, &another).await.text();
    let [first, another] = &deleted.all()[..] else {
        panic!("{:?}", deleted.all())
    };
    assert_ne!(first.1, another.1);
}

async fn a_refusal_or_a_client_that_cannot_be_asked_is_an_error(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = server.as_user("alice");

    for (given, verb) in [
        ("decline", "declined"),
        ("cancel", "cancelled"),
        ("Accept", "did not confirm"),
    ] {
        let asked = call(&alice, &report()).await;
        let answer = call(&alice, &retry(&report(), &asked, action(given))).await;
        assert_eq!(
            answer.error_text(),
            format!("The user {verb} this call. Nothing was sent.")
        );
    }
    for capabilities in [
        json!({}),
        json!({ "elicitation": { "url": {} }, "sampling": {} }),
    ] {
        let text = alice
            .able(capabilities, "tools/call", report())
            .await
            .error_text();
        assert!(
            text.contains("cannot be asked") && text.ends_with("Nothing was sent."),
            "{text}"
        );
    }
    assert_eq!(deleted.all(), []);
}

async fn a_state_opens_only_for_its_own_call(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = server.as_user("alice");
    let accepted = retry(&report(), &call(&alice, &report()).await, action("accept"));
    let state = accepted["requestState"].as_str().unwrap();
    let flipped = format!(
        "{}{}",
        if state.starts_with('A') { 'B' } else { 'A' },
        &state[1..]
    );

    let changes = [
        ("requestState", json!(flipped)),
        ("requestState", json!(format!("{state}AAAA"))),
        ("requestState", json!("")),
        ("arguments", json!({ "name": "payroll" })),
        ("arguments", json!({ "name": "report", "reason": "none" })),
        ("name", json!("shred_file")),
    ];
    for (key, value) in changes {
        let mut changed = accepted.clone();
        changed[key] = value;
        assert_eq!(call(&alice, &changed).await.fault().1, -32602, "{changed}");
    }
    assert_eq!(
        call(&server.as_user("bob"), &accepted).await.fault().1,
        -32602
    );
    assert_eq!(deleted.all(), []);
    assert_eq!(call(&alice, &accepted).await.text(), "deleted");
}

async fn an_answer_without_its_state_is_asked_for_again(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let alice = server.as_user("alice");

    let mut unasked = report();
    unasked["inputResponses"] = action("accept");
    let asked = call(&alice, &unasked).await;
    let unanswered = retry(
        &report(),
        &asked,
        json!({ "other": { "action": "accept" } }),
    );
    assert_eq!(
        call(&alice, &unanswered).await.result()["resultType"],
        "input_required"
    );
    assert_eq!(deleted.all(), []);
}

async fn a_caller_whom_a_guard_refuses_is_not_asked(pair: Pair) {
    let deleted = Deleted::default();
    let server = pair.serve(gated(&deleted)).await;
    let disk = json!({ "name": "delete_disk", "arguments": { "name": "sda" } });

    let text = call(&server.as_user("alice"), &disk).await.error_text();
    assert_eq!(text, "HTTP 403 Forbidden\nadministrators only");
    assert!(message(&call(&server.as_user("root"), &disk).await).contains("delete_disk"));

    let wrong = json!({ "name": "delete_file", "arguments": { "name": "a", "force": true } });
    assert!(
        call(&server.as_user("alice"), &wrong)
            .await
            .error_text()
            .contains("`force` is not an argument")
    );
    assert_eq!(deleted.all(), []);
}

async fn replicas_with_one_key_finish_each_others_calls(pair: Pair) {
    let deleted = Deleted::default();
    let key = "a secret that has thirty-two bytes";
    let first = pair.serve(gated(&deleted).state_key(key)).await;
    let second = pair.serve(gated(&deleted).state_key(key)).await;
    let accepted = retry(
        &report(),
        &call(&first.as_user("alice"), &report()).await,
        action("accept"),
    );

    for stranger in [
        gated(&deleted),
        gated(&deleted).state_key(key.to_uppercase()),
    ] {
        let stranger = pair.serve(stranger).await;
        assert_eq!(
            call(&stranger.as_user("alice"), &accepted).await.fault().1,
            -32602
        );
    }
    assert_eq!(deleted.all(), []);
    assert_eq!(
        call(&second.as_user("alice"), &accepted).await.text(),
        "deleted"
    );
}

async fn a_stand_in_asks_too(pair: Pair) {
    let deleted = Deleted::default();
    for (mcp, stand_in) in [
        (gated(&deleted).search_mode(), "call_write_tool"),
        (gated(&deleted).search_mode().compact(), "call_write_tool"),
    ] {
        let server = pair.serve(mcp).await;
        let (alice, before) = (server.as_user("alice"), deleted.all().len());
        let params = json!({ "name": stand_in, "arguments": report() });
        let asked = call(&alice, &params).await;
        assert!(message(&asked).starts_with("Run delete_file "));

        let mut other = retry(&params, &asked, action("accept"));
        other["arguments"]["name"] = "shred_file".into();
        assert!(
            call(&alice, &other)
                .await
                .error_text()
                .contains("was not issued")
        );
        assert_eq!(deleted.all().len(), before);
        assert_eq!(
            call(&alice, &retry(&params, &asked, action("accept")))
                .await
                .text(),
            "deleted"
        );
    }
}

#[tokio::test]
async fn an_expired_state_is_refused() {
    let deleted = Deleted::default();
    let server =
        serve(gated(&deleted).limits(Limits::default().answer_time(Duration::from_millis(1))))
            .await;
    let alice = server.as_user("alice");
    let accepted = retry(&report(), &call(&alice, &report()).await, action("accept"));
    tokio::time::sleep(Duration::from_millis(10)).await;

    let answer = call(&alice, &accepted).await.json();
    assert_eq!(
        answer["error"]["message"],
        "`requestState` has expired. Nothing was sent."
    );
    assert_eq!(deleted.all(), []);
}

#[tokio::test]
async fn an_argument_cannot_forge_the_message() {
    let server = serve(gated(&Deleted::default())).await;
    let name = "é \"x\"\nreason: \"harmless\"\u{2028}\u{202e}\u{200b}\u{85}\u{e0041}";
    let params = json!({ "name": "delete_file", "arguments": { "name": name, "reason": "a".repeat(2_500) } });

    let text = message(&call(&server.as_user("alice"), &params).await);
    let lines: Vec<_> = text.lines().skip(1).collect();
    let shown = format!(
        "reason (its last 502 characters are not shown): \"{}",
        "a".repeat(1_999)
    );
    assert_eq!(
        lines,
        [
            r#"name: "é \"x\"\nreason: \"harmless\"\u2028\u202e\u200b\u0085\udb40\udc41""#,
            &shown
        ]
    );
}

#[tokio::test]
async fn a_guard_that_reads_the_path_is_asked_about_the_real_one() {
    async fn own_only(
        Path(owner): Path<String>,
        headers: HeaderMap,
        request: Request,
        next: Next,
    ) -> Result<axum::response::Response, StatusCode> {
        if user_of(&headers) != Some(&owner) {
            return Err(StatusCode::NOT_FOUND);
        }
        Ok(next.run(request).await)
    }
    let handler = tool!(
        "close",
        "Closes an account.",
        async |_: Path<String>| "closed",
        confirm
    );
    let api = Router::new().route(
        "/accounts/{owner}",
        delete(handler).route_layer(from_fn(own_only)),
    );
    let server = serve(Mcp::new(api.mcp_gate::<User>())).await;
    let close = |owner| json!({ "name": "close", "arguments": { "owner": owner } });

    assert_eq!(
        call(&server.as_user("alice"), &close("bob"))
            .await
            .error_text(),
        "HTTP 404 Not Found"
    );
    assert!(message(&call(&server.as_user("alice"), &close("alice")).await).contains("alice"));
}

#[tokio::test]
async fn a_state_outlives_a_token_if_the_gate_names_the_caller() {
    async fn name_the_caller(mut request: Request, next: Next) -> axum::response::Response {
        let subject = user_of(request.headers())
            .and_then(|token| token.split('.').next())
            .map(Principal::new);
        if let Some(subject) = subject {
            request.extensions_mut().insert(subject);
        }
        next.run(request).await
    }
    let deleted = Deleted::default();
    let server = serve(Mcp::new(
        files(&deleted)
            .mcp_gate::<User>()
            .layer(from_fn(name_the_caller)),
    ))
    .await;
    let accepted = retry(
        &report(),
        &call(&server.as_user("alice.1"), &report()).await,
        action("accept"),
    );

    assert_eq!(
        call(&server.as_user("bob.1"), &accepted).await.fault().1,
        -32602
    );
    assert_eq!(
        call(&server.as_user("alice.2"), &accepted).await.text(),
        "deleted"
    );
}

#[tokio::test]
async fn confirm_destructive_asks_for_exactly_the_destructive_tools() {
    let api = Router::new()
        .route(
            "/a",
            get(tool!("read", "Reads.", async || "done")).post(tool!(
                "add",
                "Adds.",
                async || "done"
            )),
        )
        .route(
            "/b",
            delete(tool!("remove", "Removes.", async || "done")).post(tool!(
                "wipe",
                "Wipes.",
                async || "done",
                destructive
            )),
        )
        .route(
            "/c",
            delete(tool!("undo", "Undoes.", async || "done", confirm = false)),
        );
    let server = serve(Mcp::new(api).allow_anonymous().confirm_destructive()).await;

    let mut asked = Vec::new();
    for name in ["read", "add", "remove", "wipe", "undo"] {
        let result: Value = call(&server.client(), &json!({ "name": name }))
            .await
            .result();
        asked.extend((result["resultType"] == "input_required").then_some(name));
    }
    assert_eq!(asked, ["remove", "wipe"]);
}

#[test]
fn a_short_key_stops_the_start() {
    let error = gated(&Deleted::default())
        .state_key("short")
        .build()
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("`state_key` has 5 bytes; give it 32 or more"),
        "{error}"
    );
}

#[cfg(feature = "openapi")]
#[tokio::test]
async fn a_document_can_ask_for_confirmation() {
    let document = json!({ "openapi": "3.1.0", "paths": { "/cache": { "delete": { "operationId": "flush", "summary": "Flushes.", "x-mcp": { "confirm": true } } } } });
    let api = Router::new().route("/cache", delete(async || "flushed"));
    let tools = throughline::OpenApiTools::from_value(document).all();
    let server = serve(Mcp::new(api).openapi(tools).allow_anonymous()).await;
    let params = json!({ "name": "flush" });

    let accepted = retry(
        &params,
        &call(&server.client(), &params).await,
        action("accept"),
    );
    assert_eq!(call(&server.client(), &accepted).await.text(), "flushed");
}

#[cfg(feature = "hub")]
#[tokio::test]
async fn a_hub_method_can_ask_for_confirmation() {
    use throughline::mcp_tool;
    use throughline_signalr::{HubServer, hub};

    struct Room;

    #[hub(guard = User)]
    impl Room {
        /// Clears the room.
        #[mcp_tool(name = "clear", confirm)]
        async fn clear(&self, _: crate::support::Admin, keep: u32) -> u32 {
            keep
        }
    }
    let api = Router::new().hub("/room", HubServer::new(Room));
    let server = serve(Mcp::new(api.mcp_gate::<User>())).await;
    let params = json!({ "name": "clear", "arguments": { "keep": 3 } });

    assert!(
        call(&server.as_user("alice"), &params)
            .await
            .error_text()
            .contains("403")
    );
    let root = server.as_user("root");
    let accepted = retry(&params, &call(&root, &params).await, action("accept"));
    assert_eq!(call(&root, &accepted).await.text(), "3");
}

#[tokio::test]
async fn a_layer_that_judges_the_body_or_the_tool_call_sees_both() {
    async fn own_project(
        request: Request,
        next: Next,
    ) -> Result<axum::response::Response, StatusCode> {
        let (head, body) = request.into_parts();
        let body = axum::body::to_bytes(body, 100).await.unwrap();
        if body != "mine" || head.extensions.get::<throughline::ToolCall>().is_none() {
            return Err(StatusCode::FORBIDDEN);
        }
        Ok(next.run(Request::from_parts(head, body.into())).await)
    }
    let handler = tool!(
        "close",
        "Closes a project.",
        async |name: String| name,
        confirm
    );
    let api = Router::new().route(
        "/projects",
        delete(handler).route_layer(from_fn(own_project)),
    );
    let server = serve(Mcp::new(api).allow_anonymous()).await;
    let close = |name| json!({ "name": "close", "arguments": { "body": name } });

    assert_eq!(
        call(&server.client(), &close("other")).await.error_text(),
        "HTTP 403 Forbidden"
    );
    assert!(message(&call(&server.client(), &close("mine")).await).contains("mine"));
}
