use axum::{
    extract::{Path, Request},
    middleware::{Next, from_fn, map_request},
};
use http::Method;
use serde_json::{Value, json};
use throughline::{Router, mcp_tool, routing::get};
use throughline_signalr::{HubServer, hub};

use super::fixture::{Diary, Live, Room, publish};
use crate::support::{Pair, Server, on_every_pair, require_user};

on_every_pair!(
    each_caller_fares_as_a_live_client_and_is_listed_what_works,
    a_listing_runs_no_hook_and_no_method,
    middleware_guards_tool_calls_and_sees_a_browsers_token,
    a_wrapping_layer_sees_a_browsers_token_as_a_header,
    a_path_argument_cannot_reach_another_hub,
    only_a_tool_call_gets_an_in_memory_connection,
);

/// A result, or the status of the guard that refused.
type Outcome = Result<Value, u16>;

fn status_in(text: &str) -> u16 {
    let found = [401, 403]
        .into_iter()
        .find(|status| text.contains(&status.to_string()));
    found.unwrap_or_else(|| panic!("no refusal: {text}"))
}

async fn live(server: &Server, token: &str, tool: &str, arguments: &Value) -> Outcome {
    let (hub, method) = tool.split_once('_').unwrap();
    let arguments = arguments.as_object().unwrap().values().cloned().collect();
    let completion = Live::connect(server, hub, token)
        .await?
        .call(method, arguments)
        .await;
    match completion["error"].as_str() {
        Some(error) => Err(status_in(error)),
        None => Ok(completion["result"].clone()),
    }
}

async fn each_caller_fares_as_a_live_client_and_is_listed_what_works(pair: Pair) {
    let server = pair.serve(Room::new().mcp()).await;
    let calls = [
        ("room_add", json!({ "a": 1, "b": 2 })),
        ("room_say", json!({ "text": "hi" })),
        ("room_clear", json!({})),
        ("ops_status", json!({})),
    ];
    for (token, refusals) in [
        ("", [None, Some(401), Some(401), Some(401)]),
        ("alice", [None, None, Some(403), Some(403)]),
        ("root", [None; 4]),
    ] {
        let client = match token {
            "" => server.client(),
            token => server.as_user(token),
        };
        let listed = client.tool_names().await;
        for ((tool, arguments), refusal) in calls.iter().zip(refusals) {
            let answer = client.call(tool, arguments.clone()).await;
            let outcome: Outcome = if answer.status != 200 {
                Err(answer.status.as_u16())
            } else if answer.result()["isError"] == true {
                Err(status_in(&answer.error_text()))
            } else {
                Ok(answer.text().parse().unwrap())
            };
            assert_eq!(
                outcome,
                live(&server, token, tool, arguments).await,
                "{token} {tool}"
            );
            assert_eq!(outcome.err(), refusal, "{token} {tool}");
            assert_eq!(
                listed.iter().any(|name| name == tool),
                refusal.is_none(),
                "{token} {tool}"
            );
        }
    }
}

async fn a_listing_runs_no_hook_and_no_method(pair: Pair) {
    let room = Room::new();
    let server = pair.serve(room.mcp()).await;
    assert!(
        server
            .as_user("root")
            .tool_names()
            .await
            .contains(&"room_clear".into())
    );
    assert!(room.diary.take().is_empty());
}

async fn middleware_guards_tool_calls_and_sees_a_browsers_token(pair: Pair) {
    let (room, uris) = (Room::new(), Diary::default());
    let seen = uris.clone();
    let router = (room.router.clone())
        .route("/private", get("private"))
        .layer(from_fn(require_user))
        .layer_calls_only(from_fn(move |request: Request, next: Next| {
            seen.note(format!("{} {}", request.method(), request.uri()));
            next.run(request)
        }));
    let server = pair.serve(publish(router)).await;
    let one = json!({ "a": 1 });

    assert!(server.client().tool_names().await.is_empty());
    assert_eq!(
        server.client().call("room_add", one.clone()).await.status,
        401
    );
    assert_eq!(Live::connect(&server, "room", "").await.err(), Some(401));
    assert!(room.diary.take().is_empty());

    uris.take();
    assert_eq!(
        server.as_user("alice").call("room_add", one).await.text(),
        "2"
    );
    assert!(Live::connect(&server, "ops", "root").await.is_ok());
    assert_eq!(uris.take(), ["POST /hubs/room", "GET /hubs/ops"]);
    let elsewhere = server.client().at("/private?access_token=alice");
    assert_eq!(elsewhere.send(Method::GET, "").await.status, 401);
}

async fn a_wrapping_layer_sees_a_browsers_token_as_a_header(pair: Pair) {
    let (room, requests) = (Room::new(), Diary::default());
    let seen = requests.clone();
    let note = map_request(move |request: Request| {
        let token = request.headers().get("authorization");
        seen.note(format!("{} {token:?}", request.uri()));
        async { request }
    });
    let server = pair.serve(room.mcp().wrap(note)).await;
    assert!(Live::connect(&server, "ops", "root").await.is_ok());
    assert_eq!(requests.take(), ["/hubs/ops Some(Sensitive)"]);
}

struct TeamHub;

#[hub]
impl TeamHub {
    /// Names the team.
    #[mcp_tool]
    async fn name(&self, Path(team): Path<String>) -> String {
        team
    }
}

struct UnpublishedHub;

#[hub]
impl UnpublishedHub {
    async fn name(&self) -> &'static str {
        "unpublished"
    }
}

async fn a_path_argument_cannot_reach_another_hub(pair: Pair) {
    let router = Router::new()
        .hub("/teams/{team}", HubServer::new(TeamHub))
        .hub("/teams/staff", HubServer::new(UnpublishedHub));
    let server = pair.serve(publish(router)).await;
    let client = server.client();
    assert_eq!(client.tool_names().await, ["team_name"]);
    assert_eq!(
        client
            .call("team_name", json!({ "team": "a/b" }))
            .await
            .text(),
        r#""a/b""#
    );
    let strayed = client.call("team_name", json!({ "team": "staff" })).await;
    assert!(strayed.error_text().contains("another route"));
}

async fn only_a_tool_call_gets_an_in_memory_connection(pair: Pair) {
    let room = Room::new();
    let server = pair.serve(room.mcp()).await;
    let posted = server.as_user("root").at("/hubs/room").post("{}").await;
    assert_eq!(posted.status, 400);

    let forgetful = room
        .router
        .clone()
        .layer(map_request(async |mut request: Request| {
            request.extensions_mut().clear();
            request
        }));
    let server = pair.serve(publish(forgetful)).await;
    let lost = server.as_user("root").call("room_clear", json!({})).await;
    assert!(lost.error_text().contains("400"));
    assert!(room.diary.take().is_empty());
}
