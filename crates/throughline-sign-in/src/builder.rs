//! The options, and the assembly of the bridge.

use std::{fmt, path::PathBuf, sync::Arc};

use http::header::COOKIE;
use throughline::{
    App, Mcp,
    front::{self, Entrance},
};
use url::Url;

use crate::{
    base::{Clock, Error, system_time, web::secure_url},
    clients::{Connector, Documents, Registry, Resolver},
    endpoints::{
        Attempts, Authority, Bridge, CALLBACK, Consent, ConsentPage, default_consent_page,
    },
    grants::{Grants, Tickets, renewal::Renewer},
    identity::{PersonalKey, Provider, key::Checker, login::Login, provider::Connection},
    store::{Folder, MOST_RECORDS, Opening, Place, Store},
};

const MOST_GRACE_SECONDS: u64 = 60;

enum Source {
    LoginPage(String),
    Provider(Box<Provider>),
    PersonalKey(PersonalKey),
}

/// Puts an OAuth authorization server before an MCP endpoint.
///
/// It answers at `/.well-known/oauth-authorization-server`, and at `authorize`, `token`, `register` and
/// `revoke` under `/oauth/`. With a provider it also answers at `/oauth/callback`. A caller with one of its
/// tokens reaches the gate with a [`Principal`](throughline::Principal).
#[must_use]
pub struct SignIn {
    public_url: String,
    source: Source,
    place: Box<dyn Place>,
    key: Option<Vec<u8>>,
    documents: Option<Documents>,
    consent_page: ConsentPage,
    refresh_grace_seconds: u64,
    most_records: u64,
    clock: Clock,
}

impl SignIn {
    /// People sign in with the application's own login. The router needs a
    /// [`login_route`](crate::login_route) too.
    ///
    /// `public_url` is the origin at which clients and browsers reach this server, such as
    /// `https://notes.example.com`. `login_page` ends with the parameter that takes the address to come
    /// back to, as in `/login?next=`.
    pub fn with_login(public_url: impl Into<String>, login_page: impl Into<String>) -> Self {
        Self::new(public_url.into(), Source::LoginPage(login_page.into()))
    }

    /// People sign in at a provider, and the endpoint takes no credential but the bridge's tokens.
    ///
    /// The provider only proves who someone is. The gate must decide whether they may enter, since
    /// anyone can get an account at a public provider.
    pub fn with_provider(public_url: impl Into<String>, provider: Provider) -> Self {
        Self::new(public_url.into(), Source::Provider(Box::new(provider)))
    }

    /// People give their own key for the API: on the consent page, or in a header if their client can set one.
    /// The API's own permissions then decide, and the gate gets a [`Principal`](throughline::Principal).
    ///
    /// The key goes to the application, and to documents that are the
    /// [same resource](https://docs.rs/throughline/latest/throughline/struct.OpenApiTools.html#method.same_resource).
    pub fn with_personal_key(public_url: impl Into<String>, key: PersonalKey) -> Self {
        Self::new(public_url.into(), Source::PersonalKey(key))
    }

    fn new(public_url: String, source: Source) -> Self {
        Self {
            public_url,
            source,
            place: Box::new(Folder("throughline-sign-in".into())),
            key: None,
            documents: Some(Documents::on_the_internet()),
            consent_page: Arc::new(default_consent_page),
            refresh_grace_seconds: MOST_GRACE_SECONDS,
            most_records: MOST_RECORDS,
            clock: Arc::new(system_time),
        }
    }

    /// Keeps the grants in this folder, which one process can use at a time. It is made if it is missing.
    /// Default: `throughline-sign-in`, in the working directory.
    pub fn folder(mut self, path: impl Into<PathBuf>) -> Self {
        self.place = Box::new(Folder(path.into()));
        self
    }

    /// Keeps the grants in Redis, for replicas. They must all have the same [`key`](Self::key).
    #[cfg(feature = "redis")]
    pub fn redis(mut self, url: impl Into<String>) -> Self {
        self.place = Box::new(crate::store::RedisUrl(url.into()));
        self
    }

    /// The secret that seals grants, tokens and registrations: 32 or more random bytes.
    /// Default: the file `key` in the [`folder`](Self::folder), which the first start makes.
    pub fn key(mut self, secret: impl AsRef<[u8]>) -> Self {
        self.key = Some(secret.as_ref().to_vec());
        self
    }

    /// Never fetches a client ID metadata document, so that clients register instead. Without this, they are
    /// told to do so once a document could not be fetched.
    pub fn without_metadata_documents(mut self) -> Self {
        self.documents = None;
        self
    }

    /// For this long after a refresh, the refresh token that it spent is answered with the current
    /// generation's tokens, since clients send several refreshes at once. A thief who uses a token within that
    /// time is not noticed then. With 0, any second use ends the grant. Default, and at most: 60.
    pub fn refresh_grace_seconds(mut self, seconds: u64) -> Self {
        self.refresh_grace_seconds = seconds;
        self
    }

    /// Replaces the consent page. `page` gives a whole HTML document, which must hold [`Consent::form`]
    /// and show any [`Consent::account`].
    /// MCP also requires it to show the client's name, [`Consent::redirect_uri`] and any
    /// [`Consent::provider_scopes`]. It may use styles, images and fonts from this origin, and no script.
    pub fn consent_page(
        mut self,
        page: impl Fn(&Consent) -> String + Send + Sync + 'static,
    ) -> Self {
        self.consent_page = Arc::new(page);
        self
    }

