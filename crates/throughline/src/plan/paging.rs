//! Finds the values of a request that choose a page of a list.

use serde_json::Value;

use super::{Field, RequestPlan};
use crate::{
    json,
    operation::{Location, Paging},
    schema::{Types, View},
};

/// In order of preference, where a tool has several.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Token,
    Page,
    Offset,
    /// It takes the last item's id, and the list goes on after that or, if its ids fall, before it.
    AfterId,
    BeforeId,
    Size,
}

/// For each role, the folded names that leave no doubt, and those that other things have too.
const NAMES: [(Role, &str, &str); 6] = [
    (
        Role::Token,
        "bookmark continuation continue exclusivestartkey marker next nextmarker nextpage nextpageopaquemarker nexttoken pageafter pageinfo pagekey \
         pagemarker paginationkey paginationtoken pagingtoken resumptiontoken scrollid skiptoken startingtoken starttoken",
        "after offset page pageid position searchafter start startkey token",
    ),
    (
        Role::Page,
        "currentpage page pageindex pageno pagenr pagenum pagenumber skippages",
        "p pageid",
    ),
    (
        Role::Offset,
        "firstresult firstrow limitstart offset pageoffset pagestart resultoffset skip skipcount skiprecords startat startindex startposition startrecord startrow",
        "first from start startfrom",
    ),
    (
        Role::AfterId,
        "afterid fromid idafter idgt lastid minid sinceid startafter startingafter",
        "after since",
    ),
    (
        Role::BeforeId,
        "beforeid idbefore idlt maxid untilid",
        "before",
    ),
    (
        Role::Size,
        "hitsperpage itemsperpage limit maxitems maxkeys maximumpagesize maxpagesize maxrecords maxresults pagelen pagelength pagelimit pagesize perpage resultsperpage",
        "batchsize count first max maxcount maxresult maxrows num numbertoread numresults ps rows size take takecount top",
    ),
];

/// What may stand before such a name, as in `pagination[page]` and `x-ms-continuation`.
const PREFIXES: [&str; 10] = [
    "",
    "xms",
    "x",
    "pagination",
    "paginate",
    "paging",
    "searchcriteria",
    "queryoptions",
    "options",
    "parameters",
];

/// One value that has a part in paging: an argument, or a member of one that is an object.
#[derive(Clone, Copy)]
pub(crate) struct Slot<'a> {
    pub(crate) role: Role,
    pub(crate) field: &'a Field,
    pub(crate) member: Option<&'a str>,
    /// Its name could mean something else, so it counts only beside a size.
    pub(crate) is_doubtful: bool,
    schema: &'a Value,
    plan: &'a RequestPlan,
}

impl<'a> Slot<'a> {
    pub(crate) fn name(&self) -> &'a str {
        self.member.unwrap_or(&self.field.wire)
    }

    pub(crate) fn view(&self) -> View<'a> {
        View::new(self.schema, &self.plan.definitions)
    }

    /// A keyword of its schema, such as `maximum`.
    pub(crate) fn number(&self, keyword: &str) -> Option<u64> {
        let value = self.view().parts().find_map(|part| part.get(keyword))?;
        value
            .as_f64()
            .or_else(|| value.as_str()?.parse().ok())
            .filter(|number| *number >= 0.0)
            .map(|number| number as u64)
    }

    fn suits(&self) -> bool {
        let (view, is_in_path) = (self.view(), self.field.location == Location::Path);
        let is_number = view.types.has(Types::INTEGER);
        let is_time = view.parts().any(|part| {
            part["format"]
                .as_str()
                .is_some_and(|format| format.starts_with("date"))
        });
        // Many documents call every parameter a string.
        let may_be_number = is_number
            || (view.types.has(Types::STRING)
                && !self.is_doubtful
                && !is_in_path
                && view.choices().next().is_none());
        !is_time
            && match self.role {
                Role::Token => {
                    !is_in_path
                        && (view.types.has(Types::STRING) || !self.is_doubtful)
                        && view.types.without_null() != Types::BOOLEAN
                }
                Role::Page | Role::Offset | Role::Size => {
                    may_be_number && !(is_in_path && self.is_doubtful)
                }
                Role::AfterId | Role::BeforeId => {
                    !is_in_path
                        && (is_number || (view.types.has(Types::STRING) && self.name() != "since"))
                }
            }
    }
}

