//! Rules hold on the routes that `task` and `complete` name, although those are not published.

use axum::{Json, extract::Request, response::IntoResponse};
use http::{Method, StatusCode};
use serde_json::{Value, json};
use throughline::{Mcp, OpenApiTools, Router, Rule, ToolOptions, mcp_tool, routing};

use super::{Member, Requests, with_tasks};
use crate::support::{Client, serve};

const DOCUMENT: &str = "
openapi: 3.0.3
paths:
  /exports:
    post: {operationId: export, tags: [open], x-mcp: {task: '/jobs/{id}'}}
  /jobs/{id}:
    parameters: [{name: id, in: path, required: true, schema: {type: string}}]
    get: {operationId: readJob}
    delete: {operationId: endJob, tags: [ending]}
  /greeting:
    get:
      operationId: greet
      tags: [open]
      parameters:
        - {name: name, in: query, schema: {type: string}}
        - {name: tenant, in: query, schema: {type: string}}
        - {name: debug, in: query, schema: {type: string}}
      x-mcp: {prompt: true, complete: {name: listNames}}
  /admin/names:
    get:
      operationId: listNames
      parameters:
        - {name: region, in: query, schema: {type: string}}
        - {name: X-Unit, in: header, schema: {type: string}}
";

fn linking(rule: Rule, requests: &Requests) -> Mcp {
    let requests = requests.clone();
    let answer = axum::routing::any(async move |request: Request| {
        let unit = request
            .headers()
            .get("x-unit")
            .map(|unit| format!(" {unit:?}"));
        let line = format!(
            "{} {}{}",
            request.method(),
            request.uri(),
            unit.unwrap_or_default()
        );
        requests.0.lock().unwrap().push(line);
        match request.uri().path() {
            "/exports" => (StatusCode::ACCEPTED, [("location", "/jobs/1")]).into_response(),
            "/admin/names" => Json(json!(["Ann"])).into_response(),
            "/jobs/1" if request.headers().contains_key("traceparent") => {
                StatusCode::ACCEPTED.into_response()
            }
            _ => Json(json!({ "id": 1, "rows": 2, "key": 3, "log": 4 })).into_response(),
        }
    });
    let paths = ["/exports", "/jobs/{id}", "/greeting", "/admin/names"];
    let add = |router: axum::Router, path| router.route(path, answer.clone());
    let router: Router = paths.into_iter().fold(axum::Router::new(), add).into();
    Mcp::new(router.mcp_gate::<Member>())
        .openapi(
            OpenApiTools::from_text(DOCUMENT)
                .tag("open")
                .tool("export", ToolOptions::new().task_cancel(true)),
        )
        .rule(rule)
}

async fn start(client: &Client) -> Value {
    let started = with_tasks(client, "tools/call", json!({ "name": "export" })).await;
    json!({ "taskId": started.result()["taskId"] })
}

fn completion() -> Value {
    json!({
        "ref": { "type": "ref/prompt", "name": "greet" },
        "argument": { "name": "name", "value": "A" },
        "context": { "arguments": { "tenant": "theirs", "debug": "1" } },
    })
}

#[tokio::test]
async fn cancelling_obeys_the_rules_of_an_unpublished_delete() {
    let deletes = || Rule::new("deletes").method(Method::DELETE);
    let asking = ToolOptions::new().confirm(true);
    let admins = || deletes().claim("verified", [true]);
    let by_tag = Rule::new("tag").tag("ending").scope("end");
    for (rule, token, words, is_sent) in [
        (admins(), "ann", "may not do that", false),
        (admins(), "root", r#""result""#, true),
        (by_tag, "ann", "these scopes: end", false),
        (deletes().scope("end"), "ann+end", r#""result""#, true),
        (deletes().options(asking), "root", r#""result""#, false),
    ] {
        let requests = Requests::default();
        let server = serve(linking(rule, &requests)).await;
        let client = server.as_user(token);
        let task = start(&client).await;
        requests.take();
        let while_working = client.header("traceparent", "working");
        let answer = with_tasks(&while_working, "tasks/cancel", task).await;
        assert!(answer.body.contains(words), "{answer:?}");
        assert_eq!(
            requests.take().concat(),
            if is_sent {
                "GET /jobs/1DELETE /jobs/1"
            } else {
                ""
            }
        );
    }
}

#[tokio::test]
async fn cancelling_obeys_the_rules_of_a_handler_that_is_no_tool() {
    /// Exports.
    #[mcp_tool(name = "export", task = "/jobs/{id}", task_cancel)]
    async fn export() -> impl IntoResponse {
        (StatusCode::ACCEPTED, [("location", "/jobs/1")])
    }

    let router = Router::new()
        .route("/exports", routing::post(export))
        .route(
            "/jobs/{id}",
            routing::get(async || "done").delete(async || "ended"),
        );
    let rule = Rule::new("deletes")
        .method(Method::DELETE)
        .claim("verified", [true]);
    let server = serve(Mcp::new(router.mcp_gate::<Member>()).rule(rule)).await;
    for (token, refusal) in [
        ("ann", json!("This caller may not do that")),
        ("root", Value::Null),
    ] {
        let client = server.as_user(token);
        let answer = with_tasks(&client, "tasks/cancel", start(&client).await).await;
        assert_eq!(answer.json()["error"]["message"], refusal);
    }
}

#[tokio::test]
async fn a_poll_shows_only_what_the_rules_of_its_route_keep() {
    let keeping = ToolOptions::new()
        .keep("id")
        .keep("rows")
        .keep("log")
        .drop("log");
    let own = ToolOptions::new().keep("rows").keep("key").keep("log");
    let mcp = linking(
        Rule::new("jobs").path("/jobs").options(keeping),
        &Requests::default(),
    );
    let server = serve(mcp.rule(Rule::new("own").operation("export").options(own))).await;
    let client = server.as_user("ann");
    let polled = with_tasks(&client, "tasks/get", start(&client).await).await;
    assert_eq!(
        polled.result()["result"]["content"][0]["text"],
        r#"{"rows":2}"#
    );
}

#[tokio::test]
async fn an_unpublished_completer_needs_what_its_rules_demand() {
    let requests = Requests::default();
    let rule = Rule::new("admin").path("/admin").claim("verified", [true]);
    let server = serve(linking(rule, &requests)).await;
    let refusal = server
        .as_user("ann")
        .modern("completion/complete", completion())
        .await;
    assert_eq!(refusal.fault().1, -32602);
    assert!(requests.take().is_empty());
    let answer = server
        .as_user("root")
        .modern("completion/complete", completion())
        .await;
    assert_eq!(answer.result()["completion"]["values"], json!(["Ann"]));
}

#[tokio::test]
async fn a_completer_gets_the_constants_of_its_rules_and_nothing_that_they_exclude() {
    let requests = Requests::default();
    let options = ToolOptions::new()
        .exclude("debug")
        .constant("tenant", "ours");
    let options = options.constant("region", "north").constant("x-unit", 7);
    let server = serve(linking(
        Rule::new("admin").path("/admin").options(options),
        &requests,
    ))
    .await;
    server
        .as_user("ann")
        .modern("completion/complete", completion())
        .await
        .result();
    assert_eq!(
        requests.take(),
        [r#"GET /admin/names?name=A&region=north&tenant=ours "7""#]
    );
}
