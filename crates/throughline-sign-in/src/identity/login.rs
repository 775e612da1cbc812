//! Asks the application who a browser's user is, with a request through the application's own layers.

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    Extension,
    body::Body,
    extract::{FromRequestParts, Request},
    response::IntoResponse,
    routing::get,
};
use http::{
    HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri,
    header::{CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, COOKIE, SET_COOKIE, TRANSFER_ENCODING},
    request::Parts,
};
use percent_encoding::percent_decode_str;
use throughline::{Principal, front::Behind};
use tokio::time::timeout;

use super::{Credential, credential::Account};
use crate::base::{
    Error,
    web::{cookies, secure_url},
};

const PATH: &str = "/oauth/authorize";
const TIME: Duration = Duration::from_secs(20);

/// A shorter cookie's value could be inside a credential by chance.
const SHORTEST_SESSION_BYTES: usize = 16;

/// The route at which the bridge asks the application who a browser's user is. Merge it into the
/// application's router, not under a prefix, and before the layers that it needs.
///
/// The extractor `E` runs with the browser's cookies before the consent page is shown. If it or a layer
/// refuses with 401, 400 or a redirect, the browser goes to the login page. Use a tuple for several
/// extractors.
///
/// `credential` gets the value of `E`, and says who the person is. It runs for the consent page, again when
/// the person decides, and before each call that carries a cookie. So it must change nothing: create keys and
/// sessions in [`Credential::on_consent`].
///
/// ```
/// use axum::http::StatusCode;
/// use throughline::{Principal, Router};
/// use throughline_sign_in::{Credential, login_route};
///
/// # struct User { id: u64 }
/// # impl User { async fn new_api_key(&self) -> Result<String, StatusCode> { Err(StatusCode::FORBIDDEN) } }
/// # impl<S: Sync> axum::extract::FromRequestParts<S> for User {
/// #     type Rejection = StatusCode;
/// #     async fn from_request_parts(_: &mut axum::http::request::Parts, _: &S) -> Result<Self, StatusCode> { Err(StatusCode::UNAUTHORIZED) }
/// # }
/// async fn credential(user: User) -> Result<Credential, StatusCode> {
///     Ok(Credential::on_consent(Principal::new(user.id.to_string()), async move |person| {
///         user.new_api_key().await.map(|key| Credential::bearer(person, key))
///     }))
/// }
///
/// let api: Router = Router::new().merge(login_route(credential)).mcp_gate::<User>();
/// ```
pub fn login_route<S, E, F, R>(
    credential: impl Fn(E) -> F + Clone + Send + Sync + 'static,
) -> axum::Router<S>
where
    S: Clone + Send + Sync + 'static,
    E: FromRequestParts<S> + Send + 'static,
    F: Future<Output = Result<Credential, R>> + Send + 'static,
    R: IntoResponse,
{
    let handler = move |question: Option<Extension<Arc<Question>>>, user: E| async move {
        let Some(Extension(question)) = question else {
            return Err(StatusCode::NOT_FOUND.into_response());
        };
        let credential = credential(user)
            .await
            .map_err(IntoResponse::into_response)?;
        let person = credential.person.clone();
        let may_make = question.consenting.as_deref() == Some(person.subject());
        let account = credential.into_account(may_make).await?;
        let _ = question.answer.set(Named { person, account });
        Ok((StatusCode::NO_CONTENT, [(CACHE_CONTROL, "no-store")]))
    };
    axum::Router::new().route(PATH, get(handler))
}

/// A request extension, which no client can send. The answer is not in the response, where a cache
/// could keep it for somebody else.
struct Question {
    /// The subject of the person who has just allowed a client. A credential is made for nobody else.
    consenting: Option<String>,
    answer: OnceLock<Named>,
}

#[derive(Clone)]
pub(crate) struct Named {
    pub(crate) person: Principal,
    /// Absent if the credential has still to be made.
    pub(crate) account: Option<Account>,
}

/// Whether a stored credential is still its person's.
pub(crate) enum Ownership {
    Same,
    /// It is, but the application made another credential in saying so, and should not be asked at every call.
    SameAtACost,
    Lost(&'static str),
    Unknown(Answer),
}

pub(crate) enum Answer {
    SignedIn(Box<Named>),
    SignedOut,
    Forbidden,
    Busy,
    /// The text is for the log.
    Failed(String),
}

pub(crate) struct Login {
    /// The login page, up to the `=` that the address to come back to follows.
    page: String,
    /// What goes before the path to come back to. It is empty unless the page is at another origin.
    return_origin: String,
    /// The headers that can carry a credential.
    forwarded: Vec<HeaderName>,
}

impl Login {
    pub(crate) fn new(
        page: String,
        origin: &str,
        forwarded: Vec<HeaderName>,
    ) -> Result<Self, Error> {
        let is_path = page.starts_with('/') && !page.starts_with("//");
        let is_plain = page.bytes().all(|byte| byte.is_ascii_graphic());
        if !(is_plain
            && page.contains('?')
            && page.ends_with('=')
            && (is_path || secure_url(&page).is_some()))
        {
            return Err(Error::new(format!(
                "`{page}` is not a login page; write its path or https address up to the parameter that takes the address to come back to, as in `/login?next=`"
            )));
        }
        let return_origin = if is_path { "" } else { origin }.to_owned();
        Ok(Self {
            page,
            return_origin,
            forwarded,
        })
    }

