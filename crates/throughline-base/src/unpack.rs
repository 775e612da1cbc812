//! Unpacks a compressed body.
//!
//! It is unpacked as it is read, so the limits on bytes and time apply to the unpacked body.

use std::io;

use async_compression::tokio::bufread as decoders;
use axum::body::{Body, HttpBody};
use encoding_rs::Encoding;
use futures_util::TryStreamExt;
use http::{HeaderMap, header::CONTENT_ENCODING};
use tokio::io::{AsyncBufRead, AsyncRead};
use tokio_util::io::{ReaderStream, StreamReader};

/// Each layer has a window of its own in memory.
const MOST_LAYERS: usize = 2;
const CHUNK_BYTES: usize = 32 << 10;

/// The body without its `Content-Encoding`. The error ends a sentence about why it cannot be read.
pub fn unpacked(mut body: Body, headers: &HeaderMap) -> Result<Body, String> {
    if !headers.contains_key(CONTENT_ENCODING) || body.is_end_stream() {
        return Ok(body);
    }
    let values = headers.get_all(CONTENT_ENCODING).iter().rev();
    let codings = values.flat_map(|value| value.as_bytes().rsplit(|&byte| byte == b','));
    let codings = codings.map(|coding| String::from_utf8_lossy(coding.trim_ascii()).to_lowercase());
    for (layer, coding) in codings.filter(|coding| is_compression(coding)).enumerate() {
        if layer == MOST_LAYERS {
            return Err(format!("it is compressed more than {MOST_LAYERS} times"));
        }
        body = decoded(body, &coding).ok_or_else(|| {
            let coding: String = coding.chars().take(40).collect();
            format!("it is compressed as `{coding}`, which this server cannot unpack")
        })?;
    }
    Ok(body)
}

/// Some servers write a character set or a transfer encoding in this header.
fn is_compression(coding: &str) -> bool {
    !matches!(
        coding,
        "" | "identity" | "none" | "binary" | "8bit" | "7bit" | "chunked"
    ) && Encoding::for_label(coding.as_bytes()).is_none()
}

fn decoded(body: Body, coding: &str) -> Option<Body> {
    let packed = reader(body);
    match coding {
        "gzip" | "x-gzip" => {
            let mut decoder = decoders::GzipDecoder::new(packed);
            decoder.multiple_members(true);
            body_of(decoder)
        }
        "deflate" => body_of(decoders::ZlibDecoder::new(packed)),
        _ => of_other_servers(coding, packed),
    }
}

fn body_of(decoder: impl AsyncRead + Send + 'static) -> Option<Body> {
    Some(Body::from_stream(ReaderStream::with_capacity(
        decoder,
        CHUNK_BYTES,
    )))
}

#[cfg(not(feature = "client"))]
fn of_other_servers(_: &str, _: impl AsyncBufRead) -> Option<Body> {
    None
}

/// These decoders are large, and only another server sends such a body unasked.
#[cfg(feature = "client")]
fn of_other_servers(coding: &str, packed: impl AsyncBufRead + Send + 'static) -> Option<Body> {
    match coding {
        "br" => body_of(decoders::BrotliDecoder::new(packed)),
        "zstd" => {
            // The sender chooses the window, which could otherwise take 128 MiB.
            let window = async_compression::zstd::DParameter::window_log_max(23);
            let mut decoder = decoders::ZstdDecoder::with_params(packed, &[window]);
            decoder.multiple_members(true);
            body_of(decoder)
        }
        _ => None,
    }
}

fn reader(body: Body) -> impl AsyncBufRead {
    // Endless input can unpack to nothing. Yielding now and then lets the call's deadline end it.
    let chunks = body.into_data_stream().and_then(|chunk| async {
        tokio::task::coop::consume_budget().await;
        Ok(chunk)
    });
    StreamReader::new(chunks.map_err(io::Error::other))
}
