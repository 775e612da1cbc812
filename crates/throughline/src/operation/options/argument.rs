//! The options of one argument.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

/// How one argument of a tool looks.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "an argument's options")]
#[must_use]
pub struct ArgumentOptions {
    /// The name that the model uses.
    pub(crate) name: Option<String>,
    /// What the model reads about it.
    pub(crate) description: Option<String>,
    /// Whether a call must give it.
    pub(crate) required: Option<bool>,
    /// A value that shows the model what is meant.
    pub(crate) example: Option<Value>,
}

impl ArgumentOptions {
    /// Options that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The name that the model uses. The application still sees its own.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// What the model reads about the argument.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self {
            description: Some(description.into()),
            ..self
        }
    }

    /// Whether a call must give the argument.
    pub fn required(self, required: bool) -> Self {
        Self {
            required: Some(required),
            ..self
        }
    }

    /// A value that shows the model what is meant.
    pub fn example(self, example: impl Into<Value>) -> Self {
        Self {
            example: Some(example.into()),
            ..self
        }
    }

    /// Writes these options into a field's schema, from which the plan and the listing read them.
    pub(crate) fn mark(&self, schema: &mut Value) {
        if !schema.is_object() {
            *schema = Value::Object(Default::default());
        }
        if let Some(description) = &self.description {
            schema["description"] = description.clone().into();
        }
        if let Some(example) = &self.example {
            schema["examples"] = vec![example.clone()].into();
        }
        if let Some(name) = &self.name {
            schema[crate::schema::marks::KEYWORD]["name"] = name.clone().into();
        }
        if let Some(required) = self.required {
            schema[crate::schema::marks::KEYWORD]["required"] = required.into();
        }
    }
}