impl RequestPlan {
    /// The values that page its list, best first. Some may be hidden or constant.
    pub(crate) fn paging_slots(&self) -> Vec<Slot<'_>> {
        if let Some(slots) = self.described_slots() {
            return slots;
        }
        let mut slots = Vec::new();
        for slot in self.values() {
            let outer = Some(&*slot.field.wire)
                .filter(|_| slot.member.is_some() && slot.field.location != Location::WholeBody);
            let name: String = json::folded(outer.unwrap_or_default())
                .chain(json::folded(slot.name()))
                .collect();
            let spellings = || {
                PREFIXES
                    .iter()
                    .filter_map(|prefix| name.strip_prefix(prefix))
            };
            let is_among = |list: &str| {
                spellings().any(|own| list.split_ascii_whitespace().any(|listed| listed == own))
            };
            let goes_back = ["prev", "before", "end"]
                .iter()
                .any(|word| name.contains(word));
            let is_token = !goes_back
                && ["cursor", "pagetoken", "continuationtoken"]
                    .iter()
                    .any(|ending| name.ends_with(ending));
            for (role, sure, doubtful) in NAMES {
                let is_doubtful = !(is_among(sure) || (role == Role::Token && is_token));
                let slot = Slot {
                    role,
                    is_doubtful,
                    ..slot
                };
                slots
                    .extend(((!is_doubtful || is_among(doubtful)) && slot.suits()).then_some(slot));
            }
        }
        // Keycloak's `first` is an offset, and GraphQL's a size.
        let has_other_size = slots
            .iter()
            .any(|slot| slot.role == Role::Size && slot.name() != "first");
        slots.retain(|slot| slot.name() != "first" || (slot.role == Role::Size) != has_other_size);
        let has_size = slots.iter().any(|slot| slot.role == Role::Size);
        slots.retain(|slot| !slot.is_doubtful || slot.role == Role::Token || has_size);
        let has_position = slots
            .iter()
            .any(|slot| slot.role != Role::Size && !(slot.is_doubtful && slot.role == Role::Token));
        slots.retain(|slot| !slot.is_doubtful || slot.role == Role::Token || has_position);
        // AWS's documents repeat the body's values in the query, where they have no effect.
        slots.sort_by_key(|slot| (slot.is_doubtful, slot.role, slot.field.location));
        slots
    }

    /// The option `paging`, if this tool has every argument that it names.
    pub(crate) fn described_paging(&self) -> Option<&Paging> {
        self.described_slots().and(self.paging.as_deref())
    }

    fn described_slots(&self) -> Option<Vec<Slot<'_>>> {
        let paging = self.paging.as_ref()?;
        let roles = [
            (Role::Token, &paging.token),
            (Role::Page, &paging.page),
            (Role::Offset, &paging.offset),
            (Role::AfterId, &paging.last_id),
            (Role::Size, &paging.size),
        ];
        let named = roles
            .into_iter()
            .filter_map(|(role, name)| Some((role, name.as_deref()?)));
        let find = |(role, name): (Role, &str)| {
            let is_named = |slot: &Slot<'_>| match slot.member {
                Some(member) => {
                    name.strip_suffix(member)
                        .and_then(|outer| outer.strip_suffix('.'))
                        == Some(&slot.field.wire)
                }
                None => slot.field.wire == name || slot.field.argument() == Some(name),
            };
            Some(Slot {
                role,
                ..self.values().find(is_named)?
            })
        };
        named.map(find).collect()
    }

    /// Each field, and each member of a field that is an object.
    fn values(&self) -> impl Iterator<Item = Slot<'_>> {
        self.fields.iter().flat_map(move |field| {
            let whole = Slot {
                role: Role::Size,
                field,
                member: None,
                is_doubtful: false,
                schema: &field.schema,
                plan: self,
            };
            let members: Vec<_> = whole
                .view()
                .properties()
                .map(|(name, schema)| Slot {
                    member: Some(name),
                    schema,
                    ..whole
                })
                .collect();
            [whole].into_iter().chain(members)
        })
    }
}
