//! URLs, parameters and cookies.

use cookie::Cookie;
use http::{HeaderMap, header::COOKIE};
use url::Url;

pub(crate) fn is_loopback(url: &Url) -> bool {
    url.host_str()
        .is_some_and(throughline_base::url::is_loopback)
}

/// A URL that nobody on the network can read or alter, with no user name and no fragment.
pub(crate) fn secure_url(text: &str) -> Option<Url> {
    throughline_base::url::secure("", text).ok()
}

pub(crate) fn cookies(headers: &HeaderMap) -> impl Iterator<Item = Cookie<'_>> {
    // Another cookie of the site may hold any bytes.
    let lines = headers
        .get_all(COOKIE)
        .into_iter()
        .map(|line| String::from_utf8_lossy(line.as_bytes()));
    lines.flat_map(Cookie::split_parse).flatten()
}

/// The parameters of a query or a form.
pub(crate) struct Parameters(Vec<(String, String)>);

impl Parameters {
    /// OAuth treats a parameter with no value as absent.
    pub(crate) fn parse(text: &[u8]) -> Self {
        let pairs = form_urlencoded::parse(text).into_owned();
        Self(pairs.filter(|(_, value)| !value.is_empty()).collect())
    }

    pub(crate) fn all(&self, name: &'static str) -> impl Iterator<Item = &str> {
        let named = self.0.iter().filter(move |(own, _)| own == name);
        named.map(|(_, value)| value.as_str())
    }

    /// The parameter's value, if it is given exactly once.
    pub(crate) fn get(&self, name: &'static str) -> Option<&str> {
        let mut values = self.all(name);
        values.next().filter(|_| values.next().is_none())
    }

    /// The first of these names that is given more than once.
    pub(crate) fn repeated(&self, names: &[&'static str]) -> Option<&'static str> {
        let mut names = names.iter().copied();
        names.find(|name| self.all(name).nth(1).is_some())
    }
}
