use axum::Json;
use base64::{
    Engine,
    prelude::{BASE64_STANDARD, BASE64_URL_SAFE},
};
use http::StatusCode;
use serde_json::{Value, json};
use throughline::{Mcp, Router, Rule, routing::get, tool};

use super::{Api, assert_refused, call, document, options};

const READING: &str = "{/a: {get: {operationId: read}}}";

async fn shown(status: u16, answer: Value, shaping: Value) -> String {
    let api =
        Api::answering(move |_| (StatusCode::from_u16(status).unwrap(), Json(answer.clone())));
    let app = api
        .mcp(document(READING).all().tool("read", options(shaping)))
        .build()
        .unwrap();
    call(&app, "ann", "read", json!({})).await.text().to_owned()
}

#[tokio::test]
async fn a_name_is_dropped_at_any_depth_and_in_any_case() {
    let answer = json!({ "Email": 1, "owner": { "email": 2, "id": 3 }, "items": [{ "e_mail": 4 }, 5], "raw": r#"{"email":6}"# });
    let left = shown(200, answer, json!({ "drop": ["email"] })).await;
    assert_eq!(
        serde_json::from_str::<Value>(&left).unwrap(),
        json!({ "owner": { "id": 3 }, "items": [{}, 5], "raw": "{}" })
    );
}

#[tokio::test]
async fn a_list_of_plain_values_has_nothing_to_drop() {
    assert_eq!(
        shown(200, json!([41, 42]), json!({ "drop": ["email"] })).await,
        "[41,42]"
    );
}

#[tokio::test]
async fn each_notation_of_a_path_is_understood_or_refused() {
    let answer = || json!({ "email": 1, "owner": [{ "email": 2 }] });
    for (path, left) in [
        ("*.email", r#"{"owner":[{}]}"#),
        ("$..email", r#"{"owner":[{}]}"#),
        ("$.email", r#"{"owner":[{"email":2}]}"#),
        ("owner[*].email", r#"{"email":1,"owner":[{}]}"#),
    ] {
        assert_eq!(shown(200, answer(), json!({ "drop": [path] })).await, left);
    }
    for path in [
        "/email",
        "owner[0].email",
        "owner.0.email",
        "owner.*",
        "email, phone",
    ] {
        let tools = document(READING)
            .all()
            .tool("read", options(json!({ "drop": [path] })));
        assert_refused(Api::new().mcp(tools), path);
    }
    let dotted = json!({ "@odata.count": 4, "rows": [{ "System.Title": "a", "id": 1 }] });
    let kept = shown(
        200,
        dotted,
        json!({ "keep": ["@odata.count", "rows.System.Title"] }),
    )
    .await;
    assert_eq!(kept, r#"{"@odata.count":4,"rows":[{"System.Title":"a"}]}"#);
}

#[test]
fn a_misspelt_drop_stops_the_start() {
    const DECLARING: &str = "
  /a:
    get:
      operationId: read
      responses: {200: {content: {application/json: {schema: {properties: {owner: {properties: {email: {type: string}}}}}}}}}";
    let dropping = |path: &str| options(json!({ "drop": [path] }));
    let own = |path| Api::new().mcp(document(DECLARING).all().tool("read", dropping(path)));
    assert_refused(own("emial"), "the nearest is `email`");
    assert_refused(own("owner.emial"), "the nearest is `owner.email`");
    assert_refused(
        Api::new()
            .mcp(document(DECLARING).all())
            .rule(Rule::new("r").options(dropping("emial"))),
        "`email`",
    );
    for path in ["EMAIL", "owner.email", "*.undeclared"] {
        own(path).build().unwrap();
    }

    #[derive(serde::Serialize, schemars::JsonSchema)]
    struct Person {
        email: String,
    }
    /// Reads.
    #[throughline::mcp_tool(drop(emial))]
    async fn person() -> Json<Vec<Person>> {
        Json(Vec::new())
    }
    assert_refused(
        Mcp::new(Router::new().route("/", get(person))).allow_anonymous(),
        "`email`",
    );
    let undeclared = tool!("t", "T.", async || "", drop(emial));
    Mcp::new(Router::new().route("/", get(undeclared)))
        .allow_anonymous()
        .build()
        .unwrap();
}

#[tokio::test]
async fn a_failure_shows_what_is_kept_and_its_messages() {
    let record = json!({ "id": 1, "salary": 9, "title": "Boss", "message": "It exists.", "errors": [{ "msg": "Taken.", "input": { "salary": 9 } }] });
    let text = shown(409, record, json!({ "keep": ["id"] })).await;
    let (status, body) = text.split_once('\n').unwrap();
    assert_eq!(status, "HTTP 409 Conflict");
    assert_eq!(
        serde_json::from_str::<Value>(body).unwrap(),
        json!({ "id": 1, "message": "It exists.", "errors": [{ "msg": "Taken." }] })
    );
    let refusal = shown(
        200,
        json!({ "ok": false, "error": "no_channel", "salary": 9 }),
        json!({ "keep": ["id"] }),
    )
    .await;
    assert!(
        refusal.contains("no_channel") && !refusal.contains("salary"),
        "{refusal}"
    );
}

#[tokio::test]
async fn the_options_of_a_tool_are_merged_with_those_of_its_document() {
    let api = Api::answering(|_| Json(json!({ "id": 1, "email": 2, "phone": 3 })));
    let tools =
        document("{/a: {post: {operationId: write, x-mcp: {confirm: true, drop: [email]}}}}");
    let tools = tools.all().tool(
        "write",
        options(json!({ "description": "Writes.", "drop": ["phone"] })),
    );
    let app = api.mcp(tools).build().unwrap();
    assert!(call(&app, "ann", "write", json!({})).await.is_error());
    let user = app
        .test_client()
        .bearer("ann")
        .answering(|_| json!({ "action": "accept" }));
    assert_eq!(
        user.call("write", json!({})).await.unwrap().text(),
        r#"{"id":1}"#
    );
}

#[tokio::test]
async fn the_servers_secret_is_found_in_base64() {
    const SECRET: &str = "k3y>>>???~~~9f8e7d";
    for before in ["", "a", "ab"] {
        for cursor in [BASE64_STANDARD, BASE64_URL_SAFE]
            .map(|alphabet| alphabet.encode(format!("{before}{SECRET}&page=2")))
        {
            let middle = cursor[4..20].to_owned();
            let api = Api::answering(move |_| Json(json!({ "next": cursor })));
            let app = api
                .mcp(document(READING).all().send_query("key", SECRET))
                .build()
                .unwrap();
            let result = call(&app, "ann", "read", json!({})).await;
            assert!(
                result.text().contains("(redacted)") && !result.text().contains(&middle),
                "{result:?}"
            );
        }
    }
}

#[test]
fn an_empty_list_of_what_to_show_is_refused() {
    for key in ["keep", "include"] {
        let error =
            serde_json::from_value::<throughline::ToolOptions>(json!({ key: [] })).unwrap_err();
        assert!(
            error.to_string().contains("an empty `include` or `keep`"),
            "{error}"
        );
    }
}
