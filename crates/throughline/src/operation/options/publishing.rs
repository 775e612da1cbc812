//! The options that publish an operation as more than a plain tool.

use std::sync::Arc;

use super::ToolOptions;
use crate::operation::Operation;

/// What clients know a published operation as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Tool,
    Resource,
    Prompt,
}

impl Kind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Resource => "resource",
            Self::Prompt => "prompt",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Publishing {
    tool: Option<bool>,
    resource: Option<bool>,
    prompt: Option<bool>,
    pub(crate) uri: Option<String>,
    pub(crate) mime_type: Option<String>,
    pub(crate) task: Option<Link>,
    pub(crate) requires_task: Option<bool>,
    /// The author has said that a DELETE of the task's route ends the job.
    pub(crate) names_cancelling: Option<bool>,
    pub(crate) view: Option<Link>,
    /// Each argument that a handler completes.
    pub(crate) completers: Vec<(String, Link)>,
    /// The handler takes `Answers`, so it is known to ask questions.
    pub(crate) reads_answers: bool,
}

/// Another GET route, which an option names. A source that knows the route fills in the target.
#[derive(Clone, Debug)]
pub(crate) struct Link {
    pub(crate) name: String,
    pub(crate) is_from_document: bool,
    pub(crate) target: Option<Arc<Target>>,
}

/// The operations on a linked route. They need not be published.
#[derive(Debug)]
pub(crate) struct Target {
    pub(crate) get: Operation,
    pub(crate) delete: Option<Operation>,
}

impl Link {
    fn to(name: impl Into<String>) -> Self {
        let (name, target) = (name.into(), None);
        Self {
            name,
            is_from_document: false,
            target,
        }
    }

    /// `option` is the word that the author wrote, for the message.
    pub(crate) fn target(&self, option: &str) -> Result<&Target, String> {
        self.target.as_deref().ok_or_else(|| {
            format!(
                "`{option}` names `{}`, which is not exactly one GET route; give a whole path such as `/jobs/{{id}}`, an operation's id, or a handler that is routed once with `throughline::routing` and is not under `#[mcp_ignore]`",
                self.name
            )
        })
    }
}

impl Publishing {
    pub(super) fn merge(mut self, later: Self) -> Self {
        // What describes a kind goes with it.
        if later.resource == Some(false) {
            (self.uri, self.mime_type) = (None, None);
        }
        if later.tool == Some(false) {
            (self.task, self.requires_task, self.view) = (None, None, None);
        }
        let (resource, prompt) = (
            later.resource.or(self.resource),
            later.prompt.or(self.prompt),
        );
        if later.resource.or(later.prompt).is_some() && ![resource, prompt].contains(&Some(true)) {
            self.completers.clear();
        }
        Self {
            tool: later.tool.or(self.tool),
            resource,
            prompt,
            uri: later.uri.or(self.uri),
            mime_type: later.mime_type.or(self.mime_type),
            task: later.task.or(self.task),
            requires_task: later.requires_task.or(self.requires_task),
            names_cancelling: later.names_cancelling.or(self.names_cancelling),
            view: later.view.or(self.view),
            // The first one for an argument is asked.
            completers: [later.completers, self.completers].concat(),
            reads_answers: self.reads_answers || later.reads_answers,
        }
    }

    pub(crate) fn kinds(&self) -> impl Iterator<Item = Kind> + use<> {
        let wanted = [
            (self.tool != Some(false), Kind::Tool),
            (self.resource == Some(true), Kind::Resource),
            (self.prompt == Some(true), Kind::Prompt),
        ];
        (wanted.into_iter()).filter_map(|(is_wanted, kind)| is_wanted.then_some(kind))
    }

    /// The links that no source has resolved yet.
    pub(crate) fn open_links(&mut self) -> impl Iterator<Item = &mut Link> {
        let completers = self.completers.iter_mut().map(|(_, link)| link);
        let all = self.task.iter_mut().chain(&mut self.view).chain(completers);
        all.filter(|link| link.target.is_none())
    }

