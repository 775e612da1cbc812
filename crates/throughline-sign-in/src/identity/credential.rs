use std::fmt;

use axum::response::{IntoResponse, Response};
use futures_util::future::BoxFuture;
use serde::{Deserialize, Serialize};
use throughline::Principal;
use throughline_base::claims::Claims;

/// Who a person is, and what their tool calls carry, so that the application's guards know them.
///
/// The consent page shows the first that the person has of the claims `preferred_username`, `login`,
/// `username`, `email` and `name`, or else the subject.
///
/// The bridge never gives the credential to the client. The grant ends when the gate first refuses it with
/// 401, 400 or a redirect, so give one that lasts as long as the person should stay signed in.
pub struct Credential {
    pub(super) person: Principal,
    carried: Carried,
}

enum Carried {
    Header { name: String, value: String },
    Unmade(BoxFuture<'static, Result<Credential, Response>>),
}

/// This is part of the stored format.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Account {
    pub(super) subject: String,
    pub(super) scopes: Vec<String>,
    pub(super) claims: Claims,
    pub(super) header: String,
    pub(super) value: String,
    /// The cookie, as `name=value`, if the credential is one that the browser has too.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(super) browser_cookie: Option<String>,
}

impl Credential {
    /// Calls carry `Authorization: Bearer` with this token.
    #[must_use]
    pub fn bearer(person: Principal, token: impl fmt::Display) -> Self {
        Self::header(person, "authorization", format_args!("Bearer {token}"))
    }

    /// Calls carry this cookie. Give the value as a browser would send it, signed or encrypted if
    /// the application expects that.
    ///
    /// A session can pass to whoever logs in next in that browser. So before each call, the
    /// [`login_route`](crate::login_route) runs with this cookie alone, and must name the same person.
    #[must_use]
    pub fn cookie(person: Principal, name: &str, value: impl fmt::Display) -> Self {
        Self::header(person, "cookie", format_args!("{name}={value}"))
    }

    /// Calls carry this header, which must also be named with
    /// [`Mcp::forward_credential`](throughline::Mcp::forward_credential).
    #[must_use]
    pub fn header(person: Principal, name: &str, value: impl fmt::Display) -> Self {
        let (name, value) = (name.to_ascii_lowercase(), value.to_string());
        Self {
            person,
            carried: Carried::Header { name, value },
        }
    }

    /// Names the person now, and runs `make` only when they allow a client. Use it for a credential that has
    /// to be created, such as a new API key or a new session.
    #[must_use]
    pub fn on_consent<F, R>(
        person: Principal,
        make: impl FnOnce(Principal) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Self, R>> + Send,
        R: IntoResponse,
    {
        let same = person.clone();
        let making = async move { make(same).await.map_err(IntoResponse::into_response) };
        Self {
            person,
            carried: Carried::Unmade(Box::pin(making)),
        }
    }

    /// Gives nothing if the credential has still to be made, and `may_make` is false.
    pub(super) async fn into_account(
        mut self,
        may_make: bool,
    ) -> Result<Option<Account>, Response> {
        loop {
            match self.carried {
                Carried::Unmade(making) if may_make => self = making.await?,
                Carried::Unmade(_) => return Ok(None),
                Carried::Header { name, value } => {
                    return Ok(Some(Account {
                        subject: self.person.subject().to_owned(),
                        scopes: self.person.scopes().map(str::to_owned).collect(),
                        claims: self.person.claims().clone(),
                        header: name,
                        value,
                        browser_cookie: None,
                    }));
                }
            }
        }
    }
}

impl fmt::Debug for Credential {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credential")
            .field("subject", &self.person.subject())
            .finish_non_exhaustive()
    }
}
