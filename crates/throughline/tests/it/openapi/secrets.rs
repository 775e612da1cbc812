//! The credentials that the server adds to a request never come back in a result.

use axum::{
    response::{IntoResponse, Response},
    routing::get,
};
use http::{HeaderName, StatusCode, header::CONTENT_TYPE};
use serde_json::{Value, json};
use throughline::{App, Content, Limits, Mcp, OpenApiTools};

use super::fixture::{assert_mentions, call, getting, post_message, text};

const KEY: &str = "zq8/Lm+4&Xw=";

/// [`KEY`] as URL, JSON and HTML encoders write it, alone and on top of each other.
const SPELLINGS: [&str; 9] = [
    KEY,
    "zq8%2FLm%2B4%26Xw%3D",
    "zq8%2fLm%2b4%26Xw=",
    "zq8%252FLm%252B4%2526Xw%253D",
    "zq8/Lm 4&Xw=",
    r"zq8\/Lm\u002B4\u0026Xw=",
    "zq8&#x2F;Lm&#43;4&amp;Xw=",
    r"zq8\\\/Lm+4\\u0026amp;Xw=",
    "%7Aq8/Lm+4&Xw=",
];

fn with_key() -> OpenApiTools {
    getting("").send_query("key", KEY)
}

fn with_header(name: &'static str, value: &str) -> OpenApiTools {
    getting("").send_header(HeaderName::from_static(name), value.parse().unwrap())
}

fn serving(
    api: OpenApiTools,
    limits: Limits,
    response: impl IntoResponse + Clone + Send + Sync + 'static,
) -> App {
    let handler = get(async move || -> Response { response.into_response() });
    let mcp = Mcp::new(axum::Router::new().route("/a", handler)).limits(limits);
    mcp.allow_anonymous().openapi(api).build().unwrap()
}

async fn result_of(
    api: OpenApiTools,
    response: impl IntoResponse + Clone + Send + Sync + 'static,
) -> Value {
    let app = serving(api, Limits::default(), response);
    call(&app, &[], "get", json!({})).await
}

