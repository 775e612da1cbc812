//! `[gate]`: fetches the keys of the issuer whose tokens let callers in.

use throughline::jwt::{Issuer, Verifier};

use crate::settings::Gate;

pub(super) async fn connect(gate: &Gate) -> Result<Verifier, String> {
    let mut issuer = Issuer::new(gate.issuer.as_deref().unwrap_or_default()).proxy_from_env();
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
    issuer = gate.ca_file.iter().fold(issuer, Issuer::ca_file);
    issuer
        .connect()
        .await
        .map_err(|problem| in_terms_of_flags(&problem.to_string()))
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
