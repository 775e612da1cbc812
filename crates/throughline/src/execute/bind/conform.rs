//! Brings an argument into the form that its schema asks for. A number or an object that the client
//! sent as a string is unquoted, read-only fields are removed, and a key that the schema does not
//! advertise is refused where it could do harm.
//!
//! The value is read once and written once, so the work is linear in its size.

use std::{borrow::Cow, rc::Rc};

use super::{free_keys, hidden, label, misfit::Misfit};
use crate::{
    json::{self, Node, Tree, Type},
    operation::Encoding,
    plan::{BodyPlan, Field, RequestPlan},
    schema::{PlaceCache, PlaceRules, Types, marks, reachable},
};

/// Rewriting an argument may write or decode this many times the size of an argument, and `SLACK` bytes more.
const MOST_GROWTH: usize = 4;
const SLACK: usize = 64 << 10;
const MOST_OMITTED: usize = 50;

pub(super) fn argument<'a, 't>(
    plan: &'a RequestPlan,
    field: &'a Field,
    text: &'t str,
    places: &mut PlaceCache<'a>,
    depth: usize,
    omitted: &mut Vec<String>,
) -> Result<Cow<'t, str>, String> {
    let conformed = match Type::of(text) {
        Type::Null | Type::Boolean => Ok(text.into()),
        Type::Number if is_integer_only(field.types) => {
            Ok(json::as_integer(text).unwrap_or(text.into()))
        }
        Type::Number => Ok(text.into()),
        Type::String if field.types.has(Types::STRING) => Ok(text.into()),
        // Outside JSON, the application could not see that the type is wrong. It would read the
        // elements or members as another value, or as other parameters.
        Type::Array | Type::Object if !allows(field.types, text) && is_spelled_out(plan, field) => {
            Err(mismatch(field.types))
        }
        Type::String | Type::Array | Type::Object => {
            let is_merge_patch = plan.body.as_ref().is_some_and(|body| body.is_merge_patch);
            let rules = Rules {
                is_strict: is_strict(plan, field),
                is_merge_patch: is_merge_patch && field.is_in_body(),
                is_constant: false,
                has_rust_types: plan.has_rust_types,
            };
            whole(field, text, places, rules, depth, omitted).and_then(|text| {
                free_keys::check(plan, field, &text, places)?;
                Ok(text)
            })
        }
    };
    conformed.map_err(|fault| fault.of(field))
}

/// A constant is sent as it is written, so it must be of the field's type already.
pub(super) fn constant(
    plan: &RequestPlan,
    field: &Field,
    text: &str,
    depth: usize,
) -> Result<(), String> {
    if !allows(field.types, text) && Type::of(text) != Type::Null {
        return Err(mismatch(field.types).of(field));
    }
    let mut places = PlaceCache::new(&plan.definitions, text.len());
    let rules = Rules {
        is_constant: true,
        ..Rules::default()
    };
    whole(field, text, &mut places, rules, depth, &mut Vec::new())
        .map(drop)
        .map_err(|fault| fault.of(field))
}

/// Models fill the arguments that they do not need with `""`. Where the schema allows no string,
/// that can only mean that the value is absent.
pub(super) fn is_blank(text: &str, types: Types) -> bool {
    text == r#""""# && !types.has(Types::STRING)
}

/// Whether the field is written as plain text and not as JSON.
fn is_spelled_out(plan: &RequestPlan, field: &Field) -> bool {
    let is_form = |body: &BodyPlan| matches!(body.encoding, Encoding::Form(_));
    !field.is_in_body() || plan.body.as_ref().is_some_and(is_form)
}

/// Whether there is a hidden field to protect, so that only advertised keys are accepted.
fn is_strict(plan: &RequestPlan, field: &Field) -> bool {
    if field.is_in_body() {
        return plan.body.as_ref().is_some_and(|body| body.is_strict);
    }
    let inside = reachable(&field.schema, &plan.definitions);
    inside.into_iter().any(marks::is_ignored)
}

#[derive(Clone, Copy, Default)]
struct Rules {
    /// There is a hidden field to protect, so only advertised keys are accepted.
    is_strict: bool,
    /// The value is part of a merge patch, in which null removes a member.
    is_merge_patch: bool,
    /// The author gave the value. It is sent as it is written, so nothing can be removed from it.
    is_constant: bool,
    /// A struct may have a field that its schema skips, so only advertised keys are accepted.
    has_rust_types: bool,
}

fn whole<'a, 't>(
    field: &'a Field,
    text: &'t str,
    places: &mut PlaceCache<'a>,
    rules: Rules,
    depth: usize,
    omitted: &mut Vec<String>,
) -> Result<Cow<'t, str>, Misfit> {
    let place = places.root(&field.schema)?;
    if place.is_opaque && !rules.is_strict && matches!(Type::of(text), Type::Array | Type::Object) {
        return Ok(text.into());
    }
    let room = text.len() * MOST_GROWTH + SLACK;
    let mut writer = Writer {
        places,
        out: String::with_capacity(text.len()),
        rules,
        is_ambiguous: false,
        omitted: Vec::new(),
        longest_output: room,
        decoding_left: room,
    };
    writer.text(text, &Expected { place, wider: None }, depth)?;
    let inner = writer.omitted.iter();
    omitted.extend(inner.map(|path| format!("{}.{path}", label(field))));
    let Writer {
        out, is_ambiguous, ..
    } = writer;
    if rules.is_strict && is_ambiguous {
        hidden::check(&out, &field.schema, places)?;
    }
    Ok(out.into())
}

