//! The MCP endpoint, where a bridge token or a personal key is exchanged for who the person is and what proves it.

use axum::{
    extract::Request,
    response::{IntoResponse, Response},
};
use http::{
    HeaderMap, HeaderValue, StatusCode,
    header::{
        ACCESS_CONTROL_ALLOW_ORIGIN, ACCESS_CONTROL_EXPOSE_HEADERS, CONTENT_LENGTH, COOKIE,
        SET_COOKIE, WWW_AUTHENTICATE,
    },
    request::Parts,
};
use throughline::front::{Behind, Delegated};
use throughline_base::token::{self, Presented};

use super::{
    Authority, Bridge, SCOPE,
    attempts::sender,
    read_body,
    refusal::Refusal,
    standing::{Standing, standing_of},
};
use crate::{
    grants::{GrantId, Kind},
    identity::key::{Checker, Verdict},
};

const BAD_TOKEN: &str = "The token is wrong, expired or revoked. Refresh it, or sign in again.";

/// With these, the client gets the gate's own answer.
const GATE_REFUSALS: [StatusCode; 3] = [
    StatusCode::UNAUTHORIZED,
    StatusCode::FORBIDDEN,
    StatusCode::TOO_MANY_REQUESTS,
];

/// What a request offers as proof of its caller.
enum Proof<'a> {
    Grant(GrantId),
    Key(&'a Checker, String),
    /// A credential that only the application's gate can judge.
    Foreign,
    Nothing,
    Invalid,
}

impl Bridge {
    pub(super) async fn call(&self, mut request: Request, app: &Behind) -> Response {
        let is_login = matches!(self.authority, Authority::Login(_));
        let proof = self.proof(request.headers());
        // The application's gate judges its own credentials, as it would with no bridge.
        if is_login && matches!(proof, Proof::Nothing | Proof::Foreign) {
            if !self.takes_cookies {
                request.headers_mut().remove(COOKIE);
            }
            return app.call(request).await;
        }
        self.remove_credentials(request.headers_mut());
        if let Proof::Nothing = proof {
            return app.call(request).await;
        }
        let (head, body) = request.into_parts();
        let Standing { person, credential } = match self.admit(&proof, &head, app).await {
            Ok(standing) => standing,
            Err(refusal) => return refusal,
        };
        let mut request = Request::from_parts(head, body);
        credential
            .iter()
            .for_each(|credential| credential.attach(&mut request));
        request.extensions_mut().insert(person);
        let response = app.call(request).await;

        // If the credential turns out to be dead, the client must get a challenge, and not the API's words.
        if !is_login && credential.as_ref().is_some_and(Delegated::was_refused) {
            let (blank, ()) = Request::new(()).into_parts();
            if let Err(refusal) = Box::pin(self.admit(&proof, &blank, app)).await
                && refusal.status() == StatusCode::UNAUTHORIZED
            {
                return refusal;
            }
        }
        match (&proof, &credential) {
            // A refresh would only bring the same credential back, so the client must sign in again.
            (Proof::Grant(id), _) if is_login && response.status() == StatusCode::UNAUTHORIZED => {
                match Box::pin(self.grants.end(*id)).await {
                    Ok(()) => self.challenge(BAD_TOKEN),
                    Err(error) => readable_by_pages(Refusal::from(error).into_response()),
                }
            }
            (_, Some(credential)) if GATE_REFUSALS.contains(&response.status()) => {
                Box::pin(without_credential(response, credential)).await
            }
            _ => response,
        }
    }

    fn proof(&self, headers: &HeaderMap) -> Proof<'_> {
        let presented = token::presented(headers);
        match (presented, &self.authority) {
            (Presented::Several, _) => Proof::Invalid,
            (Presented::Bearer(token), _) if token.starts_with(Kind::COMMON_PREFIX) => {
                let ticket = self
                    .tickets
                    .read_access(token)
                    .filter(|ticket| self.now() < ticket.expires);
                ticket.map_or(Proof::Invalid, |ticket| Proof::Grant(ticket.grant))
            }
            (_, Authority::Key(checker)) => {
                let mut values = headers.get_all(&checker.format.header).iter();
                let text = match (values.next(), values.next(), presented) {
                    (Some(value), None, _) => value.to_str().ok(),
                    // Many clients can send nothing but a Bearer token.
                    (None, _, Presented::Bearer(token)) => Some(token),
                    (None, _, Presented::Nothing) => return Proof::Nothing,
                    _ => None,
                };
                // The API must never see a token of ours.
                let key = text
                    .and_then(|text| checker.format.key_in(text))
                    .filter(|key| !key.starts_with(Kind::COMMON_PREFIX));
                key.map_or(Proof::Invalid, |key| Proof::Key(checker, key.to_owned()))
            }
            (Presented::Nothing, _) => Proof::Nothing,
            _ => Proof::Foreign,
        }
    }

    async fn admit(
        &self,
        proof: &Proof<'_>,
        call: &Parts,
        app: &Behind,
    ) -> Result<Standing, Response> {
        let found = match proof {
            Proof::Grant(id) => self.standing(*id, call, app).await,
            Proof::Key(checker, key) => match checker.judge(key, Some(sender(call)), app).await {
                Verdict::Refused(cause) => return Err(self.challenge(&cause)),
                verdict => standing_of(verdict),
            },
            Proof::Foreign | Proof::Nothing | Proof::Invalid => Ok(None),
        };
        let found = found.map_err(|refusal| readable_by_pages(refusal.into_response()))?;
        found.ok_or_else(|| self.challenge(BAD_TOKEN))
    }

    /// A client cannot add a credential of its own to the person's.
    fn remove_credentials(&self, headers: &mut HeaderMap) {
        for name in &self.credentials {
            headers.remove(name);
        }
    }

    fn challenge(&self, text: &str) -> Response {
        let challenge = format!(
            r#"Bearer error="invalid_token", resource_metadata="{}/.well-known/oauth-protected-resource{}", scope="{SCOPE}""#,
            self.origin, self.path
        );
        readable_by_pages(
            (
                StatusCode::UNAUTHORIZED,
                [(WWW_AUTHENTICATE, challenge)],
                text.to_owned(),
            )
                .into_response(),
        )
    }
}

/// A refusal may quote the credential, and a session layer may renew its cookie on any answer.
async fn without_credential(refusal: Response, credential: &Delegated) -> Response {
    let (mut head, body) = refusal.into_parts();
    // A body that cannot be searched is left out.
    let body = read_body(body).await.unwrap_or_default();
    let mut text = String::from_utf8(body.into()).unwrap_or_default();
    for name in [SET_COOKIE, CONTENT_LENGTH] {
        head.headers.remove(name);
    }
    credential.hide_in(&mut head.headers, &mut text);
    Response::from_parts(head, text.into())
}

/// A client in a web page must be able to read the refusal, which holds nothing private. The endpoint
/// has already judged the page's origin, in the preflight.
fn readable_by_pages(mut response: Response) -> Response {
    let headers = response.headers_mut();
    headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, HeaderValue::from_static("*"));
    headers.insert(
        ACCESS_CONTROL_EXPOSE_HEADERS,
        HeaderValue::from_static("www-authenticate"),
    );
    response
}
