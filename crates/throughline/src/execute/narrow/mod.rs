//! Under `Mcp::compact`, narrows a result to the caller's `_fields`, and gives it in parts that fit a
//! budget.
//!
//! Both work on the finished result, after the author's shaping and the removal of secrets. So
//! neither can show anything that the same call would not have shown without them.

pub(crate) mod fields;
mod layout;
mod lines;
mod names;
mod part;
mod shorten;

use super::{
    Failure,
    result::{Block, Structure, ToolResult, next_page},
};
use crate::{
    json::{self, Paths, Type},
    plan::{FIELDS_ARGUMENT, ResponsePlan, SKIP_ARGUMENT},
};

const LATER_TEXT_IS_CUT: &str = "Further text was left out to keep the result short.";

/// What the caller has asked to see of a result.
#[derive(Default)]
pub(super) struct Narrowing {
    fields: Paths,
    skip: usize,
}

impl Narrowing {
    /// If the arguments narrow the result, the second value is the text of the other arguments.
    pub(super) fn take(
        plan: &ResponsePlan,
        arguments: Option<&str>,
    ) -> Result<(Self, Option<String>), Failure> {
        let (mut narrowing, own) = (Self::default(), plan.narrowing_arguments());
        let arguments = arguments.filter(|text| own.iter().any(|name| text.contains(name)));
        let Some(mut others) = arguments.and_then(json::members) else {
            return Ok((narrowing, None));
        };
        let given: Vec<_> = others
            .extract_if(.., |(key, _)| own.contains(&&**key))
            .collect();
        if let Some(key) = json::duplicate_key(&given) {
            return Err(Failure::Refused(format!(
                "`{key}` is given twice; give it once"
            )));
        }
        if let Some(text) = json::member(&given, FIELDS_ARGUMENT) {
            narrowing.fields = fields::parse(text).map_err(Failure::Refused)?;
        }
        if let Some(text) =
            json::member(&given, SKIP_ARGUMENT).filter(|text| !matches!(*text, "null" | r#""""#))
        {
            let count =
                json::as_integer(text.trim_matches('"')).and_then(|digits| digits.parse().ok());
            let advice = || Failure::Refused("`_skip` must be a whole number, 0 or more".into());
            narrowing.skip = count.ok_or_else(advice)?;
        }
        Ok((narrowing, (!given.is_empty()).then(|| json::object(others))))
    }

    pub(super) fn apply(&self, result: &mut ToolResult, plan: &ResponsePlan, budget: usize) {
        if !self.fields.is_empty() && !result.is_error {
            self.choose_fields(result, plan, budget);
        }
        let skip = if result.is_error { 0 } else { self.skip };
        if skip > 0 || result.data_length() > budget {
            fit(result, skip, plan, budget);
        }
        let is_readable = |text| json::survey(text).is_some_and(|survey| !survey.has_unsafe_number);
        let text = result.first_text();
        if result.structure == Structure::FirstBlock
            && !(Type::of(text.trim_ascii_start()) == Type::Object && is_readable(text))
        {
            result.structure = Structure::Absent;
        }
    }

    fn choose_fields(&self, result: &mut ToolResult, plan: &ResponsePlan, budget: usize) {
        let Some(Block::Text { text }) = result.blocks.first_mut() else {
            return result.notes.push(fields::HAS_NO_FIELDS.into());
        };
        // Without its cursor, one page would look like the whole list.
        let facts = next_page::facts(text);
        let opening = match next_page::has_more(&facts) {
            true => "There is more beyond this page",
            false => "`_fields` left out what may be about pages",
        };
        let lost = facts
            .iter()
            .filter(|fact| !self.fields.keeps(fact.path.split('.')));
        let lost = lost.map(|fact| format!("`{}` is {}", fact.path, fact.value));
        let lost: Vec<_> = lost.filter(|_| text.contains('[')).collect();
        let note = fields::apply(text, &self.fields, plan.may_repeat(), budget / 16);
        result.notes.splice(..0, note);
        if !lost.is_empty() {
            result
                .notes
                .push(format!("{opening}: {}.", lost.join(", ")));
        }
    }
}

/// The first text has most of the room, since it is the answer. The notes and later texts share the rest.
fn fit(result: &mut ToolResult, skip: usize, plan: &ResponsePlan, budget: usize) {
    for block in &mut result.blocks {
        block.leave_out_file(budget);
    }
    let next = match (result.is_error, plan.may_repeat()) {
        (true, _) => shorten::Next::Nothing,
        (false, true) => shorten::Next::Skip,
        (false, false) => shorten::Next::NoRepeat,
    };
    let mut texts = result.blocks.iter_mut().filter_map(Block::text_mut);
    let Some(answer) = texts.next() else {
        return;
    };
    let others: Vec<_> = result.notes.iter_mut().chain(texts).collect();
    let for_others: usize = others.iter().map(|text| text.len()).sum();
    let kept_back = for_others.min(budget / 4);
    let note = shorten::shorten(answer, skip, next, budget - kept_back, budget);

    let mut room = budget.saturating_sub(answer.len() + note.as_ref().map_or(0, String::len));
    let is_cut = for_others > room;
    if is_cut {
        room = room.saturating_sub(LATER_TEXT_IS_CUT.len());
        for text in others {
            let end = lines::end_within(text, room);
            room = if end < text.len() { 0 } else { room - end };
            text.truncate(end);
        }
        let is_empty = |block: &Block| matches!(block, Block::Text { text } if text.is_empty());
        result.blocks.retain(|block| !is_empty(block));
        result.notes.retain(|note| !note.is_empty());
        result.notes.push(LATER_TEXT_IS_CUT.into());
    }
    result.notes.splice(..0, note);
}
