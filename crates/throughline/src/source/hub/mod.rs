//! Hub methods: a call is a `POST` to the hub's path, whose JSON body holds the arguments by name.
//! An extension on the request makes the hub serve it over an in-memory connection.

mod call;

use std::{collections::BTreeSet, sync::Arc};

use http::{Extensions, Method};
use serde_json::{Map, Value, json};
use throughline_signalr::embedding::Role;

use super::{Findings, naming, schemas};
use crate::{
    limits::Limits,
    operation::{
        Access, Change, Coverage, Delivery, Destination, Encoding, Entry, FieldEncodings,
        Operation, Parameter, RequestBody, Responses, Route, ToolOptions,
    },
    schema::marks,
    source::{
        annotation::{self, hub::THROUGHLINE_HUB_METHODS},
        routing::{HubMethod, RoutedHub},
    },
};

pub(super) fn discover(hubs: &[RoutedHub], limits: &Limits, findings: &mut Findings) {
    let mut mounted = BTreeSet::new();
    for hub in hubs {
        for method in hub.tools() {
            let place = method.annotation.place;
            mounted.insert(place);
            for options in &method.annotation.variants {
                match operation(&hub.path, &method, options, limits) {
                    Ok(operation) => findings.operations.push(operation),
                    Err(problem) => {
                        findings.add_problem(place, &problem);
                        break;
                    }
                }
            }
        }
    }

    let marked = THROUGHLINE_HUB_METHODS.iter();
    let unmounted: BTreeSet<_> = marked
        .filter(|(place, _)| !mounted.contains(place))
        .collect();
    findings.warnings.extend(unmounted.into_iter().map(|(place, hub)| {
        format!("{place}: this method is marked as a tool, but `{hub}` is not mounted; mount it with `throughline::Router::hub`")
    }));
}

/// Each variant becomes a separate operation, because the connection must know that tool's time limit.
fn operation(
    path: &str,
    method: &Arc<HubMethod>,
    options: &ToolOptions,
    limits: &Limits,
) -> Result<Operation, String> {
    let annotation = &*method.annotation;
    if method.returns_stream && options.output.is_some() {
        return Err(
            "a stream's result is a list of items, so it has no `output`; remove the option".into(),
        );
    }
    let (schemas, definitions) = schemas::of(annotation)?;
    let route = Route::parse(path);
    let mut extensions = Extensions::new();
    extensions.insert(method.index);
    let time = options.timeout.unwrap_or(limits.hub_call_time);
    extensions.insert(call::in_memory(method.clone(), limits, time));
    Ok(Operation {
        origin: annotation.place.to_string(),
        default_name: naming::default_name(annotation),
        description: annotation::doc_text(annotation.docs),
        method: Method::POST,
        parameters: route.parameters().map(Parameter::in_path).collect(),
        route,
        body: body(method, schemas)?,
        responses: Responses {
            are_transcripts: true,
            ..Responses::default()
        },
        definitions: Arc::new(definitions),
        variants: vec![options.clone()],
        warnings: Vec::new(),
        entry: Entry::new(
            path,
            &naming::default_name(annotation),
            &annotation.variants,
        ),
        coverage: Coverage::Full,
        assumed_guards: None,
        access: Access::Unknown,
        delivery: Delivery {
            destination: Destination::InProcess,
            extensions,
            timeout: Some(time),
            ..Delivery::default()
        },
    })
}

/// An object with a field for each of the client's arguments and streams.
fn body(method: &HubMethod, schemas: Vec<Option<Value>>) -> Result<Option<RequestBody>, String> {
    let annotation = &*method.annotation;
    let (mut properties, mut required) = (Map::new(), Vec::new());
    let described = annotation.arguments.iter().zip(schemas);
    for (&(name, role), (argument, schema)) in method.parameters.iter().zip(described) {
        if argument.kind.is_none() {
            if argument.options.is_some() {
                return Err(format!(
                    "`{}` is not an input of the tool; remove its `#[mcp(..)]` or doc comment",
                    argument.type_name
                ));
            }
            continue;
        }
        let is_pinned = |tool: &ToolOptions| {
            let mut changes = tool.changes.iter();
            changes.any(|(changed, change)| {
                changed.trim_start_matches("body.") == name && matches!(change, Change::Constant(_))
            })
        };
        let needs_value = role == Role::Argument && !argument.is_optional;
        if argument.is_ignored && needs_value && !annotation.variants.iter().all(is_pinned) {
            return Err(format!(
                "`{name}` is ignored, so the method would get null for it; make it an `Option`, or give it a constant"
            ));
        }
        let mut schema = schema.unwrap_or_else(marks::ignored);
        if let Some(options) = &argument.options {
            options.mark(&mut schema);
        }
        if properties.insert(name.to_owned(), schema).is_some() {
            return Err(format!("two parameters are named `{name}`; rename one"));
        }
        if !argument.is_optional && !argument.is_ignored {
            required.push(name);
        }
    }
    Ok((!properties.is_empty()).then(|| RequestBody {
        encoding: Encoding::Json,
        content_type: Encoding::Json.usual_content_type(),
        field_encodings: FieldEncodings::new(),
        schema: json!({ "type": "object", "properties": properties, "required": required }),
        required: true,
    }))
}
