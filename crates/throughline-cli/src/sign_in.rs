//! `[sign_in]`: the bridge, through which people sign in at a provider or with their own keys.

use axum::{BoxError, Extension};
use throughline::{App, Mcp, Principal, Router};
use throughline_sign_in::{PersonalKey, Provider, SignIn};

use crate::{
    config::{self, Api, Config, secret},
    purpose::Purpose,
    server,
};

/// Finds the settings that contradict `[sign_in]`.
pub(crate) fn check(config: &Config, purpose: Purpose) -> Result<(), String> {
    let Some(written) = &config.sign_in else {
        return Ok(());
    };
    let problem = if purpose == Purpose::Stdio {
        "a client on standard input has no browser to sign in with; serve over HTTP, or remove the section"
    } else if config.gate.is_wanted() {
        "it takes the place of the gate; remove one"
    } else if config.allow_anonymous {
        "--allow-anonymous (`allow_anonymous`) contradicts it; remove one"
    } else if config.all_apis().any(|api| api.upstream.exchanges_tokens()) {
        "`token_exchange` needs the tokens of `[gate]`; use `send_token` or `client_credentials`"
    } else if let Some(key) = written
        .first_key_of_provider()
        .filter(|_| written.personal_key.is_some())
    {
        &format!(
            "`{key}` is for a provider, and `[sign_in.personal_key]` takes the place of one; remove one"
        )
    } else if written.redis_url_env.is_some() && written.folder.is_some() {
        "give `folder` or `redis_url_env`, and not both"
    } else if written.redis_url_env.is_some() && config.state_key_env.is_none() {
        "replicas that share Redis must share a key too; give `state_key_env` at the top of the file"
    } else if let Some(api) = unguarded_api(config).filter(|_| purpose == Purpose::Http) {
        &api.blame("anyone with an account could call the API with the server's own credentials; say who may, with `claims` in a `[[rules]]`")
    } else {
        return Ok(());
    };
    Err(blame(problem))
}

/// The build checks each tool, but it sees none of an API whose document is late.
fn unguarded_api(config: &Config) -> Option<&Api> {
    config.all_apis().find(|api| {
        let guards = |rule: &config::Rule| {
            let is_named = api
                .name
                .as_ref()
                .is_some_and(|name| rule.apis.contains(name));
            !rule.claims.is_empty() && (rule.apis.is_empty() || is_named)
        };
        api.upstream.has_credentials() && !config.rules.iter().any(guards)
    })
}

/// Admits whoever has signed in. That proves only who they are, so rules must guard the server's credentials.
pub(crate) fn guard(router: Router) -> Mcp {
    Mcp::new(router.mcp_gate::<Extension<Principal>>()).__admits_the_public()
}

/// [`server::build`], with the bridge before the endpoint if there is a `[sign_in]`.
pub(crate) async fn build(mcp: Mcp, config: &Config) -> Result<App, BoxError> {
    let Some(written) = &config.sign_in else {
        return server::build(mcp);
    };
    let sign_in = settings(written, config).map_err(blame)?;
    sign_in.build(mcp).await.map_err(explain)
}

/// [`build`], but it leaves the store alone, which a running server may hold.
pub(crate) async fn try_build(mcp: Mcp, config: &Config) -> Result<App, BoxError> {
    match &config.sign_in {
        Some(written) => {
            (settings(written, config).map_err(blame)?.check(mcp).await).map_err(explain)
        }
        None => server::build(mcp),
    }
}

fn explain(error: throughline_sign_in::Error) -> BoxError {
    error
        .of_application()
        .map_or_else(|| blame(&error).into(), server::explain)
}

fn settings(written: &config::SignIn, config: &Config) -> Result<SignIn, String> {
    let mut sign_in = match &written.personal_key {
        Some(key) => SignIn::with_personal_key(&written.public_url, personal_key(key)),
        None => SignIn::with_provider(&written.public_url, provider(written)?),
    };
    sign_in = written.folder.iter().fold(sign_in, SignIn::folder);
    sign_in = read("redis_url_env", &written.redis_url_env)?
        .iter()
        .fold(sign_in, SignIn::redis);
    sign_in = read("state_key_env", &config.state_key_env)?
        .iter()
        .fold(sign_in, SignIn::key);
    sign_in = written
        .refresh_grace_seconds
        .into_iter()
        .fold(sign_in, SignIn::refresh_grace_seconds);
    if written.metadata_documents == Some(false) {
        sign_in = sign_in.without_metadata_documents();
    }
    Ok(sign_in)
}

fn personal_key(written: &config::PersonalKey) -> PersonalKey {
    let mut key = PersonalKey::new(&written.check, &written.subject);
    key = written.header.iter().fold(key, PersonalKey::header);
    key = written.prefix.iter().fold(key, PersonalKey::prefix);
    written.help_url.iter().fold(key, PersonalKey::help_url)
}

fn provider(written: &config::SignIn) -> Result<Provider, String> {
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
