use serde_json::json;
use throughline::{Mcp, Rule, ToolOptions};

use super::{Api, call, document, names};
use crate::support::Logs;

const BEFORE: &str = "
  /pets: {get: {operationId: pets, x-mcp: {drop: [email]}}}
  /logs: {get: {operationId: logs, tags: [admin]}}
  /users: {get: {operationId: users, tags: [admin]}}
  /keys: {get: {operationId: keys, tags: [internal]}}
  /more: {get: {operationId: more, tags: [internal]}}";

fn guarded(api: &Api, paths: &str) -> Mcp {
    let rule = Rule::new("admins").tag("admin").claim("role", ["admin"]);
    api.mcp(document(paths).all().exclude_tag("internal"))
        .rule(rule)
}

#[tokio::test]
async fn an_unattended_reload_loosens_nothing_and_says_what_it_did() {
    let logs = Logs::capture();
    let api = Api::answering(|_| axum::Json(json!({ "email": "a" })));
    let app = guarded(&api, BEFORE).reloadable().build().unwrap();
    let after = BEFORE
        .replace("users, tags: [admin]", "users")
        .replace("keys, tags: [internal]", "keys");
    let after = after.replace(
        ", x-mcp: {drop: [email]}}",
        "}, delete: {operationId: wipe}",
    ) + "\n  /toys: {get: {operationId: toys}}";
    app.reload(guarded(&api, &after).unattended()).unwrap();
    assert_eq!(names(&app, "ann").await, ["pets", "toys"]);
    assert_eq!(
        names(&app, "admin").await,
        ["logs", "pets", "toys", "users"]
    );
    assert_eq!(call(&app, "ann", "pets", json!({})).await.text(), "{}");
    for words in ["added `toys`", "held back `keys`, `pets`, `wipe`, `users`"] {
        assert!(logs.text().contains(words), "{}", logs.text());
    }

    app.reload(guarded(&api, &after)).unwrap();
    assert_eq!(
        names(&app, "ann").await,
        ["keys", "pets", "toys", "users", "wipe"]
    );
}

#[tokio::test]
async fn an_operation_that_leaves_and_returns_under_another_name_is_still_held_back() {
    let api = Api::new();
    let app = guarded(&api, BEFORE).reloadable().build().unwrap();
    let without = BEFORE.replace("/users: {get: {operationId: users, tags: [admin]}}", "");
    for paths in [
        without.clone(),
        without + "\n  /people: {get: {operationId: people}}",
    ] {
        app.reload(guarded(&api, &paths).unattended()).unwrap();
        assert_eq!(names(&app, "ann").await, ["pets"]);
    }
}

#[test]
fn the_catalogue_is_the_current_one() {
    let api = Api::new();
    let serving =
        |name: &str| api.mcp(document(&format!("{{/a: {{get: {{operationId: {name}}}}}}}")).all());
    let app = serving("first").reloadable().build().unwrap();
    let first = app.catalogue();
    app.reload(serving("second")).unwrap();
    assert_eq!(
        [first.tools()[0].name(), app.catalogue().tools()[0].name()],
        ["first", "second"]
    );
}

#[tokio::test]
async fn a_new_write_does_not_pass_for_a_read_by_its_name() {
    let api = Api::new();
    let serving = |more: &str| {
        let paths = format!("\n  /a: {{post: {{operationId: read_all}}}}{more}");
        let reads = Rule::new("reads")
            .operation("read_*")
            .options(ToolOptions::new().read_only(true));
        api.mcp(document(&paths).all()).rule(reads)
    };
    let app = serving("").reloadable().build().unwrap();
    app.reload(serving("\n  /b: {delete: {operationId: read_receipts_delete}}").unattended())
        .unwrap();
    assert_eq!(names(&app, "ann").await, ["read_all"]);
}
