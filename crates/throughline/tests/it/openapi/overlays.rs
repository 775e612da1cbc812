//! Overlays that correct a document.

use serde_json::{Value, json};
use throughline::{App, Mcp, OpenApiTools, Overlay, Router};

const DOCUMENT: &str = "
openapi: 3.0.3
paths:
  /Shelves('{name}'):
    get:
      operationId: shelf
      parameters:
        - {name: a, in: query}
        - {name: version, in: query, schema: {type: string, enum: [1.10]}}
        - {name: b, in: query}
  /search:
    post:
      operationId: search
      x-mcp: {read_only: true}
  /filter:
    post: {operationId: filter}
";

fn build(overlays: &[&str]) -> Result<App, String> {
    let mut api = OpenApiTools::from_text(DOCUMENT).all();
    for actions in overlays {
        api = api.overlay(Overlay::parse(format!(
            "overlay: 1.2.0\nactions:\n{actions}"
        ))?);
    }
    let built = Mcp::new(Router::new())
        .openapi(api)
        .allow_anonymous()
        .build();
    built.map_err(|error| error.to_string())
}

fn arguments(app: &App, tool: &str) -> Value {
    app.catalogue().tool(tool).unwrap().to_json()["inputSchema"]["properties"].take()
}

#[test]
fn actions_and_overlays_apply_in_order_and_keep_how_yaml_spelt_a_value() {
    let app = build(&[
        "- {target: \"$..parameters[?@.name == 'a' || @.name == 'b']\", remove: true}
- {target: '$.paths.*.get.parameters', update: {name: c, in: query, schema: {type: string, enum: [2.20]}}}",
        "- {target: \"$.paths['/filter'].post\", update: {parameters: []}}
- {target: \"$.paths['/filter'].post.parameters\", copy: \"$..parameters[?@.name == 'c']\"}
- {target: \"$.paths['/search']\", $ref: '#/components/actions/gone'}
components: {actions: {gone: {fields: {remove: true}}}}",
    ])
    .unwrap();
    let text = |value| json!({ "type": "string", "enum": [value] });
    assert_eq!(
        arguments(&app, "shelf"),
        json!({ "name": { "type": "string" }, "version": text("1.10"), "c": text("2.20") })
    );
    assert_eq!(arguments(&app, "filter"), json!({ "c": text("2.20") }));
    assert!(app.catalogue().tool("search").is_none());
}

#[test]
fn only_what_the_overlay_itself_says_is_trusted() {
    let is_read_only = |tool: &str, action: &str| {
        let app = build(&[&format!("- target: $.paths['/{tool}'].post\n  {action}")]).unwrap();
        app.catalogue()
            .tools()
            .iter()
            .any(|one| one.route() == format!("/{tool}") && one.is_read_only())
    };
    assert!(is_read_only("filter", "update: {x-mcp: {read_only: true}}"));
    assert!(is_read_only("search", "update: {x-mcp: {read_only: true}}"));
    assert!(!is_read_only("search", "update: {x-mcp: {title: Search}}"));
    assert!(!is_read_only("filter", "copy: $.paths['/search'].post"));
}

#[test]
fn a_mistake_names_its_action_and_its_cause() {
    for (actions, cause) in [
        (
            "- {target: $.paths, update: {}}\n- {target: \"$.paths['/serch']\", remove: true}",
            "action 2: `$.paths['/serch']` matches nothing, since there is no `/serch`, and the nearest is `/search`",
        ),
        (
            "- {target: $.paths./search, remove: true}",
            "is not a JSONPath",
        ),
        (
            "- {target: $.paths, Remove: true}",
            "`Remove` is not one of",
        ),
        (
            "- {target: $.paths, remove: maybe}",
            "`remove` must be true or false",
        ),
        ("- {target: $.paths, update: }", "it does nothing"),
        (
            "- {target: $.paths.*.post, update: {x_mcp: false}}",
            "write `x-mcp` for `x_mcp`",
        ),
        ("- {target: $.a, remove: true, target: $.b}", "given twice"),
        (
            "- {target: $, update: {paths: []}}",
            "`paths` is an object, and the action gives a list",
        ),
        (
            "- {target: $.paths, copy: $.paths.*}",
            "must match one value",
        ),
        (
            "- {target: $.paths.*.post, update: {x-mcp: {dorp: [a]}}}",
            "whose `x-mcp` an overlay gives",
        ),
    ] {
        let error = build(&[actions]).map(drop).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn endless_work_and_growth_are_refused() {
    let wide = format!(
        "- {{target: '${}', remove: true}}",
        format!("[{}*]", "*,".repeat(60)).repeat(6)
    );
    let doubling = "- {target: $, update: {tags: [a]}}\n".to_owned()
        + &"- {target: $.tags, copy: $.tags}\n".repeat(40);
    let nesting = (0..9).map(|round| {
        format!(
            "- {{target: \"$..[?@.end == {round}]\", update: {}{{end: {}}}{}}}\n",
            "{a: ".repeat(20),
            round + 1,
            "}".repeat(20)
        )
    });
    let nesting =
        "- {target: $, update: {x: {end: 0}}}\n".to_owned() + &nesting.collect::<String>();
    for (actions, cause) in [
        (wide, "takes too long"),
        (doubling, "larger than 64 MiB"),
        (nesting, "deeper than 128"),
    ] {
        let error = build(&[&actions]).map(drop).unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}
