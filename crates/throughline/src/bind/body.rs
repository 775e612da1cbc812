use std::borrow::Cow;

use http::HeaderValue;

use super::{
    Values, label,
    multipart::{self, Multipart},
    style::{self, escape_form},
};
use crate::{
    catalogue::{BodyPlan, Entry, Field},
    json::{self, Kind},
    schema::{View, marks},
    tool::{Encoding, Location, Style},
};

/// One field of an object body.
struct Member<'a> {
    key: Cow<'a, str>,
    text: &'a str,
    /// The argument that gave it: itself, or the whole body.
    field: &'a Field,
}

impl<'a> Member<'a> {
    fn blame(&self, complaint: &str) -> String {
        match self.field.location {
            Location::WholeBody => format!(
                "`{}.{}` {complaint}",
                label(self.field),
                json::excerpt(&self.key)
            ),
            _ => format!("`{}` {complaint}", label(self.field)),
        }
    }

    fn view(&self, entry: &'a Entry) -> Option<View<'a>> {
        let view = View::new(&self.field.schema, &entry.definitions);
        if self.field.location == Location::WholeBody {
            view.property(&self.key)
        } else {
            Some(view)
        }
    }
}

/// The media type and bytes of the request's body, if it has one.
pub(super) fn encode(
    entry: &Entry,
    values: &Values<'_>,
) -> Result<Option<(HeaderValue, Vec<u8>)>, String> {
    let Some(plan) = &entry.body else {
        return Ok(None);
    };
    let at = |location| {
        values
            .iter()
            .filter(move |(field, _)| field.location == location)
    };
    let whole = at(Location::WholeBody).next();
    let has_fields = at(Location::BodyField).next().is_some();
    if whole.is_none() && !has_fields && !plan.is_sent_empty {
        return Ok(None);
    }

    let members = || {
        let mut members = Vec::new();
        if let Some((field, text)) = whole {
            let given = json::members(text)
                .ok_or_else(|| format!("`{}` must be of type object", label(field)))?;
            members.extend(
                given
                    .into_iter()
                    .map(|(key, text)| Member { key, text, field }),
            );
        }
        members.extend(at(Location::BodyField).map(|(field, text)| Member {
            key: Cow::from(&field.wire),
            text,
            field,
        }));
        Ok::<_, String>(members)
    };
    let bytes = match (plan.encoding, whole) {
        (Encoding::Json, Some((_, text))) if !has_fields => text.as_bytes().to_vec(),
        (Encoding::Json, _) => {
            json::object(members()?.iter().map(|member| (&member.key, member.text))).into_bytes()
        }
        (Encoding::Form(style), _) => form(entry, plan, &members()?, style)?.into_bytes(),
        (Encoding::Multipart, _) => return parts(entry, plan, &members()?).map(Some),
        (Encoding::Text | Encoding::Binary, None) => Vec::new(),
        (Encoding::Text | Encoding::Binary, Some((field, text))) => {
            let bytes = style::plain(text).and_then(|text| match plan.encoding {
                Encoding::Binary => multipart::decode_base64(&text),
                _ => Ok(text.into_owned().into_bytes()),
            });
            bytes.map_err(|complaint| format!("`{}` {complaint}", label(field)))?
        }
    };
    Ok(Some((plan.content_type.clone(), bytes)))
}

fn style_of(plan: &BodyPlan, member: &Member<'_>) -> Option<Style> {
    plan.field_styles
        .iter()
        .find(|(key, _)| *key == member.key)
        .map(|(_, style)| *style)
}

fn form(
    entry: &Entry,
    plan: &BodyPlan,
    members: &[Member<'_>],
    usual: Style,
) -> Result<String, String> {
    let mut pairs = Vec::new();
    for member in members
        .iter()
        .filter(|member| Kind::of(member.text) != Kind::Null)
    {
        let style = style_of(plan, member).unwrap_or(usual);
        // The keys of an exploded object become fields of the form, and could name hidden ones.
        if plan.is_strict && style == Style::Exploded && Kind::of(member.text) == Kind::Object {
            let view = member.view(entry);
            let is_declared = |key: &str| {
                view.as_ref()
                    .is_some_and(|view| view.properties().any(|(name, _)| name == key))
            };
            let is_neighbour = |key: &str| {
                entry
                    .fields
                    .iter()
                    .any(|field| field.is_in_body() && field.wire == key)
            };
            let keys = json::members(member.text).unwrap_or_default();
            if let Some((key, _)) = keys
                .iter()
                .find(|(key, _)| !is_declared(key) || is_neighbour(key))
            {
                return Err(member.blame(&format!("cannot have the key `{}`", json::excerpt(key))));
            }
        }
        pairs.extend(
            style::pairs(&member.key, member.text, style, escape_form)
                .map_err(|complaint| member.blame(&complaint))?,
        );
    }
    Ok(pairs.join("&"))
}

fn parts(
    entry: &Entry,
    plan: &BodyPlan,
    members: &[Member<'_>],
) -> Result<(HeaderValue, Vec<u8>), String> {
    let is_file = |view: &View<'_>| view.parts().any(marks::is_file);
    let mut body = Multipart::new();
    for member in members {
        let holds_files = member
            .view(entry)
            .is_some_and(|view| is_file(&view) || is_file(&view.element(0)));
        let mut add = || {
            let values = match (Kind::of(member.text), style_of(plan, member)) {
                (Kind::Null, _) => Vec::new(),
                (Kind::Array, None | Some(Style::Exploded)) => style::parts(member.text)?,
                (Kind::Array, Some(style)) if !holds_files && style != Style::Json => {
                    return body.add_text(
                        &member.key,
                        &style::single(&member.key, member.text, style, |text| text.into())?,
                    );
                }
                _ => vec![(None, member.text)],
            };
            values.into_iter().try_for_each(|(_, text)| {
                if holds_files {
                    body.add_file(&member.key, text)
                } else {
                    body.add_value(&member.key, text)
                }
            })
        };
        add().map_err(|complaint| member.blame(&complaint))?;
    }
    Ok(body.finish())
}
