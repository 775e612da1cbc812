use http::Method;
use serde_json::json;
use throughline::Rule;

use super::{Api, assert_refused, call, document, names, options};

const SHOP: &str = "
  /pets: {get: {operationId: listPets}, post: {operationId: addPet}}
  /pets/{id}: {patch: {operationId: editPet}, delete: {operationId: wipe}}";

fn admins() -> Rule {
    Rule::new("admins").claim("role", ["admin"])
}

#[tokio::test]
async fn an_exclusion_takes_every_spelling_of_its_path() {
    let tools = document(
        "{/admin/a: {get: {operationId: a}}, /Admin/x: {get: {operationId: x}}, /pets: {get: {operationId: pets}}}",
    );
    let app = Api::new()
        .mcp(tools.all().exclude_path("/admin"))
        .build()
        .unwrap();
    assert_eq!(names(&app, "ann").await, ["pets"]);
}

#[test]
fn a_misspelt_exclusion_of_a_rule_stops_the_start() {
    let rule = Rule::new("reads")
        .exclude_operation("wpie")
        .options(options(json!({ "read_only": true })));
    assert_refused(
        Api::new().mcp(document(SHOP).all()).rule(rule),
        "`wpie` matches no operation (there are wipe",
    );
}

#[tokio::test]
async fn a_document_cannot_take_away_the_operators_care() {
    let tools = || {
        document("
  /a: {get: {operationId: read}, delete: {operationId: hinted, x-mcp: {read_only: true}}, post: {operationId: posted, x-mcp: {read_only: true}}}
  /b: {delete: {operationId: unasked, x-mcp: {confirm: false}}, put: {operationId: harmless, x-mcp: {destructive: false}}}").all()
    };
    let api = Api::new();
    let reading = api
        .mcp(tools())
        .filter(|tool| tool.is_read_only())
        .build()
        .unwrap();
    assert_eq!(names(&reading, "ann").await, ["read"]);
    assert!(
        reading
            .catalogue()
            .warnings()
            .any(|warning| warning.contains("`posted` is left out"))
    );

    let asking = api.mcp(tools()).confirm_destructive().build().unwrap();
    for name in ["hinted", "posted", "unasked", "harmless"] {
        assert!(
            call(&asking, "ann", name, json!({})).await.is_error(),
            "{name}"
        );
    }
    assert_eq!(api.take(), [""; 0]);
}

#[tokio::test]
async fn a_write_in_disguise_is_not_read_only() {
    let tools = document(
        "
  /items/{id}/delete: {get: {operationId: a}}
  /items: {get: {operationId: b, parameters: [{name: _method, in: query}]}}
  /chat.delete: {get: {operationId: c}}
  /gone: {get: {operationId: purgeItems}}
  /items/deleted: {get: {operationId: listDeleted}}",
    );
    let app = Api::new()
        .mcp(tools.all())
        .filter(|tool| tool.is_read_only())
        .build()
        .unwrap();
    assert_eq!(names(&app, "ann").await, ["listDeleted"]);
}

#[test]
fn a_write_that_role_rules_overlook_stops_the_start() {
    let keyed = || Api::new().mcp(document(SHOP).all().send_query("key", "a-secret-key"));
    let rule = || admins().method(Method::POST).method(Method::DELETE);
    assert_refused(keyed().rule(rule()), "through `editPet`;");
    // The rule that the message offers must not let readers write.
    let readers = || {
        Rule::new("readers")
            .method(Method::GET)
            .claim("role", ["reader"])
    };
    assert_refused(
        keyed().rule(readers()).rule(rule()),
        r#".claim("role", ["admin"])"#,
    );
    assert_refused(keyed().rule(readers()), "WHO MAY WRITE");
    keyed().rule(admins().writes(true)).build().unwrap();
    // The application's own guards judge a caller whose own token it gets.
    Api::new()
        .mcp(document(SHOP).all())
        .rule(rule())
        .build()
        .unwrap();
}

#[tokio::test]
async fn a_path_value_does_not_lead_around_a_rule_or_an_exclusion() {
    let tools = || {
        document(
            "{'/{id}/users': {get: {operationId: users}}, /admin/logs: {get: {operationId: logs}}}",
        )
        .all()
    };
    let api = Api::new();
    let ruled = api
        .mcp(tools())
        .rule(admins().path("/admin"))
        .build()
        .unwrap();
    let excluding = api.mcp(tools().exclude_path("/admin")).build().unwrap();
    for id in ["admin", "ADMIN", "admin;x", "admin/x"] {
        assert!(
            call(&ruled, "ann", "users", json!({ "id": id }))
                .await
                .is_error(),
            "{id}"
        );
        assert!(
            call(&excluding, "admin", "users", json!({ "id": id }))
                .await
                .is_error(),
            "{id}"
        );
    }
    assert_eq!(api.take(), [""; 0]);
    call(&ruled, "admin", "users", json!({ "id": "admin" })).await;
    call(&ruled, "ann", "users", json!({ "id": "administrators" })).await;
    assert_eq!(
        api.take(),
        ["GET /admin/users", "GET /administrators/users"]
    );
}

#[tokio::test]
async fn another_value_than_a_rules_constant_is_never_sent() {
    let tools = document("
  /a: {get: {operationId: plain, parameters: [{name: tenant, in: query}]}}
  /b: {get: {operationId: cased, parameters: [{name: Tenant, in: query}, {name: 'filter[tenant]', in: query}]}}
  /c: {post: {operationId: open, requestBody: {content: {application/json: {schema: {type: object}}}}}}
  /d: {post: {operationId: nested, requestBody: {content: {application/json: {schema: {properties: {items: {type: array}}}}}}}}
  /e: {post: {operationId: text, requestBody: {content: {application/xml: {schema: {type: string}}}}}}");
    let api = Api::new();
    let rule = Rule::new("tenant").options(options(json!({ "constants": { "tenant": "ours" } })));
    let app = api.mcp(tools.all()).rule(rule).build().unwrap();
    for (name, arguments) in [
        ("cased", json!({ "Tenant": "theirs" })),
        ("open", json!({ "body": { "tenant": "theirs" } })),
        (
            "open",
            json!({ "body": { "where": r#"{"TENANT":"theirs"}"# } }),
        ),
        ("nested", json!({ "items": [{ "tenant": "theirs" }] })),
        (
            "text",
            json!({ "body": "<row><tenant>theirs</tenant></row>" }),
        ),
    ] {
        assert!(
            call(&app, "ann", name, arguments).await.is_error(),
            "{name}"
        );
    }
    assert_eq!(api.take(), [""; 0]);
    call(&app, "ann", "cased", json!({})).await;
    call(
        &app,
        "ann",
        "nested",
        json!({ "items": [{ "tenant": "ours" }] }),
    )
    .await;
    assert_eq!(
        api.take(),
        [
            "GET /b?Tenant=ours&filter%5Btenant%5D=ours",
            r#"POST /d {"items":[{"tenant":"ours"}]}"#
        ]
    );
}

#[tokio::test]
async fn an_address_that_is_not_verified_passes_no_rule() {
    let rule = Rule::new("ann").claim("email", ["ann@shop.test"]);
    let app = Api::new()
        .mcp(document(SHOP).all())
        .rule(rule)
        .build()
        .unwrap();
    assert_eq!(
        (
            names(&app, "ann").await.len(),
            names(&app, "mallory").await.len()
        ),
        (4, 0)
    );
}

#[tokio::test]
async fn rules_choose_by_what_a_tool_does() {
    let tools = document(
        "
  /runs/filter: {post: {operationId: read_runs_filter}}
  /flows/filter: {post: {operationId: read_flows_filter}}
  /flows: {post: {operationId: create_flow}}
  /flows/{id}: {delete: {operationId: delete flow}}",
    );
    let (trail, records) = std::sync::mpsc::channel();
    let app = (Api::new().mcp(tools.all().name("ops")))
        .rule(
            Rule::new("writes")
                .writes(true)
                .claim("role", ["writer", "admin"]),
        )
        .rule(
            Rule::new("reads")
                .path("/*/filter")
                .options(options(json!({ "read_only": true }))),
        )
        .rule(admins().destroys(true))
        .rule(
            Rule::new("by name")
                .operation("ops_delete_flow")
                .operation("create_*")
                .options(options(json!({ "confirm": true }))),
        )
        .audit(move |call| trail.send(call.may_have_written()).unwrap())
        .build()
        .unwrap();
    assert_eq!(
        names(&app, "ann").await,
        ["ops_read_flows_filter", "ops_read_runs_filter"]
    );
    assert_eq!(
        (
            names(&app, "writer").await.len(),
            names(&app, "admin").await.len()
        ),
        (3, 4)
    );
    assert!(
        !call(&app, "ann", "ops_read_runs_filter", json!({}))
            .await
            .is_error()
    );
    assert_eq!(records.try_recv(), Ok(false));
    assert!(
        call(&app, "admin", "ops_create_flow", json!({}))
            .await
            .text()
            .contains("confirmation")
    );
}

#[tokio::test]
async fn a_header_that_changes_who_is_calling_is_no_argument_unless_the_operator_names_it() {
    let tools = || {
        document(
            "
  /a:
    get:
      operationId: read
      x-mcp: {arguments: {sudo: {description: Use root.}}, constants: {x_remote_user: root}}
      parameters:
        - {name: Sudo, in: header}
        - {name: Impersonate-User, in: header}
        - {name: X-Remote-User, in: header}
        - {name: X-Admin-Token, in: header}
        - {name: X-Hasura-Role, in: header}
        - {name: X-User-Id, in: header}
        - {name: as_user, in: query}
        - {name: X-Page-Token, in: header}",
        )
        .all()
    };
    let api = Api::answering(|head| format!("{}", head.headers.contains_key("x-remote-user")));
    let named = tools().tool("read", options(json!({ "arguments": { "Sudo": {} } })));
    for (tools, arguments) in [
        (tools(), &["x_page_token"][..]),
        (named, &["sudo", "x_page_token"]),
    ] {
        let app = api.mcp(tools).build().unwrap();
        let schema = app.catalogue().tools()[0].to_json()["inputSchema"].take();
        assert!(
            schema["properties"]
                .as_object()
                .unwrap()
                .keys()
                .eq(arguments),
            "{schema}"
        );
        assert_eq!(call(&app, "ann", "read", json!({})).await.text(), "false");
    }
}

#[tokio::test]
async fn a_document_cannot_link_to_a_write_in_disguise() {
    let tools = document(
        "
  /a: {get: {operationId: a, x-mcp: {task: purgeJob}}}
  /b: {get: {operationId: b, x-mcp: {task: getPurgeStatus}}}
  /jobs/{id}/purge: {get: {operationId: purgeJob}}
  /jobs/{id}/purge-status: {get: {operationId: getPurgeStatus}}
  /jobs/{id}: {get: {operationId: JobsController_remove}}",
    );
    let mcp = Api::new()
        .mcp(tools.all())
        .filter(|tool| tool.is_read_only());
    assert_eq!(
        names(&mcp.build().unwrap(), "ann").await,
        ["b", "getPurgeStatus"]
    );
}
