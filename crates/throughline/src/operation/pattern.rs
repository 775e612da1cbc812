//! The paths that selections and rules name. A `*` stands for any text within one segment.

use std::{fmt, sync::Arc};

use percent_encoding::percent_decode_str;

use super::{Criterion, Demands, Reading, Route};

/// What [`segments`] makes of a segment that is one parameter, whatever its name.
const PARAMETER: &str = "{}";

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PathPattern(String);

impl PathPattern {
    pub(crate) fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub(super) fn is_at_or_above(&self, path: &str, reading: Reading) -> bool {
        let rest = path.strip_prefix(self.0.trim_end_matches('/'));
        rest.is_some_and(|rest| {
            rest.is_empty() || rest.starts_with(['/', '?', '#']) || rest.starts_with("{?")
        }) || self.compare(path, reading).is_some()
    }

    pub(super) fn is_at(&self, path: &str, reading: Reading) -> bool {
        self.0 == path || self.compare(path, reading) == Some(0)
    }

    /// How many segments the path has beyond this one, if it begins with it.
    fn compare(&self, path: &str, reading: Reading) -> Option<usize> {
        // A query tells apart the operations of one path, so a pattern with one is taken as written.
        if self.0.contains(['?', '#']) || (reading == Reading::AsWritten && !self.0.contains('*')) {
            return None;
        }
        let [own, path] = [&*self.0, path].map(|text| match reading {
            Reading::AsWritten => text.split_terminator('/').map(String::from).collect(),
            Reading::AnySpelling => segments(text),
        });
        // A pattern may mark a parameter as its document does, as in `/notes/:id`.
        let is_start = own.iter().zip(&path).all(|(own, segment)| {
            fits(own, segment) || (segment == PARAMETER && own.starts_with([':', '<']))
        });
        path.len().checked_sub(own.len()).filter(|_| is_start)
    }
}

impl fmt::Display for PathPattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Whether the text is the pattern, in which each `*` stands for any text.
pub(super) fn fits(pattern: &str, text: &str) -> bool {
    let Some((first, others)) = pattern.split_once('*') else {
        return pattern == text;
    };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let inside = text
        .strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last));
    let find_each = |inside| {
        (middle.split('*')).try_fold(inside, |rest: &str, piece| Some(rest.split_once(piece)?.1))
    };
    inside.and_then(find_each).is_some()
}

/// A path as the most forgiving server reads it.
fn segments(path: &str) -> Vec<String> {
    let path = path.split("{?").next().unwrap_or(path);
    let path = path.split(['?', '#']).next().unwrap_or(path);
    let path = percent_decode_str(path).decode_utf8_lossy().to_lowercase();
    let mut segments = Vec::new();
    for segment in path.split(['/', '\\']) {
        match segment.split(';').next().unwrap_or(segment).trim() {
            "" | "." => {}
            ".." => drop(segments.pop()),
            name if name.starts_with('{') && name.find('}') == Some(name.len() - 1) => {
                segments.push(PARAMETER.into());
            }
            name => segments.push(name.to_owned()),
        }
    }
    segments
}

/// A path that a rule or an exclusion names, and into which a tool's path values could lead it, as
/// `admin` leads `/{id}/users` into `/admin`.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Fence {
    /// With the API's base path.
    segments: Vec<String>,
    /// What lets a caller through. Without it, nothing does.
    pub(crate) demands: Option<Arc<Demands>>,
}

impl Fence {
    /// The fences that a route needs against the paths among these criteria. `listed_path` is the route
    /// without the base path.
    pub(crate) fn around(
        criteria: &[Criterion],
        route: &Route,
        listed_path: &str,
        demands: Option<&Arc<Demands>>,
    ) -> Vec<Self> {
        let fence = |criterion: &Criterion| {
            let Criterion::Path(PathPattern(text)) = criterion else {
                return None;
            };
            let own = segments(&route.template);
            let first_value = own.iter().position(|segment| segment.contains('{'))?;
            let base = &own[..own.len().saturating_sub(segments(listed_path).len())];
            let any_value = |segment: String| {
                if segment == PARAMETER {
                    "*".into()
                } else {
                    segment
                }
            };
            let fence = Self {
                segments: [
                    base.to_vec(),
                    segments(text).into_iter().map(any_value).collect(),
                ]
                .concat(),
                demands: demands.cloned(),
            };
            // If the route fits whatever its values are, then it is not they that lead there.
            let depends_on_values = !text.contains(['?', '#']) && !fence.holds(&own);
            let may_be_reached = fence.begins_like(&own[..first_value]);
            (depends_on_values && may_be_reached).then_some(fence)
        };
        criteria.iter().filter_map(fence).collect()
    }

    /// Those that a request for this path would cross.
    pub(crate) fn crossed<'a>(
        fences: &'a [Self],
        path: &str,
    ) -> impl Iterator<Item = &'a Self> + use<'a> {
        let path = segments(path);
        fences.iter().filter(move |fence| fence.holds(&path))
    }

    fn holds(&self, path: &[String]) -> bool {
        path.len() >= self.segments.len() && self.begins_like(path)
    }

    fn begins_like(&self, path: &[String]) -> bool {
        (self.segments.iter().zip(path)).all(|(own, segment)| fits(own, segment))
    }
}
