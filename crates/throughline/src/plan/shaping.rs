//! Which parts of a result a tool shows, and the output schema that follows from that.

use serde_json::Value;

use crate::{
    json::{Dropped, Paths},
    operation::{ShapeFn, ToolOptions},
    schema::{Definitions, for_output},
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Shaping {
    pub(crate) function: Option<ShapeFn>,
    pub(crate) keep: Paths,
    pub(crate) drop: Dropped,
    /// Whether a path to keep may name a field that the result never has.
    is_lenient: bool,
}

impl Shaping {
    pub(super) fn new(options: &ToolOptions) -> Result<Self, String> {
        Ok(Self {
            function: options.shape.clone(),
            keep: Paths::parse(&options.keep)?,
            drop: Dropped::parse(&options.drop)?,
            is_lenient: options.is_kept_by_rule,
        })
    }

    /// Whether `keep` and `drop` leave the field at this path.
    pub(crate) fn shows(&self, path: &[&str]) -> bool {
        self.keep.keeps(path.iter().flat_map(|key| key.split('.'))) && !self.drop.drops(path)
    }

    pub(crate) fn is_active(&self) -> bool {
        self.chooses_what_shows() || !self.drop.is_empty()
    }

    /// Whether the author has said what may be shown, and not only what may not.
    pub(crate) fn chooses_what_shows(&self) -> bool {
        self.function.is_some() || !self.keep.is_empty()
    }

    pub(super) fn output_schema(
        &self,
        schema: &Value,
        definitions: &Definitions,
    ) -> Result<Value, String> {
        let mut schema = for_output(schema, definitions);
        if schema["type"] != "object" {
            return Err("its `output` is not an object, and clients take no other output schema; wrap the result in a struct, or remove the option".into());
        }
        keep_only(&mut schema, &self.keep, self.is_lenient)?;
        if !self.drop.is_empty() {
            self.remove_dropped(&mut schema, &[]);
        }
        Ok(schema)
    }

    fn remove_dropped(&self, schema: &mut Value, path: &[&str]) {
        let is_dropped = |key: &str| self.drop.drops(&[path, &[key]].concat());
        for (keyword, value) in schema.as_object_mut().into_iter().flatten() {
            match (&**keyword, value) {
                ("required", Value::Array(keys)) => {
                    keys.retain(|key| !key.as_str().is_some_and(is_dropped))
                }
                ("anyOf", Value::Array(forms)) => forms
                    .iter_mut()
                    .for_each(|form| self.remove_dropped(form, path)),
                ("items", items) => self.remove_dropped(items, path),
                // A path may lead through any key of a map, so nothing is promised of its values.
                ("additionalProperties", values @ Value::Object(_)) => *values = true.into(),
                ("properties", Value::Object(properties)) => {
                    properties.retain(|key, _| !is_dropped(key));
                    for (key, property) in properties {
                        self.remove_dropped(property, &[path, &[key]].concat());
                    }
                }
                _ => {}
            }
        }
    }
}

fn keep_only(schema: &mut Value, paths: &Paths, is_lenient: bool) -> Result<(), String> {
    let Some(schema) = schema.as_object_mut().filter(|_| !paths.is_empty()) else {
        return Ok(());
    };
    if schema.remove("anyOf").is_some() {
        // We cannot tell which alternative the paths refer to, so the schema promises none of them.
        return Ok(());
    }
    if let Some(items) = schema.get_mut("items") {
        return keep_only(items, paths, is_lenient);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|key| key.as_str().is_some_and(|key| paths.0.contains_key(key)));
    }
    let is_map = schema.remove("additionalProperties").is_some();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return Ok(());
    };
    for (key, rest) in &paths.0 {
        match properties.get_mut(key) {
            Some(property) => keep_only(property, rest, is_lenient)?,
            None if is_map || is_lenient => {}
            None => {
                return Err(format!(
                    "its result is shaped by the field `{key}`, which its `output` does not have"
                ));
            }
        }
    }
    properties.retain(|key, _| paths.0.contains_key(key));
    Ok(())
}
