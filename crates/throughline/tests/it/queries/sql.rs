//! Tables, and the bounds on SQL.

use std::{
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::Duration,
};

use axum::{Json, extract::Path};
use serde_json::{Value, json};
use throughline::{App, Limits, Mcp, Router, routing::get, tool};

use super::query;

#[derive(schemars::JsonSchema, serde::Serialize)]
struct Drafts {
    items: Vec<Draft>,
}

#[derive(schemars::JsonSchema, serde::Serialize)]
struct Draft {
    title: String,
}

fn app(limits: Limits) -> App {
    static POLLS: AtomicUsize = AtomicUsize::new(0);
    const REPOS: &str = r#"[{"id":9007199254740993,"name":"a","open":true,"owner":{"login":"ann"},"tags":["x","y"],"note":"[1]"},
        {"id":2,"name":"b","open":false,"owner":null,"big":18446744073709551615}]"#;
    let issues = |Path(repo): Path<String>| async move {
        Json(json!({ "data": [{ "id": 1, "name": format!("in {repo}") }] }))
    };
    let job = || async {
        Json(
            json!({ "status": if POLLS.fetch_add(1, Relaxed) < 2 { "running" } else { "done" }, "logs": ["a", "b"] }),
        )
    };
    let router = Router::new()
        .route(
            "/repos",
            get(tool!("repos", "Lists.", || async {
                ([("content-type", "application/json")], REPOS)
            })),
        )
        .route(
            "/repos/{repo}/issues",
            get(tool!("issues", "Lists.", move |repo: Path<String>| issues(
                repo
            ))),
        )
        .route(
            "/order",
            get(tool!("order", "Reads.", || async {
                Json(json!({ "id": 7, "total": 59, "items": [{}, {}] }))
            })),
        )
        .route(
            "/nothing",
            get(tool!("nothing", "Lists.", || async { Json(json!([])) })),
        )
        .route("/drafts", get(drafts))
        .route("/job", get(tool!("job", "Reads.", move || job())));
    Mcp::new(router)
        .limits(limits)
        .query_data()
        .allow_anonymous()
        .build()
        .unwrap()
}

/// Lists.
#[throughline::mcp_tool(name = "drafts", output = Drafts)]
async fn drafts() -> Json<Drafts> {
    Json(Drafts { items: Vec::new() })
}

async fn rows(app: &App, tool: &str, sql: &str) -> Result<Value, String> {
    let result = query(
        &app.test_client(),
        json!({ "tables": { "t": { "tool": tool } }, "sql": sql }),
    )
    .await;
    result.map(|mut result| result["rows"].take())
}

#[tokio::test]
async fn values_keep_their_types_and_digits() {
    let app = app(Limits::default());
    for (tool, sql, expected) in [
        (
            "repos",
            "SELECT id + 1, open, owner->>'login', tags, note FROM t LIMIT 1",
            json!([[9_007_199_254_740_994_u64, 1, "ann", ["x", "y"], "[1]"]]),
        ),
        (
            "repos",
            "select BIG from T where id = '2';",
            json!([["18446744073709551615"]]),
        ),
        (
            "repos",
            "SELECT value FROM t, json_each(tags) -- every tag",
            json!([["x"], ["y"]]),
        ),
        (
            "repos",
            "SELECT instr('häuser', 's'), replace(name, 'a', 'é'), trim('xax', 'x'), rtrim(NULL, 'x') FROM t LIMIT 1",
            json!([[4, "é", "a", null]]),
        ),
        (
            "order",
            "SELECT total, json_array_length(items) FROM t",
            json!([[59, 2]]),
        ),
        (
            "nothing",
            "SELECT count(*) FROM t WHERE t.state = 'open'",
            json!([[0]]),
        ),
        ("drafts", "SELECT count(title) FROM t", json!([[0]])),
    ] {
        assert_eq!(rows(&app, tool, sql).await, Ok(expected), "{sql}");
    }
    let all = rows(&app, "repos", "SELECT * FROM t").await.unwrap();
    assert_eq!(all[0].as_array().unwrap().len(), 7);
    let error = rows(&app, "repos", r#"SELECT "nmae" FROM t"#)
        .await
        .unwrap_err();
    assert!(
        error.ends_with("t(id, name, open, owner, tags, note, big)"),
        "{error}"
    );
    assert!(
        rows(&app, "drafts", "SELECT titel FROM t")
            .await
            .unwrap_err()
            .ends_with("t(title)")
    );
}

#[tokio::test]
async fn each_calls_a_tool_for_every_row_of_another_table() {
    let tables = json!({ "a_issues": { "tool": "issues", "each": "SELECT name AS repo FROM repos" }, "repos": { "tool": "repos" } });
    let result = query(
        &app(Limits::default()).test_client(),
        json!({ "tables": tables, "sql": "SELECT repo, name FROM a_issues" }),
    )
    .await;
    let tables = json!({ "repos": { "rows": 2, "requests": 1 }, "a_issues": { "rows": 2, "requests": 2, "list": "data" } });
    assert_eq!(
        result,
        Ok(
            json!({ "columns": ["repo", "name"], "rows": [["a", "in a"], ["b", "in b"]], "tables": tables })
        )
    );
}

#[tokio::test]
async fn a_query_is_repeated_until_it_gives_a_row() {
    let client = app(Limits::default()).test_client();
    let waiting = |status: &str, seconds: f64| json!({ "tables": { "job": { "tool": "job" } }, "sql": format!("SELECT status FROM job WHERE status = '{status}'"), "wait_seconds": seconds });
    assert_eq!(
        query(&client, waiting("done", 30.0)).await.unwrap()["rows"],
        json!([["done"]])
    );
    let result = client
        .call("query_data", waiting("lost", 0.1))
        .await
        .unwrap();
    assert!(
        result.structured().unwrap()["_notes"][0]
            .as_str()
            .unwrap()
            .contains("still no row")
    );
}

#[tokio::test]
async fn only_select_runs() {
    let (app, file) = (
        app(Limits::default()),
        std::env::temp_dir().join(format!("throughline-{}.db", std::process::id())),
    );
    for sql in [
        &*format!("ATTACH '{}' AS other", file.display()),
        &format!("SELECT 1; VACUUM INTO '{}'", file.display()),
        "PRAGMA hard_heap_limit = 1",
        "WITH x AS (SELECT 1) DELETE FROM t",
        "SELECT * FROM pragma_database_list",
        "SELECT sql FROM sqlite_master",
        "SELECT load_extension('x')",
    ] {
        let error = rows(&app, "repos", sql).await.unwrap_err();
        assert!(error.contains("SELECT"), "{sql}: {error}");
    }
    assert!(!file.exists());
}

#[tokio::test]
async fn a_query_whose_caller_leaves_gives_its_turn_back() {
    let app = app(Limits::default()
        .queries_in_flight(1)
        .sql_time(Duration::from_secs(600)));
    let endless = rows(
        &app,
        "repos",
        "WITH RECURSIVE n(x) AS (SELECT 1 UNION ALL SELECT x + 1 FROM n) SELECT count(*) FROM n",
    );
    assert!(
        tokio::time::timeout(Duration::from_millis(300), endless)
            .await
            .is_err()
    );
    assert_eq!(
        rows(&app, "repos", "SELECT count(*) FROM t").await,
        Ok(json!([[2]]))
    );
}
