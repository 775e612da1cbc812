//! What the buttons of the consent page do.

use std::time::Duration;

use axum::{
    body::Body,
    response::{IntoResponse, Redirect, Response},
};
use http::{HeaderValue, StatusCode, header::ORIGIN, request::Parts};
use throughline::front::Behind;
use tokio::time::{Instant, sleep};

use super::{
    AUTHORIZE, Authority, Bridge,
    attempts::sender,
    authorize::Authorization,
    browser::with_cookies,
    consent::{Form, Question},
    notice::Notice,
    read_body,
    refusal::{KEY_UNCHECKED, Refusal, TOO_MANY},
};
use crate::{
    base::web::Parameters,
    grants::{CODE_SECONDS, Grant, Kind, Refreshes, Ticket},
    identity::{
        Identity,
        key::{Checker, Verdict},
        login::{Answer, Login},
    },
    store::StoreError,
};

/// How long the second of two clicks waits for the client to redeem the code that the first one sent.
const REDEEMING_TIME: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);

const ACCOUNT_CHANGED: &str = "The account in this browser has changed since the page was shown, so nothing was allowed. Check the account, and decide again.";

const KEY_CHANGED: &str = "This form was sent before with another key, so nothing more was allowed. Paste your key again.";

/// One of our own tokens is no key, and must not reach the API.
fn pasted_key<'a>(checker: &Checker, fields: &'a Parameters) -> Option<&'a str> {
    let key = checker.format.key_in(fields.get("key")?);
    key.filter(|key| !key.starts_with(Kind::COMMON_PREFIX))
}

impl Bridge {
    pub(super) async fn take_decision(
        &self,
        head: &Parts,
        body: Body,
        app: &Behind,
    ) -> Result<Response, Response> {
        let fields = Parameters::parse(&read_body(body).await.unwrap_or_default());
        let form = self.own_form(head, &fields).map_err(|cause| {
            let restart = fields
                .get("restart")
                .filter(|path| path.starts_with(&format!("{AUTHORIZE}?")));
            let notice = Notice::new(cause).with_status(StatusCode::FORBIDDEN);
            notice
                .with_restart(restart.map(|path| format!("{}{path}", self.origin)))
                .into_response()
        })?;
        let outcome = match (fields.get("decision"), &self.authority) {
            (Some("allow"), _) => self.allow(&form, &fields, head, app).await,
            (Some("change"), Authority::Provider(renewer)) => {
                // No code exists for the first account's grant, so that may simply expire.
                Ok(self
                    .send_to_provider(&renewer.provider, &form.authorization, true, head)
                    .await)
            }
            _ => self.deny(&form, head).await,
        };
        outcome.map_err(|error| self.show(&form.authorization, Refusal::from(error)))
    }

    /// The form, if it comes from our own page, in the browser that was shown it.
    fn own_form(&self, head: &Parts, fields: &Parameters) -> Result<Form, String> {
        let mut sites = head.headers.get_all("sec-fetch-site").iter();
        let mut origins = head.headers.get_all(ORIGIN).iter();
        // A proxy that adds `Referrer-Policy: no-referrer` makes the origin `null`. The browser's own
        // word that the form is from this origin then counts instead.
        let is_vouched_for = head.headers.contains_key("sec-fetch-site");
        let is_ours =
            |origin: &HeaderValue| *origin == *self.origin || (origin == "null" && is_vouched_for);
        if !sites.all(|site| site == "same-origin") || !origins.all(is_ours) {
            return Err(format!(
                "This form counts only if this browser has opened it at {}, and it came from another address.",
                self.origin
            ));
        }
        let form = fields
            .get("request")
            .and_then(|field| self.open_form(field, head));
        form.ok_or_else(|| {
            "This form has expired, or was not shown in this browser. Signing in needs cookies."
                .into()
        })
    }

    /// A person may have allowed the request, and come back. Deny then ends what they gave.
    async fn deny(&self, form: &Form, head: &Parts) -> Result<Response, StoreError> {
        let mut had_access = false;
        for id in self
            .grants_of(&form.authorization, &head.headers)
            .into_iter()
            .chain([form.grant])
        {
            if let Some(opened) = self.grants.get(id).await? {
                had_access |= !opened.grant.is_pending;
                self.grants.end(id).await?;
            }
        }
        // A client that has had its answer may no longer be listening.
        if had_access {
            let text = "The access that you had given for this request has ended. You can close this page.";
            return Ok(Notice::ending("You denied access", text).into_response());
        }
        let denial = Refusal::new("access_denied", "The request was denied.");
        Ok(self.turn_away(
            &form.authorization,
            denial.with_status(StatusCode::FORBIDDEN),
        ))
    }

    async fn allow(
        &self,
        form: &Form,
        fields: &Parameters,
        head: &Parts,
        app: &Behind,
    ) -> Result<Response, StoreError> {
        let stored = self.grants.get(form.grant).await?;
        if let (Some(opened), Authority::Key(checker)) = (&stored, &self.authority)
            && !matches!(&opened.grant.identity, Identity::Key { key, .. } if pasted_key(checker, fields) == Some(key))
        {
            let question = Question::new(&form.authorization, None).with_news(KEY_CHANGED);
            return Ok(self.ask(question, head, app).await);
        }
        if stored
            .as_ref()
            .is_some_and(|opened| !opened.grant.is_pending)
        {
            return self.answer_again(form, head).await;
        }
        // The tokens of a grant that has ended must not come back to life with its id.
        let has_ended = self
            .grants_of(&form.authorization, &head.headers)
            .contains(&form.grant);
        if has_ended || form.expires <= self.now() {
            return Ok(self.expired(&form.authorization));
        }
        match &self.authority {
            Authority::Login(login) => self.allow_by_login(login, form, head, app).await,
            Authority::Key(checker) => self.allow_by_key(checker, form, fields, head, app).await,
            Authority::Provider(renewer) if form.subject.is_none() => Ok(self
                .send_to_provider(&renewer.provider, &form.authorization, false, head)
                .await),
            Authority::Provider(_) => {
                let expires = self.now() + CODE_SECONDS;
                let confirm = |grant: &mut Grant| {
                    grant.expires = expires;
                    std::mem::take(&mut grant.is_pending)
                };
                match (self.grants.update(form.grant, confirm).await?, stored) {
                    (true, Some(opened)) => {
                        Ok(self.send_first_code(form, &opened.grant, expires, head))
                    }
                    _ => self.answer_again(form, head).await,
                }
            }
        }
    }

