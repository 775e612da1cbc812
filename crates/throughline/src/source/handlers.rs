//! Makes an operation of each marked axum handler. Its extractors give the parameters and the body.

use std::{collections::BTreeSet, sync::Arc};

use http::Method;
use serde_json::Value;

use super::{Findings, naming, schemas};
use crate::{
    operation::{
        Access, AssumedGuards, Delivery, Encoding, Entry, FieldEncodings, Location, Operation,
        Parameter, RequestBody, Route, Style,
    },
    schema::{PlainObject, Types, View, append_description, marks},
    source::{
        annotation::{self, Annotation, Argument, InputKind},
        routing::RoutedHandler,
    },
};

pub(super) fn discover(handlers: &[RoutedHandler], findings: &mut Findings) {
    for handler in handlers
        .iter()
        .filter(|handler| !handler.annotation.is_in_document)
    {
        match operation(handler) {
            Ok(operation) => findings.operations.push(operation),
            Err(problem) => findings.add_problem(handler.annotation.place, &problem),
        }
    }

    // `#[debug_handler]` makes a copy of a function, attributes included, which is never routed. The
    // copy has the same source line, so comparing lines keeps it from being reported.
    let routed: BTreeSet<_> = handlers
        .iter()
        .map(|handler| handler.annotation.place)
        .collect();
    let unrouted: BTreeSet<_> = annotation::all()
        .filter(|annotation| !annotation.is_implicit && !routed.contains(&annotation.place))
        .map(|annotation| (annotation.place, annotation.function))
        .collect();
    findings.warnings.extend(unrouted.into_iter().map(|(place, function)| {
        format!("{place}: `{function}` is marked as a tool but not routed; route it with `throughline::routing` on a `throughline::Router`. `into_axum()` loses the tools, so give another crate's method to `layer_with`, and a framework's own router to `Mcp::application`")
    }));
}

/// Warns of each `#[mcp_tool(openapi)]` handler that no document describes. It must run after every
/// document has been read.
pub(crate) fn warn_of_undocumented(handlers: &[RoutedHandler], findings: &mut Findings) {
    for handler in handlers {
        let Annotation {
            place,
            function,
            is_in_document,
            ..
        } = *handler.annotation;
        if is_in_document && !findings.documented.contains(&place) {
            findings.warnings.push(format!(
                "{place}: `{function}` is marked `openapi`, but no document has `{} {}`; describe it in one, and give that to `Mcp::openapi` with the right `base_path`",
                handler.method, handler.path
            ));
        }
    }
}

fn operation(handler: &RoutedHandler) -> Result<Operation, String> {
    let annotation = &*handler.annotation;
    if handler.is_in_service {
        return Err("its router is nested as a service, where a call cannot be held to its route; use `nest`, or write `#[mcp_tool(openapi)]`".into());
    }
    if let Some(argument) = handler
        .body_argument
        .and_then(|position| annotation.arguments.get(position))
        && argument.kind.is_none()
        && !argument.is_ignored
    {
        return Err(format!(
            "`{}` reads the request body, but the tool cannot tell what to send it; say so with `#[mcp(like = Json<T>)]` or `throughline::ToolInput`, or mark it `#[mcp_ignore]` to send no body",
            argument.type_name
        ));
    }

    let (schemas, definitions) = schemas::of(annotation)?;
    let route = Route::parse(&handler.path);
    let mut operation = Operation {
        origin: annotation.place.to_string(),
        default_name: naming::default_name(annotation),
        description: annotation::doc_text(annotation.docs),
        method: handler.method.clone(),
        parameters: route.parameters().map(Parameter::in_path).collect(),
        route,
        body: None,
        responses: schemas::responses(annotation),
        definitions: Arc::new(definitions),
        variants: annotation.variants.clone(),
        warnings: Vec::new(),
        entry: Entry::new(
            &handler.path,
            &naming::default_name(annotation),
            &annotation.variants,
        ),
        access: Access::Unknown,
        coverage: handler.coverage,
        assumed_guards: None,
        delivery: Delivery::default(),
    };
    let has_query =
        (annotation.arguments.iter()).any(|one| matches!(one.kind, Some(InputKind::Query { .. })));
    for (argument, schema) in annotation.arguments.iter().zip(schemas) {
        if !(has_query && is_raw_query(argument)) {
            add_argument(&mut operation, argument, schema)?;
        }
    }
    let is_answers = |name: &str| name.starts_with("throughline::") && name.ends_with("::Answers");
    let mut arguments = annotation.arguments.iter();
    let reads_answers = arguments.any(|argument| is_answers(argument.type_name));
    for variant in &mut operation.variants {
        variant.publishing.reads_answers = reads_answers;
    }
    check_ignored_query(&operation, &annotation.arguments)?;
    operation.assumed_guards = assumed_guards(&operation, &annotation.arguments).map(Arc::new);
    Ok(operation)
}

