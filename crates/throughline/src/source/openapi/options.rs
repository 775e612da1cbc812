//! What the application says about a document.

use std::{fmt, path::PathBuf, sync::Arc};

use http::{HeaderName, HeaderValue, Method};
use serde::Serialize;

use super::{
    document::Document, loaded::OpenApiDocument, text, tree::Parsed, upstream::UpstreamSettings,
};
use crate::operation::{Criterion, PathPattern, QueryValue, Selector, ToolOptions};

/// An OpenAPI 3 or Swagger 2.0 document, and which of its operations become tools.
///
/// Nothing is published until it is selected, here or by `#[mcp_tool(openapi)]` on its handler.
/// Calls run in process, against the router that was given to
/// [`Mcp::new`](crate::Mcp::new), unless they are sent over HTTP. Every mistake, from an
/// unreadable file to a tag that matches nothing, is reported by [`Mcp::build`](crate::Mcp::build).
///
/// ```
/// use throughline::{OpenApiTools, ToolOptions};
///
/// let billing = OpenApiTools::from_file("openapi.yaml")
///     .tag("billing")
///     .exclude_operation("deleteInvoice")
///     .tool("listInvoices", ToolOptions::new().constant("limit", 20));
/// ```
#[must_use]
pub struct OpenApiTools {
    pub(super) input: Input,
    /// The name that messages use for the document.
    pub(super) label: String,
    pub(super) reference_root: Option<PathBuf>,
    /// They are applied in order, before anything else is read.
    pub(super) corrections: Vec<Correction>,
    pub(super) selector: Selector,
    pub(super) variants: Vec<(Criterion, ToolOptions)>,
    pub(super) upstream: UpstreamSettings,
}

pub(super) type Correction = Box<dyn Fn(&Document) -> Result<Document, String> + Send + Sync>;

pub(super) enum Input {
    File(PathBuf),
    Parsed(Result<Parsed, String>),
    Loaded(Arc<Document>),
}

impl OpenApiTools {
    fn new(input: Input, label: String) -> Self {
        Self {
            input,
            label,
            reference_root: None,
            corrections: Vec::new(),
            selector: Selector::default(),
            variants: Vec::new(),
            upstream: UpstreamSettings::default(),
        }
    }

    /// A JSON or YAML file. Its references may lead to other files in or below its folder.
    pub fn from_file(path: impl Into<PathBuf>) -> Self {
        let path = path.into();
        let label = path.display().to_string();
        Self::new(Input::File(path), label)
    }

    /// JSON or YAML text.
    pub fn from_text(text: impl AsRef<[u8]>) -> Self {
        Self::new(Input::Parsed(text::parse(text.as_ref())), "OpenAPI".into())
    }

    /// Anything that serialises as a document, such as utoipa's or aide's `OpenApi`.
    pub fn from_value(document: impl Serialize) -> Self {
        // The value is written as text and parsed again, so that the limits on size and depth
        // apply.
        let parsed = serde_json::to_vec(&document)
            .map_err(|error| format!("the document cannot be written as JSON: {error}"))
            .and_then(|bytes| text::parse(&bytes));
        Self::new(Input::Parsed(parsed), "OpenAPI".into())
    }

    /// A document that has been read or downloaded already.
    pub fn from_document(document: OpenApiDocument) -> Self {
        let mut api = Self::new(Input::Loaded(document.files), document.label);
        api.upstream.document_url = document.url;
        api
    }

