use http::Method;
use serde_json::{Value, json};
use throughline::{
    Anonymous, Mcp, OpenApiTools, Router, Rule, ToolOptions, mcp_tool, routing::get,
};

use super::{Member, Requests, SHOP, api, serving, shop, with_forms, with_tasks};
use crate::support::{Answer, Pair, on_every_pair, serve};

on_every_pair!(
    each_caller_is_listed_what_it_may_use,
    a_missing_scope_is_a_challenge,
    a_failed_claim_is_answered_as_if_there_were_no_such_thing,
    the_stand_ins_obey_the_rules,
    a_task_is_checked_at_each_poll,
    a_guest_fails_every_demand,
);

async fn each_caller_is_listed_what_it_may_use(pair: Pair) {
    let server = pair.serve(shop(&Requests::default())).await;
    for (token, tools) in [
        ("ann", "listPets readJob"),
        ("ann+write", "addPet listPets readJob"),
        ("root", "listPets readJob readLedger"),
        (
            "root+write",
            "addPet listPets readJob readLedger startExport",
        ),
    ] {
        let client = server.as_user(token);
        let listing = client.modern("tools/list", json!({})).await;
        assert_eq!(listing.tool_names().join(" "), tools);
        assert_eq!(listing.result()["cacheScope"], "private");
        let is_admin = token.starts_with("root");
        for method in ["resources/list", "prompts/list"] {
            let listing = client.modern(method, json!({})).await;
            assert_eq!(listing.body.contains("readLedger"), is_admin, "{listing:?}");
        }
        let linking = client.call("listPets", json!({})).await;
        assert_eq!(
            linking.body.contains("shop://ledger"),
            is_admin,
            "{linking:?}"
        );
    }
}

