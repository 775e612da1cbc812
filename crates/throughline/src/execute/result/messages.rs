use axum::{
    Json,
    response::{IntoResponse, Response},
};
use serde::{Deserialize, Serialize};

use super::{Block, Content, ToolResult};

/// A prompt's response, if it has turns of both the user and the assistant.
///
/// A prompt that only the user speaks in can answer with text or [`Content`] instead. An ordinary
/// HTTP caller gets `{"messages": [..]}`.
///
/// ```
/// use throughline::Messages;
///
/// fn opening() -> Messages {
///     Messages::new()
///         .user("I have an error that I do not understand.")
///         .assistant("What does it say?")
/// }
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Messages(Written);

#[derive(Clone, Debug, Default, Deserialize, Serialize)]
struct Written {
    messages: Vec<Message>,
}

#[derive(Clone, Debug, Deserialize, Serialize)]
struct Message {
    role: Role,
    content: Block,
}

#[derive(Clone, Copy, Debug, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
enum Role {
    User,
    Assistant,
}

impl Messages {
    /// No messages yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a message of the user's for each block.
    pub fn user(self, content: impl Into<Content>) -> Self {
        self.add(Role::User, content.into().0)
    }

    /// Adds a message of the assistant's for each block.
    pub fn assistant(self, content: impl Into<Content>) -> Self {
        self.add(Role::Assistant, content.into().0)
    }

    fn add(mut self, role: Role, blocks: Vec<Block>) -> Self {
        let messages = blocks.into_iter().map(|content| Message { role, content });
        self.0.messages.extend(messages);
        self
    }
}

impl IntoResponse for Messages {
    fn into_response(self) -> Response {
        Json(self.0).into_response()
    }
}

impl ToolResult {
    /// The JSON text of a prompt's `messages`. A response that has none of its own is the user's words.
    pub(crate) fn into_messages(self) -> String {
        let own = self
            .as_object()
            .and_then(|text| serde_json::from_str(text).ok());
        let written = own.unwrap_or_else(|| Messages::new().add(Role::User, self.blocks).0);
        serde_json::to_string(&written.messages).expect("writing strings to memory cannot fail")
    }
}
