//! Refuses a value if any way of reading it could set a hidden field.
//!
//! A schema does not show serde's aliases, or the order of a struct's fields. That leaves two ways
//! to reach a hidden field without naming it:
//!
//! - A key that seems meant for an open map, or for another variant of a union, may really be an
//!   alias of any property that the object does not otherwise give.
//! - An array that seems meant for a list in a union may be read as a struct, field by field.
//!
//! So each form that the schema allows is tried against the value. A form is ruled out if the value
//! cannot fill its required properties. The search goes on inside every form that remains.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use serde_json::Value;

use super::misfit::Misfit;
use crate::{
    json::{self, Node, Tree, Type},
    schema::{Form, PlaceCache, PlaceRules, STEPS_TO_KEEP, TooIntricate, Types, marks},
};

/// `text` is the value as it will be sent. None of its objects repeats a key.
pub(super) fn check<'a>(
    text: &str,
    schema: &'a Value,
    places: &mut PlaceCache<'a>,
) -> Result<(), Misfit> {
    let mut search = Search {
        leading: marks::leading_to_ignored(schema, places.definitions),
        places,
        verdicts: HashMap::new(),
        guarded_names: HashMap::new(),
    };
    match search.place_of(vec![schema])? {
        Some(place) => search.value(
            Tree::parse(text).ok_or_else(Misfit::not_json)?.root(),
            &place,
        ),
        None => Ok(()),
    }
}

pub(super) fn positional_form() -> Misfit {
    Misfit::new("cannot be an array; give the fields by name, in an object")
}

pub(super) fn could_set_hidden_field(key: &str) -> Misfit {
    Misfit::new("could be read as a field that no caller may set; leave it out").under_key(key)
}

/// Everything about an object or an array that decides its verdict. The elements of a long list
/// mostly have the same outline, so the verdict is worked out once for all of them.
#[derive(PartialEq, Eq, Hash)]
struct Outline {
    place: usize,
    contents: Contents,
}

#[derive(PartialEq, Eq, Hash)]
enum Contents {
    Object {
        /// For each key that some form declares, its position and the types that its value can be
        /// read as.
        declared: Vec<(usize, Types)>,
        undeclared: Spare,
    },
    /// The kind of each element, and the types that it can be read as. The list is left empty if
    /// the array is too long to be a struct.
    Array(Vec<(Type, Types)>),
}

/// Sums up the members whose keys a form does not declare. Each of them may be an alias.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Spare {
    count: usize,
    types: Types,
}

impl Spare {
    fn and(self, types: Types) -> Self {
        Self {
            count: self.count + 1,
            types: self.types | types,
        }
    }
}

enum Finding<'a> {
    /// The member with the key at this position could set a hidden field.
    Declared(usize),
    /// An undeclared member or an element of one of these types could set a hidden field.
    Unnamed(Types),
    /// Nothing is wrong at this level, and the search goes on inside the value. There is an entry
    /// for each declared key or position of a tuple, and a last one for all the rest. An entry is
    /// `None` if no hidden field can be reached through it.
    Inside(Vec<Option<Rc<PlaceRules<'a>>>>),
}

struct Search<'p, 'a> {
    places: &'p mut PlaceCache<'a>,
    /// The schemas that lead to a hidden field: they are hidden, or have one somewhere inside.
    leading: HashSet<*const Value>,
    verdicts: HashMap<Outline, Rc<Finding<'a>>>,
    /// For each place, the folded names of the properties that lead to a hidden field, and whether
    /// each is itself hidden.
    guarded_names: HashMap<usize, HashMap<String, bool>>,
}

