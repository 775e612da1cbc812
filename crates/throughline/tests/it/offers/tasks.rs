use std::{
    sync::{Arc, Mutex},
    time::Duration,
};

use axum::{
    Json,
    extract::{OriginalUri, State},
    response::{IntoResponse, Response},
};
use http::StatusCode;
use serde_json::{Value, json};
use throughline::{
    Answers, InputRequired, Limits, Mcp, Router, mcp_tool,
    routing::{get, post},
};

use crate::support::{Answer, Client, Pair, User, on_every_pair, serve};

on_every_pair!(
    polling_follows_the_status_of_the_address,
    a_status_field_is_read_even_if_the_tool_does_not_keep_it,
    cancelling_is_a_delete,
    only_its_caller_can_reach_a_task,
    an_address_off_the_named_route_is_no_task,
    a_task_can_ask_a_question,
);

/// What the job's address answers next, and the requests that it has had.
#[derive(Default)]
struct Job {
    status: u16,
    retry_after: Option<&'static str>,
    requests: Vec<String>,
}

type Shared = Arc<Mutex<Job>>;

/// Starts a job at an address.
#[mcp_tool(name = "start", task = poll, task_cancel, drop(secret))]
#[mcp_tool(name = "start_task", task = poll, task_required)]
async fn start(location: String) -> impl IntoResponse {
    (
        StatusCode::ACCEPTED,
        [("location", location), ("retry-after", "2".into())],
    )
}

async fn poll(
    State(job): State<Shared>,
    User(user): User,
    OriginalUri(uri): OriginalUri,
    answers: Answers,
) -> Response {
    let mut job = job.lock().unwrap();
    job.requests.push(format!("GET {uri} {user}"));
    if job.status == 428 {
        if answers.get("go").is_none() {
            return InputRequired::request("go", "roots/list", json!({})).into_response();
        }
        job.status = 200;
    }
    let retry_after = job.retry_after.map(|seconds| [("retry-after", seconds)]);
    (
        StatusCode::from_u16(job.status).unwrap(),
        retry_after,
        Json(json!({ "rows": 3, "secret": 1 })),
    )
        .into_response()
}

async fn cancel(State(job): State<Shared>, User(user): User, OriginalUri(uri): OriginalUri) {
    job.lock()
        .unwrap()
        .requests
        .push(format!("DELETE {uri} {user}"));
}

fn jobs(job: &Shared) -> Mcp {
    let api = Router::new()
        .route("/jobs", post(start))
        .route("/jobs/{id}", get(poll).delete(cancel))
        .route("/jobs/all", get(async || "all").delete(async || "wiped"));
    Mcp::new(api.mcp_gate::<User>().with_state(job.clone())).state_key([7; 32])
}

async fn send(client: &Client, method: &str, params: Value) -> Answer {
    let capabilities =
        json!({ "roots": {}, "extensions": { "io.modelcontextprotocol/tasks": {} } });
    client.able(capabilities, method, params).await
}

async fn begin(client: &Client, location: &str) -> Value {
    send(
        client,
        "tools/call",
        json!({ "name": "start", "arguments": { "body": location } }),
    )
    .await
    .result()
}

async fn polling_follows_the_status_of_the_address(pair: Pair) {
    let job = Shared::default();
    let (server, replica) = (pair.serve(jobs(&job)).await, pair.serve(jobs(&job)).await);
    let task = begin(&server.as_user("alice"), "/jobs/1?view=full").await;
    assert_eq!(
        [
            &task["resultType"],
            &task["status"],
            &task["pollIntervalMs"]
        ],
        [&json!("task"), &json!("working"), &json!(2_000)]
    );

    let poll = async |status, retry_after| {
        *job.lock().unwrap() = Job {
            status,
            retry_after,
            requests: Vec::new(),
        };
        let answer = send(
            &replica.as_user("alice"),
            "tasks/get",
            json!({ "taskId": task["taskId"] }),
        )
        .await;
        assert_eq!(
            job.lock().unwrap().requests,
            ["GET /jobs/1?view=full alice"]
        );
        answer
    };
    for (status, retry_after, interval) in [
        (202, None, 1_000),
        (200, Some("7"), 7_000),
        (503, Some("Wed, 21 Oct 2015 07:28:00 GMT"), 100),
    ] {
        let result = poll(status, retry_after).await.result();
        assert_eq!(
            (&result["status"], &result["pollIntervalMs"]),
            (&json!("working"), &json!(interval))
        );
        assert_eq!(result["createdAt"], task["createdAt"]);
        assert!(
            !result["statusMessage"].as_str().unwrap().contains("secret"),
            "{result}"
        );
    }
    let done = poll(200, None).await.result();
    assert_eq!(
        (&done["status"], &done["result"]["structuredContent"]),
        (&json!("completed"), &json!({ "rows": 3 }))
    );
    assert_eq!(poll(422, None).await.result()["result"]["isError"], true);
    assert_eq!(poll(410, None).await.result()["status"], "cancelled");
    let broken = poll(500, None).await.result();
    assert_eq!(
        (&broken["status"], &broken["result"]["isError"]),
        (&json!("completed"), &json!(true))
    );
    assert!(
        broken["result"]
            .to_string()
            .contains("outcome of the work itself is unknown")
    );
    for status in [404, 403, 302] {
        assert!(poll(status, None).await.json().get("result").is_none());
    }
}

