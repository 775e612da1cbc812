//! What a reload may change. A timed refresh brings a document that nobody here has looked at, so
//! whatever in it would let a caller do more is held back until the operator reloads.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use http::Method;

use super::{Catalogue, Tool};
use crate::{
    json::{Path, Paths},
    operation::{Access, Demands, Effect, Entry, Fence, Location, Unselected, many_and_others},
    plan::Role,
};

/// Once this many operations have come and gone, no further one is added until the operator reloads.
const MOST_REMEMBERED: usize = 200_000;

/// An operation's API, and either its id or its method and path. A document can change one and keep the other.
type Key = (Option<String>, String);

fn keys(api: Option<&str>, method: &Method, entry: &Entry) -> impl Iterator<Item = Key> + use<> {
    let place = format!("{method} {}", entry.path);
    let api = api.map(str::to_owned);
    [place]
        .into_iter()
        .chain(entry.id.clone())
        .map(move |name| (api.clone(), name))
}

fn keys_of(tool: &Tool) -> impl Iterator<Item = Key> + use<> {
    keys(tool.api(), tool.method(), &tool.listing.entry)
}

/// What a catalogue knows of operations that it does not publish.
#[derive(Debug, Default)]
pub(super) struct History {
    /// Those that the selection or a filter has left out.
    withheld: HashSet<Key>,
    /// Those that refreshes have removed, each with the terms on which it was published.
    gone: HashMap<Key, Vec<Terms>>,
    held_back: Vec<String>,
}

/// All that limits what a caller can do with one tool.
#[derive(Clone, Debug)]
struct Terms {
    method: Method,
    route: Arc<str>,
    effect: Effect,
    is_advertised_as_read: bool,
    demands: Demands,
    needs_confirmation: bool,
    needs_sign_in: bool,
    keep: Paths,
    drop: Vec<Path>,
    /// Each value of the request, with whether a caller can set it, and with its constant.
    values: Vec<(Location, String, bool, Option<String>)>,
    fences: Vec<Fence>,
    links: Vec<Self>,
}

impl Terms {
    fn of(tool: &Tool) -> Self {
        let (listing, request, shaping) = (
            &tool.listing,
            &tool.plan.request,
            &tool.plan.response.shaping,
        );
        let values = request
            .fields
            .iter()
            .filter(|field| !matches!(field.role, Role::ReadOnly));
        let values = values.map(|field| {
            let constant = field.constant().map(String::from);
            (
                field.location,
                field.wire.clone(),
                field.argument().is_some(),
                constant,
            )
        });
        Self {
            method: request.method.clone(),
            route: request.route.template.clone(),
            effect: request.effect,
            is_advertised_as_read: listing.is_read_only,
            demands: listing.demands.as_deref().cloned().unwrap_or_default(),
            needs_confirmation: listing.needs_confirmation,
            needs_sign_in: listing.access == Access::SignedIn,
            keep: shaping.keep.clone(),
            drop: shaping.drop.0.clone(),
            values: values.collect(),
            fences: request.fences.clone(),
            links: tool.links().map(Self::of).collect(),
        }
    }

    fn is_as_guarded_as(&self, old: &Self) -> bool {
        self.demands.includes(&old.demands)
            && self.needs_confirmation >= old.needs_confirmation
            && self.keep.is_within(&old.keep)
            && old.drop.iter().all(|path| self.drop.contains(path))
    }

    fn allows_no_more_than(&self, old: &Self) -> bool {
        let stays_fixed = |fixed: &(Location, String, bool, Option<String>)| {
            let mut same = self
                .values
                .iter()
                .filter(|new| (new.0, &new.1) == (fixed.0, &fixed.1))
                .peekable();
            // A constant that is no longer sent may have been a filter.
            (same.peek().is_some() || fixed.3.is_none()) && same.all(|new| new == fixed)
        };
        self.is_as_guarded_as(old)
            && self.method == old.method
            && self.is_advertised_as_read <= old.is_advertised_as_read
            && self.needs_sign_in >= old.needs_sign_in
            && old.values.iter().filter(|value| !value.2).all(stays_fixed)
            && (self.route != old.route
                || old.fences.iter().all(|fence| self.fences.contains(fence)))
            && self.links.iter().all(|link| {
                (old.links.iter())
                    .any(|old| link.route == old.route && link.allows_no_more_than(old))
            })
    }
}

/// What callers of one API could do before, which says what a new operation of it may allow.
#[derive(Default)]
struct Precedents<'a> {
    /// Each effect that was open to callers who meet some demands.
    open: Vec<(Effect, &'a Demands)>,
    /// The operations that are no longer there. A new one may be one of them under another name.
    gone: Vec<&'a Terms>,
}

impl Precedents<'_> {
    fn has_demands(&self) -> bool {
        self.open.iter().any(|(_, demands)| !demands.is_empty())
    }

    fn allow(&self, new: &Terms) -> bool {
        let was_open = |(effect, demands): &(Effect, &Demands)| {
            new.effect <= *effect && new.demands.includes(demands)
        };
        // A rule that calls it a read was written before it existed, and its document chose its name.
        let is_read_by_rule =
            new.effect == Effect::Reads && !new.method.is_safe() && new.method != "QUERY";
        !is_read_by_rule
            && (!self.has_demands() || self.open.iter().any(was_open))
            && self
                .gone
                .iter()
                .all(|gone| gone.method != new.method || new.is_as_guarded_as(gone))
    }
}

