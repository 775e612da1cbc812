//! The three ways to learn who a person is: the application's own login, a provider, and a personal key.

mod credential;
pub(crate) mod key;
pub(crate) mod login;
pub(crate) mod provider;

use serde::{Deserialize, Serialize};
use throughline::{Principal, front::Delegated};
use throughline_base::claims::first_name;

pub use credential::Credential;
pub use key::PersonalKey;
pub use login::login_route;
pub use provider::Provider;

use crate::base::text::printable;

/// Who signed in, and what their calls carry. This is part of the stored format.
#[derive(Clone, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Identity {
    Login(credential::Account),
    Provider(provider::Session),
    /// The claims are not stored, because the API gives them anew at each check.
    Key {
        subject: String,
        key: String,
    },
}

impl Identity {
    pub(crate) fn subject(&self) -> &str {
        match self {
            Self::Login(account) => &account.subject,
            Self::Provider(session) => &session.subject,
            Self::Key { subject, .. } => subject,
        }
    }

    pub(crate) fn principal(&self) -> Principal {
        let person = Principal::new(self.subject());
        match self {
            Self::Login(account) => person
                .with_scopes(&account.scopes)
                .with_claims(account.claims.clone()),
            Self::Provider(session) => person
                .with_scopes(&session.scopes)
                .with_claims(session.claims()),
            Self::Key { .. } => person,
        }
    }

    /// What proves the identity to the application or the API. A key is sent only after its check.
    pub(crate) fn credential(&self) -> Option<Delegated> {
        let (name, value) = match self {
            Self::Login(account) => (&*account.header, account.value.clone()),
            Self::Provider(session) => {
                ("authorization", format!("Bearer {}", session.access_token))
            }
            Self::Key { .. } => return None,
        };
        Some(Delegated::new(name.parse().ok()?, value.try_into().ok()?))
    }

    pub(crate) fn session(&self) -> Option<&provider::Session> {
        match self {
            Self::Provider(session) => Some(session),
            Self::Login(_) | Self::Key { .. } => None,
        }
    }
}

/// What a person knows their account by. Names that are unique come first.
pub(crate) fn account_name(person: &Principal) -> String {
    let names = ["preferred_username", "login", "username", "email", "name"];
    let name = first_name(person.claims(), names).and_then(|name| printable(&name));
    name.or_else(|| printable(person.subject()))
        .unwrap_or_else(|| "an unnamed account".into())
}
