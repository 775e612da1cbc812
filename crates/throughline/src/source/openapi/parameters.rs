//! Path, query, header and cookie parameters.

use std::collections::HashMap;

use http::HeaderName;
use serde_json::{Value, json};

use super::{
    document::{Document, Node, Version},
    greedy::{allows_reserved, bare_name},
    inventory::OperationEntry,
    keywords,
    media::Media,
    reader::Reader,
};
use crate::{
    operation::{Location, Parameter, Route, Style, headers},
    schema::{append_description, marks, weight},
};

/// A larger example costs a model more context than it is worth.
const HEAVIEST_EXAMPLE: usize = 1_000;

/// A parameter object, with its references followed.
pub(super) struct Declared<'a> {
    pub(super) name: String,
    /// The value of `in`, such as `query` or `header`.
    pub(super) place: String,
    pub(super) node: Node<'a>,
    /// The element of the `parameters` list, which may be a reference with a description of its
    /// own.
    pub(super) written: Node<'a>,
}

impl Declared<'_> {
    pub(super) fn is_required(&self) -> bool {
        self.node.flag("required") == Some(true) || self.node.value["in"] == "path"
    }
}

/// The parameters of the path item and of the operation. One of the operation's replaces the path
/// item's with the same `name` and `in`.
pub(super) fn declared<'a>(
    document: &'a Document,
    entry: &OperationEntry<'a>,
) -> Result<Vec<Declared<'a>>, String> {
    let mut all = Vec::new();
    let mut positions = HashMap::new();
    for scope in entry.parameter_scopes() {
        if scope
            .get("parameters")
            .is_some_and(|list| !list.value.is_array())
        {
            return Err("`parameters` is not a list".into());
        }
        for written in scope.elements("parameters") {
            let node = match (document.resolve(written), written.text("$ref")) {
                // Nothing says whether it is required. Without it a read still does no harm, and a write might.
                (Err(fault), Some(reference))
                    if entry.method.is_safe() && fault.contains("leads nowhere") =>
                {
                    let name = reference.rsplit('/').next().unwrap_or_default().to_owned();
                    all.push(Declared {
                        name,
                        place: "query".into(),
                        node: written,
                        written,
                    });
                    continue;
                }
                (node, _) => node?,
            };
            let (Some(name), Some(place)) = (node.text("name"), node.text("in")) else {
                return Err("a parameter lacks `name` or `in`".into());
            };
            let identity = match &*place {
                "header" => name.to_ascii_lowercase(),
                "body" => String::new(),
                _ => name.to_string(),
            };
            let position = *positions
                .entry((place.clone(), identity))
                .or_insert(all.len());
            let parameter = Declared {
                name: name.into(),
                place: place.into(),
                node,
                written,
            };
            match all.get_mut(position) {
                Some(inherited) => *inherited = parameter,
                None => all.push(parameter),
            }
        }
    }
    Ok(all)
}

