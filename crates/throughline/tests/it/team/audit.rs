use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use serde_json::{Value, json};
use throughline::{Anonymous, Limits, Rule, ToolOptions};

use super::{Requests, SHOP, Trail, serving, shop, with_forms, with_tasks};
use crate::support::{Pair, eventually, on_every_pair, serve};

on_every_pair!(
    each_call_has_one_record,
    a_stand_ins_call_is_recorded_under_the_real_name,
    resources_prompts_and_polls_are_recorded,
    a_confirmations_first_round_is_not_a_finished_call,
    a_client_that_goes_away_leaves_a_record,
    writes_are_refused_while_no_record_can_be_kept,
);

async fn each_call_has_one_record(pair: Pair) {
    let trail = Trail::default();
    let quick = ToolOptions::new().timeout(Duration::from_millis(20));
    let mcp = shop(&Requests::default()).anonymous(Anonymous::Discovery);
    let server = pair.serve(trail.of(mcp)).await;
    let ann = server.as_user("ann");
    ann.tool_names().await;
    for (tool, arguments, record) in [
        ("listPets", json!({}), "ann listPets ok 200"),
        (
            "listPets",
            json!({ "status": "500" }),
            "ann listPets error 500",
        ),
        (
            "listPets",
            json!({ "status": "403" }),
            "ann listPets refused 403",
        ),
        (
            "listPets",
            json!({ "colour": "red" }),
            "ann listPets invalid null",
        ),
        ("readJob", json!({}), "ann readJob invalid null"),
        ("addPet", json!({}), "ann addPet refused null"),
        ("readLedger", json!({}), "ann readLedger refused null"),
        ("feedPet", json!({}), "ann feedPet unknown null"),
    ] {
        ann.call(tool, arguments).await;
        assert_eq!(trail.only(), record);
    }
    server.client().call("listPets", json!({})).await;
    assert_eq!(trail.only(), "null listPets refused null");

    server
        .as_user("bob+write")
        .call("addPet", json!({ "name": "Rex" }))
        .await;
    let [record] = trail.take().try_into().unwrap();
    assert!(humantime::parse_rfc3339(record["time"].as_str().unwrap()).is_ok());
    assert!(record["duration_ms"].as_f64().unwrap() > 0.0);
    assert_eq!(
        json!([
            record["address"],
            record["method"],
            record["may_have_written"],
            record["arguments"]
        ]),
        json!(["127.0.0.1", "tools/call", true, { "name": "Rex" }])
    );

    let hurried = shop(&Requests::default()).rule(Rule::new("quick").options(quick));
    let server = pair.serve(trail.of(hurried)).await;
    server
        .as_user("ann")
        .call("listPets", json!({ "status": "never" }))
        .await;
    assert_eq!(trail.only(), "ann listPets failed null");
}

async fn a_stand_ins_call_is_recorded_under_the_real_name(pair: Pair) {
    let trail = Trail::default();
    let server = pair
        .serve(trail.of(shop(&Requests::default()).search_mode()))
        .await;
    let ann = server.as_user("ann");
    for (tool, record) in [
        ("listPets", "ann listPets ok 200"),
        ("addPet", "ann addPet refused null"),
        ("readLedger", "ann readLedger refused null"),
        ("feedPet", "ann feedPet unknown null"),
    ] {
        ann.call("call_write_tool", json!({ "name": tool })).await;
        assert_eq!(trail.only(), record);
    }
    ann.call("search_tools", json!({ "query": "pets" })).await;
    assert_eq!(trail.only(), "ann search_tools ok null");
    let wanted = json!({ "name": "readJob", "arguments": { "id": "7" } });
    ann.call("call_write_tool", wanted).await;
    assert_eq!(trail.take()[0]["arguments"], json!({ "id": "7" }));
}

async fn resources_prompts_and_polls_are_recorded(pair: Pair) {
    let trail = Trail::default();
    let server = pair.serve(trail.of(shop(&Requests::default()))).await;
    let root = server.as_user("root+write");
    for (method, params) in [
        ("resources/read", json!({ "uri": "shop://ledger" })),
        ("prompts/get", json!({ "name": "readLedger" })),
    ] {
        root.modern(method, params.clone()).await;
        assert_eq!(trail.only(), "root readLedger ok 200");
        server.as_user("ann").modern(method, params).await;
        assert_eq!(trail.only(), "ann readLedger refused null");
    }
    let started = with_tasks(&root, "tools/call", json!({ "name": "startExport" })).await;
    assert_eq!(trail.only(), "root startExport accepted 202");
    let task = json!({ "taskId": started.result()["taskId"] });
    with_tasks(&root, "tasks/get", task.clone()).await;
    assert_eq!(trail.only(), "root startExport ok 200");
    with_tasks(&server.as_user("ann"), "tasks/get", task).await;
    assert_eq!(trail.only(), "ann startExport refused null");
}

async fn a_confirmations_first_round_is_not_a_finished_call(pair: Pair) {
    let trail = Trail::default();
    let asking = Rule::new("asking").options(ToolOptions::new().confirm(true));
    let server = pair
        .serve(trail.of(shop(&Requests::default()).rule(asking)))
        .await;
    let ann = server.as_user("ann+write");
    for (action, record) in [
        ("decline", "ann addPet declined null"),
        ("accept", "ann addPet ok 200"),
    ] {
        let asked = with_forms(&ann, json!({ "name": "addPet" })).await;
        assert_eq!(trail.only(), "ann addPet input_required null");
        let (state, answers) = (
            &asked.result()["requestState"],
            json!({ "confirm": { "action": action, "content": { "confirm": true } } }),
        );
        let again = json!({ "name": "addPet", "requestState": state, "inputResponses": answers });
        with_forms(&ann, again).await;
        assert_eq!(trail.only(), record);
    }
    ann.call("addPet", json!({})).await;
    assert_eq!(trail.only(), "ann addPet declined null");
}

