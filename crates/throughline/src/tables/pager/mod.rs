//! Goes through the pages of one list, and says when it has been read whole.
//!
//! Only the API's own word, or an empty page, ends a list. A short page does not, since servers cap the size
//! of a page silently. Whatever casts doubt on the whole is an error.

mod repeats;
mod start;

use http::{HeaderMap, StatusCode};

use self::repeats::{Repeats, Seen};
use super::{
    Arguments,
    answer::{Answer, Expected, Form, folded},
    next_address::{self, PageRequest},
    signs::{Signs, Token, number},
};
use crate::{
    access::Visitor,
    json::{self, Members},
    operation::Paging,
    plan::{
        RequestPlan,
        paging::{Role, Slot},
    },
};

const CHANGED: &str = "the list may have changed while it was read, or has no stable order; try again, with a filter or a sort order";

pub(crate) struct Pager<'a> {
    plan: &'a RequestPlan,
    visitor: &'a Visitor,
    described: Option<&'a Paging>,
    /// The slots that a call can set.
    slots: Vec<Slot<'a>>,
    /// The caller's arguments, with the size that is asked for and no position.
    base: Arguments,
    start: start::Start,
    /// The path of the first request.
    path: String,
    pub(crate) request: PageRequest,
    step: Step<'a>,
    list: Option<Vec<String>>,
    seen: Seen,
    rows: u64,
    pages: u64,
    total: Option<u64>,
    /// The last page said that there is more.
    has_more: bool,
    /// The list seems whole, and the next request only makes sure. So its refusal or a repeat is the end.
    is_checking: bool,
    /// The size from before it was lowered to what the server gave, until that has proved right.
    larger: Option<Arguments>,
}

