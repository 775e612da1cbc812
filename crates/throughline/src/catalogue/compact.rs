//! How a tool is listed and described under `Mcp::compact`.

use serde_json::{Value, json};

use super::{Tool, files, input_schema};
use crate::{
    json,
    limits::Budgets,
    plan::{FIELDS_ARGUMENT, ResponsePlan},
    schema::{Nulls, Types, View, at_path, fold, how_to_open, is_cut, portable, size},
};

/// What references may add to one described part, before it is folded.
const MOST_INLINED_BYTES: usize = 512 << 10;
const LONGEST_PATH: usize = 500;
const RESULT_FIELDS_BYTES: usize = 500;
/// What a description needs for those fields, beside their names.
const RESULT_FIELDS_FRAME: &str = r#","resultFields":", …""#;
/// The path that opens a tool's own description, if that was cut.
const DESCRIPTION_PATH: &str = "#description";

/// A description and an input schema that together fit a tool's budget.
pub(super) struct Fitted {
    pub(super) description: String,
    pub(super) schema: Value,
    /// The portable schema that was folded, as JSON text, if the tool's own is in another profile.
    pub(super) portable: Option<Box<str>>,
}

/// Adds the arguments that narrow a result to `schema`. Gives what to list instead, if the tool is too
/// large. Only a portable schema can be folded, so `as_portable` is asked if this is in another profile.
pub(super) fn fit(
    description: &str,
    schema: &mut Value,
    as_portable: Option<impl FnOnce() -> Value>,
    plan: &ResponsePlan,
    budgets: Budgets,
    frame_bytes: usize,
) -> Option<Fitted> {
    let added = plan
        .narrowing_arguments()
        .iter()
        .map(|&name| (name, narrowing_schema(name)));
    let added: Vec<_> = added.collect();
    let added_bytes = added
        .iter()
        .map(|(name, schema)| name.len() + size(schema) + 4);
    let added_bytes = added_bytes.sum::<usize>() + r#","properties":{}"#.len();
    let room = budgets.tool.saturating_sub(frame_bytes + added_bytes);
    let schema_room = budgets.schema().saturating_sub(added_bytes);

    let shortened = |schema: &Value| {
        let spare = room.saturating_sub(size(schema).min(schema_room) + 2);
        start_of(description, spare.max(room / 4).min(budgets.description()))
    };
    let fits_whole = size(schema)
        <= schema_room.min(room.saturating_sub(json::quote(description).len()))
        && shortened(schema) == description;
    let mut fitted = None;
    if as_portable.is_none() || !fits_whole {
        let portable = as_portable.map(|as_portable| as_portable());
        let whole = portable.as_ref().unwrap_or(schema);
        let start = shortened(whole);
        let room = room.saturating_sub(json::quote(&start).len());
        let folded = fold(whole, "", 0, room.min(schema_room));
        fitted = (folded != *schema || start != description).then(|| Fitted {
            description: start,
            schema: folded,
            portable: portable.map(|schema| schema.to_string().into()),
        });
    }
    for schema in fitted
        .iter_mut()
        .map(|fitted| &mut fitted.schema)
        .chain([schema])
    {
        for (name, argument) in &added {
            schema["properties"][name] = argument.clone();
        }
    }
    fitted
}

fn start_of(description: &str, most_bytes: usize) -> String {
    if json::start_within(description, most_bytes) == description {
        return description.to_owned();
    }
    let advice = how_to_open(DESCRIPTION_PATH);
    let start = json::start_within(description, most_bytes.saturating_sub(advice.len() + 2));
    format!("{start}\n{advice}")
}

fn narrowing_schema(argument: &str) -> Value {
    if argument == FIELDS_ARGUMENT {
        let description = "Return only these fields, as dotted paths.";
        return json!({ "type": "array", "items": { "type": "string" }, "description": description });
    }
    json!({ "type": "integer", "description": "Items or lines to pass over, to go on from a shortened result." })
}

