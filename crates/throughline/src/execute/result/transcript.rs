//! Results that hold stream items or messages to the caller, beside a return value or an error.

use std::borrow::Cow;

use serde_json::value::RawValue;

use super::{Reading, Shaper, ToolResult, scrub, verdict, whole::UNSHAPEABLE};
use crate::{json, operation::Transcript};

impl Reading<'_> {
    pub(super) fn transcript(&mut self, body: &[u8]) -> ToolResult {
        let transcript: Option<Transcript<'_>> = serde_json::from_slice(body).ok();
        let returned = transcript.as_ref().and_then(|transcript| transcript.result);
        let failure = returned.and_then(|value| verdict::failure(value.get()));
        let result = transcript.and_then(|transcript| self.present(transcript));
        let mut result = result.unwrap_or_else(|| self.unshown(UNSHAPEABLE));
        if let Some(reason) = failure {
            result.fail(reason);
        }
        result
    }

    /// Gives nothing if shaping fails, since what it would have removed must not be shown.
    fn present<'a>(&mut self, transcript: Transcript<'a>) -> Option<ToolResult> {
        let (plan, shaper) = (self.plan, &mut self.shaper);
        let messages = transcript
            .caller_messages
            .iter()
            .map(|message| shaped_message(shaper, message.get()));
        let messages: Vec<_> = messages.collect::<Option<_>>()?;
        let mut shaped = |value: &'a RawValue| {
            if plan.shaping.is_active() {
                shaper.apply(value.get()).map(Cow::from)
            } else {
                Some(value.get().into())
            }
        };
        let mut captured = Vec::new();
        if let Some(items) = transcript.stream_items {
            let items: Option<Vec<_>> = items.into_iter().map(&mut shaped).collect();
            captured.push(("streamItems", json::array(items?)));
        }
        if !messages.is_empty() {
            captured.push(("callerMessages", json::array(messages)));
        }
        if transcript.truncated {
            captured.push(("truncated", "true".into()));
        }

        if let Some(error) = transcript.error {
            let mut error = scrub::error(&plan.shaping, &error, error.as_bytes());
            if !captured.is_empty() {
                error = format!("{error}\nUntil then it gave:\n{}", json::object(captured));
            }
            return Some(ToolResult::error(error));
        }
        if let Some(value) = transcript.result {
            let value = shaped(value)?.into_owned();
            if captured.is_empty() {
                return Some(self.json(value));
            }
            if plan.output_schema.is_some() {
                // The output schema describes only the return value, and clients check the structured
                // result against it. So the rest goes in a note.
                let mut result = self.json(value);
                result.notes.push(json::object(captured));
                return Some(result);
            }
            captured.insert(0, ("result", value));
        }
        Some(self.json(json::object(captured)))
    }
}

fn shaped_message(shaper: &Shaper<'_>, message: &str) -> Option<String> {
    let members = json::members(message)?.into_iter().map(|(key, value)| {
        if key != "arguments" {
            return Some((key, value.to_owned()));
        }
        let arguments = json::elements(value)?
            .into_iter()
            .map(|one| shaper.apply_to_argument(one));
        Some((key, json::array(arguments.collect::<Option<Vec<_>>>()?)))
    });
    Some(json::object(members.collect::<Option<Vec<_>>>()?))
}
