//! An authorization request: whether it is valid, and how its client is answered.

use axum::{
    extract::Request,
    response::{IntoResponse, Redirect, Response},
};
use http::{
    Method, StatusCode,
    header::{ALLOW, HOST},
    request::Parts,
    uri::Authority,
};
use serde::{Deserialize, Serialize};
use throughline::front::Behind;
use url::Url;

use super::{AUTHORIZE, Bridge, attempts::Act, html::protect, notice::Notice, refusal::Refusal};
use crate::{
    base::{
        seal::{decode, digest},
        text::printable,
        web::{Parameters, is_loopback},
    },
    clients::{Client, UNNAMED, document_url, redirect},
};

const MOST_QUERY_BYTES: usize = 8 << 10;
/// It must fit in a cookie, with the rest of [`Authorization`].
const MOST_STATE_BYTES: usize = 2000;

/// A valid request: what is needed to answer it, and what the person is told about it.
#[derive(Clone, Deserialize, Serialize)]
pub(super) struct Authorization {
    /// The digest of the client's id.
    pub(super) client: String,
    /// It is left out where it does not fit in a cookie.
    pub(super) client_id: Option<String>,
    pub(super) client_name: String,
    /// The host of the client's metadata document.
    pub(super) client_host: Option<String>,
    pub(super) redirect_uri: String,
    state: Option<String>,
    pub(super) code_challenge: String,
}

impl Authorization {
    /// Tells it from the other requests that a browser has seen.
    pub(super) fn fingerprint(&self) -> String {
        let state = self.state.as_deref().unwrap_or_default();
        digest(&[&*self.client, &self.code_challenge, state].join(" "))[..12].to_owned()
    }

    /// A host is in ASCII here, so a look-alike name shows as the `xn--` that it is.
    pub(super) fn redirect_host(&self) -> String {
        let url = redirect::parse(&self.redirect_uri);
        url.as_ref()
            .and_then(Url::host_str)
            .unwrap_or_default()
            .to_owned()
    }

    pub(super) fn is_loopback(&self) -> bool {
        redirect::parse(&self.redirect_uri)
            .as_ref()
            .is_some_and(is_loopback)
    }
}

impl Bridge {
    pub(super) async fn authorize(&self, request: Request, app: &Behind) -> Response {
        let (head, body) = request.into_parts();
        let (Ok(response) | Err(response)) = match head.method {
            Method::GET if self.is_at_another_loopback_name(&head) => {
                let query = head.uri.query().unwrap_or_default();
                Err(Redirect::to(&format!("{}{AUTHORIZE}?{query}", self.origin)).into_response())
            }
            Method::GET => self.ask_for_consent(&head, app).await,
            Method::POST => self.take_decision(&head, body, app).await,
            _ => Err((StatusCode::METHOD_NOT_ALLOWED, [(ALLOW, "GET, POST")]).into_response()),
        };
        protect(response)
    }

    /// A browser keeps the cookies of `localhost` and `127.0.0.1` apart. Any other `Host` may be a proxy's
    /// doing, and a redirect would then never end.
    fn is_at_another_loopback_name(&self, head: &Parts) -> bool {
        let asked = head
            .headers
            .get(HOST)
            .and_then(|host| Authority::try_from(host.as_bytes()).ok());
        let own = Url::parse(&self.origin)
            .ok()
            .filter(|own| is_loopback(own) && own.scheme() == "http");
        asked.zip(own).is_some_and(|(asked, own)| {
            throughline_base::url::is_loopback(asked.host())
                && own
                    .host_str()
                    .is_some_and(|host| !host.eq_ignore_ascii_case(asked.host()))
                && own.port() == asked.port_u16()
        })
    }

    pub(super) async fn check(&self, browser: &Parts) -> Result<Authorization, Response> {
        let query = browser.uri.query().unwrap_or_default();
        let parameters = Parameters::parse(query.as_bytes());
        let checked = if query.len() > MOST_QUERY_BYTES {
            Err(Notice::new("The client's request is too long."))
        } else {
            self.check_client(&parameters, browser).await
        };
        let authorization = checked.map_err(IntoResponse::into_response)?;
        match self.check_rest(&parameters) {
            Ok(()) => Ok(authorization),
            Err(refusal) => Err(self.turn_away(&authorization, refusal)),
        }
    }

    /// The path and the query at which the same request begins again.
    pub(super) fn restart_path(&self, authorization: &Authorization) -> Option<String> {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.append_pair("response_type", "code");
        query.append_pair("client_id", authorization.client_id.as_ref()?);
        query.append_pair("redirect_uri", &authorization.redirect_uri);
        query.extend_pairs(authorization.state.iter().map(|state| ("state", state)));
        query.append_pair("code_challenge", &authorization.code_challenge);
        query.append_pair("code_challenge_method", "S256");
        query.append_pair("resource", &self.resource);
        Some(format!("{AUTHORIZE}?{}", query.finish()))
    }

    /// Refuses a client that the person has not allowed. Anyone can register any address, so a redirect would
    /// let this server lend its name to a phishing link (RFC 9700, section 4.11.2). Loopback leads to no site.
    pub(super) fn turn_away(&self, authorization: &Authorization, refusal: Refusal) -> Response {
        if authorization.is_loopback() {
            self.refuse(authorization, &refusal)
        } else {
            self.with_way_back(authorization, refusal.into())
                .into_response()
        }
    }

