//! The options of a document whose calls go to another server.

use std::{path::PathBuf, sync::Arc};

use http::{HeaderName, Uri};

use super::options::OpenApiTools;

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
        self.label = format!(
            "{}{}{}",
            url.host().unwrap_or_default(),
            url.port()
                .map(|port| format!(":{port}"))
                .unwrap_or_default(),
            url.path()
        );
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

    /// Sends the [subject](crate::Principal::subject) of each caller in this header, for an API whose callers share
    /// one credential. No argument or client can set it. Spaces, `%` and all that is not printable ASCII are
    /// percent-encoded.
    ///
    /// Behind a gate, the call of someone with no subject is refused. With no gate, the header is left out.
    pub fn subject_header(mut self, name: HeaderName) -> Self {
        self.upstream.subject_header = Some(name);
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
        self.upstream.oauth_problem = oauth.endpoint().err();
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
        Arc::make_mut(&mut self.upstream.network)
    }
}
