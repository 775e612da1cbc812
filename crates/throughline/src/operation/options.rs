use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::BoxError;
use schemars::{JsonSchema, generate::SchemaSettings};
use serde_json::Value;

use super::{Fence, FromDocument, Location, Publishing};
use crate::schema::Definitions;

/// How one tool looks: the options of [`#[mcp_tool]`](crate::mcp_tool), as a value.
///
/// Options refer to an argument by the name that it has before any renaming.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ToolOptions {
    pub(crate) name: Option<String>,
    pub(crate) title: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) read_only: Option<bool>,
    pub(crate) destructive: Option<bool>,
    pub(crate) idempotent: Option<bool>,
    pub(crate) open_world: Option<bool>,
    pub(crate) confirm: Option<bool>,
    pub(crate) always_list: Option<bool>,
    pub(crate) keywords: Vec<String>,
    pub(crate) timeout: Option<Duration>,
    pub(crate) flatten: Option<bool>,
    pub(crate) content_type: Option<String>,
    pub(crate) added: Vec<(Location, String, ArgumentOptions)>,
    pub(crate) changes: Vec<(String, Change)>,
    /// The changes of rules, which come after its own.
    pub(crate) imposed: Vec<Arc<Imposed>>,
    pub(crate) fences: Vec<Fence>,
    /// Some paths in `keep` are a rule's, and may be meant for other tools.
    pub(crate) is_kept_by_rule: bool,
    pub(crate) keep: Vec<String>,
    pub(crate) drop: Vec<String>,
    pub(crate) shape: Option<ShapeFn>,
    pub(crate) output: Option<(Value, Definitions)>,
    pub(crate) publishing: Publishing,
    pub(crate) document: FromDocument,
}

#[derive(Clone, Debug)]
pub(crate) enum Change {
    Include,
    Exclude,
    Constant(Value),
    Override(ArgumentOptions),
}

/// A rule's change to an argument. It is no mistake that one tool lacks the argument, but it is if all do.
#[derive(Debug)]
pub(crate) struct Imposed {
    pub(crate) argument: String,
    change: Change,
    pub(crate) is_from_document: bool,
    was_applied: AtomicBool,
}

impl Imposed {
    pub(crate) fn new(argument: String, change: Change) -> Self {
        Self::inherited(argument, change, false)
    }

    /// A change that another tool of the same operation has.
    pub(super) fn inherited(argument: String, change: Change, is_from_document: bool) -> Self {
        Self {
            argument,
            change,
            is_from_document,
            was_applied: false.into(),
        }
    }

    /// Notes that some tool has the argument.
    pub(crate) fn note_applied(&self) {
        self.was_applied.store(true, Ordering::Relaxed);
    }

    /// The name of the argument, also where it is written as `body.NAME`.
    pub(crate) fn field_name(&self) -> &str {
        self.argument.trim_start_matches("body.")
    }

    pub(crate) fn constant(&self) -> Option<&Value> {
        match &self.change {
            Change::Constant(value) => Some(value),
            _ => None,
        }
    }

    pub(crate) fn was_applied(&self) -> bool {
        self.was_applied.load(Ordering::Relaxed)
    }
}

#[derive(Clone)]
pub(crate) struct ShapeFn(pub(crate) Arc<dyn Fn(Value) -> Result<Value, BoxError> + Send + Sync>);

impl fmt::Debug for ShapeFn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("ShapeFn")
    }
}

impl ToolOptions {
    /// Options that change nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// The tool's name: a letter, then up to 63 letters, digits, `_` or `-`.
    pub fn name(self, name: impl Into<String>) -> Self {
        Self {
            name: Some(name.into()),
            ..self
        }
    }

