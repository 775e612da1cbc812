//! The secrets that the settings name.

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue, header::AUTHORIZATION};
use throughline::UpstreamOAuth;

use crate::settings::{ClientAuth, Grant, OAuth, Purpose, Settings, Upstream, secret};

/// What the server adds to each call of one API.
#[derive(Clone)]
pub(crate) struct Credentials {
    /// The secret ones are marked as sensitive.
    pub(crate) headers: HeaderMap,
    pub(crate) secret_query: Vec<(String, String)>,
    pub(crate) oauth: Option<UpstreamOAuth>,
}

impl Credentials {
    pub(super) fn read(upstream: &Upstream, purpose: Purpose) -> Result<Self, String> {
        let (headers, mut secret_query) = (headers(upstream, purpose)?, Vec::new());
        for (name, variable) in &upstream.query_env {
            if upstream.query.contains_key(name) {
                return Err(format!(
                    "the query parameter `{name}` is given twice; remove one"
                ));
            }
            secret_query.push((name.clone(), secret(variable, purpose)?));
        }
        let oauth = upstream
            .oauth
            .as_ref()
            .map(|written| oauth(written, purpose))
            .transpose()?;
        Ok(Self {
            headers,
            secret_query,
            oauth,
        })
    }
}

/// Without `state_key_env` the library makes a key up, and keeps it through reloads.
pub(super) fn state_key(settings: &Settings) -> Result<Option<String>, String> {
    const SHORTEST: usize = 32;

    let purpose = settings.purpose;
    let Some(variable) = settings
        .state_key_env
        .as_ref()
        .filter(|_| purpose.has_clients())
    else {
        return Ok(None);
    };
    let key = secret(variable, purpose).map_err(|cause| format!("`state_key_env`: {cause}"))?;
    if key.len() < SHORTEST {
        return Err(format!(
            "`state_key_env`: {variable} has {} bytes; give it {SHORTEST} or more, such as the output of `openssl rand -hex 32`",
            key.len()
        ));
    }
    Ok(Some(key))
}

fn oauth(written: &OAuth, purpose: Purpose) -> Result<UpstreamOAuth, String> {
    let (url, id) = (&written.token_url, &written.client_id);
    let mut secret = secret(&written.client_secret_env, purpose)?;
    // The library refuses an empty secret, and only a command that calls nothing gets one.
    if secret.is_empty() {
        secret = "unused".into();
    }
    let mut oauth = match written.grant {
        Grant::ClientCredentials => UpstreamOAuth::client_credentials(url, id, secret),
        Grant::TokenExchange => UpstreamOAuth::token_exchange(url, id, secret),
    };
    if written.client_auth == ClientAuth::ClientSecretPost {
        oauth = oauth.secret_in_body();
    }
    oauth = written.audience.iter().fold(oauth, UpstreamOAuth::audience);
    oauth = written.resource.iter().fold(oauth, UpstreamOAuth::resource);
    Ok(written.scopes.iter().fold(oauth, UpstreamOAuth::scope))
}

/// The value of `Authorization` for a token, which may have been copied with its scheme or its whole line.
pub(crate) fn authorization(prefix: Option<&str>, copied: &str) -> String {
    let value = after(copied, "Authorization:").unwrap_or(copied);
    let prefix = prefix.map(|prefix| match prefix.trim() {
        // As in `Token token=`.
        joined if joined.is_empty() || joined.ends_with(['=', ':']) => joined.to_owned(),
        word => format!("{word} "),
    });
    let mut schemes = prefix
        .as_deref()
        .into_iter()
        .chain(["Bearer ", "Token ", "Basic "]);
    let copied = schemes.find_map(|scheme| Some((scheme, after(value, scheme)?)));
    let (scheme, token) = copied.unwrap_or(("Bearer ", value));
    match prefix.as_deref().unwrap_or(scheme) {
        // Base64 has no colon, so this is still a name and a password.
        basic if basic.eq_ignore_ascii_case("Basic ") && token.contains(':') => {
            format!("{basic}{}", BASE64_STANDARD.encode(token))
        }
        prefix => format!("{prefix}{token}"),
    }
}

fn after<'a>(text: &'a str, start: &str) -> Option<&'a str> {
    let (own, rest) = text.split_at_checked(start.len())?;
    own.eq_ignore_ascii_case(start).then(|| rest.trim_start())
}

fn headers(upstream: &Upstream, purpose: Purpose) -> Result<HeaderMap, String> {
    let mut values = Vec::new();
    match (&upstream.bearer_env, upstream.bearer_prefix.as_deref()) {
        (Some(variable), prefix) => {
            let text = authorization(prefix, &secret(variable, purpose)?);
            values.push((AUTHORIZATION.as_str(), &**variable, text, true));
        }
        (None, Some(_)) => return Err("--bearer-prefix (`bearer_prefix`) goes before the value of --bearer-env (`bearer_env`); give that too".into()),
        (None, None) => {}
    }
    for (name, variable) in &upstream.header_env {
        values.push((name, variable, secret(variable, purpose)?, true));
    }
    values.extend(
        (upstream.headers.iter()).map(|(name, value)| (&**name, &**name, value.clone(), false)),
    );
    let mut headers = HeaderMap::new();
    for (name, source, text, is_secret) in values {
        let mut value = HeaderValue::try_from(text).map_err(|_| {
            format!("the value of {source} has a control character, so it cannot be a header")
        })?;
        value.set_sensitive(is_secret);
        let header = name
            .parse::<HeaderName>()
            .map_err(|_| format!("`{name}` is not a header name"))?;
        if headers.insert(header, value).is_some() {
            return Err(format!("the header `{name}` is given twice; remove one"));
        }
    }
    if upstream.same_resource && headers.contains_key(AUTHORIZATION) {
        return Err("the API cannot receive both the caller's token and the server's; remove --same-resource or the server's".into());
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_token_is_sent_with_one_scheme_however_it_was_copied() {
        for (prefix, copied, sent) in [
            (None, "abc", "Bearer abc"),
            (None, "authorization: bearer  abc", "Bearer abc"),
            (None, "Token abc", "Token abc"),
            (None, "tokenabc", "Bearer tokenabc"),
            (Some("Token"), "abc", "Token abc"),
            (Some("Api-Key "), "api-key abc", "Api-Key abc"),
            (Some("Token"), "Bearer abc", "Token abc"),
            (Some("Basic"), "a:b", "Basic YTpi"),
            (Some("Token token="), "abc", "Token token=abc"),
        ] {
            assert_eq!(super::authorization(prefix, copied), sent);
        }
    }
}