async fn a_status_field_is_read_even_if_the_tool_does_not_keep_it(pair: Pair) {
    let poll = async |axum::extract::Path((key, value)): axum::extract::Path<(String, String)>| {
        Json(json!({ key: value, "rows": 3 }))
    };
    let begin_job = throughline::tool!(
        "start",
        "Starts.",
        |location: String| async move { (StatusCode::ACCEPTED, [("location", location)]) },
        task = "/jobs/{key}/{value}",
        keep(rows)
    );
    let api = Router::new()
        .route("/jobs", post(begin_job))
        .route("/jobs/{key}/{value}", get(poll));
    let server = pair.serve(Mcp::new(api).allow_anonymous()).await;
    for (field, expected) in [
        ("status/running", "working"),
        ("State/IN_PROGRESS", "working"),
        ("status/Failed", "failed"),
        ("job_status/canceled", "cancelled"),
        ("status/succeeded", "completed"),
        ("colour/running", "completed"),
    ] {
        let task = begin(&server.client(), &format!("/jobs/{field}")).await;
        let polled = send(
            &server.client(),
            "tasks/get",
            json!({ "taskId": task["taskId"] }),
        )
        .await
        .result();
        assert_eq!(polled["status"], expected, "{field}");
        assert_eq!(polled["error"]["code"] == -32603, expected == "failed");
    }
}

async fn cancelling_is_a_delete(pair: Pair) {
    let job = Shared::default();
    let server = pair.serve(jobs(&job)).await;
    let alice = server.as_user("alice");
    job.lock().unwrap().status = 202;
    let task = begin(&alice, "/jobs/1").await;
    let result = send(&alice, "tasks/cancel", json!({ "taskId": task["taskId"] }))
        .await
        .result();
    assert_eq!(
        (&result["resultType"], result.get("status")),
        (&json!("complete"), None)
    );
    assert_eq!(
        job.lock().unwrap().requests,
        ["GET /jobs/1 alice", "DELETE /jobs/1 alice"]
    );
}

async fn only_its_caller_can_reach_a_task(pair: Pair) {
    let job = Shared::default();
    let server = pair.serve(jobs(&job)).await;
    let alice = server.as_user("alice");
    let id = begin(&alice, "/jobs/1").await["taskId"].take();

    for method in ["tasks/get", "tasks/cancel", "tasks/update"] {
        let params = |id| json!({ "taskId": id, "inputResponses": {} });
        assert_eq!(
            send(&server.as_user("bob"), method, params(id.clone()))
                .await
                .fault()
                .1,
            -32602
        );
        assert_eq!(
            send(&alice, method, params(json!("/jobs/1")))
                .await
                .fault()
                .1,
            -32602
        );
        assert_eq!(
            send(&server.as_user("wrong"), method, params(id.clone()))
                .await
                .status,
            401
        );
        assert_eq!(
            alice.modern(method, params(id.clone())).await.fault(),
            (400, -32021)
        );
    }
    assert_eq!(job.lock().unwrap().requests, [""; 0]);
}

async fn an_address_off_the_named_route_is_no_task(pair: Pair) {
    let server = pair.serve(jobs(&Shared::default())).await;
    let alice = server.as_user("alice");
    for location in [
        "/users/1",
        "/jobs/1/log",
        "/jobs/..",
        "/jobs/%2e%2e",
        "http://example.com/jobs/1",
        "//example.com/jobs/1",
        "jobs/1",
    ] {
        assert_eq!(
            begin(&alice, location).await["resultType"],
            "complete",
            "{location}"
        );
    }
    // This has the form of the named route, but the pin knows that it is another.
    let id = begin(&alice, "/jobs/all").await["taskId"].take();
    for method in ["tasks/get", "tasks/cancel"] {
        assert_eq!(
            send(&alice, method, json!({ "taskId": id })).await.json()["error"]["message"],
            "Task not found"
        );
    }
    let unable = alice.call("start", json!({ "body": "/jobs/1" })).await;
    assert_eq!(unable.text(), "HTTP 202 Accepted");
    let params = json!({ "name": "start_task", "arguments": { "body": "/jobs/1" } });
    assert_eq!(
        alice.modern("tools/call", params.clone()).await.fault(),
        (400, -32021)
    );
    assert!(
        alice
            .legacy("tools/call", params)
            .await
            .error_text()
            .contains("modelcontextprotocol/tasks")
    );
}

