//! Sentences for an argument's description that its own schema cannot give.

use std::collections::HashMap;

use serde_json::Value;

use crate::{
    operation::{Encoding, Location, Operation},
    plan::{BodyPlan, Field},
    schema::{Choice, MAY_BE_NULL, SchemaProfile, append_description, marks},
};

pub(super) struct Remarks<'a> {
    /// For each name on the wire, its place, or `None` if arguments in several places have it.
    places: HashMap<&'a str, Option<Location>>,
    /// The rules on which fields of a flattened body are required, each with its sentence.
    choices: Vec<(Choice<'a>, String)>,
    /// The schemas do not show that a field of the body takes null.
    explains_null: bool,
    is_merge_patch: bool,
}

impl<'a> Remarks<'a> {
    pub(super) fn new(
        operation: &'a Operation,
        body_plan: Option<&BodyPlan>,
        arguments: &[&'a Field],
        profile: SchemaProfile,
    ) -> Self {
        let mut places = HashMap::new();
        for field in arguments {
            let place = places.entry(&*field.wire).or_insert(Some(field.location));
            *place = place.filter(|place| *place == field.location);
        }
        let shown_as = |wire: &str| {
            let mut in_body = arguments
                .iter()
                .filter(|field| field.location == Location::BodyField);
            in_body.find(|field| field.wire == wire)?.argument()
        };
        let body = operation.body.as_ref();
        let choices = body
            .into_iter()
            .flat_map(|body| Choice::all(&body.schema, &operation.definitions));
        let choices =
            choices.filter_map(|choice| choice.sentence(shown_as).map(|text| (choice, text)));
        Self {
            places,
            choices: choices.collect(),
            explains_null: profile == SchemaProfile::Portable
                && body.is_some_and(|body| body.encoding == Encoding::Json),
            is_merge_patch: body_plan.is_some_and(|body| body.is_merge_patch),
        }
    }

    pub(super) fn add(&self, field: &Field, schema: &mut Value) {
        let Value::Object(schema) = schema else {
            return;
        };
        if let Some(origin) = self.origin(field) {
            append_description(schema, &origin);
        }
        if field.location == Location::WholeBody && self.is_merge_patch {
            append_description(schema, "Null clears a field.");
        }
        if field.location != Location::BodyField {
            return;
        }
        for (choice, sentence) in &self.choices {
            if choice.mentions(&field.wire) {
                append_description(schema, sentence);
            }
        }
        // Only a merge patch defines what null does. Most handlers read it as "not given".
        if self.is_merge_patch {
            append_description(schema, "Null clears it.");
        } else if self.explains_null && field.types.names_null() {
            append_description(schema, MAY_BE_NULL);
        }
    }

    /// Says which value of the request an argument is, where its name does not: another argument
    /// has the same name on the wire, or the name lost letters that clients do not accept.
    fn origin(&self, field: &Field) -> Option<String> {
        let wire = &*field.wire;
        let is_shared = self.places.get(wire) == Some(&None);
        let is_renamed_by_author = marks::name(&field.schema).is_some();
        if is_renamed_by_author || (wire.is_ascii() && !is_shared) {
            return None;
        }
        let kind = match field.location {
            Location::Path => "path parameter",
            Location::Query => "query parameter",
            Location::Header => "header",
            Location::Cookie => "cookie",
            Location::BodyField => "body's field",
            Location::WholeBody => return Some("This is the request's body.".into()),
        };
        Some(format!("This is the {kind} `{wire}`."))
    }
}