async fn a_client_that_goes_away_leaves_a_record(pair: Pair) {
    let (trail, requests) = (Trail::default(), Requests::default());
    let server = pair.serve(trail.of(shop(&requests))).await;
    let ann = server.as_user("ann");
    tokio::select! {
        answer = ann.call("listPets", json!({ "status": "never" })) => panic!("{answer:?}"),
        () = eventually("the call arrives", || !requests.take().is_empty()) => {}
    }
    eventually("it is recorded", || !trail.0.lock().unwrap().is_empty()).await;
    assert_eq!(trail.only(), "ann listPets cancelled null");
}

async fn writes_are_refused_while_no_record_can_be_kept(pair: Pair) {
    let (trail, requests) = (Trail::default(), Requests::default());
    let is_full = Arc::new(AtomicBool::new(true));
    let seen = is_full.clone();
    // A document's hint does not make a POST safe to send.
    let document = SHOP.replace("addPet\n", "addPet\n      x-mcp: {read_only: true}\n");
    let mcp = trail
        .of(serving(&document, &requests))
        .audit_ready(move || {
            let is_full = seen.load(Ordering::Relaxed);
            async move { if is_full { Err("full".into()) } else { Ok(()) } }
        });
    let server = pair.serve(mcp).await;
    let ann = server.as_user("ann");
    assert!(
        ann.call("addPet", json!({}))
            .await
            .error_text()
            .contains("audit trail")
    );
    assert_eq!(trail.only(), "ann addPet audit_unavailable null");
    ann.call("listPets", json!({})).await.text();
    assert_eq!(requests.take(), ["GET /pets"]);
    is_full.store(false, Ordering::Relaxed);
    ann.call("addPet", json!({})).await.text();
}

#[tokio::test]
async fn a_trail_that_hangs_refuses_writes_and_a_hook_that_panics_loses_no_answer() {
    let requests = Requests::default();
    let mcp = shop(&requests).audit(|_| panic!("a hook's own mistake"));
    let limits = Limits::default().dry_run_time(Duration::from_millis(200));
    let server = serve(mcp.limits(limits).audit_ready(std::future::pending)).await;
    let ann = server.as_user("ann+write");
    assert!(
        ann.call("addPet", json!({}))
            .await
            .error_text()
            .contains("audit trail")
    );
    ann.call("listPets", json!({})).await.text();
    assert_eq!(requests.take(), ["GET /pets"]);
}

#[tokio::test]
async fn no_record_shows_a_credential_or_grows_without_bound() {
    let trail = Trail::default();
    let document = SHOP.replace(
        "owner: {type: string}",
        "owner: {type: string, format: password}",
    );
    let server = serve(trail.of(serving(&document, &Requests::default()))).await;
    let ann = server.as_user("ann+0123456789");
    let hidden = "(redacted)";
    for (arguments, shown) in [
        (
            json!({ "owner": "hunter2", "name": "Rex" }),
            json!({ "owner": hidden, "name": "Rex" }),
        ),
        (
            json!({ "a": [{ "apiKey": 1, "author": 2 }] }),
            json!({ "a": [{ "apiKey": hidden, "author": 2 }] }),
        ),
        (
            json!({ "a": r#"{"password":"x"}"# }),
            json!({ "a": r#"{"password":"(redacted)"}"# }),
        ),
        (
            json!({ "a": "it is ann%2B0123456789." }),
            json!({ "a": "it is (redacted)." }),
        ),
        (
            json!({ "a": "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0." }),
            json!({ "a": hidden }),
        ),
        (
            json!({ "a": "https://me:pw@git.example/r" }),
            json!({ "a": hidden }),
        ),
        (
            json!({ "a": "https://git.example/?access_token=x" }),
            json!({ "a": hidden }),
        ),
        (
            json!({ "a": "x".repeat(20_000), "b": 1 }),
            json!({ "a": "(20002 bytes)", "b": 1 }),
        ),
        (
            json!({ "a": "x".repeat(9_000), "b": "x".repeat(9_000) }),
            json!("(18015 bytes)"),
        ),
    ] {
        ann.call("addPet", arguments).await;
        assert_eq!(trail.take()[0]["arguments"], shown);
    }
    for name in ["ann+0123456789".into(), "x".repeat(5_000)] {
        ann.call(&name, json!({})).await;
        let record = Value::from(trail.take()).to_string();
        assert!(
            !record.contains("0123456789") && record.len() < 1_000,
            "{record}"
        );
    }
}

#[tokio::test]
async fn a_call_that_its_batch_has_no_bytes_left_for_has_a_record() {
    let (trail, requests) = (Trail::default(), Requests::default());
    let mcp = shop(&requests).limits(throughline::Limits::default().response_bytes(80));
    let server = serve(trail.of(mcp)).await;
    let batch = ["listPets", "addPet"].map(
        |name| json!({ "jsonrpc": "2.0", "id": name, "method": "tools/call", "params": { "name": name } }),
    );
    let replies = server.as_user("ann+write").post(json!(batch)).await.json();
    assert!(replies[1].to_string().contains("used up"), "{replies}");
    assert_eq!(requests.take(), ["GET /pets"]);
    let [_, record] = trail.take().try_into().unwrap();
    let found = ["tool", "outcome", "may_have_written"].map(|key| &record[key]);
    assert_eq!(json!(found), json!(["addPet", "failed", false]));
}
