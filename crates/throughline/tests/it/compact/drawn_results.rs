//! Properties of shortening and of `_fields`, for JSON that is drawn from a fixed seed.

use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};
use throughline::{Limits, Router, routing::get, testing::CallResult, tool};

use super::{as_json, compact, texts};

const KEYS: [&str; 6] = ["a", "b", "c", "é\"", "secret", "other"];

fn any_json() -> impl Strategy<Value = Value> {
    let text = (
        select(&["x", "é\n", "\"\\", "😀"][..]),
        select(&[0, 3, 40, 700][..]),
    );
    let leaf = prop_oneof![
        Just(Value::Null),
        any::<i32>().prop_map(Value::from),
        text.prop_map(|(piece, count)| piece.repeat(count).into()),
    ];
    leaf.prop_recursive(5, 150, 12, |inner| {
        let key = prop_oneof![3 => select(&KEYS[..]).prop_map(String::from), 1 => (0..99).prop_map(|n| format!("k{n}"))];
        prop_oneof![
            vec(inner.clone(), 0..12).prop_map(Value::from),
            btree_map(key, inner, 0..12).prop_map(|fields| json!(fields)),
        ]
    })
}

/// Lists have lost only their last items, objects only fields, and no other value has changed.
fn is_part_of(part: &Value, whole: &Value) -> bool {
    match (part, whole) {
        (Value::Array(part), Value::Array(whole)) => {
            part.len() <= whole.len() && part.iter().zip(whole).all(|(a, b)| is_part_of(a, b))
        }
        (Value::Object(part), Value::Object(whole)) => (part.iter())
            .all(|(key, value)| whole.get(key).is_some_and(|other| is_part_of(value, other))),
        _ => part == whole,
    }
}

#[tokio::main(flavor = "current_thread")]
async fn call(api: Router, budget: usize, name: &str, arguments: Value) -> CallResult {
    let app = compact(api, Limits::default().compact_result_bytes(budget));
    app.test_client().call(name, arguments).await.unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 400, rng_seed: RngSeed::Fixed(15), failure_persistence: None, ..Config::default() })]

    #[test]
    fn shortened_json_is_valid_and_a_part_of_the_response(
        value in any_json(), is_list: bool, is_pretty: bool, budget in 2_000..4_000_usize,
    ) {
        let whole = if is_list { json!([value, value]) } else { json!({ "a": value, "b": [value] }) };
        let body = if is_pretty { format!("{whole:#}") } else { whole.to_string() };
        let read = tool!("read", "Reads.", move || std::future::ready(as_json(body.clone())));
        let result = call(Router::new().route("/", get(read)), budget, "read", json!({}));

        let shown: Value = serde_json::from_str(result.text()).unwrap();
        prop_assert!(!result.is_error() && is_part_of(&shown, &whole));
        prop_assert!(texts(&result).concat().len() <= budget);
        prop_assert_eq!(texts(&result).len(), if shown == whole { 1 } else { 2 });
        prop_assert!(whole.to_string().len() > budget - 100 || shown == whole);
        let mut expected = Some(shown).filter(|_| !is_list);
        if let (Some(object), [_, note]) = (&mut expected, &texts(&result)[..]) {
            object["_notes"] = json!([note]);
        }
        prop_assert_eq!(result.structured(), expected.as_ref());
    }

    #[test]
    fn fields_never_show_what_the_author_removed(
        value in any_json(),
        paths in vec(vec(select(&KEYS[..]), 1..4), 0..5),
        name in select(&["dropped", "kept", "shaped"][..]),
    ) {
        // Neither the removed value nor the name of its inner field may appear, even in a note.
        let secret = json!({ "a": "hunter2", "inner_name": 1 });
        let body = json!({ "a": [{ "b": value, "secret": secret }], "secret": secret }).to_string();
        let answer = move || std::future::ready(as_json(body.clone()));
        let (first, second, third) = (answer.clone(), answer.clone(), answer);
        let api = Router::new()
            .route("/1", get(tool!("dropped", "Reads.", move || first(), drop("secret", "a.secret"))))
            .route("/2", get(tool!("kept", "Reads.", move || second(), keep("a.b"))))
            .route("/3", get(tool!("shaped", "Reads.", move || third(), shape = only_b)));
        let paths: Vec<_> = paths.iter().map(|path| path.join(".")).collect();
        let result = call(api, 2_000, name, json!({ "_fields": paths }));

        let all = format!("{result:?}");
        prop_assert!(!result.is_error() && !all.contains("hunter2") && !all.contains("inner_name"));
        prop_assert!(texts(&result).concat().len() <= 2_000);
        serde_json::from_str::<Value>(result.text()).unwrap();
    }
}

fn only_b(body: Value) -> Result<Value, axum::BoxError> {
    Ok(json!({ "a": [{ "b": body["a"][0]["b"] }] }))
}