impl<'a> Reader<'a> {
    pub(super) fn parameters(
        &mut self,
        entry: &OperationEntry<'a>,
        declared: &[Declared<'a>],
        route: &Route,
    ) -> Result<Vec<Parameter>, String> {
        let mut parameters = Vec::<Parameter>::new();
        for name in route.parameters() {
            if parameters.iter().any(|earlier| earlier.name == name) {
                return Err(format!("its path has the parameter `{name}` twice"));
            }
            let is_it = |parameter: &&Declared<'_>| {
                parameter.place == "path" && bare_name(&parameter.name) == bare_name(name)
            };
            let found = declared.iter().find(is_it);
            let (schema, style) = match found {
                Some(parameter) => self.value_of(parameter)?,
                None => (json!({ "type": "string" }), Style::Commas),
            };
            parameters.push(Parameter {
                name: name.into(),
                location: Location::Path,
                style,
                allows_reserved: found.is_some_and(|parameter| allows_reserved(parameter.node)),
                schema,
                required: true,
            });
        }
        for parameter in declared {
            let name = &parameter.name;
            let location = match &*parameter.place {
                "query" => Location::Query,
                "header" => Location::Header,
                "cookie" => Location::Cookie,
                "path"
                    if !route
                        .parameters()
                        .any(|own| bare_name(own) == bare_name(name)) =>
                {
                    self.warnings.push(format!(
                        "the path parameter `{name}` is not in the path, so it is left out"
                    ));
                    continue;
                }
                "path" | "body" | "formData" => continue,
                "querystring" => {
                    for field in self.whole_query(parameter)? {
                        if !self.is_withheld(entry, "query", &field.name, field.required)? {
                            parameters.push(field);
                        }
                    }
                    continue;
                }
                other => {
                    return Err(format!(
                        "the parameter `{name}` is in `{other}`, which is not supported"
                    ));
                }
            };
            if self.is_withheld(entry, &parameter.place, name, parameter.is_required())? {
                continue;
            }
            let (mut schema, style) = self.value_of(parameter)?;
            if self.security.is_key_anywhere(&parameter.place, name) {
                marks::name_last(&mut schema);
            }
            parameters.push(Parameter {
                name: name.clone(),
                location,
                style,
                allows_reserved: allows_reserved(parameter.node),
                schema,
                required: parameter.is_required(),
            });
        }
        Ok(parameters)
    }

    /// Whether the parameter is a credential or belongs to the transport, so that no model may set it.
    fn is_withheld(
        &mut self,
        entry: &OperationEntry<'a>,
        place: &str,
        name: &str,
        is_required: bool,
    ) -> Result<bool, String> {
        let location = match place {
            "header" => Location::Header,
            "cookie" => Location::Cookie,
            _ => Location::Query,
        };
        if self.security.is_key(entry, place, name)
            || self.upstream.supplies(location, name, self.forwarded)
        {
            return Ok(true);
        }
        if location != Location::Header {
            return Ok(false);
        }
        let header = name.parse::<HeaderName>();
        let header = header.map_err(|_| format!("`{name}` is not a valid header name"))?;
        // OpenAPI says that parameters with these three names are to be ignored.
        if matches!(header.as_str(), "accept" | "content-type" | "authorization") {
            return Ok(true);
        }
        let is_protected = headers::is_protected(&header);
        if is_protected && is_required && !headers::is_framing(&header) {
            self.warnings.push(format!(
                "the required header `{name}` cannot be an argument; forward it, or send it with `header_env` (`send_header` in the library)"
            ));
        }
        Ok(is_protected)
    }

    /// A parameter's schema, with its description, and how it is written.
    pub(super) fn value_of(&mut self, parameter: &Declared<'a>) -> Result<(Value, Style), String> {
        let node = parameter.node;
        let content = self.content_of(node)?;
        // Swagger 2.0 has the schema's keywords on the parameter itself.
        let source = content.map_or(node, |(_, media)| media).get("schema");
        let mut schema = match self.schemas.convert(source.unwrap_or(node)) {
            Err(fault) if !parameter.is_required() => {
                self.warnings.push(format!(
                    "the parameter `{}` is left out: {fault}",
                    parameter.name
                ));
                // It is hidden and not removed, so that a constant can still be given for it.
                marks::ignored()
            }
            converted => converted?,
        };
        if source.is_none() && content.is_none() && schema.get("type").is_none() {
            schema["type"] = "string".into();
        }
        let owners = content.map(|(_, media)| media).into_iter().chain([node]);
        for owner in owners {
            self.add_examples(&mut schema, owner, source.unwrap_or(node));
        }
        let described = parameter.written.get("description");
        self.annotate(&mut schema, described.map_or(node, |_| parameter.written));
        if node.flag("deprecated") == Some(true) && schema.is_object() {
            schema["deprecated"] = true.into();
        }
        let style = match content {
            Some((media_type, _)) if Media::of(media_type) == Media::Json => Style::Json,
            Some(_) => Style::Commas,
            None if self.document.version == Version::Swagger2 => collection_format(node)?,
            None => style(node, &parameter.place)?,
        };
        Ok((schema, style))
    }

