//! The secrets that the settings name.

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

fn headers(upstream: &Upstream, purpose: Purpose) -> Result<HeaderMap, String> {
    let bearer = upstream.bearer_env.iter();
    let bearer = bearer.map(|variable| (AUTHORIZATION.as_str(), "Bearer ", variable));
    let others = upstream
        .header_env
        .iter()
        .map(|(name, variable)| (&**name, "", variable));
    let mut values = Vec::new();
    for (name, scheme, variable) in bearer.chain(others) {
        values.push((
            name,
            &**variable,
            format!("{scheme}{}", secret(variable, purpose)?),
            true,
        ));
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