/// The extractors that may read the query string without our knowing: those of unknown crates, in a
/// handler that has no known query parameter.
fn assumed_guards(operation: &Operation, arguments: &[Argument]) -> Option<AssumedGuards> {
    const KNOWN_CRATES: [&str; 5] = [
        "axum::",
        "axum_core::",
        "axum_extra::",
        "http::",
        "throughline::",
    ];
    let is_unknown = |name: &&str| !KNOWN_CRATES.iter().any(|known| name.starts_with(known));
    let others = arguments
        .iter()
        .filter(|argument| argument.kind.is_none() && !argument.is_ignored);
    let unknown: Vec<_> = others
        .map(|argument| argument.type_name)
        .filter(is_unknown)
        .collect();
    let mut parameters = operation.parameters.iter();
    let has_query = parameters.any(|parameter| parameter.location == Location::Query);
    (!unknown.is_empty() && !has_query)
        .then(|| AssumedGuards::new(operation.origin.clone(), unknown, operation.body.is_some()))
}

/// Refuses an ignored `Query` beside a `Query` that holds a map. The ignored one has no schema, so
/// its keys are unknown, and a caller could set them through the map.
fn check_ignored_query(operation: &Operation, arguments: &[Argument]) -> Result<(), String> {
    let is_map = |parameter: &Parameter| {
        parameter.location == Location::Query
            && View::new(&parameter.schema, &operation.definitions)
                .types
                .without_null()
                == Types::OBJECT
            && !marks::is_ignored(&parameter.schema)
    };
    let reads_query = |argument: &Argument| match argument.kind {
        Some(InputKind::Query { .. }) => true,
        Some(InputKind::Form { .. }) => matches!(operation.method, Method::GET | Method::HEAD),
        _ => false,
    };
    match arguments
        .iter()
        .find(|argument| argument.is_ignored && reads_query(argument))
    {
        Some(ignored) if operation.parameters.iter().any(is_map) => Err(format!(
            "`{}` is ignored, but the map beside it lets a caller set any query key; ignore the map too, or make it a struct",
            ignored.type_name
        )),
        _ => Ok(()),
    }
}

fn add_argument(
    operation: &mut Operation,
    argument: &Argument,
    schema: Option<Value>,
) -> Result<(), String> {
    let (kind, mut schema) = match (argument.kind, schema) {
        (Some(kind), Some(schema)) => (kind, schema),
        (Some(InputKind::Path), None) => {
            path_parameters(operation).for_each(|parameter| parameter.schema = marks::ignored());
            return Ok(());
        }
        (Some(_), None) => return Ok(()),
        (None, _) => return check_other(operation, argument),
    };
    let object = PlainObject::of(&schema, &operation.definitions);
    if let Some(options) = &argument.options {
        let is_tuple = View::new(&schema, &operation.definitions).tuple_length() > 1
            && kind == InputKind::Path;
        if is_tuple
            || object
                .as_ref()
                .is_some_and(|object| object.can_be_flattened())
        {
            return Err(format!(
                "`{}` gives the tool several arguments, so it cannot be named or described as one; use `arg(NAME, ..)` in `#[mcp_tool]`",
                argument.type_name
            ));
        }
        options.mark(&mut schema);
    }

    let style = |reads_lists| {
        if reads_lists {
            Style::Exploded
        } else {
            Style::Commas
        }
    };
    let is_read = matches!(operation.method, Method::GET | Method::HEAD);
    let encoding = match kind {
        InputKind::Path => return add_path(operation, schema, object),
        InputKind::Query { reads_lists } => {
            return add_query(operation, argument, schema, object, style(reads_lists));
        }
        // For `GET` and `HEAD`, axum's `Form` reads the query string.
        InputKind::Form { reads_lists } if is_read => {
            return add_query(operation, argument, schema, object, style(reads_lists));
        }
        InputKind::Form { .. } | InputKind::Multipart if object.is_none() => {
            return Err(format!(
                "`{}` must hold a struct or a map, whose fields become the form's",
                argument.type_name
            ));
        }
        InputKind::Form { reads_lists } => {
            for (name, schema) in object.iter().flat_map(|object| &object.properties) {
                check_pair(operation, "Form", name, schema, style(reads_lists))?;
            }
            Encoding::Form(style(reads_lists))
        }
        InputKind::Multipart => Encoding::Multipart,
        InputKind::Json => Encoding::Json,
        InputKind::Text => Encoding::Text,
        InputKind::Bytes => {
            schema["contentEncoding"] = "base64".into();
            schema
                .as_object_mut()
                .into_iter()
                .for_each(|schema| append_description(schema, "The bytes to send, in base64."));
            Encoding::Binary
        }
    };
    operation.body = Some(RequestBody {
        encoding,
        content_type: encoding.usual_content_type(),
        field_encodings: FieldEncodings::new(),
        schema,
        required: !argument.is_optional,
    });
    Ok(())
}

