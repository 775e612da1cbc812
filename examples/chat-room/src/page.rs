//! The browser client. Its own files are compiled in; the official SignalR bundle comes from npm.

use std::path::Path;

use axum::Router;
use axum::http::StatusCode;
use axum::http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::response::Html;
use axum::routing::get;

const BUNDLE: &str = concat!(
    env!("CARGO_MANIFEST_DIR"),
    "/node_modules/@microsoft/signalr/dist/browser/signalr.min.js"
);
const JAVASCRIPT: &str = "text/javascript; charset=utf-8";

pub(crate) fn routes() -> Router {
    let path = crate::setting("SIGNALR_CLIENT").unwrap_or(BUNDLE.into());
    let advice = format!(
        "The page needs the SignalR client at {path}. Run `npm install` in examples/chat-room, or set SIGNALR_CLIENT to a copy of that file."
    );
    if !Path::new(&path).exists() {
        eprintln!("{advice}");
    }
    let bundle = async move || match tokio::fs::read(path).await {
        Ok(bundle) => Ok(([(CONTENT_TYPE, JAVASCRIPT)], bundle)),
        Err(_) => Err((StatusCode::NOT_FOUND, advice)),
    };
    let policy = [(CONTENT_SECURITY_POLICY, "default-src 'self'; img-src data:")];
    Router::new()
        .route("/", get((policy, Html(include_str!("../page/index.html")))))
        .route(
            "/chat.css",
            get((
                [(CONTENT_TYPE, "text/css")],
                include_str!("../page/chat.css"),
            )),
        )
        .route(
            "/chat.js",
            get((
                [(CONTENT_TYPE, JAVASCRIPT)],
                include_str!("../page/chat.js"),
            )),
        )
        .route(
            "/view.js",
            get((
                [(CONTENT_TYPE, JAVASCRIPT)],
                include_str!("../page/view.js"),
            )),
        )
        .route("/signalr.js", get(bundle))
}