impl<'a> Search<'_, 'a> {
    fn value(&mut self, node: Node<'_>, place: &Rc<PlaceRules<'a>>) -> Result<(), Misfit> {
        match node.kind() {
            Type::Object => self.object(node, place),
            Type::Array => self.array(node, place),
            _ => Ok(()),
        }
    }

    fn object(&mut self, node: Node<'_>, place: &Rc<PlaceRules<'a>>) -> Result<(), Misfit> {
        let place = self.places.narrow(place, node)?;
        let members = || {
            node.members().map(|(key, value)| {
                let key = key.string().unwrap_or_default();
                (place.position(&key), key, value)
            })
        };
        let mut declared = Vec::new();
        let mut undeclared = Spare {
            count: 0,
            types: Types::NONE,
        };
        for (position, key, value) in members() {
            match position {
                Some(position) => declared.push((position, readable_as(value))),
                None if self.is_respelling(&place, &key, value) => {
                    return Err(could_set_hidden_field(&key));
                }
                None => undeclared = undeclared.and(readable_as(value)),
            }
        }
        undeclared.count = undeclared.count.min(place.most_properties);
        let contents = Contents::Object {
            declared,
            undeclared,
        };
        let verdict = self.verdict(&place, contents)?;
        let inside = match &*verdict {
            Finding::Inside(inside) => inside,
            Finding::Declared(position) => {
                return Err(could_set_hidden_field(place.name(*position)));
            }
            Finding::Unnamed(types) => {
                let culprit = members().find(|(position, _, value)| {
                    position.is_none() && types.overlaps(readable_as(*value))
                });
                let key = culprit.map(|(_, key, _)| key).unwrap_or_default();
                return Err(could_set_hidden_field(&key));
            }
        };
        if inside.iter().all(Option::is_none) {
            return Ok(());
        }
        let mut of_declared = inside.iter();
        for (position, key, value) in members() {
            let inner = position.map_or(inside.last(), |_| of_declared.next());
            if let Some(Some(inner)) = inner {
                self.value(value, inner)
                    .map_err(|fault| fault.under_key(&key))?;
            }
        }
        Ok(())
    }

    fn array(&mut self, node: Node<'_>, place: &PlaceRules<'a>) -> Result<(), Misfit> {
        let is_short = node.elements().nth(place.most_properties).is_none();
        let fields = node.elements().take_while(|_| is_short);
        let fields = fields.map(|field| (field.kind(), readable_as(field)));
        let verdict = self.verdict(place, Contents::Array(fields.collect()))?;
        let Finding::Inside(inside) = &*verdict else {
            return Err(positional_form());
        };
        for (index, element) in node.elements().enumerate() {
            if let Some(inner) = &inside[index.min(place.tuple_length())] {
                self.value(element, inner)
                    .map_err(|fault| fault.at_index(index))?;
            }
        }
        Ok(())
    }

    /// Whether a server that ignores case would take an undeclared key for a property that leads to
    /// a hidden field.
    fn is_respelling(&mut self, place: &PlaceRules<'a>, key: &str, value: Node<'_>) -> bool {
        let has_inside = matches!(value.kind(), Type::Array | Type::Object);
        if !has_inside && !place.has_ignored {
            return false;
        }
        let names = self.guarded_names.entry(place.id).or_insert_with(|| {
            let mut names = HashMap::new();
            for (name, schema) in place.properties() {
                if self.leading.contains(&std::ptr::from_ref(schema)) {
                    *names.entry(json::folded(name).collect()).or_default() |=
                        marks::is_ignored(schema);
                }
            }
            names
        });
        let is_hidden = names.get(&json::folded(key).collect::<String>());
        is_hidden.is_some_and(|&is_hidden| is_hidden || has_inside)
    }

    fn verdict(
        &mut self,
        place: &PlaceRules<'a>,
        contents: Contents,
    ) -> Result<Rc<Finding<'a>>, TooIntricate> {
        let outline = Outline {
            place: place.id,
            contents,
        };
        if let Some(known) = self.verdicts.get(&outline) {
            return Ok(known.clone());
        }
        self.places.spend(3 * STEPS_TO_KEEP)?;
        let verdict = Rc::new(match &outline.contents {
            Contents::Object {
                declared,
                undeclared,
            } => self.judge_object(place, declared, *undeclared)?,
            Contents::Array(fields) => self.judge_array(place, fields)?,
        });
        self.verdicts.insert(outline, verdict.clone());
        Ok(verdict)
    }

    fn judge_object(
        &mut self,
        place: &PlaceRules<'a>,
        declared: &[(usize, Types)],
        undeclared: Spare,
    ) -> Result<Finding<'a>, TooIntricate> {
        let named = declared.iter().map(|&(at, types)| (place.name(at), types));
        let given: HashMap<_, _> = named.collect();
        // For each declared member, and last for all others, the schemas that might read its value.
        let mut readers = vec![Vec::new(); declared.len() + 1];
        self.places.spend(readers.len() * STEPS_TO_KEEP / 2)?;
        for form in &place.forms {
            self.places
                .spend(2 * (form.properties.len() + readers.len()))?;
            if !form.is_object() {
                continue;
            }
            let is_foreign = |position| !form.properties.contains_key(place.name(position));
            let foreign = || declared.iter().filter(|(at, _)| is_foreign(*at));
            let spare = foreign().fold(undeclared, |spare, (_, types)| spare.and(*types));

            // The form is possible if spare members could fill the required properties that are missing.
            let required = form.required.iter();
            let missing = required.filter(|name| !given.contains_key(*name)).count();
            let mut is_possible = missing <= spare.count;
            for name in &form.required {
                let types = given.get(name).copied().unwrap_or(spare.types);
                is_possible = is_possible && self.fits(form, name, types)?;
            }

            // A spare member may go into the form's map, or be an alias of any absent property.
            let mut by_alias = self.only_leading(&form.others);
            let of_map = by_alias.len();
            for (name, schemas) in &form.properties {
                let is_given = given.contains_key(name);
                let Some(hidden) = hidden_among(schemas) else {
                    if !is_given {
                        by_alias.extend(self.only_leading(schemas));
                    }
                    continue;
                };
                // A hidden field of an unknown type is recognised by its name alone.
                let is_untyped = marks::is_untyped(hidden);
                if is_given && (is_possible || is_untyped) {
                    return Ok(Finding::Declared(place.position(name).unwrap_or_default()));
                }
                if is_possible && !is_untyped && spare.count > missing {
                    let types = self.places.of(schemas)?.types;
                    if let Some((at, _)) = foreign().find(|(_, own)| own.overlaps(types)) {
                        return Ok(Finding::Declared(*at));
                    }
                    if undeclared.types.overlaps(types) {
                        return Ok(Finding::Unnamed(types));
                    }
                }
            }
            if !is_possible {
                continue;
            }

            self.places.spend(readers.len() * by_alias.len())?;
            for (&(at, _), readers) in declared.iter().zip(&mut readers) {
                match form.properties.get(place.name(at)) {
                    Some(schemas) => {
                        readers.extend(schemas);
                        // If a struct flattens both an enum and a map, serde gives the keys of the
                        // enum to the map as well.
                        readers.extend(by_alias[..of_map].iter().filter(|_| form.is_variant));
                    }
                    None => readers.extend(&by_alias),
                }
            }
            if undeclared.types != Types::NONE {
                readers[declared.len()].extend(by_alias);
            }
        }
        self.go_inside(readers)
    }

    fn judge_array(
        &mut self,
        place: &PlaceRules<'a>,
        fields: &[(Type, Types)],
    ) -> Result<Finding<'a>, TooIntricate> {
        let types = (fields.iter()).fold(Types::NONE, |all, (_, types)| all | *types);
        let is_mixed = fields.iter().any(|(kind, _)| *kind != fields[0].0);
        let mut readers = vec![Vec::new(); place.tuple_length() + 1];
        self.places
            .spend((readers.len() + fields.len()) * STEPS_TO_KEEP / 2)?;
        for form in &place.forms {
            self.places.spend(2 * (form.properties.len() + 1))?;
            let lengths = form.required.len().max(1)..=form.properties.len();
            let mut is_possible = lengths.contains(&fields.len()) && form.variant_key().is_none();
            for name in &form.required {
                is_possible = is_possible && self.fits(form, name, types)?;
            }

            let mut by_position = Vec::new();
            for schemas in form.properties.values().filter(|_| is_possible) {
                let Some(hidden) = hidden_among(schemas) else {
                    by_position.extend(self.only_leading(schemas));
                    continue;
                };
                // If the hidden field's type is unknown, any element could set it. Refusing every
                // short list would be too much, so only one with mixed kinds counts as a struct.
                let has_value = if marks::is_untyped(hidden) {
                    is_mixed
                } else {
                    types.overlaps(self.places.of(schemas)?.types)
                };
                if has_value && fields.len() > form.required.len() {
                    return Ok(Finding::Unnamed(types));
                }
            }
            self.places.spend(readers.len() * (4 + by_position.len()))?;
            for (index, readers) in readers.iter_mut().enumerate() {
                readers.extend(form.element(index));
                readers.extend(&by_position);
            }
        }
        self.go_inside(readers)
    }

    /// Whether a value that can be read as one of `types` could fill a required property.
    fn fits(&mut self, form: &Form<'a>, name: &str, types: Types) -> Result<bool, TooIntricate> {
        let mut wanted = self.places.of(&form.properties[name])?.types | Types::NULL;
        if form.tag(name).is_some() {
            // serde also takes the number of a variant as its tag.
            wanted = wanted | Types::INTEGER;
        }
        Ok(wanted.overlaps(types))
    }

    fn go_inside(&mut self, readers: Vec<Vec<&'a Value>>) -> Result<Finding<'a>, TooIntricate> {
        let places = readers.into_iter().map(|schemas| self.place_of(schemas));
        places.collect::<Result<_, _>>().map(Finding::Inside)
    }

    fn place_of(
        &mut self,
        schemas: Vec<&'a Value>,
    ) -> Result<Option<Rc<PlaceRules<'a>>>, TooIntricate> {
        let schemas = self.only_leading(&schemas);
        (!schemas.is_empty())
            .then(|| self.places.of(&schemas))
            .transpose()
    }

    fn only_leading(&self, schemas: &[&'a Value]) -> Vec<&'a Value> {
        let is_leading = |schema: &&Value| self.leading.contains(&std::ptr::from_ref(*schema));
        schemas.iter().copied().filter(is_leading).collect()
    }
}

fn hidden_among<'a>(schemas: &[&'a Value]) -> Option<&'a Value> {
    (schemas.iter().copied()).find(|schema| marks::is_ignored(schema))
}

/// The types that a lenient deserializer could take a value for.
fn readable_as(node: Node<'_>) -> Types {
    match node.kind() {
        Type::Null => Types::NULL,
        Type::Boolean => Types::BOOLEAN,
        Type::Number => Types::NUMBER,
        Type::Array => Types::ARRAY | Types::OBJECT,
        Type::String => match node.string().unwrap_or_default().trim() {
            "true" | "false" => Types::STRING | Types::BOOLEAN,
            text if text.parse::<f64>().is_ok() => Types::STRING | Types::NUMBER,
            _ => Types::STRING,
        },
        // serde reads `{"Variant": null}` as it reads `"Variant"`.
        Type::Object => {
            let mut values = node.members().map(|(_, value)| value.kind());
            match (values.next(), values.next()) {
                (Some(Type::Null), None) => Types::OBJECT | Types::STRING,
                _ => Types::OBJECT,
            }
        }
    }
}
