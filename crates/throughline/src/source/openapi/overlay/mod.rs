//! Corrections to a document, as the OpenAPI Overlay Specification describes them.

mod actions;
mod apply;
mod draft;
mod query;

use std::{fmt, path::Path, sync::Arc};

use self::actions::Action;
use super::{options::OpenApiTools, text, tree::Parsed};

/// An OpenAPI Overlay document of version 1.0 to 1.2, for [`OpenApiTools::overlay`]. Clones are cheap.
///
/// ```
/// use throughline::{OpenApiTools, Overlay};
///
/// let fixes = Overlay::parse("
/// overlay: 1.1.0
/// actions:
///   - target: $.paths['/debug']
///     remove: true
/// ")?;
/// let api = OpenApiTools::from_file("openapi.yaml").overlay(fixes).all();
/// # Ok::<(), String>(())
/// ```
#[derive(Clone)]
pub struct Overlay {
    label: String,
    actions: Arc<[Action]>,
}

impl Overlay {
    /// Reads a JSON or YAML file.
    ///
    /// # Errors
    ///
    /// If it cannot be read, or is no overlay. The text names the file and the cause.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, String> {
        let path = path.as_ref();
        Self::new(text::read(path), format!("the overlay {}", path.display()))
    }

    /// Parses JSON or YAML text.
    ///
    /// # Errors
    ///
    /// If it is no overlay.
    pub fn parse(text: impl AsRef<[u8]>) -> Result<Self, String> {
        Self::new(text::parse(text.as_ref()), "the overlay".into())
    }

    fn new(parsed: Result<Parsed, String>, label: String) -> Result<Self, String> {
        let actions = parsed
            .and_then(actions::read)
            .map_err(|problem| format!("{label}: {problem}"))?;
        Ok(Self {
            label,
            actions: actions.into(),
        })
    }
}

impl fmt::Debug for Overlay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Overlay").field(&self.label).finish()
    }
}

impl OpenApiTools {
    /// Corrects the document, after the overlays that were given before. An action that matches nothing is an
    /// error of [`Mcp::build`](crate::Mcp::build). An `x-mcp` that the overlay writes counts as your own options.
    pub fn overlay(mut self, overlay: Overlay) -> Self {
        self.corrections.push(Box::new(move |document| {
            apply::all(&overlay.actions, document)
                .map_err(|problem| format!("{}: {problem}", overlay.label))
        }));
        self
    }
}