impl Tool {
    /// The tool as it is listed, and the first fields of its result, if those are declared and there is room.
    pub(crate) fn describe(&self, budgets: Option<Budgets>) -> Value {
        let (mut described, plan) = (self.to_json(), &self.plan.response);
        let most = budgets.map_or(usize::MAX, |budgets| budgets.tool);
        let room = most.checked_sub(size(&described) + RESULT_FIELDS_FRAME.len());
        if let Some((outline, room)) = plan.declared.outline.as_ref().zip(room)
            && let room = room.min(RESULT_FIELDS_BYTES)
            && let paths = outline.paths(|path| plan.shaping.shows(path), room)
            && !paths.is_empty()
        {
            described["resultFields"] = paths.into();
        }
        described
    }

    /// The whole input schema in the portable profile, if the listed one is folded.
    fn unfolded_schema(&self) -> Option<Value> {
        let unfolded = self.listing.unfolded.as_ref()?;
        if let Some(portable) = &unfolded.portable {
            return serde_json::from_str(portable).ok();
        }
        let text = json::member(&json::members(&unfolded.json)?, "inputSchema")?;
        let mut schema: Value = serde_json::from_str(text).ok()?;
        let narrowing = self.plan.response.narrowing_arguments();
        (schema["properties"].as_object_mut()?).retain(|name, _| !narrowing.contains(&&**name));
        Some(schema)
    }

    /// The schema of the argument at a path that a folded description gave, if there is one.
    pub(crate) fn describe_part(&self, path: &str, most_bytes: usize) -> Option<Value> {
        if path == DESCRIPTION_PATH {
            let description = json::start_within(self.description(), most_bytes - 100);
            return Some(json!({ "name": self.name(), "description": description }));
        }
        let page = path.rsplit_once('#');
        let page = page.and_then(|(field, first)| Some((field, first.parse().ok()?)));
        let (field, first) = page.unwrap_or((path, 0));
        let schema = self.schema_at(Some(field).filter(|_| path.len() <= LONGEST_PATH)?)?;
        let mut part = json!({ "name": self.name(), "path": path, "schema": null });
        let room = most_bytes.saturating_sub(size(&part));
        part["schema"] = fold(&schema, field, first, room);
        Some(part)
    }

    fn schema_at(&self, path: &str) -> Option<Value> {
        if path.is_empty() {
            return self.unfolded_schema();
        }
        // The plan is read and not the listing, because a listing ends at a fixed depth.
        let plan = &self.plan.request;
        let arguments = plan.fields.iter();
        let arguments = arguments.filter_map(|field| Some((field.argument()?, &field.schema)));
        let mut found = at_path(arguments.collect(), path, &plan.definitions);
        // One part of an `allOf` may only add words to a field. In a union, it would allow any value.
        let has_type = |schema: &&Value| View::new(schema, &plan.definitions).types != Types::ANY;
        if found.iter().any(has_type) {
            found.retain(has_type);
        }
        let found = match &found[..] {
            // `from` is in the listing, but is no field of the request.
            [] => {
                let root = self.unfolded_schema();
                let root = root.unwrap_or_else(|| self.to_json()["inputSchema"].take());
                let listed = root["properties"].as_object()?.iter();
                let listed = listed.map(|(name, schema)| (&**name, schema)).collect();
                return at_path(listed, path, &plan.definitions).pop().cloned();
            }
            [only] => Value::clone(only),
            several => json!({ "anyOf": several }),
        };
        let name = path.rsplit('.').next()?;
        let mut fields = plan.fields.iter();
        let argument = fields.find(|field| field.argument() == path.split('.').next());
        let nulls = argument.map_or(Nulls::Dropped, |field| input_schema::nulls_of(plan, field));
        let mut schema =
            portable(&found, name, &plan.definitions, nulls, MOST_INLINED_BYTES).schema;
        if self.listing.offers_from && plan.sends_files() {
            files::add_to_uploads(&mut schema);
        }
        // An argument's description in the listing has sentences that its own schema lacks.
        if plan
            .fields
            .iter()
            .any(|field| field.argument() == Some(path))
            && let Some(root) = self.unfolded_schema()
            && let listed = &root["properties"][path]
            && listed["description"].is_string()
            && !is_cut(listed)
        {
            schema["description"] = listed["description"].clone();
        }
        Some(schema)
    }
}
