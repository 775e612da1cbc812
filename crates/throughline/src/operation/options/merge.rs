//! How options from several places become one set: the document's, then the handler's, then the
//! operator's for one tool, and last those of rules.

use super::{Change, Imposed, ToolOptions};
use crate::json::Path;

/// What a document has contributed to a set of options. It may add care, and never take any away.
#[derive(Clone, Debug, Default)]
pub(crate) struct FromDocument {
    /// Nobody else has contributed, so a mistake skips this tool instead of stopping the start.
    pub(crate) is_everything: bool,
    /// How many of the first changes to arguments are the document's.
    pub(crate) changes: usize,
    pub(crate) chose_content_type: bool,
    pub(crate) says_read_only: bool,
    pub(crate) says_harmless: bool,
}

impl ToolOptions {
    /// The options as a document's word. Those that would loosen a setting become mere hints.
    pub(crate) fn distrusted(mut self) -> Self {
        self.document = FromDocument {
            is_everything: true,
            changes: self.changes.len(),
            chose_content_type: self.content_type.is_some(),
            says_read_only: self.read_only.take_if(|is| *is).is_some(),
            says_harmless: self.destructive.take_if(|is| !*is).is_some(),
        };
        self.confirm.take_if(|asks| !*asks);
        self.publishing.names_cancelling = None;
        self.publishing
            .open_links()
            .for_each(|link| link.is_from_document = true);
        self
    }

    /// Each key of `later` replaces this one's, except that what is dropped or hidden adds up.
    pub(crate) fn merge(mut self, later: &Self) -> Self {
        let mut later = later.clone();
        let is_include = |(_, change): &(_, _)| matches!(change, Change::Include);
        if later.changes.iter().any(is_include) {
            let of_document = self.changes[..self.document.changes].iter();
            self.document.changes -= of_document.filter(|change| is_include(change)).count();
            self.changes.retain(|change| !is_include(change));
        }
        self.document.is_everything &= later.document.is_everything;
        self.document.chose_content_type &= later.content_type.is_none();
        self.merge_plain(&mut later);
        self.added.extend(later.added);
        self.changes.extend(later.changes);
        self.imposed.extend(later.imposed);
        self.fences.extend(later.fences);
        self.is_kept_by_rule |= later.is_kept_by_rule;
        if !later.keep.is_empty() {
            self.keep = later.keep;
        }
        self.shape = later.shape.or(self.shape);
        self.output = later.output.or(self.output);
        self.publishing = self.publishing.merge(later.publishing);
        self
    }

    /// The tools of an operation for which one place gives `earlier`, and the next one `later`.
    pub(crate) fn merge_variants(earlier: Vec<Self>, later: &[&Self]) -> Vec<Self> {
        match (&earlier[..], later) {
            (_, []) => earlier,
            (_, [later]) if later.name.is_none() => {
                earlier.into_iter().map(|one| one.merge(later)).collect()
            }
            ([earlier], _) => {
                // The name that it gives can be that of one tool only.
                let (mut earlier, mut merged) = (earlier.clone(), Vec::new());
                for later in later {
                    merged.push(earlier.clone().merge(later));
                    earlier.name.take_if(|_| later.name.is_none());
                }
                merged
            }
            _ => {
                let base = |later: &Self| {
                    let namesake = earlier
                        .iter()
                        .find(|one| one.name.is_some() && one.name == later.name);
                    namesake
                        .cloned()
                        .unwrap_or_else(|| Self::care_of(&earlier.iter().collect::<Vec<_>>()))
                };
                later.iter().map(|later| base(later).merge(later)).collect()
            }
        }
    }

    /// The care that an operation's tools take, for one more way to reach that operation.
    pub(crate) fn care_of(variants: &[&Self]) -> Self {
        let all = || variants.iter().copied();
        // Care is left out only if every one of them leaves it out.
        let hint = |read: fn(&Self) -> Option<bool>, careful: bool| {
            let rank = |hint: &Option<bool>| (*hint == Some(careful), hint.is_none());
            all().map(read).max_by_key(rank).flatten()
        };
        let hides = |(_, change): &&(_, _)| matches!(change, Change::Exclude | Change::Constant(_));
        let is_shared = |(name, _): &&(String, _)| {
            all().all(|one| {
                one.changes
                    .iter()
                    .filter(hides)
                    .any(|(other, _)| other == name)
            })
        };
        let shared = all().take(1).flat_map(|one| {
            one.changes
                .iter()
                .enumerate()
                .map(move |change| (one, change))
        });
        let shared = shared.filter(|(_, (_, change))| hides(change) && is_shared(change));
        let imposed = shared.map(|(one, (position, (name, change)))| {
            Imposed::inherited(
                name.clone(),
                change.clone(),
                position < one.document.changes,
            )
            .into()
        });
        let is_each_narrowed = all().all(|one| !one.keep.is_empty() && one.shape.is_none());
        Self {
            read_only: hint(|one| one.read_only, false),
            destructive: hint(|one| one.destructive, true),
            confirm: hint(|one| one.confirm, true),
            added: all().flat_map(|one| one.added.clone()).collect(),
            imposed: imposed.collect(),
            fences: all().take(1).flat_map(|one| one.fences.clone()).collect(),
            keep: all()
                .filter(|_| is_each_narrowed)
                .flat_map(|one| one.keep.clone())
                .collect(),
            drop: all().flat_map(|one| one.drop.clone()).collect(),
            ..Self::default()
        }
    }
}

/// The paths that both lists keep. An empty list keeps everything.
pub(crate) fn kept_by_both(one: &[String], other: &[String]) -> Result<Vec<String>, String> {
    if one.is_empty() || other.is_empty() {
        return Ok([one, other].concat());
    }
    let parse = |list: &[String]| {
        list.iter()
            .map(|text| Path::from_root(text))
            .collect::<Result<Vec<_>, _>>()
    };
    let lists = [parse(one)?, parse(other)?];
    let is_in_both = |path: &&Vec<String>| {
        (lists.iter()).all(|list| list.iter().any(|outer| path.starts_with(outer)))
    };
    let both: Vec<_> = lists
        .iter()
        .flatten()
        .filter(is_in_both)
        .map(|path| path.join("."))
        .collect();
    if both.is_empty() {
        let [one, other] = [one, other].map(|list| list.join("`, `"));
        return Err(format!(
            "no field is in both the `keep` of `{one}` and that of `{other}`; widen one"
        ));
    }
    Ok(both)
}
