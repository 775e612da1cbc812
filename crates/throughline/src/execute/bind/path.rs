//! Fills a route's template with the values of its parameters.
//!
//! The checks here keep the shape of the path. Whether a well-shaped path still belongs to the
//! tool's own operation is the pin's question.

use std::borrow::Cow;

use super::{
    Values, blame,
    style::{self, escape_reserved_path, escape_url},
};
use crate::{
    operation::{Location, Piece},
    plan::{Field, RequestPlan},
    schema::View,
};

pub(super) fn write(plan: &RequestPlan, values: &Values<'_, '_>) -> Result<String, String> {
    let mut path = String::with_capacity(plan.route.template.len() + 32);
    for (position, piece) in plan.route.pieces.iter().enumerate() {
        match piece {
            Piece::Literal(text) => path.push_str(text),
            Piece::Parameter { name, .. } => {
                let value = field_at(plan, position).and_then(|wanted| {
                    let mut values = values.iter();
                    values.find(|(field, _)| std::ptr::eq(*field, wanted))
                });
                let (field, text) = value.ok_or_else(|| format!("`{name}` has no value"))?;
                path.push_str(&value_at(plan, position, field, text).map_err(blame(field))?);
            }
        }
    }
    // Two neighbouring values, or a value and a literal dot, can together make a dot segment.
    if path.contains('.') && path.split('/').any(is_dot_segment) {
        return Err(
            "the path values make a `.` or `..` segment, which would change the route".into(),
        );
    }
    Ok(path)
}

/// Checks that one value could be written, whatever the others are.
pub(super) fn check(plan: &RequestPlan, field: &Field, text: &str) -> Result<(), String> {
    let is_own = |at: &usize| field_at(plan, *at).is_some_and(|own| std::ptr::eq(own, field));
    let mut positions = (0..plan.route.pieces.len()).filter(is_own);
    positions
        .try_for_each(|position| value_at(plan, position, field, text).map(drop))
        .map_err(blame(field))
}

/// The field that fills the piece at `position`. A name alone does not tell, because nested routers
/// often both call their parameter `{id}`. The second `{id}` takes the second field of that name.
fn field_at(plan: &RequestPlan, position: usize) -> Option<&Field> {
    let Piece::Parameter { name, .. } = &plan.route.pieces[position] else {
        return None;
    };
    let is_namesake =
        |piece: &&Piece| matches!(piece, Piece::Parameter { name: other, .. } if other == name);
    let earlier = plan.route.pieces[..position].iter().filter(is_namesake);
    let fields = plan.fields.iter();
    let namesakes = fields.filter(|field| field.location == Location::Path && field.wire == *name);
    namesakes.take(earlier.count() + 1).last()
}

/// Java's servers drop what follows a `;` in a segment, so they read `..;x` as `..`.
fn is_dot_segment(segment: &str) -> bool {
    matches!(
        segment.as_bytes(),
        [b'.'] | [b'.', b'.'] | [b'.', b';', ..] | [b'.', b'.', b';', ..]
    )
}

fn value_at<'a>(
    plan: &RequestPlan,
    position: usize,
    field: &Field,
    text: &'a str,
) -> Result<Cow<'a, str>, String> {
    let pieces = &plan.route.pieces;
    let escape = if field.allows_reserved {
        escape_reserved_path
    } else {
        escape_url
    };
    let mut written = style::single(&field.wire, text, field.style, escape)?;
    if let Piece::Parameter {
        is_catch_all: true, ..
    } = pieces[position]
    {
        written = written.replace("%2F", "/").into();
    }

    // Every parameter stands between two literals, which may be empty.
    let literal = |at: usize| match &pieces[at] {
        Piece::Literal(text) => &**text,
        Piece::Parameter { .. } => "",
    };
    let (before, after) = (literal(position - 1), literal(position + 1));
    // OData writes a key between quotes, and doubles a quote that is part of it.
    if before.ends_with('\'') && after.starts_with('\'') {
        written = written.replace('\'', "%27").replace("%27", "%27%27").into();
    }
    let shares_segment = !before.ends_with('/') || !(after.is_empty() || after.starts_with('/'));
    let keeps_route = if shares_segment && !written.contains('/') {
        !written.is_empty() || is_empty_listed(plan, field)
    } else {
        let is_last = position + 2 == pieces.len() && after.is_empty();
        let segments = written.strip_suffix('/').filter(|_| is_last);
        let mut segments = segments.unwrap_or(&written).split('/');
        !segments.any(|segment| segment.is_empty() || is_dot_segment(segment))
    };
    if !keeps_route {
        return Err("cannot be empty, `.` or `..`, or hold such a segment, since that would change the route".into());
    }
    Ok(written)
}

/// Whether the field's `enum` has the empty string, as that of `/report{suffix}` may. Without that
/// promise, `/report` could be another operation.
fn is_empty_listed(plan: &RequestPlan, field: &Field) -> bool {
    let view = View::new(&field.schema, &plan.definitions);
    let mut values = view
        .parts()
        .filter_map(|part| part["enum"].as_array())
        .flatten();
    values.any(|value| value == "")
}