#[track_caller]
fn assert_needs(answer: &Answer, scopes: &str) {
    let challenge = answer.header("www-authenticate").unwrap_or_default();
    let wanted = format!(r#"error="insufficient_scope", scope="{scopes}""#);
    assert!(
        answer.status == 403
            && challenge.ends_with(&wanted)
            && challenge.contains("resource_metadata"),
        "{answer:?}"
    );
}

async fn a_missing_scope_is_a_challenge(pair: Pair) {
    let requests = Requests::default();
    let asking = Rule::new("asking").operation("addPet").scope("pets");
    let mcp = shop(&requests)
        .rule(asking.options(ToolOptions::new().confirm(true)))
        .rule(Rule::new("books").path("/admin/ledger/").scope("books"));
    let server = pair.serve(mcp).await;
    let add = json!({ "name": "addPet", "arguments": {} });
    assert_needs(
        &with_forms(&server.as_user("ann+pets"), add.clone()).await,
        "write pets read",
    );
    let asked = with_forms(&server.as_user("ann+pets+write"), add).await;
    assert_eq!(asked.result()["resultType"], "input_required");

    for (method, params) in ways_to("readLedger", "shop://ledger").into_iter().take(4) {
        assert_needs(
            &server.as_user("root").modern(method, params).await,
            "books read",
        );
    }
    assert!(requests.take().is_empty());
}

fn ways_to(name: &str, uri: &str) -> [(&'static str, Value); 5] {
    let argument = json!({ "name": "region", "value": "" });
    [
        // The call lacks the `Mcp-Param-Region` header that its argument needs.
        (
            "tools/call",
            json!({ "name": name, "arguments": { "region": "north" } }),
        ),
        ("prompts/get", json!({ "name": name })),
        ("resources/read", json!({ "uri": uri })),
        (
            "completion/complete",
            json!({ "ref": { "type": "ref/prompt", "name": name }, "argument": argument }),
        ),
        ("tools/list", json!({ "cursor": name })),
    ]
}

async fn a_failed_claim_is_answered_as_if_there_were_no_such_thing(pair: Pair) {
    let requests = Requests::default();
    let server = pair.serve(shop(&requests)).await;
    let (ann, root) = (server.as_user("ann"), server.as_user("root"));
    let absent = ways_to("readLodger", "shop://lodger");
    for ((method, params), (_, other)) in ways_to("readLedger", "shop://ledger")
        .into_iter()
        .zip(absent)
    {
        let hidden = ann.modern(method, params.clone()).await;
        let unknown = ann.modern(method, other).await;
        assert_eq!(
            (hidden.status, hidden.body.replace("edger", "odger")),
            (unknown.status, unknown.body)
        );
        assert!(requests.take().is_empty());
        assert_ne!(root.modern(method, params).await.body, hidden.body);
        requests.take();
    }
    // She lacks the scope too, and a challenge would give the tool away.
    assert_eq!(ann.call("startExport", json!({})).await.fault().1, -32602);
}

async fn the_stand_ins_obey_the_rules(pair: Pair) {
    for (is_compact, caller) in [
        (false, "call_write_tool"),
        (true, "call_read_tool"),
        (true, "call_write_tool"),
    ] {
        let requests = Requests::default();
        let always = ToolOptions::new().always_list(true);
        let mcp = shop(&requests).search_mode();
        let mcp = mcp.rule(Rule::new("near").operation("readLedger").options(always));
        let server = pair
            .serve(if is_compact { mcp.compact() } else { mcp })
            .await;
        for (token, is_admin) in [("ann", false), ("root", true)] {
            let client = server.as_user(token);
            let answers = [
                client.modern("tools/list", json!({})).await,
                client
                    .call("search_tools", json!({ "query": "ledger" }))
                    .await,
                client.call("search_tools", json!({ "query": "" })).await,
                client
                    .call("describe_tool", json!({ "name": "readLedgers" }))
                    .await,
                client.call(caller, json!({ "name": "readLedgers" })).await,
                client.call("readLedgers", json!({})).await,
            ];
            for answer in answers {
                let body = answer.body.replace("readLedgers", "");
                let is_told = body.contains("readLedger") || body.contains("vault");
                assert_eq!(is_told, is_admin, "{answer:?}");
                assert!(!body.contains("addPet"), "{answer:?}");
            }
        }
        let ann = server.as_user("ann");
        for stand_in in ["describe_tool", caller] {
            let refusal = ann.call(stand_in, json!({ "name": "readLedger" })).await;
            assert!(refusal.error_text().starts_with("Unknown tool"));
        }
        assert_needs(
            &ann.call(caller, json!({ "name": "addPet" })).await,
            "write read",
        );
        assert!(requests.take().is_empty());
    }
}

async fn a_task_is_checked_at_each_poll(pair: Pair) {
    let requests = Requests::default();
    let server = pair.serve(shop(&requests)).await;
    let admin = server.as_user("ann+write+as-admin");
    let started = with_tasks(&admin, "tools/call", json!({ "name": "startExport" })).await;
    let task = json!({ "taskId": started.result()["taskId"] });
    requests.take();
    for method in ["tasks/get", "tasks/cancel"] {
        let demoted = with_tasks(&server.as_user("ann+write"), method, task.clone()).await;
        assert!(
            demoted.body.contains("was not issued for this caller"),
            "{demoted:?}"
        );
        let narrowed = with_tasks(&server.as_user("ann+as-admin"), method, task.clone()).await;
        assert_needs(&narrowed, "write read");
    }
    assert!(requests.take().is_empty());
    assert_eq!(
        with_tasks(&admin, "tasks/get", task).await.result()["status"],
        "completed"
    );
}

async fn a_guest_fails_every_demand(pair: Pair) {
    let requests = Requests::default();
    let server = pair
        .serve(shop(&requests).anonymous(Anonymous::Tools))
        .await;
    let guest = server.client();
    assert_eq!(guest.tool_names().await, ["listPets", "readJob"]);
    assert_eq!(guest.call("addPet", json!({})).await.status, 401);
    assert_eq!(guest.call("readLedger", json!({})).await.fault().1, -32602);
    assert!(requests.take().is_empty());
}

#[tokio::test]
async fn each_call_of_a_batch_is_checked() {
    let requests = Requests::default();
    let server = serve(shop(&requests)).await;
    let batch = ["addPet", "readLedger", "listPets"].map(
        |name| json!({ "jsonrpc": "2.0", "id": name, "method": "tools/call", "params": { "name": name } }),
    );
    let replies = server.as_user("ann").post(json!(batch)).await.json();
    assert_eq!(
        replies[0]["result"]["content"][0]["text"],
        "This needs a token with these scopes: write."
    );
    assert_eq!(replies[1]["error"]["code"], -32602);
    assert_eq!(requests.take(), ["GET /pets"]);
}

async fn hidden_from_ann(rule: Rule) -> String {
    let app = serving(SHOP, &Requests::default())
        .rule(rule)
        .build()
        .unwrap();
    let names = |token| {
        let client = app.test_client().bearer(token);
        async move { client.tool_names().await.unwrap() }
    };
    let (mut all, shown) = (names("root+write").await, names("ann").await);
    all.retain(|name| !shown.contains(name));
    all.join(" ")
}

#[tokio::test]
async fn a_rule_selects_as_a_document_does() {
    let rule = || Rule::new("some").scope("write");
    for (rule, covered) in [
        (rule().path("/admin"), "readLedger startExport"),
        (
            rule().tag("pets").operation("get /admin/ledger"),
            "addPet listPets readLedger",
        ),
        (rule().tag("pets").method(Method::GET), "listPets"),
        (
            rule().marked().exclude_operation("readLedger"),
            "startExport",
        ),
        (
            rule().exclude_tag("vault").exclude_path("/jobs"),
            "addPet listPets",
        ),
        // The task's polls would read the job.
        (rule().operation("readJob"), "readJob startExport"),
    ] {
        assert_eq!(hidden_from_ann(rule).await, covered);
    }
}

#[tokio::test]
async fn another_spelling_of_a_path_is_covered_and_is_not_excluded() {
    for path in [
        "/%61dmin/users",
        "//admin/users",
        "/Admin/users",
        "/admin%2Fusers",
    ] {
        let document = format!("{SHOP}  '{path}': {{get: {{operationId: users}}}}");
        let rule = || Rule::new("some").scope("write");
        for rule in [
            rule().path("/admin"),
            rule().operation("GET /admin/users"),
            rule().exclude_path("/admin"),
        ] {
            let app = serving(&document, &Requests::default())
                .rule(rule)
                .build()
                .unwrap();
            for (token, is_listed) in [("ann", false), ("ann+write", true)] {
                let names = app.test_client().bearer(token).tool_names().await.unwrap();
                assert_eq!(names.contains(&"users".into()), is_listed, "{path}");
            }
        }
    }
}

#[tokio::test]
async fn a_claim_is_found_by_any_of_its_forms() {
    let rule = || Rule::new("some").operation("addPet");
    for (rule, covered) in [
        (
            rule().claim("https://example.com/role", ["admin"]),
            "addPet",
        ),
        (rule().claim("verified", [true]), "addPet"),
        (rule().claim("realm.roles", ["admin", "staff"]), ""),
        (
            rule()
                .claim("realm.roles", ["user"])
                .claim("verified", [true]),
            "addPet",
        ),
    ] {
        assert_eq!(hidden_from_ann(rule).await, covered);
    }
}

#[tokio::test]
async fn a_rule_covers_a_handler_and_a_caller_with_no_principal_fails_it() {
    /// Counts.
    #[mcp_tool(name = "count")]
    async fn count() {}

    let router = || Router::new().route("/count", get(count));
    let rule = Rule::new("count").operation("count").scope("write");
    let named = Mcp::new(router().mcp_gate::<Member>()).rule(rule.clone());
    let nameless = Mcp::new(router().mcp_gate::<crate::support::User>()).rule(rule);
    for (mcp, is_listed) in [(named, true), (nameless, false)] {
        let client = mcp.build().unwrap().test_client().bearer("ann+write");
        assert_eq!(
            client.explain("count").await.unwrap().is_listed(),
            is_listed
        );
        assert_eq!(client.call("count", json!({})).await.is_ok(), is_listed);
    }
}

#[test]
fn a_mistake_in_a_rule_stops_the_start_and_names_the_rule() {
    let rule = || Rule::new("mine");
    let with = |options| rule().options(options);
    for (rule, words) in [
        (rule().tag("pets").tag("valut"), "the tag `valut`"),
        (rule().path("/adm"), "the path `/adm`"),
        (rule().api("shop"), "the API `shop`"),
        (
            rule().method(Method::GET).method("DELTE".parse().unwrap()),
            "DELTE",
        ),
        (rule().tag("pets").method(Method::DELETE), "matches no"),
        (rule().scope("a b"), "not a scope"),
        (rule().claim("roles", [0; 0]), "no value"),
        (
            with(ToolOptions::new().name("one")),
            "`name` describes one tool",
        ),
        (with(ToolOptions::new().drop("a..b")), "not a path"),
        (with(ToolOptions::new().exclude("ownr")), "`ownr`"),
    ] {
        let built = serving(SHOP, &Requests::default()).rule(rule).build();
        let error = built.unwrap_err().to_string();
        assert!(
            error.contains("rule mine: ") && error.contains(words),
            "{error}"
        );
    }
    let open = Mcp::new(api(&Requests::default())).allow_anonymous();
    let open = open.openapi(OpenApiTools::from_text(SHOP).all());
    let error = open.rule(rule().scope("write")).build().unwrap_err();
    assert!(error.to_string().contains("there is no gate"), "{error}");

    let absent = rule().api("late").scope("write").optional();
    shop(&Requests::default()).rule(absent).build().unwrap();
}