#[tokio::test]
async fn every_spelling_is_replaced_in_results_errors_and_headers() {
    for spelling in SPELLINGS {
        let body = format!(r#"{{"next":"/a?key={spelling}&page=2"}}"#);
        let headers = [
            ("content-type", "application/json".to_owned()),
            ("link", format!("</a?key={spelling}&page=2>")),
        ];
        let result = result_of(with_key(), (headers.clone(), body.clone())).await;
        let expected = json!({ "next": "/a?key=(redacted)&page=2" });
        let link = "Link: </a?key=(redacted)&page=2>";
        let structured = json!({ "_notes": [link], "next": expected["next"] });
        assert_eq!(result["structuredContent"], structured, "{spelling}");
        assert_eq!(result["content"][1]["text"], link);

        let failure = result_of(with_key(), (StatusCode::NOT_FOUND, headers, body)).await;
        assert_eq!(text(&failure), format!("HTTP 404 Not Found\n{expected}"));
    }
}

#[tokio::test]
async fn each_part_of_a_header_is_a_secret() {
    for (name, value, quoted) in [
        ("authorization", "Bearer tok-55aa1", "tok-55aa1"),
        ("authorization", "Token token=\"tok-55aa1\"", "tok-55aa1"),
        ("authorization", "Basic YW5uOm9wZW4tc2VzYW1l", "open-sesame"),
        ("authorization", "Basic a2V5LTc3NDQ6", "key-7744"),
        (
            "authorization",
            "Basic MDEyMzQ1Njc4OWFiY2RlZjphcGlfdG9rZW4=",
            "0123456789abcdef",
        ),
        ("cookie", "lang=nb; session=tok-55aa1", "tok-55aa1"),
        ("x-shop", "tok-55aa1", "tok-55aa1"),
    ] {
        let result = result_of(with_header(name, value), format!("No {quoted}, nb.")).await;
        assert_eq!(text(&result), "No (redacted), nb.", "{value}");
    }
}

#[tokio::test]
async fn short_values_and_versions_do_not_damage_ordinary_data() {
    let api = with_header("x-api-version", "2024-05-01").send_query("pin", "42");
    let result = result_of(api, "42 on 2024-05-01: /a?pin=42&pin=421").await;
    let expected = "42 on 2024-05-01: /a?pin=(redacted)&pin=421";
    assert_eq!(text(&result), expected);
}

#[tokio::test]
async fn only_whole_values_are_replaced_and_json_stays_json() {
    for (secret, body, expected) in [
        (
            "90817263",
            r#"{"a":90817263,"b":[-90817263]}"#,
            r#"{"a":"(redacted)","b":["(redacted)"]}"#,
        ),
        (
            "90817263",
            r#"{"a":190817263,"b":90817263.5,"c":"1-90817263"}"#,
            "",
        ),
        (
            "public",
            r#"{"public":"Republic","public_id":"non-public"}"#,
            "",
        ),
        (
            "public",
            r#"{"a":"one\npublic.","b":"x?y=public&z"}"#,
            r#"{"a":"one\n(redacted).","b":"x?y=(redacted)&z"}"#,
        ),
        (
            "tok-55aa1",
            r#"{"tok-55aa1":"a_tok-55aa1 tok-55aa12"}"#,
            r#"{"(redacted)":"a_(redacted) tok-55aa12"}"#,
        ),
        (
            "n0123456789abcdef",
            r#"{"a":"\n0123456789abcdefxyz"}"#,
            r#"{"a":"(redacted)xyz"}"#,
        ),
        (
            "12\",\"b\":\"34",
            r#"{"a":"12","b":"34"}"#,
            r#"{"a":"(redacted)","b":"34"}"#,
        ),
    ] {
        let expected = if expected.is_empty() { body } else { expected };
        let answer = ([("content-type", "application/json")], body);
        let result = result_of(getting("").send_query("own", secret), answer).await;
        assert_eq!(text(&result), expected);
        assert_eq!(
            result["structuredContent"],
            expected.parse::<serde_json::Value>().unwrap()
        );
        let failure = result_of(
            getting("").send_query("own", secret),
            (StatusCode::CONFLICT, answer),
        )
        .await;
        assert_eq!(text(&failure), format!("HTTP 409 Conflict\n{expected}"));
    }
}

#[tokio::test]
async fn a_plain_value_is_sent_and_shown_but_cannot_be_a_credential() {
    let header = |name: &str| (name.parse().unwrap(), "200145".parse().unwrap());
    let plain = || {
        let (name, value) = header("x-org-id");
        getting("")
            .plain_header(name, value)
            .plain_query("schema", "public")
    };
    let sent = super::fixture::publish(plain())
        .send("get", json!({}))
        .await;
    assert_eq!(
        (&*sent.line, &sent.headers["x-org-id"]),
        ("GET /a?schema=public", &header("a").1)
    );
    assert_eq!(
        text(&result_of(plain(), "200145 is public").await),
        "200145 is public"
    );

    let (name, value) = header("authorization");
    for api in [
        getting("").plain_header(name, value),
        getting("").plain_query("api_key", "k"),
    ] {
        assert!(super::fixture::build_error(api).contains("is a credential"));
    }
}

#[tokio::test]
async fn a_write_that_holds_the_marker_is_refused() {
    let hooks =
        || super::fixture::posting("\n    Body: {type: object, properties: {url: {type: string}}}");
    let api = super::fixture::publish(hooks().send_query("key", "tok-55aa1"));
    for url in ["/a?key=(redacted)", "/a?key=%28redacted%29"] {
        assert!(
            api.refusal("post", json!({ "url": url }))
                .await
                .contains("`(redacted)`")
        );
    }
    // With no secret there is no marker, and the word is the caller's own.
    super::fixture::publish(hooks())
        .send("post", json!({ "url": "(redacted)" }))
        .await;
}

#[tokio::test]
async fn a_cut_never_shows_the_start_of_a_secret() {
    let body = format!("<p>See the key {} for more</p>", SPELLINGS[1]);
    for media_type in ["text/plain", "text/html"] {
        for status in [StatusCode::OK, StatusCode::BAD_GATEWAY] {
            for limit in [18, 20, 26] {
                let response = (status, [(CONTENT_TYPE, media_type)], body.clone());
                let limits = Limits::default().response_bytes(limit);
                let app = serving(with_key(), limits, response);
                let result = call(&app, &[], "get", json!({})).await;
                assert_mentions(text(&result), &["See"]);
                assert!(!text(&result).contains("zq8"), "{result}");
            }
        }
    }
}

#[tokio::test]
async fn pages_files_and_blocks_do_not_show_it() {
    let page = "<p>Bad key <b>zq8/</b>Lm&plus;4&amp;Xw=</p>";
    let page = (StatusCode::FORBIDDEN, axum::response::Html(page));
    let result = result_of(with_key(), page).await;
    assert_eq!(text(&result), "HTTP 403 Forbidden\nBad key (redacted)");

    let file = [b"\xff\x01", KEY.as_bytes()].concat();
    let result = result_of(with_key(), file.clone()).await;
    assert_mentions(&result["content"][1].to_string(), &["not shown"]);
    let harmless = result_of(with_key(), b"\xff\x01".to_vec()).await;
    assert_eq!(harmless["content"][1]["resource"]["blob"], "/wE=");

    let blocks = Content::new().resource(KEY, "text/csv", KEY);
    let result = result_of(with_key(), blocks.audio("audio/wav", file)).await;
    assert!(!result.to_string().contains("zq8"), "{result}");
    assert_eq!(result["content"][1]["type"], "text");
}

#[tokio::test]
async fn neither_do_stream_items_or_their_progress_reports() {
    let events = format!("event: {KEY}\ndata: {{\"key\":\"{}\"}}\n\n", SPELLINGS[5]);
    let response = ([(CONTENT_TYPE, "text/event-stream")], events);
    let app = serving(with_key(), Limits::default(), response);
    let params = json!({ "name": "get", "_meta": { "progressToken": 1 } });
    let accept = [("accept", "application/json, text/event-stream")];
    let (_, messages) = post_message(&app, &accept, "tools/call", params).await;
    assert_mentions(&messages, &["notifications/progress", "(redacted)"]);
    assert!(!messages.contains("zq8"), "{messages}");
}

#[tokio::test]
async fn nor_does_a_challenge() {
    let challenge = format!(r#"Bearer error="insufficient_scope", realm="{KEY}""#);
    let response = (StatusCode::FORBIDDEN, [("www-authenticate", challenge)]);
    let app = serving(with_key(), Limits::default(), response);
    let (headers, _) = post_message(&app, &[], "tools/call", json!({ "name": "get" })).await;
    let challenge = headers["www-authenticate"].to_str().unwrap();
    assert_mentions(challenge, &[r#"realm="(redacted)""#]);
}
