use std::sync::Arc;

use serde_json::{Map, Value};

/// Who a caller is, as the gate found out.
///
/// The gate's extractor, or a layer before it, puts one among the request's extensions. A
/// confirmation or a task then belongs to the subject, and outlives a change of token. Without one,
/// it belongs to the exact credentials that the caller sent. Clones are cheap.
///
/// ```
/// use axum::{extract::Request, middleware::Next, response::Response};
/// use throughline::Principal;
///
/// # #[derive(Clone)] struct User { id: u64 }
/// async fn name_the_caller(mut request: Request, next: Next) -> Response {
///     if let Some(user) = request.extensions().get::<User>() {
///         let principal = Principal::new(user.id.to_string());
///         request.extensions_mut().insert(principal);
///     }
///     next.run(request).await
/// }
/// ```
#[derive(Clone, Debug)]
pub struct Principal {
    facts: Arc<Facts>,
    client_id: Option<Arc<str>>,
}

#[derive(Clone, Debug)]
struct Facts {
    subject: String,
    scopes: Vec<String>,
    claims: Map<String, Value>,
}

impl Principal {
    /// `subject` must be unique to one person, like a token's `sub` or a user's id.
    #[must_use]
    pub fn new(subject: impl Into<String>) -> Self {
        let facts = Facts {
            subject: subject.into(),
            scopes: Vec::new(),
            claims: Map::new(),
        };
        Self {
            facts: facts.into(),
            client_id: None,
        }
    }

    /// Names the OAuth client through which the person calls, for the audit trail.
    #[must_use]
    pub fn with_client_id(mut self, id: impl Into<Arc<str>>) -> Self {
        self.client_id = Some(id.into());
        self
    }

    /// Sets the scopes that the caller's token grants.
    #[must_use]
    pub fn with_scopes(mut self, scopes: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Arc::make_mut(&mut self.facts).scopes = scopes.into_iter().map(Into::into).collect();
        self
    }

    /// Sets what else is known about the caller, such as the claims of its token.
    #[must_use]
    pub fn with_claims(mut self, claims: Map<String, Value>) -> Self {
        Arc::make_mut(&mut self.facts).claims = claims;
        self
    }

    /// Adds one thing that is known about the caller, such as its `name`.
    #[must_use]
    pub fn with_claim(mut self, name: impl Into<String>, value: impl Into<Value>) -> Self {
        Arc::make_mut(&mut self.facts)
            .claims
            .insert(name.into(), value.into());
        self
    }

    /// The caller's lasting name.
    #[must_use]
    pub fn subject(&self) -> &str {
        &self.facts.subject
    }

    /// The OAuth client through which the person calls.
    #[must_use]
    pub fn client_id(&self) -> Option<&str> {
        self.client_id.as_deref()
    }

    /// The scopes that the caller's token grants.
    pub fn scopes(&self) -> impl Iterator<Item = &str> {
        self.facts.scopes.iter().map(String::as_str)
    }

    /// What else is known about the caller.
    #[must_use]
    pub fn claims(&self) -> &Map<String, Value> {
        &self.facts.claims
    }
}
