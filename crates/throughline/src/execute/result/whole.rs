//! Results from a body that was read in one piece.

use http::header::CONTENT_LENGTH;

use super::{
    Reading, ToolResult,
    block::{self, Block},
    html, media, redact, scrub,
    status::{self, MAY_HAVE_HAPPENED, Redirect},
    verdict,
};
use crate::{
    execute::Intake,
    json::{self, Type},
    limits::Prefix,
    operation,
};

/// How much of a cut body is shown. The rest would fill a model's context with half an answer.
const PREVIEW_BYTES: usize = 8 * 1024;
/// How much of the words of an HTML page is shown.
const PAGE_BYTES: usize = 2_000;
const NARROWING: &str = "Narrow the call with a filter, a smaller page or fewer fields.";
pub(super) const UNSHAPEABLE: &str = "it does not have the form that the tool expects.";

impl Reading<'_> {
    pub(super) fn success(&mut self, body: &Prefix) -> ToolResult {
        let (plan, bytes) = (self.plan, &*body.bytes);
        let (is_tool, is_shaped) = (plan.kind == operation::Kind::Tool, plan.shaping.is_active());
        let has_blocks = self.media.essence == media::BLOCKS;
        if plan.declared.is_json_only && self.media.is_web_page(bytes) {
            return self.stray_page(body);
        }
        if self.bounds.intake.is_some() && body.is_cut {
            return self.too_large(bytes.len());
        }
        if self.copies_file() && !has_blocks {
            return self.copy(bytes);
        }
        if plan.kind == operation::Kind::Resource && !body.is_cut && !is_shaped && !has_blocks {
            return self.document(body);
        }
        if body.is_cut && (!is_tool || is_shaped || has_blocks) {
            return self.too_large(bytes.len());
        }
        if bytes.is_empty() && !body.is_cut {
            return ToolResult::text(status::line(self.head.status));
        }
        if has_blocks {
            // Content blocks cannot be shaped. The paths would apply to the blocks' own fields, and a
            // dropped field inside their text would be shown.
            return match serde_json::from_slice(bytes) {
                _ if is_shaped => self.unshown(UNSHAPEABLE),
                Ok(blocks) => ToolResult::of(blocks),
                Err(_) => self.unshown("its content blocks are malformed."),
            };
        }
        if !is_shaped && !self.media.is_readable(body) {
            return self.file(body);
        }
        if body.is_cut {
            return ToolResult::text(format!(
                "The result is larger than the limit of {} bytes and was cut. {NARROWING} It begins:\n{}",
                bytes.len(),
                self.preview(bytes)
            ));
        }

        let (text, has_replacements) = self.media.decode(bytes);
        let failure = verdict::failure(&text).filter(|_| is_tool);
        let job = plan.is_poll.then(|| verdict::job_state(&text)).flatten();
        // A list's pages are told by fields that shaping may remove.
        let is_page = matches!(self.bounds.intake, Some(Intake::Page(_)));
        let body = (is_shaped && is_page).then(|| text.as_bytes().into());
        let mut result = if is_shaped && failure.is_some() {
            self.json(scrub::error(&plan.shaping, &text, bytes))
        } else if is_shaped {
            match self.shaper.apply(&text) {
                Some(shaped) => self.json(shaped),
                None => self.unshown(UNSHAPEABLE),
            }
        } else if self.media.is_json() && !has_replacements {
            self.json(text.into_owned())
        } else {
            ToolResult::text(text.into_owned())
        };
        if has_replacements {
            let note = "Some bytes were not text in the declared character set, and are shown as \u{fffd}.";
            result.notes.push(note.into());
        }
        if let Some(reason) = failure {
            result.fail(reason);
        }
        ToolResult {
            job,
            body,
            ..result
        }
    }

    /// A text result. It is also structured if `text` is an object whose numbers no client would round.
    pub(super) fn json(&self, text: String) -> ToolResult {
        let is_readable = || {
            json::survey(&text).is_some_and(|survey| {
                !survey.has_unsafe_number || self.plan.output_schema.is_some()
            })
        };
        // A result with a budget is surveyed later, when it has been narrowed and is smaller.
        if Type::of(text.trim_ascii_start()) == Type::Object
            && (self.bounds.budget.is_some() || self.bounds.intake.is_some() || is_readable())
        {
            ToolResult::object(text)
        } else {
            ToolResult::text(text)
        }
    }

    pub(super) fn too_large(&self, limit: usize) -> ToolResult {
        let advice = if self.plan.is_write { "" } else { NARROWING };
        let reason = format!("it is larger than the limit of {limit} bytes. {advice}");
        ToolResult {
            is_cut: true,
            ..self.unshown(reason.trim_end())
        }
    }

    /// A web page where only JSON was declared. It mostly comes from a login, or from a wrong base path.
    fn stray_page(&self, body: &Prefix) -> ToolResult {
        let (status, words) = (status::line(self.head.status), self.explanation(body));
        let doubt = if self.has_written() {
            MAY_HAVE_HAPPENED
        } else {
            "The API's address or credentials may be wrong."
        };
        ToolResult {
            is_error: !self.has_written(),
            ..ToolResult::text(format!(
                "The answer ({status}) is a web page, where this operation gives JSON. It may be a sign-in page. {doubt} The page says:\n{words}"
            ))
        }
    }

    /// The bytes of a file that another call is to send.
    fn copy(&self, bytes: &[u8]) -> ToolResult {
        let text = str::from_utf8(bytes).ok().filter(|_| self.media.is_json());
        match text.and_then(verdict::failure) {
            Some(reason) => ToolResult::error(reason),
            None if redact::is_in(&self.plan.secrets, bytes) => ToolResult::error(block::WITHHELD),
            None => ToolResult {
                body: Some(bytes.into()),
                ..ToolResult::of(Vec::new())
            },
        }
    }

    /// A resource's body as it is: as text if all of it is text, and otherwise as bytes.
    fn document(&self, body: &Prefix) -> ToolResult {
        match self
            .media
            .is_readable(body)
            .then(|| self.media.decode(&body.bytes))
        {
            Some((text, false)) => ToolResult::text(text.into_owned()),
            _ => ToolResult::of(vec![Block::resource(
                String::new(),
                self.media.or_binary(),
                &body.bytes,
            )]),
        }
    }

    fn file(&self, body: &Prefix) -> ToolResult {
        let (bytes, media_type) = (&*body.bytes, self.media.or_binary());
        if body.is_cut || bytes.len() > self.bounds.bytes {
            let declared = self
                .head
                .headers
                .get(CONTENT_LENGTH)
                .and_then(|length| length.to_str().ok());
            let size = match declared.and_then(|length| length.parse::<usize>().ok()) {
                _ if !body.is_cut => bytes.len().to_string(),
                Some(length) if length > bytes.len() => length.to_string(),
                _ => format!("more than {}", bytes.len()),
            };
            return ToolResult::text(block::left_out(&media_type, size));
        }
        ToolResult::of(match Block::image(bytes) {
            Some(image) => vec![image],
            None if self
                .bounds
                .budget
                .is_some_and(|budget| !block::fits(bytes.len(), budget)) =>
            {
                vec![Block::Text {
                    text: block::left_out(&media_type, bytes.len()),
                }]
            }
            None if media_type.starts_with("audio/") => vec![Block::audio(media_type, bytes)],
            None => vec![
                Block::Text {
                    text: format!(
                        "The result is {} bytes of {media_type}, attached as a resource.",
                        bytes.len()
                    ),
                },
                Block::resource(format!("tool://result/{}", self.name), media_type, bytes),
            ],
        })
    }

    /// The result for a redirect or a failure, which gives its status and what its body says.
    pub(super) fn other(&self, body: &Prefix) -> ToolResult {
        let (mut text, redirect) = (status::line(self.head.status), Redirect::of(self.head));
        if let Some(redirect) = redirect {
            text.extend([". ", redirect.sentence()]);
        }
        // The body of a redirect may be the very record that shaping should have trimmed, and a body
        // that was cut cannot be searched for dropped fields.
        let is_withheld =
            self.plan.shaping.is_active() && (body.is_cut || self.head.status.is_redirection());
        if !body.bytes.is_empty() && !is_withheld {
            text.extend(["\n", &self.explanation(body)]);
        }
        ToolResult {
            is_error: !redirect.is_some_and(Redirect::is_success),
            ..ToolResult::text(text)
        }
    }

    /// What is shown of a body that is not the operation's answer.
    fn explanation(&self, body: &Prefix) -> String {
        let (media, bytes, shaping) = (&self.media, &*body.bytes, &self.plan.shaping);
        if !media.essence.is_empty() && !media.is_readable(body) {
            return format!("Its body of {} is not shown.", media.essence);
        }
        let (text, _) = media.decode(bytes);
        // Many frameworks label every answer as HTML, even JSON or one plain sentence.
        let is_long_prose = text.len() > PAGE_BYTES && !text.trim_start().starts_with(['{', '[']);
        if media.is_web_page(bytes) || (media.is_html() && is_long_prose) {
            let words = html::words(&text, PAGE_BYTES);
            let shown = if body.is_cut || words.len() > PAGE_BYTES {
                format!("{}…", self.beginning(&words, PAGE_BYTES))
            } else {
                words
            };
            // The name of a dropped field may be in the markup, and only its value in the words.
            scrub::plain_error(shaping, &shown, bytes)
        } else if body.is_cut {
            format!("Its body was cut. It begins:\n{}", self.preview(bytes))
        } else {
            scrub::error(shaping, &text, bytes)
        }
    }

    fn preview(&self, bytes: &[u8]) -> String {
        let (text, _) = self.media.decode(&bytes[..bytes.len().min(PREVIEW_BYTES)]);
        self.beginning(&text, text.len()).to_owned()
    }

    /// At most `length` bytes of a text that goes on, ending in neither half a character nor half a secret.
    fn beginning<'t>(&self, text: &'t str, length: usize) -> &'t str {
        let start = (0..=length).rev().find_map(|end| text.get(..end));
        let start = start.unwrap_or_default();
        let start = start.trim_end_matches(char::REPLACEMENT_CHARACTER);
        redact::trim_cut_end(&self.plan.secrets, start)
    }
}
