//! What a client has declared that it can do.

use http::{HeaderName, HeaderValue};
use serde_json::{Value, json};

use super::Message;
use crate::json;

pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";
pub(crate) const SESSION_HEADER: HeaderName = HeaderName::from_static("mcp-session-id");
pub(super) const TASKS: &str = "io.modelcontextprotocol/tasks";

/// One thing that a client can be asked for.
#[derive(Clone, Copy, Debug)]
pub(super) enum Ability {
    Form = 1,
    Url = 2,
    Sampling = 4,
    SamplingWithTools = 8,
    Roots = 16,
    Tasks = 32,
}

impl Ability {
    const ALL: [Self; 6] = [
        Self::Form,
        Self::Url,
        Self::Sampling,
        Self::SamplingWithTools,
        Self::Roots,
        Self::Tasks,
    ];

    /// What a client needs to answer a request, unless MCP has no such request.
    pub(super) fn to_answer(request: &str) -> Option<Self> {
        let [request, params] = json::members_along(request, &["params"]);
        let param = |key| json::member(params.as_ref()?, key);
        Some(match &*json::string(json::member(&request?, "method")?)? {
            "elicitation/create"
                if param("mode").and_then(json::string).as_deref() == Some("url") =>
            {
                Self::Url
            }
            "elicitation/create" => Self::Form,
            "sampling/createMessage" if param("tools").is_some() => Self::SamplingWithTools,
            "sampling/createMessage" => Self::Sampling,
            "roots/list" => Self::Roots,
            _ => return None,
        })
    }

    /// Where a client's capabilities declare it.
    fn path(self) -> &'static [&'static str] {
        match self {
            Self::Form => &["elicitation", "form"],
            Self::Url => &["elicitation", "url"],
            Self::Sampling => &["sampling"],
            Self::SamplingWithTools => &["sampling", "tools"],
            Self::Roots => &["roots"],
            Self::Tasks => &["extensions", TASKS],
        }
    }

    /// The capabilities of a client that has just these abilities.
    pub(super) fn capabilities(abilities: impl IntoIterator<Item = Self>) -> Value {
        let mut all = json!({});
        for ability in abilities {
            let place = ability
                .path()
                .iter()
                .fold(&mut all, |object, key| &mut object[key]);
            if place.is_null() {
                *place = json!({});
            }
        }
        all
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Abilities(pub(super) u8);

impl Abilities {
    /// Reads the JSON text of a client's capabilities.
    pub(crate) fn declared_in(capabilities: &str) -> Self {
        let at = |path: &[&str]| {
            let step = |text, key: &&str| json::member(&json::members(text)?, key);
            json::members(path.iter().try_fold(capabilities, step)?)
        };
        let declared = Ability::ALL
            .into_iter()
            .filter(|ability| at(ability.path()).is_some());
        let bits = declared.fold(0, |bits, ability| bits | ability as u8);
        // Before there were modes, a bare `elicitation` meant forms.
        let is_bare = at(&["elicitation"]).is_some() && bits & Ability::Url as u8 == 0;
        Self(if is_bare {
            bits | Ability::Form as u8
        } else {
            bits
        })
    }

    /// What a legacy client declares in `initialize`, if this is that request.
    pub(crate) fn of_handshake(message: &Message<'_>) -> Option<Self> {
        let capabilities = || message.param("capabilities").unwrap_or("{}");
        (message.method == "initialize").then(|| Self::declared_in(capabilities()))
    }

    /// A legacy client declares its capabilities only once, but sends its session's id with each
    /// request. So the id holds them, and nothing is stored. A forged id misleads only its sender.
    pub(crate) fn into_session_id(self) -> HeaderValue {
        let id = format!("{}.{}", uuid::Uuid::new_v4().simple(), self.0);
        HeaderValue::try_from(id).expect("digits are plain ASCII")
    }

    pub(super) fn has(self, ability: Ability) -> bool {
        self.0 & ability as u8 != 0
    }
}
