//! The authorization code grant and the refresh grant, at the provider.

use std::time::Duration;

use http::{Request, StatusCode, header::AUTHORIZATION};
use serde::{Deserialize, Serialize};
use throughline_base::{
    claims::Claims,
    client::Bounds,
    is_trouble,
    oauth::{Tokens, quoted},
};
use url::Url;

use super::{
    Connection, Failure, Session,
    claims::{self, Expected},
    discovery::{BOUNDS, Endpoints},
};
use crate::base::{
    seal::{digest, random_secret},
    web::Parameters,
};

/// The provider may have spent the refresh token, so giving up on its answer can sign the person out.
const REFRESH_BOUNDS: Bounds = Bounds {
    time: Duration::from_secs(25),
    ..BOUNDS
};

/// The secrets of one visit to the provider.
#[derive(Clone, Deserialize, Serialize)]
pub(crate) struct Attempt {
    pub(crate) state: String,
    verifier: String,
    nonce: Option<String>,
}

/// Why a visit to the provider gave no identity.
pub(crate) enum Unfinished {
    /// The person said no there, or may not use this application. The text is for the log.
    Cancelled(String),
    Failed(Failure),
}

impl From<Failure> for Unfinished {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl Connection {
    /// Where to send the browser, and what to remember until it comes back.
    pub(crate) async fn begin(&self, wants_other_account: bool) -> Result<(Url, Attempt), Failure> {
        let endpoints = self.endpoints().await?;
        let attempt = Attempt {
            state: random_secret(),
            verifier: random_secret(),
            nonce: self.asks_for_id_token(endpoints).then(random_secret),
        };
        let (challenge, scopes) = (digest(&attempt.verifier), self.asked_scopes().join(" "));
        let own = [
            ("response_type", "code"),
            ("client_id", &self.provider.client_id),
            ("redirect_uri", self.callback.as_str()),
            ("state", &attempt.state),
            ("code_challenge", &challenge),
            ("code_challenge_method", "S256"),
            ("scope", &scopes),
            ("nonce", attempt.nonce.as_deref().unwrap_or_default()),
        ];
        let mut further = self.provider.authorize_params.clone();
        if wants_other_account {
            // Google gives a refresh token only with the operator's `prompt=consent`, so that stays.
            match further.iter_mut().find(|(name, _)| name == "prompt") {
                Some((_, given)) if given.contains("login") || given.contains("select_account") => {
                }
                Some((_, given)) => *given = format!("{} {given}", endpoints.prompt_for_account),
                None => further.push(("prompt".into(), endpoints.prompt_for_account.into())),
            }
        }
        let mut url = endpoints.authorize.clone();
        url.query_pairs_mut()
            .extend_pairs(own.into_iter().filter(|(_, value)| !value.is_empty()))
            .extend_pairs(further);
        Ok((url, attempt))
    }

    /// Takes what the browser brought back. The caller has compared its `state`.
    pub(crate) async fn finish(
        &self,
        attempt: &Attempt,
        answer: &Parameters,
    ) -> Result<Session, Unfinished> {
        let endpoints = self.endpoints().await?;
        let names_issuer = endpoints.names_itself || answer.all("iss").next().is_some();
        if names_issuer
            && endpoints.issuer.is_some()
            && answer.get("iss") != endpoints.issuer.as_deref()
        {
            return Err(Failure::Faulty("the browser came back from another issuer".into()).into());
        }
        let fields = [
            ("grant_type", "authorization_code"),
            ("code", code_in(answer)?),
            ("redirect_uri", self.callback.as_str()),
            ("code_verifier", &attempt.verifier),
        ];
        let tokens = endpoints
            .token
            .request(&fields, &self.fetcher, BOUNDS)
            .await;
        let tokens = tokens.map_err(|refusal| match refusal.failure {
            // For a code, any other refusal says that the settings are wrong.
            Failure::Refused(cause)
                if !matches!(
                    refusal.code.as_deref(),
                    Some("invalid_grant" | "bad_verification_code")
                ) =>
            {
                Failure::Faulty(cause)
            }
            failure => failure,
        })?;
        if attempt.nonce.is_some() && tokens.id_token.is_none() {
            return Err(Failure::Faulty("it gave no ID token".into()).into());
        }

        let mut session = Session::asking_for(self.scopes());
        self.take(&mut session, tokens, endpoints, attempt.nonce.as_deref())?;
        self.read_userinfo(&mut session, endpoints, true)
            .await
            .map_err(|failure| match failure {
                Failure::Refused(cause) => Failure::Faulty(cause),
                failure => failure,
            })?;
        if session.subject.is_empty() {
            session.subject = format!("unnamed-{}", random_secret());
            session.is_unnamed = true;
        }
        session.confirm((self.clock)(), true);
        Ok(session)
    }

    /// Asks whether the person may still enter, and gets a new token. Save `session` after a failure
    /// too, since its refresh token may already have been replaced.
    pub(crate) async fn renew(&self, session: &mut Session) -> Result<(), Failure> {
        let (now, before) = ((self.clock)(), session.clone());
        if session.refresh_token.is_none()
            && (session.access_token_expires).is_some_and(|expires| expires <= now)
        {
            return Err(Failure::Refused(
                "its token expired, and it gave no refresh token".into(),
            ));
        }
        let endpoints = self.endpoints().await?;
        let mut has_new_id_token = false;
        if let Some(refresh_token) = &before.refresh_token {
            let tokens = self.refresh(refresh_token, endpoints).await?;
            has_new_id_token = tokens.id_token.is_some();
            self.take(session, tokens, endpoints, None)?;
        }
        // A token that the endpoint never accepted proves nothing by being refused again.
        let may_be_refused = before.refresh_token.is_some() || session.userinfo_claims.is_empty();
        self.read_userinfo(session, endpoints, may_be_refused)
            .await?;
        if !has_new_id_token {
            session.forget_old_claims(now);
        }
        session.compare_claims(&before, has_new_id_token);
        session.confirm((self.clock)(), has_new_id_token);
        Ok(())
    }

