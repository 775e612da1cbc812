//! The first request for a list: as large a page as is likely to be given, from the start.

use http::StatusCode;

use super::{Pager, Step, repeats::Seen};
use crate::{
    access::Visitor,
    plan::{
        RequestPlan,
        paging::{Role, Slot},
    },
    tables::{Arguments, next_address::PageRequest, signs::number},
};

/// What most APIs allow, and the most that is asked for where a document allows more.
const USUAL_SIZE: u64 = 100;
const LARGEST_SIZE: u64 = 1_000;

#[derive(Default)]
pub(super) struct Start {
    /// The caller gave a token or an id to start after, so a stated total may not be reached.
    pub(super) is_late: bool,
    /// The first request asks for page 0, which may be before the first.
    pub(super) is_at_zero: bool,
    /// It is 1 where pages may count from 0. If that repeats the first page, they do not.
    pub(super) second_page: u64,
    /// An argument of the caller's that chooses a later page.
    later_page: Option<String>,
    /// The caller's arguments with no size of ours, for a server that refuses that.
    modest: Option<Arguments>,
    /// Present if the list is limited, and nothing is sure to lead further. No server caps it below this.
    least_cap: Option<u64>,
}

impl Start {
    pub(super) fn check(&self) -> Result<(), String> {
        self.later_page.as_ref().map_or(Ok(()), |name| {
            Err(format!(
                "a table has every page, so leave `{name}` out of its arguments"
            ))
        })
    }

    pub(super) fn may_be_cut(&self, rows: u64) -> bool {
        self.least_cap.is_some_and(|cap| rows >= cap)
    }
}

pub(super) fn first_offset(slot: &Slot<'_>) -> u64 {
    u64::from(slot.number("minimum") == Some(1) || slot.number("default") == Some(1))
}

impl<'a> Pager<'a> {
    /// `list` is the caller's word on where the items are.
    pub(crate) fn new(
        plan: &'a RequestPlan,
        mut base: Arguments,
        list: Option<&str>,
        visitor: &'a Visitor,
    ) -> Self {
        let (described, mut start) = (
            plan.described_paging(),
            Start {
                second_page: 1,
                ..Start::default()
            },
        );
        let (mut slots, fixed): (Vec<_>, Vec<_>) = plan
            .paging_slots()
            .into_iter()
            .partition(|slot| slot.field.argument().is_some());
        // A caller's `from` or `page` that is no position is a filter.
        slots.retain(|slot| {
            !matches!(slot.role, Role::Page | Role::Offset)
                || base.at(slot).is_none_or(|given| {
                    number(&given).is_some_and(|given| given == 0 || !slot.is_doubtful)
                })
        });
        let leads_on = |slot: &Slot<'_>| {
            matches!(slot.role, Role::Token | Role::Page | Role::Offset) && !slot.is_doubtful
        };
        let size = slots.iter().find(|slot| slot.role == Role::Size).copied();
        let mut all = slots
            .iter()
            .chain(&fixed)
            .filter(|slot| slot.role != Role::Token || !slot.is_doubtful);
        if !slots.iter().any(leads_on) && all.next().is_some() && described.is_none() {
            start.least_cap = Some(size.and_then(|slot| slot.number("default")).unwrap_or(0));
        }

        for slot in slots.iter().filter(|slot| slot.role != Role::Size) {
            let Some(given) = base.at(slot) else { continue };
            match (slot.role, number(&given)) {
                (Role::Page, Some(0 | 1)) | (Role::Offset, Some(0)) => base.put(slot, None),
                (Role::Page | Role::Offset, _) => start.later_page = Some(slot.name().to_owned()),
                _ => start.is_late |= !slot.is_doubtful,
            }
        }
        // OData's `$top` limits the whole list, and its servers choose the size of a page.
        if let Some(slot) = size.filter(|slot| slot.name() == "$top" && !slot.field.is_required()) {
            base.put(&slot, None);
        } else if let Some(slot) = size {
            let given = base.at(&slot).and_then(|given| number(&given));
            let mut modest = base.clone();
            modest.put(
                &slot,
                given
                    .or(slot.field.is_required().then_some(10))
                    .map(|size| size.to_string())
                    .as_deref(),
            );
            base.put(&slot, Some(&large_size(&slot, given).to_string()));
            start.modest = Some(modest).filter(|modest| *modest != base);
        }
        let page = slots.iter().find(|slot| slot.role == Role::Page);
        if page.is_some_and(|slot| first_offset(slot) == 1 || says_one_based(slot)) {
            start.second_page = 2;
        }
        start.is_at_zero =
            page.is_some_and(|slot| slot.field.is_required()) && start.second_page == 1;

        let list = list.or(described.and_then(|paging| paging.items.as_deref()));
        let list = list.map(|path| {
            path.trim_start_matches('$')
                .split('.')
                .filter(|key| !key.is_empty())
                .map(String::from)
                .collect()
        });
        let mut pager = Self {
            plan,
            visitor,
            described,
            slots,
            base,
            start,
            list,
            path: String::new(),
            request: PageRequest::default(),
            step: Step::First,
            seen: Seen::default(),
            rows: 0,
            pages: 0,
            total: None,
            has_more: false,
            is_checking: false,
            larger: None,
        };
        pager.go_to_first();
        pager
    }

    /// The first request names no position unless it must, since that is the first page however pages count.
    fn go_to_first(&mut self) {
        self.go(Step::First);
        for slot in self
            .slots
            .iter()
            .filter(|slot| slot.field.is_required() && self.base.at(slot).is_none())
        {
            let first = match slot.role {
                Role::Page => self.start.second_page - 1,
                Role::Offset => first_offset(slot),
                _ => continue,
            };
            self.request.arguments.put(slot, Some(&first.to_string()));
        }
    }

    /// Changes a first request that was refused. Gives false if there is nothing left to change.
    pub(super) fn ask_for_less(&mut self, status: StatusCode) -> bool {
        if self.start.is_at_zero {
            (self.start.is_at_zero, self.start.second_page) = (false, 2);
        } else if let Some(modest) = self
            .start
            .modest
            .take()
            .filter(|_| status != StatusCode::NOT_FOUND)
        {
            self.base = modest;
        } else {
            return false;
        }
        self.go_to_first();
        true
    }
}

fn large_size(slot: &Slot<'_>, given: Option<u64>) -> u64 {
    let view = slot.view();
    let listed = view
        .parts()
        .filter_map(|part| part["enum"].as_array())
        .flatten()
        .filter_map(serde_json::Value::as_u64);
    let most = listed
        .max()
        .or(slot.number("maximum"))
        .filter(|most| *most > 0);
    // A maximum such as 2147483647 comes from a type, and says nothing of the server.
    match most.filter(|most| *most <= 100 * LARGEST_SIZE) {
        Some(most) => most.min(LARGEST_SIZE),
        None => given
            .into_iter()
            .chain(slot.number("default"))
            .fold(USUAL_SIZE, u64::max),
    }
}

fn says_one_based(slot: &Slot<'_>) -> bool {
    let view = slot.view();
    let mut texts = view.parts().filter_map(|part| part["description"].as_str());
    texts.any(|text| {
        ["1-based", "one-based", "1-indexed"]
            .iter()
            .any(|words| text.to_lowercase().contains(words))
    })
}
