//! The two profiles of input schema.

use std::collections::BTreeMap;

use axum::{
    Json,
    extract::{Path, Query},
};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use throughline::{
    Router, SchemaProfile,
    routing::{get, post},
    tool,
};

use super::fixture::{Server, assert_mentions, build_error, fields};

/// A router whose tool `echo` takes the type as its body, and answers with it.
macro_rules! echo {
    ($body:ty) => {
        Router::new().route(
            "/",
            post(tool!("echo", "D.", |body: Json<$body>| async { body })),
        )
    };
}

fn faithful(router: Router) -> Server {
    Server::with(router, |mcp| mcp.schema_profile(SchemaProfile::Faithful))
}

/// Fails on anything that a major client refuses.
#[track_caller]
pub(super) fn assert_portable(schema: &Value) {
    let keywords = schema.as_object().expect("a schema is an object");
    for refused in [
        "$schema",
        "$ref",
        "$defs",
        "oneOf",
        "allOf",
        "prefixItems",
        "x-throughline",
    ] {
        assert!(!keywords.contains_key(refused), "{schema}");
    }
    let kind = keywords
        .get("type")
        .map(|kind| kind.as_str().expect("one type"));
    assert_ne!(kind, Some("null"));
    assert_eq!(
        kind == Some("array"),
        keywords.contains_key("items"),
        "{schema}"
    );
    assert!(
        kind == Some("string") || !keywords.contains_key("format"),
        "{schema}"
    );
    let properties = schema["properties"]
        .as_object()
        .into_iter()
        .flat_map(|all| all.values());
    let forms = schema["anyOf"].as_array().into_iter().flatten();
    let others = ["items", "additionalProperties"].map(|keyword| keywords.get(keyword));
    properties
        .chain(forms)
        .chain(others.into_iter().flatten())
        .for_each(assert_portable);
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Booking {
    /// Who comes.
    #[schemars(length(min = 1, max = 40), regex(pattern = "^[A-Z]"))]
    guest_name: String,
    #[serde(default = "one")]
    #[schemars(range(min = 1, max = 9))]
    nights: u32,
    /// When they leave.
    #[serde(rename = "until")]
    departure: Option<String>,
}

fn one() -> u32 {
    1
}

#[test]
fn renames_descriptions_defaults_and_constraints_are_kept() {
    let expected = json!({
        "type": "object",
        "properties": {
            "guestName": { "type": "string", "description": "Who comes.", "minLength": 1, "maxLength": 40, "pattern": "^[A-Z]" },
            "nights": { "type": "integer", "default": 1, "minimum": 1, "maximum": 9 },
            "until": { "type": "string", "description": "When they leave.\nIt may be null." },
        },
        "required": ["guestName"],
    });
    assert_eq!(Server::new(echo!(Booking)).schema("echo"), expected);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Menu {
    label: String,
    entries: Vec<Menu>,
}

#[tokio::test]
async fn recursion_is_cut_in_the_schema_but_not_in_the_call() {
    let server = Server::new(echo!(Menu));
    let schema = server.schema("echo");
    assert_portable(&schema);
    let cut = &schema["properties"]["entries"]["items"]["properties"]["entries"]["items"];
    assert_eq!(
        (&cut["type"], cut.get("properties")),
        (&json!("object"), None)
    );
    assert_mentions(cut["description"].as_str().unwrap(), &["Recursive"]);

    let menu = (0..5).fold(
        json!([]),
        |entries, level| json!([{ "label": level.to_string(), "entries": entries }]),
    );
    assert_eq!(server.sent("echo", &menu[0]).await.json(), menu[0]);
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Fork<T> {
    a: T,
    b: T,
    c: T,
    d: T,
    e: T,
    f: T,
}

#[test]
fn depth_and_size_are_bounded() {
    type Four<T> = Vec<Vec<Vec<Vec<T>>>>;
    let schema = Server::new(echo!(Four<Four<Four<u8>>>)).schema("echo");
    assert_portable(&schema);
    let cut = schema["properties"]["body"]
        .pointer(&"/items".repeat(8))
        .unwrap();
    assert_mentions(cut["description"].as_str().unwrap(), &["not listed here"]);

    // Inlined in full, this has 6 to the power of 8 leaves.
    type Two<T> = Box<Fork<Box<Fork<T>>>>;
    let wide =
        tool!("wide", "D.", |#[mcp(like = Json<Two<Two<Two<Two<u8>>>>>)]
                             _: String| async {
        });
    let schema = Server::new(Router::new().route("/", post(wide))).schema("wide");
    assert_portable(&schema);
    assert!(schema.to_string().len() < 1 << 20);
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Wing {
    East,
    West,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Rooms {
    wing: Option<Wing>,
}

#[tokio::test]
async fn a_nullable_input_is_optional_and_a_nullable_output_stays_nullable() {
    let rooms = tool!(
        "rooms",
        "D.",
        |Query(rooms): Query<Rooms>| async { Json(rooms) },
        output = Rooms
    );
    let server = Server::new(Router::new().route("/rooms", get(rooms)));
    let wing = json!({ "type": "string", "enum": ["east", "west"] });
    assert_eq!(
        server.schema("rooms"),
        json!({ "type": "object", "properties": { "wing": wing } })
    );
    assert_eq!(
        server.tool("rooms")["outputSchema"]["properties"]["wing"],
        json!({ "type": ["string", "null"], "enum": ["east", "west", null] })
    );
    for (arguments, line) in [
        (json!({}), "GET /rooms"),
        (json!({ "wing": null }), "GET /rooms"),
        (json!({ "wing": "east" }), "GET /rooms?wing=east"),
    ] {
        assert_eq!(server.sent("rooms", arguments).await.line, line);
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "via", rename_all = "lowercase")]
enum Payment {
    Card { last4: String },
    Bank { iban: String },
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Order {
    sum: u32,
    #[serde(flatten)]
    payment: Payment,
}

#[tokio::test]
async fn a_union_is_one_object_argument_that_shows_every_variant() {
    let server = Server::new(echo!(Payment));
    assert_portable(&server.schema("echo"));
    assert_eq!(server.arguments("echo"), "body");
    let body = &server.schema("echo")["properties"]["body"];
    assert_eq!(body["type"], "object");
    assert_eq!(fields(body), "iban? last4? via");
    assert_eq!(body["properties"]["via"]["enum"], json!(["card", "bank"]));
    let bank = json!({ "via": "bank", "iban": "XX00" });
    assert_eq!(
        server.sent("echo", json!({ "body": bank })).await.json(),
        bank
    );

    let order = Server::new(echo!(Order)).schema("echo");
    assert_eq!(fields(&order["properties"]["body"]), "iban? last4? sum via");
}

/// A body type with a schema written by hand.
macro_rules! with_schema {
    ($name:ident, $schema:tt) => {
        #[derive(Serialize, Deserialize)]
        struct $name(Value);

        impl JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!($schema)
            }
        }
    };
}

with_schema!(Contact, {
    "type": "object",
    "$defs": { "named": { "properties": { "name": { "type": "string" } }, "required": ["name"] } },
    "properties": { "phone": { "type": "string" }, "email": { "type": "string" } },
    "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }],
    "allOf": [{ "$ref": "#/$defs/named" }],
    "unevaluatedProperties": false,
});

#[test]
fn inherited_fields_are_merged_with_what_they_require() {
    let server = Server::new(echo!(Contact));
    assert_portable(&server.schema("echo"));
    assert_eq!(server.arguments("echo"), "email? name phone?");
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Event {
    data: Value,
    tags: Vec<Value>,
    #[schemars(extend("enum" = [1, 2]))]
    level: u8,
    #[schemars(regex(pattern = "^(?!x)"))]
    code: String,
    n: u64,
    at: Option<(f32, String)>,
    counts: Option<BTreeMap<u8, Option<Wing>>>,
}

#[tokio::test]
async fn keywords_that_clients_refuse_are_left_out() {
    let server = Server::new(echo!(Event));
    let schema = server.schema("echo");
    assert_portable(&schema);
    let level = &schema["properties"]["level"];
    assert_eq!(
        (&level["type"], level.get("enum")),
        (&json!("integer"), None)
    );
    assert_eq!(level["description"], "One of: 1, 2.");
    assert_eq!(schema["properties"]["code"], json!({ "type": "string" }));

    let event = json!({ "data": [1], "tags": ["x"], "level": 2, "code": "q", "n": 1 });
    assert_eq!(server.sent("echo", &event).await.json(), event);
}

#[test]
fn a_faithful_sole_body_is_the_input_schema() {
    let mut expected = schemars::schema_for!(Event).to_value();
    expected.as_object_mut().unwrap().remove("title");
    assert_eq!(faithful(echo!(Event)).schema("echo"), expected);

    let mut expected = Contact::json_schema(&mut SchemaGenerator::default()).to_value();
    expected["$schema"] = json!("https://json-schema.org/draft/2020-12/schema");
    assert_eq!(faithful(echo!(Contact)).schema("echo"), expected);
}

#[test]
fn a_faithful_schema_carries_the_definitions_that_it_needs() {
    let menu = tool!("menu", "D.", |_: Path<u32>, _: Json<Menu>| async {});
    let schema = faithful(Router::new().route("/{id}", post(menu))).schema("menu");
    assert_eq!(schema["properties"]["id"]["format"], "uint32");
    let validator = jsonschema::validator_for(&schema).unwrap();
    let with_label =
        |label| json!({ "id": 1, "label": "", "entries": [{ "label": label, "entries": [] }] });
    assert!(validator.is_valid(&with_label(json!("soup"))));
    assert!(!validator.is_valid(&with_label(json!(7))));
}

with_schema!(Regional, { "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } });
with_schema!(Spaced, { "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "A B" } } });
with_schema!(Fractional, { "type": "object", "properties": { "rate": { "type": "number", "x-mcp-header": "Rate" } } });

#[test]
fn header_annotations_are_kept_and_checked() {
    for server in [Server::new(echo!(Regional)), faithful(echo!(Regional))] {
        assert_eq!(
            server.schema("echo")["properties"]["region"]["x-mcp-header"],
            "Region"
        );
    }
    assert_mentions(
        &build_error(echo!(Spaced)),
        &["`region`", "valid header name"],
    );
    assert_mentions(
        &build_error(echo!(Fractional)),
        &["`rate`", "only a string"],
    );
}
