use http::Method;
use serde_json::{Map, json};
use throughline::{ArgumentOptions, OpenApiTools, ToolOptions};

use super::fixture::{assert_mentions, build_error, publish, publish_with, rpc, yaml};

const SHOP: &str = "
paths:
  /pets:
    get:
      operationId: listPets
      tags: [pets]
      x-mcp: true
      parameters:
        - {name: status, in: query, schema: {type: string}}
        - {name: limit, in: query, schema: {type: integer}}
    post: {operationId: addPet, tags: [pets, admin]}
  /pets/{id}:
    delete: {operationId: removePet, tags: [pets], x-mcp: false}
  /petshops:
    x-mcp: true
    get: {operationId: listShops, tags: [shops]}
";

#[test]
fn only_what_is_selected_is_published() {
    let shop = || yaml(SHOP);
    for (api, names) in [
        (shop().all(), &["addPet", "listPets", "listShops"][..]),
        (shop().marked(), &["listPets", "listShops"]),
        (shop().tag("pets"), &["addPet", "listPets"]),
        (
            shop().tag("admin").operation("listShops"),
            &["addPet", "listShops"],
        ),
        (shop().operation("post /pets"), &["addPet"]),
        (shop().path("/pets"), &["addPet", "listPets"]),
        (shop().method(Method::GET), &["listPets", "listShops"]),
        (shop().tag("pets").method(Method::GET), &["listPets"]),
        (
            shop().all().exclude_tag("admin").exclude_path("/petshops"),
            &["listPets"],
        ),
        (
            shop().tag("pets").exclude_operation("addPet"),
            &["listPets"],
        ),
    ] {
        assert_eq!(publish(api).names(), names);
    }
}

#[test]
fn a_selection_that_matches_nothing_is_an_error() {
    let shop = || yaml(SHOP);
    for (api, words) in [
        (shop(), &["no operation is selected"][..]),
        (
            shop().tool("addPet", ToolOptions::new()),
            &["no operation is selected"],
        ),
        (
            shop().tag("pets").tag("pest"),
            &["`pest`", "pets, admin, shops"],
        ),
        (
            shop().all().exclude_operation("addPets"),
            &["`addPets`", "addPet,"],
        ),
        (shop().all().tool("nope", ToolOptions::new()), &["`nope`"]),
        (shop().path("/pet"), &["`/pet`"]),
        (
            shop().tag("shops").method(Method::POST),
            &["leaves no operation"],
        ),
        (shop().operation("removePet"), &["x-mcp: false"]),
    ] {
        assert_mentions(&build_error(api), words);
    }
}

#[tokio::test]
async fn variants_and_constants_apply_as_they_do_to_handlers() {
    let sold = ToolOptions::new()
        .name("sold_pets")
        .constant("status", "sold");
    let all = ToolOptions::new().argument("limit", ArgumentOptions::new().name("most"));
    let api = publish(
        yaml(SHOP)
            .operation("listPets")
            .tool("listPets", sold)
            .tool("listPets", all),
    );
    assert_eq!(api.names(), ["listPets", "sold_pets"]);
    assert_eq!(
        api.send("sold_pets", json!({})).await.line,
        "GET /pets?status=sold"
    );
    assert_eq!(
        api.send("listPets", json!({ "most": 2 })).await.line,
        "GET /pets?limit=2"
    );
    api.refusal("sold_pets", json!({ "status": "any" })).await;

    let mistaken = yaml(SHOP)
        .all()
        .tool("listPets", ToolOptions::new().exclude("colour"));
    assert_mentions(&build_error(mistaken), &["#/paths/~1pets/get", "`colour`"]);
}

#[tokio::test]
async fn a_document_can_give_options_and_a_mistake_in_them_costs_one_tool() {
    let api = publish(
        yaml(
            "
paths:
  /a:
    parameters: [{name: q, in: query, schema: {type: string}}]
    get: {x-mcp: [{name: open, constants: {q: open}}, {name: any, title: Any}]}
    put: {x-mcp: {exclued: [q]}}
    post: {x-mcp: {exclude: [z]}}
    delete: {x-mcp: 'no'}
",
        )
        .marked(),
    );
    assert_eq!(api.names(), ["any", "open"]);
    assert_eq!(api.send("open", json!({})).await.line, "GET /a?q=open");
    assert_mentions(
        &api.warnings().join("\n"),
        &[
            "~1a/put: skipped",
            "`exclued`",
            "~1a/post: skipped",
            "`z`",
            "~1a/delete: skipped",
        ],
    );
}

