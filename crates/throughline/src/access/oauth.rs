//! Protected-resource metadata (RFC 9728), from which a client learns where to sign in.

use bytes::Bytes;
use serde_json::json;
use throughline_base::{token::check_scopes, url};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

/// Where clients get tokens for this server, for [`Mcp::oauth`](crate::Mcp::oauth).
///
/// This only advertises. The gate must verify each token, and that its audience is `resource`.
///
/// ```
/// let oauth = throughline::OAuth::new("https://api.example.com/mcp", "https://login.example.com")
///     .scope("notes:read");
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct OAuth {
    resource: String,
    issuers: Vec<String>,
    pub(crate) scopes: Vec<String>,
}

impl OAuth {
    /// `resource` is the MCP endpoint's public URL, exactly as clients are given it. `issuer` is the
    /// authorization server's URL.
    pub fn new(resource: impl Into<String>, issuer: impl Into<String>) -> Self {
        Self {
            resource: resource.into(),
            issuers: vec![issuer.into()],
            scopes: Vec::new(),
        }
    }

    /// Adds another authorization server.
    pub fn issuer(mut self, issuer: impl Into<String>) -> Self {
        self.issuers.push(issuer.into());
        self
    }

    /// Adds a scope that clients ask for when they first sign in.
    pub fn scope(mut self, scope: impl Into<String>) -> Self {
        self.scopes.push(scope.into());
        self
    }
}

pub(crate) struct ResourceMetadata {
    pub(super) url: String,
    pub(super) scope: String,
    /// The metadata's paths for the public URL and for the local endpoint. A proxy can make them differ.
    paths: [String; 2],
    pub(crate) document: Bytes,
}

impl ResourceMetadata {
    pub(crate) fn new(oauth: &OAuth, local_path: &str) -> Result<Self, String> {
        let resource = url::parse(&oauth.resource)?;
        for issuer in &oauth.issuers {
            url::parse(issuer)?;
        }
        check_scopes(&oauth.scopes)?;

        let mut document = json!({
            "resource": oauth.resource,
            "authorization_servers": oauth.issuers,
            "bearer_methods_supported": ["header"],
        });
        if !oauth.scopes.is_empty() {
            document["scopes_supported"] = oauth.scopes.clone().into();
        }
        let paths = [resource.path(), local_path]
            .map(|path| format!("{WELL_KNOWN}{}", path.trim_end_matches('/')));
        let origin = oauth.resource.strip_suffix(resource.path());
        let origin = origin.unwrap_or(&oauth.resource);
        Ok(Self {
            url: format!("{origin}{}", paths[0]),
            scope: oauth.scopes.join(" "),
            paths,
            document: document.to_string().into(),
        })
    }

    /// Whether the metadata is served at `path`, which must have no trailing slash.
    pub(crate) fn is_at(&self, path: &str) -> bool {
        self.paths.iter().any(|own| own == path)
    }
}