    /// Entra ID needs the scopes again, to know which API the token is for. Other providers refuse them, as
    /// they must if the person granted fewer, and are asked once more without.
    async fn refresh(&self, token: &str, endpoints: &Endpoints) -> Result<Tokens, Failure> {
        let scopes = self.asked_scopes().join(" ");
        let fields = [
            ("grant_type", "refresh_token"),
            ("refresh_token", token),
            ("scope", &scopes),
        ];
        let ask = |count| {
            endpoints
                .token
                .request(&fields[..count], &self.fetcher, REFRESH_BOUNDS)
        };
        let outcome = match self.scopes() {
            [] => ask(2).await,
            _ => match ask(3).await {
                Err(refusal) if refusal.is(&["invalid_scope", "invalid_request"]) => ask(2).await,
                outcome => outcome,
            },
        };
        outcome.map_err(|refusal| refusal.failure)
    }

    fn take(
        &self,
        session: &mut Session,
        tokens: Tokens,
        endpoints: &Endpoints,
        nonce: Option<&str>,
    ) -> Result<(), Failure> {
        let now = (self.clock)();
        session.refresh_token = tokens.refresh_token.or(session.refresh_token.take());
        session.access_token = tokens.access_token;
        session.access_token_expires = tokens
            .expires_in
            .map(|seconds| now.saturating_add(seconds as u64));
        if let Some(scopes) = tokens.scopes {
            session.scopes = scopes;
        }
        if let Some(token) = &tokens.id_token {
            let expected = Expected {
                issuer: endpoints.issuer.as_deref(),
                client_id: &self.provider.client_id,
                nonce,
                now,
            };
            let claims = claims::of_id_token(token, &expected)?;
            name_subject(session, &claims)?;
            (session.id_token_claims, session.id_token_at) = (claims, now);
        }
        session.access_token_claims =
            claims::of_access_token(&session.access_token, &session.id_token_claims);
        Ok(())
    }

    /// Entra ID and others refuse a token here if it is for another API. If `may_be_refused`, an ID token
    /// is then enough.
    async fn read_userinfo(
        &self,
        session: &mut Session,
        endpoints: &Endpoints,
        may_be_refused: bool,
    ) -> Result<(), Failure> {
        let Some(url) = &endpoints.userinfo else {
            return Ok(());
        };
        let request =
            Request::get("/").header(AUTHORIZATION, format!("Bearer {}", session.access_token));
        let request = request
            .body(Default::default())
            .map_err(|error| Failure::Faulty(error.to_string()))?;
        let response = self
            .fetcher
            .send(url, request, BOUNDS)
            .await
            .map_err(Failure::Down)?;
        let status = response.status();
        let answered = || format!("{url} answered {status}");
        session.userinfo_claims = match status {
            StatusCode::OK => {
                let claims = serde_json::from_slice(response.body());
                let claims =
                    claims.map_err(|_| Failure::Faulty(format!("{url} gave no JSON object")))?;
                name_subject(session, &claims)?;
                claims
            }
            _ if is_trouble(status, response.headers()) => return Err(Failure::Down(answered())),
            _ if !status.is_client_error() => return Err(Failure::Faulty(answered())),
            _ if may_be_refused && !session.id_token_claims.is_empty() => Claims::new(),
            // Such a page comes from a proxy that has lost its way to the provider.
            StatusCode::NOT_FOUND if !response.body().trim_ascii_start().starts_with(b"{") => {
                return Err(Failure::Faulty(answered()));
            }
            _ => return Err(Failure::Refused(answered())),
        };
        Ok(())
    }
}

fn code_in(answer: &Parameters) -> Result<&str, Unfinished> {
    let error = match (answer.get("error"), answer.get("code")) {
        (None, Some(code)) => return Ok(code),
        (error, _) => error.unwrap_or("no code"),
    };
    let description = answer
        .get("error_description")
        .map(|text| format!(", {}", quoted(text)));
    let cause = format!(
        "the browser came back with {}{}",
        quoted(error),
        description.unwrap_or_default()
    );
    Err(match error {
        "server_error" | "temporarily_unavailable" => Failure::Down(cause).into(),
        // Providers also have words of their own, such as `user_cancelled_login` and `user_denied`.
        _ if ["denied", "cancel", "consent_required"]
            .iter()
            .any(|word| error.contains(word)) =>
        {
            Unfinished::Cancelled(cause)
        }
        _ => Failure::Faulty(cause).into(),
    })
}

/// The first subject that the provider names is the session's, and every later one must be the same.
fn name_subject(session: &mut Session, claims: &Claims) -> Result<(), Failure> {
    let subject = claims::subject(claims);
    let subject = subject.ok_or_else(|| {
        Failure::Faulty("its user has none of `sub`, `id`, `account_id` and `user_id`".into())
    })?;
    if !session.subject.is_empty() && session.subject != subject {
        return Err(Failure::Refused("it named two different subjects".into()));
    }
    session.subject = subject;
    Ok(())
}
