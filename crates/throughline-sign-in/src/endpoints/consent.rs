//! Shows the consent page. It is shown for every request, whatever the person has allowed before.

use axum::response::{Html, IntoResponse, Redirect, Response};
use http::{StatusCode, request::Parts};
use serde::{Deserialize, Serialize};
use throughline::{Principal, front::Behind};

use super::{
    AUTHORIZE, Authority, Bridge, Consent,
    authorize::Authorization,
    browser::with_cookies,
    html::{escape, link},
    notice::Notice,
    refusal::Refusal,
};
use crate::{
    base::seal::{decode, encode, random},
    clients::redirect,
    grants::GrantId,
    identity::{
        account_name,
        login::{Answer, Login},
    },
};

pub(super) const FORM_SECONDS: u64 = 600;

const ALREADY_ALLOWED: &str = "You have already allowed this request. Deny takes that access away.";

/// The form's hidden field.
#[derive(Deserialize, Serialize)]
pub(super) struct Form {
    pub(super) authorization: Authorization,
    /// The grant that Allow makes. So a form that is sent twice makes only one.
    pub(super) grant: GrantId,
    /// The person whom the page names.
    pub(super) subject: Option<String>,
    pub(super) expires: u64,
}

/// What one showing of the page is about.
pub(super) struct Question<'a> {
    pub(super) authorization: &'a Authorization,
    pub(super) grant: GrantId,
    pub(super) person: Option<&'a Principal>,
    pub(super) news: Option<&'a str>,
}

impl<'a> Question<'a> {
    pub(super) fn new(authorization: &'a Authorization, person: Option<&'a Principal>) -> Self {
        Self {
            authorization,
            grant: random(),
            person,
            news: None,
        }
    }

    pub(super) fn with_news(self, news: &'a str) -> Self {
        Self {
            news: Some(news),
            ..self
        }
    }
}

fn form_context(browser: &str) -> String {
    format!("form {browser}")
}

impl Bridge {
    pub(super) async fn ask_for_consent(
        &self,
        head: &Parts,
        app: &Behind,
    ) -> Result<Response, Response> {
        let authorization = self.check(head).await?;
        let Authority::Login(login) = &self.authority else {
            return Ok(self
                .ask(Question::new(&authorization, None), head, app)
                .await);
        };
        let (answer, cookies) = login.ask(app, head, None).await;
        let response = match answer {
            Answer::SignedIn(named) => {
                self.ask(
                    Question::new(&authorization, Some(&named.person)),
                    head,
                    app,
                )
                .await
            }
            other => self.not_signed_in(login, &other, &authorization),
        };
        Ok(with_cookies(cookies, response))
    }

    pub(super) async fn ask(
        &self,
        mut question: Question<'_>,
        head: &Parts,
        app: &Behind,
    ) -> Response {
        let authorization = question.authorization;
        if question.news.is_none() {
            for id in self.grants_of(authorization, &head.headers) {
                if let Ok(Some(_)) = self.grants.get(id).await {
                    question.news = Some(ALREADY_ALLOWED);
                }
            }
        }
        let form = Form {
            authorization: authorization.clone(),
            grant: question.grant,
            subject: question.person.map(|person| person.subject().to_owned()),
            expires: self.now() + FORM_SECONDS,
        };
        let (browser, cookie) = self.browser_value(&head.headers);
        let field = encode(self.browser_seal.seal_json(&form, &form_context(&browser)));
        let page = (self.consent_page)(&self.describe(&question, &field, app));
        with_cookies([cookie], Html(page))
    }

    /// The form, if it was shown in this browser. It may have expired.
    pub(super) fn open_form(&self, field: &str, head: &Parts) -> Option<Form> {
        let (sealed, values) = (decode(field)?, self.browser_values(&head.headers));
        values
            .iter()
            .find_map(|browser| self.browser_seal.open_json(&sealed, &form_context(browser)))
    }

    fn describe(&self, question: &Question<'_>, field: &str, app: &Behind) -> Consent {
        let authorization = question.authorization;
        let restart = self.restart_path(authorization).unwrap_or_default();
        let (provider, change_account) = match &self.authority {
            Authority::Login(login) => (None, link("Use another account", &login.page_for(&restart))),
            Authority::Provider(renewer) => (Some(&renewer.provider), r#"<button form="consent" name="decision" value="change">Use another account</button>"#.into()),
            Authority::Key(_) => (None, String::new()),
        };
        let server_host = self.origin.rsplit('/').next().unwrap_or_default();
        let redirect = redirect::parse(&authorization.redirect_uri);
        Consent {
            client_name: escape(&authorization.client_name),
            client_host: authorization.client_host.as_deref().map(escape),
            redirect_host: escape(&authorization.redirect_host()),
            redirect_uri: escape(redirect.as_ref().map_or("", url::Url::as_str)),
            is_loopback: authorization.is_loopback(),
            form: self.form(question.news, field, &restart),
            server_host: escape(server_host),
            service: escape(app.service_name().as_deref().unwrap_or(server_host)),
            account: question.person.map(|person| escape(&account_name(person))),
            change_account: question.person.map(|_| change_account),
            provider_host: provider
                .and_then(|provider| provider.host())
                .as_deref()
                .map(escape),
            provider_scopes: provider
                .map(|provider| escape(&provider.asked_scopes().join(", ")))
                .filter(|scopes| !scopes.is_empty()),
        }
    }

    /// `restart` is not sealed, since it is needed when the rest does not open.
    fn form(&self, news: Option<&str>, field: &str, restart: &str) -> String {
        let news = news.map(|text| format!("<p role=\"alert\">{}</p>\n", escape(text)));
        let deny = r#"<button name="decision" value="deny" formnovalidate>Deny</button>"#;
        let allow = r#"<button name="decision" value="allow">Allow</button>"#;
        let controls = match &self.authority {
            Authority::Key(checker) => {
                let help = checker.format.help_url.as_ref().map(|url| {
                    format!(
                        r#"<a href="{}" target="_blank" rel="noreferrer">Get a key</a>. "#,
                        escape(url.as_str())
                    )
                });
                // Enter in a field presses the first button.
                format!(
                    r#"<label>Your personal key <input type="password" name="key" autocomplete="off" required></label>
<p class="note">{}This server keeps the key, and the client never sees it.</p>
{allow}
{deny}"#,
                    help.unwrap_or_default()
                )
            }
            Authority::Login(_) | Authority::Provider(_) => format!("{deny}\n{allow}"),
        };
        format!(
            r#"<form id="consent" method="post" action="{AUTHORIZE}">
<input type="hidden" name="request" value="{field}">
<input type="hidden" name="restart" value="{}">
{}{controls}
</form>"#,
            escape(restart),
            news.unwrap_or_default()
        )
    }

    pub(super) fn not_signed_in(
        &self,
        login: &Login,
        answer: &Answer,
        authorization: &Authorization,
    ) -> Response {
        let page = login.page_for(&self.restart_path(authorization).unwrap_or_default());
        match answer {
            Answer::SignedIn(_) | Answer::SignedOut => Redirect::to(&page).into_response(),
            // The login page would send a person who is signed in straight back here, without end.
            Answer::Forbidden => {
                Notice::new("The application does not let this account connect a client.")
                    .with_status(StatusCode::FORBIDDEN)
                    .with_link("Go to the login page", page)
                    .into_response()
            }
            Answer::Busy | Answer::Failed(_) => {
                self.show(authorization, Refusal::of_unclear(answer))
            }
        }
    }
}
