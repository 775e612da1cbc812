//! Request bodies.

use http::HeaderValue;
use serde_json::{Value, json};

use super::{
    document::Node,
    encoding::{self, Uploads, holds_bytes},
    media::{self, Media},
    reader::Reader,
    xml,
};
use crate::{
    operation::{Encoding, FieldEncodings, RequestBody, Style, media_type},
    schema::{Nulls, Object, PlainObject, Types, View, append_description, marks, portable},
};

/// How many bytes references may add to the outline of a body that the model writes as text.
const LONGEST_OUTLINE: usize = 64 << 10;

/// A request body from OpenAPI 3 or Swagger 2.0, after one of its media types has been chosen.
pub(super) struct Offer<'a> {
    pub(super) media_type: &'a str,
    pub(super) schema: Value,
    pub(super) required: bool,
    pub(super) field_encodings: FieldEncodings,
    /// The schema as the document has it.
    pub(super) source: Option<Node<'a>>,
}

impl<'a> Reader<'a> {
    /// OpenAPI 3's `requestBody`.
    pub(super) fn request_body(
        &mut self,
        written: Node<'a>,
        wanted: Option<&str>,
    ) -> Result<Offer<'a>, String> {
        let body = self.document.resolve(written)?;
        let document = self.document;
        let schema_of = |content: &Node<'a>| document.resolve(*content).ok()?.get("schema");
        let (media_type, content) =
            media::choose(document, body.members("content"), wanted, schema_of)
                .ok_or("its `requestBody` names no media type under `content`")?;
        let content = self.document.resolve(content)?;
        let mut schema = match (content.get("schema"), content.get("itemSchema")) {
            (Some(schema), _) => self.schemas.convert(schema)?,
            // OpenAPI 3.2 describes a sequence, such as JSON Lines, by one of its items.
            (None, Some(item)) => json!({ "type": "array", "items": self.schemas.convert(item)? }),
            (None, None) => json!({}),
        };
        self.add_examples(
            &mut schema,
            content,
            content.get("schema").unwrap_or(content),
        );
        self.annotate(&mut schema, body);
        Ok(Offer {
            media_type,
            schema,
            required: body.flag("required") == Some(true),
            field_encodings: encoding::of_fields(content)?,
            source: content.get("schema"),
        })
    }

    pub(super) fn body(&mut self, offer: Offer<'a>) -> Result<RequestBody, String> {
        let Offer {
            media_type,
            mut schema,
            mut field_encodings,
            ..
        } = offer;
        let definitions = &self.schemas.definitions;
        let view = View::new(&schema, definitions);
        let is_text = view.types.has(Types::STRING);
        let encoding = match Media::of(media_type) {
            Media::Anything if holds_bytes(&view) => Encoding::Binary,
            // Converted Postman collections describe a raw body in this way.
            Media::Anything if view.types.without_null() == Types::STRING => Encoding::Text,
            Media::Json | Media::Anything => Encoding::Json,
            Media::Form => Encoding::Form(Style::Repeated),
            Media::Multipart => Encoding::Multipart,
            Media::Text => Encoding::Text,
            // An array of integers is how Rust and Go generators describe bytes.
            Media::Bytes if is_text || view.element(0).types == Types::INTEGER => Encoding::Binary,
            Media::Bytes if media::essence(media_type) == "application/octet-stream" => {
                Encoding::Binary
            }
            Media::Bytes if media_type::is_json(&media::essence(media_type)) => Encoding::Json,
            Media::Bytes | Media::Unsupported => {
                return Err(format!("a body of type `{media_type}` cannot be written"));
            }
        };
        let has_field = |name| view.properties().any(|(own, _)| own == name);
        match encoding {
            // A JSON Patch is a list, and some documents describe only one of its entries.
            Encoding::Json
                if media::essence(media_type) == "application/json-patch+json"
                    && has_field("op")
                    && has_field("path") =>
            {
                schema = json!({ "type": "array", "items": schema });
            }
            Encoding::Json => {}
            Encoding::Form(_) | Encoding::Multipart => {
                if view.types == Types::ANY {
                    self.warnings
                        .push("the document does not name the form's fields".into());
                    schema["type"] = "object".into();
                }
                let form = PlainObject::of(&schema, definitions)
                    .ok_or_else(|| format!("its `{media_type}` body is not an object"))?;
                if encoding == Encoding::Multipart {
                    let version = self.document.root().text("openapi");
                    let uploads = Uploads {
                        definitions,
                        encodings: &mut field_encodings,
                        untyped_is_file: version
                            .is_some_and(|text| !text.starts_with("3.0") && text != "3"),
                    };
                    schema = uploads.replace_in(form).unwrap_or(schema);
                }
            }
            Encoding::Text if is_text && view.types != Types::ANY && !holds_bytes(&view) => {}
            Encoding::Text => {
                let mut hint = format!("The body, as {media_type} text.");
                if !is_text {
                    self.warnings.push(format!(
                        "the `{media_type}` body is one text argument, which the model has to write itself"
                    ));
                    let outline =
                        portable(&schema, "", definitions, Nulls::Dropped, LONGEST_OUTLINE).schema;
                    hint += &format!(" What it holds, in JSON Schema's terms: {outline}");
                    let is_xml = media::essence(media_type).ends_with("xml");
                    if let Some(source) = offer.source.filter(|_| is_xml) {
                        let sketch = xml::sketch(self.document, source);
                        hint += &format!(" Its elements and attributes: {sketch}");
                    }
                }
                self.schemas.spend(hint.len())?;
                schema = string_like(&schema, &hint).into();
                if !is_text {
                    marks::keep_description_whole(&mut schema);
                }
            }
            Encoding::Binary => {
                schema = string_like(&schema, "The bytes to send, in base64.").into();
                schema["contentEncoding"] = "base64".into();
            }
        }
        let content_type = if encoding == Encoding::Text && Media::of(media_type) == Media::Anything
        {
            HeaderValue::from_static(media_type::ANY)
        } else if media_type.contains('*') || encoding == Encoding::Multipart {
            encoding.usual_content_type()
        } else {
            HeaderValue::from_str(media_type)
                .map_err(|_| format!("{media_type:?} is not a media type"))?
        };
        Ok(RequestBody {
            encoding,
            content_type,
            schema,
            required: offer.required,
            field_encodings,
        })
    }
}

/// A string schema with the description of `schema`, and a hint.
fn string_like(schema: &Value, hint: &str) -> Object {
    let mut string = Object::from_iter([("type".to_owned(), "string".into())]);
    if let Some(description) = schema.get("description") {
        string.insert("description".into(), description.clone());
    }
    append_description(&mut string, hint);
    string
}
