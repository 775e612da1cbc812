use std::convert::Infallible;

use async_compression::tokio::bufread as encoders;
use axum::body::{Body, Bytes};
use futures_util::stream;
use serde_json::json;
use throughline::{Mcp, Router, routing::get, testing::CallResult, tool};
use tokio::io::{AsyncRead, AsyncReadExt};

async fn packed(mut encoder: impl AsyncRead + Unpin) -> Bytes {
    let mut bytes = Vec::new();
    encoder.read_to_end(&mut bytes).await.unwrap();
    bytes.into()
}

async fn read(
    media_type: &'static str,
    coding: &'static str,
    bytes: Bytes,
    repeats: usize,
) -> CallResult {
    let answer = move || {
        let chunks =
            stream::iter(std::iter::repeat_n(bytes.clone(), repeats).map(Ok::<_, Infallible>));
        let headers = [("content-type", media_type), ("content-encoding", coding)];
        std::future::ready((headers, Body::from_stream(chunks)))
    };
    let api = Router::new().route(
        "/",
        get(tool!(
            "read",
            "Reads.",
            move || answer(),
            timeout_seconds = 2
        )),
    );
    let app = Mcp::new(api).allow_anonymous().build().unwrap();
    app.test_client().call("read", json!({})).await.unwrap()
}

#[tokio::test]
async fn each_coding_is_unpacked() {
    let plain = &br#"{"id":41}"#[..];
    let gzip = packed(encoders::GzipEncoder::new(plain)).await;
    for (coding, bytes) in [
        ("GZIP", gzip.clone()),
        ("deflate", packed(encoders::ZlibEncoder::new(plain)).await),
        (
            "gzip, deflate",
            packed(encoders::ZlibEncoder::new(&*gzip)).await,
        ),
        ("utf-8", Bytes::from(plain)),
        #[cfg(feature = "remote")]
        ("br", packed(encoders::BrotliEncoder::new(plain)).await),
        #[cfg(feature = "remote")]
        ("zstd", packed(encoders::ZstdEncoder::new(plain)).await),
    ] {
        let result = read("application/json", coding, bytes, 1).await;
        assert_eq!(result.structured(), Some(&json!({ "id": 41 })), "{coding}");
    }
    let lines = read("application/x-ndjson", "gzip", gzip, 1).await;
    assert_eq!(
        lines.structured(),
        Some(&json!({ "streamItems": [{ "id": 41 }] }))
    );
}

#[tokio::test]
async fn the_limits_apply_to_what_is_unpacked() {
    let bomb = packed(encoders::GzipEncoder::new(&[b'a'; 100_000][..])).await;
    let result = read("text/plain", "gzip", bomb, usize::MAX).await;
    assert!(
        result
            .text()
            .contains("larger than the limit of 1048576 bytes")
    );

    let nothing = packed(encoders::GzipEncoder::new(&b""[..])).await;
    let result = read("text/plain", "gzip", nothing, usize::MAX).await;
    assert!(result.is_error() && result.text().contains("did not finish"));
}
