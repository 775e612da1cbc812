//! A schema with a discriminator offers the fields of the schemas that extend it.

use serde_json::json;
use throughline::SchemaProfile;

use super::fixture::{assert_mentions, posting, publish, publish_with, yaml};

const VEHICLES: &str = "
    Vehicle:
      required: [kind]
      properties: {kind: {type: string, description: The build.}, plate: {type: string}}
      discriminator: {propertyName: kind, mapping: {lorry: '#/components/schemas/Truck'}}
    Truck:
      allOf:
        - $ref: '#/components/schemas/Vehicle'
        - {required: [axles], properties: {axles: {type: integer}, serial: {readOnly: true}}}
    Tanker: {allOf: [{$ref: '#/components/schemas/Truck'}, {properties: {litres: {type: number}}}]}
    Bus: {allOf: [{$ref: '#/components/schemas/Vehicle'}, {properties: {seats: {type: integer}}}]}";

fn taking(name: &str) -> String {
    format!("{VEHICLES}\n    Body: {{$ref: '#/components/schemas/{name}'}}")
}

#[tokio::test]
async fn a_body_takes_the_fields_of_every_subtype() {
    let api = publish(posting(&taking("Vehicle")));
    let fields = ["axles", "kind", "litres", "plate", "seats"];
    assert_eq!(api.arguments("post"), fields);
    assert_eq!(api.schema("post")["required"], json!(["kind"]));
    assert_mentions(
        &api.description_of("post", "kind"),
        &["The build.", r#""lorry""#, r#""Tanker""#, r#""Bus""#],
    );
    assert_eq!(
        api.description_of("post", "axles"),
        r#"Only if `kind` is "lorry", "Tanker", and then required."#
    );
    let tanker = json!({ "kind": "Tanker", "axles": 3, "litres": 900 });
    assert_eq!(api.send("post", tanker.clone()).await.json(), tanker);
    let with_serial = json!({ "kind": "lorry", "serial": 1 });
    api.assert_never_sends("post", with_serial, "serial").await;
}

#[test]
fn a_subtype_offers_its_own_subtypes_and_not_its_siblings() {
    let api = publish(posting(&taking("Truck")));
    assert_eq!(api.arguments("post"), ["axles", "kind", "litres", "plate"]);
}

#[test]
fn subtypes_are_offered_inside_a_list_in_both_profiles() {
    let fleet =
        "{properties: {fleet: {type: array, items: {$ref: '#/components/schemas/Vehicle'}}}}";
    for profile in [SchemaProfile::Portable, SchemaProfile::Faithful] {
        let api = posting(&format!("{VEHICLES}\n    Body: {fleet}"));
        let schema = publish_with(api, |mcp| mcp.schema_profile(profile)).schema("post");
        let validator = jsonschema::validator_for(&schema).unwrap();
        let with = |seats| json!({ "fleet": [{ "kind": "Bus", "seats": seats }] });
        assert!(validator.is_valid(&with(json!(40))), "{schema}");
        assert!(!validator.is_valid(&with(json!("many"))), "{schema}");
    }
}

#[tokio::test]
async fn a_subtypes_field_does_not_take_the_name_of_a_parameter() {
    let api = publish(yaml(&format!("
paths:
  /buses:
    post:
      operationId: post
      parameters: [{{name: seats, in: query, schema: {{type: integer}}}}]
      requestBody: {{content: {{application/json: {{schema: {{$ref: '#/components/schemas/Vehicle'}}}}}}}}
components:
  schemas:{VEHICLES}")).all());
    let sent = api
        .send("post", json!({ "seats_query": 1, "seats_body": 2 }))
        .await;
    assert_eq!(sent.line, "POST /buses?seats=1");
    assert_eq!(sent.json(), json!({ "seats": 2 }));
}

#[tokio::test]
async fn a_subtypes_field_that_cannot_be_read_costs_only_itself() {
    let boat = "
    Boat:
      allOf:
        - $ref: '#/components/schemas/Vehicle'
        - properties: {sail: {$ref: '#/gone'}, hull: {$ref: '#/components/schemas/Hull'}, oars: {}}
    Hull: {properties: {id: {readOnly: true}, wood: {$ref: '#/gone'}}}";
    let api = publish(posting(&(taking("Vehicle") + boat)));
    let fields = ["axles", "kind", "litres", "oars", "plate", "seats"];
    assert_eq!(api.arguments("post"), fields);
    assert_mentions(&api.warnings().concat(), &["`sail`", "`hull`", "#/gone"]);
    api.refusal("post", json!({ "kind": "Boat", "hull": { "id": 1 } }))
        .await;
}

#[test]
fn a_field_that_any_subtype_makes_read_only_is_not_offered() {
    let van =
        "\n    Van: {allOf: [{$ref: '#/components/schemas/Vehicle'}, {properties: {serial: {}}}]}";
    let api = publish(posting(&(taking("Vehicle") + van)));
    assert!(!api.arguments("post").contains(&"serial".into()));
    assert_mentions(&api.warnings()[0], &["`serial`", "only some subtypes"]);
}

#[test]
fn hundreds_of_subtypes_are_not_listed() {
    let subtype = |n| format!("\n    V{n}: {{allOf: [{{$ref: '#/components/schemas/Vehicle'}}]}}");
    let subtypes: String = (0..201).map(subtype).collect();
    let api = publish(posting(&(taking("Vehicle") + &subtypes)));
    assert_eq!(api.arguments("post"), ["kind", "plate"]);
    assert_mentions(&api.warnings()[0], &["too many", "`flatten`"]);
}
