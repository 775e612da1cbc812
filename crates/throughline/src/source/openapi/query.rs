//! Queries that a document does not declare one parameter at a time: a query in a key of `paths`,
//! and OpenAPI 3.2's `in: querystring`.

use std::{collections::HashMap, sync::Arc};

use http::Method;
use serde_json::json;

use super::{
    encoding, inventory::OperationEntry, media::Media, parameters::Declared, reader::Reader,
    template,
};
use crate::{
    operation::{FixedQuery, Location, Parameter, Rivals, Route, Style, ToolOptions},
    schema::{PlainObject, marks},
};

/// The fixed queries of a document's operations, published or not, by method and path.
pub(super) struct FixedQueries<'a>(HashMap<(Method, &'a str), Arc<Vec<FixedQuery>>>);

impl<'a> FixedQueries<'a> {
    pub(super) fn of(entries: &'a [OperationEntry<'a>]) -> Self {
        let mut groups = HashMap::<_, Arc<Vec<_>>>::new();
        for entry in entries {
            let (path, fixed) = path_and_fixed_query(entry);
            if !fixed.is_empty() {
                let group = groups.entry((entry.method.clone(), path)).or_default();
                Arc::make_mut(group).push(fixed);
            }
        }
        Self(groups)
    }

    pub(super) fn rivals(&self, entry: &OperationEntry<'_>) -> Option<Rivals> {
        let (path, own) = path_and_fixed_query(entry);
        let all = self.0.get(&(entry.method.clone(), path))?.clone();
        Some(Rivals { own, all })
    }
}

fn path_and_fixed_query<'a>(entry: &'a OperationEntry<'_>) -> (&'a str, FixedQuery) {
    let (path, query) = template::split(&entry.path);
    let pairs = form_urlencoded::parse(query.trim_start_matches('?').as_bytes());
    (path, pairs.into_owned().filter(is_fixed).collect())
}

fn is_fixed((name, value): &(String, String)) -> bool {
    !name.contains(['{', '}']) && !value.contains(['{', '}'])
}

/// Reads the query in the operation's path, and gives its fixed pairs, such as `action=list`.
///
/// For a pair such as `lat={latitude}`, the declared parameter `latitude` moves into the query.
pub(super) fn take_from_path(
    entry: &OperationEntry<'_>,
    route: &Route,
    declared: &mut Vec<Declared<'_>>,
) -> Result<Vec<(String, String)>, String> {
    let (_, query) = template::split(&entry.path);
    let pairs: Vec<_> = match query.strip_prefix("{?") {
        // RFC 6570 writes `{?page,size}` for `?page={page}&size={size}`.
        Some(names) => (names.trim_end_matches(['}', '*']).split(','))
            .map(|name| (name.to_owned(), format!("{{{name}}}")))
            .collect(),
        None => form_urlencoded::parse(query.trim_start_matches('?').as_bytes())
            .into_owned()
            .collect(),
    };
    let mut fixed = Vec::new();
    for pair in pairs {
        let (is_fixed, (name, value)) = (is_fixed(&pair), pair);
        if is_fixed {
            // The path decides the value, since that is what tells the operation from others.
            declared.retain(|parameter| parameter.place != "query" || parameter.name != name);
            fixed.push((name, value));
            continue;
        }
        let placeholder = value
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'));
        let is_meant = |parameter: &Declared<'_>| {
            placeholder == Some(&parameter.name)
                && matches!(&*parameter.place, "path" | "query")
                && route.parameters().all(|own| own != parameter.name)
        };
        let position = declared.iter().position(is_meant).ok_or_else(|| {
            format!("`{name}={value}` in its path is neither fixed nor one declared parameter; declare the query as parameters")
        })?;
        let mut parameter = declared.remove(position);
        declared.retain(|other| !is_meant(other) && (other.place != "query" || other.name != name));
        (parameter.name, parameter.place) = (name, "query".into());
        declared.insert(position.min(declared.len()), parameter);
    }
    Ok(fixed)
}

/// Makes each pair a hidden parameter with a constant value.
pub(super) fn add_fixed(
    fixed: Vec<(String, String)>,
    parameters: &mut Vec<Parameter>,
    options: &mut ToolOptions,
) {
    for (position, (name, value)) in fixed.into_iter().enumerate() {
        // Options name their parameter, so this one gets a name that no real argument can have.
        let handle = format!("?{position}:{name}");
        let mut schema = marks::ignored();
        schema[marks::KEYWORD]["name"] = handle.clone().into();
        parameters.push(in_query(name, Style::Exploded, schema, false));
        *options = std::mem::take(options).constant(handle, value);
    }
}

impl<'a> Reader<'a> {
    /// The query parameters that a `querystring` parameter stands for: one for each of its fields.
    pub(super) fn whole_query(&mut self, whole: &Declared<'a>) -> Result<Vec<Parameter>, String> {
        let name = &whole.name;
        let content = self.content_of(whole.node)?;
        let Some((_, content)) = content.filter(|(kind, _)| Media::of(kind) == Media::Form) else {
            return Err(format!(
                "the `querystring` parameter `{name}` can only be written as `application/x-www-form-urlencoded`"
            ));
        };
        let mut schema = match content.get("schema") {
            Some(schema) => self.schemas.convert(schema)?,
            None => json!({ "type": "object" }),
        };
        self.schemas.charge_fields(&schema);
        let object = PlainObject::of(&schema, &self.schemas.definitions)
            .ok_or_else(|| format!("the `querystring` parameter `{name}` is not an object"))?;
        let is_required = whole.is_required();
        if !object.can_be_flattened() {
            self.annotate(&mut schema, whole.node);
            return Ok(vec![in_query(
                name.clone(),
                Style::Exploded,
                schema,
                is_required,
            )]);
        }
        let encodings = encoding::of_fields(content)?;
        let fields = object.properties.iter().map(|(field, schema)| {
            let style = encodings.get(field).and_then(|encoding| encoding.style);
            let style = style.unwrap_or(Style::Repeated);
            let is_required = is_required && object.requires(field);
            in_query(field.clone(), style, schema.clone(), is_required)
        });
        Ok(fields.collect())
    }
}

fn in_query(name: String, style: Style, schema: serde_json::Value, required: bool) -> Parameter {
    Parameter {
        name,
        location: Location::Query,
        style,
        allows_reserved: false,
        schema,
        required,
    }
}
