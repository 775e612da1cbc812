//! `[gate]`: lets in only callers with a JSON Web Token from one issuer, for this server.

use axum::BoxError;
use throughline::{
    Mcp, Router, Visibility,
    jwt::{Issuer, Verified},
};

use crate::config::{Anonymous, Config};

pub(crate) async fn guard(router: Router, config: &Config) -> Result<Mcp, BoxError> {
    let (gate, issuer) = (&config.gate, issuer(config)?);
    if config.allow_anonymous {
        return Err(
            "--allow-anonymous (`allow_anonymous`) contradicts the gate; remove one".into(),
        );
    }
    if gate.anonymous == Anonymous::Tools
        && let Some(api) = config.all_apis().find(|api| api.upstream.has_credentials())
    {
        return Err(api.blame("with `anonymous = \"tools\"` in `[gate]`, callers with no token would use the server's credentials for the API; remove one").into());
    }
    let verifier = config.verifier.get_or_try_init(|| issuer.connect()).await;
    let verifier = verifier.map_err(|problem| in_terms_of_flags(&problem.to_string()))?;
    let gated = Router::new()
        .mcp_gate::<Verified>()
        .with_state(verifier.clone());
    let mcp = Mcp::new(router.merge(gated)).oauth(verifier.oauth());
    Ok(match gate.anonymous {
        Anonymous::None => mcp,
        Anonymous::Discovery => mcp
            .anonymous(throughline::Anonymous::Discovery)
            .visibility(Visibility::Authenticated),
        Anonymous::Tools => mcp
            .anonymous(throughline::Anonymous::Tools)
            .visibility(Visibility::Authenticated),
    })
}

/// The library's advice names its own methods, and the user of the program has flags and keys instead.
fn in_terms_of_flags(problem: &str) -> String {
    ["issuer", "jwks_url", "resource"]
        .into_iter()
        .fold(problem.to_owned(), |text, key| {
            text.replace(
                &format!("`{key}`"),
                &format!("--{} (`{key}` in `[gate]`)", key.replace('_', "-")),
            )
        })
}

fn issuer(config: &Config) -> Result<Issuer, &'static str> {
    let gate = &config.gate;
    let names_this_server = gate.audience.is_some() || !gate.client_ids.is_empty();
    let url = gate.issuer.as_ref().filter(|_| names_this_server).ok_or(
        "the gate needs both --issuer and --audience (`issuer` and `audience` in `[gate]`); for tokens with no `aud`, give --client-id in place of --audience (`client_ids` in `[gate]`)",
    )?;
    let mut issuer = Issuer::new(url).proxy_from_env();
    issuer = gate.audience.iter().fold(issuer, Issuer::audience);
    issuer = gate.resource.iter().fold(issuer, Issuer::resource);
    issuer = gate.client_ids.iter().fold(issuer, Issuer::client_id);
    issuer = gate.scopes.iter().fold(issuer, Issuer::scope);
    issuer = gate
        .optional_scopes
        .iter()
        .fold(issuer, Issuer::optional_scope);
    issuer = gate.scope_prefix.iter().fold(issuer, Issuer::scope_prefix);
    issuer = gate.scope_claims.iter().fold(issuer, Issuer::scope_claims);
    issuer = gate
        .subject_claim
        .iter()
        .fold(issuer, Issuer::subject_claim);
    issuer = gate.jwks_url.iter().fold(issuer, Issuer::jwks_url);
    let ca_file = gate
        .ca_file
        .as_ref()
        .or(config.top.upstream.ca_file.as_ref());
    Ok(ca_file.into_iter().fold(issuer, Issuer::ca_file))
}
