//! Writes the body of a request as JSON, a form, text or bytes.

use std::{borrow::Cow, cell::LazyCell, collections::HashSet, rc::Rc};

use http::HeaderValue;
use serde::de::IgnoredAny;

use super::{
    Values, binary, blame, free_keys, label,
    misfit::Misfit,
    multipart::Multipart,
    style::{self, Pairs, escape_form},
};
use crate::{
    json::{self, Tree, Type},
    operation::{Encoding, FieldEncoding, Location, Style, media_type},
    plan::{BodyPlan, Field, RequestPlan},
    schema::{PlaceCache, PlaceRules, Types},
};

/// One field of an object body.
struct Member<'a, 't> {
    key: Cow<'t, str>,
    text: &'t str,
    /// The argument that gave it, which is either this field or the whole body.
    field: &'a Field,
}

impl<'a> Member<'a, '_> {
    fn blame(&self, fault: Misfit) -> String {
        match self.field.location {
            Location::WholeBody => fault.under_key(&self.key).of(self.field),
            _ => fault.of(self.field),
        }
    }

    fn place(&self, places: &mut PlaceCache<'a>) -> Result<Option<Rc<PlaceRules<'a>>>, Misfit> {
        let place = places.root(&self.field.schema)?;
        if self.field.location == Location::WholeBody {
            Ok(places.member(&place, place.position(&self.key))?)
        } else {
            Ok(Some(place))
        }
    }
}

/// The media type and bytes of the request's body, if it has one.
pub(super) fn encode<'a>(
    plan: &'a RequestPlan,
    values: &Values<'a, '_>,
    places: &mut PlaceCache<'a>,
) -> Result<Option<(HeaderValue, Vec<u8>)>, String> {
    let Some(body_plan) = &plan.body else {
        return Ok(None);
    };
    let at = |location| {
        values
            .iter()
            .filter(move |(field, _)| field.location == location)
    };
    let whole = at(Location::WholeBody).next();
    let has_fields = at(Location::BodyField).next().is_some();
    if whole.is_none() && !has_fields && !body_plan.is_sent_empty {
        return Ok(None);
    }

    let bytes = match (body_plan.encoding, whole) {
        (Encoding::Json, Some((_, text))) if !has_fields => text.as_bytes().to_vec(),
        (Encoding::Text | Encoding::Binary, None) => Vec::new(),
        (Encoding::Text, Some((field, text))) => {
            return plain(body_plan, text).map(Some).map_err(blame(field));
        }
        (Encoding::Binary, Some((field, text))) => {
            let bytes = style::plain(text).and_then(|text| binary::decode(&text));
            bytes.map_err(blame(field))?
        }
        (encoding, _) => {
            let whole = (whole.map(|(field, text)| object(field, text))).transpose()?;
            let inside = whole.iter().flat_map(|(field, tree)| {
                tree.root().members().map(move |(key, value)| Member {
                    key: key.string().unwrap_or_default(),
                    text: value.text(),
                    field,
                })
            });
            let members = inside.chain(at(Location::BodyField).map(|(field, text)| Member {
                key: Cow::from(&field.wire),
                text,
                field,
            }));
            match encoding {
                Encoding::Form(style) => {
                    form(plan, body_plan, members, style, places)?.into_bytes()
                }
                Encoding::Multipart => return parts(body_plan, members, places).map(Some),
                _ => json::object(members.map(|member| (member.key, member.text))).into_bytes(),
            }
        }
    };
    Ok(Some((body_plan.content_type.clone(), bytes)))
}

/// A body that the caller writes out as text.
fn plain(body_plan: &BodyPlan, argument: &str) -> Result<(HeaderValue, Vec<u8>), String> {
    let text = style::plain(argument)?;
    let is_json = || {
        text.trim_start().starts_with(['{', '['])
            && serde_json::from_str::<IgnoredAny>(&text).is_ok()
    };
    let declared =
        media_type::without_parameters(body_plan.content_type.to_str().unwrap_or_default());
    let content_type = match declared {
        media_type::ANY if is_json() => Encoding::Json.usual_content_type(),
        media_type::ANY => Encoding::Text.usual_content_type(),
        _ if ["xml", "csv", "toml"]
            .iter()
            .any(|format| declared.ends_with(format))
            && is_json() =>
        {
            return Err(format!(
                "is JSON, and this operation takes {declared}; give that text in one string"
            ));
        }
        _ => body_plan.content_type.clone(),
    };
    Ok((content_type, text.into_owned().into_bytes()))
}

