//! What a model is told about arguments, in a form that every client accepts.

use serde_json::{Value, json};
use throughline::ToolOptions;

use super::fixture::{assert_mentions, getting, posting, publish, yaml};

/// What is listed for a field with this schema.
fn listed(schema: &str) -> Value {
    let api = publish(posting(&format!(
        " {{Body: {{properties: {{max_age: {schema}}}}}}}"
    )));
    api.schema("post")["properties"]["max_age"].take()
}

const CONTACT: &str = "properties: {e mail: {type: string}, phone: {type: string}, area: {type: string}, note: {type: string}}";

#[test]
fn the_fields_of_a_choice_say_which_are_required() {
    let body = format!(
        " {{Body: {{{CONTACT}, anyOf: [{{required: [e mail]}}, {{required: [phone, area]}}]}}}}"
    );
    let api = publish(posting(&body));
    for argument in ["e_mail", "phone", "area"] {
        assert_eq!(
            api.description_of("post", argument),
            "At least one of these is required: `e_mail`; `phone` and `area`."
        );
    }
    assert_eq!(
        api.schema("post")["properties"]["note"],
        json!({ "type": "string" })
    );

    let pinned = posting(&body).tool("post", ToolOptions::new().constant("area", "47"));
    assert!(!publish(pinned).schema("post").to_string().contains("area"));
}

#[test]
fn an_object_inside_an_argument_says_which_fields_are_required() {
    for form in ["", "type: object,"] {
        let object = listed(&format!(
            "{{{CONTACT}, oneOf: [{{{form} required: [phone]}}, {{{form} required: [note]}}]}}"
        ));
        let sentence = "Exactly one of these is required: `phone`; `note`.";
        assert_eq!(object["description"], sentence);
        assert!(object.get("anyOf").is_none(), "{object}");
    }
}

