//! What clients and browsers talk to.

mod attempts;
mod authorize;
mod browser;
mod call;
mod callback;
mod client_api;
mod consent;
mod decision;
mod html;
mod notice;
mod page;
mod refusal;
mod standing;
mod token;

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, Bytes, to_bytes},
    extract::Request,
    response::Response,
};
use futures_util::future::BoxFuture;
use http::HeaderName;
use throughline::{
    Mcp, OAuth, Principal,
    front::{self, Behind, Front},
};
use tokio::time::timeout;
use url::Url;

pub(crate) use self::attempts::Attempts;
pub use self::page::Consent;
pub(crate) use self::page::{ConsentPage, default_consent_page};
use crate::{
    base::{Clock, seal::Seal},
    clients::{Documents, Registry},
    grants::{Grants, Tickets, renewal::Renewer},
    identity::{key::Checker, login::Login},
};

const METADATA: &str = "/.well-known/oauth-authorization-server";
const AUTHORIZE: &str = "/oauth/authorize";
pub(crate) const CALLBACK: &str = "/oauth/callback";
const REGISTER: &str = "/oauth/register";
const TOKEN: &str = "/oauth/token";
const REVOKE: &str = "/oauth/revoke";

/// The one scope. A grant lets a client do what its person can, whatever the client asks for.
const SCOPE: &str = "mcp";

const MOST_BODY_BYTES: usize = 32 << 10;
const BODY_TIME: Duration = Duration::from_secs(10);

/// Who says who a person is.
pub(crate) enum Authority {
    Login(Login),
    Provider(Renewer),
    Key(Box<Checker>),
}

pub(crate) struct Bridge {
    /// The public URL, with no trailing slash. It is also the issuer's name.
    pub(crate) origin: String,
    /// The MCP endpoint's path, with no trailing slash, and its public URL.
    pub(crate) path: String,
    pub(crate) resource: String,
    /// The headers that say who a caller is.
    pub(crate) credentials: Vec<HeaderName>,
    /// Whether the application itself takes cookies from MCP clients.
    pub(crate) takes_cookies: bool,
    pub(crate) authority: Authority,
    pub(crate) registry: Registry,
    pub(crate) documents: Option<Arc<Documents>>,
    pub(crate) grants: Arc<Grants>,
    pub(crate) tickets: Tickets,
    pub(crate) refresh_grace_seconds: u64,
    /// Seals what a browser holds during a sign-in.
    pub(crate) browser_seal: Seal,
    pub(crate) attempts: Attempts,
    pub(crate) consent_page: ConsentPage,
    pub(crate) clock: Clock,
}

impl Bridge {
    fn now(&self) -> u64 {
        (self.clock)()
    }

    fn is_endpoint(&self, path: &str) -> bool {
        path.strip_suffix('/').unwrap_or(path) == self.path
    }

    /// Whether a `resource` parameter names the MCP endpoint. Parsing folds the case of scheme and host.
    fn is_resource(&self, text: &str) -> bool {
        let url = Url::parse(text);
        url.is_ok_and(|url| url.as_str().strip_suffix('/').unwrap_or(url.as_str()) == self.resource)
    }
}

impl Front for Bridge {
    fn prepare(&self, mcp: Mcp) -> Mcp {
        let mcp = match &self.authority {
            Authority::Key(checker) => front::checking_with(mcp, &checker.format.check),
            Authority::Login(_) | Authority::Provider(_) => mcp,
        };
        (self.credentials.iter().fold(mcp, Mcp::forward_credential))
            .forward_extension::<Principal>()
            .path(if self.path.is_empty() {
                "/"
            } else {
                &self.path
            })
            .oauth(OAuth::new(&self.resource, &self.origin).scope(SCOPE))
    }

    fn owns(&self, path: &str) -> bool {
        match path {
            METADATA | AUTHORIZE | REGISTER | TOKEN | REVOKE => true,
            CALLBACK => matches!(self.authority, Authority::Provider(_)),
            _ => self.is_endpoint(path),
        }
    }

    fn ready(&self) -> BoxFuture<'_, Result<(), String>> {
        Box::pin(async {
            self.grants
                .store()
                .probe(self.now())
                .await
                .map_err(|error| format!("the sign-in store: {}", error.0))
        })
    }

    fn serve(self: Arc<Self>, request: Request, app: Behind) -> BoxFuture<'static, Response> {
        match request.uri().path() {
            AUTHORIZE => Box::pin(async move { self.authorize(request, &app).await }),
            CALLBACK => Box::pin(async move { self.callback(request, &app).await }),
            METADATA | REGISTER | TOKEN | REVOKE => {
                Box::pin(async move { self.client_api(request).await })
            }
            _ => Box::pin(async move { self.call(request, &app).await }),
        }
    }
}

async fn read_body(body: Body) -> Option<Bytes> {
    timeout(BODY_TIME, to_bytes(body, MOST_BODY_BYTES))
        .await
        .ok()?
        .ok()
}
