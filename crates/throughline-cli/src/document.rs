//! One API's document, with what is selected from it and the credentials for its calls.

use axum::BoxError;
use http::{HeaderMap, HeaderName, HeaderValue, Method, header::AUTHORIZATION};
use throughline::{OpenApiTools, UpstreamOAuth};

use crate::{
    config::{Api, ClientAuth, Grant, OAuth, Select, Upstream, secret},
    download::{Downloaded, Origin, download},
    fetch,
    network::NetworkSettings,
    purpose::Purpose,
};

pub(crate) enum Loaded {
    /// With its bytes, if it has just been downloaded.
    Ready(Box<OpenApiTools>, Option<Box<Downloaded>>),
    /// The document's server did not give it, for this reason. It may do so later.
    Unavailable(String),
}

/// An error is a mistake in the settings, which waiting will not mend.
pub(crate) async fn load(
    settings: &Api,
    purpose: Purpose,
    origin: Origin<'_>,
) -> Result<Loaded, BoxError> {
    let place = settings.openapi.as_deref().ok_or(match settings.name {
        Some(_) => "no document is named; give it an `openapi`",
        None => "no document is named; give --openapi, or `openapi` in the file",
    })?;
    // The secrets are read first, so that a server that is down hides no missing one.
    let upstream = &settings.upstream;
    let headers = headers(upstream, purpose)?;
    let mut query = Vec::new();
    for (name, variable) in &upstream.query_env {
        if upstream.query.contains_key(name) {
            return Err(format!("the query parameter `{name}` is given twice; remove one").into());
        }
        query.push((name, secret(variable, purpose)?));
    }
    let oauth = (upstream.oauth.as_ref()).map(|written| oauth(written, purpose));
    let oauth = oauth.transpose()?;
    let network = NetworkSettings::for_api(settings)?;

    let (mut api, copy) = if fetch::is_url(place) {
        let url = fetch::parse_url(place, "the document's address")?;
        // A certificate or a proxy that cannot be used is not the fault of the document's server.
        let fetcher = network.fetcher_for(&url);
        fetcher.prepare(&url)?;
        let credentials = if network.is_the_api(&url) {
            headers.clone()
        } else {
            HeaderMap::new()
        };
        match origin {
            Origin::Network => match download(url, &credentials, &fetcher).await {
                Ok((api, copy)) => (api, Some(copy.into())),
                Err(cause) => return Ok(Loaded::Unavailable(cause)),
            },
            Origin::Kept(Some(copy)) => (copy.read().await, None),
            Origin::Kept(None) => {
                return Ok(Loaded::Unavailable("its document has not arrived".into()));
            }
        }
    } else if let Some(file) = &settings.kept_file {
        (file.tools(), None)
    } else {
        (OpenApiTools::from_file(place), None)
    };
    api = select(api, &settings.select)?;
    api = settings.name.iter().fold(api, OpenApiTools::name);
    api = (settings.reference_root.iter()).fold(api, OpenApiTools::reference_root);
    api = (upstream.idempotency_keys.into_iter()).fold(api, OpenApiTools::idempotency_keys);
    for (operation, variants) in &settings.tools {
        for options in &variants.0 {
            api = api.tool(operation, options.clone());
        }
    }
    for (name, value) in &headers {
        api = match value.is_sensitive() {
            true => api.send_header(name.clone(), value.clone()),
            false => api.plain_header(name.clone(), value.clone()),
        };
    }
    for (name, value) in &upstream.query {
        api = api.plain_query(name, value);
    }
    for (name, value) in query {
        api = api.send_query(name, value);
    }
    if upstream.same_resource {
        api = api.same_resource();
    }
    api = match (&settings.base_url, purpose) {
        (Some(url), _) => api.base_url(url),
        (None, Purpose::Listing) => return Ok(Loaded::Ready(api.into(), copy)),
        (None, _) => api.over_http(),
    };
    api = oauth.into_iter().fold(api, OpenApiTools::oauth);
    Ok(Loaded::Ready(network.apply(api, purpose).into(), copy))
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

fn select(mut api: OpenApiTools, select: &Select) -> Result<OpenApiTools, String> {
    if !select.names_operations() {
        api = api.all();
    }
    if select.marked {
        api = api.marked();
    }
    for name in &select.methods {
        let method = name.to_ascii_uppercase().parse::<Method>();
        api = api.method(method.map_err(|_| format!("`{name}` is not an HTTP method"))?);
    }
    api = select.tags.iter().fold(api, OpenApiTools::tag);
    api = select.operations.iter().fold(api, OpenApiTools::operation);
    api = select.paths.iter().fold(api, OpenApiTools::path);
    api = select
        .exclude_tags
        .iter()
        .fold(api, OpenApiTools::exclude_tag);
    api = select
        .exclude_operations
        .iter()
        .fold(api, OpenApiTools::exclude_operation);
    Ok(select
        .exclude_paths
        .iter()
        .fold(api, OpenApiTools::exclude_path))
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
