//! Builds a file's value from JSON or YAML, and notes what a plain value would lose.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    fmt,
    ops::Range,
};

use serde::{
    Deserialize, Deserializer,
    de::{Error, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Map, Value};
use serde_saphyr::Spanned;

/// The extension in which a document gives options.
pub(super) const KEY: &str = "x-mcp";

/// The parser puts this text in place of an `x-mcp` in which a key is given twice.
pub(super) const AMBIGUOUS: &str = "a key is given twice; remove one";

const MOST_WARNINGS: usize = 20;

/// When an application turns on serde_json's `arbitrary_precision`, a fraction arrives as a map
/// with this one key.
const NUMBER_KEY: &str = "$serde_json::private::Number";

/// A parsed file. Its value must not be changed, because the parts of it are identified by their addresses
/// in memory.
#[derive(Default)]
pub(super) struct Parsed {
    pub(super) value: Value,
    /// The YAML scalars whose value prints differently from how they were written, such as `1.10`.
    pub(super) spellings: HashMap<usize, String>,
    /// The values that an overlay has put there, which are the operator's words and not the document's.
    pub(super) of_operator: HashSet<usize>,
    /// Each warning, with a JSON pointer to the value that it is about.
    pub(super) warnings: Vec<(String, &'static str)>,
    /// The keys of `paths` that occur more than once.
    pub(super) repeated_paths: Vec<String>,
}

impl Parsed {
    /// How a number or boolean of this file was written, if that is not how it prints.
    pub(super) fn spelling(&self, value: &Value) -> Option<&str> {
        self.spellings.get(&address(value)).map(String::as_str)
    }

    fn take_notes(&mut self, value: &Value, notes: &Defects, text: &str, keys: &mut Vec<String>) {
        let spelling = notes.span.clone().and_then(|span| text.get(span));
        let printed = spelling.map(|_| value.to_string());
        if let Some(spelling) = spelling.filter(|_| spelling != printed.as_deref()) {
            self.spellings.insert(address(value), spelling.to_owned());
        }
        if let Some(warning) = notes.warning
            && self.warnings.len() < MOST_WARNINGS
        {
            let pointer = keys.iter().map(|key| format!("/{}", escape(key)));
            self.warnings.push((pointer.collect(), warning));
        }
        if let ([paths, path], Some(REPEATED)) = (&keys[..], notes.warning)
            && paths == "paths"
        {
            self.repeated_paths.push(path.clone());
        }
        for (key, notes) in &notes.inside {
            let element = || value.get(key.parse::<usize>().ok()?);
            if let Some(inner) = value.get(key).or_else(element) {
                keys.push(key.clone());
                self.take_notes(inner, notes, text, keys);
                keys.pop();
            }
        }
    }
}

/// The address of a value in memory, which identifies it for as long as it does not move.
pub(super) fn address(value: &Value) -> usize {
    std::ptr::from_ref(value).addr()
}

/// A key as one step of a JSON pointer.
pub(super) fn escape(key: &str) -> String {
    key.replace('~', "~0").replace('/', "~1")
}

const REPEATED: &str = "this key is given twice, and only the last value is read; remove one";
const ROUNDED: &str = "this integer does not fit in 64 bits, so as a number it is rounded";

/// What was noticed about one value, and about the values inside it by key or index.
#[derive(Default)]
struct Defects {
    warning: Option<&'static str>,
    /// Where a YAML number or boolean stands in the text.
    span: Option<Range<usize>>,
    inside: BTreeMap<String, Defects>,
}

impl Defects {
    fn has_repeat(&self) -> bool {
        self.warning == Some(REPEATED) || self.inside.values().any(Self::has_repeat)
    }
}

/// A value while it is being deserialized. Only YAML's parser can say where a value was written.
#[derive(Default)]
pub(super) struct Tree<const IS_YAML: bool> {
    value: Value,
    notes: Option<Box<Defects>>,
}

impl<const IS_YAML: bool> Tree<IS_YAML> {
    /// `text` is what the tree was parsed from.
    pub(super) fn finish(self, text: &str) -> Parsed {
        let mut parsed = Parsed::default();
        if let Some(notes) = &self.notes {
            parsed.take_notes(&self.value, notes, text, &mut Vec::new());
        }
        // Only the root moves. What it holds is on the heap, and keeps its address.
        parsed.value = self.value;
        parsed
    }

    fn of(value: impl Into<Value>) -> Self {
        Self {
            value: value.into(),
            notes: None,
        }
    }

    fn rounded(number: f64) -> Self {
        let mut tree = Self::of(number);
        tree.notes().warning = Some(ROUNDED);
        tree
    }

    fn located(spanned: Spanned<Self>) -> Self {
        let (mut tree, span) = (spanned.value, spanned.defined.span());
        if matches!(tree.value, Value::Number(_) | Value::Bool(_))
            && let (Some(start), Some(length)) = (span.byte_offset(), span.byte_len())
        {
            tree.notes().span = Some(start as usize..(start + length) as usize);
        }
        tree
    }

    fn notes(&mut self) -> &mut Defects {
        self.notes.get_or_insert_default()
    }
}

impl<'de, const IS_YAML: bool> Deserialize<'de> for Tree<IS_YAML> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de, const IS_YAML: bool> Visitor<'de> for Tree<IS_YAML> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_bool<E: Error>(self, value: bool) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_i64<E: Error>(self, value: i64) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_u64<E: Error>(self, value: u64) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_i128<E: Error>(self, value: i128) -> Result<Self, E> {
        Ok(Self::rounded(value as f64))
    }

    fn visit_u128<E: Error>(self, value: u128) -> Result<Self, E> {
        Ok(Self::rounded(value as f64))
    }

    fn visit_f64<E: Error>(self, value: f64) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_str<E: Error>(self, value: &str) -> Result<Self, E> {
        Ok(Self::of(value))
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = match IS_YAML {
            true => access.next_element()?.map(Self::located),
            false => access.next_element::<Self>()?,
        } {
            if let Some(notes) = element.notes {
                let index = elements.len().to_string();
                self.notes().inside.insert(index, *notes);
            }
            elements.push(element.value);
        }
        elements.shrink_to_fit();
        self.value = elements.into();
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut access: A) -> Result<Self, A::Error> {
        let mut members = Map::new();
        while let Some(key) = access.next_key::<String>()? {
            let mut member = match IS_YAML {
                true => Self::located(access.next_value()?),
                false => access.next_value::<Self>()?,
            };
            if key == NUMBER_KEY
                && let Some(Ok(number)) = member.value.as_str().map(str::parse)
            {
                member.value = Value::Number(number);
                return Ok(member);
            }
            if let Some(earlier) = members.get(&key) {
                if *earlier == member.value {
                    continue;
                }
                member.notes().warning = Some(REPEATED);
            }
            // Either value of a repeated key could be the one that hides an argument or the tool.
            if key == KEY && member.notes.as_deref().is_some_and(Defects::has_repeat) {
                member.value = AMBIGUOUS.into();
            }
            if let Some(notes) = member.notes {
                self.notes().inside.insert(key.clone(), *notes);
            }
            members.insert(key, member.value);
        }
        self.value = members.into();
        Ok(self)
    }
}
