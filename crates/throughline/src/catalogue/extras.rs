//! What a resource, a prompt, a task or a view adds to a listing.

use http::Method;
use serde_json::{Value, json};

use super::{Tool, address::Address};
use crate::{
    json,
    operation::{Kind, Publishing},
    plan::RequestPlan,
    schema::View,
};

#[derive(Clone, Debug, Default)]
pub(crate) struct Extras {
    pub(crate) address: Option<Address>,
    pub(crate) mime_type: Option<String>,
    pub(crate) task: Option<Task>,
    pub(crate) is_task_required: bool,
    pub(super) view: Option<Tool>,
    pub(crate) completions: Vec<(String, Completion)>,
}

/// The unlisted tools with which a tool's tasks are followed.
#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub(crate) poll: Tool,
    pub(crate) cancel: Option<Tool>,
    pub(super) is_cancel_named: bool,
}

/// Where the values that an argument may take come from.
#[derive(Clone, Debug)]
pub(crate) enum Completion {
    Among(Vec<String>),
    Asked(Tool),
}

impl Extras {
    /// Gives `None` for a plain tool, so that a large catalogue spends no memory on these.
    pub(super) fn new(
        kind: Kind,
        publishing: &Publishing,
        plan: &RequestPlan,
    ) -> Result<Option<Box<Self>>, String> {
        let extras = match kind {
            Kind::Tool if publishing.task.is_none() && publishing.view.is_none() => {
                return Ok(None);
            }
            Kind::Tool => Self {
                is_task_required: publishing.requires_task == Some(true),
                ..Self::default()
            },
            Kind::Resource if plan.method != Method::GET => {
                return Err(format!(
                    "a resource is read with GET, and this is routed for {}",
                    plan.method
                ));
            }
            Kind::Resource => Self {
                address: Some(Address::new(publishing.uri.as_deref(), plan)?),
                mime_type: publishing.mime_type.clone(),
                completions: choices(plan),
                ..Self::default()
            },
            Kind::Prompt => Self {
                completions: choices(plan),
                ..Self::default()
            },
        };
        Ok(Some(extras.into()))
    }

    /// The unlisted tools that are called on its behalf.
    pub(super) fn links(&self) -> impl Iterator<Item = &Tool> + Clone {
        let completers = (self.completions.iter()).filter_map(|(_, completion)| match completion {
            Completion::Asked(completer) => Some(completer),
            Completion::Among(_) => None,
        });
        let of_task = (self.task.iter()).flat_map(|task| task.cancel.iter().chain([&task.poll]));
        completers.chain(of_task).chain(&self.view)
    }

    pub(super) fn links_mut(&mut self) -> impl Iterator<Item = &mut Tool> {
        let completers =
            (self.completions.iter_mut()).filter_map(|(_, completion)| match completion {
                Completion::Asked(completer) => Some(completer),
                Completion::Among(_) => None,
            });
        let of_task =
            (self.task.iter_mut()).flat_map(|task| task.cancel.iter_mut().chain([&mut task.poll]));
        completers.chain(of_task).chain(&mut self.view)
    }
}

fn choices(plan: &RequestPlan) -> Vec<(String, Completion)> {
    let mut all = Vec::new();
    for field in &plan.fields {
        let view = View::new(&field.schema, &plan.definitions);
        let values: Vec<_> = view.choices().map(|(value, _)| value.to_owned()).collect();
        if let Some(argument) = field.argument().filter(|_| !values.is_empty()) {
            all.push((argument.to_owned(), Completion::Among(values)));
        }
    }
    all
}

/// A prompt's `arguments`, from the schema that it would have as a tool.
pub(super) fn prompt_arguments(plan: &RequestPlan, schema: &Value) -> String {
    json::array(plan.fields.iter().filter_map(|field| {
        let name = field.argument()?;
        let mut argument = json!({ "name": name, "required": field.is_required() });
        if let Some(description) = schema["properties"][name].get("description") {
            argument["description"] = description.clone();
        }
        Some(argument.to_string())
    }))
}
