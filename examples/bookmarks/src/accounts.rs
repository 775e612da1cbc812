//! The application's own login. It knows nothing of MCP or of OAuth.

use std::{collections::HashSet, convert::Infallible, sync::Arc};

use axum::{
    Form,
    extract::{FromRequestParts, Path, Query},
    http::{StatusCode, request::Parts},
    response::{Html, Redirect},
};
use axum_login::{AuthSession, AuthUser, AuthnBackend};
use serde::Deserialize;
use tokio::sync::RwLock;

use crate::page;

/// Both accounts have this password. A real application keeps a hash of each user's own.
const PASSWORD: &str = "password";

type Auth = AuthSession<Accounts>;

#[derive(Clone, Debug)]
pub(crate) struct User {
    pub(crate) name: String,
}

impl AuthUser for User {
    type Id = String;

    fn id(&self) -> String {
        self.name.clone()
    }

    fn session_auth_hash(&self) -> &[u8] {
        PASSWORD.as_bytes()
    }
}

impl<S: Send + Sync> FromRequestParts<S> for User {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, StatusCode> {
        let auth = Auth::from_request_parts(parts, state).await;
        let user = auth.map_err(|(status, _)| status)?.user().await;
        user.ok_or(StatusCode::UNAUTHORIZED)
    }
}

#[derive(Deserialize)]
pub(crate) struct Login {
    name: String,
    password: String,
}

#[derive(Clone, Default)]
pub(crate) struct Accounts {
    disabled: Arc<RwLock<HashSet<String>>>,
}

impl AuthnBackend for Accounts {
    type User = User;
    type Credentials = Login;
    type Error = Infallible;

    async fn authenticate(&self, login: Login) -> Result<Option<User>, Infallible> {
        let user = self.get_user(&login.name).await?;
        Ok(user.filter(|_| login.password == PASSWORD))
    }

    async fn get_user(&self, name: &String) -> Result<Option<User>, Infallible> {
        let is_active = exists(name) && !self.disabled.read().await.contains(name);
        Ok(is_active.then(|| User { name: name.clone() }))
    }
}

fn exists(name: &str) -> bool {
    matches!(name, "alice" | "root")
}

pub(crate) async fn login_page(auth: Auth) -> Html<String> {
    page::login(auth.user().await, "", "")
}

#[derive(Deserialize)]
pub(crate) struct Onward {
    next: Option<String>,
}

pub(crate) async fn log_in(
    auth: Auth,
    Query(onward): Query<Onward>,
    Form(login): Form<Login>,
) -> Result<Redirect, (StatusCode, Html<String>)> {
    let (name, before) = (login.name.clone(), auth.user().await);
    let again = |status, problem| (status, page::login(before.clone(), &name, problem));
    let Ok(Some(user)) = auth.authenticate(login).await else {
        return Err(again(
            StatusCode::UNAUTHORIZED,
            "The name or the password is wrong.",
        ));
    };
    let saved = auth.login(&user).await;
    saved.map_err(|_| {
        again(
            StatusCode::INTERNAL_SERVER_ERROR,
            "The session could not be saved.",
        )
    })?;
    let next = onward.next.filter(|next| is_on_this_site(next));
    Ok(Redirect::to(next.as_deref().unwrap_or("/bookmarks")))
}

/// A browser takes `//host` and `/\host` for another site.
fn is_on_this_site(address: &str) -> bool {
    let path = address.strip_prefix('/');
    path.is_some_and(|path| {
        !path.starts_with(['/', '\\']) && path.bytes().all(|byte| byte.is_ascii_graphic())
    })
}

pub(crate) async fn log_out(auth: Auth) -> Result<Redirect, StatusCode> {
    auth.logout()
        .await
        .map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(Redirect::to("/login"))
}

/// Only root may disable an account.
pub(crate) async fn disable(user: User, auth: Auth, Path(name): Path<String>) -> StatusCode {
    if user.name != "root" {
        return StatusCode::FORBIDDEN;
    }
    if !exists(&name) {
        return StatusCode::NOT_FOUND;
    }
    auth.backend().disabled.write().await.insert(name);
    StatusCode::NO_CONTENT
}
