use serde_json::{Value, json};

use super::notes::Remarks;
use crate::{
    operation::{Location, Operation, ToolOptions},
    plan::{Field, RequestPlan},
    schema::{
        Inlined, Nulls, Object, SchemaProfile, faithful, has_references, marks, portable, target,
    },
};

/// The most that references may add to the schemas of all tools, and to that of one tool.
const MOST_BYTES_IN_ALL: usize = 256 << 20;
const MOST_BYTES_FOR_ONE: usize = 512 << 10;

/// How many bytes references may add to one tool's schema. Types that refer to each other would
/// otherwise expand without a practical end.
#[derive(Clone, Copy)]
pub(super) struct Allowance(usize);

impl Allowance {
    /// An equal share for each tool whose schemas have references.
    pub(super) fn among(operations: &[Operation]) -> Self {
        let can_grow = |operation: &&Operation| {
            let parameters = operation.parameters.iter().map(|one| &one.schema);
            let body = operation.body.iter().map(|body| &body.schema);
            body.chain(parameters).any(has_references)
        };
        let growing = operations.iter().filter(can_grow);
        let tools: usize = growing.map(|operation| operation.variants.len()).sum();
        Self(MOST_BYTES_FOR_ONE.min(MOST_BYTES_IN_ALL / tools.max(1)))
    }
}

/// The schema that a tool advertises for its arguments.
pub(super) fn of(
    operation: &Operation,
    options: &ToolOptions,
    request: &RequestPlan,
    profile: SchemaProfile,
    Allowance(most_bytes): Allowance,
    warnings: &mut Vec<String>,
) -> Value {
    let (fields, definitions) = (&request.fields, &*operation.definitions);
    let arguments: Vec<_> = fields
        .iter()
        .filter(|field| field.argument().is_some())
        .collect();
    let notes = Remarks::new(operation, request.body.as_ref(), &arguments, profile);
    let (schema, is_folded) = if profile == SchemaProfile::Faithful {
        let schemas = arguments.iter().map(|field| field.schema.clone());
        // A merge patch takes null for every field, which its own schema does not say.
        let is_merge_patch = request
            .body
            .as_ref()
            .is_some_and(|body| body.is_merge_patch);
        let root = sole_body(operation, options, fields)
            .filter(|_| !is_merge_patch)
            .unwrap_or_else(|| object(&arguments, schemas, &notes));
        let inlined = faithful(root, definitions, most_bytes);
        (inlined.schema, inlined.is_folded)
    } else {
        let whole = inline_whole(&arguments, request, most_bytes);
        let is_folded = whole.is_none();
        let schemas = whole.unwrap_or_else(|| inline_folded(&arguments, request, most_bytes));
        (object(&arguments, schemas, &notes), is_folded)
    };
    if is_folded {
        warnings.push(format!(
            "its arguments expand past {} KiB, so their deepest fields are not listed; `include` only the arguments that are needed",
            most_bytes >> 10
        ));
    }
    schema
}

/// Only a JSON body can carry a null.
pub(super) fn nulls_of(plan: &RequestPlan, field: &Field) -> Nulls {
    match field.is_in_body() && plan.body.as_ref().is_some_and(|body| body.holds_null) {
        true => Nulls::Described,
        false => Nulls::Dropped,
    }
}

fn inline_argument(plan: &RequestPlan, field: &Field, most_bytes: usize) -> Inlined {
    portable(
        &field.schema,
        &field.wire,
        &plan.definitions,
        nulls_of(plan, field),
        most_bytes,
    )
}

/// The schema of each argument, if they all fit without being folded.
fn inline_whole(
    arguments: &[&Field],
    plan: &RequestPlan,
    mut bytes_left: usize,
) -> Option<Vec<Value>> {
    let inline = |field: &&Field| {
        let Inlined {
            schema,
            bytes,
            is_folded,
        } = inline_argument(plan, field, bytes_left);
        bytes_left -= bytes;
        (!is_folded).then_some(schema)
    };
    arguments.iter().map(inline).collect()
}

/// Gives each argument an equal share, so that a small one stays whole beside a huge one.
fn inline_folded(arguments: &[&Field], plan: &RequestPlan, most_bytes: usize) -> Vec<Value> {
    let growing = arguments
        .iter()
        .filter(|field| has_references(&field.schema));
    let share = most_bytes / growing.count().max(1);
    let inline = |field: &&Field| inline_argument(plan, field, share).schema;
    arguments.iter().map(inline).collect()
}

fn object(
    fields: &[&Field],
    schemas: impl IntoIterator<Item = Value>,
    notes: &Remarks<'_>,
) -> Value {
    let properties: Object = std::iter::zip(fields, schemas)
        .filter_map(|(field, mut schema)| {
            notes.add(field, &mut schema);
            Some((field.argument()?.to_owned(), schema))
        })
        .collect();
    let required: Vec<_> = fields
        .iter()
        .filter(|field| field.is_required())
        .filter_map(|field| field.argument())
        .collect();
    let mut root = json!({ "type": "object", "properties": properties });
    if !required.is_empty() {
        root["required"] = required.into();
    }
    root
}

/// Returns the body's own schema, with its root keywords, if its unchanged fields are all the arguments.
fn sole_body(operation: &Operation, options: &ToolOptions, fields: &[Field]) -> Option<Value> {
    let body = operation
        .body
        .as_ref()
        .filter(|body| body.required && options.changes.is_empty() && options.imposed.is_empty())?;
    let is_unaltered = |field: &Field| {
        field.location == Location::BodyField
            && field.argument().is_none_or(|name| name == field.wire)
            && marks::required(&field.schema).is_none()
    };
    let root = target(&body.schema, &operation.definitions)
        .map_or(&body.schema, |(_, definition)| definition);
    (fields.iter().all(is_unaltered) && root["type"] == "object").then(|| root.clone())
}
