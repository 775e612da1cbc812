//! The provider's settings, checked at start-up, and its endpoints, found when first needed.

use http::{Method, Request};
use throughline_base::{client::Fetcher, oauth::Metadata, token::check_scopes};
use tokio::sync::OnceCell;
use url::Url;

use super::{
    Failure, Provider,
    discovery::{BOUNDS, Endpoints, address},
    options::Location,
};
use crate::base::{Clock, Error};

/// The parameters that the bridge sets, and that the safety of a sign-in depends on.
const OWN_PARAMETERS: [&str; 9] = [
    "client_id",
    "code_challenge",
    "code_challenge_method",
    "nonce",
    "redirect_uri",
    "response_mode",
    "response_type",
    "scope",
    "state",
];

pub(crate) struct Connection {
    pub(super) provider: Provider,
    pub(super) callback: Url,
    pub(super) fetcher: Fetcher,
    endpoints: OnceCell<Endpoints>,
    pub(super) clock: Clock,
}

impl Connection {
    /// Wrong settings are an error. A provider that is down is not, or its outage would stop a restart.
    pub(crate) async fn open(
        provider: Provider,
        callback: Url,
        clock: Clock,
    ) -> Result<Self, Error> {
        let connection = Self {
            fetcher: (provider.client.clone())
                .map_or_else(|| Fetcher::new(provider.network.clone()), Fetcher::through),
            provider,
            callback,
            endpoints: OnceCell::new(),
            clock,
        };
        let blame = |cause: &str| Error::new(format!("the provider: {cause}"));
        connection
            .check_settings()
            .map_err(|failure| blame(failure.cause()))?;
        match connection.endpoints().await {
            Ok(endpoints)
                if endpoints.userinfo.is_none() && !connection.asks_for_id_token(endpoints) =>
            {
                tracing::warn!(
                    "the provider will not say who signs in, so each sign-in gets a random subject; give `userinfo_url`, or the scope `openid`"
                );
            }
            Ok(_) => {}
            Err(Failure::Down(cause)) => {
                tracing::warn!(
                    "the provider cannot be reached, and nobody can sign in until it can: {cause}"
                );
            }
            Err(failure) => return Err(blame(failure.cause())),
        }
        Ok(connection)
    }

    /// Fails if the provider's metadata has not been read, and cannot be now.
    pub(crate) async fn reach(&self) -> Result<(), Error> {
        let found = self.endpoints().await.map(drop);
        found.map_err(|failure| {
            Error::new(format!(
                "the provider cannot be reached: {}",
                failure.cause()
            ))
        })
    }

    /// Fails if the provider is down now. A browser that was sent there would show only its own error page.
    pub(crate) async fn probe(&self) -> Result<(), Failure> {
        let endpoints = self.endpoints().await?;
        if let Location::Issuer(issuer) = &self.provider.location {
            return match Metadata::discover(issuer, &self.fetcher, BOUNDS).await {
                Err(down @ Failure::Down(_)) => Err(down),
                _ => Ok(()),
            };
        }
        // This server may have no way to the host that browsers use.
        let mut url = endpoints.token.url().clone();
        url.set_path("/");
        url.set_query(None);
        let mut request = Request::default();
        *request.method_mut() = Method::HEAD;
        let answer = self.fetcher.send(&url, request, BOUNDS).await;
        match answer.map_err(Failure::Down)?.status() {
            status if (502..=504).contains(&status.as_u16()) => {
                Err(Failure::Down(format!("{url} answered {status}")))
            }
            _ => Ok(()),
        }
    }

    fn check_settings(&self) -> Result<(), Failure> {
        let provider = &self.provider;
        let mut names = provider
            .authorize_params
            .iter()
            .map(|(name, _)| name.as_str());
        let problem = if provider.client_id.is_empty() {
            "`client_id` is empty".to_owned()
        } else if provider.client_secret.as_deref() == Some("") {
            "the client secret is empty".to_owned()
        } else if let Err(problem) = check_scopes(&provider.scopes) {
            problem
        } else if let Some(name) = names.find(|name| OWN_PARAMETERS.contains(name)) {
            format!("the bridge sets the parameter `{name}` itself; remove it")
        } else {
            // A wrong certificate file or proxy must not pass for an outage.
            let url = match &provider.location {
                Location::Issuer(issuer) => address("issuer", issuer)?,
                Location::Endpoints { token, .. } => address("token_url", token)?,
            };
            return self.fetcher.prepare(&url).map_err(Failure::Faulty);
        };
        Err(Failure::Faulty(problem))
    }

    /// Tells one provider from another, whose subjects are other people.
    pub(crate) fn name(&self) -> &str {
        let (Location::Issuer(url) | Location::Endpoints { token: url, .. }) =
            &self.provider.location;
        url.trim_end_matches('/')
    }

    /// The host at which people will sign in, or at least the issuer's.
    pub(crate) fn host(&self) -> Option<String> {
        let (Location::Issuer(url) | Location::Endpoints { authorize: url, .. }) =
            &self.provider.location;
        Url::parse(url).ok()?.host_str().map(str::to_owned)
    }

    pub(super) fn scopes(&self) -> &[String] {
        &self.provider.scopes
    }

    /// The scopes that the provider will be asked for, as far as they are known before it has answered.
    pub(crate) fn asked_scopes(&self) -> Vec<&str> {
        let mut scopes: Vec<_> = self.scopes().iter().map(String::as_str).collect();
        if self.endpoints.get().is_some_and(|found| found.is_openid) && !scopes.contains(&"openid")
        {
            scopes.insert(0, "openid");
        }
        scopes
    }

    pub(crate) fn sends_token(&self) -> bool {
        self.provider.sends_token
    }

    pub(super) async fn endpoints(&self) -> Result<&Endpoints, Failure> {
        if let Some(endpoints) = self.endpoints.get() {
            return Ok(endpoints);
        }
        // Each caller asks by itself, so that none waits for the failures of those before it.
        let found = Endpoints::find(&self.provider, &self.fetcher).await?;
        Ok(self.endpoints.get_or_init(|| async { found }).await)
    }

    pub(super) fn asks_for_id_token(&self, endpoints: &Endpoints) -> bool {
        endpoints.is_openid || self.scopes().iter().any(|scope| scope == "openid")
    }
}
