//! MCP's methods, by name.

use super::{Context, Era, Message, list::List};

pub(crate) const LISTEN: &str = "subscriptions/listen";

#[derive(Clone, Copy)]
pub(crate) enum Method {
    Discover,
    Initialize,
    Ping,
    List(List),
    Listen,
    Call(CallMethod),
}

/// The methods that can reach the application. They are limited, recorded and counted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum CallMethod {
    Tool,
    Resource,
    Prompt,
    Completion,
    GetTask,
    UpdateTask,
    CancelTask,
}

impl Method {
    /// The request's method, if this catalogue serves it in the client's era.
    pub(crate) fn of(request: &Message<'_>, context: &Context) -> Option<Self> {
        let (offer, is_legacy) = (context.catalogue.offer(), context.client.era == Era::Legacy);
        // Some legacy clients ask for every list, whatever the capabilities say.
        let list = |list, is_offered| (Self::List(list), is_offered || is_legacy);
        let (method, is_served) = match &*request.method {
            "server/discover" => (Self::Discover, !is_legacy),
            "initialize" => (Self::Initialize, is_legacy),
            "ping" => (Self::Ping, is_legacy),
            "tools/list" => list(List::Tools, offer.tools),
            "resources/list" => list(List::Resources, offer.resources),
            "resources/templates/list" => list(List::Templates, offer.resources),
            "prompts/list" => list(List::Prompts, offer.prompts),
            LISTEN => (Self::Listen, !is_legacy),
            name => {
                let call = CallMethod::named(name)?;
                let is_served = match call {
                    CallMethod::Tool => offer.tools,
                    CallMethod::Resource => offer.resources,
                    CallMethod::Prompt => offer.prompts,
                    CallMethod::Completion => offer.completions,
                    CallMethod::GetTask | CallMethod::UpdateTask | CallMethod::CancelTask => {
                        offer.tasks && !is_legacy
                    }
                };
                (Self::Call(call), is_served)
            }
        };
        is_served.then_some(method)
    }
}

impl CallMethod {
    /// In the order of the variants.
    const NAMES: [(Self, &'static str); 7] = [
        (Self::Tool, "tools/call"),
        (Self::Resource, "resources/read"),
        (Self::Prompt, "prompts/get"),
        (Self::Completion, "completion/complete"),
        (Self::GetTask, "tasks/get"),
        (Self::UpdateTask, "tasks/update"),
        (Self::CancelTask, "tasks/cancel"),
    ];

    fn named(name: &str) -> Option<Self> {
        Self::NAMES
            .into_iter()
            .find_map(|(method, known)| (known == name).then_some(method))
    }

    pub(crate) fn name(self) -> &'static str {
        Self::NAMES[self as usize].1
    }
}

#[test]
fn each_call_is_found_by_its_own_name() {
    for (method, name) in CallMethod::NAMES {
        assert!(method.name() == name && CallMethod::named(name) == Some(method));
    }
}
