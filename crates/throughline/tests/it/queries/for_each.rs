//! `call_for_each`.

use std::sync::{Arc, Mutex};

use axum::{Json, extract::Path};
use http::StatusCode;
use serde_json::{Value, json};
use throughline::{
    App, Mcp, Router,
    routing::{get, patch},
    tool,
};

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Change {
    state: String,
    urgent: Option<bool>,
}

#[derive(Clone, Default)]
struct Desk {
    open: Arc<Mutex<Vec<u32>>>,
    changes: Arc<Mutex<Vec<String>>>,
}

impl Desk {
    /// Ticket 13 cannot be changed, and a proxy loses the answer for ticket 14.
    fn app(&self, open: &[u32], confirms: bool) -> App {
        *self.open.lock().unwrap() = open.to_vec();
        let (open, changes) = (self.open.clone(), self.changes.clone());
        let list = tool!("tickets", "Lists.", || async move {
            Json(
                open.lock()
                    .unwrap()
                    .iter()
                    .map(|id| json!({ "id": id }))
                    .collect::<Vec<_>>(),
            )
        });
        let change = tool!(
            "change",
            "Changes.",
            |Path(id): Path<u32>, Json(change): Json<Change>| async move {
                changes
                    .lock()
                    .unwrap()
                    .push(format!("{id} {} {:?}", change.state, change.urgent));
                let status = match id {
                    13 => StatusCode::CONFLICT,
                    14 => StatusCode::GATEWAY_TIMEOUT,
                    _ => StatusCode::OK,
                };
                (status, Json(json!({ "id": id, "state": change.state })))
            }
        );
        let mcp = Mcp::new(
            Router::new()
                .route("/tickets", get(list))
                .route("/tickets/{id}", patch(change)),
        )
        .call_for_each()
        .allow_anonymous();
        if confirms {
            mcp.confirm_destructive()
        } else {
            mcp
        }
        .build()
        .unwrap()
    }

    fn changes(&self) -> Vec<String> {
        self.changes.lock().unwrap().clone()
    }
}

fn closing(sql: &str, expect: usize) -> Value {
    json!({ "name": "change", "arguments": { "state": "closed" }, "tables": { "t": { "tool": "tickets" } }, "sql": sql, "expect": expect, "_fields": ["state"] })
}

#[tokio::test]
async fn each_row_is_one_call() {
    let desk = Desk::default();
    let result = desk
        .app(&[1, 2], false)
        .test_client()
        .call(
            "call_for_each",
            closing("SELECT id, id > 1 AS urgent FROM t", 2),
        )
        .await
        .unwrap();
    let results = json!([{ "state": "closed" }, { "state": "closed" }]);
    assert_eq!(
        result.structured(),
        Some(&json!({ "columns": ["id", "urgent"], "done": [[1, 0], [2, 1]], "results": results }))
    );
    assert_eq!(
        desk.changes(),
        ["1 closed Some(false)", "2 closed Some(true)"]
    );
}

#[tokio::test]
async fn nothing_is_sent_unless_the_count_is_right_and_every_row_binds() {
    let desk = Desk::default();
    let client = desk.app(&[1, 2], false).test_client();
    for (sql, expect, cause) in [
        ("SELECT id FROM t", 1, "gives 2 rows, and `expect` is 1"),
        ("SELECT id FROM t", 101, "may have 100 rows"),
        ("SELECT iif(id = 2, 'two', id) AS id FROM t", 2, "Row 2"),
        ("SELECT nullif(id, 2) AS id FROM t", 2, "Row 2 has NULL"),
        ("SELECT id, 'open' AS state FROM t", 2, "given twice"),
        (
            "SELECT id AS number FROM t",
            2,
            "is not an argument of change",
        ),
    ] {
        let result = client
            .call("call_for_each", closing(sql, expect))
            .await
            .unwrap();
        assert!(
            result.is_error()
                && result.text().contains(cause)
                && result.text().ends_with("Nothing was sent."),
            "{}",
            result.text()
        );
    }
    assert!(desk.changes().is_empty());
}

#[tokio::test]
async fn it_stops_at_the_first_failure_and_accounts_for_every_row() {
    for (id, outcome) in [(13, "failed"), (14, "unknown")] {
        let desk = Desk::default();
        let result = desk
            .app(&[1, id, 3], false)
            .test_client()
            .call("call_for_each", closing("SELECT id FROM t", 3))
            .await
            .unwrap();
        let report: Value = serde_json::from_str(result.text()).unwrap();
        assert_eq!(
            [&report["done"], &report[outcome]["row"], &report["notSent"]],
            [&json!([[1]]), &json!([id]), &json!([[3]])]
        );
        assert!(result.is_error() && desk.changes().len() == 2);
    }
}

#[tokio::test]
async fn the_user_is_asked_once_and_sees_the_rows() {
    let (desk, questions) = (Desk::default(), Arc::new(Mutex::new(Vec::new())));
    let (app, asked) = (desk.app(&[1, 2], true), questions.clone());
    let client = app.test_client().answering(move |request| {
        asked
            .lock()
            .unwrap()
            .push(request["params"]["message"].clone());
        json!({ "action": "accept" })
    });
    assert!(
        !client
            .call("call_for_each", closing("SELECT id FROM t", 2))
            .await
            .unwrap()
            .is_error()
    );
    assert_eq!(
        *questions.lock().unwrap(),
        ["Run change (PATCH /tickets/{id}) 2 times?\nstate: \"closed\"\n1.  id: 1\n2.  id: 2"]
    );

    for client in [
        app.test_client(),
        app.test_client()
            .answering(|_| json!({ "action": "decline" })),
    ] {
        assert!(
            client
                .call("call_for_each", closing("SELECT id FROM t", 2))
                .await
                .unwrap()
                .is_error()
        );
    }
    assert_eq!(desk.changes().len(), 2);
}

#[tokio::test]
async fn a_yes_covers_only_the_rows_that_were_shown() {
    let desk = Desk::default();
    let (app, open) = (desk.app(&[1, 2], true), desk.open.clone());
    let client = app.test_client().answering(move |_| {
        open.lock().unwrap()[1] = 9;
        json!({ "action": "accept" })
    });
    let result = client
        .call("call_for_each", closing("SELECT id FROM t", 2))
        .await
        .unwrap();
    assert!(
        result.text().contains("rows may have changed") && desk.changes().is_empty(),
        "{}",
        result.text()
    );
}
