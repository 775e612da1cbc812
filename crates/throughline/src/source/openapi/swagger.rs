//! Reads a Swagger 2.0 body, which is declared as parameters, with its media types under
//! `consumes`.

use serde_json::json;

use super::{
    body::Offer,
    document::Node,
    inventory::OperationEntry,
    media::{self, Media},
    parameters::Declared,
    reader::Reader,
};
use crate::{
    operation::{FieldEncoding, FieldEncodings},
    schema::Object,
};

impl<'a> Reader<'a> {
    pub(super) fn body_from_parameters(
        &mut self,
        entry: &OperationEntry<'a>,
        declared: &[Declared<'a>],
        wanted: Option<&str>,
    ) -> Result<Option<Offer<'a>>, String> {
        let consumes = entry
            .inherited("consumes")
            .and_then(|list| list.value.as_array());
        let consumes = consumes
            .into_iter()
            .flatten()
            .filter_map(|name| name.as_str());
        let document = self.document;
        let choose = |fits: &dyn Fn(Media) -> bool, schema: Option<Node<'a>>| {
            let offers = consumes.clone().filter(|name| fits(Media::of(name)));
            media::choose(document, offers.map(|name| (name, ())), wanted, |()| schema)
                .map(|(name, ())| name)
        };
        let fields: Vec<_> = declared
            .iter()
            .filter(|field| field.place == "formData")
            .collect();

        if let Some(body) = declared.iter().find(|parameter| parameter.place == "body") {
            if !fields.is_empty() {
                return Err("it has both a `body` parameter and `formData` parameters".into());
            }
            let source = body.node.get("schema").unwrap_or(body.node);
            let mut schema = self.schemas.convert(source)?;
            self.annotate(&mut schema, body.node);
            return Ok(Some(Offer {
                media_type: choose(&|_| true, Some(source)).unwrap_or("application/json"),
                schema,
                // Generators leave `required` out, and their servers still refuse an empty body.
                required: body.node.flag("required") != Some(false),
                field_encodings: FieldEncodings::new(),
                source: Some(source),
            }));
        }
        if fields.is_empty() {
            return Ok(None);
        }

        let has_file = fields.iter().any(|field| {
            let schema = field.node.value;
            schema["type"] == "file" || schema["items"]["type"] == "file"
        });
        let media_type = if has_file {
            "multipart/form-data"
        } else {
            choose(
                &|media| matches!(media, Media::Form | Media::Multipart),
                None,
            )
            .unwrap_or("application/x-www-form-urlencoded")
        };
        let mut properties = Object::new();
        let mut field_encodings = FieldEncodings::new();
        for field in &fields {
            let (schema, style) = self.value_of(field)?;
            if schema["type"] == "array" && schema["items"]["format"] != "binary" {
                let encoding = FieldEncoding {
                    style: Some(style),
                    media_types: Vec::new(),
                };
                field_encodings.insert(field.name.clone(), encoding);
            }
            properties.insert(field.name.clone(), schema);
        }
        let required = fields.iter().filter(|field| field.is_required());
        let required: Vec<_> = required.map(|field| &field.name).collect();
        Ok(Some(Offer {
            media_type,
            required: !required.is_empty(),
            schema: json!({ "type": "object", "properties": properties, "required": required }),
            field_encodings,
            source: None,
        }))
    }
}
