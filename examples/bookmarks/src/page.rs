//! The login page, which is also where a user logs out.

use axum::response::Html;

use crate::accounts::User;

/// `name` is what was typed into the form.
pub(crate) fn login(user: Option<User>, name: &str, problem: &str) -> Html<String> {
    let session = user.map(|User { name }| {
        format!(r#"<form method="post" action="/logout"><p>You are logged in as {}.<p><button>Log out</button></form>"#, escape(&name))
    });
    let page = include_str!("login.html")
        .replace("{session}", &session.unwrap_or_default())
        .replace("{problem}", problem);
    Html(page.replace("{name}", &escape(name)))
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('"', "&quot;")
}
