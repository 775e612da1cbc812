//! Keeps path arguments from steering a call to another operation.
//!
//! We do not know how a remote server routes, so a path is compared in each way that servers read
//! one: without regard to case, and both with and without `%2F` as a separator.

use std::{collections::HashMap, sync::Arc};

use http::Method;
use percent_encoding::percent_decode_str;

use crate::operation::{Piece, Pin, Route};

/// Stands for a parameter in a template. A template can so be compared with another, as if it were
/// a path.
const ANY: char = '\0';

/// A path or a template, as decoded segments in lower case.
#[derive(Debug, PartialEq)]
struct Segments(Vec<String>);

impl Segments {
    fn of_pieces(pieces: &[Piece]) -> Self {
        let text = pieces.iter().map(|piece| match piece {
            Piece::Literal(text) => text.clone(),
            Piece::Parameter { .. } => ANY.to_string(),
        });
        Self::split_then_decoded(&text.collect::<String>())
    }

    fn split_then_decoded(path: &str) -> Self {
        let segments = path.split('/').filter(|segment| !segment.is_empty());
        Self(segments.map(decoded).collect())
    }

    fn decoded_then_split(path: &str) -> Self {
        let path = decoded(path);
        let segments = path
            .split(['/', '\\'])
            .filter(|segment| !segment.is_empty());
        Self(segments.map(String::from).collect())
    }

    /// Whether this template matches the path. With `is_open`, a parameter at the end of the
    /// template takes any number of segments.
    fn matches(&self, path: &Self, is_open: bool) -> bool {
        let is_open = is_open && self.0.last().is_some_and(|last| last.ends_with(ANY));
        (self.0.len() == path.0.len() || is_open && self.0.len() < path.0.len())
            && std::iter::zip(&self.0, &path.0).all(|(pattern, text)| fits(pattern, text))
    }
}

/// The template of another operation, which a call must not reach.
struct Other {
    /// `None` if it could not be read. It then counts as any method.
    method: Option<Method>,
    segments: Segments,
    /// The index of the first segment that has a catch-all parameter.
    catch_all: Option<usize>,
}

impl Other {
    fn new(method: Option<Method>, route: &Route) -> Self {
        let catch_all = route
            .pieces
            .iter()
            .position(is_catch_all)
            .map(|position| Segments::of_pieces(&route.pieces[..=position]).0.len() - 1);
        Self {
            method,
            segments: Segments::of_pieces(&route.pieces),
            catch_all,
        }
    }

    fn matches(&self, path: &Segments, is_open: bool) -> bool {
        let Some(first) = self.catch_all.filter(|first| *first < path.0.len()) else {
            return self.segments.matches(path, is_open);
        };
        // From the catch-all onwards, a parameter may take slashes too.
        let (start, rest) = self.segments.0.split_at(first);
        std::iter::zip(start, &path.0).all(|(pattern, text)| fits(pattern, text))
            && fits(&rest.join("/"), &path.0[first..].join("/"))
    }
}

fn is_catch_all(piece: &Piece) -> bool {
    matches!(
        piece,
        Piece::Parameter {
            is_catch_all: true,
            ..
        }
    )
}

fn decoded(text: &str) -> String {
    percent_decode_str(text).decode_utf8_lossy().to_lowercase()
}

/// Whether one segment fits a pattern, in which each parameter takes at least one character.
fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once(ANY) else {
        return pattern == text;
    };
    let (middle, last) = match others.rsplit_once(ANY) {
        Some((middle, last)) => (Some(middle), last),
        None => (None, others),
    };
    let inside = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let mut literals = middle.into_iter().flat_map(|middle| middle.split(ANY));
    let rest = inside.and_then(|inside| {
        literals.try_fold(inside, |rest, literal| {
            let after_one = &rest[rest.chars().next()?.len_utf8()..];
            Some(after_one.split_once(literal)?.1)
        })
    });
    rest.is_some_and(|rest| !rest.is_empty())
}

