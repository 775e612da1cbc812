//! Files `from` other tools.

use axum::{body::Bytes, extract::Path};
use serde_json::{Value, json};
use throughline::{App, Limits, Mcp, OpenApiTools, ToolOptions};

const DOCUMENT: &str = "
openapi: 3.0.3
paths:
  /files/{name}:
    get: {operationId: download}
    delete: {operationId: remove}
  /raw:
    put: {operationId: put, requestBody: {required: true, content: {application/octet-stream: {}}}}
  /form:
    post:
      operationId: upload
      requestBody:
        content: {multipart/form-data: {schema: {properties: {files: {type: array, items: {type: string, format: binary}}}}}}
";

fn bytes() -> Vec<u8> {
    (0..2_000_000_u32).map(|at| (at % 251) as u8).collect()
}

/// Each write says whether its body holds the file.
fn app(options: ToolOptions, limits: Limits) -> App {
    let router = axum::Router::new()
        .route(
            "/files/{name}",
            axum::routing::get(async |Path(name): Path<String>| match &*name {
                "large" => bytes(),
                "leaky" => b"\0made-up-secret".to_vec(),
                _ => br#"{"pin":1234,"name":"a"}"#.to_vec(),
            }),
        )
        .fallback(async |body: Bytes| match body.len() {
            ..100 => String::from_utf8_lossy(&body).into_owned(),
            _ => memchr::memmem::find(&body, &bytes()).is_some().to_string(),
        })
        .layer(axum::extract::DefaultBodyLimit::disable());
    let api = OpenApiTools::from_text(DOCUMENT)
        .all()
        .send_query("key", "made-up-secret")
        .tool("download", options);
    Mcp::new(router)
        .openapi(api)
        .limits(limits)
        .compact()
        .query_data()
        .allow_anonymous()
        .build()
        .unwrap()
}

fn from(tool: &str, name: &str) -> Value {
    json!({ "tool": tool, "arguments": { "name": name } })
}

async fn text(app: &App, tool: &str, arguments: Value) -> String {
    app.test_client()
        .call(tool, arguments)
        .await
        .unwrap()
        .text()
        .to_owned()
}

#[tokio::test]
async fn a_file_passes_whole_from_one_tool_to_another() {
    let (app, large) = (
        app(ToolOptions::new(), Limits::default()),
        from("download", "large"),
    );
    assert_eq!(text(&app, "put", json!({ "from": large })).await, "true");
    assert_eq!(
        text(&app, "put", json!({ "body": { "from": large } })).await,
        "true"
    );
    assert_eq!(
        text(
            &app,
            "upload",
            json!({ "files": [{ "filename": "a.bin", "from": large }] })
        )
        .await,
        "true"
    );
    for arguments in [json!({}), json!({ "body": "AP8=", "from": large })] {
        assert_eq!(
            text(&app, "put", arguments).await,
            "Give either `body`, or `from` in its place. Nothing was sent."
        );
    }

    let schema =
        |tool| app.catalogue().tool(tool).unwrap().to_json()["inputSchema"]["properties"].take();
    assert!(
        schema("put")["from"].is_object()
            && schema("upload")["files"]["items"]["properties"]["from"].is_object()
    );
}

#[tokio::test]
async fn only_what_the_caller_could_read_is_passed_on() {
    let app_of = |options| app(options, Limits::default().file_bytes(1_000_000));
    assert_eq!(
        text(
            &app_of(ToolOptions::new().drop("pin")),
            "put",
            json!({ "from": from("download", "json") })
        )
        .await,
        r#"{"name":"a"}"#
    );
    for (source, cause) in [
        (from("download", "large"), "larger than the limit"),
        (from("download", "leaky"), "credentials"),
        (from("remove", "a"), "not read-only"),
    ] {
        let refusal = text(
            &app_of(ToolOptions::new()),
            "put",
            json!({ "from": source }),
        )
        .await;
        assert!(
            refusal.contains(cause) && refusal.ends_with("Nothing was sent."),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn an_upload_that_is_described_by_itself_offers_from() {
    let api = OpenApiTools::from_text(DOCUMENT).all();
    let mcp = Mcp::new(axum::Router::new().fallback(async || {})).openapi(api);
    let app = mcp
        .compact()
        .search_mode()
        .query_data()
        .allow_anonymous()
        .build()
        .unwrap();
    for (path, pointer) in [("files", "/items/properties/from"), ("files.from", "")] {
        let part = text(
            &app,
            "describe_tool",
            json!({ "name": "upload", "path": path }),
        )
        .await;
        let part: Value = serde_json::from_str(&part).unwrap();
        assert_eq!(
            part["schema"].pointer(pointer).unwrap()["required"],
            json!(["tool"])
        );
    }
}
