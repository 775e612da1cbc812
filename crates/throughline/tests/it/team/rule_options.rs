use std::time::Duration;

use serde_json::json;
use throughline::{App, Rule, ToolOptions};

use super::{Requests, SHOP, serving};

/// The shop, with an `x-mcp` on one operation and a rule for each of the options.
fn shop(id: &str, x_mcp: &str, options: impl IntoIterator<Item = ToolOptions>) -> (App, Requests) {
    let line = format!("operationId: {id}\n");
    let document = SHOP.replace(&line, &format!("{line}      x-mcp: {x_mcp}\n"));
    let requests = Requests::default();
    let rules = (options.into_iter()).map(|options| Rule::new("pets").tag("pets").options(options));
    let mcp = rules.fold(serving(&document, &requests), throughline::Mcp::rule);
    (mcp.build().unwrap(), requests)
}

#[tokio::test]
async fn a_document_cannot_undo_a_confirmation_a_hint_or_a_timeout() {
    let rules = [
        ToolOptions::new().confirm(true).destructive(true),
        ToolOptions::new().confirm(false).destructive(false),
    ];
    let (app, requests) = shop("addPet", "{confirm: false, destructive: false}", rules);
    let result = app
        .test_client()
        .bearer("ann")
        .call("addPet", json!({}))
        .await;
    assert!(result.unwrap().text().contains("confirmation") && requests.take().is_empty());
    let listed = app.catalogue().tool("addPet").unwrap().to_json();
    assert_eq!(listed["annotations"]["destructiveHint"], true);

    let rule = ToolOptions::new().timeout(Duration::from_millis(20));
    let (app, _) = shop("listPets", "{timeout_seconds: 5}", [rule]);
    let client = app.test_client().bearer("ann");
    let result = client.call("listPets", json!({ "status": "never" })).await;
    assert!(result.unwrap().text().contains("20ms"));
}

#[tokio::test]
async fn a_result_shows_only_what_every_rule_and_the_tool_leave() {
    let options = ToolOptions::new;
    for (x_mcp, rule, shown) in [
        (
            "{keep: [owner]}",
            options().drop("owner.email"),
            json!({ "owner": { "id": 2 } }),
        ),
        (
            "{keep: [name, owner]}",
            options().keep("id").keep("owner.id"),
            json!({ "owner": { "id": 2 } }),
        ),
        (
            "{drop: [id]}",
            options().keep("id").keep("name"),
            json!({ "name": "Rex" }),
        ),
    ] {
        let (app, _) = shop("listPets", x_mcp, [rule]);
        let result = app
            .test_client()
            .bearer("ann")
            .call("listPets", json!({}))
            .await;
        assert_eq!(
            result.unwrap().text().parse::<serde_json::Value>().unwrap(),
            shown,
            "{x_mcp}"
        );
    }
    // An empty `keep` would keep everything.
    let (app, _) = shop("listPets", "{keep: [owner]}", [options().keep("id")]);
    assert!(app.catalogue().tool("listPets").is_none());
    assert!(
        app.catalogue()
            .warnings()
            .any(|warning| warning.contains("`keep`"))
    );
}

#[tokio::test]
async fn a_hidden_argument_stays_hidden_however_the_document_offers_it() {
    for (x_mcp, arguments) in [
        ("{include: [owner]}", json!({ "owner": "root" })),
        (
            "{arguments: {owner: {name: keeper}}}",
            json!({ "keeper": "root" }),
        ),
        ("{flatten: false}", json!({ "body": { "owner": "root" } })),
        ("{constants: {owner: root}}", json!({ "name": "Rex" })),
    ] {
        let (app, requests) = shop("addPet", x_mcp, []);
        let client = app.test_client().bearer("ann");
        client.call("addPet", arguments.clone()).await.unwrap();
        assert!(requests.take()[0].contains("root"), "{x_mcp}");

        let (app, requests) = shop("addPet", x_mcp, [ToolOptions::new().exclude("owner")]);
        let client = app.test_client().bearer("ann");
        client.call("addPet", arguments).await.unwrap();
        assert!(!requests.take().concat().contains("root"), "{x_mcp}");
    }
    let rule = ToolOptions::new().constant("owner", "shop");
    let (app, requests) = shop("addPet", "{constants: {owner: root}}", [rule]);
    let client = app.test_client().bearer("ann");
    client.call("addPet", json!({})).await.unwrap();
    assert_eq!(requests.take(), [r#"POST /pets {"owner":"shop"}"#]);
}