/// How the request that is under way chose its page.
#[derive(Clone, Copy)]
enum Step<'a> {
    First,
    /// By an address or a token that the last answer gave.
    Led,
    Page(Slot<'a>, u64),
    Offset(Slot<'a>, u64),
    LastId(Slot<'a>),
}

/// What to make of an answer.
pub(crate) struct Taken {
    /// How many of its first items have been read before.
    pub(crate) old: usize,
    pub(crate) is_last: bool,
}

impl<'a> Pager<'a> {
    pub(crate) fn expected(&self) -> Expected<'_> {
        let is_paged = self
            .slots
            .iter()
            .any(|slot| slot.role != Role::Size && !slot.is_doubtful);
        Expected {
            list: self.list.as_deref(),
            is_paged,
            route: &self.plan.route.template,
        }
    }

    pub(crate) fn set_path(&mut self, path: &str) {
        path.clone_into(&mut self.path);
    }

    /// How many rows the API says that the list has.
    pub(crate) fn total(&self) -> Option<u64> {
        self.total
    }

    /// After a request has got this failure, gives whether the list has ended, or `None` if the failure stands.
    pub(crate) fn after_failure(&mut self, status: StatusCode) -> Option<Result<bool, String>> {
        match (status.as_u16(), self.step) {
            // A bare list has no place for a token, so its cursor is an id, and nothing explains a refusal.
            (_, Step::LastId(_)) if self.list.is_none() && self.total.is_none() => None,
            (400 | 404 | 416 | 422, _) if self.is_checking => {
                Some(self.finish(false).map(|()| true))
            }
            (400 | 404 | 413 | 422, Step::First) => self.ask_for_less(status).then_some(Ok(false)),
            _ => None,
        }
    }

    /// `items` are the members of the answer's items. An item that is no object has none.
    pub(crate) fn after_page(
        &mut self,
        answer: &Answer<'_>,
        items: &[Members<'_>],
        headers: &HeaderMap,
    ) -> Result<Taken, String> {
        let signs = Signs::read(answer, headers, self.described);
        match &answer.form {
            Form::Record if signs.address.is_some() || self.pages > 0 => return Err("it has several pages, but no list was found in its answer; give the table a `list` that names it".into()),
            Form::Record => return Ok(Taken { old: 0, is_last: true }),
            Form::List(path) if !path.is_empty() && !items.is_empty() => self.list = Some(path.clone()),
            Form::List(_) | Form::NoList => {}
        }
        self.start.check()?;
        if signs.is_incomplete {
            return Err("the API says that its answer is incomplete; narrow the call".into());
        }
        let ids = repeats::ids(items, self.described);
        let repeats = self.seen.compare(&answer.items, ids.as_deref());
        let again = |is_last| {
            Ok(Taken {
                old: items.len(),
                is_last,
            })
        };
        let old = match (repeats.kind, self.step) {
            (Repeats::None, _) => 0,
            // Position 1 was the first, and not the second.
            (Repeats::FirstPage, Step::Page(slot, 1)) => {
                self.go(Step::Page(slot, 2));
                return again(false);
            }
            (Repeats::FirstPage, Step::Offset(slot, 1)) => {
                self.go(Step::Offset(slot, 2));
                return again(false);
            }
            // Offsets count from 1, or an id is included in what follows it.
            (Repeats::LastItem, Step::Offset(..) | Step::LastId(_)) if ids.is_some() => 1,
            (Repeats::FirstPage | Repeats::Page, _) if self.is_checking => return self.finish(false).and(again(true)),
            // The first page was short because the server had filtered it, and not because it has a cap.
            (Repeats::Items | Repeats::LastItem, Step::Page(..)) if self.larger.is_some() => {
                self.base = self.larger.take().unwrap_or_default();
                self.go(self.step);
                return again(false);
            }
            (Repeats::LastItem, Step::Offset(slot, _)) if folded(slot.name()).starts_with("start") => return Err(format!("a page begins with the last item of the one before, and the items have no ids; {CHANGED}")),
            (Repeats::Items | Repeats::LastItem, _) if ids.is_none() => 0,
            (Repeats::FirstPage | Repeats::Page, _) => return Err("a page repeats an earlier one, so the API does not page as it seems to; the operator can describe it with the option `paging`".into()),
            (Repeats::Items | Repeats::LastItem, _) => return Err(format!("an item is on two pages; {CHANGED}")),
        };
        self.seen.add(repeats);
        let new = (items.len() - old) as u64;
        (self.rows, self.pages, self.larger) = (self.rows + new, self.pages + 1, None);
        self.note_total(&signs, items.len() as u64)?;
        let is_last = !self.go_on(&signs, items, ids.as_deref(), new)?;
        Ok(Taken { old, is_last })
    }

    fn note_total(&mut self, signs: &Signs, length: u64) -> Result<(), String> {
        let asked = self
            .slot(Role::Size)
            .and_then(|slot| number(&self.base.at(&slot)?));
        let count = signs.count.filter(|count| {
            Some(*count) != asked
                || self
                    .slot(Role::Size)
                    .is_some_and(|slot| slot.name() != "count")
        });
        // Some APIs give the length of the page by that name.
        let is_of_list = |total: &u64| {
            *total >= self.rows && (self.pages == 1 || *total != length) && !self.start.is_late
        };
        let earlier = self.total.filter(|total| *total >= self.rows);
        // A token keeps its place while the list changes, and a number does not.
        let is_by_token = self
            .slot(Role::Token)
            .is_some_and(|slot| self.request.arguments.at(&slot).is_some());
        self.total = match (earlier, signs.total.or(count).filter(is_of_list)) {
            (Some(earlier), Some(total)) if is_by_token => Some(earlier.min(total)),
            (Some(earlier), Some(total)) if earlier != total => {
                return Err(format!(
                    "its total went from {earlier} to {total}; {CHANGED}"
                ));
            }
            (earlier, total) => total.or(earlier),
        };
        Ok(())
    }

    /// Prepares the next request. Gives false if there is none, and the list is whole.
    fn go_on(
        &mut self,
        signs: &Signs,
        items: &[Members<'_>],
        ids: Option<&[&str]>,
        new: u64,
    ) -> Result<bool, String> {
        let (was_led, length) = (matches!(self.step, Step::Led), items.len() as u64);
        (self.has_more, self.is_checking) = (signs.has_more == Some(true), false);
        if signs.has_more == Some(false) {
            return self.finish(true).map(|()| false);
        }
        let lead = self.lead(signs);
        match lead {
            // Some APIs never stop giving a next page, and say that there is none by an empty one.
            Some(Ok(next))
                if length == 0
                    && (next == self.request
                        || (signs.address.is_some()
                            && self.slot(Role::Page).or(self.slot(Role::Offset)).is_some()
                            && self.slot(Role::Token).is_none())) =>
            {
                return self.finish(true).map(|()| false);
            }
            Some(Ok(next)) => {
                (self.request, self.step) = (next, Step::Led);
                return Ok(true);
            }
            Some(Err(cause)) if was_led || self.position(ids).is_none() => return Err(cause),
            Some(Err(_)) => self.has_more |= length > 0,
            None if (was_led || signs.has_empty_next) && !self.has_more => {
                return self.finish(true).map(|()| false);
            }
            None if was_led => return self.finish(true).map(|()| false),
            None => {}
        }

        // One id does not show whether the ids rise or fall, so both ways are tried.
        if let (Step::LastId(tried), Some(other), 0, 1) =
            (self.step, self.slot(Role::AfterId), new, self.rows)
            && tried.role == Role::BeforeId
        {
            let id = self.request.arguments.at(&tried);
            self.go(Step::LastId(other));
            self.request.arguments.put(&other, id.as_deref());
            return Ok(true);
        }
        let is_at_total = self.total == Some(self.rows);
        let may_be_before_first = matches!(self.step, Step::First) && self.start.is_at_zero;
        if (new == 0 && !may_be_before_first) || (is_at_total && self.pages > 1 && !self.has_more) {
            return self.finish(true).map(|()| false);
        }
        self.has_more |= signs
            .pages
            .is_some_and(|pages| pages > self.pages && signs.pages != Some(length))
            && !is_at_total;
        let Some(slot) = self.position(ids) else {
            return self.finish(false).map(|()| false);
        };
        let is_guess = slot.role == Role::Token
            || (slot.is_doubtful && matches!(slot.role, Role::AfterId | Role::BeforeId));
        self.is_checking = !self.has_more
            && (is_at_total
                || signs.pages.is_some_and(|pages| pages <= self.pages)
                || (is_guess && self.pages == 1));
        match (slot.role, self.step) {
            (Role::Page, Step::Page(_, page)) => self.go(Step::Page(slot, page + 1)),
            (Role::Page, _) => {
                self.ask_for_no_more_than(length);
                self.go(Step::Page(slot, self.start.second_page));
            }
            (Role::Offset, Step::Offset(_, offset)) => self.go(Step::Offset(slot, offset + length)),
            (Role::Offset, _) => self.go(Step::Offset(slot, start::first_offset(&slot) + length)),
            _ => {
                self.go(Step::LastId(slot));
                self.request
                    .arguments
                    .put(&slot, ids.and_then(|ids| ids.last().copied()));
            }
        }
        Ok(true)
    }

    /// The request to which the answer itself leads, if it leads to any.
    fn lead(&self, signs: &Signs) -> Option<Result<PageRequest, String>> {
        let followed = signs.address.as_ref().map(|address| {
            next_address::follow(address, &self.path, &self.base, self.plan, self.visitor)
        });
        if let Some(Ok(_)) = followed {
            return followed;
        }
        for token in &signs.tokens {
            let Some(slot) = self.slot_for(token) else {
                continue;
            };
            let sent = self.request.arguments.at(&slot);
            if token.may_be_echo
                && sent.is_some_and(|sent| sent.trim_matches('"') == token.value.trim_matches('"'))
            {
                continue;
            }
            let mut next = PageRequest {
                arguments: self.base.clone(),
                query: String::new(),
            };
            next.arguments.put(&slot, Some(&token.value));
            return Some(Ok(next));
        }
        let is_stranded = signs.tokens.iter().any(|token| {
            !token.may_be_echo
                || (number(&token.value).is_none() && self.pages == 1 && !self.start.is_late)
        });
        followed.or(is_stranded.then(|| Err("it has a next page, and the tool has no argument that leads there; narrow the call to one page".into())))
    }

    fn slot_for(&self, token: &Token) -> Option<Slot<'a>> {
        let (is_number, mut slots) = (
            json::Type::of(&token.value) == json::Type::Number,
            self.slots.iter().filter(|slot| slot.role != Role::Size),
        );
        // A number by such a name says where this page is, and not where the next one is.
        if token.may_be_echo
            && number(&token.value).is_some()
            && (token.name == "offset" || self.slot(Role::Token).is_none())
        {
            return None;
        }
        // Beside a real one, an argument named `token` is a credential.
        let may_be_meant =
            |slot: &&Slot<'_>| slot.name() != "token" || self.slot(Role::Token).is_none();
        let namesake = slots
            .clone()
            .filter(may_be_meant)
            .find(|slot| folded(slot.name()).trim_start_matches("next") == token.name);
        let by_role = match &*token.name {
            "page" | "pagenumber" if is_number => self.slot(Role::Page),
            "offset" | "pagestart" if is_number => self.slot(Role::Offset),
            _ => slots
                .find(|slot| {
                    slot.role == Role::Token && (!slot.is_doubtful || !token.may_be_echo)
                        || (is_number && token.name.is_empty())
                })
                .copied(),
        };
        namesake.copied().or(by_role)
    }

    fn slot(&self, role: Role) -> Option<Slot<'a>> {
        self.slots
            .iter()
            .find(|slot| slot.role == role && !(slot.is_doubtful && role == Role::Token))
            .copied()
    }

    /// The slot by which to count on, where the answer leads nowhere.
    fn position(&self, ids: Option<&[&str]>) -> Option<Slot<'a>> {
        if let Step::Page(slot, _) | Step::Offset(slot, _) | Step::LastId(slot) = self.step {
            return Some(slot).filter(|_| ids.is_some() || !matches!(self.step, Step::LastId(_)));
        }
        let by_number = self
            .slots
            .iter()
            .find(|slot| matches!(slot.role, Role::Page | Role::Offset));
        let by_id = ids.and_then(|ids| {
            let ends = ids
                .first()
                .zip(ids.last())
                .and_then(|(first, last)| number(first).zip(number(last)));
            let is_falling = ends.is_some_and(|(first, last)| first >= last);
            // Some APIs call the last id a cursor or a marker.
            let cursor = self.slot(Role::Token).filter(|slot| {
                matches!(&*folded(slot.name()), "cursor" | "marker" | "pageafter")
                    && self.described.is_none()
            });
            self.slot(Role::BeforeId)
                .filter(|_| is_falling)
                .or(self.slot(Role::AfterId))
                .or(self.slot(Role::BeforeId))
                .or(cursor)
        });
        by_number.copied().or(by_id)
    }

    fn go(&mut self, step: Step<'a>) {
        (self.step, self.request) = (
            step,
            PageRequest {
                arguments: self.base.clone(),
                query: String::new(),
            },
        );
        if let Step::Page(slot, position) | Step::Offset(slot, position) = step {
            self.request
                .arguments
                .put(&slot, Some(&position.to_string()));
        }
    }

    /// A server that caps a page may still count pages by the size that was asked for, and so pass over items.
    fn ask_for_no_more_than(&mut self, length: u64) {
        let Some(slot) = self.slot(Role::Size).filter(|slot| {
            length > 0
                && slot.number("minimum") <= Some(length)
                && slot.view().parts().all(|part| part.get("enum").is_none())
        }) else {
            return;
        };
        if self.base.at(&slot).and_then(|size| number(&size)) > Some(length) {
            self.larger = Some(self.base.clone());
            self.base.put(&slot, Some(&length.to_string()));
        }
    }

    /// Fails if anything says that rows are missing. `is_proved` is whether the API has shown where the list ends.
    fn finish(&self, is_proved: bool) -> Result<(), String> {
        let rows = self.rows;
        match self.total {
            Some(total) if rows < total => Err(format!(
                "only {rows} of its stated {total} items could be read; narrow the call, or read it in parts with `each`"
            )),
            _ if self.has_more => Err(format!(
                "it has more than the {rows} items that could be read, and no way to its next page was found; narrow the call"
            )),
            None if !is_proved && rows > 0 && self.start.may_be_cut(rows) => Err(format!(
                "it gave {rows} items, and has a limit but no way to further pages, so there may be more; call the tool by itself, or have the operator describe it with the option `paging`"
            )),
            _ => Ok(()),
        }
    }
}