/// Checks an extractor that is not a known input, and so runs as a guard. It is refused if its name or its
/// traits suggest that it reads the URL, since a call would then lack its filters.
fn check_other(operation: &mut Operation, argument: &Argument) -> Result<(), String> {
    let name = argument.type_name;
    if argument.options.is_some() {
        return Err(format!(
            "`{name}` is not an input of the tool; remove its `#[mcp(..)]`, or add `like = ..` to say what it reads"
        ));
    }
    let is_named_query = name.contains("Query") && !name.contains("State<");
    if !(is_named_query || argument.looks_like_input) || argument.is_ignored {
        return Ok(());
    }
    let problem = format!(
        "`{name}` gives the tool no arguments; if it reads the query or the path, say so with `#[mcp(like = Query<T>)]` or `#[mcp(like = Path<T>)]`, else mark it `#[mcp_ignore]`"
    );
    // A read that only looks at its query, as for a log, works without one.
    if is_raw_query(argument) && operation.method.is_safe() {
        operation.warnings.push(problem);
        return Ok(());
    }
    Err(problem)
}

fn is_raw_query(argument: &Argument) -> bool {
    argument.type_name.ends_with("::RawQuery")
}

fn path_parameters(operation: &mut Operation) -> impl Iterator<Item = &mut Parameter> {
    operation
        .parameters
        .iter_mut()
        .filter(|parameter| parameter.location == Location::Path)
}

fn add_path(
    operation: &mut Operation,
    schema: Value,
    object: Option<PlainObject>,
) -> Result<(), String> {
    let definitions = operation.definitions.clone();
    let view = View::new(&schema, &definitions);
    let template = operation.route.template.clone();
    let mut parameters: Vec<_> = path_parameters(operation)
        .filter(|parameter| !marks::is_ignored(&parameter.schema))
        .collect();

    if let Some(mut object) = object {
        for parameter in &mut parameters {
            if let Some(schema) = object.properties.remove(&parameter.name) {
                parameter.schema = schema;
            }
        }
        return match object.properties.keys().find(|name| object.requires(name)) {
            Some(name) => Err(format!(
                "its `Path` has the field `{name}`, but `{template}` has no such parameter"
            )),
            None => Ok(()),
        };
    }
    let schemas = match view
        .parts()
        .find_map(|part| part.get("prefixItems")?.as_array())
    {
        Some(tuple) => tuple.clone(),
        // `Path<Vec<_>>` accepts any number of parameters, so there is nothing to compare.
        None if view.types.has(Types::ARRAY) => return Ok(()),
        None => vec![schema.clone()],
    };
    if schemas.len() != parameters.len() && !parameters.is_empty() {
        return Err(format!(
            "its `Path` takes {} value(s), but `{template}` has {}",
            schemas.len(),
            parameters.len()
        ));
    }
    parameters
        .into_iter()
        .zip(schemas)
        .for_each(|(parameter, schema)| parameter.schema = schema);
    Ok(())
}

fn add_query(
    operation: &mut Operation,
    argument: &Argument,
    schema: Value,
    object: Option<PlainObject>,
    style: Style,
) -> Result<(), String> {
    let Some(object) = object else {
        return Err(format!(
            "`{}` must hold a struct or a map, whose fields become arguments; say what it reads with `#[mcp(like = Query<T>)]`",
            argument.type_name
        ));
    };
    if object.properties.is_empty() && object.takes_other_keys {
        let map = Parameter {
            name: "query".into(),
            location: Location::Query,
            style: Style::Exploded,
            allows_reserved: false,
            schema,
            required: false,
        };
        operation.parameters.push(map);
        return Ok(());
    }
    for (name, schema) in &object.properties {
        check_pair(operation, "Query", name, schema, style)?;
        let required = object.requires(name) && !argument.is_optional;
        // Two extractors may read the same key.
        match operation
            .parameters
            .iter_mut()
            .find(|known| known.location == Location::Query && known.name == *name)
        {
            Some(known) if marks::is_ignored(schema) => known.schema = schema.clone(),
            Some(known) => known.required |= required,
            None => operation.parameters.push(Parameter {
                name: name.clone(),
                location: Location::Query,
                style,
                allows_reserved: false,
                schema: schema.clone(),
                required,
            }),
        }
    }
    Ok(())
}

/// Checks that `extractor` can read a field of this schema from `key=value` pairs.
fn check_pair(
    operation: &mut Operation,
    extractor: &str,
    name: &str,
    schema: &Value,
    style: Style,
) -> Result<(), String> {
    match View::new(schema, &operation.definitions).types.without_null() {
        _ if marks::is_ignored(schema) => {}
        Types::OBJECT => {
            return Err(format!(
                "the field `{name}` is an object, which `{extractor}` cannot read; flatten it, or mark it `#[mcp_ignore]`"
            ));
        }
        Types::ARRAY if style == Style::Commas => operation.warnings.push(format!(
            "axum's `{extractor}` cannot collect a repeated key, so the list `{name}` is sent as one comma-separated value; for repeated keys, use axum-extra's `{extractor}`"
        )),
        _ => {}
    }
    Ok(())
}
