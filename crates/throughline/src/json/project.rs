//! Copies a JSON text without some of its fields, in one pass that builds nothing for those. `keep`,
//! `drop` and `_fields` differ only in which fields they choose.

use std::borrow::Cow;

use super::{
    Path, Paths, Start, Type, are_alike, quote,
    scan::{DEEPEST, Scanner},
    string,
};

/// What becomes of one field.
enum Choice<Place> {
    Leave,
    Take,
    /// The choice goes on among the fields inside it.
    Enter(Place),
}

trait Chooser {
    /// Where in the paths the copy is.
    type Place;

    fn field(&mut self, place: &Self::Place, key: &str) -> Choice<Self::Place>;

    /// What is written for a value that was entered and has no fields, if anything is.
    fn plain<'t>(
        &mut self,
        place: &Self::Place,
        value: &'t str,
        depth: usize,
    ) -> Option<Cow<'t, str>>;
}

/// Gives nothing unless the text is a JSON object or list.
fn project<C: Chooser>(
    chooser: &mut C,
    text: &str,
    place: &C::Place,
    depth: usize,
) -> Option<String> {
    let mut copy = Copy {
        chooser,
        text,
        out: String::new(),
    };
    Scanner::new(text).whole(|scanner, at| copy.container(scanner, at, place, depth))?;
    Some(copy.out)
}

struct Copy<'a, C> {
    chooser: &'a mut C,
    text: &'a str,
    out: String,
}

impl<C: Chooser> Copy<'_, C> {
    fn container(
        &mut self,
        scanner: &mut Scanner<'_>,
        at: usize,
        place: &C::Place,
        depth: usize,
    ) -> Option<usize> {
        let depth = depth.checked_sub(1)?;
        let is_list = scanner.after(b'[', at).is_some();
        let brackets = if is_list { *b"[]" } else { *b"{}" };
        self.out.push(brackets[0].into());
        let (first, mut is_empty) = (self.out.len(), true);
        let end = scanner.list(at, brackets, |scanner, start| {
            is_empty = false;
            if is_list {
                return self.enter(scanner, start..start, place, depth, first);
            }
            let key_end = scanner.string(start)?;
            let value = scanner.after_colon(key_end)?;
            match self.chooser.field(place, &scanner.content(start..key_end)?) {
                Choice::Leave => scanner.value(value, depth),
                Choice::Enter(inner) => self.enter(scanner, start..value, &inner, depth, first),
                Choice::Take => {
                    let end = scanner.value(value, depth)?;
                    self.add(first, self.text.get(start..end)?);
                    Some(end)
                }
            }
        })?;
        // An empty list has no fields for the same reason as a null has none.
        if is_list && is_empty {
            self.chooser.plain(place, "null", depth);
        }
        self.out.push(brackets[1].into());
        Some(end)
    }

    /// Copies the value that follows `key`, which is an empty range in a list.
    fn enter(
        &mut self,
        scanner: &mut Scanner<'_>,
        key: std::ops::Range<usize>,
        place: &C::Place,
        depth: usize,
        first: usize,
    ) -> Option<usize> {
        let (text, at) = (self.text, key.end);
        if let Some(b'{' | b'[') = text.as_bytes().get(at) {
            self.add(first, text.get(key)?);
            return self.container(scanner, at, place, depth);
        }
        let end = scanner.value(at, depth)?;
        if let Some(value) = self.chooser.plain(place, text.get(at..end)?, depth) {
            self.add(first, text.get(key)?);
            self.out.push_str(&value);
        }
        Some(end)
    }

    /// `first` is where the contents of the enclosing object or list begin.
    fn add(&mut self, first: usize, text: &str) {
        self.out.extend((self.out.len() > first).then_some(','));
        self.out.push_str(text);
    }
}