/// The method and route of every operation of a document, published or not. They form a tree of
/// segments, whose root comes first, so that a call is compared only with the few that begin like it.
pub(super) struct Routes(Vec<Branch>);

#[derive(Default)]
struct Branch {
    /// The routes that end here, or go on with a catch-all.
    routes: Vec<Other>,
    by_text: HashMap<String, usize>,
    /// Where all segments that have a parameter lead.
    by_parameter: Option<usize>,
}

impl Routes {
    pub(super) fn new(routes: impl IntoIterator<Item = (Option<Method>, Route)>) -> Arc<Self> {
        let mut branches = vec![Branch::default()];
        for (method, route) in routes {
            let (other, mut at) = (Other::new(method, &route), 0);
            for segment in (other.segments.0.iter()).take(other.catch_all.unwrap_or(usize::MAX)) {
                let (new, branch) = (branches.len(), &mut branches[at]);
                at = match segment.contains(ANY) {
                    true => *branch.by_parameter.get_or_insert(new),
                    false => *branch.by_text.entry(segment.clone()).or_insert(new),
                };
                if at == new {
                    branches.push(Branch::default());
                }
            }
            branches[at].routes.push(other);
        }
        Arc::new(Self(branches))
    }

    /// Every route that matches the path or a start of it, and perhaps a few more.
    fn along<'a>(&'a self, path: &'a Segments) -> impl Iterator<Item = &'a Other> {
        let mut waiting = vec![(0, 0)];
        std::iter::from_fn(move || {
            let (at, depth): (usize, usize) = waiting.pop()?;
            let branch = &self.0[at];
            if let Some(segment) = path.0.get(depth) {
                let next = branch
                    .by_text
                    .get(segment)
                    .into_iter()
                    .chain(&branch.by_parameter);
                waiting.extend(next.map(|&next| (next, depth + 1)));
            }
            Some(&branch.routes)
        })
        .flatten()
    }

    pub(super) fn pin(self: &Arc<Self>, method: &Method, route: &Route) -> Pin {
        let (routes, method, own) = (
            self.clone(),
            method.clone(),
            Segments::of_pieces(&route.pieces),
        );
        let has_parameters = route.parameters().next().is_some();
        Pin::Custom(Arc::new(move |path, matched| {
            !has_parameters
                || routes.leads_only_to(&own, &method, path)
                    && matched.is_none_or(|template| serves(template, &own))
        }))
    }

    fn leads_only_to(&self, own: &Segments, method: &Method, path: &str) -> bool {
        let strict = Segments::split_then_decoded(path);
        // With no escape and no backslash, both readings are the same.
        let other_reading = path
            .contains(['%', '\\'])
            .then(|| Segments::decoded_then_split(path));
        let loose = other_reading.as_ref().unwrap_or(&strict);
        let has_dots = loose
            .0
            .iter()
            .any(|segment| matches!(&**segment, "." | ".."));
        if has_dots || loose.0.len() < own.0.len() {
            return false;
        }
        // Many servers answer HEAD with their GET handler.
        let shares_method =
            |other: &Method| other == method || (method == Method::HEAD && other == Method::GET);
        // If another route matches whatever the arguments are, then the arguments did not steer the
        // call there, and the call is allowed.
        let is_captured = |path, is_open| {
            self.along(path).any(|other| {
                other.method.as_ref().is_none_or(shares_method)
                    && other.matches(path, is_open)
                    && !other.matches(own, is_open)
            })
        };
        let has_separators = *loose != strict || strict.0.len() > own.0.len();
        !(is_captured(&strict, false)
            || has_separators && (is_captured(loose, false) || is_captured(loose, true)))
    }
}

/// Whether the route that the application's router chose matches the operation's path for all
/// values of its parameters, and not only for those of this call.
fn serves(template: &str, own: &Segments) -> bool {
    let route = Route::parse(template);
    Segments::of_pieces(&route.pieces).matches(own, route.pieces.iter().any(is_catch_all))
}