    /// Names this API, to tell it from the others that the server has.
    ///
    /// - Its tools are named `NAME_...`, also those that have a name of their own, and
    ///   [`Tool::api`](crate::Tool::api) gives the name.
    /// - It shares no connection with another API.
    /// - Once any document has a name, each gets an equal share of
    ///   [`Limits::calls_in_flight`](crate::Limits::calls_in_flight), so that a slow API cannot take
    ///   the turns of the others.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.upstream.name = Some(name.into());
        self
    }

    /// The folder that references to other files may not leave, in place of the document's own.
    pub fn reference_root(mut self, folder: impl Into<PathBuf>) -> Self {
        self.reference_root = Some(folder.into());
        self
    }

    fn select(mut self, criterion: Criterion) -> Self {
        self.selector.added.push(criterion);
        self
    }

    fn exclude(mut self, criterion: Criterion) -> Self {
        self.selector.removed.push(criterion);
        self
    }

    /// Selects every operation, apart from those under `x-mcp: false`.
    pub fn all(self) -> Self {
        self.select(Criterion::All)
    }

    /// Selects the operations that have `x-mcp`, or whose path or document has `x-mcp: true`.
    pub fn marked(self) -> Self {
        self.select(Criterion::Marked)
    }

    /// Selects the operations with this tag.
    pub fn tag(self, tag: impl Into<String>) -> Self {
        self.select(Criterion::Tag(tag.into()))
    }

    /// Selects an operation: by its id, by its tool's name, or as in `GET /pets/{id}`. A `*` stands for any text.
    pub fn operation(self, operation: impl Into<String>) -> Self {
        self.select(Criterion::Operation(operation.into()))
    }

    /// Selects the operations at this path of the document, and below it.
    pub fn path(self, path: impl Into<String>) -> Self {
        self.select(Criterion::Path(PathPattern::new(path)))
    }

    /// Keeps, of what is selected, only the methods that are named. With no other selection,
    /// selects every operation with such a method.
    pub fn method(mut self, method: Method) -> Self {
        self.selector.methods.push(Criterion::Method(method));
        self
    }

    /// Leaves out the operations with this tag, whatever selects them.
    pub fn exclude_tag(self, tag: impl Into<String>) -> Self {
        self.exclude(Criterion::Tag(tag.into()))
    }

    /// Leaves out one operation, whatever selects it.
    pub fn exclude_operation(self, operation: impl Into<String>) -> Self {
        self.exclude(Criterion::Operation(operation.into()))
    }

    /// Leaves out the operations at this path and below it, whatever selects them.
    pub fn exclude_path(self, path: impl Into<String>) -> Self {
        self.exclude(Criterion::Path(PathPattern::new(path)))
    }

    /// Says how a selected operation's tool looks. Each option replaces that of its `x-mcp`, and what either
    /// drops or hides stays so. Each further call for the same operation adds another tool.
    pub fn tool(mut self, operation: impl Into<String>, options: ToolOptions) -> Self {
        self.variants
            .push((Criterion::Operation(operation.into()), options));
        self
    }

    /// The path under which the router serves the document's paths, in place of the path of the
    /// document's server address. `/` is the root.
    pub fn base_path(mut self, path: impl Into<String>) -> Self {
        self.upstream.base = Some(path.into());
        self
    }

    /// Sends a secret header with every call, such as an API key. No argument can set it, and its value
    /// is replaced wherever a result repeats it.
    pub fn send_header(mut self, name: HeaderName, mut value: HeaderValue) -> Self {
        value.set_sensitive(true);
        self.upstream.headers.insert(name, value);
        self
    }

    /// Sends a secret query parameter with every call, as [`send_header`](Self::send_header) does a header.
    pub fn send_query(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.add_query(name.into(), value.into(), true)
    }

    /// Sends a header that is no secret with every call, such as the id of an organisation. No argument
    /// can set it, and results may show its value.
    pub fn plain_header(mut self, name: HeaderName, value: HeaderValue) -> Self {
        self.upstream.headers.insert(name, value);
        self
    }

    /// Sends a query parameter that is no secret with every call, as
    /// [`plain_header`](Self::plain_header) does a header.
    pub fn plain_query(self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.add_query(name.into(), value.into(), false)
    }

    fn add_query(mut self, name: String, text: String, is_secret: bool) -> Self {
        (self.upstream.query).insert(name, QueryValue { text, is_secret });
        self
    }
}

impl fmt::Debug for OpenApiTools {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("OpenApiTools")
            .field("document", &self.label)
            .field("selection", &self.selector)
            .finish_non_exhaustive()
    }
}
