//! What the application says about a document.

use std::{collections::HashSet, fmt, path::PathBuf};

use http::Method;
#[cfg(feature = "remote")]
use http::Uri;
use http::{HeaderName, HeaderValue};
use serde::Serialize;

use super::{text, tree::Parsed, upstream::UpstreamSettings};
use crate::{
    limits::Quota,
    operation::{Api, Criterion, PathPattern, QueryValue, Selector, ToolOptions},
};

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
    pub(super) selector: Selector,
    pub(super) variants: Vec<(Criterion, ToolOptions)>,
    pub(super) upstream: UpstreamSettings,
}

pub(super) enum Input {
    File(PathBuf),
    Parsed(Result<Parsed, String>),
    /// A document that the program has downloaded or read, with its neighbours.
    #[cfg(feature = "remote")]
    Loaded(Result<std::sync::Arc<super::document::Document>, String>),
}

impl OpenApiTools {
    fn new(input: Input, label: String) -> Self {
        Self {
            input,
            label,
            reference_root: None,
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

    /// Divides the calls in flight among a server's documents, if any of them has a name. At a reload,
    /// the calls that are running in the `previous` API of a name still count against it.
    pub(crate) fn share_calls(
        documents: &mut [Self],
        calls: usize,
        previous: &[&Api],
    ) -> Result<(), String> {
        let (count, mut names) = (documents.len(), HashSet::new());
        for name in documents.iter().filter_map(|api| api.upstream.name.clone()) {
            if let Some(name) = names.replace(name) {
                return Err(format!("two APIs are named `{name}`; rename one"));
            }
        }
        if names.is_empty() || count == 1 {
            return Ok(());
        }
        if calls < count {
            return Err(format!(
                "the limit `calls_in_flight` is divided among {count} APIs: raise it to {count} or more"
            ));
        }
        for api in documents {
            let name = &api.upstream.name;
            let old = previous
                .iter()
                .find(|old| name.is_some() && old.name == *name);
            let old = old.and_then(|old| old.calls_in_flight.as_ref());
            api.upstream.share_of_calls = Some(Quota::after(old, calls / count));
        }
        Ok(())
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

#[cfg(feature = "remote")]
impl OpenApiTools {
    /// Sends calls over HTTP, to the server that the document names for each operation.
    pub fn over_http(mut self) -> Self {
        self.upstream.is_remote = true;
        self
    }

    /// Sends calls over HTTP, to this address in place of the document's, base path included.
    pub fn base_url(mut self, url: impl Into<String>) -> Self {
        self.upstream.base = Some(url.into());
        self.over_http()
    }

    /// Where the document was served, which completes a relative server address. It is not fetched.
    pub fn retrieved_from(mut self, url: Uri) -> Self {
        // The query is left out, because it may hold an API key.
        self.label = format!("{}{}", url.host().unwrap_or_default(), url.path());
        self.upstream.document_url = url.to_string().parse().ok();
        self
    }

    /// Declares that callers' tokens were issued for the remote API, so that it receives them.
    /// MCP forbids passing a token on to any other service.
    pub fn same_resource(mut self) -> Self {
        self.upstream.is_same_resource = true;
        self
    }

    /// Copies a header of the MCP request to this API's calls, and to no others. No argument can then
    /// set it. A credential, such as `Cookie`, goes to another server only with
    /// [`same_resource`](Self::same_resource).
    ///
    /// Unlike a header of [`Mcp::forward_header`](crate::Mcp::forward_header), the gate does not see it.
    pub fn forward_header(mut self, name: HeaderName) -> Self {
        self.upstream.forwarded.push(name);
        self
    }

    /// As [`Mcp::idempotency_keys`](crate::Mcp::idempotency_keys), for this API alone.
    pub fn idempotency_keys(mut self, adds_keys: bool) -> Self {
        self.upstream.adds_idempotency_keys = Some(adds_keys);
        self
    }

    /// Sends each call with an OAuth token that this server gets for the API.
    ///
    /// It is a credential of this server, so an operation on another origin is skipped. The token
    /// endpoint is reached with the API's proxy and authorities, and without its client certificate.
    #[cfg(feature = "upstream-oauth")]
    pub fn oauth(mut self, oauth: crate::operation::UpstreamOAuth) -> Self {
        self.upstream.oauth = Some(oauth.into());
        self
    }

    /// Sends calls through the proxy in `HTTPS_PROXY` or `HTTP_PROXY`, unless the API is on loopback
    /// or in `NO_PROXY`. Without this, the variables are not read.
    pub fn proxy_from_env(mut self) -> Self {
        self.network().uses_proxy = true;
        self
    }

    /// Trusts the certificate authorities in this PEM file, beside the system's.
    pub fn ca_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.network().ca_file = Some(path.into());
        self
    }

    /// Shows the API a client certificate. Both files are PEM, and they may be the same file.
    ///
    /// It is a credential of this server, so an operation on another origin is skipped.
    pub fn client_cert_files(mut self, cert: impl Into<PathBuf>, key: impl Into<PathBuf>) -> Self {
        self.network().client_cert = Some(throughline_base::ClientCert {
            cert_file: cert.into(),
            key_file: key.into(),
        });
        self
    }

    fn network(&mut self) -> &mut throughline_base::Network {
        std::sync::Arc::make_mut(&mut self.upstream.network)
    }
}

/// A document that `url` served, with the files that it refers to on the same origin.
///
/// `fetch` downloads one of those files. It gives the body, and the address that served it after
/// any redirects. It must refuse a redirect to another origin.
#[cfg(feature = "remote")]
pub async fn from_download(
    body: &[u8],
    url: url::Url,
    fetch: impl AsyncFnMut(&url::Url) -> Result<(bytes::Bytes, url::Url), String>,
) -> OpenApiTools {
    let label = super::document::FileLocation::Web(url.clone()).to_string();
    let document = super::neighbours::from_web(body, url.clone(), fetch).await;
    let mut api = OpenApiTools::new(Input::Loaded(document.map(Into::into)), label);
    api.upstream.document_url = Some(url);
    api
}

/// Why what [`from_download`] was given is no document, as when a proxy serves a page in its place.
#[cfg(feature = "remote")]
pub fn download_problem(api: &OpenApiTools) -> Option<String> {
    match &api.input {
        Input::Loaded(Err(problem)) => Some(format!("{}: {problem}", api.label)),
        _ => None,
    }
}

/// A document on disk and the files that it refers to, as they were when they were read.
#[cfg(feature = "remote")]
pub struct KeptFile {
    label: String,
    document: Result<std::sync::Arc<super::document::Document>, String>,
}

#[cfg(feature = "remote")]
impl KeptFile {
    /// Reads it now. A mistake is reported by each build that uses it.
    #[must_use]
    pub fn read(path: &std::path::Path, reference_root: Option<&std::path::Path>) -> Self {
        Self {
            label: path.display().to_string(),
            document: super::neighbours::from_disk(path, reference_root).map(Into::into),
        }
    }

    /// What [`OpenApiTools::from_file`] would have given then.
    pub fn tools(&self) -> OpenApiTools {
        OpenApiTools::new(Input::Loaded(self.document.clone()), self.label.clone())
    }
}

#[cfg(feature = "remote")]
impl fmt::Debug for KeptFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("KeptFile").field(&self.label).finish()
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
