//! `_skip` goes on from where a result was shortened.

use proptest::{
    collection::vec,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use throughline::{App, Content, Limits, Router, routing::get, testing::CallResult, tool};

use super::{compact, texts, value_of};

fn serving(media_type: &'static str, body: String, budget: usize) -> App {
    let answer = move || {
        std::future::ready((
            [("content-type", media_type), ("x-next-page", "2")],
            body.clone(),
        ))
    };
    let again = answer.clone();
    let methods =
        get(tool!("read", "Reads.", move || answer()))
            .post(tool!("write", "Writes.", move || again()));
    compact(
        Router::new().route("/", methods),
        Limits::default().compact_result_bytes(budget),
    )
}

/// Every part, as a model would get them by doing what each note says.
#[tokio::main(flavor = "current_thread")]
async fn parts(app: App, budget: usize) -> Vec<CallResult> {
    let (mut parts, mut skip) = (Vec::new(), Some(0));
    while let Some(count) = skip {
        let part = app
            .test_client()
            .call("read", json!({ "_skip": count }))
            .await
            .unwrap();
        let notes = texts(&part)[1..].concat();
        assert!(
            part.text().len() + notes.len() <= budget && notes.contains("x-next-page: 2"),
            "{part:?}"
        );
        let advice = notes.split_once(r#""_skip": "#);
        skip = advice.map(|(_, rest)| rest.split('.').next().unwrap().parse::<usize>().unwrap());
        assert!(skip.is_none_or(|next| next > count && notes.contains("before you follow")));
        parts.push(part);
    }
    parts
}

fn list_at(parts: &[CallResult], pointer: &str) -> Vec<Value> {
    let lists = parts
        .iter()
        .filter_map(|part| value_of(part).pointer(pointer)?.as_array().cloned());
    lists.flatten().collect()
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(23), failure_persistence: None, ..Config::default() })]

    #[test]
    fn skipping_yields_every_item_exactly_once(
        sizes in vec(select(&[0, 5, 60, 300][..]), 0..120),
        form in 0..6, is_pretty: bool, budget in 2_000..6_000_usize,
    ) {
        let item = |(id, size): (usize, &usize)| json!({ "id": id, "text": "é\"".repeat(size / 4) });
        let items: Vec<_> = sizes.iter().enumerate().map(item).collect();
        let others: Vec<_> = (0..1_000).collect();
        let (whole, pointer) = match form {
            0 => (json!(items), ""),
            1 => (json!({ "count": 1, "next": "/?page=2", "results": items }), "/results"),
            2 => (json!({ "data": { "tags": ["a"], "rows": items }, "meta": {} }), "/data/rows"),
            3 => (json!({ "data": items, "included": others }), "/data"),
            4 => (json!({ "readme": "a line\n".repeat(700), "files": items }), "/files"),
            _ => (json!([{ "series": [{ "values": items, "times": others.repeat(2) }] }]), "/0/series/0/values"),
        };
        let body = if is_pretty { format!("{whole:#}") } else { whole.to_string() };
        let parts = parts(serving("application/json", body, budget), budget);

        // A very short list is a part of the frame, which every part repeats.
        let is_in_frame = form >= 3 && list_at(&parts[parts.len() - 1..], pointer) == items && list_at(&parts[..1], pointer) == items;
        prop_assert!(is_in_frame || list_at(&parts, pointer) == items);
        prop_assert!(!is_in_frame || parts.len() == 1 || json!(items).to_string().len() < budget / 5);
        prop_assert!(form != 3 || json!(list_at(&parts, "/included")) == json!(others));
    }

    #[test]
    fn skipping_yields_all_of_a_text_exactly_once(
        lengths in vec(select(&[0, 9, 70, 3_000][..]), 1..40), is_in_json: bool, budget in 2_000..6_000_usize,
    ) {
        let text: String = lengths.iter().map(|length| "é".repeat(*length) + "\n").collect();
        let (media_type, body) = match is_in_json {
            true => ("application/json", json!({ "name": "a", "content": text }).to_string()),
            false => ("text/plain", text.clone()),
        };
        let piece = |part: &CallResult| match texts(part)[1].split_once("`content`:\n") {
            Some((_, lines)) => lines.to_owned(),
            None if is_in_json => value_of(part)["content"].as_str().unwrap().to_owned(),
            None => part.text().to_owned(),
        };
        let parts = parts(serving(media_type, body, budget), budget);
        prop_assert_eq!(parts.iter().map(piece).collect::<String>(), text);
    }
}

#[test]
fn the_fields_of_a_map_are_its_items() {
    let map: serde_json::Map<_, _> = (0..500)
        .map(|id| (format!("k{id}"), json!({ "id": id })))
        .collect();
    let parts = parts(
        serving("application/json", json!(map).to_string(), 2_000),
        2_000,
    );
    let fields: Vec<_> = parts
        .iter()
        .flat_map(|part| value_of(part).as_object().unwrap().clone())
        .collect();
    assert!(fields.len() == 500 && fields.into_iter().collect::<serde_json::Map<_, _>>() == map);
}

