//! Each kind of extractor gives its arguments, and can read the request that they become.

use std::collections::BTreeMap;

use axum::{
    Form, Json,
    body::Bytes,
    extract::{FromRequest, Path, Query, RawQuery, Request, State, rejection::JsonRejection},
    http::HeaderMap,
};
use axum_extra::extract::WithRejection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{
    Router, ToolInput, mcp_tool,
    routing::{get, post},
    tool,
};

use super::fixture::{Server, assert_mentions, build_error};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Note {
    text: String,
    stars: Option<u8>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Tags {
    tag: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Place {
    /// The row, from the front.
    row_number: u32,
    hall: String,
}

#[tokio::test]
async fn paths_are_single_values_tuples_structs_or_maps() {
    let single = |Path(id): Path<u32>| async move { Json(id) };
    let tuple = |Path(pair): Path<(String, u32)>| async move { Json(pair) };
    let named = |Path(place): Path<Place>| async move { Json(place.row_number) };
    let map = |Path(all): Path<BTreeMap<String, String>>| async move { Json(all) };
    let hall = Router::new()
        .route("/tuple/{row}", get(tool!("tuple", "D.", tuple)))
        .route("/struct/{rowNumber}", get(tool!("named", "D.", named)))
        .route("/map/{row}", get(tool!("map", "D.", map)))
        .route("/unread", get(tool!("unread", "D.", || async {})));
    let server = Server::new(
        Router::new()
            .route("/single/{id}", get(tool!("single", "D.", single)))
            .nest("/halls/{hall}", hall),
    );

    assert_eq!(
        server.schema("single")["properties"]["id"]["type"],
        "integer"
    );
    assert_eq!(server.text("single", json!({ "id": 4 })).await, "4");
    assert_eq!(
        server.schema("tuple")["properties"]["row"]["type"],
        "integer"
    );
    assert_eq!(
        server.text("tuple", json!({ "hall": "a", "row": 2 })).await,
        r#"["a",2]"#
    );
    let row = &server.schema("named")["properties"]["rowNumber"];
    assert_eq!(row["description"], "The row, from the front.");
    assert_eq!(
        server
            .text("named", json!({ "hall": "a", "rowNumber": 3 }))
            .await,
        "3"
    );
    let place = json!({ "hall": "a", "row": "b" });
    assert_eq!(server.call("map", &place).await["structuredContent"], place);
    assert_eq!(server.arguments("unread"), "hall");
}

#[test]
fn a_path_that_cannot_fit_its_route_stops_the_build() {
    let router = Router::new()
        .route("/a/{x}/{y}", get(tool!("a", "D.", |_: Path<u32>| async {})))
        .route(
            "/b/{hall}",
            get(tool!("b", "D.", |_: Path<Place>| async {})),
        );
    assert_mentions(
        &build_error(router),
        &["extractors.rs:", "`/a/{x}/{y}` has 2", "`rowNumber`"],
    );
}

#[mcp_tool]
async fn maybe_placed(place: Option<Path<u32>>) -> Json<bool> {
    Json(place.is_some())
}

#[tokio::test]
async fn an_optional_path_serves_routes_with_and_without_parameters() {
    let server = Server::new(
        Router::new()
            .route("/", get(maybe_placed))
            .route("/{row}", get(maybe_placed)),
    );
    assert_eq!(server.text("extractors_maybe_placed", "{}").await, "false");
    let place = json!({ "row": 1 });
    assert_eq!(
        server.text("extractors_maybe_placed_2", place).await,
        "true"
    );
}

#[tokio::test]
async fn queries_are_written_as_their_extractor_reads_them() {
    let plain = |Query(note): Query<Note>| async { Json(note) };
    let lists = |query: axum_extra::extract::Query<Tags>| async { Json(query.0.tag) };
    let map = |Query(all): Query<BTreeMap<String, String>>| async { Json(all) };
    let server = Server::new(
        Router::new()
            .route("/plain", get(tool!("plain", "D.", plain)))
            .route("/lists", get(tool!("lists", "D.", lists)))
            .route("/map", get(tool!("map", "D.", map)))
            .route(
                "/unfit",
                get(tool!("unfit", "D.", |_: Query<Tags>| async {})),
            ),
    );

    assert_eq!(server.arguments("plain"), "stars? text");
    let note = json!({ "text": "a+b &c=%41#", "stars": 3 });
    assert_eq!(server.call("plain", &note).await["structuredContent"], note);
    assert_eq!(
        server.text("lists", json!({ "tag": ["a,b", "c"] })).await,
        r#"["a,b","c"]"#
    );
    assert_eq!(
        server.text("map", json!({ "query": { "a&": "1" } })).await,
        r#"{"a&":"1"}"#
    );
    assert_mentions(&server.warnings("unfit"), &["`tag`", "axum-extra"]);
}

#[test]
fn an_object_in_a_query_or_form_stops_the_build() {
    #[derive(Deserialize, JsonSchema)]
    struct Nested {
        #[serde(rename = "note")]
        _note: Note,
    }
    let route =
        get(tool!("a", "D.", |_: Query<Nested>| async {}))
            .post(tool!("b", "D.", |_: Form<Nested>| async {}));
    let error = build_error(Router::new().route("/", route));
    assert_mentions(&error, &["`note` is an object", "`Query`", "`Form`"]);
}

#[tokio::test]
async fn forms_are_url_encoded_in_the_body_or_for_get_in_the_query() {
    let form = |Form(note): Form<Note>| async { note.text };
    let lists = |form: axum_extra::extract::Form<Tags>| async { Json(form.0.tag) };
    let route = post(tool!("write", "D.", form))
        .get(tool!("read", "D.", form))
        .put(tool!("lists", "D.", lists));
    let server = Server::new(Router::new().route("/signups", route));

    let sent = server
        .sent("write", json!({ "text": "A & B", "stars": null }))
        .await;
    assert_eq!(sent.body, "text=A+%26+B");
    assert_eq!(
        sent.headers["content-type"],
        "application/x-www-form-urlencoded"
    );
    let sent = server.sent("read", json!({ "text": "A & B" })).await;
    assert_eq!(
        (&*sent.line, &*sent.body),
        ("GET /signups?text=A%20%26%20B", "")
    );
    assert_eq!(
        server.text("lists", json!({ "tag": ["a", "b"] })).await,
        r#"["a","b"]"#
    );
}

#[tokio::test]
async fn text_is_sent_as_it_is_and_bytes_are_decoded() {
    let route = post(tool!("text", "D.", |text: String| async { text })).put(tool!(
        "bytes",
        "D.",
        |bytes: Bytes| async move { Json(bytes.to_vec()) }
    ));
    let server = Server::new(Router::new().route("/", route));

    let sent = server.sent("text", json!({ "body": "\"ø\"\n" })).await;
    assert_eq!(sent.body, "\"ø\"\n");
    assert_eq!(sent.headers["content-type"], "text/plain; charset=utf-8");
    assert_eq!(
        server.text("bytes", json!({ "body": "AP8=" })).await,
        "[0,255]"
    );
    let refusal = server.refused("bytes", json!({ "body": "?" })).await;
    assert_mentions(&refusal, &["`body`", "base64"]);
}

#[derive(FromRequest)]
#[from_request(via(Json))]
struct AppJson<T>(T);

impl<T> ToolInput for AppJson<T> {
    type Like = Json<T>;
}

/// Stands for another crate's extractor.
#[derive(FromRequest)]
#[from_request(via(Json))]
struct Foreign<T>(T);

#[tokio::test]
async fn wrapped_inputs_give_the_arguments_of_what_they_wrap() {
    let server = Server::new(
        Router::new()
            .route(
                "/a",
                post(tool!("result", "D.", |note: Result<
                    Json<Note>,
                    JsonRejection,
                >| async {
                    note.unwrap().0.text
                })),
            )
            .route(
                "/b",
                post(tool!("rejection", "D.", |note: WithRejection<
                    Json<Note>,
                    JsonRejection,
                >| async {
                    note.0.0.text
                })),
            )
            .route(
                "/c",
                post(tool!("own", "D.", |note: AppJson<Note>| async {
                    note.0.text
                })),
            )
            .route(
                "/d",
                post(tool!(
                    "like",
                    "D.",
                    |#[mcp(like = Json<Note>)] note: Foreign<Note>| async { note.0.text }
                )),
            ),
    );
    for name in ["result", "rejection", "own", "like"] {
        assert_eq!(server.arguments(name), "stars? text", "{name}");
        assert_eq!(server.text(name, json!({ "text": "hi" })).await, "hi");
    }
}

#[tokio::test]
async fn an_optional_body_is_sent_only_if_a_field_is_given() {
    let optional = |note: Option<Json<Note>>| async move { Json(note.is_some()) };
    let server = Server::new(Router::new().route("/", post(tool!("note", "D.", optional))));
    assert_eq!(server.arguments("note"), "stars? text?");
    assert_eq!(server.text("note", "{}").await, "false");
    assert_eq!(server.text("note", json!({ "text": "" })).await, "true");
}

#[test]
fn other_extractors_give_no_arguments() {
    let others = tool!("others", "D.", |_: State<()>, _: HeaderMap| async {});
    let raw = tool!("raw", "D.", |_: RawQuery| async {});
    let server = Server::new(Router::new().route("/", get(raw).post(others)));
    assert_eq!(
        server.schema("others"),
        json!({ "type": "object", "properties": {} })
    );
    assert_eq!(server.warnings("others"), "");
    assert_mentions(&server.warnings("raw"), &["RawQuery", "like = Query<T>"]);
}

/// Needs a state, so the compiler cannot be asked whether it reads the body.
struct Signed(Value);

impl FromRequest<u8> for Signed {
    type Rejection = JsonRejection;

    async fn from_request(request: Request, state: &u8) -> Result<Self, JsonRejection> {
        Ok(Self(Json::from_request(request, state).await?.0))
    }
}

#[test]
fn an_unknown_body_extractor_stops_the_build() {
    let signed = tool!("signed", "D.", |Signed(value): Signed| async {
        Json(value)
    });
    let error = build_error(Router::new().route("/", post(signed)).with_state(0));
    assert_mentions(&error, &["extractors.rs:", "Signed", "like = Json<T>"]);
}
