//! Documents that bend the specification. Each oddity costs at most its own operation.

use serde_json::json;
use throughline::OpenApiTools;

use super::fixture::{assert_mentions, getting, posting, publish, yaml};

#[test]
fn a_repeated_key_takes_its_last_value_with_a_warning() {
    let operation =
        r#"{"operationId": "first", "operationId": "last", "summary": "a", "summary": "a"}"#;
    let paths = format!(r#"{{"/a": {{"get": {operation}}}}}"#);
    let as_json = OpenApiTools::from_text(format!(r#"{{"openapi": "3.0.3", "paths": {paths}}}"#));
    for api in [as_json, yaml(&format!("paths: {paths}"))] {
        let api = publish(api.all());
        assert_eq!(api.names(), ["last"]);
        let [warning] = api.warnings().try_into().unwrap();
        assert_mentions(&warning, &["#/paths/~1a/get/operationId", "twice"]);
    }
}

#[test]
fn a_repeated_key_in_x_mcp_costs_its_operation() {
    let paths = "
paths:
  /a: {get: {x-mcp: false, x-mcp: true}}
  /b: {get: {x-mcp: {exclude: [p], exclude: [q]}, parameters: [{name: p, in: query}, {name: q, in: query}]}}
  /c: {x-mcp: false, x-mcp: true, get: {}}
  /d: {get: {x-mcp: true, x-mcp: true}}
";
    let api = publish(yaml(paths).all());
    assert_eq!(api.names(), ["get_d"]);
    let skipped = api.warnings().concat();
    assert_eq!(
        skipped
            .matches("skipped: invalid `x-mcp`: a key is given twice")
            .count(),
        3
    );
}

#[tokio::test]
async fn an_operation_that_a_repeated_path_hides_cannot_be_reached() {
    let api = publish(
        yaml(
            "
paths:
  /users/purge: {delete: {}}
  /users/purge: {get: {}}
  /users/{id}: {delete: {operationId: remove}}
",
        )
        .all(),
    );
    api.refusal("remove", json!({ "id": "purge" })).await;
}

#[test]
fn a_huge_integer_is_rounded_with_a_warning() {
    let api = publish(getting(
        "{name: n, in: query, schema: {type: integer, minimum: -9223372036854776000, maximum: 18446744073709551615}}",
    ));
    let expected =
        json!({ "type": "integer", "minimum": -9.223_372_036_854_776e18, "maximum": u64::MAX });
    assert_eq!(api.schema("get")["properties"]["n"], expected);
    let [warning] = api.warnings().try_into().unwrap();
    assert_mentions(&warning, &["/schema/minimum", "64 bits"]);
}

#[test]
fn a_number_past_every_type_does_not_cost_the_document() {
    for number in ["1.7976931348623159E+308", &"9".repeat(60), &"9".repeat(400)] {
        let parameter =
            format!(r#"{{"name": "n", "in": "query", "schema": {{"maximum": {number}}}}}"#);
        let text = format!(
            r#"{{"openapi": "3.0.3", "paths": {{"/a": {{"get": {{"parameters": [{parameter}]}}}}}}}}"#
        );
        for api in [OpenApiTools::from_text(text).all(), getting(&parameter)] {
            assert_eq!(publish(api).names().len(), 1, "{number}");
        }
    }
}

#[test]
fn a_bound_that_is_no_number_is_left_out_with_a_warning() {
    let api = publish(getting(
        "{name: n, in: query, schema: {type: number, maximum: '1,5'}}",
    ));
    assert_eq!(
        api.schema("get")["properties"]["n"],
        json!({ "type": "number" })
    );
    assert_mentions(&api.warnings()[0], &["`maximum` is `1,5`", "not a number"]);
}

#[test]
fn values_take_the_type_of_their_schema() {
    let api = publish(getting(
        "{name: n, in: query, schema: {type: Integer, enum: ['1', 2.0], default: '1'}},
         {name: on, in: query, schema: {type: boolean, default: 'false'}},
         {name: odd, in: query, schema: {type: long}}",
    ));
    let properties = &api.schema("get")["properties"];
    let expected = json!({ "type": "integer", "default": 1, "description": "One of: 1, 2." });
    assert_eq!(properties["n"], expected);
    assert_eq!(properties["on"]["default"], false);
    let [warning] = api.warnings().try_into().unwrap();
    assert_mentions(&warning, &["`type` is `long`"]);
}

#[test]
fn unquoted_text_keeps_its_spelling() {
    let api = publish(getting(
        "{name: 1.0, in: query, schema: {type: string, enum: [1.10, 1e3, 0x1F, True], default: 1.10}}",
    ));
    let expected =
        json!({ "type": "string", "enum": ["1.10", "1e3", "0x1F", "True"], "default": "1.10" });
    assert_eq!(api.schema("get")["properties"]["arg_1_0"], expected);
}

const QUERIES_IN_PATHS: &str = "
paths:
  /rest?do=find&v=2:
    get: {operationId: find, parameters: [{name: do, in: query}, {name: more, in: query, schema: {type: object}}]}
  /rest?do=wipe: {get: {operationId: wipe}}
  /near?lat={latitude}: {get: {operationId: near, parameters: [{name: latitude, in: path}]}}
  /pages{?size}: {get: {operationId: pages, parameters: [{name: size, in: query}]}}
  /odd?{what}=1: {get: {}}
";

#[tokio::test]
async fn a_query_in_a_path_is_sent_and_cannot_be_changed() {
    let api = publish(yaml(QUERIES_IN_PATHS).all());
    for (tool, arguments, line) in [
        ("find", json!({}), "GET /rest?do=find&v=2"),
        ("near", json!({ "lat": "59" }), "GET /near?lat=59"),
        ("pages", json!({ "size": "5" }), "GET /pages?size=5"),
    ] {
        assert_eq!(api.send(tool, arguments).await.line, line);
    }
    api.refusal("find", json!({ "do": "wipe" })).await;
    api.refusal("find", json!({ "more": { "do": "wipe" } }))
        .await;
    let [warning] = api.warnings().try_into().unwrap();
    assert_mentions(&warning, &["skipped", "`{what}=1`"]);
}

#[tokio::test]
async fn no_argument_makes_the_query_of_another_operation() {
    let paths = "
paths:
  /rest?do={verb}: {get: {operationId: any, parameters: [{name: verb, in: query}, {name: acl, in: query}]}}
  /rest?do=wipe: {get: {operationId: wipe}}
  /rest?acl: {get: {operationId: acl}}
";
    let api = publish(yaml(paths).operation("any"));
    assert_eq!(
        api.send("any", json!({ "do": "find" })).await.line,
        "GET /rest?do=find"
    );
    for arguments in [json!({ "do": "Wipe" }), json!({ "do": "find", "acl": "1" })] {
        assert_mentions(&api.refusal("any", arguments).await, &["another route"]);
    }
}

#[test]
fn excluding_a_path_excludes_it_with_any_query() {
    let api = publish(yaml(QUERIES_IN_PATHS).all().exclude_path("/rest"));
    assert_eq!(api.names(), ["near", "pages"]);
}

#[test]
fn parameters_beside_the_reference_of_a_path_apply() {
    let api = publish(
        yaml(
            "
paths:
  /a: {$ref: '#/x-item', parameters: [{name: beside, in: query}]}
x-item: {parameters: [{name: inside, in: query}], get: {operationId: get}}
",
        )
        .all(),
    );
    assert_eq!(api.arguments("get"), ["beside", "inside"]);
}

#[tokio::test]
async fn a_type_that_contradicts_its_reference_gives_way() {
    let api = publish(posting(
        "
    Body: {$ref: '#/components/schemas/Change', type: string}
    Change:
      type: object
      required: [count]
      properties: {count: {$ref: '#/components/schemas/Amount', type: integer}}
    Amount: {type: number}
",
    ));
    let change = json!({ "count": 2 });
    assert_eq!(api.send("post", change.clone()).await.json(), change);
    assert_eq!(api.schema("post")["properties"]["count"]["type"], "integer");
}
