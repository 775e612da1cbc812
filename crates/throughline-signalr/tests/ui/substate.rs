use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use throughline_signalr::hub;

struct AppState;

#[derive(serde::Deserialize)]
struct Token;

impl<S: Sync> FromRequestParts<S> for Token
where
    Keys: axum::extract::FromRef<S>,
{
    type Rejection = ();

    async fn from_request_parts(_: &mut Parts, _: &S) -> Result<Self, ()> {
        Err(())
    }
}

#[derive(Clone)]
struct Keys;

impl axum::extract::FromRef<AppState> for Keys {
    fn from_ref(_: &AppState) -> Self {
        Self
    }
}

struct Chat;

#[hub]
impl Chat {
    async fn state_is_not_named(&self, _: Token) {}

    async fn optional_and_state_is_not_named(&self, _: Option<Token>) {}
}

#[derive(serde::Deserialize)]
struct Claims;

impl<S: Sync> FromRequestParts<S> for Claims {
    type Rejection = ();

    async fn from_request_parts(_: &mut Parts, _: &S) -> Result<Self, ()> {
        Err(())
    }
}

struct Lobby;

#[hub]
impl Lobby {
    async fn claims_are_not_optional(&self, _: Option<Claims>) {}
}

fn main() {}
