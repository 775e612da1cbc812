//! The browser's visit to the provider, between the two showings of the consent page.

use std::cmp::Reverse;

use axum::{
    extract::Request,
    response::{IntoResponse, Redirect, Response},
};
use http::{Method, StatusCode, header::ALLOW, request::Parts};
use serde::{Deserialize, Serialize};
use throughline::front::Behind;

use super::{
    Authority, Bridge,
    attempts::Act,
    authorize::Authorization,
    browser::with_cookies,
    consent::{FORM_SECONDS, Question},
    html::protect,
    notice::Notice,
    refusal::{PROVIDER_DOWN, Refusal},
};
use crate::{
    base::{
        seal::{decode, digest, encode, random},
        web::Parameters,
    },
    grants::{Grant, GrantId},
    identity::{
        Identity,
        provider::{Attempt, Connection, Failure, Unfinished},
    },
    store::StoreError,
};

/// Each visit has a cookie, which is set only after consent. So a link to the provider is of no use in any
/// browser but the one that consented, even if the provider asks no questions.
const VISIT: &str = "visit-";
const VISIT_SECONDS: u64 = 600;
/// It outlasts the visit, so that a person who comes back too late can try again.
const COOKIE_SECONDS: u64 = 6 * 3600;
/// A browser drops a cookie of more than 4,096 bytes, with its name.
const MOST_COOKIE_BYTES: usize = 4040;
/// Proxies refuse a `Cookie` header of more than 8 KiB, so the oldest visits make room.
const MOST_BYTES_OF_ALL: usize = 5500;

#[derive(Deserialize, Serialize)]
struct Visit {
    authorization: Authorization,
    attempt: Attempt,
    grant: GrantId,
    expires: u64,
}

impl Visit {
    fn cookie_name(&self) -> String {
        format!("{VISIT}{}", encode(&self.grant[..6]))
    }
}

impl Bridge {
    pub(super) async fn send_to_provider(
        &self,
        provider: &Connection,
        authorization: &Authorization,
        wants_other_account: bool,
        head: &Parts,
    ) -> Response {
        let beginning = async {
            // A sender that is past its allowance goes there unchecked.
            if self.attempts.count(Act::ProbeProvider, head) {
                provider.probe().await?;
            }
            provider.begin(wants_other_account).await
        };
        let (url, attempt) = match beginning.await {
            Ok(begun) => begun,
            Err(failure) => return self.provider_failed(authorization, &failure),
        };
        let mut visit = Visit {
            authorization: authorization.clone(),
            attempt,
            grant: random(),
            expires: self.now() + VISIT_SECONDS,
        };
        let seal = |visit: &Visit| {
            Some(encode(self.browser_seal.seal_json(visit, VISIT)))
                .filter(|text| text.len() <= MOST_COOKIE_BYTES)
        };
        let sealed = seal(&visit).or_else(|| {
            visit.authorization.client_id = None;
            seal(&visit)
        });
        let Some(sealed) = sealed else {
            return Notice::new("The request's state is too long.").into_response();
        };
        let mut cookies = vec![self.set_cookie(&visit.cookie_name(), &sealed, COOKIE_SECONDS)];
        let (mut others, mut bytes) = (self.visits(head), sealed.len());
        others.sort_by_key(|(other, _)| Reverse(other.expires));
        for (other, size) in others {
            bytes += size;
            cookies.extend(
                (bytes > MOST_BYTES_OF_ALL).then(|| self.set_cookie(&other.cookie_name(), "", 0)),
            );
        }
        with_cookies(cookies, Redirect::to(url.as_str()))
    }

    /// Each with the size of its cookie.
    fn visits(&self, head: &Parts) -> Vec<(Visit, usize)> {
        let open = |text: &String| {
            Some((
                self.browser_seal.open_json(&decode(text)?, VISIT)?,
                text.len(),
            ))
        };
        self.cookies(&head.headers, VISIT)
            .iter()
            .filter_map(open)
            .collect()
    }

    pub(super) async fn callback(&self, request: Request, app: &Behind) -> Response {
        let (head, _) = request.into_parts();
        let answer = Parameters::parse(head.uri.query().unwrap_or_default().as_bytes());
        let state = answer.get("state").map(digest);
        let mut visits = self.visits(&head).into_iter().map(|(visit, _)| visit);
        let visit = visits.find(|visit| state == Some(digest(&visit.attempt.state)));
        protect(match (&self.authority, visit) {
            _ if head.method != Method::GET => (StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET")]).into_response(),
            (Authority::Provider(renewer), Some(visit)) => {
                let outcome = self.come_back(&renewer.provider, &visit, &answer, &head, app).await;
                outcome.unwrap_or_else(|error| self.show(&visit.authorization, Refusal::from(error)))
            }
            _ => Notice::new("This sign-in has expired, or was not started in this browser. Close this page, and connect again from your client.").into_response(),
        })
    }

    /// Keeps what the provider says in a grant that has no code yet, and shows the person whom it names.
    /// A page that is loaded again finds that grant.
    async fn come_back(
        &self,
        provider: &Connection,
        visit: &Visit,
        answer: &Parameters,
        head: &Parts,
        app: &Behind,
    ) -> Result<Response, StoreError> {
        let authorization = &visit.authorization;
        let person = match self.grants.get(visit.grant).await? {
            Some(opened) => opened.principal.clone(),
            None if visit.expires <= self.now()
                || self
                    .grants_of(authorization, &head.headers)
                    .contains(&visit.grant) =>
            {
                return Ok(self.expired(authorization));
            }
            None => {
                let finishing = provider.finish(&visit.attempt, answer);
                let session = match self
                    .attempts
                    .unless_spent(Act::AskProvider, head, finishing)
                    .await
                {
                    Some(Ok(session)) => session,
                    Some(Err(Unfinished::Cancelled(cause))) => {
                        return Ok(self.cancelled(authorization, &cause));
                    }
                    Some(Err(Unfinished::Failed(failure))) => {
                        return Ok(self.provider_failed(authorization, &failure));
                    }
                    None => return Ok(self.show(authorization, Refusal::too_many())),
                };
                let grant = self.new_grant(authorization, Identity::Provider(session));
                let grant = Grant {
                    is_pending: true,
                    expires: self.now() + FORM_SECONDS,
                    ..grant
                };
                if !self.grants.create(visit.grant, &grant).await? {
                    return Ok(self.expired(authorization));
                }
                grant.identity.principal()
            }
        };
        let question = Question {
            grant: visit.grant,
            ..Question::new(authorization, Some(&person))
        };
        Ok(self.ask(question, head, app).await)
    }

    fn cancelled(&self, authorization: &Authorization, cause: &str) -> Response {
        tracing::info!("a sign-in was cancelled: {cause}");
        let text = "The sign-in was cancelled, or the account may not use this service.";
        self.refuse(authorization, &Refusal::new("access_denied", text))
    }

    fn provider_failed(&self, authorization: &Authorization, failure: &Failure) -> Response {
        tracing::warn!("a sign-in at the provider failed: {}", failure.cause());
        let refusal = match failure {
            Failure::Refused(_) => Refusal::new(
                "invalid_request",
                "This sign-in has expired at the provider, or was already used.",
            ),
            Failure::Down(_) => Refusal::unavailable(PROVIDER_DOWN),
            Failure::Faulty(_) => Refusal::new(
                "server_error",
                "The sign-in provider's answer cannot be used. The server's log has the cause.",
            )
            .with_status(StatusCode::BAD_GATEWAY),
        };
        self.show(authorization, refusal)
    }
}