    async fn allow_by_login(
        &self,
        login: &Login,
        form: &Form,
        head: &Parts,
        app: &Behind,
    ) -> Result<Response, StoreError> {
        let (answer, cookies) = login.ask(app, head, form.subject.as_deref()).await;
        let response = match answer {
            Answer::SignedIn(named) => match named.account {
                Some(account) if form.subject.as_deref() == Some(named.person.subject()) => {
                    self.grant(form, Identity::Login(account), head).await?
                }
                _ => {
                    let question = Question::new(&form.authorization, Some(&named.person));
                    self.ask(question.with_news(ACCOUNT_CHANGED), head, app)
                        .await
                }
            },
            other => self.not_signed_in(login, &other, &form.authorization),
        };
        Ok(with_cookies(cookies, response))
    }

    async fn allow_by_key(
        &self,
        checker: &Checker,
        form: &Form,
        fields: &Parameters,
        head: &Parts,
        app: &Behind,
    ) -> Result<Response, StoreError> {
        let (status, news) = match pasted_key(checker, fields) {
            None => (
                StatusCode::BAD_REQUEST,
                "That is not a key. Paste the key by itself, on one line.".into(),
            ),
            Some(key) => match checker.judge(key, Some(sender(head)), app).await {
                Verdict::Accepted(person, _) => {
                    let (subject, key) = (person.subject().to_owned(), key.to_owned());
                    return self.grant(form, Identity::Key { subject, key }, head).await;
                }
                Verdict::Refused(cause) => (StatusCode::FORBIDDEN, cause),
                Verdict::TooManyGuesses => (StatusCode::TOO_MANY_REQUESTS, TOO_MANY.into()),
                Verdict::Unknown => (StatusCode::SERVICE_UNAVAILABLE, KEY_UNCHECKED.into()),
            },
        };
        let question = Question::new(&form.authorization, None).with_news(&news);
        Ok((status, self.ask(question, head, app).await).into_response())
    }

    pub(super) fn expired(&self, authorization: &Authorization) -> Response {
        self.show(
            authorization,
            Notice::new("This sign-in has expired.").with_status(StatusCode::FORBIDDEN),
        )
    }

    pub(super) fn new_grant(&self, authorization: &Authorization, identity: Identity) -> Grant {
        let now = self.now();
        Grant {
            client: authorization.client.clone(),
            client_id: None,
            redirect_uri: authorization.redirect_uri.clone(),
            code_challenge: authorization.code_challenge.clone(),
            generation: 0,
            created_at: now,
            rotated_at: now,
            refreshes: Refreshes::default(),
            has_raced: false,
            is_pending: false,
            expires: now + CODE_SECONDS,
            identity,
        }
    }

    async fn grant(
        &self,
        form: &Form,
        identity: Identity,
        head: &Parts,
    ) -> Result<Response, StoreError> {
        let grant = self.new_grant(&form.authorization, identity);
        match self.grants.create(form.grant, &grant).await? {
            true => Ok(self.send_first_code(form, &grant, grant.expires, head)),
            false => self.answer_again(form, head).await,
        }
    }

    fn send_first_code(&self, form: &Form, grant: &Grant, expires: u64, head: &Parts) -> Response {
        tracing::info!(
            subject = grant.identity.subject(),
            redirect_uri = grant.redirect_uri,
            "a person let a client in"
        );
        self.send_code(form, expires, head)
    }

    fn send_code(&self, form: &Form, expires: u64, head: &Parts) -> Response {
        let code = self.tickets.write(
            Kind::Code,
            Ticket {
                grant: form.grant,
                generation: 0,
                expires,
            },
        );
        let address = self.answer_address(&form.authorization, &[("code", &code)]);
        with_cookies(
            [self.remember_allowed(&form.authorization, form.grant, &head.headers)],
            Redirect::to(&address),
        )
    }

    /// For a form that was sent twice. If the browser took the first answer to the client, that has stopped
    /// listening, and redeems its code now. If it does not, the browser dropped that answer.
    async fn answer_again(&self, form: &Form, head: &Parts) -> Result<Response, StoreError> {
        let deadline = Instant::now() + REDEEMING_TIME;
        loop {
            match self.grants.get(form.grant).await? {
                None => return Ok(self.expired(&form.authorization)),
                Some(opened) if opened.grant.generation > 0 => {
                    let notice = Notice::ending(
                        "You allowed access",
                        "The client is connected. You can close this page.",
                    );
                    return Ok(with_cookies(
                        [self.remember_allowed(&form.authorization, form.grant, &head.headers)],
                        notice,
                    ));
                }
                Some(opened) if deadline <= Instant::now() => {
                    return Ok(self.send_code(form, opened.grant.expires, head));
                }
                Some(_) => sleep(POLL).await,
            }
        }
    }
}