impl History {
    pub(super) fn new(unselected: &[Unselected], filtered_out: &[Tool]) -> Self {
        let unselected = unselected.iter();
        let unselected =
            unselected.flat_map(|one| keys(one.api.as_deref(), &one.method, &one.entry));
        Self {
            withheld: unselected
                .chain(filtered_out.iter().flat_map(keys_of))
                .collect(),
            ..Self::default()
        }
    }

    /// Takes out each tool that allows more than before. If it was published, it stays as it was.
    pub(super) fn hold_back(&mut self, tools: &mut Vec<Tool>, previous: &Catalogue) {
        let past = &previous.history;
        let (mut former, mut served) = (past.gone.clone(), HashMap::<_, Vec<_>>::new());
        for tool in previous.all() {
            for key in keys_of(tool) {
                former.entry(key.clone()).or_default().push(Terms::of(tool));
                served.entry(key).or_default().push(tool);
            }
        }
        let present: HashSet<_> = tools.iter().flat_map(keys_of).collect();
        let mut by_api = HashMap::<_, Precedents<'_>>::new();
        for (key, all) in &former {
            let precedents = by_api.entry(key.0.as_deref()).or_default();
            for terms in all {
                if !precedents.open.contains(&(terms.effect, &terms.demands)) {
                    precedents.open.push((terms.effect, &terms.demands));
                }
                let is_known =
                    |other: &&Terms| other.method == terms.method && other.is_as_guarded_as(terms);
                if !present.contains(key) && !precedents.gone.iter().any(is_known) {
                    precedents.gone.push(terms);
                }
            }
        }
        let linked: HashSet<_> = previous
            .all()
            .flat_map(Tool::links)
            .flat_map(keys_of)
            .collect();
        let has_room = past.gone.len() + past.withheld.len() < MOST_REMEMBERED;
        let is_looser = |tool: &mut Tool| {
            // The first document of an API has none before it, and is checked as at the start.
            let Some(precedents) = by_api.get(&tool.api()) else {
                return false;
            };
            let new = Terms::of(tool);
            let is_new_and_allowed = || {
                let mut keys = tool.links().flat_map(keys_of);
                has_room
                    && keys.all(|key| !past.withheld.contains(&key) || linked.contains(&key))
                    && keys_of(tool).all(|key| !past.withheld.contains(&key))
                    && precedents.allow(&new)
            };
            !match keys_of(tool).find_map(|key| former.get(&key)) {
                // Rules judge a path without the base path, so they cannot tell where another route leads.
                Some(olds) => olds.iter().any(|old| {
                    new.allows_no_more_than(old)
                        && (new.route == old.route || !precedents.has_demands())
                }),
                None => is_new_and_allowed(),
            }
        };
        let held: Vec<_> = tools.extract_if(.., is_looser).collect();
        let mut names: HashSet<_> = tools
            .iter()
            .map(|tool| (tool.kind(), tool.name().to_owned()))
            .collect();
        for tool in &held {
            self.held_back.push(tool.name().to_owned());
            let olds = keys_of(tool)
                .find_map(|key| served.get(&key))
                .into_iter()
                .flatten();
            let olds = olds.filter(|old| {
                old.kind() == tool.kind() && names.insert((old.kind(), old.name().to_owned()))
            });
            tools.extend(olds.map(|old| (*old).clone()));
        }

        let published: HashSet<_> = tools.iter().flat_map(keys_of).collect();
        former.retain(|key, _| !published.contains(key));
        // What has come back is judged by its present terms from now on.
        self.gone = former;
        match has_room {
            true => self.withheld.extend(past.withheld.iter().cloned()),
            false => self.withheld.clone_from(&past.withheld),
        }
    }
}

/// A document that names another origin than before must not take the credentials there.
pub(super) fn moved_origin(previous: &Catalogue, tools: &[Tool]) -> Option<String> {
    fn origin(tool: &Tool) -> Option<(Option<&str>, &str)> {
        let delivery = &tool.plan.request.delivery;
        let origin = delivery.api.as_ref()?.origin_by_document.as_deref()?;
        (delivery.holds_credential() || delivery.destination.sees_credentials())
            .then_some((tool.api(), origin))
    }
    let old: HashSet<_> = previous.all().filter_map(origin).collect();
    let new: HashSet<_> = tools.iter().filter_map(origin).collect();
    old.difference(&new).find_map(|(api, from)| {
        let (_, to) = new.difference(&old).find(|(other, _)| other == api)?;
        let api = api.map(|name| format!("{name}: ")).unwrap_or_default();
        Some(format!(
            "{api}the document now names {to} in place of {from}, and credentials go only to the origin that it named at the start; if the API has moved, set `base_url` or restart"
        ))
    })
}

impl Catalogue {
    /// Logs which tools a reload has added, removed and held back.
    pub(crate) fn log_changes(&self, previous: &Self) {
        for (verb, from, to) in [("added", self, previous), ("removed", previous, self)] {
            let known: HashSet<_> = to.all().map(Tool::name).collect();
            let names: Vec<_> = from
                .all()
                .map(Tool::name)
                .filter(|name| !known.contains(name))
                .collect();
            if !names.is_empty() {
                tracing::info!("{verb} {}", many_and_others(names.iter()));
            }
        }
        if !self.history.held_back.is_empty() {
            tracing::warn!(
                "held back {}, since the new document would let callers do more than before; check it and the rules, and then reload by hand (SIGHUP in the program)",
                many_and_others(self.history.held_back.iter())
            );
        }
    }
}
