//! Which web pages may use a hub with the browser's cookies.

use std::panic::catch_unwind;

use axum::body::{Body, to_bytes};
use axum::http::Request;
use tokio_tungstenite::client_async;
use tokio_tungstenite::tungstenite::Error;
use tokio_tungstenite::tungstenite::client::IntoClientRequest;
use tower::ServiceExt;

use crate::support::{App, HANDSHAKE};

type Headers<'a> = &'a [(&'a str, &'a str)];

const COOKIE: (&str, &str) = ("cookie", "session=alice");
const HOST: (&str, &str) = ("host", "hub.example");
const FOREIGN: (&str, &str) = ("origin", "https://other.example");

async fn send(app: &App, method: &str, uri: &str, headers: Headers<'_>) -> u16 {
    let mut request = Request::builder().method(method).uri(uri);
    for (name, value) in headers {
        request = request.header(*name, value.as_bytes());
    }
    let request = request.body(Body::from(HANDSHAKE)).unwrap();
    let response = app.router.clone().oneshot(request).await.unwrap();
    let status = response.status().as_u16();
    if status == 403 {
        let text = to_bytes(response.into_body(), usize::MAX).await.unwrap();
        assert!(str::from_utf8(&text).unwrap().contains("allow_origin"));
    }
    status
}

async fn negotiate(app: &App, headers: Headers<'_>) -> u16 {
    send(app, "POST", "/hub/negotiate", headers).await
}

#[tokio::test]
async fn a_websocket_with_a_cookie_opens_only_from_the_hubs_own_origin() {
    let app = App::new(|hub| hub);
    for (origin, expected) in [("https://other.example", 403), ("http://localhost", 101)] {
        let mut request = "ws://localhost/hub".into_client_request().unwrap();
        let headers = request.headers_mut();
        headers.insert("cookie", COOKIE.1.parse().unwrap());
        headers.insert("origin", origin.parse().unwrap());
        let status = match client_async(request, app.pipe()).await {
            Ok((_, response)) => response.status(),
            Err(Error::Http(response)) => response.status(),
            Err(error) => panic!("{error}"),
        };
        assert_eq!(status, expected);
    }
}

#[tokio::test(start_paused = true)]
async fn every_request_with_a_cookie_from_a_foreign_origin_is_refused() {
    let app = App::new(|hub| hub);
    let unused = format!("/hub/{}", app.negotiate("/hub", None).await);
    let open = app.long_polling().await;
    for (method, uri, accept) in [
        ("POST", "/hub/negotiate", "*/*"),
        ("GET", &unused, "text/event-stream"),
        ("GET", &unused, "*/*"),
        ("CONNECT", &unused, "*/*"),
        ("GET", &open, "*/*"),
        ("POST", &open, "*/*"),
        ("DELETE", &open, "*/*"),
    ] {
        let headers = [HOST, COOKIE, FOREIGN, ("accept", accept)];
        let status = send(&app, method, uri, &headers).await;
        assert_eq!(status, 403, "{method} {uri}");
    }
    assert_eq!(app.handle.connection_count(), 1);
}

#[tokio::test]
async fn a_request_without_a_cookie_or_without_an_origin_is_let_in() {
    let app = App::new(|hub| hub);
    assert_eq!(negotiate(&app, &[HOST, FOREIGN]).await, 200);
    assert_eq!(negotiate(&app, &[HOST, COOKIE]).await, 200);
}

#[tokio::test]
async fn the_hubs_own_origin_has_its_host_and_port() {
    let app = App::new(|hub| hub);
    for (host, origin, expected) in [
        ("hub.example", "https://hub.example", 200),
        ("HUB.example:443", "HTTPS://hub.EXAMPLE", 200),
        ("hub.example", "http://hub.example:80", 200),
        ("[::1]:5082", "http://[::1]:5082", 200),
        ("[::1]", "http://[::1]", 200),
        ("hub.example", "https://hub.example:8443", 403),
        ("hub.example:8443", "https://hub.example", 403),
        ("hub.example:443", "http://hub.example", 403),
        ("hub.example", "https://hub.example:99999", 403),
        ("hub.example", "https://www.hub.example", 403),
        ("hub.example", "https://hub.example.other.example", 403),
        ("hub.example", "https://other.example@hub.example", 403),
        ("hub.example", "app://hub.example", 403),
        ("hub.example", "https://é", 403),
        ("hub.example", "", 403),
        ("null", "null", 403),
        ("]@[", "https://]@[", 403),
    ] {
        let status = negotiate(&app, &[("host", host), COOKIE, ("origin", origin)]).await;
        assert_eq!(status, expected, "{origin} at {host}");
    }

    let own = ("origin", "https://hub.example");
    assert_eq!(negotiate(&app, &[HOST, COOKIE, own, FOREIGN]).await, 403);
    assert_eq!(negotiate(&app, &[COOKIE, own]).await, 403);
    let as_in_http_2 = "https://hub.example/hub/negotiate";
    assert_eq!(send(&app, "POST", as_in_http_2, &[COOKIE, own]).await, 200);
}

#[tokio::test]
async fn a_proxy_can_name_the_hubs_host_but_a_foreign_page_cannot() {
    let app = App::new(|hub| hub);
    for (forwarded, site, expected) in [
        ("hub.example", None, 200),
        ("hub.example:443, inner.example", Some("same-origin"), 200),
        ("inner.example, hub.example", None, 403),
        ("hub.example", Some("cross-site"), 403),
        ("hub.example", Some("same-site"), 403),
    ] {
        let mut headers = vec![
            COOKIE,
            ("host", "127.0.0.1:5082"),
            ("origin", "https://hub.example"),
            ("x-forwarded-host", forwarded),
        ];
        headers.extend(site.map(|site| ("sec-fetch-site", site)));
        assert_eq!(negotiate(&app, &headers).await, expected, "{headers:?}");
    }
}

#[tokio::test]
async fn an_allowed_origin_is_let_in() {
    let app = App::new(|hub| {
        hub.allow_origin("https://App.example:443")
            .allow_origin("tauri://localhost")
    });
    for (origin, expected) in [
        ("https://app.example", 200),
        ("tauri://localhost", 200),
        ("https://hub.example", 200),
        ("http://app.example:443", 403),
        ("https://app.example:8443", 403),
        ("null", 403),
    ] {
        let status = negotiate(&app, &[HOST, COOKIE, ("origin", origin)]).await;
        assert_eq!(status, expected, "{origin}");
    }
}

#[test]
fn a_malformed_origin_fails_at_start_up() {
    for origin in [
        "",
        "*",
        "null",
        "app.example",
        "://app.example",
        "https://",
        "https://*.example",
        "https://app.example/",
        "https://app.example:port",
        "https://alice@app.example",
        "https://a.example,https://b.example",
    ] {
        let panic = catch_unwind(|| drop(App::new(|hub| hub.allow_origin(origin))));
        let message = panic.expect_err(origin).downcast::<String>().unwrap();
        assert!(message.contains("`allow_origin`") && message.contains(origin));
    }
}
