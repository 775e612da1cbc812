use std::{error, fmt};

use throughline::BuildError;

/// Why the bridge could not start. The message says what to change.
pub struct Error(Cause);

enum Cause {
    Bridge(String),
    Application(BuildError),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Cause::Bridge(message.into()))
    }

    /// The mistakes of the `Mcp`, if it was that which could not be built.
    #[must_use]
    pub fn of_application(&self) -> Option<&BuildError> {
        match &self.0 {
            Cause::Application(error) => Some(error),
            Cause::Bridge(_) => None,
        }
    }
}

impl From<BuildError> for Error {
    fn from(error: BuildError) -> Self {
        Self(Cause::Application(error))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Cause::Bridge(message) => f.write_str(message),
            Cause::Application(error) => fmt::Display::fmt(error, f),
        }
    }
}

// `main` prints its error with `Debug`, so that is the message too.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl error::Error for Error {}