    /// The login page, from which the browser comes back to this path.
    pub(crate) fn page_for(&self, path: &str) -> String {
        let back = format!("{}{path}", self.return_origin);
        let mut page = self.page.clone();
        page.extend(form_urlencoded::byte_serialize(back.as_bytes()));
        page
    }

    /// Also gives the cookies that the application set, since it may have renewed the browser's session.
    pub(crate) async fn ask(
        &self,
        app: &Behind,
        browser: &Parts,
        consenting: Option<&str>,
    ) -> (Answer, Vec<HeaderValue>) {
        let question = Arc::new(Question {
            consenting: consenting.map(str::to_owned),
            answer: OnceLock::new(),
        });
        // It is always a GET. The consent form has been checked, and the application's own check of
        // forms would refuse it.
        let mut request = Request::from_parts(browser.clone(), Body::empty());
        *request.method_mut() = Method::GET;
        let mut uri = browser.uri.clone().into_parts();
        uri.path_and_query = PATH.parse().ok();
        *request.uri_mut() = Uri::from_parts(uri).unwrap_or_default();
        for name in [CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING] {
            request.headers_mut().remove(name);
        }
        request.extensions_mut().insert(question.clone());

        let Ok(response) = timeout(TIME, app.call(request)).await else {
            return (
                Answer::Failed(format!("it took longer than {TIME:?}")),
                Vec::new(),
            );
        };
        let answer = match (response.status(), question.answer.get()) {
            (status, Some(named)) if status.is_success() => {
                self.check(named.clone(), &browser.headers)
            }
            (StatusCode::UNAUTHORIZED | StatusCode::BAD_REQUEST, _) => Answer::SignedOut,
            (status, _) if status.is_redirection() => Answer::SignedOut,
            (StatusCode::FORBIDDEN, _) => Answer::Forbidden,
            (StatusCode::TOO_MANY_REQUESTS, _) => Answer::Busy,
            (status, _) if status.is_server_error() => {
                Answer::Failed(format!("it answered {status}"))
            }
            (status, _) => Answer::Failed(format!(
                "it answered {status} at {PATH}; merge `login_route` into the router, with no prefix, and let the layers keep a request's extensions"
            )),
        };
        let cookies = response.headers().get_all(SET_COOKIE);
        (answer, cookies.iter().cloned().collect())
    }

    fn check(&self, mut named: Named, browser: &HeaderMap) -> Answer {
        if let Some(account) = &mut named.account {
            let header = &account.header;
            if !self.forwarded.iter().any(|name| name == header.as_str()) {
                return Answer::Failed(format!(
                    "its credential is in `{header}`, which calls would not carry; name that header with `Mcp::forward_credential`"
                ));
            }
            if HeaderValue::try_from(&account.value).is_err() {
                return Answer::Failed(
                    "its credential has a character that no header can hold".into(),
                );
            }
            account.browser_cookie = shared_cookie(account, browser);
        }
        Answer::SignedIn(named.into())
    }

    /// Asks whose the account's cookie is now, if it has one. `call` has no credentials of its own.
    pub(crate) async fn owner_of(
        &self,
        account: &Account,
        app: &Behind,
        call: &Parts,
    ) -> Ownership {
        let own_cookie = (account.header == COOKIE.as_str()).then_some(&account.value);
        let cookie = account.browser_cookie.as_ref().or(own_cookie);
        let Some(cookie) = cookie.and_then(|cookie| HeaderValue::try_from(cookie).ok()) else {
            return Ownership::Same;
        };
        let mut request = call.clone();
        request.headers.insert(COOKIE, cookie);
        let is_shared = account.browser_cookie.is_some();
        match self.ask(app, &request, None).await.0 {
            Answer::SignedIn(now) if now.person.subject() != account.subject => {
                Ownership::Lost("its session now belongs to another account")
            }
            Answer::SignedIn(now)
                if !is_shared
                    && (now.account.as_ref()).is_some_and(|new| new.value != account.value) =>
            {
                Ownership::SameAtACost
            }
            Answer::SignedIn(_) => Ownership::Same,
            // The login route need not know a cookie that was made for clients. The gate judges that.
            Answer::SignedOut if !is_shared => Ownership::Same,
            Answer::SignedOut | Answer::Forbidden if is_shared => {
                Ownership::Lost("the login route refuses its cookie")
            }
            unclear => Ownership::Unknown(unclear),
        }
    }
}

/// The browser's cookie that the credential is, or is made of.
fn shared_cookie(account: &Account, browser: &HeaderMap) -> Option<String> {
    let decoded = |text: &str| percent_decode_str(text).decode_utf8_lossy().into_owned();
    let (credential, is_cookie) = (decoded(&account.value), account.header == COOKIE.as_str());
    cookies(browser).find_map(|cookie| {
        let (pair, value) = (cookie.stripped().to_string(), decoded(cookie.value()));
        let is_inside = value.len() >= SHORTEST_SESSION_BYTES && credential.contains(&value);
        (is_inside || decoded(&pair) == credential).then(|| {
            if is_cookie {
                account.value.clone()
            } else {
                pair
            }
        })
    })
}
