//! `[sign_in]`: the bridge, through which people sign in at a provider or with their own keys.

use axum::BoxError;
use throughline::{App, Mcp};
use throughline_sign_in::{PersonalKey, Provider, SignIn};

use super::errors;
use crate::{
    loading::Loaded,
    settings::{self, Purpose, Settings, secret},
};

/// Builds the server, with the bridge before the endpoint if there is a `[sign_in]`.
pub(crate) async fn build_with_bridge(
    mcp: Mcp,
    settings: &Settings,
    loaded: &Loaded,
) -> Result<App, BoxError> {
    match &settings.sign_in {
        Some(written) => bridge(written, loaded)?
            .build(mcp)
            .await
            .map_err(|error| explain(&error, loaded)),
        None => mcp.build().map_err(|error| errors::explain(&error)),
    }
}

/// The same, but it leaves the store alone, which a running server may hold.
pub(crate) async fn check_with_bridge(
    mcp: Mcp,
    settings: &Settings,
    loaded: &Loaded,
) -> Result<App, BoxError> {
    match &settings.sign_in {
        Some(written) => bridge(written, loaded)?
            .check(mcp)
            .await
            .map_err(|error| explain(&error, loaded)),
        None => build_with_bridge(mcp, settings, loaded).await,
    }
}

fn explain(error: &throughline_sign_in::Error, loaded: &Loaded) -> BoxError {
    let Some(error) = error.of_application() else {
        return blame(error).into();
    };
    // The operation that checks a personal key may be in a document that did not come.
    let troubles = loaded.troubles().map(|trouble| format!("{trouble}\n"));
    format!("{}{}", troubles.collect::<String>(), errors::explain(error)).into()
}

fn bridge(written: &settings::SignIn, loaded: &Loaded) -> Result<SignIn, String> {
    let mut sign_in = match &written.personal_key {
        Some(key) => SignIn::with_personal_key(&written.public_url, personal_key(key)),
        None => SignIn::with_provider(&written.public_url, provider(written).map_err(blame)?),
    };
    sign_in = written.folder.iter().fold(sign_in, SignIn::folder);
    sign_in = read("redis_url_env", &written.redis_url_env)
        .map_err(blame)?
        .iter()
        .fold(sign_in, SignIn::redis);
    sign_in = loaded.state_key.iter().fold(sign_in, SignIn::key);
    sign_in = written
        .refresh_grace_seconds
        .into_iter()
        .fold(sign_in, SignIn::refresh_grace_seconds);
    if written.metadata_documents == Some(false) {
        sign_in = sign_in.without_metadata_documents();
    }
    Ok(sign_in)
}

fn personal_key(written: &settings::PersonalKey) -> PersonalKey {
    let mut key = PersonalKey::new(&written.check, &written.subject);
    key = written.header.iter().fold(key, PersonalKey::header);
    key = written.prefix.iter().fold(key, PersonalKey::prefix);
    written.help_url.iter().fold(key, PersonalKey::help_url)
}

fn provider(written: &settings::SignIn) -> Result<Provider, String> {
    let id = written.client_id.as_ref().ok_or("give the `client_id` that the provider gave you, or `[sign_in.personal_key]` in place of a provider");
    let mut provider = match (&written.issuer, &written.authorize_url, &written.token_url) {
        (Some(issuer), None, None) => Provider::discover(issuer, id?),
        (None, Some(authorize), Some(token)) => Provider::new(authorize, token, id?),
        _ => return Err("give either `issuer`, or both `authorize_url` and `token_url`, or `[sign_in.personal_key]`".into()),
    };
    let client_secret = read("client_secret_env", &written.client_secret_env)?;
    provider = client_secret.iter().fold(provider, Provider::client_secret);
    provider = written
        .userinfo_url
        .iter()
        .fold(provider, Provider::userinfo_url);
    provider = written.scopes.iter().fold(provider, Provider::scope);
    provider = written.ca_file.iter().fold(provider, Provider::ca_file);
    for (name, value) in &written.authorize_params {
        provider = provider.authorize_param(name, value);
    }
    if written.sends_token() {
        provider = provider.send_token();
    }
    Ok(provider.proxy_from_env())
}

fn read(key: &str, variable: &Option<String>) -> Result<Option<String>, String> {
    let value = variable.as_ref().map(|name| secret(name, Purpose::Http));
    value
        .transpose()
        .map_err(|cause| format!("`{key}`: {cause}"))
}

fn blame(problem: impl std::fmt::Display) -> String {
    format!("`[sign_in]`: {problem}")
}