fn allows(types: Types, text: &str) -> bool {
    types.has(match Type::of(text) {
        Type::Null => Types::NULL,
        Type::Boolean => Types::BOOLEAN,
        Type::Number if json::Integer::of(text).is_some() => Types::INTEGER,
        Type::Number => Types::NUMBER,
        Type::String => Types::STRING,
        Type::Array => Types::ARRAY,
        Type::Object => Types::OBJECT,
    })
}

fn is_integer_only(types: Types) -> bool {
    types.has(Types::INTEGER) && !types.has(Types::NUMBER)
}

fn is_plain_integer(number: &str) -> bool {
    !number
        .bytes()
        .any(|byte| matches!(byte, b'.' | b'e' | b'E'))
}

fn mismatch(types: Types) -> Misfit {
    match types.without_null() {
        Types::NONE => Misfit::new("takes no value"),
        types => Misfit::new(format!("must be of type {types}")),
    }
}

/// What the schema says about one value.
struct Expected<'a> {
    place: Rc<PlaceRules<'a>>,
    /// If a tag has narrowed `place` to one variant of a union, this is the same place in all the
    /// variants. The portable schema lists their keys together, so any of them is advertised.
    wider: Option<Rc<PlaceRules<'a>>>,
}

struct Writer<'p, 'a> {
    places: &'p mut PlaceCache<'a>,
    out: String,
    rules: Rules,
    /// Some part of the value can be read in more than one way, so [`hidden::check`] has to find
    /// out whether one of them sets a hidden field.
    is_ambiguous: bool,
    /// The paths of the first few members that were left out for being null or blank.
    omitted: Vec<String>,
    longest_output: usize,
    decoding_left: usize,
}

