//! A hub's HTTP routes. They run the hub's guards, answer negotiation and open a transport.

mod request;
mod tokens;

use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response, Result};
use axum::routing::{MethodFilter, any, on, post};
use bytes::Bytes;
use futures_util::future::BoxFuture;
use http::header::{AUTHORIZATION, CACHE_CONTROL, CONTENT_TYPE};
use http::request::Parts;
use http::{Method, StatusCode};
use serde_json::json;
use tower::ServiceExt;

use self::tokens::{Claim, Found, IN_USE, Owner, Refusal, Tokens};
use crate::access_token::move_token_to_header;
use crate::clients::HubHandle;
use crate::connection::{Connection, Credentials, random_id};
use crate::definition::Definition;
use crate::dispatch::{Dispatcher, Transport};
use crate::options::Options;
use crate::origin;
use crate::registry::Membership;
use crate::transport::memory::{InMemory, Link};
use crate::transport::{self, websocket};

pub(crate) type Identify<S> = Box<
    dyn for<'a> Fn(&'a mut Parts, &'a S) -> BoxFuture<'a, Result<Option<String>, Response>>
        + Send
        + Sync,
>;

/// A fully configured hub, which can be mounted on a router.
pub struct Endpoint<S> {
    dispatcher: Arc<Dispatcher<S>>,
    identify: Option<Identify<S>>,
    options: Arc<Options>,
    handle: HubHandle,
    tokens: Arc<Tokens>,
}

/// A request that the hub's guards have let in.
struct Admitted<S> {
    parts: Parts,
    /// The request as it was before the guards ran, if they are to be asked again.
    untouched: Option<Arc<Parts>>,
    user: Option<Arc<str>>,
    state: S,
}

impl<S> Admitted<S> {
    fn owner(&self) -> Owner {
        match &self.user {
            Some(user) => Owner::User(user.clone()),
            None => Owner::Bearer(self.parts.headers.get(AUTHORIZATION).cloned()),
        }
    }
}

