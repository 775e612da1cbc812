//! Server-sent events and NDJSON, collected into `streamItems`.

use std::{
    pin::pin,
    sync::atomic::{AtomicBool, Ordering},
};

use axum::{BoxError, body::Body};
use bytes::{Bytes, BytesMut};
use futures_util::{
    FutureExt, Stream, StreamExt, TryStreamExt,
    future::ready,
    stream::{self, BoxStream},
};
use sse_stream::{Sse, SseByteStream};

use super::{Reading, ToolResult, media::Framing, redact};
use crate::{execute::Progress, json, limits::within, plan::Secret};

enum StreamEnd {
    Complete,
    Truncated,
    Broken(BoxError),
    Unshapeable,
}

impl Reading<'_> {
    /// `most_read` bytes of the body may be read. Shaping can make the items smaller than that.
    pub(super) async fn stream(
        &mut self,
        body: Body,
        framing: Framing,
        most_read: usize,
        progress: &Progress,
    ) -> ToolResult {
        let (plan, bounds, shaper) = (self.plan, self.bounds, &mut self.shaper);
        let is_cut = AtomicBool::new(false);
        let mut source = items(chunks(body, most_read, &is_cut), framing);
        let (mut items, mut shaped_bytes) = (Vec::new(), 0);
        let reading = async {
            while let Some(item) = source.next().await {
                let item = match item {
                    Ok(item) if plan.shaping.is_active() => {
                        let data = shaper.apply(&item.data);
                        shaped_bytes += data.as_ref().map_or(0, String::len)
                            + item.event.as_ref().map_or(0, String::len);
                        data.map(|data| Item { data, ..item })
                    }
                    Ok(item) => Some(item),
                    Err(_) if is_cut.load(Ordering::Relaxed) => return StreamEnd::Truncated,
                    Err(error) => return StreamEnd::Broken(error),
                };
                let Some(item) = item.map(|item| item.into_json(&plan.secrets)) else {
                    return StreamEnd::Unshapeable;
                };
                if shaped_bytes > bounds.bytes {
                    return StreamEnd::Truncated;
                }
                items.push(item);
                progress.report_item(&items[items.len() - 1]).await;
                if items.len() == bounds.stream_items {
                    // The stream counts as complete only if its end has already arrived. Waiting for
                    // the end could take until the deadline.
                    return if matches!(source.next().now_or_never(), Some(None)) {
                        StreamEnd::Complete
                    } else {
                        StreamEnd::Truncated
                    };
                }
            }
            StreamEnd::Complete
        };
        let ending = within(bounds.deadline, pin!(reading))
            .await
            .unwrap_or(StreamEnd::Truncated);

        let mut members = vec![("streamItems", json::array(&items))];
        if !matches!(ending, StreamEnd::Complete) {
            members.push(("truncated", "true".into()));
        }
        let collected = json::object(members);
        match ending {
            StreamEnd::Complete => self.json(collected),
            StreamEnd::Truncated => ToolResult {
                is_cut: items.len() < bounds.stream_items,
                ..self.json(collected)
            },
            StreamEnd::Unshapeable => {
                self.unshown("an item does not have the form that the tool expects.")
            }
            StreamEnd::Broken(error) => {
                tracing::error!(%error, "the application's stream broke");
                ToolResult {
                    is_error: !self.has_written(),
                    ..ToolResult::text(format!(
                        "The stream broke, so the outcome is unknown. Until then it gave:\n{collected}"
                    ))
                }
            }
        }
    }
}

/// The first `limit` bytes of the body. A longer body ends in an error and not in a normal end, so
/// that the item which was cut is never taken for a whole one.
fn chunks(
    body: Body,
    limit: usize,
    is_cut: &AtomicBool,
) -> impl Stream<Item = Result<Bytes, axum::Error>> + Send + '_ {
    stream::try_unfold(
        (body.into_data_stream(), Some(limit)),
        move |(mut body, room)| async move {
            let Some(room) = room else {
                is_cut.store(true, Ordering::Relaxed);
                return Err(axum::Error::new("the limit was reached"));
            };
            // This yields now and then. Otherwise a body that is always ready would keep the
            // call's deadline from being checked.
            tokio::task::coop::consume_budget().await;
            Ok(body.try_next().await?.map(|chunk| {
                (
                    chunk.slice(..chunk.len().min(room)),
                    (body, room.checked_sub(chunk.len())),
                )
            }))
        },
    )
}

struct Item {
    event: Option<String>,
    data: String,
}

impl Item {
    /// Secrets are replaced here already, because each item is also sent as a progress report.
    fn into_json(mut self, secrets: &[Secret]) -> String {
        for text in self.event.iter_mut().chain([&mut self.data]) {
            redact::text(secrets, text);
        }
        let data = if json::survey(&self.data).is_some() {
            self.data
        } else {
            json::quote(&self.data)
        };
        match self
            .event
            .filter(|event| !matches!(&**event, "" | "message"))
        {
            Some(event) => json::object([("event", json::quote(&event)), ("data", data)]),
            None => data,
        }
    }
}

fn items<'a>(
    chunks: impl Stream<Item = Result<Bytes, axum::Error>> + Send + 'a,
    framing: Framing,
) -> BoxStream<'a, Result<Item, BoxError>> {
    match framing {
        Framing::Events => {
            let item = |Sse { event, data, .. }| ready(Ok(data.map(|data| Item { event, data })));
            SseByteStream::new(chunks)
                .err_into()
                .try_filter_map(item)
                .boxed()
        }
        Framing::Lines => {
            let mut unfinished = BytesMut::new();
            // The last line may lack its line break.
            let terminated = chunks.chain(stream::once(ready(Ok(Bytes::from_static(b"\n")))));
            let lines = terminated.map_ok(move |chunk| {
                let mut finished = BytesMut::new();
                unfinished.extend_from_slice(&chunk);
                if let Some(end) = chunk.iter().rposition(|&byte| byte == b'\n') {
                    finished = unfinished.split_to(unfinished.len() - chunk.len() + end + 1);
                }
                let text = encoding_rs::UTF_8.decode(&finished).0;
                let lines = text
                    .lines()
                    .map(str::trim_ascii)
                    .filter(|line| !line.is_empty());
                stream::iter(
                    lines
                        .map(|line| {
                            Ok(Item {
                                event: None,
                                data: line.to_owned(),
                            })
                        })
                        .collect::<Vec<_>>(),
                )
            });
            lines.err_into::<BoxError>().try_flatten().boxed()
        }
    }
}
