//! Which proxy, if any, the environment names for a server.

use std::{env, error::Error, fmt};

use axum::BoxError;
use http::{HeaderValue, Uri};
use hyper_util::client::proxy::matcher::Matcher;

use super::is_https;
use crate::{Network, url};

#[derive(Clone, Debug)]
pub(super) struct Proxy {
    /// It holds no user name or password.
    pub(super) address: Uri,
    pub(super) authorization: Option<HeaderValue>,
    /// The environment variable that names it.
    variable: &'static str,
}

impl Proxy {
    pub(super) fn for_server(server: &Uri, network: &Network) -> Result<Option<Self>, String> {
        if !network.uses_proxy {
            return Ok(None);
        }
        Self::choose(server, |name| {
            Some(env::var_os(name)?.to_string_lossy().into_owned())
        })
    }

    /// A variable is checked only if it applies to `server`, since it may be meant for other programs.
    fn choose(server: &Uri, read: impl Fn(&str) -> Option<String>) -> Result<Option<Self>, String> {
        let first_set = |names: [&'static str; 2]| {
            names.into_iter().find_map(|name| {
                let value = read(name)?.trim().to_owned();
                (!value.is_empty()).then_some((name, value))
            })
        };
        let exemptions = first_set(["NO_PROXY", "no_proxy"]);
        if is_this_machine(server) || exemptions.is_some_and(|(_, list)| is_exempt(server, &list)) {
            return Ok(None);
        }
        let setting = first_set(if is_https(server) {
            ["HTTPS_PROXY", "https_proxy"]
        } else {
            ["HTTP_PROXY", "http_proxy"]
        });
        let Some((variable, value)) = setting else {
            return Ok(None);
        };
        // The value may hold a password, so the message does not repeat it.
        Self::parse(variable, &value, server).map(Some).ok_or_else(|| {
            format!(
                "{variable} is not the address of an HTTP proxy; write one such as `http://user:password@proxy.example.com:3128`, with the password percent-encoded, or add {} to NO_PROXY",
                server.host().unwrap_or_default()
            )
        })
    }

    fn parse(variable: &'static str, value: &str, server: &Uri) -> Option<Self> {
        // The matcher drops a path. An unencoded `/` in a password would thus make the user name the host.
        let authority = value.split_once("://").map_or(value, |(_, rest)| rest);
        if authority.trim_end_matches('/').contains(['/', '?', '#']) {
            return None;
        }
        let found = Matcher::builder()
            .all(value)
            .build_strict()
            .ok()?
            .intercept(server)?;
        Some(Self {
            address: url::parse(&found.uri().to_string()).ok()?,
            authorization: found.basic_auth().cloned(),
            variable,
        })
    }

    /// Names this proxy in an error, which would otherwise seem to be about the server.
    pub(super) fn blame(self, cause: BoxError) -> BoxError {
        Box::new(ProxyFailure {
            proxy: self.to_string(),
            cause,
        })
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the proxy {} of {}", self.address, self.variable)
    }
}

#[derive(Debug)]
struct ProxyFailure {
    proxy: String,
    cause: BoxError,
}

impl fmt::Display for ProxyFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "cannot connect through {}", self.proxy)
    }
}

impl Error for ProxyFailure {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&*self.cause)
    }
}

/// A proxy would take any of these names to mean its own machine.
fn is_this_machine(server: &Uri) -> bool {
    let host = server.host().unwrap_or_default().to_ascii_lowercase();
    url::is_loopback(&host) || matches!(&*host, "0.0.0.0" | "[::]")
}

/// The matcher knows domains, addresses and address ranges. People also write `*.example.com` and
/// `example.com:8443`, and expect `*` to cover addresses, so those forms are dealt with first.
fn is_exempt(server: &Uri, list: &str) -> bool {
    let usual_port = if is_https(server) { 443 } else { 80 };
    let own_port = format!(":{}", server.port_u16().unwrap_or(usual_port));
    let mut hosts = Vec::new();
    for entry in list.split([',', ' ']) {
        if entry == "*" {
            return true;
        }
        let host = entry.strip_suffix(&own_port).unwrap_or(entry);
        hosts.push(host.trim_start_matches('*').trim_matches(['[', ']']));
    }
    let matcher = Matcher::builder().all("any.invalid").no(hosts.join(","));
    matcher.build_lossy().intercept(server).is_none()
}

#[cfg(test)]
mod tests {
    use super::Proxy;

    fn choose(server: &str, variables: &[(&str, &str)]) -> Result<Option<Proxy>, String> {
        Proxy::choose(&server.parse().unwrap(), |name| {
            let found = variables.iter().find(|(known, _)| *known == name);
            found.map(|(_, value)| (*value).to_owned())
        })
    }

    #[test]
    fn each_scheme_has_its_own_variable_in_either_case() {
        let variables = [
            ("HTTPS_PROXY", " "),
            ("https_proxy", "secure.test:3128\n"),
            ("HTTP_PROXY", "http://me:p%40ss@plain.test/"),
            ("http_proxy", "http://unused.test"),
        ];
        let secure = choose("https://api.test", &variables).unwrap().unwrap();
        assert_eq!(secure.address, "http://secure.test:3128/");
        let plain = choose("http://api.test", &variables).unwrap().unwrap();
        assert_eq!(plain.address, "http://plain.test/");
        assert_eq!(plain.authorization.unwrap(), "Basic bWU6cEBzcw==");
        let for_plain_only = choose("https://api.test", &variables[2..]);
        assert!(for_plain_only.unwrap().is_none());
    }

    #[test]
    fn this_machine_and_listed_hosts_are_reached_directly() {
        for (server, list, is_direct) in [
            ("http://LOCALHOST:8000", "", true),
            ("http://shop.localhost", "", true),
            ("http://127.8.0.1", "", true),
            ("http://[::1]:8000", "", true),
            ("http://[::ffff:7f00:1]", "", true),
            ("http://0.0.0.0:8000", "", true),
            ("http://localhost.shop.test", "", false),
            ("http://api.shop.test", "other.test, Shop.test", true),
            ("http://api.shop.test", "other.test .shop.test", true),
            ("http://api.shop.test", "*.shop.test", true),
            ("http://workshop.test", "shop.test,*.shop.test,", false),
            ("http://shop.test", "shop.test:80", true),
            ("http://shop.test:8080", "shop.test:80", false),
            ("http://192.0.2.7", "192.0.2.0/24", true),
            ("http://192.0.2.7", "192.0.2.8", false),
            ("http://192.0.2.7", "*", true),
            ("http://[2001:db8::7]:81", "[2001:db8::7]:81", true),
        ] {
            let proxy = choose(server, &[("HTTP_PROXY", "proxy.test"), ("no_proxy", list)]);
            assert_eq!(proxy.unwrap().is_none(), is_direct, "{server} with {list}");
        }
    }

    #[test]
    fn a_bad_address_is_an_error_where_it_applies_and_is_not_repeated() {
        for value in [
            "socks5://me:hunter2@proxy.test",
            "ftp://me:hunter2@proxy.test",
            "http://me:hunter2@proxy.test:99999",
            "http://me:12/hunter2@proxy.test",
            "http://me:12#hunter2@proxy.test",
            "http://me:hunter2 @proxy.test",
            "http://me:hunter2@",
        ] {
            let variables = [("https_proxy", value)];
            let error = choose("https://api.test", &variables).unwrap_err();
            assert!(error.starts_with("https_proxy ") && !error.contains("hunter2"));
            assert!(choose("https://localhost", &variables).unwrap().is_none());
        }
    }
}
