//! The bridge's own cookies, which tie the steps of a sign-in to one browser.
//!
//! Two tabs can get their answers at once, so nothing that a later step needs shares a cookie's name.

use axum::response::{AppendHeaders, IntoResponse, Response};
use cookie::{Cookie, SameSite, time::Duration};
use http::{HeaderMap, HeaderValue, header::SET_COOKIE};

use super::{Bridge, authorize::Authorization};
use crate::{
    base::{
        seal::{decode, encode, random_secret},
        web::cookies,
    },
    grants::{GrantId, IDLE_SECONDS},
};

/// A random value. A form opens only with the value of the browser that it was shown to.
const BROWSER: &str = "browser-";
/// It outlasts a form, so that a form that is too old can still deny.
const BROWSER_SECONDS: u64 = 86_400;

/// The last requests that were allowed in this browser, so that a later Deny finds their grants.
const ALLOWED: &str = "allowed";
const MOST_ALLOWED: usize = 8;

/// The start of a request's digest, and the grant that it led to.
type Allowed = (String, String);

impl Bridge {
    fn is_https(&self) -> bool {
        self.origin.starts_with("https:")
    }

    /// With the prefix, no other host of the same site can set the cookie.
    fn cookie_name(&self, name: &str) -> String {
        let prefix = if self.is_https() { "__Host-" } else { "" };
        format!("{prefix}throughline-{name}")
    }

    /// The values of the cookies whose names begin so.
    pub(super) fn cookies(&self, headers: &HeaderMap, start: &str) -> Vec<String> {
        let start = self.cookie_name(start);
        let own = cookies(headers).filter(|cookie| cookie.name().starts_with(&start));
        own.map(|cookie| cookie.value().to_owned()).collect()
    }

    /// `name` and `value` must be in base64. The cookie is `Lax`, because the browser comes here from other sites.
    pub(super) fn set_cookie(&self, name: &str, value: &str, seconds: u64) -> HeaderValue {
        let cookie = Cookie::build((self.cookie_name(name), value))
            .path("/")
            .http_only(true)
            .secure(self.is_https())
            .same_site(SameSite::Lax)
            .max_age(Duration::seconds(seconds as i64));
        HeaderValue::try_from(cookie.to_string()).expect("base64 fits in a header")
    }

    pub(super) fn browser_values(&self, headers: &HeaderMap) -> Vec<String> {
        let mut values = self.cookies(headers, BROWSER);
        values.retain(|value| decode(value).is_some_and(|bytes| bytes.len() == 32));
        values
    }

    /// One of the browser's values, or a new one, with the cookie that keeps it.
    pub(super) fn browser_value(&self, headers: &HeaderMap) -> (String, HeaderValue) {
        let value = self
            .browser_values(headers)
            .pop()
            .unwrap_or_else(random_secret);
        let cookie = self.set_cookie(
            &format!("{BROWSER}{}", &value[..8]),
            &value,
            BROWSER_SECONDS,
        );
        (value, cookie)
    }

    fn allowed(&self, headers: &HeaderMap) -> Vec<Allowed> {
        let open = |value: &String| self.browser_seal.open_json(&decode(value)?, ALLOWED);
        self.cookies(headers, ALLOWED)
            .iter()
            .find_map(open)
            .unwrap_or_default()
    }

    /// The grants that this request has led to in this browser. They may have ended.
    pub(super) fn grants_of(
        &self,
        authorization: &Authorization,
        headers: &HeaderMap,
    ) -> Vec<GrantId> {
        let (request, allowed) = (authorization.fingerprint(), self.allowed(headers));
        let own = allowed.into_iter().filter(|(other, _)| *other == request);
        own.filter_map(|(_, id)| decode(&id)?.try_into().ok())
            .collect()
    }

    pub(super) fn remember_allowed(
        &self,
        authorization: &Authorization,
        grant: GrantId,
        headers: &HeaderMap,
    ) -> HeaderValue {
        let (new, mut allowed) = (
            (authorization.fingerprint(), encode(grant)),
            self.allowed(headers),
        );
        allowed.retain(|old| *old != new);
        allowed.insert(0, new);
        allowed.truncate(MOST_ALLOWED);
        self.set_cookie(
            ALLOWED,
            &encode(self.browser_seal.seal_json(&allowed, ALLOWED)),
            IDLE_SECONDS,
        )
    }
}

pub(super) fn with_cookies(
    cookies: impl IntoIterator<Item = HeaderValue>,
    response: impl IntoResponse,
) -> Response {
    let headers = cookies.into_iter().map(|cookie| (SET_COOKIE, cookie));
    (AppendHeaders(headers), response).into_response()
}