    /// The media type of a parameter that has `content` in place of a schema.
    pub(super) fn content_of(
        &self,
        parameter: Node<'a>,
    ) -> Result<Option<(&'a str, Node<'a>)>, String> {
        let content = parameter.members("content").into_iter().next();
        content
            .map(|(media_type, media)| Ok((media_type, self.document.resolve(media)?)))
            .transpose()
    }

    /// Puts the description of a parameter or body before that of its schema.
    pub(super) fn annotate(&mut self, schema: &mut Value, owner: Node<'a>) {
        let text = owner.text("description").filter(|text| !text.is_empty());
        if let (Value::Object(schema), Some(text)) = (schema, text) {
            self.schemas.charge(text.len());
            if let Some(Value::String(own)) = schema.insert("description".into(), text.into()) {
                append_description(schema, &own);
            }
        }
    }

    /// Puts the examples of `owner`, a parameter or a body, in place of those of its schema.
    /// `source` is that schema as the document has it.
    pub(super) fn add_examples(&mut self, schema: &mut Value, owner: Node<'a>, source: Node<'a>) {
        let named = owner.members("examples").into_iter();
        let named = named.filter_map(|(_, example)| self.document.resolve(example).ok());
        let examples = owner.get("example").into_iter();
        let examples = examples.chain(keywords::named_examples(named));
        let examples = examples.filter(|example| weight(example.value) <= HEAVIEST_EXAMPLE);
        let source = self.document.resolve(source).unwrap_or(source);
        let examples = keywords::distinct(examples.map(|one| keywords::value(one, source)));
        if let (Value::Object(schema), Some(examples)) = (schema, examples) {
            self.schemas.charge(weight(&examples));
            schema.insert("examples".into(), examples);
        }
    }
}

/// OpenAPI 3's `style` and `explode`, on a parameter or on a form field's encoding.
pub(super) fn style(node: Node<'_>, place: &str) -> Result<Style, String> {
    let has_pairs = matches!(place, "query" | "cookie");
    let name = node.text("style");
    let name = name
        .as_deref()
        .unwrap_or(if has_pairs { "form" } else { "simple" });
    // OpenAPI 3.2's `cookie` style separates cookies with `; `, which we do for `form` too.
    let name = match (name, place) {
        ("cookie", "cookie") => "form",
        _ => name,
    };
    let explode = node.flag("explode").unwrap_or(name == "form");
    Ok(match (name, explode) {
        ("form" | "spaceDelimited" | "pipeDelimited", true) if has_pairs => Style::Exploded,
        ("simple", true) if !has_pairs => Style::SimpleExploded,
        ("form" | "simple", _) => Style::Commas,
        ("spaceDelimited", false) => Style::Spaces,
        ("pipeDelimited", false) => Style::Pipes,
        ("deepObject", _) if place == "query" => Style::DeepObject,
        ("label", _) if place == "path" => Style::Label { explode },
        ("matrix", _) if place == "path" => Style::Matrix { explode },
        _ => {
            return Err(format!(
                "the style `{name}` does not exist for a {place} parameter"
            ));
        }
    })
}

fn collection_format(parameter: Node<'_>) -> Result<Style, String> {
    match parameter.text("collectionFormat").as_deref() {
        None | Some("csv") => Ok(Style::Commas),
        Some("ssv") => Ok(Style::Spaces),
        Some("tsv") => Ok(Style::Tabs),
        Some("pipes") => Ok(Style::Pipes),
        Some("multi") => Ok(Style::Exploded),
        Some(other) => Err(format!("the collection format `{other}` does not exist")),
    }
}