/// Parses a whole body that has to be an object, and checks that its keys are valid Unicode.
fn object<'a, 't>(field: &'a Field, text: &'t str) -> Result<(&'a Field, Tree<'t>), String> {
    let tree = Tree::parse(text).filter(|tree| {
        let root = tree.root();
        root.kind() == Type::Object && root.members().all(|(key, _)| key.string().is_some())
    });
    let tree = tree.ok_or_else(|| format!("`{}` must be of type object", label(field)))?;
    Ok((field, tree))
}

fn form<'a, 't>(
    plan: &RequestPlan,
    body_plan: &BodyPlan,
    members: impl Iterator<Item = Member<'a, 't>>,
    usual: Style,
    places: &mut PlaceCache<'a>,
) -> Result<String, String> {
    let neighbours = LazyCell::new(|| {
        let fields = plan.fields.iter().filter(|field| field.is_in_body());
        fields.map(|field| &*field.wire).collect::<HashSet<_>>()
    });
    let mut pairs = Pairs::new("&", escape_form);
    for member in members.filter(|member| Type::of(member.text) != Type::Null) {
        let encoding = body_plan.field_encodings.get(&*member.key);
        let style = encoding.and_then(|own| own.style).unwrap_or(usual);
        let mut add = || {
            // The keys of an exploded object become fields of the form, and could name hidden ones.
            if style == Style::Exploded && Type::of(member.text) == Type::Object {
                let place = member.place(places)?;
                if member.field.argument().is_some() {
                    free_keys::refuse_method_override(member.text, place.as_deref())?;
                }
                let is_foreign = |key: &str| {
                    neighbours.contains(key)
                        || (place.as_ref()).is_none_or(|place| place.position(key).is_none())
                };
                if body_plan.is_strict
                    && let Some(key) = json::find_key(member.text, is_foreign)
                {
                    return Err(format!("cannot have the key `{}`", json::excerpt(&key)).into());
                }
            }
            Ok(pairs.add(&member.key, member.text, style)?)
        };
        add().map_err(|fault| member.blame(fault))?;
    }
    Ok(pairs.written)
}

fn parts<'a, 't>(
    body_plan: &BodyPlan,
    members: impl Iterator<Item = Member<'a, 't>>,
    places: &mut PlaceCache<'a>,
) -> Result<(HeaderValue, Vec<u8>), String> {
    let usual = FieldEncoding::default();
    let mut body = Multipart::new();
    for member in members {
        let encoding = body_plan.field_encodings.get(&*member.key);
        add_parts(&mut body, &member, encoding.unwrap_or(&usual), places)
            .map_err(|fault| member.blame(fault))?;
    }
    Ok(body.finish())
}

fn add_parts<'a>(
    body: &mut Multipart,
    member: &Member<'a, '_>,
    encoding: &FieldEncoding,
    places: &mut PlaceCache<'a>,
) -> Result<(), Misfit> {
    let Member { key, text, .. } = member;
    let file = match member.place(places)? {
        Some(place) if place.is_file => Some(place),
        Some(place) => Some(places.element(&place, 0)?).filter(|element| element.is_file),
        None => None,
    };
    let mut add = |text: &str| {
        // A part that a document gives no type takes a plain value as well as a file.
        let has_filename = || json::find_key(text, |key| key == "filename").is_some();
        let is_file =
            |place: &Rc<PlaceRules<'_>>| !place.types.has(Types::STRING) || has_filename();
        if file.as_ref().is_some_and(is_file) {
            body.add_file(key, text, &encoding.media_types)
        } else {
            body.add_value(key, text, &encoding.media_types)
        }
    };
    let added = match (Type::of(text), encoding.style) {
        (Type::Null, _) => Ok(()),
        (Type::Array, style) if file.is_some() || matches!(style, None | Some(Style::Exploded)) => {
            let tree = style::parse(text)?;
            style::parts(tree.root()).try_for_each(|(_, value)| add(value.text()))
        }
        (Type::Array, Some(style)) if style != Style::Json => {
            body.add_text(key, &style::single(key, text, style, |text| text.into())?)
        }
        _ => add(text),
    };
    Ok(added?)
}