impl<'a> Writer<'_, 'a> {
    fn text(&mut self, text: &str, expected: &Expected<'a>, depth: usize) -> Result<(), Misfit> {
        if !matches!(Type::of(text), Type::Array | Type::Object) {
            return self.scalar(text, expected, depth);
        }
        let tree = Tree::parse(text).ok_or_else(Misfit::not_json)?;
        self.value(tree.root(), expected, depth)
    }

    fn value(
        &mut self,
        node: Node<'_>,
        expected: &Expected<'a>,
        depth: usize,
    ) -> Result<(), Misfit> {
        let place = &expected.place;
        match node.kind() {
            // serde can read a struct from an array of its fields, which would include hidden ones.
            Type::Array
                if !place.types.has(Types::ARRAY)
                    && (self.rules.is_strict
                        || (self.rules.has_rust_types && !place.is_opaque)) =>
            {
                Err(hidden::positional_form())
            }
            Type::Array | Type::Object if place.is_opaque && !self.rules.is_strict => {
                self.out.push_str(node.text());
                Ok(())
            }
            Type::Array | Type::Object if depth == 0 => Err(Misfit::new("is nested too deeply")),
            Type::Array => {
                // A merge patch replaces an array as a whole, so a null inside one removes nothing.
                let is_merge_patch = std::mem::take(&mut self.rules.is_merge_patch);
                self.array(node, expected, depth - 1)?;
                self.rules.is_merge_patch = is_merge_patch;
                Ok(())
            }
            Type::Object => self.object(node, expected, depth - 1),
            _ => self.scalar(node.text(), expected, depth),
        }
    }

    fn scalar(&mut self, text: &str, expected: &Expected<'a>, depth: usize) -> Result<(), Misfit> {
        let types = expected.place.types;
        match Type::of(text) {
            Type::String if !types.has(Types::STRING) => return self.decode(text, expected, depth),
            Type::Number if is_integer_only(types) && !is_plain_integer(text) => {
                match json::Integer::of(text) {
                    Some(integer) => integer.write(&mut self.out),
                    None => self.out.push_str(text),
                }
            }
            _ => self.out.push_str(text),
        }
        if self.out.len() > self.longest_output {
            return Err(Misfit::new(
                "makes the request too large once exponents are spelled out; write integers in plain digits",
            ));
        }
        Ok(())
    }

    /// Writes the value that a string holds, where the schema allows no string.
    fn decode(&mut self, text: &str, expected: &Expected<'a>, depth: usize) -> Result<(), Misfit> {
        self.decoding_left = self.decoding_left.checked_sub(text.len()).ok_or_else(|| {
            Misfit::new("has too many strings inside strings; send objects and arrays unquoted")
        })?;
        let types = expected.place.types;
        let content = json::string(text).unwrap_or_default();
        let inner = json::trimmed(&content)
            .filter(|inner| Type::of(inner) != Type::Null && allows(types, inner))
            .ok_or_else(|| mismatch(types))?;
        if json::nests_deeper_than(inner, depth) {
            return Err(Misfit::new("is nested too deeply"));
        }
        self.text(inner, expected, depth)
    }

    fn array(
        &mut self,
        node: Node<'_>,
        expected: &Expected<'a>,
        depth: usize,
    ) -> Result<(), Misfit> {
        self.is_ambiguous |= expected.place.most_properties > 0;
        self.out.push('[');
        for (index, element) in node.elements().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            let wider = expected.wider.as_ref();
            let inner = Expected {
                place: self.places.element(&expected.place, index)?,
                wider: (wider.map(|wider| self.places.element(wider, index))).transpose()?,
            };
            self.value(element, &inner, depth)
                .map_err(|fault| fault.at_index(index))?;
        }
        self.out.push(']');
        Ok(())
    }

    fn object(
        &mut self,
        node: Node<'_>,
        expected: &Expected<'a>,
        depth: usize,
    ) -> Result<(), Misfit> {
        let expected = self.chosen_variant(node, expected)?;
        self.out.push('{');
        let start = self.out.len();
        for (quoted, member) in node.members() {
            let key = quoted.string();
            let key = key.ok_or_else(|| Misfit::new("has a key that is not valid Unicode"))?;
            let place = &expected.place;
            let position = place.position(&key);
            if !self.rules.is_constant && position.is_some_and(|at| place.is_read_only(at)) {
                continue;
            }
            let inner = self.member(&expected, &key, position)?;
            let is_absent = |inner: &Expected<'_>| match member.kind() {
                Type::Null => !self.rules.is_merge_patch && !inner.place.types.has(Types::NULL),
                _ => {
                    is_blank(member.text(), inner.place.types)
                        && !self.rules.is_constant
                        && position.is_some_and(|at| !place.is_required(at))
                }
            };
            let before = self.omitted.len();
            if inner.as_ref().is_some_and(is_absent) {
                if before < MOST_OMITTED {
                    self.omitted.push(json::excerpt(&key).to_owned());
                }
                continue;
            }
            if self.out.len() > start {
                self.out.push(',');
            }
            match &key {
                Cow::Borrowed(_) => self.out.push_str(quoted.text()),
                Cow::Owned(unescaped) => self.out.push_str(&json::quote(unescaped)),
            }
            self.out.push(':');
            match inner {
                Some(inner) => {
                    (self.value(member, &inner, depth)).map_err(|fault| fault.under_key(&key))?
                }
                None if self.rules.is_strict
                    || self.rules.has_rust_types
                    || place.has_ignored
                    || (place.is_closed && !self.rules.is_constant) =>
                {
                    return Err(unknown_field(place).under_key(&key));
                }
                None => self.out.push_str(member.text()),
            }
            for path in &mut self.omitted[before..] {
                *path = format!("{}.{path}", json::excerpt(&key));
            }
        }
        self.out.push('}');
        Ok(())
    }

    /// Narrows a union to the variant that the object's tag names. That is needed only where there
    /// is a hidden field, because the variant then decides which keys are safe.
    fn chosen_variant(
        &mut self,
        object: Node<'_>,
        Expected { place, wider }: &Expected<'a>,
    ) -> Result<Expected<'a>, Misfit> {
        let mut chosen = place.clone();
        if self.rules.is_strict {
            if let Some(key) = object.duplicate_key() {
                return Err(Misfit::new("is given twice; give it once").under_key(&key));
            }
            chosen = self.places.narrow(place, object)?;
            self.is_ambiguous |= !chosen.is_unambiguous;
        }
        let unchosen = (chosen.id != place.id).then_some(place);
        Ok(Expected {
            wider: wider.as_ref().or(unchosen).cloned(),
            place: chosen,
        })
    }

    /// What is expected under a key, if the key is advertised. `position` is its index in `outer`.
    fn member(
        &mut self,
        outer: &Expected<'a>,
        key: &str,
        position: Option<usize>,
    ) -> Result<Option<Expected<'a>>, Misfit> {
        let own = self.places.member(&outer.place, position)?;
        let Some(all) = &outer.wider else {
            return Ok(own.map(|place| Expected { place, wider: None }));
        };
        let wider = self.places.member(all, all.position(key))?;
        Ok(match (own, wider) {
            // The key is refused by another variant. That counts, because the server behind a
            // document may read all variants into one record, whatever the tag says.
            (_, None) if position.is_none() && all.has_untyped_ignored => None,
            (Some(place), wider) => Some(Expected { place, wider }),
            (None, wider) => {
                self.is_ambiguous = true;
                wider.map(|place| Expected { place, wider: None })
            }
        })
    }
}

fn unknown_field(place: &PlaceRules<'_>) -> Misfit {
    let shown = place
        .properties()
        .filter(|(_, schema)| !marks::is_ignored(schema));
    let mut accepted: Vec<_> = shown.map(|(name, _)| format!("`{name}`")).collect();
    accepted.sort();
    accepted.dedup();
    let accepted = if accepted.is_empty() {
        "none".to_owned()
    } else {
        accepted.join(", ")
    };
    Misfit::new(format!(
        "is not an accepted field; the accepted ones are {accepted}"
    ))
}
