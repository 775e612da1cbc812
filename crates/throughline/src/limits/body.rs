use axum::body::{Body, HttpBody};
use bytes::Bytes;
use futures_util::future::{Either, select};
use http_body_util::BodyExt;

use super::{Lease, NoRoom};

/// The start of a body, up to a limit.
pub(crate) struct Prefix {
    pub(crate) bytes: Bytes,
    /// The body went on past the limit. The rest was not read.
    pub(crate) is_cut: bool,
}

/// With a lease, the error is [`NoRoom`] if the body gets no room or has to give way.
pub(crate) async fn read_up_to(
    mut body: Body,
    limit: usize,
    mut lease: Option<&mut Lease<'_>>,
) -> Result<Prefix, axum::Error> {
    let (mut buffer, mut is_cut) = (Vec::new(), false);
    while !is_cut {
        let frame = match lease.as_ref().filter(|_| !buffer.is_empty()) {
            Some(lease) => match select(body.frame(), Box::pin(lease.evicted())).await {
                Either::Left((frame, _)) => frame,
                Either::Right(_) => return Err(axum::Error::new(NoRoom)),
            },
            None => body.frame().await,
        };
        let Some(frame) = frame else {
            break;
        };
        let Ok(mut bytes) = frame?.into_data() else {
            continue;
        };
        let room = limit - buffer.len();
        is_cut = bytes.len() > room;
        bytes.truncate(room);
        let mut hold = |bytes| {
            (lease.iter_mut()).try_for_each(|lease| lease.hold(bytes).map_err(axum::Error::new))
        };
        // Most bodies are one frame, which needs no copy.
        if buffer.is_empty() && (is_cut || body.is_end_stream()) {
            return hold(bytes.len()).map(|()| Prefix { bytes, is_cut });
        }
        buffer.extend_from_slice(&bytes);
        hold(buffer.capacity())?;
        // A body that is always ready would otherwise starve the timer that bounds it.
        tokio::task::coop::consume_budget().await;
    }
    let bytes = buffer.into();
    Ok(Prefix { bytes, is_cut })
}