    /// The other routes that its options name.
    pub(crate) fn links(&self) -> impl Iterator<Item = &Link> {
        let completers = self.completers.iter().map(|(_, link)| link);
        self.task.iter().chain(&self.view).chain(completers)
    }

    /// Whether it publishes a tool and nothing more.
    pub(crate) fn is_plain(&self) -> bool {
        self.kinds().eq([Kind::Tool]) && self.links().next().is_none() && self.check().is_ok()
    }

    /// Refuses an option that would have no effect.
    pub(crate) fn check(&self) -> Result<(), &'static str> {
        let is_resource = self.resource == Some(true);
        let has_arguments_to_complete = is_resource || self.prompt == Some(true);
        if self.kinds().next().is_none() {
            Err("`tool = false` publishes nothing; add `resource` or `prompt`, or remove it")
        } else if !is_resource && (self.uri.is_some() || self.mime_type.is_some()) {
            Err("`uri` and `mime_type` describe a resource; add `resource`, or remove them")
        } else if self.tool == Some(false) && (self.task.is_some() || self.view.is_some()) {
            Err("only a tool can have `task` or `view`; remove it")
        } else if self.task.is_none()
            && [self.requires_task, self.names_cancelling].contains(&Some(true))
        {
            Err(
                "`task_required` and `task_cancel` need `task`, which names the route to poll; add that, or remove them",
            )
        } else if !has_arguments_to_complete && !self.completers.is_empty() {
            Err("MCP completes only the arguments of prompts and resources; remove `complete`")
        } else {
            Ok(())
        }
    }
}

/// These options name another GET route. That is its whole path, such as `/jobs/{id}`. In an OpenAPI
/// document it is a path as the document spells it, or an operation's id.
impl ToolOptions {
    /// Makes a task of a call that is answered with 202 and a `Location` on this route.
    pub fn task(mut self, route: impl Into<String>) -> Self {
        self.publishing.task = Some(Link::to(route));
        self
    }

    /// Lets clients show the tool's result in the HTML resource on this route (MCP Apps).
    pub fn view(mut self, route: impl Into<String>) -> Self {
        self.publishing.view = Some(Link::to(route));
        self
    }

    /// Asks this route for the values that an argument of a prompt or resource may take. Its query
    /// has the arguments that were typed so far, and it answers with a JSON array of strings.
    pub fn complete(mut self, argument: impl Into<String>, route: impl Into<String>) -> Self {
        let completer = (argument.into(), Link::to(route));
        self.publishing.completers.push(completer);
        self
    }
}

impl ToolOptions {
    /// Whether a client that cannot follow a [task](Self::task) is refused before anything is sent.
    /// Default: false, and it gets the 202 as a result.
    pub fn task_required(mut self, is_required: bool) -> Self {
        self.publishing.requires_task = Some(is_required);
        self
    }

    /// Says that a DELETE of the [task's](Self::task) route ends the job, so that cancelling sends it
    /// although it is not published. Default: false.
    pub fn task_cancel(mut self, is_cancelled_by_delete: bool) -> Self {
        self.publishing.names_cancelling = Some(is_cancelled_by_delete);
        self
    }

    /// Whether the operation is a tool. Default: true.
    pub fn tool(mut self, is_tool: bool) -> Self {
        self.publishing.tool = Some(is_tool);
        self
    }

    /// Whether the operation, which must be a GET, is a resource too. Default: false.
    pub fn resource(mut self, is_resource: bool) -> Self {
        self.publishing.resource = Some(is_resource);
        self
    }

    /// Whether the operation is a prompt too. Default: false.
    pub fn prompt(mut self, is_prompt: bool) -> Self {
        self.publishing.prompt = Some(is_prompt);
        self
    }

    /// A resource's URI, with arguments in braces, as in `notes://{id}`. By default it is `api://`
    /// and the route.
    pub fn uri(mut self, template: impl Into<String>) -> Self {
        self.publishing.uri = Some(template.into());
        self
    }

    /// The media type that a resource is listed with. A read gives that of the response.
    pub fn mime_type(mut self, media_type: impl Into<String>) -> Self {
        self.publishing.mime_type = Some(media_type.into());
        self
    }
}