async fn a_task_can_ask_a_question(pair: Pair) {
    let job = Shared::default();
    job.lock().unwrap().status = 428;
    let server = pair.serve(jobs(&job)).await;
    let alice = server.as_user("alice");
    let id = begin(&alice, "/jobs/1").await["taskId"].take();

    let waiting = send(&alice, "tasks/get", json!({ "taskId": id }))
        .await
        .result();
    assert_eq!(
        (
            &waiting["status"],
            &waiting["inputRequests"]["go"]["method"]
        ),
        (&json!("input_required"), &json!("roots/list"))
    );
    send(
        &alice,
        "tasks/update",
        json!({ "taskId": id, "inputResponses": { "go": { "roots": [] } } }),
    )
    .await
    .result();
    assert_eq!(
        send(&alice, "tasks/get", json!({ "taskId": id }))
            .await
            .result()["status"],
        "completed"
    );
}

#[tokio::test]
async fn a_task_expires() {
    let job = Shared::default();
    let server =
        serve(jobs(&job).limits(Limits::default().task_time(Duration::from_millis(1)))).await;
    let alice = server.as_user("alice");
    let id = begin(&alice, "/jobs/1").await["taskId"].take();
    tokio::time::sleep(Duration::from_millis(10)).await;
    let answer = send(&alice, "tasks/get", json!({ "taskId": id }))
        .await
        .json();
    assert_eq!(
        answer["error"]["message"],
        "`taskId` has expired. Nothing was sent."
    );
}

#[cfg(all(feature = "openapi", feature = "remote"))]
#[tokio::test]
async fn a_document_names_the_operation_that_is_polled() {
    let job = Shared::default();
    job.lock().unwrap().status = 200;
    let upstream = serve(jobs(&job)).await;
    let id =
        json!([{ "name": "id", "in": "path", "required": true, "schema": { "type": "string" } }]);
    let body = json!({ "required": true, "content": { "text/plain": { "schema": { "type": "string" } } } });
    let document = json!({ "openapi": "3.1.0", "paths": {
        "/jobs": { "post": { "operationId": "start", "summary": "Starts.", "requestBody": body, "x-mcp": { "task": "getJob" } } },
        "/jobs/{id}": { "parameters": id, "get": { "operationId": "getJob" }, "delete": { "operationId": "stopJob" } },
    } });
    let tools = throughline::OpenApiTools::from_value(document)
        .marked()
        .operation("stopJob")
        .base_url(format!("http://{}", upstream.address));
    let tools = tools
        .send_header(
            http::header::AUTHORIZATION,
            "Bearer service".parse().unwrap(),
        )
        .send_query("key", "a-long-secret-key");
    let server = serve(Mcp::new(Router::new()).openapi(tools).allow_anonymous()).await;
    let client = server.client();

    let id = begin(
        &client,
        &format!(
            "http://{}/jobs/9?key=a-long-secret-key&v=2",
            upstream.address
        ),
    )
    .await["taskId"]
        .take();
    assert_eq!(
        send(&client, "tasks/get", json!({ "taskId": id }))
            .await
            .result()["status"],
        "completed"
    );
    job.lock().unwrap().status = 202;
    send(&client, "tasks/cancel", json!({ "taskId": id }))
        .await
        .result();
    let expected = ["GET", "GET", "DELETE"]
        .map(|method| format!("{method} /jobs/9?key=a-long-secret-key&v=2 service"));
    assert_eq!(job.lock().unwrap().requests, expected);
}

#[tokio::test]
async fn a_task_does_nothing_that_its_route_is_kept_from() {
    use throughline::{mcp_ignore, tool};

    #[mcp_ignore]
    async fn ignored(State(job): State<Shared>) {
        job.lock().unwrap().requests.push("ignored".into());
    }
    let job = Shared::default();
    job.lock().unwrap().status = 200;
    let published =
        || get(tool!("job", "A job.", poll, drop(rows))).delete(tool!("stop", "Stops.", cancel));
    let serving = |methods| {
        let api = Router::new().route(
            "/jobs",
            post(tool!(
                "start",
                "Starts.",
                start,
                task = "/jobs/{id}",
                task_cancel,
                confirm = false
            )),
        );
        Mcp::new(
            api.route("/jobs/{id}", methods)
                .mcp_gate::<User>()
                .with_state(job.clone()),
        )
    };
    let servers = [
        serving(get(tool!("job", "A job.", poll, drop(rows))).delete(ignored)),
        serving(published()).confirm_destructive(),
        serving(published()).filter(|tool| tool.name() != "stop"),
    ];
    for mcp in servers {
        let server = serve(mcp).await;
        let alice = server.as_user("alice");
        let params = json!({ "taskId": begin(&alice, "/jobs/1").await["taskId"] });
        send(&alice, "tasks/cancel", params.clone()).await.result();
        let done = send(&alice, "tasks/get", params).await.result();
        assert_eq!(done["result"]["structuredContent"], json!({ "secret": 1 }));
    }
    assert_eq!(job.lock().unwrap().requests, ["GET /jobs/1 alice"; 3]);
}
