//! The OAuth tokens with which this server calls an API.

mod endpoint;
mod slot;

use std::sync::Arc;

use axum::{
    body::{Body, to_bytes},
    extract::Request,
    response::Response,
};
use futures_util::future::BoxFuture;
use http::{StatusCode, header::AUTHORIZATION};
use quick_cache::sync::Cache;
use sha2::{Digest, Sha256};
use throughline_base::token::{Presented, presented};

use self::{
    endpoint::Endpoint,
    slot::{Slot, Token},
};
use crate::{
    access::Caller,
    execute::{
        Failure, ToolCall,
        replay::{carrier::Carrier, delegated},
    },
    lasting::Lasting,
    operation::{Grant, OtherServer},
};

/// How many callers' tokens are kept for one API. A caller that was dropped costs one more exchange.
const MOST_CALLERS: usize = 4_096;

/// The carrier that adds a token to the requests of another.
struct WithTokens {
    inner: Box<dyn Carrier>,
    endpoint: Arc<Endpoint>,
    slots: Slots,
}

#[derive(Clone)]
enum Slots {
    Shared(Arc<Slot>),
    /// By the digest of the caller's token. Its subject would not do, since two tokens of one
    /// person may grant different things.
    ByCaller(Arc<Cache<[u8; 32], Arc<Slot>>>),
}

pub(super) fn with_tokens(
    inner: Box<dyn Carrier>,
    server: &OtherServer,
    lasting: &mut Lasting,
) -> Result<Box<dyn Carrier>, String> {
    let Some(settings) = &server.oauth else {
        return Ok(inner);
    };
    let slots = lasting.keep(
        (settings.clone(), server.network.clone()),
        || match settings.grant {
            Grant::ClientCredentials => Slots::Shared(Arc::default()),
            Grant::TokenExchange => Slots::ByCaller(Cache::new(MOST_CALLERS).into()),
        },
    );
    let endpoint = Endpoint::new(settings.clone(), &server.network)?.into();
    Ok(Box::new(WithTokens {
        inner,
        endpoint,
        slots,
    }))
}

impl Carrier for WithTokens {
    fn address(&self, request: &mut Request, caller: &Caller) -> Result<(), Failure> {
        self.inner.address(request, caller)
    }

    fn send<'a>(
        &'a self,
        request: Request,
        call: &'a ToolCall,
        caller: &'a Caller,
    ) -> BoxFuture<'a, Result<Response, Failure>> {
        Box::pin(self.send_with_token(request, call, caller))
    }
}

impl WithTokens {
    /// Sends the request with a token. After a 401 it is sent once more with a new one, whatever its
    /// method, because that status says that the request was not carried out.
    async fn send_with_token(
        &self,
        request: Request,
        call: &ToolCall,
        caller: &Caller,
    ) -> Result<Response, Failure> {
        let send = |request| self.inner.send(request, call, caller);
        let (slot, subject) = self.slot_of(caller)?;
        let token = slot.token(&self.endpoint, subject).await;
        let mut token = token.map_err(Failure::NoToken)?;

        let (head, body) = request.into_parts();
        // The body was built from the arguments, so it is already in memory.
        let body = to_bytes(body, usize::MAX).await;
        let body = body.map_err(|error| Failure::Unreachable(error.into()))?;
        let with = |token: &Token| {
            let mut request = Request::from_parts(head.clone(), Body::from(body.clone()));
            let headers = request.headers_mut();
            headers.insert(AUTHORIZATION, token.header.clone());
            request
        };

        let mut secrets = token.secrets.clone();
        let mut response = send(with(&token)).await?;
        if response.status() == StatusCode::UNAUTHORIZED
            && let Some(renewed) = slot.replace(&token, &self.endpoint, subject).await
        {
            token = renewed;
            secrets = [&*secrets, &*token.secrets].concat().into();
            response = send(with(&token)).await?;
            if response.status() != StatusCode::UNAUTHORIZED {
                token.note_cure();
            }
        }
        if response.status() != StatusCode::UNAUTHORIZED {
            token.note_accepted();
        }
        delegated::hide(&secrets, &mut response);
        Ok(response)
    }

    /// Where this caller's token for the API is kept, and the token that is exchanged for it.
    fn slot_of<'a>(&self, caller: &'a Caller) -> Result<(Arc<Slot>, Option<&'a str>), Failure> {
        let callers = match &self.slots {
            Slots::Shared(slot) => return Ok((slot.clone(), None)),
            Slots::ByCaller(callers) => callers,
        };
        let Presented::Bearer(subject) = presented(&caller.visitor.headers) else {
            let cause = "This tool acts as its caller, so the call needs one Bearer token";
            return Err(Failure::NoToken(cause.into()));
        };
        let digest: [u8; 32] = Sha256::digest(subject).into();
        let new = || Ok::<_, std::convert::Infallible>(Arc::default());
        let Ok(slot) = callers.get_or_insert_with(&digest, new);
        Ok((slot, Some(subject)))
    }
}
