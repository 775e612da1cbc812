//! What a signed token must say, and what is learnt from it about the caller. Issuers differ in both.

use jsonwebtoken::{Algorithm, Validation};
use serde_json::Value;
use sha2::{Digest, Sha256};
use throughline_base::{
    claims::{Claims, first_name, scopes_in},
    url,
};

use super::refusal::{Flaw, TokenFlaw};
use crate::access::Principal;

/// How far the issuer's clock may differ from ours, in seconds.
pub(super) const CLOCK_SKEW: u64 = 30;

/// Where issuers name the client: RFC 9068 and Cognito, OpenID Connect, Okta, and Entra ID's version 1.
const CLIENT_CLAIMS: [&str; 4] = ["client_id", "azp", "cid", "appid"];

#[derive(Clone, Debug, Default)]
pub(super) struct Policy {
    pub(super) issuer: String,
    /// Without it, `client_ids` is not empty.
    pub(super) audience: Option<String>,
    /// The public address of the endpoint, if that is not the audience.
    pub(super) resource: Option<String>,
    pub(super) client_ids: Vec<String>,
    /// As they are advertised.
    pub(super) scopes: Vec<String>,
    pub(super) scope_prefix: Option<String>,
    pub(super) scope_claims: Vec<String>,
    pub(super) subject_claim: Option<String>,
}

impl Policy {
    pub(super) fn check(&self) -> Result<(), String> {
        if self.audience.is_none() && self.client_ids.is_empty() {
            return Err("a token for any other service would get in; give `audience`, or for tokens with no `aud`, the ids of their clients".into());
        }
        let advice = "give `resource`, such as https://mcp.example.com/mcp";
        match self.resource() {
            "" => return Err(format!("the gate needs this server's address; {advice}")),
            other if url::parse(other).is_err() => {
                return Err(format!(
                    "`{other}` is not the address of this server; {advice}"
                ));
            }
            _ => {}
        }
        let Some(prefix) = &self.scope_prefix else {
            return Ok(());
        };
        if !prefix.ends_with('/') {
            return Err(format!("`scope_prefix` must end in `/`, as in `{prefix}/`"));
        }
        match self.scopes.iter().find(|scope| !scope.starts_with(prefix)) {
            Some(scope) => Err(format!(
                "the gate's scopes are written as clients ask for them, so `{scope}` must begin with `scope_prefix`, as in `{prefix}{scope}`"
            )),
            None => Ok(()),
        }
    }

    pub(super) fn resource(&self) -> &str {
        let given = self.resource.as_ref().or(self.audience.as_ref());
        given.map_or("", String::as_str)
    }

    pub(super) fn validation(&self, algorithm: Algorithm) -> Validation {
        let mut validation = Validation::new(algorithm);
        validation.set_issuer(&[&self.issuer]);
        // Where `aud` is optional, a token that has one must still be for this server. That also
        // keeps out ID tokens, whose audience is the client.
        validation.set_audience(&[self.audience.as_deref().unwrap_or(self.resource())]);
        match self.audience {
            Some(_) => validation.set_required_spec_claims(&["exp", "iss", "aud"]),
            None => validation.set_required_spec_claims(&["exp", "iss"]),
        }
        validation.validate_nbf = true;
        validation.leeway = CLOCK_SKEW;
        validation
    }

    /// `claims` have passed [`Self::validation`].
    pub(super) fn admit(&self, token: &str, claims: Claims) -> Result<Principal, TokenFlaw> {
        let client = CLIENT_CLAIMS.iter().find_map(|name| claims.get(*name));
        let is_known = |client: &Value| self.client_ids.iter().any(|id| client == id);
        if !self.client_ids.is_empty() && !client.is_some_and(is_known) {
            return Err(TokenFlaw::Invalid(Flaw::Client));
        }
        let granted = self.granted_scopes(&claims);
        if !self.scopes.iter().all(|scope| granted.contains(scope)) {
            return Err(TokenFlaw::Scopes(self.scopes.join(" ")));
        }
        let principal = Principal::new(self.subject(token, &claims));
        let principal = client
            .and_then(Value::as_str)
            .into_iter()
            .fold(principal, Principal::with_client_id);
        Ok(principal.with_scopes(granted).with_claims(claims))
    }

    /// What a refused token should have had, for the operator. It is all from the settings.
    pub(super) fn expectation(&self, refusal: &TokenFlaw) -> Option<String> {
        let (key, value) = match (refusal, &self.audience) {
            (TokenFlaw::Invalid(Flaw::Issuer | Flaw::Signature), _) => {
                ("issuer", self.issuer.clone())
            }
            (TokenFlaw::Invalid(Flaw::Audience | Flaw::MissingClaim), Some(audience)) => {
                ("audience", audience.clone())
            }
            (TokenFlaw::Invalid(Flaw::Audience), None) => ("resource", self.resource().to_owned()),
            (TokenFlaw::Invalid(Flaw::Client), _) => ("client_ids", self.client_ids.join(", ")),
            (TokenFlaw::Scopes(scopes), _) => ("scopes", scopes.clone()),
            _ => return None,
        };
        Some(format!("; `{key}` expects `{value}`"))
    }

    /// Each scope as the token spells it, and also as it is advertised.
    fn granted_scopes(&self, claims: &Claims) -> Vec<String> {
        let held = self.scope_claims.iter().filter_map(|name| claims.get(name));
        let written: Vec<_> = held.flat_map(scopes_in).collect();
        let advertised = (self.scope_prefix.iter())
            .flat_map(|prefix| written.iter().map(move |scope| format!("{prefix}{scope}")));
        let as_written = written.iter().map(|scope| (*scope).to_owned());
        as_written.chain(advertised).collect()
    }

    /// A token that names nobody counts as a caller of its own. Its client would not do, since
    /// many people may share one.
    fn subject(&self, token: &str, claims: &Claims) -> String {
        let names = self.subject_claim.as_deref().into_iter().chain(["sub"]);
        first_name(claims, names).unwrap_or_else(|| {
            let digest = Sha256::digest(token);
            let bytes = digest.iter().take(16);
            bytes.fold("token:".to_owned(), |text, byte| {
                format!("{text}{byte:02x}")
            })
        })
    }
}