#[test]
fn odd_missing_and_long_ids_give_stable_safe_names() {
    let long = "x".repeat(90);
    let document = format!(
        "
paths:
  /a: {{post: {{operationId: 2fa.reset}}}}
  /b: {{post: {{operationId: 2fa/reset}}}}
  /c: {{post: {{operationId: {long}}}}}
  /v1/owls/{{id}}: {{get: {{}}}}
"
    );
    let api = publish(yaml(&document).all());
    let names = api.names();
    assert_eq!(
        names[..3],
        ["get_v1_owls_by_id", "tool_2fa_reset", "tool_2fa_reset_2"]
    );
    assert_eq!(names[3].len(), 64);
    assert_mentions(&api.warnings().join("\n"), &["shortened", "is taken"]);

    let grown = publish(yaml(&format!("{document}  /0: {{get: {{operationId: zebra}}}}")).all());
    assert_eq!(grown.listing()[..4], api.listing());
}

#[test]
fn hints_follow_the_verb_and_the_author() {
    let api = publish(yaml("
paths:
  /bins: {get: {operationId: list}, delete: {operationId: empty}, post: {operationId: search, x-mcp: {read_only: true}}}
").all());
    let hints = |name| {
        let hints = api.tool(name)["annotations"].take();
        ["readOnlyHint", "destructiveHint", "idempotentHint"]
            .map(|hint| hints[hint].as_bool().unwrap())
    };
    assert_eq!(hints("list"), [true, false, true]);
    assert_eq!(hints("search"), [true, false, true]);
    assert_eq!(hints("empty"), [false, true, true]);
}

/// 300 operations that share a model of 30 KB. Twelve have the tag `billing`.
fn large() -> OpenApiTools {
    let field = |index| {
        (
            format!("f{index}"),
            json!({ "type": "string", "description": "word ".repeat(60) }),
        )
    };
    let content =
        json!({ "application/json": { "schema": { "$ref": "#/components/schemas/Model" } } });
    let path = |index| {
        let operation = json!({
            "operationId": format!("op{index}"),
            "summary": if index == 250 { "Feeds the walrus." } else { "Stores a record." },
            "tags": [if index < 12 { "billing" } else { "other" }],
            "requestBody": { "content": content },
            "responses": { "200": { "description": "RESPONSE PROSE", "content": content } },
        });
        (format!("/r{index}"), json!({ "post": operation }))
    };
    OpenApiTools::from_value(json!({
        "openapi": "3.1.0",
        "paths": (0..300).map(path).collect::<Map<_, _>>(),
        "components": { "schemas": { "Model": { "properties": (0..100).map(field).collect::<Map<_, _>>() } } },
    }))
}

#[test]
fn a_tag_cuts_a_large_document_down_and_the_size_is_reported() {
    let api = publish(large().tag("billing"));
    let listing: String = api.listing().iter().map(ToString::to_string).collect();
    assert!(!listing.contains("RESPONSE PROSE"));
    assert_mentions(
        &api.app.catalogue().to_string(),
        &[&format!("12 tools, {} bytes", listing.len())],
    );
}

#[tokio::test]
async fn search_mode_covers_a_large_document_with_four_tools() {
    let api = publish_with(large().all(), |mcp| mcp.search_mode());
    let listing = rpc(&api.app, &[], "tools/list", json!({})).await;
    assert_eq!(listing["tools"].as_array().unwrap().len(), 4);

    let found =
        super::fixture::call(&api.app, &[], "search_tools", json!({ "query": "walrus" })).await;
    assert_mentions(super::fixture::text(&found), &["op250"]);
    let sent = api
        .send(
            "call_write_tool",
            json!({ "name": "op250", "arguments": { "f1": "fish" } }),
        )
        .await;
    assert_eq!(
        (&*sent.line, sent.json()),
        ("POST /r250", json!({ "f1": "fish" }))
    );
}