impl<S: Clone + Send + Sync + 'static> Endpoint<S> {
    pub(crate) fn new(
        dispatcher: Dispatcher<S>,
        identify: Option<Identify<S>>,
        options: Options,
        handle: HubHandle,
    ) -> Self {
        Self {
            dispatcher: Arc::new(dispatcher),
            identify,
            options: Arc::new(options),
            handle,
            tokens: Arc::default(),
        }
    }

    /// The hub's methods and guards.
    pub fn definition(&self) -> &Definition<S> {
        &self.dispatcher.definition
    }

    /// Runs the hub's guards, and then the guards of the method at index `method`. It opens no
    /// connection, and runs no hook or method.
    pub async fn check_guards(
        &self,
        method: Option<usize>,
        parts: &mut Parts,
        state: &S,
    ) -> Result<(), Response> {
        self.run_hub_guards(parts, state).await?;
        let method = method.and_then(|index| self.definition().methods.get(index));
        let parameters = method.iter().flat_map(|method| &method.parameters);
        for guard in parameters.filter_map(|parameter| parameter.guard) {
            guard(parts, state).await?;
        }
        Ok(())
    }

    /// Adds the hub's routes to `router`.
    #[track_caller]
    pub fn mount(self: Arc<Self>, router: Router<S>, path: &str) -> Router<S> {
        let this = self.clone();
        let negotiate =
            move |State(state), request| async move { this.negotiate(request, state).await };
        let transport =
            move |State(state), request| async move { self.transport(request, state).await };
        // A WebSocket over HTTP/2 opens with CONNECT.
        let methods = MethodFilter::GET
            .or(MethodFilter::POST)
            .or(MethodFilter::DELETE)
            .or(MethodFilter::CONNECT);
        let transport = on(methods, transport);
        let bare = path.trim_end_matches('/');
        let router = router
            .route(path, transport.clone())
            .route(&format!("{bare}/negotiate"), post(negotiate));

        // ASP.NET Core ignores a slash at the end of a path, and clients rely on that.
        let other_spelling = match bare {
            "" => return router,
            _ if bare == path => format!("{bare}/"),
            _ => bare.to_owned(),
        };
        // `any` handles only the HTTP methods that no other route at that path names, so it does
        // not conflict with, say, a `get` route of the application.
        let forward = move |State(state), request: Request| {
            transport.with_state::<()>(state).oneshot(request)
        };
        router.route(&other_spelling, any(forward))
    }

    async fn run_hub_guards(
        &self,
        parts: &mut Parts,
        state: &S,
    ) -> Result<Option<String>, Response> {
        self.definition().run_guards(parts, state).await?;
        match &self.identify {
            Some(identify) => identify(parts, state).await,
            None => Ok(None),
        }
    }

    /// Checks the origin, and runs the hub's guards and `identify`. Every request to the hub goes
    /// through this first.
    async fn admit(&self, request: Request, state: S) -> Result<(Admitted<S>, Body), Response> {
        let (mut parts, body) = request.into_parts();
        // An in-memory caller is not a web page, and the MCP endpoint has its own list of origins.
        let in_memory = parts.extensions.get::<InMemory>().is_some();
        if !in_memory {
            origin::check(&parts, &self.options.allowed_origins)
                .map_err(IntoResponse::into_response)?;
        }
        move_token_to_header(&mut parts);
        request::detach(&mut parts);
        // The copy is made first, because a guard may take a header away or store its verdict. An
        // in-memory connection needs none, because it makes its one call at once.
        let asks_again = !in_memory && !self.definition().guards.is_empty();
        let untouched = asks_again.then(|| Arc::new(parts.clone()));
        let user = self
            .run_hub_guards(&mut parts, &state)
            .await?
            .map(Arc::from);
        let admitted = Admitted {
            parts,
            untouched,
            user,
            state,
        };
        Ok((admitted, body))
    }

    async fn negotiate(&self, request: Request, state: S) -> Result<Response> {
        let (admitted, _) = self.admit(request, state).await?;
        let version = request::query(&admitted.parts, "negotiateVersion")
            .map_or(Ok(0), |version| version.parse::<u64>())
            .map_err(|_| {
                (
                    StatusCode::BAD_REQUEST,
                    "'negotiateVersion' must be a whole number.",
                )
            })?
            .min(1);
        let (id, token) = self
            .tokens
            .issue(admitted.owner(), version > 0, &self.options)?;
        let transports = ["WebSockets", "ServerSentEvents", "LongPolling"]
            .map(|name| json!({ "transport": name, "transferFormats": ["Text"] }));
        let mut reply = json!({ "negotiateVersion": version, "connectionId": *id, "availableTransports": transports });
        if version > 0 {
            reply["connectionToken"] = json!(*token);
        }
        Ok((
            [
                (CONTENT_TYPE, "application/json"),
                (CACHE_CONTROL, "no-store"),
            ],
            reply.to_string(),
        )
            .into_response())
    }

    async fn transport(&self, request: Request, state: S) -> Result<Response> {
        let (mut admitted, body) = self.admit(request, state).await?;
        if let Some(InMemory(client)) = admitted.parts.extensions.remove() {
            return Ok(client(self.open_in_memory(admitted)?, body).await);
        }
        let method = admitted.parts.method.clone();
        let token = request::query(&admitted.parts, "id");
        if method == Method::CONNECT
            || (method == Method::GET && request::asks_for_websocket(&admitted.parts))
        {
            return self.open_websocket(admitted, token).await;
        }
        let token = token.ok_or((
            StatusCode::BAD_REQUEST,
            "This is a SignalR hub. The request needs the 'id' that negotiation gives.",
        ))?;
        let events = request::accepts_events(&admitted.parts);
        let found = self.tokens.find(&token, &admitted.owner())?;
        if let Found::Http(exchange) = &found
            && let Some(request) = admitted.untouched.take()
        {
            exchange.renew(request);
        }
        Ok(match (method, found) {
            (Method::GET, Found::Unused) => {
                self.open_http(admitted, self.tokens.claim(&token)?, events)?
            }
            (Method::GET, Found::Http(exchange)) if !events => {
                exchange.poll().await.ok_or(IN_USE)?
            }
            (Method::POST, Found::Http(exchange)) => exchange.post(body).await,
            (Method::POST, Found::Unused) => {
                (StatusCode::CONFLICT, "Open a transport before sending.").into_response()
            }
            (Method::DELETE, found @ (Found::Http(_) | Found::Unused)) => {
                self.tokens.forget(&token);
                if let Found::Http(exchange) = found {
                    exchange.leave();
                }
                StatusCode::ACCEPTED.into_response()
            }
            (Method::HEAD, _) => StatusCode::METHOD_NOT_ALLOWED.into_response(),
            _ => IN_USE.into_response(),
        })
    }

    async fn open_websocket(
        &self,
        mut admitted: Admitted<S>,
        token: Option<String>,
    ) -> Result<Response> {
        let upgrade = websocket::Upgrade::from_request(&mut admitted.parts).await?;
        let claim = match token {
            Some(token) => {
                self.tokens.find(&token, &admitted.owner())?;
                Some(self.tokens.claim(&token)?)
            }
            None => None,
        };
        let id = claim
            .as_ref()
            .map_or_else(random_id, |claim| claim.connection_id.clone());
        let serve = self.register(id, admitted, false)?;
        Ok(upgrade.accept(&self.options, |socket| serve.run(socket, claim)))
    }

    fn open_http(
        &self,
        admitted: Admitted<S>,
        claim: Claim,
        events: bool,
    ) -> Result<Response, Refusal> {
        let serve = self.register(claim.connection_id.clone(), admitted, false)?;
        let (exchange, posts) = transport::http::open(serve.membership.connection.clone(), !events);
        claim.attach(exchange.clone());
        tokio::spawn(serve.run(posts, Some(claim)));
        Ok(if events {
            exchange.event_stream()
        } else {
            transport::http::polled(Bytes::new())
        })
    }

    fn open_in_memory(&self, admitted: Admitted<S>) -> Result<Link, Refusal> {
        let serve = self.register(random_id(), admitted, true)?;
        Ok(Link {
            connection: serve.membership.connection.clone(),
            serve: Box::new(|script| Box::pin(serve.run(script, None))),
        })
    }

    fn register(
        &self,
        id: Arc<str>,
        admitted: Admitted<S>,
        in_memory: bool,
    ) -> Result<Registered<S>, Refusal> {
        let Admitted {
            parts,
            untouched,
            user,
            state,
        } = admitted;
        let mut connection = Connection::new(id, user, parts, self.options.clone());
        connection.capture = in_memory.then(Box::default);
        connection.credentials = untouched.map(|request| Box::new(Credentials::new(request)));
        let membership = self
            .handle
            .registry
            .add(connection)
            .map_err(|cause| (StatusCode::SERVICE_UNAVAILABLE, cause))?;
        Ok(Registered {
            dispatcher: self.dispatcher.clone(),
            membership,
            state,
        })
    }
}

/// A connection that is in the registry, and can be served once it is given a transport.
struct Registered<S> {
    dispatcher: Arc<Dispatcher<S>>,
    membership: Membership,
    state: S,
}

impl<S: Send + Sync + 'static> Registered<S> {
    async fn run(self, transport: impl Transport, claim: Option<Claim>) {
        self.dispatcher
            .serve(self.membership, self.state, transport)
            .await;
        drop(claim);
    }
}

impl<S> fmt::Debug for Endpoint<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Endpoint")
            .field(&self.dispatcher.definition)
            .finish()
    }
}
