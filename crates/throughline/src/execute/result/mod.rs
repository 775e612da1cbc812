//! The application's response becomes MCP content.

mod block;
mod bounds;
mod content;
mod escapes;
mod headers;
mod html;
mod media;
mod messages;
pub(crate) mod next_page;
pub(crate) mod redact;
mod scrub;
mod shape;
mod status;
mod stream;
mod tool_result;
mod transcript;
mod verdict;
mod whole;

use std::pin::pin;

use axum::{body::Body, response::Response};
use http::{StatusCode, header::CONTENT_ENCODING, response::Parts};

pub(crate) use block::Block;
pub(super) use bounds::Bounds;
pub use content::Content;
use media::Media;
pub use messages::Messages;
use shape::Shaper;
pub(super) use status::{MAY_HAVE_HAPPENED, Redirect};
pub(super) use tool_result::Structure;
pub(crate) use tool_result::ToolResult;
pub(crate) use verdict::JobState;

use super::{Failure, Intake, Progress};
use crate::{
    limits::{Lease, NoRoom, Room, read_up_to, within},
    operation::Kind,
    plan::{Plan, ResponsePlan},
};

/// One response that is being read.
struct Reading<'a> {
    /// The tool's name.
    name: &'a str,
    plan: &'a ResponsePlan,
    head: &'a Parts,
    media: Media<'a>,
    bounds: Bounds,
    shaper: Shaper<'a>,
    lease: Lease<'a>,
}

/// `arguments` are those of the call, as JSON text.
pub(super) async fn read(
    response: Response,
    plan: &Plan,
    arguments: Option<&str>,
    bounds: Bounds,
    progress: &Progress,
    room: &Room,
) -> Result<ToolResult, Failure> {
    let (name, request, plan) = (&plan.name, &plan.request, &plan.response);
    let (head, body) = response.into_parts();
    let plan = &*super::replay::with_sent_secrets(plan, &head.extensions);
    let mut reading = Reading {
        name,
        plan,
        head: &head,
        media: Media::of(&head.headers),
        bounds,
        shaper: Shaper::new(&plan.shaping),
        lease: room.for_application(),
    };
    let mut result = reading.body(body, progress).await?;
    // Notes are for a model. In a resource or a prompt they would pass for its content.
    if plan.kind != Kind::Tool {
        if let StatusCode::ACCEPTED | StatusCode::PARTIAL_CONTENT = head.status {
            result = ToolResult::error(status::note(&head, plan).unwrap_or_default());
        }
        return Ok(result.redacted_whole(&plan.secrets));
    }
    if !plan.secrets.is_empty() {
        result.redact(&plan.secrets);
    }
    result.notes.extend(status::note(&head, plan));
    if bounds.intake.is_some() {
        return Ok(result);
    }
    if !result.is_error {
        result.notes.extend(reading.shaper.note());
        reading.hold_to_output_schema(&mut result);
    }
    if plan.may_repeat() && head.status.is_success() && !result.is_error {
        let note = next_page::note(&head.headers, result.first_text(), request, arguments);
        result.notes.extend(note);
    }
    (result.notes).extend(headers::shown(&head, &plan.declared.headers));
    Ok(result)
}

impl Reading<'_> {
    async fn body(&mut self, body: Body, progress: &Progress) -> Result<ToolResult, Failure> {
        let (plan, bounds, is_success) = (self.plan, self.bounds, self.head.status.is_success());
        let body = match throughline_base::unpacked(body, &self.head.headers) {
            Ok(body) => body,
            Err(reason) => return Ok(self.unshown(&format!("{reason}."))),
        };
        // A whole text is needed to shorten it, and shortening then bounds the result.
        let is_shortened = bounds.budget.is_some() && is_success && self.media.may_be_shortened();
        let is_shaped = plan.shaping.is_active() && is_success;
        let framing = self.media.framing();
        let framing =
            framing.filter(|_| is_success && plan.kind == Kind::Tool && !self.copies_file());
        let most_read = match is_shaped || (is_shortened && framing.is_none()) {
            true => bounds.shaping_bytes,
            false => bounds.bytes,
        };
        if let Some(framing) = framing {
            return Ok(Box::pin(self.stream(body, framing, most_read, progress)).await);
        }

        let read = within(
            bounds.deadline,
            pin!(read_up_to(body, most_read, Some(&mut self.lease))),
        )
        .await;
        let prefix = match read {
            Some(Ok(prefix)) => prefix,
            Some(Err(error)) if NoRoom::caused(&error) && !plan.is_poll => {
                tracing::warn!("a response was not read, since {error}");
                return Ok(self.unshown("the server is busy with other large results."));
            }
            Some(Err(error))
                if self.head.headers.contains_key(CONTENT_ENCODING) && !plan.is_poll =>
            {
                tracing::error!(%error, "a compressed body could not be read");
                return Ok(self.unshown("its compressed body is damaged or incomplete."));
            }
            Some(Err(error)) if self.has_written() && !plan.is_poll => {
                tracing::error!(%error, "the connection broke after a write had succeeded");
                return Ok(self.unshown("the connection broke while it was being read."));
            }
            None if self.has_written() && !plan.is_poll => {
                return Ok(self.unshown("it did not arrive within the call's time."));
            }
            Some(Err(error)) => return Err(Failure::Broken(error.into())),
            None => return Err(bounds.timed_out()),
        };
        let result = match &*self.media.essence {
            crate::operation::Transcript::MEDIA_TYPE
                if plan.declared.are_transcripts && !prefix.is_cut =>
            {
                self.transcript(&prefix.bytes)
            }
            _ if is_success => self.success(&prefix),
            _ => self.other(&prefix),
        };
        if !is_shortened && prefix.bytes.len() > bounds.bytes && result.text_length() > bounds.bytes
        {
            return Ok(self.too_large(bounds.bytes));
        }
        Ok(ToolResult {
            is_cut: prefix.is_cut,
            ..result
        })
    }

    /// Whether the body's own bytes are wanted. Of a tool that shapes its result, they cannot be had.
    fn copies_file(&self) -> bool {
        matches!(self.bounds.intake, Some(Intake::File(_))) && !self.plan.shaping.is_active()
    }

    /// Whether a call that changes something has succeeded. Its result must then not be an error,
    /// whatever is wrong with the body, or the model would make the call again.
    fn has_written(&self) -> bool {
        self.plan.is_write && self.head.status.is_success()
    }

    /// The result for a body that cannot be shown. `reason` ends a sentence.
    fn unshown(&self, reason: &str) -> ToolResult {
        let status = status::line(self.head.status);
        if self.has_written() {
            return ToolResult::text(format!(
                "The call succeeded ({status}), so do not repeat it. Its result is not shown: {reason}"
            ));
        }
        ToolResult::error(match self.head.status.is_success() {
            true => format!("The call succeeded ({status}), but its result is not shown: {reason}"),
            false => format!("{status}. Its body is not shown: {reason}"),
        })
    }

    /// A client rejects a success that breaks the tool's output schema.
    fn hold_to_output_schema(&self, result: &mut ToolResult) {
        let schema = self.plan.output_schema.as_ref();
        if schema.is_none_or(|schema| result.conforms_to(schema)) {
            return;
        }
        let note = "The result is not the object that the tool declares.".to_owned();
        if self.plan.is_write {
            result.structure = Structure::OnlyNotes;
            result
                .notes
                .push(note + " That does not undo the call, so do not repeat it.");
        } else {
            result.fail(note);
        }
    }
}