/// Keeps the fields at some paths, and remembers which of them the texts had.
pub(crate) struct Keeper<'a> {
    /// The first is the root.
    nodes: Vec<Kept<'a>>,
    /// A whole path led to a value.
    pub(crate) has_match: bool,
    /// A path led to a null or an empty list where its values would be.
    pub(crate) has_met_nothing: bool,
    pub(crate) has_removed: bool,
}

#[derive(Default)]
struct Kept<'a> {
    /// In order of name, each with the position of its node.
    fields: Vec<(&'a str, usize)>,
    is_found: bool,
}

impl<'a> Keeper<'a> {
    pub(crate) fn new(paths: &'a Paths) -> Self {
        fn add<'a>(paths: &'a Paths, nodes: &mut Vec<Kept<'a>>) -> usize {
            let position = nodes.len();
            nodes.push(Kept::default());
            let fields = paths.0.iter().map(|(key, rest)| (&**key, add(rest, nodes)));
            nodes[position].fields = fields.collect();
            position
        }
        let mut nodes = Vec::new();
        add(paths, &mut nodes);
        Self {
            nodes,
            has_match: false,
            has_met_nothing: false,
            has_removed: false,
        }
    }

    /// Gives nothing unless the text is a JSON object or list.
    pub(crate) fn apply(&mut self, text: &str) -> Option<String> {
        project(self, text, &0, DEEPEST)
    }

    /// Each path up to its first key that no text had.
    pub(crate) fn misses(&self) -> Vec<Vec<&'a str>> {
        let (mut misses, mut pending) = (Vec::new(), vec![(Vec::new(), 0)]);
        while let Some((path, position)) = pending.pop() {
            let node: &Kept<'a> = &self.nodes[position];
            if !node.is_found && position != 0 {
                misses.push(path);
                continue;
            }
            let fields = node.fields.iter().rev();
            pending.extend(fields.map(|&(key, inner)| ([&path[..], &[key]].concat(), inner)));
        }
        misses
    }

    fn child(&self, parent: usize, key: &str) -> Option<usize> {
        let fields = &self.nodes[parent].fields;
        let index = fields.binary_search_by_key(&key, |(name, _)| name).ok()?;
        Some(fields[index].1)
    }

    /// A key with dots, such as `@odata.count`, is written as several steps of a path.
    #[cold]
    fn dotted_child(&mut self, parent: usize, key: &str) -> Option<usize> {
        let last = (key.split('.')).try_fold(parent, |at, step| self.child(at, step))?;
        key.split('.').try_fold(parent, |at, step| {
            let next = self.child(at, step)?;
            self.nodes[next].is_found = true;
            Some(next)
        });
        Some(last)
    }
}

impl Chooser for Keeper<'_> {
    type Place = usize;

    fn field(&mut self, &parent: &usize, key: &str) -> Choice<usize> {
        let child = match self.child(parent, key) {
            None if key.as_bytes().contains(&b'.') => self.dotted_child(parent, key),
            child => child,
        };
        let Some(position) = child else {
            self.has_removed = true;
            return Choice::Leave;
        };
        self.nodes[position].is_found = true;
        if !self.nodes[position].fields.is_empty() {
            return Choice::Enter(position);
        }
        self.has_match = true;
        Choice::Take
    }

    /// The path expects fields here, and a string could hold the whole record.
    fn plain<'t>(&mut self, _: &usize, value: &'t str, _: usize) -> Option<Cow<'t, str>> {
        let is_null = value == "null";
        self.has_met_nothing |= is_null;
        self.has_removed |= !is_null;
        is_null.then_some(value.into())
    }
}

/// Paths to drop. Each is looked for at any depth unless it begins with `$.`, and in any spelling.
#[derive(Clone, Debug, Default)]
pub(crate) struct Dropped(pub(crate) Vec<Path>);

/// The paths whose first keys lead to a place: the position of each, and how many of its keys are used up.
type Begun = Vec<(usize, usize)>;

