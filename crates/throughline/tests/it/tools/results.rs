//! Responses become content that a model can read, in full or with a word on what is missing.

use std::convert::Infallible;

use axum::{Json, body::Body, http::StatusCode, response::Redirect};
use base64::{Engine, prelude::BASE64_STANDARD};
use futures_util::stream;
use serde_json::{Value, json};
use throughline::{Content, Limits};

use super::fixture::{Server, answering, assert_mentions, labelled, result_of, text_of};

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n....";

fn text_only(text: &str) -> Value {
    json!({ "content": [{ "type": "text", "text": text }], "isError": false })
}

#[tokio::test]
async fn an_object_is_complete_in_both_channels() {
    let result = result_of!(Json(json!({ "c": 4 })));
    assert_eq!(
        result["content"],
        json!([{ "type": "text", "text": r#"{"c":4}"# }])
    );
    assert_eq!(result["structuredContent"], json!({ "c": 4 }));
}

#[tokio::test]
async fn anything_but_a_json_object_is_text_only() {
    for text in [
        r#"["red"]"#,
        "4",
        r#""red""#,
        "null",
        r#"{"broken":"#,
        r#"{"a":1}{"b":2}"#,
    ] {
        assert_eq!(
            result_of!(labelled("application/json", text)),
            text_only(text)
        );
    }
    assert_eq!(result_of!("{}"), text_only("{}"));
}

#[tokio::test]
async fn numbers_that_clients_would_round_are_text_only() {
    for text in [
        r#"{"id":9007199254740995}"#,
        r#"{"a":[{"b":-123456789012345678901234567890}]}"#,
    ] {
        assert_eq!(
            result_of!(labelled("application/json", text)),
            text_only(text)
        );
    }
    let safe = json!({ "id": 9_007_199_254_740_991_u64 });
    assert_eq!(
        result_of!(Json(json!({ "id": (1_u64 << 53) - 1 })))["structuredContent"],
        safe
    );
}

#[tokio::test]
async fn an_empty_success_gives_its_status() {
    assert_eq!(
        result_of!(StatusCode::NO_CONTENT),
        text_only("HTTP 204 No Content")
    );
    assert_eq!(
        result_of!(labelled("application/json", "")),
        text_only("HTTP 200 OK")
    );
}

#[tokio::test]
async fn text_is_read_in_its_declared_character_set() {
    let latin = result_of!(labelled("text/plain; charset=ISO-8859-1", &b"bl\xe5"[..]));
    assert_eq!(latin, text_only("blå"));
    let marked = result_of!(labelled("Application/JSON", "\u{feff}{\"a\":1}\r\n"));
    assert_eq!(marked["structuredContent"], json!({ "a": 1 }));

    let damaged = result_of!(labelled("application/json", &b"{\"a\":\"\xe5\"}"[..]));
    assert_eq!(damaged.get("structuredContent"), None);
    assert_mentions(&damaged["content"][1].to_string(), &["character set"]);
}

#[tokio::test]
async fn images_are_known_by_their_first_bytes() {
    for (bytes, media_type) in [
        (PNG, "image/png"),
        (b"\xff\xd8\xff\xe0", "image/jpeg"),
        (b"GIF89a..", "image/gif"),
        (b"RIFF....WEBPVP8 ", "image/webp"),
    ] {
        let image = json!({ "type": "image", "mimeType": media_type, "data": BASE64_STANDARD.encode(bytes) });
        assert_eq!(
            result_of!(labelled("image/png", bytes)),
            json!({ "content": [image], "isError": false })
        );
    }
    assert_eq!(
        result_of!(labelled("image/svg+xml", "<svg/>")),
        text_only("<svg/>")
    );
}

#[tokio::test]
async fn other_binary_bodies_are_audio_or_resources() {
    let audio = json!({ "type": "audio", "mimeType": "audio/wav", "data": "UklGRg==" });
    assert_eq!(
        result_of!(labelled("audio/wav", "RIFF"))["content"],
        json!([audio])
    );

    for media_type in ["application/pdf", "image/png", "image/tiff"] {
        let result = result_of!(labelled(media_type, "%PDF-"));
        assert_mentions(text_of(&result), &["5 bytes", media_type]);
        let resource = &result["content"][1]["resource"];
        assert_eq!(
            (&resource["mimeType"], &resource["blob"]),
            (&json!(media_type), &json!("JVBERi0="))
        );
    }
}

#[tokio::test]
async fn a_handler_can_give_several_blocks() {
    let result = result_of!(
        Content::new()
            .text("Look.")
            .image(PNG)
            .audio("audio/wav", "RIFF")
            .resource("report://a", "text/csv", "a,b")
    );
    let expected = json!([
        { "type": "text", "text": "Look." },
        { "type": "image", "mimeType": "image/png", "data": BASE64_STANDARD.encode(PNG) },
        { "type": "audio", "mimeType": "audio/wav", "data": "UklGRg==" },
        { "type": "resource", "resource": { "uri": "report://a", "mimeType": "text/csv", "text": "a,b" } },
    ]);
    assert_eq!(result["content"], expected);
}

#[tokio::test]
async fn a_failure_keeps_its_status_and_body_and_is_never_structured() {
    let problem = r#"{"detail":"row ends at 40"}"#;
    let result = result_of!((
        StatusCode::UNPROCESSABLE_ENTITY,
        labelled("application/problem+json", problem)
    ));
    assert_eq!(
        text_of(&result),
        format!("HTTP 422 Unprocessable Entity\n{problem}")
    );
    assert_eq!(
        (&result["isError"], result.get("structuredContent")),
        (&json!(true), None)
    );
}

#[tokio::test]
async fn a_redirect_is_reported_and_only_see_other_succeeds() {
    for (result, is_error) in [
        (result_of!(Redirect::to("/jobs/8")), false),
        (result_of!(Redirect::temporary("/jobs/8")), true),
    ] {
        assert_eq!(result["isError"], is_error);
        assert_eq!(result["content"][1]["text"], "Location: /jobs/8");
    }
}

#[tokio::test]
async fn useful_headers_follow_and_cookies_do_not() {
    let headers = [
        ("link", "</issues?page=2>; rel=\"next\""),
        ("x-total-count", "41"),
        ("etag", "\"v1\""),
        ("retry-after", "3"),
        ("set-cookie", "session=secret"),
        ("x-internal", "secret"),
    ];
    let result = result_of!((headers, Json([1])));
    assert_eq!(text_of(&result), "[1]");
    assert_mentions(
        result["content"][1]["text"].as_str().unwrap(),
        &[
            "Link: </issues?page=2>; rel=\"next\"",
            "X-Total-Count: 41",
            "ETag: \"v1\"",
            "Retry-After: 3",
        ],
    );
    assert!(!result.to_string().contains("secret"));
}

#[tokio::test]
async fn an_oversized_result_is_cut_and_says_how_to_narrow_the_call() {
    let endless = || {
        Body::from_stream(stream::repeat(Ok::<_, Infallible>(
            r#"{"line":"ééé"},"#.repeat(100),
        )))
    };
    for result in [
        result_of!(Json(json!({ "lines": vec!["a line"; 350_000] }))),
        result_of!(labelled("application/json", endless())),
    ] {
        assert_eq!(result.get("structuredContent"), None);
        assert_mentions(text_of(&result), &["was cut", "Narrow", "{\"line"]);
        assert!(text_of(&result).len() < 10_000);
    }
}

#[tokio::test]
async fn the_limit_is_exact_and_half_an_image_is_not_shown() {
    for (limit, is_whole) in [(PNG.len(), true), (PNG.len() - 1, false)] {
        let limits = Limits::default().response_bytes(limit);
        let server = Server::with(answering!(labelled("image/png", PNG)), |mcp| {
            mcp.limits(limits)
        });
        let result = server.call("answer", "{}").await;
        assert_eq!(result["content"][0]["type"] == "image", is_whole);
        let size = format!("a file of {} bytes of image/png", PNG.len());
        assert_eq!(result.to_string().contains(&size), !is_whole, "{result}");
    }
}

#[tokio::test]
async fn text_is_recognised_under_a_type_that_does_not_announce_it() {
    for media_type in ["application/octet-stream", "application/x-subrip"] {
        let result = result_of!(labelled(media_type, "1\r\n\tblå"));
        assert_eq!(result, text_only("1\r\n\tblå"));
        let failure = result_of!((StatusCode::CONFLICT, labelled(media_type, "taken")));
        assert_eq!(text_of(&failure), "HTTP 409 Conflict\ntaken");
        for bytes in [&b"a\0b"[..], b"a\xffb"] {
            let result = result_of!(labelled(media_type, bytes));
            assert_eq!(result["content"][1]["type"], "resource");
        }
    }
    let result = result_of!(labelled("application/x-amz-json-1.0", r#"{"a":1}"#));
    assert_eq!(result["structuredContent"], json!({ "a": 1 }));
}

#[tokio::test]
async fn an_html_error_page_becomes_its_first_words() {
    let failing = |page: String| (StatusCode::BAD_GATEWAY, labelled("text/html", page));
    let page = "<!doctype html><title>Down</title><script>if (a<b) x('</p>')</script>\
        <style>p {}</style><!-- c --><p>Back\n  <b>so</b>on &amp; well</p><p>Bye";
    let result = result_of!(failing(page.into()));
    assert_eq!(
        text_of(&result),
        "HTTP 502 Bad Gateway\nDown Back soon & well Bye"
    );

    let result = result_of!(failing("<li>é</li>".repeat(300_000)));
    assert!(text_of(&result).len() < 2_100 && text_of(&result).contains("é é"));
    for mislabelled in [r#"{"error":"<id> is missing"}"#, "Give an <id>."] {
        let result = result_of!(failing(mislabelled.into()));
        assert_mentions(text_of(&result), &[mislabelled]);
    }
    let dropped = result_of!(failing("<td class=token>secret".into()), drop(token));
    assert!(!dropped.to_string().contains("secret"), "{dropped}");
    assert_eq!(result_of!(labelled("text/html", page)), text_only(page));
}
