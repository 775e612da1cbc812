//! Any arguments that are valid for a tool's schema reach its handler unchanged.
//!
//! The values are generated from the advertised schema, not from the handler's types.

use std::collections::BTreeMap;

use axum::{Form, Json, extract::Path};
use axum_extra::extract::Query;
use proptest::{
    collection::{btree_map, vec},
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed, TestRunner},
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use throughline::{Router, mcp_input, mcp_tool, routing::post};

use super::{fixture::Server, schemas::assert_portable};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Place {
    slug: String,
    serial: i64,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Pairs {
    phrase: String,
    count: Option<u64>,
    is_open: Option<bool>,
    ratio: Option<f64>,
    colour: Option<Colour>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Lists {
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1))]
    words: Vec<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Colour {
    Red,
    #[serde(rename = "sea & sky")]
    Blue,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Key {
    Number(u16),
    Text(String),
}

#[mcp_input]
#[derive(Serialize, Deserialize, JsonSchema)]
struct Line {
    key: Key,
    small: i8,
    colours: Vec<Colour>,
    #[mcp_ignore]
    #[serde(default, skip_serializing)]
    _is_free: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Document {
    title: String,
    lines: Option<Vec<Line>>,
    labels: Option<BTreeMap<String, Vec<i64>>>,
    extra: Option<Value>,
}

/// What the handler received, as one object. An option that is `None` is left out.
fn received(parts: Value) -> String {
    let parts = parts.as_array().unwrap().iter();
    let members = parts.flat_map(|part| part.as_object().unwrap().clone());
    Value::from_iter(members.filter(|(_, value)| !value.is_null())).to_string()
}

/// Answers with what it received.
#[mcp_tool(name = "json")]
async fn with_json(
    Path(place): Path<Place>,
    axum::extract::Query(pairs): axum::extract::Query<Pairs>,
    Query(lists): Query<Lists>,
    Json(document): Json<Document>,
) -> String {
    received(json!([place, pairs, lists, document]))
}

/// Answers with what it received.
#[mcp_tool(name = "form")]
async fn with_form(Path(place): Path<Place>, Form(pairs): Form<Pairs>) -> String {
    received(json!([place, pairs]))
}

fn text() -> impl Strategy<Value = String> {
    let awkward = [
        "", "null", "12", "true", "[1]", "{}", "%2F", "a=b&c", "+ ", "\"\\", "\r\n", "../",
    ];
    prop_oneof![
        select(awkward.to_vec()).prop_map(String::from),
        vec(any::<char>(), 0..12).prop_map(String::from_iter),
    ]
}

fn values(schema: &Value) -> BoxedStrategy<Value> {
    if let Some(allowed) = schema["enum"].as_array() {
        return select(allowed.clone()).boxed();
    }
    if let Some(forms) = schema["anyOf"].as_array() {
        return proptest::strategy::Union::new(forms.iter().map(values)).boxed();
    }
    match schema["type"].as_str() {
        Some("string") => text().prop_map(Value::from).boxed(),
        Some("boolean") => any::<bool>().prop_map(Value::from).boxed(),
        // Eighths, which serde_json's fast parser reads back exactly.
        Some("number") => any::<i32>().prop_map(|n| json!(f64::from(n) / 8.0)).boxed(),
        Some("integer") => {
            let least = schema["minimum"].as_i64().unwrap_or(i64::MIN);
            let most = schema["maximum"].as_i64().unwrap_or(i64::MAX);
            (least..=most).prop_map(Value::from).boxed()
        }
        Some("array") => {
            let fewest = schema["minItems"].as_u64().unwrap_or(0) as usize;
            vec(values(&schema["items"]), fewest..4)
                .prop_map(Value::from)
                .boxed()
        }
        Some(_) => objects(schema),
        None => {
            let scalar = prop_oneof![
                text().prop_map(Value::from),
                any::<u64>().prop_map(Value::from)
            ];
            let nest = |inner: BoxedStrategy<Value>| {
                prop_oneof![
                    vec(option::of(inner.clone()), 0..3).prop_map(Value::from),
                    btree_map(text(), inner, 0..3).prop_map(Value::from_iter),
                ]
            };
            scalar.prop_recursive(3, 12, 3, nest).boxed()
        }
    }
}

fn objects(schema: &Value) -> BoxedStrategy<Value> {
    let Some(properties) = schema["properties"].as_object() else {
        let entries = btree_map(text(), values(&schema["additionalProperties"]), 0..3);
        return entries.prop_map(Value::from_iter).boxed();
    };
    let required = schema["required"].as_array().cloned().unwrap_or_default();
    let members = properties.iter().map(|(name, property)| {
        let member = (Just(name.clone()), values(property));
        if required.contains(&json!(name)) {
            member.prop_map(Some).boxed()
        } else {
            option::of(member).boxed()
        }
    });
    let members: Vec<_> = members.collect();
    members
        .prop_map(|members| Map::from_iter(members.into_iter().flatten()).into())
        .boxed()
}

#[test]
fn valid_arguments_reach_the_handler_unchanged() {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let router = Router::new().route("/{slug}/{serial}", post(with_json).put(with_form));
    let server = Server::new(router);
    for name in ["json", "form"] {
        let schema = server.schema(name);
        assert_portable(&schema);
        let validator = jsonschema::validator_for(&schema).unwrap();
        let mut runner = TestRunner::new(Config {
            cases: 500,
            rng_seed: RngSeed::Fixed(0x7468_726f),
            failure_persistence: None,
            ..Config::default()
        });
        let outcome = runner.run(&values(&schema), |arguments| {
            prop_assert!(validator.is_valid(&arguments));
            // No URL can carry these as one segment.
            if ["", ".", ".."].contains(&arguments["slug"].as_str().unwrap()) {
                runtime.block_on(server.refused(name, &arguments));
                return Ok(());
            }
            let received = runtime.block_on(server.text(name, &arguments));
            prop_assert_eq!(serde_json::from_str::<Value>(&received).unwrap(), arguments);
            Ok(())
        });
        outcome.unwrap();
    }
}
