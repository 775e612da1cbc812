//! Reads how the fields of a form are written, and which parts of a multipart body are files.

use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Value, json};

use super::{
    document::Node,
    media::{self, Media},
    parameters,
};
use crate::{
    operation::{FieldEncoding, FieldEncodings, Style},
    schema::{Definitions, PlainObject, Types, View, marks},
    source::input::Upload,
};

/// The `encoding` of a form's media type.
pub(super) fn of_fields(content: Node<'_>) -> Result<FieldEncodings, String> {
    let mut fields = FieldEncodings::new();
    for (field, written) in content.members("encoding") {
        let mut encoding = FieldEncoding::default();
        // OpenAPI says that `contentType` is ignored beside any of these keywords.
        let keywords = ["style", "explode", "allowReserved"];
        if keywords.iter().any(|word| written.get(word).is_some()) {
            encoding.style = Some(parameters::style(written, "query")?);
        } else if let Some(list) = written.text("contentType") {
            encoding.media_types = media_types(&list);
            encoding.style = (Media::of(&list) == Media::Json).then_some(Style::Json);
        }
        fields.insert(field.to_owned(), encoding);
    }
    Ok(fields)
}

/// The well-formed types of a list such as `image/png, image/*`.
fn media_types(list: &str) -> Vec<String> {
    let names = list.split(',').map(str::trim);
    names
        .filter(|name| !name.contains(char::is_control) && name.parse::<mime::Mime>().is_ok())
        .map(str::to_owned)
        .collect()
}

pub(super) fn holds_bytes(view: &View<'_>) -> bool {
    view.parts().any(media::is_file)
}

/// Finds the files among the fields of a multipart body.
pub(super) struct Uploads<'a> {
    pub(super) definitions: &'a Definitions,
    pub(super) encodings: &'a mut FieldEncodings,
    /// Since OpenAPI 3.1, a part whose schema has no type holds bytes.
    pub(super) untyped_is_file: bool,
}

impl Uploads<'_> {
    /// The form's schema with each file replaced by an upload, or `None` if it has no files. The
    /// shared definitions are not changed, because a JSON body may use them too.
    pub(super) fn replace_in(mut self, mut form: PlainObject) -> Option<Value> {
        let mut has_files = false;
        for (name, field) in &mut form.properties {
            if let Some(replacement) = self.for_field(name, field) {
                *field = replacement;
                has_files = true;
            }
        }
        let names = form.properties.keys();
        let required: Vec<_> = names.filter(|name| form.requires(name)).collect();
        has_files.then(|| {
            json!({
                "type": "object",
                "properties": form.properties,
                "required": required,
                "additionalProperties": form.takes_other_keys,
            })
        })
    }

    fn for_field(&mut self, name: &str, field: &Value) -> Option<Value> {
        let view = View::new(field, self.definitions);
        let mut replacement = match self.upload(name, &view) {
            Some(upload) => upload,
            None if view.parts().any(|part| part.get("items").is_some()) => {
                json!({ "type": "array", "items": self.upload(name, &view.element(0))? })
            }
            None => return None,
        };
        if let Some(description) = view.parts().find_map(|part| part.get("description")) {
            replacement["description"] = description.clone();
        }
        Some(replacement)
    }

    /// The schema of an upload, if `view` describes one file.
    fn upload(&mut self, name: &str, view: &View<'_>) -> Option<Value> {
        let has_bytes = holds_bytes(view);
        let is_untyped = view.types == Types::ANY && !view.parts().any(marks::is_ignored);
        let untyped_is_file = match self.encodings.get(name) {
            Some(FieldEncoding { style: Some(_), .. }) => false,
            Some(encoding) if !encoding.media_types.is_empty() => true,
            _ => self.untyped_is_file,
        };
        if !(has_bytes || is_untyped && untyped_is_file) {
            return None;
        }

        let mut upload = Upload::json_schema(&mut SchemaGenerator::default()).to_value();
        if !has_bytes {
            // Generators also leave the type out for a field that takes any value.
            upload["type"] = json!(["object", "string"]);
        }
        let declared = &mut self
            .encodings
            .entry(name.to_owned())
            .or_default()
            .media_types;
        if declared.is_empty() {
            let own = view
                .parts()
                .find_map(|part| part["contentMediaType"].as_str());
            *declared = media_types(own.unwrap_or_default());
        }
        if !declared.is_empty() {
            let text = format!("The file's media type: {}.", declared.join(" or "));
            upload["properties"]["content_type"]["description"] = text.into();
        }
        Some(upload)
    }
}
