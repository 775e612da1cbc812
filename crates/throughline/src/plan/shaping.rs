//! Which parts of a result a tool shows, and the output schema that follows from that.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{
    operation::{ShapeFn, Terms, ToolOptions},
    schema::{Definitions, for_output},
};

/// Dotted paths, as a tree. A node with no children stands for the whole value.
#[derive(Clone, Debug, Default)]
pub(crate) struct Paths(pub(crate) BTreeMap<String, Paths>);

impl Paths {
    pub(crate) fn parse(paths: &[String]) -> Result<Self, String> {
        let mut root = Self::default();
        for path in paths {
            if path.split('.').any(str::is_empty) {
                return Err(format!(
                    "`{path}` is not a path to a field; write one such as `items.title`"
                ));
            }
            let covers = |other: &String| {
                path.strip_prefix(other)
                    .is_some_and(|rest| rest.starts_with('.'))
            };
            if !paths.iter().any(covers) {
                path.split('.').fold(&mut root, |node, key| {
                    node.0.entry(key.to_owned()).or_default()
                });
            }
        }
        Ok(root)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The paths, as an author writes them.
    pub(crate) fn dotted(&self) -> Vec<String> {
        let under = |(key, rest): (&String, &Self)| match rest.dotted() {
            none if none.is_empty() => vec![key.clone()],
            tails => tails.iter().map(|tail| format!("{key}.{tail}")).collect(),
        };
        self.0.iter().flat_map(under).collect()
    }

    /// Whether the field at this path stays, when these paths are those to keep.
    pub(crate) fn keeps<'k>(&self, mut path: impl Iterator<Item = &'k str>) -> bool {
        match path.next().filter(|_| !self.is_empty()) {
            Some(key) => self.0.get(key).is_some_and(|rest| rest.keeps(path)),
            None => true,
        }
    }

    /// Whether the field at this path goes, when these paths are those to drop.
    fn drops<'k>(&self, mut path: impl Iterator<Item = &'k str>) -> bool {
        let rest = path.next().and_then(|key| self.0.get(key));
        rest.is_some_and(|rest| rest.is_empty() || rest.drops(path))
    }

    /// Whether a member stays, when these paths are those to keep or else those to drop.
    pub(crate) fn spares(&self, key: &str, is_keeping: bool) -> bool {
        self.0
            .get(key)
            .map_or(!is_keeping, |rest| is_keeping || !rest.is_empty())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Shaping {
    pub(crate) function: Option<ShapeFn>,
    pub(crate) keep: Paths,
    pub(crate) drop: Paths,
    /// Whether a path may name a field that the result never has.
    is_lenient: bool,
}

impl Shaping {
    pub(super) fn new(options: &ToolOptions) -> Result<Self, String> {
        Ok(Self {
            function: options.shape.clone(),
            keep: Paths::parse(&options.keep)?,
            drop: Paths::parse(&options.drop)?,
            is_lenient: options.is_shaped_by_rule,
        })
    }

    /// Also hides what the rules hide on a linked route.
    pub(crate) fn narrow(&mut self, terms: &Terms) -> Result<(), String> {
        if !terms.keep.is_empty() {
            self.keep = Paths::parse(&terms.keep)?;
        }
        self.drop = Paths::parse(&[self.drop.dotted(), terms.drop.clone()].concat())?;
        Ok(())
    }

    /// Also drops what `other` drops.
    pub(crate) fn drop_like(&mut self, other: &Self) {
        if let Ok(both) = Paths::parse(&[self.drop.dotted(), other.drop.dotted()].concat()) {
            self.drop = both;
        }
    }

    /// Whether `keep` and `drop` leave the field at this path.
    pub(crate) fn shows(&self, path: &[&str]) -> bool {
        self.keep.keeps(path.iter().copied()) && !self.drop.drops(path.iter().copied())
    }

    pub(crate) fn is_active(&self) -> bool {
        self.function.is_some() || !self.keep.is_empty() || !self.drop.is_empty()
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
        for (paths, is_keeping) in [(&self.keep, true), (&self.drop, false)] {
            prune(&mut schema, paths, is_keeping, self.is_lenient)?;
        }
        Ok(schema)
    }
}

fn prune(
    schema: &mut Value,
    paths: &Paths,
    is_keeping: bool,
    is_lenient: bool,
) -> Result<(), String> {
    let Some(schema) = schema.as_object_mut().filter(|_| !paths.is_empty()) else {
        return Ok(());
    };
    if schema.remove("anyOf").is_some() {
        // We cannot tell which alternative the paths refer to, so the schema promises none of them.
        return Ok(());
    }
    if let Some(items) = schema.get_mut("items") {
        return prune(items, paths, is_keeping, is_lenient);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|key| {
            key.as_str()
                .is_some_and(|key| paths.spares(key, is_keeping))
        });
    }
    let is_map = schema.remove("additionalProperties").is_some();
    let Some(Value::Object(properties)) = schema.get_mut("properties") else {
        return Ok(());
    };
    for (key, rest) in &paths.0 {
        match properties.get_mut(key) {
            Some(property) => prune(property, rest, is_keeping, is_lenient)?,
            None if is_map || is_lenient => {}
            None => {
                return Err(format!(
                    "its result is shaped by the field `{key}`, which its `output` does not have"
                ));
            }
        }
    }
    properties.retain(|key, _| paths.spares(key, is_keeping));
    Ok(())
}