    /// Until this has passed, there is no address that may be told anything.
    async fn check_client(
        &self,
        parameters: &Parameters,
        browser: &Parts,
    ) -> Result<Authorization, Notice> {
        let id = parameters.get("client_id");
        let id = id.ok_or_else(|| Notice::new("The request must have one client_id."))?;
        let document = document_url(id);
        let client = match &document {
            Some(url) => self.described_client(url, browser).await?,
            None => self.registry.find(id).ok_or_else(|| {
                Notice::new("This client is not known here. Remove the server from the client, and add it again.")
            })?,
        };
        let registered = &client.redirect_uris;
        let asked = match (parameters.all("redirect_uri").count(), &registered[..]) {
            (0, [only]) => Some(only.as_str()),
            _ => parameters.get("redirect_uri"),
        };
        let redirect_uri = asked
            .filter(|asked| registered.iter().any(|own| redirect::matches(own, asked)))
            .filter(|asked| redirect::parse(asked).is_some())
            .ok_or_else(|| {
                Notice::new("The request's redirect_uri is not one that the client has registered. Only https and loopback addresses can be registered.")
            })?;
        let state = parameters.get("state");
        if state.is_some_and(|state| state.len() > MOST_STATE_BYTES) {
            return Err(Notice::new(
                "The request's state is longer than 2,000 bytes.",
            ));
        }
        Ok(Authorization {
            client: digest(id),
            client_id: Some(id.to_owned()),
            client_name: printable(&client.name).unwrap_or_else(|| UNNAMED.into()),
            client_host: document.and_then(|url| url.host_str().map(str::to_owned)),
            redirect_uri: redirect_uri.to_owned(),
            state: state.map(str::to_owned),
            code_challenge: parameters
                .get("code_challenge")
                .unwrap_or_default()
                .to_owned(),
        })
    }

    async fn described_client(&self, url: &Url, browser: &Parts) -> Result<Client, Notice> {
        let documents = self.documents.as_ref();
        let documents = documents
            .ok_or_else(|| Notice::new("This server takes only clients that have registered."))?;
        if let Some(client) = documents.cached(url, self.now()) {
            return Ok(client);
        }
        let fetching = documents.fetch(url, self.now());
        let fetched = self
            .attempts
            .unless_spent(Act::FetchDocument, browser, fetching)
            .await;
        fetched.ok_or_else(Refusal::too_many)?.map_err(Notice::new)
    }

    fn check_rest(&self, parameters: &Parameters) -> Result<(), Refusal> {
        let invalid = |description: &'static str| Err(Refusal::new("invalid_request", description));
        let single = [
            "response_type",
            "response_mode",
            "state",
            "scope",
            "code_challenge",
            "code_challenge_method",
        ];
        if let Some(name) = parameters.repeated(&single) {
            return Err(Refusal::new(
                "invalid_request",
                format!("The request has more than one {name}."),
            ));
        }
        match parameters.get("response_type") {
            Some("code") => {}
            Some(_) => {
                return Err(Refusal::new(
                    "unsupported_response_type",
                    "The response_type must be code.",
                ));
            }
            None => return invalid("The request has no response_type."),
        }
        if parameters
            .get("response_mode")
            .is_some_and(|mode| mode != "query")
        {
            return invalid("The response_mode must be query.");
        }
        let challenge = parameters.get("code_challenge").and_then(decode);
        if parameters.get("code_challenge_method") != Some("S256")
            || challenge.is_none_or(|bytes| bytes.len() != 32)
        {
            return invalid(
                "The request must have a code_challenge, with the code_challenge_method S256.",
            );
        }
        self.check_resource(parameters)
    }

    /// Older clients name no resource. There is only one, so theirs is that one.
    pub(super) fn check_resource(&self, parameters: &Parameters) -> Result<(), Refusal> {
        if parameters
            .all("resource")
            .all(|resource| self.is_resource(resource))
        {
            return Ok(());
        }
        let description = format!("The resource must be {}.", self.resource);
        Err(Refusal::new("invalid_target", description))
    }

    /// The client's redirect address with an answer, its own state, and our name (RFC 9207).
    pub(super) fn answer_address(
        &self,
        authorization: &Authorization,
        answer: &[(&str, &str)],
    ) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(answer);
        query.extend_pairs(authorization.state.iter().map(|state| ("state", state)));
        query.append_pair("iss", &self.origin);
        let address = &authorization.redirect_uri;
        let separator = if address.contains('?') { '&' } else { '?' };
        format!("{address}{separator}{}", query.finish())
    }

    /// Sends the browser back to the client with an error.
    pub(super) fn refuse(&self, authorization: &Authorization, refusal: &Refusal) -> Response {
        Redirect::to(&self.answer_address(authorization, &refusal.parameters())).into_response()
    }

    /// Adds a link that takes the error to the client.
    fn with_way_back(&self, authorization: &Authorization, notice: Notice) -> Notice {
        let address = self.answer_address(authorization, &notice.refusal.parameters());
        notice.with_link(
            format!("Go on to {}", authorization.redirect_host()),
            address,
        )
    }

    /// Shows an error that another attempt may not meet, with links to make one and to give up.
    pub(super) fn show(
        &self,
        authorization: &Authorization,
        notice: impl Into<Notice>,
    ) -> Response {
        let notice = notice.into().with_restart(self.restart_path(authorization));
        self.with_way_back(authorization, notice).into_response()
    }
}
