//! A field that is ignored, excluded or pinned cannot be set through MCP, by any spelling.

use std::collections::BTreeMap;

use axum::{
    Form, Json,
    extract::{Path, Query},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{
    Router, SchemaProfile, mcp_input,
    routing::{get, post},
    tool,
};

use super::fixture::{Server, assert_mentions, build_error};

#[mcp_input]
#[derive(Default, Serialize, Deserialize, JsonSchema)]
struct Account {
    name: String,
    #[mcp_ignore]
    #[serde(default, alias = "admin")]
    is_admin: bool,
}

/// Ways to write an `Account` that sets the field, if serde is given them.
const SPELLINGS: [&str; 6] = [
    r#"{"name":"a","is_admin":true}"#,
    r#"{"name":"a","admin":true}"#,
    r#"{"name":"a","is_\u0061dmin":true}"#,
    r#"["a",true]"#,
    r#""{\"name\":\"a\",\"admin\":true}""#,
    r#""[\"a\",true]""#,
];

/// Puts each spelling in place of `@` in the arguments of a tool whose body is the type.
macro_rules! assert_sealed {
    ($body:ty, $arguments:literal $(, $($options:tt)*)?) => {
        for profile in [SchemaProfile::Portable, SchemaProfile::Faithful] {
            let tool = tool!("save", "D.", |_: Json<$body>| async {} $(, $($options)*)?);
            let router = Router::new().route("/", post(tool));
            check_sealed(Server::with(router, |mcp| mcp.schema_profile(profile)), $arguments).await;
        }
    };
}

async fn check_sealed(server: Server, arguments: &str) {
    let schema = server.schema("save").to_string();
    assert!(
        !schema.contains("admin") && !schema.contains("throughline"),
        "{schema}"
    );
    server
        .sent("save", arguments.replace('@', r#"{"name":"a"}"#))
        .await;
    for spelling in SPELLINGS {
        server
            .refused("save", arguments.replace('@', spelling))
            .await;
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Team {
    lead: Option<Box<Account>>,
    teams: Option<Vec<Team>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Open {
    #[serde(flatten)]
    account: Account,
    #[serde(flatten)]
    rest: BTreeMap<String, Value>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum External {
    Person(Account),
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", content = "value")]
enum Adjacent {
    Person(Account),
    Anything(Value),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Defaulted {
    #[serde(default)]
    account: Account,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Optional {
    #[serde(flatten)]
    account: Option<Account>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind")]
enum Internal {
    Nobody,
    Person(Account),
}

#[tokio::test]
async fn an_ignored_field_is_refused_at_any_depth() {
    assert_sealed!(Defaulted, r#"{"account":@}"#);
    assert_sealed!(Vec<Optional>, r#"{"body":[@]}"#);
    assert_sealed!(Account, r#"{"body":@}"#, flatten = false);
    assert_sealed!(Vec<Account>, r#"{"body":[@]}"#);
    assert_sealed!((u8, Account), r#"{"body":[1,@]}"#);
    assert_sealed!(BTreeMap<String, Account>, r#"{"body":{"a":@}}"#);
    assert_sealed!(Open, r#"{"body":@}"#);
    assert_sealed!(Team, r#"{"lead":@}"#);
    assert_sealed!(External, r#"{"Person":@}"#);
    // Past the depth at which the advertised schema is cut.
    assert_sealed!(
        Team,
        r#"{"teams":[{"teams":[{"teams":[{"teams":[{"teams":[{"lead":@}]}]}]}]}]}"#
    );
}

#[tokio::test]
async fn a_looser_variant_of_a_union_opens_no_way_in() {
    let route = post(tool!("adjacent", "D.", |_: Json<Adjacent>| async {}));
    let route = route.patch(tool!("internal", "D.", |_: Json<Internal>| async {}));
    let server = Server::new(Router::new().route("/", route));
    let person = |key: &str| json!({ "body": { "kind": "Person", "name": "a", key: true } });
    for key in ["is_admin", "admin"] {
        server.refused("internal", person(key)).await;
    }
    server
        .refused("internal", json!({ "body": ["Person", "a", true] }))
        .await;
    for spelling in &SPELLINGS[..4] {
        let arguments = format!(r#"{{"body":{{"kind":"Person","value":{spelling}}}}}"#);
        server.refused("adjacent", arguments).await;
    }
}

#[tokio::test]
async fn an_ignored_field_is_no_argument_of_a_body_query_or_form() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Wrapped {
        #[serde(flatten)]
        account: Account,
    }
    let route = post(tool!("json", "D.", |_: Json<Account>| async {}))
        .patch(tool!("flattened", "D.", |_: Json<Wrapped>| async {}))
        .delete(tool!(
            "included",
            "D.",
            |_: Json<Account>| async {},
            include(name, is_admin)
        ))
        .put(tool!("form", "D.", |_: Form<Account>| async {}))
        .get(tool!("query", "D.", |_: Query<Account>| async {}));
    let server = Server::new(Router::new().route("/", route));
    for name in server.names() {
        assert_eq!(server.arguments(name), "name");
        for spelling in &SPELLINGS[..3] {
            assert_mentions(&server.refused(name, spelling).await, &["accepts `name`"]);
        }
    }
}

#[tokio::test]
async fn excluded_and_pinned_fields_are_as_closed_as_ignored_ones() {
    #[derive(Serialize, Deserialize, JsonSchema)]
    struct Unmarked {
        name: String,
        #[serde(default, alias = "admin")]
        is_admin: bool,
        #[serde(flatten)]
        rest: BTreeMap<String, Value>,
    }
    assert_sealed!(Unmarked, r#"{"body":@}"#, exclude(is_admin));
    assert_sealed!(Unmarked, r#"{"body":@}"#, include("body.name"));
    assert_sealed!(Unmarked, r#"{"body":@}"#, constants(is_admin = false));
}

#[tokio::test]
async fn a_repeated_key_is_refused_beside_a_hidden_field() {
    let server =
        Server::new(Router::new().route("/", post(tool!("save", "D.", |_: Json<Team>| async {}))));
    let refusal = server
        .refused("save", r#"{"lead":{"name":"a","name":"b"}}"#)
        .await;
    assert_mentions(&refusal, &["`lead.name`", "twice"]);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Search {
    text: String,
}

/// Has no schema, which an ignored argument does not need.
#[derive(Serialize, Deserialize)]
struct Debugging {
    trace: Option<bool>,
}

#[tokio::test]
async fn an_ignored_argument_cannot_be_set_through_its_neighbours() {
    let search = tool!(
        "search",
        "D.",
        |_: axum_extra::extract::Query<Search>, #[mcp_ignore] _: Query<Debugging>| async {}
    );
    let server = Server::new(Router::new().route("/", get(search)));
    assert_eq!(server.arguments("search"), "text");
    server
        .refused("search", json!({ "text": "a", "trace": true }))
        .await;
    server
        .refused("search", json!({ "text": { "text": "a", "trace": true } }))
        .await;

    let open = tool!(
        "open",
        "D.",
        |_: Query<BTreeMap<String, String>>, #[mcp_ignore] _: Query<Debugging>| async {}
    );
    assert_mentions(
        &build_error(Router::new().route("/", get(open))),
        &["Debugging", "any query key"],
    );
}

#[tokio::test]
async fn a_query_map_cannot_set_an_ignored_field_beside_it() {
    let both = tool!(
        "both",
        "D.",
        |_: Query<BTreeMap<String, String>>, _: Query<Account>| async {}
    );
    let server = Server::new(Router::new().route("/", get(both)));
    for key in ["is_admin", "admin"] {
        server
            .refused("both", json!({ "name": "a", "query": { key: "true" } }))
            .await;
    }
}

#[tokio::test]
async fn an_ignored_path_needs_a_constant() {
    let unset = tool!("unset", "D.", |#[mcp_ignore] _: Path<u32>| async {});
    assert_mentions(
        &build_error(Router::new().route("/{id}", get(unset))),
        &["`id` is hidden"],
    );

    let pinned = tool!(
        "pinned",
        "D.",
        |#[mcp_ignore] _: Path<u32>| async {},
        constants(id = 3)
    );
    let server = Server::new(Router::new().route("/{id}", get(pinned)));
    assert_eq!(server.sent("pinned", "{}").await.line, "GET /3");
}

#[throughline::mcp_tool]
async fn marked(_: Path<u32>, #[mcp_ignore] _: Query<Search>) {}

#[test]
fn an_ignored_argument_stays_ignored_under_another_name() {
    let server = Server::new(Router::new().route("/{id}", get(tool!("other", "D.", marked))));
    assert_eq!(server.arguments("other"), "id");
}