    /// Opens the store, and builds `mcp` with the bridge before it. This replaces any
    /// [`Mcp::oauth`]. The bridge and the endpoint's path stay through an [`App::reload`].
    ///
    /// # Errors
    ///
    /// If an option is wrong, the router has no gate, the store cannot be used, or [`Mcp::build`] fails.
    /// A provider that is down is only logged.
    pub async fn build(self, mcp: Mcp) -> Result<App, Error> {
        let bridge = self.open(Entrance::from(&mcp)).await?;
        Ok(front::build(mcp, Arc::new(bridge))?)
    }

    /// Finds the mistakes that [`build`](Self::build) would, but leaves the store alone, which a running server
    /// may hold. Nobody can sign in to the `App` that it gives.
    ///
    /// # Errors
    ///
    /// As `build`, and also if a provider is down.
    pub async fn check(self, mut mcp: Mcp) -> Result<App, Error> {
        self.check_grace()?;
        let callback = self.callback()?;
        match self.source {
            Source::Provider(provider) => {
                Connection::open(*provider, callback, self.clock)
                    .await?
                    .reach()
                    .await?
            }
            Source::PersonalKey(key) => {
                let format = Checker::new(key, self.clock).map_err(blame_key)?.format;
                mcp = front::checking_with(mcp.forward_credential(format.header), format.check);
            }
            Source::LoginPage(page) => drop(Login::new(page, &self.public_url, Vec::new())?),
        }
        Ok(mcp.build()?)
    }

    fn check_grace(&self) -> Result<(), Error> {
        if self.refresh_grace_seconds > MOST_GRACE_SECONDS {
            return Err(Error::new(format!(
                "`refresh_grace_seconds` must be {MOST_GRACE_SECONDS} or less"
            )));
        }
        Ok(())
    }

    /// The address at which a provider sends browsers back. Its origin is the public URL.
    fn callback(&self) -> Result<Url, Error> {
        let url =
            secure_url(&self.public_url).filter(|url| url.path() == "/" && url.query().is_none());
        let mut url = url.ok_or_else(|| {
            Error::new("`public_url` must be an origin such as `https://mcp.example.com`, with no path; plain http is for loopback only")
        })?;
        url.set_path(CALLBACK);
        Ok(url)
    }

    async fn open(self, entrance: Entrance) -> Result<Bridge, Error> {
        self.check_grace()?;
        let callback = self.callback()?;
        if !entrance.has_gate {
            return Err(Error::new(
                "no client would be asked to sign in, because the router has no gate; add `mcp_gate`",
            ));
        }
        let (origin, clock) = (callback.origin().ascii_serialization(), self.clock);
        let resource = format!("{origin}{}", entrance.path);
        let mut credentials = entrance.credentials;
        let takes_cookies = credentials.contains(&COOKIE);

        // Every key depends on the resource, so nothing that is sealed here opens at another server that
        // has the same secret. Grants depend on who named their subjects too.
        let open_grants = async |namer: &str| {
            let opening = Opening {
                secret: self.key,
                resource: &resource,
                most_records: self.most_records,
                clock: clock.clone(),
            };
            let (store, key) = Store::open(&*self.place, opening).await?;
            let key = key.derive(&resource);
            Ok::<_, Error>((
                Arc::new(Grants::new(store, &key.derive(namer), self.most_records)),
                key,
            ))
        };
        let (authority, (grants, key)) = match self.source {
            Source::LoginPage(page) => {
                credentials.extend((!takes_cookies).then_some(COOKIE));
                let login = Login::new(page, &origin, credentials.clone())?;
                (Authority::Login(login), open_grants("login").await?)
            }
            Source::Provider(provider) => {
                let provider =
                    Arc::new(Connection::open(*provider, callback, clock.clone()).await?);
                let (grants, key) = open_grants(provider.name()).await?;
                (
                    Authority::Provider(Renewer::new(grants.clone(), provider, clock.clone())),
                    (grants, key),
                )
            }
            Source::PersonalKey(key) => {
                let checker = Checker::new(key, clock.clone()).map_err(blame_key)?;
                let header = &checker.format.header;
                credentials.extend((!credentials.contains(header)).then(|| header.clone()));
                (
                    Authority::Key(checker.into()),
                    open_grants("personal key").await?,
                )
            }
        };
        Ok(Bridge {
            origin,
            path: entrance.path,
            resource,
            credentials,
            takes_cookies,
            authority,
            registry: Registry::new(&key),
            documents: self.documents.map(Arc::new),
            grants,
            tickets: Tickets::new(&key),
            refresh_grace_seconds: self.refresh_grace_seconds,
            browser_seal: key.seal_for("browser"),
            attempts: Attempts::new(),
            consent_page: self.consent_page,
            clock,
        })
    }

    /// For tests: gives the seconds since 1970.
    #[doc(hidden)]
    pub fn __clock(mut self, clock: Clock) -> Self {
        self.clock = clock;
        self
    }

    /// For tests: makes the store smaller.
    #[doc(hidden)]
    pub fn __most_records(mut self, count: u64) -> Self {
        self.most_records = count;
        self
    }

    /// For tests: stands in for the network, when a client's document is fetched.
    #[doc(hidden)]
    pub fn __documents(mut self, resolver: Resolver, connector: Connector) -> Self {
        self.documents = Some(Documents::new(resolver, connector));
        self
    }
}

fn blame_key(problem: String) -> Error {
    Error::new(format!("the personal key: {problem}"))
}

impl fmt::Debug for SignIn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SignIn")
            .field("public_url", &self.public_url)
            .finish_non_exhaustive()
    }
}