#[tokio::test]
async fn an_enum_is_never_empty_and_repeats_nothing() {
    let enumeration = |values| listed(&format!("{{type: string, enum: {values}}}"));
    assert_eq!(enumeration("[b, a, b]")["enum"], json!(["b", "a"]));
    assert_eq!(enumeration("[a], const: a")["enum"], json!(["a"]));
    assert_eq!(enumeration("[]"), json!({ "type": "string" }));
    assert_eq!(
        enumeration("['', a]"),
        json!({ "type": "string", "description": r#"One of: "", "a"."# })
    );
    let api = publish(getting("{name: q, in: query, schema: {enum: ['', a]}}"));
    assert_eq!(api.send("get", json!({ "q": "" })).await.line, "GET /a?q=");
}

#[test]
fn a_pattern_is_translated_or_left_out() {
    let pattern = |text| listed(&format!("{{type: string, pattern: '{text}'}}"))["pattern"].take();
    assert_eq!(pattern(r"\Aid\:\p{Digit}++"), "^id:[0-9]+");
    assert_eq!(pattern(r"(.)\1"), Value::Null);
}

#[test]
fn a_title_is_shown_unless_it_repeats_a_name() {
    let description = |words| listed(&format!("{{type: integer, {words}}}"))["description"].take();
    assert_eq!(description("title: Seconds"), "Seconds");
    assert_eq!(
        description("title: Seconds, description: Or 0."),
        "Seconds\nOr 0."
    );
    assert_eq!(
        description("title: Days, description: Days kept."),
        "Days kept."
    );
    assert_eq!(description("title: Max Age"), Value::Null);

    let api = publish(posting(
        "
    Body: {properties: {to: {$ref: '#/components/schemas/shop.PostalAddress'}}}
    shop.PostalAddress: {type: string, title: Postal address}",
    ));
    assert_eq!(
        api.schema("post")["properties"]["to"],
        json!({ "type": "string" })
    );
}

#[test]
fn a_long_description_keeps_its_start_and_what_is_added_to_it() {
    let text = format!("Start. {}", "ø".repeat(9_000));
    let schema = listed(&format!(
        "{{type: integer, enum: [1, 2], description: {text}}}"
    ));
    let description = schema["description"].as_str().unwrap();
    assert!(description.starts_with("Start. ø") && description.ends_with("…\nOne of: 1, 2."));
    assert!(description.chars().count() <= 4_096);
}

#[test]
fn a_parameter_keeps_both_descriptions_and_its_examples() {
    let api = publish(getting(
        "{name: q, in: query, description: What to find., schema: {type: string, description: In Lucene syntax.},
          examples: {a: {value: 'is:new'}, b: {dataValue: 2.50}, c: {externalValue: x}, d: {$ref: '#/paths/~1a/get/parameters/0/examples/a'}}}",
    ));
    let expected = json!({
        "type": "string",
        "description": "What to find.\nIn Lucene syntax.",
        "examples": ["is:new", "2.50"],
    });
    assert_eq!(api.schema("get")["properties"]["q"], expected);
}

#[test]
fn a_body_that_is_one_argument_keeps_its_examples() {
    let content =
        "{schema: {type: array, items: {type: string}}, examples: {two: {value: [a, b]}}}";
    let paths = format!(
        "paths: {{/a: {{put: {{operationId: put, requestBody: {{content: {{application/json: {content}}}}}}}}}}}"
    );
    let schema = publish(yaml(&paths).all()).schema("put");
    assert_eq!(
        schema["properties"]["body"]["examples"],
        json!([["a", "b"]])
    );
}

#[test]
fn a_bodys_example_does_not_show_a_hidden_field() {
    let body = " {Body: {properties: {a: {}, role: {}}, example: {a: 1, role: admin}}}";
    let options = ToolOptions::new().flatten(false).exclude("body.role");
    let schema = publish(posting(body).tool("post", options)).schema("post");
    assert_eq!(
        schema["properties"]["body"]["examples"],
        json!([{ "a": 1 }])
    );
}

#[test]
fn an_argument_whose_name_is_unclear_says_what_it_is() {
    let api = publish(
        yaml(
            "
paths:
  /files/{name}:
    patch:
      operationId: rename
      parameters: [{name: name, in: path, description: Its name.}, {name: größe, in: query}]
      requestBody: {content: {application/json: {schema: {properties: {name: {type: string}}}}}}
",
        )
        .all(),
    );
    for (argument, description) in [
        ("name", "This is the body's field `name`."),
        ("name_path", "Its name.\nThis is the path parameter `name`."),
        ("gr_e", "This is the query parameter `größe`."),
    ] {
        assert_eq!(api.description_of("rename", argument), description);
    }
}

#[test]
fn a_keys_name_hides_a_parameter_only_where_its_scheme_applies() {
    let api = publish(
        yaml(
            "
security: [{old: []}]
x-key: &key [{name: key, in: query}]
paths:
  /inherits: {get: {operationId: inherits, parameters: *key}}
  /either: {get: {operationId: either, parameters: *key, security: [{new: []}, {old: []}]}}
  /other: {get: {operationId: other, parameters: *key, security: [{new: []}]}}
  /open: {get: {operationId: open, parameters: *key, security: []}}
components:
  securitySchemes: {old: {type: apiKey, in: query, name: key}, new: {type: http, scheme: bearer}}
",
        )
        .all(),
    );
    for (tool, count) in [("inherits", 0), ("either", 0), ("other", 1), ("open", 1)] {
        assert_eq!(api.arguments(tool).len(), count, "{tool}");
    }
}

#[test]
fn a_header_that_looks_like_a_credential_is_no_argument() {
    let headers = [
        "X-Shop-Token",
        "X-Page-Token",
        "Idempotency-Key",
        "X-Key-Id",
        "X-Author",
    ];
    let parameters = headers.map(|name| format!("{{name: {name}, in: header, required: true}}"));
    let api = || getting(&parameters.join(", "));
    let exposed = publish(api());
    assert_eq!(
        exposed.arguments("get"),
        ["idempotency_key", "x_author", "x_key_id", "x_page_token"]
    );
    let [warning] = exposed.warnings().try_into().unwrap();
    assert_mentions(&warning, &["`X-Shop-Token`", "`header_env`"]);

    let supplied = api().send_header("x-shop-token".parse().unwrap(), "t".parse().unwrap());
    assert_eq!(publish(supplied).warnings(), [""; 0]);
}
