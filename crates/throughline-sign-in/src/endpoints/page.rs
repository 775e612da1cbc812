//! The consent page.

use std::sync::Arc;

use super::html::document;

pub(crate) type ConsentPage = Arc<dyn Fn(&Consent) -> String + Send + Sync>;

/// What a consent page must tell the person, for [`SignIn::consent_page`](crate::SignIn::consent_page).
///
/// Every text here is already HTML, and is safe in an element or in a quoted attribute.
#[derive(Debug)]
pub struct Consent {
    pub(super) client_name: String,
    pub(super) client_host: Option<String>,
    pub(super) redirect_host: String,
    pub(super) redirect_uri: String,
    pub(super) is_loopback: bool,
    pub(super) form: String,
    pub(super) server_host: String,
    pub(super) service: String,
    pub(super) account: Option<String>,
    pub(super) change_account: Option<String>,
    pub(super) provider_host: Option<String>,
    pub(super) provider_scopes: Option<String>,
}

impl Consent {
    /// The service that the client will use: the server's name, or its APIs' titles, or else its host.
    #[must_use]
    pub fn service(&self) -> &str {
        &self.service
    }

    /// The account that the client will act as. A page must show it. It is absent before the person has been
    /// to a provider, after which the page is shown again, and where they are about to give a key.
    #[must_use]
    pub fn account(&self) -> Option<&str> {
        self.account.as_deref()
    }

    /// A whole link or button with which to use another account. It is present with [`account`](Self::account).
    #[must_use]
    pub fn change_account(&self) -> Option<&str> {
        self.change_account.as_deref()
    }

    /// What the client calls itself. Any client can take any name.
    #[must_use]
    pub fn client_name(&self) -> &str {
        &self.client_name
    }

    /// The host that publishes the client's metadata document, if it has one.
    #[must_use]
    pub fn client_host(&self) -> Option<&str> {
        self.client_host.as_deref()
    }

    /// The host that will receive the code. A page must show it, since it is the one thing that a client
    /// cannot lie about.
    #[must_use]
    pub fn redirect_host(&self) -> &str {
        &self.redirect_host
    }

    /// The whole registered address that will receive the code. A page must show it.
    #[must_use]
    pub fn redirect_uri(&self) -> &str {
        &self.redirect_uri
    }

    /// The host of the provider at which the person will sign in, if there is one.
    #[must_use]
    pub fn provider_host(&self) -> Option<&str> {
        self.provider_host.as_deref()
    }

    /// The scopes that the provider will be asked for, separated by commas, if there are any. A page must show them.
    #[must_use]
    pub fn provider_scopes(&self) -> Option<&str> {
        self.provider_scopes.as_deref()
    }

    /// Whether the code goes to the person's own computer, where any program could receive it.
    #[must_use]
    pub fn is_loopback(&self) -> bool {
        self.is_loopback
    }

    /// The whole `<form>`, with its buttons Deny and Allow. Their `value`s are `deny` and `allow`. It also has
    /// the field for a personal key, and any news, such as that the account has changed, with `role="alert"`.
    #[must_use]
    pub fn form(&self) -> &str {
        &self.form
    }
}

pub(crate) fn default_consent_page(consent: &Consent) -> String {
    let Consent {
        client_name,
        redirect_host,
        redirect_uri,
        server_host,
        service,
        form,
        ..
    } = consent;
    let provider = if consent.account.is_some() {
        "You signed in at"
    } else {
        "You will sign in at"
    };
    let facts = [
        ("The client is described by", consent.client_host.as_ref()),
        (provider, consent.provider_host.as_ref()),
        ("With the permissions", consent.provider_scopes.as_ref()),
    ];
    let facts =
        facts.map(|(name, value)| value.map(|value| format!("<dt>{name}</dt><dd>{value}</dd>")));
    let facts: String = facts.into_iter().flatten().collect();
    let warning = if consent.is_loopback {
        "That address is on your own computer, where any program could claim this name. Allow it only if you have just started this sign-in yourself."
    } else {
        "The client chose its own name. Allow it only if you have just started this sign-in, and you trust the address that access is sent to."
    };
    let place = if service == server_host {
        String::new()
    } else {
        format!(" at {server_host}")
    };
    let account = consent
        .account
        .as_ref()
        .map_or("your account".into(), |name| {
            format!(r#"the account <strong class="account">{name}</strong>"#)
        });
    let change = consent
        .change_account
        .as_ref()
        .map(|change| format!(r#"<p class="change">{change}</p>"#));
    // The client's name stands in a frame of its own, and never inside a sentence of ours.
    let body = format!(
        r#"<h1>Allow a client to use {service} as you?</h1>
<p>The client will use <strong>{service}</strong>{place} with {account}. It can do there whatever you can, also while you are away.</p>
<dl><dt>Access will be sent to</dt><dd>{redirect_host}</dd><dd class="address">{redirect_uri}</dd>
<dt>The client calls itself</dt><dd class="claimed"><bdi>{client_name}</bdi></dd>{facts}</dl>
<p class="note">{warning}</p>
{form}{}"#,
        change.unwrap_or_default()
    );
    document("Allow access?", &body)
}