    /// The name that clients show to people.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self {
            title: Some(title.into()),
            ..self
        }
    }

    /// What the model reads about the tool.
    pub fn description(self, description: impl Into<String>) -> Self {
        Self {
            description: Some(description.into()),
            ..self
        }
    }

    /// Hints that the tool changes nothing. By default, true for the safe methods such as GET,
    /// unless the route ends in a verb such as `delete`.
    pub fn read_only(self, hint: bool) -> Self {
        Self {
            read_only: Some(hint),
            ..self
        }
    }

    /// Hints that the tool may overwrite or delete. By default, true for every tool that writes, but for
    /// a POST that declares 201 or has `create` or `add` in its name.
    pub fn destructive(self, hint: bool) -> Self {
        Self {
            destructive: Some(hint),
            ..self
        }
    }

    /// Hints that repeating a call changes nothing more. By default, true for PUT, DELETE and read-only
    /// tools.
    pub fn idempotent(self, hint: bool) -> Self {
        Self {
            idempotent: Some(hint),
            ..self
        }
    }

    /// Hints that the tool reaches beyond the application. By default, false.
    pub fn open_world(self, hint: bool) -> Self {
        Self {
            open_world: Some(hint),
            ..self
        }
    }

    /// Whether the user is asked before each call. By default, false, unless the tool is destructive
    /// and [`Mcp::confirm_destructive`](crate::Mcp::confirm_destructive) was called.
    pub fn confirm(mut self, asks_first: bool) -> Self {
        self.confirm = Some(asks_first);
        self
    }

    /// Lists the tool beside `search_tools` when the other tools have to be searched for. See
    /// [`Mcp::compact`](crate::Mcp::compact).
    pub fn always_list(mut self, is_always_listed: bool) -> Self {
        self.always_list = Some(is_always_listed);
        self
    }

    /// Adds words by which `search_tools` finds the tool. They count as much as its name.
    pub fn keywords(mut self, words: impl Into<String>) -> Self {
        self.keywords.push(words.into());
        self
    }

    /// How long a call may run, in place of [`Limits::call_time`](crate::Limits::call_time).
    pub fn timeout(self, timeout: Duration) -> Self {
        Self {
            timeout: Some(timeout),
            ..self
        }
    }

    /// Whether the fields of an object body are arguments of their own, which is the default.
    /// Otherwise the body is the one argument `body`.
    pub fn flatten(self, flatten: bool) -> Self {
        Self {
            flatten: Some(flatten),
            ..self
        }
    }

    /// The request body's media type, such as `application/merge-patch+json`.
    pub fn content_type(self, content_type: impl Into<String>) -> Self {
        Self {
            content_type: Some(content_type.into()),
            ..self
        }
    }

    /// Adds an argument that sets a request header. Credential, framing and forwarded headers are
    /// refused at start-up.
    pub fn header(mut self, header: impl Into<String>, options: ArgumentOptions) -> Self {
        self.added.push((Location::Header, header.into(), options));
        self
    }

    /// Adds an argument that sets a cookie. Refused at start-up if `Cookie` is forwarded.
    pub fn cookie(mut self, cookie: impl Into<String>, options: ArgumentOptions) -> Self {
        self.added.push((Location::Cookie, cookie.into(), options));
        self
    }

    /// Keeps an argument. Once any is included, all others are hidden.
    pub fn include(self, argument: impl Into<String>) -> Self {
        self.change(argument, Change::Include)
    }

    /// Hides an argument, so that no caller can set it.
    pub fn exclude(self, argument: impl Into<String>) -> Self {
        self.change(argument, Change::Exclude)
    }

    /// Hides an argument and always sends this value for it.
    pub fn constant(self, argument: impl Into<String>, value: impl Into<Value>) -> Self {
        self.change(argument, Change::Constant(value.into()))
    }

    /// Renames, describes, requires or relaxes an argument.
    pub fn argument(self, argument: impl Into<String>, options: ArgumentOptions) -> Self {
        self.change(argument, Change::Override(options))
    }

    fn change(mut self, argument: impl Into<String>, change: Change) -> Self {
        self.changes.push((argument.into(), change));
        self
    }

    /// Keeps a field of the result, by a dotted path that passes through arrays. Once any is
    /// kept, all others are dropped.
    pub fn keep(mut self, path: impl Into<String>) -> Self {
        self.keep.push(path.into());
        self
    }

    /// Drops a field of the result at any depth and in any letter case, by its name or a dotted path. A
    /// path that begins with `$.` counts only from the root.
    pub fn drop(mut self, path: impl Into<String>) -> Self {
        self.drop.push(path.into());
        self
    }

    /// Rewrites a successful JSON result, before any field is kept or dropped. If the function
    /// fails, the call is an error and the result is not shown.
    pub fn shape(
        self,
        shape: impl Fn(Value) -> Result<Value, BoxError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            shape: Some(ShapeFn(Arc::new(shape))),
            ..self
        }
    }

    /// Advertises an output schema: that of `T`, less the fields that are not kept. Clients fail
    /// a call whose result differs, even though its work is done.
    pub fn output<T: JsonSchema>(self) -> Self {
        let mut generator = SchemaSettings::draft2020_12()
            .for_serialize()
            .into_generator();
        let schema = generator.subschema_for::<T>().to_value();
        Self {
            output: Some((schema, generator.take_definitions(true))),
            ..self
        }
    }
}

/// How one argument of a tool looks.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct ArgumentOptions {
    pub(crate) name: Option<String>,
    pub(crate) description: Option<String>,
    pub(crate) required: Option<bool>,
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
