use std::{sync::Arc, time::Duration};

use http::Method;
use serde_json::{Value, json};

use super::{
    Rules, arguments,
    field::{BodyPlan, Field},
    input_schema,
    mirror::{self, Mirror},
    names,
    shaping::Shaping,
};
use crate::{
    json,
    schema::Definitions,
    tool::{Access, Delivery, Operation, Route, ToolOptions},
};

/// One tool, ready to be listed and called.
#[derive(Clone, Debug)]
pub(crate) struct Entry {
    pub(crate) name: String,
    /// The author chose the name, so it is never altered.
    pub(super) is_name_chosen: bool,
    pub(crate) origin: String,
    pub(crate) title: Option<String>,
    pub(crate) description: String,
    pub(crate) is_read_only: bool,
    pub(crate) method: Method,
    pub(crate) route: Route,
    pub(crate) fields: Vec<Field>,
    pub(crate) body: Option<BodyPlan>,
    pub(crate) definitions: Arc<Definitions>,
    pub(crate) mirrors: Vec<Mirror>,
    pub(crate) shaping: Shaping,
    pub(crate) output_schema: Option<Box<Value>>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) access: Access,
    pub(crate) delivery: Delivery,
    pub(super) warnings: Vec<String>,
    /// Its listing after the name, as the members of a JSON object. Text is far smaller than a tree.
    listing: String,
    pub(super) schema_bytes: usize,
}

impl Entry {
    pub(super) fn new(
        operation: &Operation,
        options: &ToolOptions,
        rules: &Rules,
    ) -> Result<Self, String> {
        let mut warnings = operation.warnings.clone();
        let name = options
            .name
            .clone()
            .unwrap_or_else(|| names::for_tool(&operation.default_name, &mut warnings));
        let mut description = options
            .description
            .clone()
            .unwrap_or_else(|| operation.description.clone());
        if description.is_empty() {
            warnings
                .push("it has no description, so a model sees only its route; write one".into());
            description = format!("{} {}", operation.method, operation.route.template);
        }
        if options.timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err("its timeout is zero, which allows nothing: raise it".into());
        }

        let (fields, body) = arguments::plan(operation, options, &rules.forwarded, &mut warnings)?;
        let input_schema = input_schema::of(operation, options, &fields, rules.profile);
        let mirrors = mirror::find(&input_schema)?;
        let input_schema = input_schema.to_string();
        let shaping = Shaping::new(options)?;
        let output_schema = options
            .output
            .as_ref()
            .map(|(schema, definitions)| shaping.output_schema(schema, definitions))
            .transpose()?;

        let method = &operation.method;
        let is_read_only = options.read_only.unwrap_or(method.is_safe());
        let overwrites = matches!(*method, Method::PUT | Method::PATCH | Method::DELETE);
        let mut hints = json!({
            "readOnlyHint": is_read_only,
            "destructiveHint": options.destructive.unwrap_or(overwrites && !is_read_only),
            "idempotentHint": options.idempotent.unwrap_or(method.is_idempotent() || is_read_only),
            "openWorldHint": options.open_world.unwrap_or(false),
        });
        if let Some(title) = &options.title {
            // Revisions before 2025-06-18 know only this place for it.
            hints["title"] = title.clone().into();
        }

        let schema_bytes = input_schema.len();
        let members = [
            ("title", options.title.as_deref().map(json::quote)),
            ("description", Some(json::quote(&description))),
            ("inputSchema", Some(input_schema)),
            ("outputSchema", output_schema.as_ref().map(Value::to_string)),
            ("annotations", Some(hints.to_string())),
        ];
        let mut listing = json::object(
            members
                .into_iter()
                .filter_map(|(key, value)| Some((key, value?))),
        );
        listing.replace_range(..1, ",");
        listing.shrink_to_fit();

        Ok(Self {
            name,
            is_name_chosen: options.name.is_some(),
            origin: operation.origin.clone(),
            title: options.title.clone(),
            description,
            is_read_only,
            method: method.clone(),
            route: operation.route.clone(),
            fields,
            body,
            definitions: operation.definitions.clone(),
            mirrors,
            shaping,
            output_schema: output_schema.map(Box::new),
            timeout: options.timeout.or(operation.delivery.timeout),
            access: operation.access,
            delivery: operation.delivery.clone(),
            warnings,
            listing,
            schema_bytes,
        })
    }

    pub(crate) fn listing_bytes(&self) -> usize {
        r#"{"name":"""#.len() + self.name.len() + self.listing.len()
    }

    /// Its element of `tools/list`.
    pub(crate) fn write_listing(&self, out: &mut Vec<u8>) {
        out.extend_from_slice(br#"{"name":"#);
        json::write_string(out, &self.name);
        out.extend_from_slice(self.listing.as_bytes());
    }
}