#[test]
fn skipping_leads_through_an_item_that_is_too_large_by_itself() {
    let points = |first: u32| (first..first + 1_500).collect::<Vec<_>>();
    let items = json!([{ "id": 1 }, { "id": 2, "points": points(0) }, { "id": 3, "points": points(1_500) }, { "id": 4 }]);
    for budget in [2_000, 3_000, 8_000] {
        let parts = parts(
            serving("application/json", items.to_string(), budget),
            budget,
        );
        let shown = list_at(&parts, "");
        let mut ids: Vec<_> = shown
            .iter()
            .filter_map(|item| item["id"].as_u64())
            .collect();
        ids.dedup();
        assert_eq!(ids, [1, 2, 3, 4]);
        let inside = shown.iter().filter_map(|item| item["points"].as_array());
        assert_eq!(
            json!(inside.flatten().collect::<Vec<_>>()),
            json!([points(0), points(1_500)].concat())
        );
    }
}

#[tokio::test]
async fn a_next_page_starts_at_its_first_item_and_is_not_lost_to_fields() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Paging {
        page: usize,
    }
    let answers = [
        json!({ "rows": [{ "id": 1 }], "next": "/rows?page=1" }),
        json!({ "data": { "issues": { "rows": [], "pageInfo": { "endCursor": "abc", "hasNextPage": true } } } }),
        json!({ "rows": [{ "id": 1 }], "isLast": false }),
        json!({ "rows": [{ "id": 1 }], "page": 1, "total_pages": 5 }),
        json!({ "rows": [{ "id": 1 }], "has_more": false, "next_cursor": "zz" }),
        json!({ "rows": [{ "id": 1 }], "next": "https://blog.example/post?page=7" }),
    ];
    let read = tool!(
        "read",
        "Reads.",
        move |axum::extract::Query(paging): axum::extract::Query<Paging>| {
            std::future::ready(axum::Json(answers[paging.page].clone()))
        }
    );
    let client = compact(Router::new().route("/rows", get(read)), Limits::default()).test_client();
    for (page, words, is_said) in [
        (0, r#"{"page":1,"_skip":0}"#, true),
        (
            1,
            "more beyond this page: `data.issues.pageInfo.endCursor` is \"abc\"",
            true,
        ),
        (2, "more beyond this page: `isLast` is false", true),
        (3, "`total_pages` is 5", true),
        (4, "more beyond", false),
        (5, "call again", false),
    ] {
        let arguments = json!({ "page": page, "_skip": 0, "_fields": ["rows.id"] });
        let notes = texts(&client.call("read", arguments).await.unwrap()).concat();
        assert_eq!(notes.contains(words), is_said, "{notes}");
    }
}

#[tokio::test]
async fn skip_counts_in_a_short_list_too_and_only_a_read_takes_it() {
    let client = serving(
        "application/json",
        r#"{"total":3,"rows":[1,2,3]}"#.into(),
        2_000,
    )
    .test_client();
    for (skip, rows) in [
        (json!(2), json!([3])),
        (json!("1"), json!([2, 3])),
        (json!(9), json!([])),
    ] {
        let result = client.call("read", json!({ "_skip": skip })).await.unwrap();
        assert_eq!(value_of(&result), json!({ "total": 3, "rows": rows }));
        assert!(
            result.structured().unwrap()["_notes"][0]
                .as_str()
                .unwrap()
                .contains("3 items of `rows`")
        );
    }
    for (name, skip) in [
        ("read", json!(-1)),
        ("read", json!(1.5)),
        ("write", json!(1)),
    ] {
        let refusal = client.call(name, json!({ "_skip": skip })).await.unwrap();
        assert!(refusal.is_error() && refusal.text().contains("`_skip`"));
    }
}

#[tokio::test]
async fn json_that_fits_once_it_is_minified_is_whole() {
    let whole = json!({ "rows": vec![[0]; 400] });
    let result = serving("application/json", format!("{whole:#}"), 2_000)
        .test_client()
        .call("read", json!({}))
        .await
        .unwrap();
    assert_eq!(result.text(), whole.to_string());
}

#[tokio::test]
async fn a_file_over_the_budget_is_described_and_an_image_is_shown() {
    let download = tool!("download", "Downloads.", || async {
        (
            [
                ("content-type", "application/pdf"),
                ("content-disposition", "attachment; filename=may.pdf"),
            ],
            vec![0_u8; 50_000],
        )
    });
    let report = tool!("report", "Reports.", || async {
        let image = [&b"\x89PNG\r\n\x1a\n"[..], &[0; 50_000]].concat();
        Content::new()
            .image(image)
            .resource("file:///a.zip", "application/zip", [0; 50_000])
    });
    let api = Router::new()
        .route("/a", get(download))
        .route("/b", get(report));
    let client = compact(api, Limits::default()).test_client();

    let file = client.call("download", json!({})).await.unwrap();
    assert!(!file.is_error() && file.content().len() == 2);
    assert!(
        texts(&file)[0].contains("50000 bytes of application/pdf")
            && texts(&file)[1].contains("may.pdf")
    );
    let report = client.call("report", json!({})).await.unwrap();
    assert_eq!(report.content()[0]["type"], "image");
    assert!(
        report.text().starts_with("file:///a.zip")
            && report.text().contains("50000 bytes of application/zip")
    );
}