impl Dropped {
    pub(crate) fn parse(texts: &[String]) -> Result<Self, String> {
        let paths = texts.iter().map(|text| Path::to_drop(text));
        paths.collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives nothing unless the text is JSON. A string for which `is_withheld` holds is replaced.
    pub(crate) fn apply(
        &self,
        text: &str,
        is_withheld: Option<&dyn Fn(&str) -> bool>,
    ) -> Option<String> {
        let mut dropper = Dropper {
            dropped: self,
            is_withheld,
            removed: 0,
        };
        let text = text.trim_ascii();
        match Type::of(text) {
            Type::Object | Type::Array => project(&mut dropper, text, &self.at_root(), DEEPEST),
            _ => Some(
                dropper
                    .plain(&self.at_root(), super::trimmed(text)?, DEEPEST)?
                    .into_owned(),
            ),
        }
    }

    pub(crate) fn drops(&self, path: &[&str]) -> bool {
        let mut steps = path.iter();
        (steps.try_fold(self.at_root(), |begun, key| self.after(&begun, key))).is_none()
    }

    fn at_root(&self) -> Begun {
        let rooted = (0..self.0.len()).filter(|&position| self.0[position].start == Start::Root);
        rooted.map(|position| (position, 0)).collect()
    }

    /// Gives nothing if the field is dropped.
    #[inline]
    fn after(&self, begun: &Begun, key: &str) -> Option<Begun> {
        let mut next = self.after_step(begun, key)?;
        if key.bytes().any(|byte| byte == b'.') {
            let mut steps = key.split('.');
            next.extend(
                steps.try_fold(begun.clone(), |begun, step| self.after_step(&begun, step))?,
            );
            next.sort_unstable();
            next.dedup();
        }
        Some(next)
    }

    #[inline(always)]
    fn after_step(&self, begun: &Begun, key: &str) -> Option<Begun> {
        let mut next = Begun::new();
        let mut step = |position: usize, used: usize| {
            let keys = &self.0[position].keys;
            if are_alike(&keys[used], key) {
                next.push(Some((position, used + 1)).filter(|_| used + 1 < keys.len())?);
            }
            Some(())
        };
        for (position, path) in self.0.iter().enumerate() {
            if path.start != Start::Root {
                step(position, 0)?;
            }
        }
        begun
            .iter()
            .try_for_each(|&(position, used)| step(position, used))?;
        Some(next)
    }
}

struct Dropper<'a> {
    dropped: &'a Dropped,
    is_withheld: Option<&'a dyn Fn(&str) -> bool>,
    removed: usize,
}

impl Chooser for Dropper<'_> {
    type Place = Begun;

    fn field(&mut self, begun: &Begun, key: &str) -> Choice<Begun> {
        let next = self.dropped.after(begun, key);
        self.removed += usize::from(next.is_none());
        next.map_or(Choice::Leave, Choice::Enter)
    }

    fn plain<'t>(&mut self, begun: &Begun, value: &'t str, depth: usize) -> Option<Cow<'t, str>> {
        let may_hold_fields = match value.as_bytes() {
            [b'"', ..] if self.is_withheld.is_some() => value.contains(['{', '=', '<', '\\']),
            // JSON text begins with a bracket or with white space, and either may be escaped.
            bytes => matches!(bytes, [b'"', b'{' | b'[' | b' ' | b'\\', ..]),
        };
        if !may_hold_fields {
            return Some(value.into());
        }
        let (content, before) = (string(value), self.removed);
        let Some(content) = content.filter(|content| {
            !self
                .is_withheld
                .is_some_and(|is_withheld| is_withheld(content))
        }) else {
            return Some(r#""(not shown)""#.into());
        };
        // Queues, logs and webhooks keep a record as JSON text in a string.
        Some(match project(self, &content, begun, depth) {
            Some(inner) if self.removed > before => quote(&inner).into(),
            _ => value.into(),
        })
    }
}
