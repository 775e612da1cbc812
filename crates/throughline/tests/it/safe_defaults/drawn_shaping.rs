//! Draws answers that hold a dropped field in some place and spelling, and delivers each in every way.

use axum::response::IntoResponse;
use http::StatusCode;
use proptest::{
    collection::{btree_map, vec},
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Value, json};

use super::{Api, document, options};

const HIDDEN: &str = "ann@shop.test";

fn answers() -> impl Strategy<Value = Value> {
    let holder = select(&["email", "Email", "EMAIL", "e_mail", "user.email"][..])
        .prop_map(|key| json!({ key: HIDDEN, "id": 1 }));
    let leaf = prop_oneof![3 => holder, 1 => Just(json!(7)), 1 => Just(json!("word ".repeat(300))), 1 => Just(Value::Null)];
    leaf.prop_recursive(4, 40, 5, |inner| {
        let key = select(&["owner", "items", "next", "message", "error"][..]).prop_map(String::from);
        prop_oneof![
            3 => vec(inner.clone(), 0..5).prop_map(Value::from),
            3 => btree_map(key, inner.clone(), 0..4).prop_map(|fields| json!(fields)),
            1 => inner.prop_map(|value| value.to_string().into()).prop_filter("a record", |text: &Value| text.as_str().unwrap().starts_with(['{', '['])),
        ]
    })
}

#[track_caller]
fn assert_hides(result: &Value) {
    let text = result.to_string().to_lowercase().replace('_', "");
    assert!(!text.contains(HIDDEN) && !text.contains("email"), "{text}");
}

#[tokio::main(flavor = "current_thread")]
async fn through_a_document(
    answer: Value,
    status: u16,
    media_type: &'static str,
    arguments: Value,
) -> Value {
    let api = Api::answering(move |_| {
        let body = match media_type {
            "text/event-stream" => format!("data: {answer}\n\nevent: more\ndata: {answer}\n\n"),
            "application/x-ndjson" => format!("{answer}\n{answer}\n"),
            _ => answer.to_string(),
        };
        (
            StatusCode::from_u16(status).unwrap(),
            [("content-type", media_type)],
            body,
        )
            .into_response()
    });
    let tools = document("{/a: {get: {operationId: read}}}")
        .all()
        .tool("read", options(json!({ "drop": ["email"] })));
    let limits = throughline::Limits::default().compact_result_bytes(2_000);
    let client = api
        .mcp(tools)
        .compact()
        .limits(limits)
        .build()
        .unwrap()
        .test_client()
        .bearer("ann");
    client
        .request(
            "tools/call",
            json!({ "name": "read", "arguments": arguments }),
        )
        .await
        .unwrap()
}

#[cfg(feature = "hub")]
#[tokio::main(flavor = "current_thread")]
async fn through_a_hub(answer: Value, fails: bool) -> Value {
    use throughline::{Mcp, Router, mcp_tool};
    use throughline_signalr::{Context, HubError, HubServer, hub};

    struct EchoHub;

    #[hub]
    impl EchoHub {
        /// Echoes.
        #[mcp_tool(name = "echo", drop(email))]
        async fn echo(
            &self,
            context: Context,
            value: Value,
            fails: bool,
        ) -> Result<Value, HubError> {
            context.caller().send("echo", (&value, 1)).await?;
            if fails {
                Err(HubError::new(value.to_string()))
            } else {
                Ok(value)
            }
        }
    }

    let app = Mcp::new(Router::new().hub("/hub", HubServer::new(EchoHub)))
        .allow_anonymous()
        .build()
        .unwrap();
    let params = json!({ "name": "echo", "arguments": { "value": [answer], "fails": fails } });
    app.test_client()
        .request("tools/call", params)
        .await
        .unwrap()
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(24), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_dropped_name_is_in_no_success_failure_stream_or_note(
        answer in answers(),
        status in select(&[200, 200, 202, 303, 409, 500][..]),
        media_type in select(&["application/json", "text/plain", "text/event-stream", "application/x-ndjson"][..]),
        arguments in select(vec![json!({}), json!({ "_skip": 1 }), json!({ "_fields": ["absent", "owner.absent"] })]),
    ) {
        let is_plain_read = status == 200 && arguments == json!({});
        let result = through_a_document(answer, status, media_type, arguments);
        assert_hides(&result);
        prop_assert!(!is_plain_read || result["isError"] == false, "{result}");
    }

    #[cfg(feature = "hub")]
    #[test]
    fn a_dropped_name_is_in_no_message_of_a_hub(answer in answers(), fails: bool) {
        let result = through_a_hub(answer, fails);
        assert_hides(&result);
        prop_assert!(result.to_string().contains("callerMessages"), "{result}");
    }
}
