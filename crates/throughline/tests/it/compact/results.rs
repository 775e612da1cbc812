use axum::http::StatusCode;
use serde_json::{Value, json};
use throughline::{
    Content, Limits, Mcp, Router, routing::get, routing::post, testing::CallResult, tool,
};

use super::{as_json, compact, texts, value_of};

async fn read(body: String, arguments: Value) -> CallResult {
    let read = tool!("read", "Reads.", move || std::future::ready(as_json(
        body.clone()
    )));
    let app = compact(Router::new().route("/", get(read)), Limits::default());
    let result = app.test_client().call("read", arguments).await.unwrap();
    assert!(texts(&result).concat().len() <= 32_000);
    result
}

fn issues(count: usize) -> Value {
    let issue = |id| json!({ "id": id, "body": "Text. ".repeat(20), "user": { "login": "a", "id": 1 }, "assignee": null });
    json!({ "items": (0..count).map(issue).collect::<Vec<_>>(), "total": count })
}

#[tokio::test]
async fn fields_are_picked_through_lists_however_they_are_written() {
    let expected = json!({ "items": [{ "user": { "login": "a" } }], "total": 1 });
    for fields in [
        json!(["total", "items.user.login"]),
        json!("total, items.user.login"),
        json!(r#"["total", "items.user.login"]"#),
    ] {
        let result = read(format!("{:#}", issues(1)), json!({ "_fields": fields })).await;
        assert_eq!(
            (result.structured(), texts(&result).len()),
            (Some(&expected), 1)
        );
    }
    for none in [json!([]), json!(null), json!("")] {
        let result = read(issues(1).to_string(), json!({ "_fields": none })).await;
        assert_eq!(value_of(&result), issues(1));
    }
    let exact = read(
        r#"{"a":12345678901234567890.10,"b":1}"#.into(),
        json!({ "_fields": ["a"] }),
    )
    .await;
    assert_eq!(
        (exact.text(), exact.structured()),
        (r#"{"a":12345678901234567890.10}"#, None)
    );
}

#[tokio::test]
async fn a_path_that_matches_nothing_is_told_with_the_fields_that_exist() {
    let result = read(
        issues(1).to_string(),
        json!({ "_fields": ["total", "items.user.name"] }),
    )
    .await;
    assert_eq!(
        value_of(&result),
        json!({ "items": [{ "user": {} }], "total": 1 })
    );
    let note = "In `_fields`, nothing matches items.user.name. Its fields are items.user.id, items.user.login.";
    assert_eq!(texts(&result)[1], note);

    let plain = read("\"Hello\"".into(), json!({ "_fields": ["id"] })).await;
    assert!(value_of(&plain) == "Hello" && texts(&plain)[1].contains("not applied"));
}

#[tokio::test]
async fn a_write_is_not_sent_with_bad_fields_and_keeps_its_answer_if_none_matches() {
    let create = tool!("create", "Creates.", || async {
        as_json(r#"{"id":7}"#.into())
    });
    let client = compact(Router::new().route("/", post(create)), Limits::default()).test_client();
    for bad in [json!(5), json!([5]), json!(["a..b"]), json!(vec!["a"; 101])] {
        let result = client
            .call("create", json!({ "_fields": bad }))
            .await
            .unwrap();
        assert!(
            result.text().contains("`_fields`") && result.text().ends_with("Nothing was sent.")
        );
    }
    let result = client
        .call("create", json!({ "_fields": ["number"] }))
        .await
        .unwrap();
    assert_eq!(value_of(&result), json!({ "id": 7 }));
    assert!(texts(&result)[1].contains("nothing matches number. Its fields are id."));
}

#[tokio::test]
async fn without_the_switch_fields_is_no_argument() {
    let api = Router::new().route("/", get(tool!("read", "Reads.", || async {})));
    let client = Mcp::new(api)
        .allow_anonymous()
        .build()
        .unwrap()
        .test_client();
    let result = client
        .call("read", json!({ "_fields": ["id"] }))
        .await
        .unwrap();
    assert!(result.text().contains("is not an argument"));
}

#[tokio::test]
async fn a_long_list_keeps_its_first_items_whole_even_past_the_limit_on_responses() {
    let whole = issues(10_000);
    assert!(whole.to_string().len() > 1 << 20);
    let result = read(whole.to_string(), json!({})).await;
    let shown = result.structured().unwrap();
    let kept = shown["items"].as_array().unwrap();
    assert!(kept.len() > 150 && whole["items"].as_array().unwrap().starts_with(kept));
    assert_eq!(shown["total"], 10_000);
    let cut = format!("the last {} of 10000 items of `items`", 10_000 - kept.len());
    for words in [&*cut, "items.user.login", "`_fields`"] {
        assert!(texts(&result)[1].contains(words), "{}", texts(&result)[1]);
    }
}

#[tokio::test]
async fn a_long_string_begins_in_the_note_and_not_in_the_json() {
    let file = json!({ "name": "a.txt", "content": "é line\n".repeat(10_000) });
    let result = read(file.to_string(), json!({})).await;
    assert_eq!(value_of(&result), json!({ "name": "a.txt" }));
    assert!(texts(&result)[1].contains("of `content`:\né line\né line\n"));
}

#[tokio::test]
async fn text_and_errors_are_cut_at_a_line() {
    for status in [StatusCode::OK, StatusCode::BAD_REQUEST] {
        let log = tool!("log", "Reads.", move || async move {
            (status, [("link", "<next>")], "é line\n".repeat(10_000))
        });
        let client = compact(Router::new().route("/", get(log)), Limits::default()).test_client();
        let result = client.call("log", json!({})).await.unwrap();
        let [text, note, link] = texts(&result)[..] else {
            panic!("{result:?}")
        };
        assert!(
            text.ends_with("é line\n")
                && note.contains("lines of the result")
                && link == "Link: <next>"
        );
        assert!((28_000..=32_000).contains(&texts(&result).concat().len()));
        assert_eq!(result.is_error(), status != StatusCode::OK);
    }
}

#[tokio::test]
async fn a_stream_is_narrowed_item_by_item_and_still_says_that_it_was_cut() {
    let lines = || {
        (
            [("content-type", "application/x-ndjson")],
            "{\"id\":1,\"a\":2}\n".repeat(5),
        )
    };
    let watch = tool!("watch", "Watches.", move || std::future::ready(lines()));
    let app = compact(
        Router::new().route("/", get(watch)),
        Limits::default().stream_items(2),
    );
    for path in ["id", "streamItems.id"] {
        let result = app
            .test_client()
            .call("watch", json!({ "_fields": [path] }))
            .await
            .unwrap();
        assert_eq!(
            value_of(&result),
            json!({ "streamItems": [{ "id": 1 }, { "id": 1 }], "truncated": true })
        );
    }
}

#[tokio::test]
async fn a_text_resource_counts_as_text() {
    let export = tool!("export", "Exports.", || async {
        Content::new()
            .text("Done.")
            .resource("file:///a.csv", "text/csv", "a,b\n".repeat(50_000))
    });
    let app = compact(Router::new().route("/", get(export)), Limits::default());
    let result = app.test_client().call("export", json!({})).await.unwrap();
    let shown = result.content()[1]["resource"]["text"].as_str().unwrap();
    assert!((31_000..32_000).contains(&shown.len()) && texts(&result)[1].contains("left out"));
}

#[tokio::test]
async fn json_that_clients_cannot_parse_is_still_shortened_as_json() {
    let result = read(format!(r#"["\ud83d"{}]"#, ",1".repeat(50_000)), json!({})).await;
    assert!(result.text().starts_with(r#"["\ud83d",1,"#) && result.text().ends_with(",1]"));
}
