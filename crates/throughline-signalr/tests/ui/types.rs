use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use throughline_signalr::hub;

struct AppState;

#[derive(serde::Deserialize)]
struct Claims;

impl FromRequestParts<AppState> for Claims {
    type Rejection = ();

    async fn from_request_parts(_: &mut Parts, _: &AppState) -> Result<Self, ()> {
        Err(())
    }
}

struct Opaque;

#[derive(serde::Serialize)]
struct NotAnError;

struct Chat;

#[hub]
impl Chat {
    async fn state_is_not_named(&self, _: Claims) {}

    async fn takes(&self, _: Opaque) {}

    async fn returns(&self) -> Opaque {
        Opaque
    }

    async fn fails(&self) -> Result<(), NotAnError> {
        Err(NotAnError)
    }

    #[hub(on_connect)]
    async fn connected(&self) -> bool {
        false
    }
}

fn main() {}
