//! The check of one request's token.

use std::{fmt, sync::Arc};

use axum::{
    extract::{FromRef, FromRequestParts},
    response::{IntoResponse, Response},
};
use http::{HeaderMap, request::Parts};
use jsonwebtoken::{errors::ErrorKind, get_current_timestamp};
use quick_cache::{Weighter, sync::Cache};
use serde_json::{Map, Value};
use throughline_base::{
    OnceAMinute,
    token::{Presented, presented},
};

use super::{
    keys::{Key, Keys},
    policy::{CLOCK_SKEW, Policy},
    refusal::{Flaw, TokenFlaw},
};
use crate::access::{OAuth, Principal};

/// The most bytes of tokens that are remembered. Their claims take a few times as much.
const REMEMBERED_BYTES: u64 = 8 << 20;
const USUAL_TOKEN_BYTES: u64 = 1_024;

/// Checks tokens. Make it the router's state, or a part of that, for [`Verified`]. Clones are cheap.
#[derive(Clone)]
pub struct Verifier(pub(super) Arc<Checks>);

pub(super) struct Checks {
    pub(super) keys: Arc<Keys>,
    oauth: OAuth,
    policy: Policy,
    /// Only tokens that passed every check are here, so a stranger cannot push one out.
    accepted: Cache<Box<str>, Accepted, TokenLength>,
    log: OnceAMinute,
}

#[derive(Clone)]
struct Accepted {
    principal: Principal,
    key: Arc<Key>,
    /// The last second in which it is good.
    good_until: u64,
}

#[derive(Clone)]
struct TokenLength;

impl Weighter<Box<str>, Accepted> for TokenLength {
    fn weight(&self, token: &Box<str>, _: &Accepted) -> u64 {
        token.len() as u64
    }
}

impl Verifier {
    pub(super) fn new(keys: Arc<Keys>, policy: Policy, oauth: OAuth) -> Self {
        let tokens = (REMEMBERED_BYTES / USUAL_TOKEN_BYTES) as usize;
        Self(Arc::new(Checks {
            keys,
            oauth,
            policy,
            accepted: Cache::with_weighter(tokens, REMEMBERED_BYTES, TokenLength),
            log: OnceAMinute::default(),
        }))
    }

    /// Whether it has keys to check tokens with. It has none once the issuer's could not be fetched for an hour.
    pub async fn has_keys(&self) -> bool {
        self.0.keys.are_usable().await
    }

    /// What tells clients where to sign in, for [`Mcp::oauth`](crate::Mcp::oauth).
    pub fn oauth(&self) -> OAuth {
        self.0.oauth.clone()
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Verifier").field(&self.0.policy).finish()
    }
}

impl Checks {
    async fn identify(&self, headers: &HeaderMap) -> Result<Principal, TokenFlaw> {
        match presented(headers) {
            Presented::Bearer(token) => self.verify(token).await,
            Presented::Several => Err(TokenFlaw::Invalid(Flaw::SeveralHeaders)),
            // RFC 6750 treats another scheme, such as Basic, as if no token had been sent.
            Presented::Nothing | Presented::Other => Err(TokenFlaw::Missing),
        }
    }

    fn log(&self, refusal: &TokenFlaw) {
        if let Some(reason) = refusal.reason().filter(|reason| self.log.is_due(reason)) {
            let expected = self.policy.expectation(refusal).unwrap_or_default();
            tracing::warn!(
                "the gate refused a request: {reason}{expected} (logged at most once a minute)"
            );
        }
    }

    /// A token's signature is checked once, and not again until it expires or its key is withdrawn.
    async fn verify(&self, token: &str) -> Result<Principal, TokenFlaw> {
        if let Some(known) = self.accepted.get(token) {
            if get_current_timestamp() <= known.good_until && self.keys.trusts(&known.key) {
                return Ok(known.principal);
            }
            self.accepted.remove(token);
        }
        let accepted = Box::pin(self.check(token)).await?;
        let principal = accepted.principal.clone();
        self.accepted.insert(token.into(), accepted);
        Ok(principal)
    }

    async fn check(&self, token: &str) -> Result<Accepted, TokenFlaw> {
        let header =
            jsonwebtoken::decode_header(token).map_err(|_| TokenFlaw::Invalid(Flaw::Format))?;
        let keys = self.keys.fitting(&header).await.ok_or(TokenFlaw::NoKeys)?;

        let validation = self.policy.validation(header.alg);
        let decode = |key: Arc<Key>| match jsonwebtoken::decode::<Map<String, Value>>(
            token,
            &key.public,
            &validation,
        ) {
            Err(error) if *error.kind() == ErrorKind::InvalidSignature => None,
            outcome => Some((key, outcome)),
        };
        let signed = keys.into_iter().find_map(decode);
        let (key, decoded) = signed.ok_or(TokenFlaw::Invalid(Flaw::Signature))?;
        let decoded = decoded.map_err(|error| TokenFlaw::Invalid(Flaw::of(error.kind())))?;
        let expiry = decoded.claims.get("exp").and_then(Value::as_f64);
        Ok(Accepted {
            good_until: (expiry.unwrap_or_default() as u64).saturating_add(CLOCK_SKEW),
            principal: self.policy.admit(token, decoded.claims)?,
            key,
        })
    }
}

/// An extractor that refuses a request with no good token. Use it as the gate, and in handlers.
///
/// It also leaves the [`Principal`] among the request's extensions.
#[derive(Clone, Debug)]
pub struct Verified(pub Principal);

impl<S: Sync> FromRequestParts<S> for Verified
where
    Verifier: FromRef<S>,
{
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
        let Verifier(checks) = Verifier::from_ref(state);
        let principal = checks.identify(&parts.headers).await.map_err(|refusal| {
            checks.log(&refusal);
            refusal.into_response()
        })?;
        parts.extensions.insert(principal.clone());
        Ok(Self(principal))
    }
}
