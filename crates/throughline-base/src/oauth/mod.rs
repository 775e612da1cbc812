//! Requests to an authorization server.

mod metadata;
mod token_endpoint;

pub use metadata::Metadata;
pub use token_endpoint::{Refusal, TokenEndpoint, Tokens};

/// Why an authorization server did not give what was asked. Each text is for the log, and holds no secret.
#[derive(Debug)]
pub enum Failure {
    /// It cannot be reached, or says that it is in trouble.
    Down(String),
    /// Its answer makes no sense, or it refuses this server itself. The settings are probably wrong.
    Faulty(String),
    /// It refuses this one grant or person, and will do so again.
    Refused(String),
}

impl Failure {
    /// The text for the log.
    #[must_use]
    pub fn cause(&self) -> &str {
        let (Self::Down(cause) | Self::Faulty(cause) | Self::Refused(cause)) = self;
        cause
    }
}

/// A server's own words, made short and fit for one line of the log.
#[must_use]
pub fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(300).collect::<String>())
}
