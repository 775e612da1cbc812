//! `check --probe`: tries each API's address and credential, with calls that change nothing.

use std::{
    sync::mpsc::{self, Receiver},
    time::Duration,
};

use axum::BoxError;
use http::{Method, StatusCode};
use serde_json::json;
use throughline::{App, Tool};

use crate::{
    loading::Loaded,
    server,
    settings::{Api, Purpose, Settings, Written},
};

const MOST_CALLS: usize = 2;
const PATIENCE: Duration = Duration::from_secs(15);

/// What one call shows. Of two calls, the one that comes first here decides.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Sign {
    NoAnswer,
    Unauthorized,
    LoginPage,
    /// A success of an operation that the document says needs a credential.
    Admitted,
    Forbidden,
    Success,
    /// The API found fault with the request, so the request has reached it.
    Objection,
    ServerError,
    Redirect,
    WebPage,
    NotFound,
}

/// For each API that has a document, what its probe shows, or the fault that it finds.
pub(super) async fn each_api(
    mut written: Written,
    loaded: &Loaded,
) -> Result<Vec<Result<String, String>>, BoxError> {
    written.allow_hosts.clear();
    let settings = Settings::checked(written, Purpose::Call).await?;
    let loaded = Loaded {
        verifier: None,
        ..loaded.clone()
    };
    let (sender, statuses) = mpsc::channel();
    let mcp = server::assemble(&settings, &loaded)
        .await?
        .audit(move |record| sender.send(record.status()).unwrap_or_default());
    let app = server::build(mcp)?;
    let mut outcomes = Vec::new();
    for api in settings
        .apis
        .iter()
        .filter(|api| !loaded.apis[&api.name].document.is_missing())
    {
        let outcome = probe(&app, api, &settings, &statuses).await;
        outcomes.push(
            outcome
                .map(|shown| api.blame(shown))
                .map_err(|fault| api.blame(fault)),
        );
    }
    Ok(outcomes)
}

async fn probe(
    app: &App,
    api: &Api,
    settings: &Settings,
    statuses: &Receiver<Option<StatusCode>>,
) -> Result<String, String> {
    if api.upstream.exchanges_tokens() {
        return Ok("nothing was tried, since each call needs its caller's token; try one with `throughline call --token-env`".into());
    }
    let mut calls = Vec::new();
    for tool in candidates(app, api).into_iter().take(MOST_CALLS) {
        let client = app.test_client();
        let request = client
            .preview(tool.name(), json!({}))
            .await
            .map_err(|refusal| refusal.to_string())?;
        let text = match tokio::time::timeout(PATIENCE, client.call(tool.name(), json!({}))).await {
            Ok(Ok(result)) => result.text().to_owned(),
            Ok(Err(refusal)) => refusal.message().to_owned(),
            Err(_) => format!("It gave no answer within {} s.", PATIENCE.as_secs()),
        };
        let status = statuses.try_iter().last().flatten();
        let sign = sign(tool, status, &text);
        let outcome = status.map_or_else(
            || {
                format!(
                    "failed ({})",
                    text.split(". ")
                        .next()
                        .unwrap_or_default()
                        .trim_end_matches('.')
                )
            },
            |status| format!("answered {status}"),
        );
        calls.push((sign, format!("GET {} {outcome}", request.uri())));
        if sign <= Sign::Admitted {
            break;
        }
    }
    let Some((sign, call)) = calls.into_iter().min() else {
        return Err("there is no read-only GET that needs no argument, so nothing could be probed; try a tool with `throughline call`".into());
    };
    let has_credential = api.upstream.has_credentials();
    let uses_callers =
        !has_credential && (api.upstream.same_resource || settings.sign_in.is_some());
    let refused = match has_credential {
        true => {
            "the credential is wrong, has expired or may not do this; check it, and that the API takes it in this form (--bearer-prefix Token, --bearer-prefix Basic for USER:PASSWORD, or --header-env)"
        }
        false => {
            "the API needs a credential; give it one with --bearer-env or --header-env (`[upstream]`)"
        }
    };
    let base_path = "the base path is likely wrong; --base-url (`base_url`) must have just what comes before the document's paths: often the origin, or that and /api";
    match sign {
        Sign::Unauthorized | Sign::Forbidden | Sign::LoginPage if uses_callers => Ok(format!(
            "{call}, as it should without a caller's own credential"
        )),
        Sign::Admitted if has_credential => {
            Ok(format!("{call}, so the address and the credential work"))
        }
        Sign::Success if has_credential => Ok(format!(
            "{call}, so the address works. The document does not say that this needs a credential, so that may be untried"
        )),
        Sign::Admitted | Sign::Success => Ok(format!("{call}, so the address works")),
        Sign::Objection => Ok(format!(
            "{call}, so the API is there, but wants something that its document does not require"
        )),
        Sign::NoAnswer => Err(format!(
            "{call}: the API is unreachable; check that it runs there, or give --base-url (`base_url`)"
        )),
        Sign::Unauthorized | Sign::Forbidden => Err(format!("{call}: {refused}")),
        Sign::LoginPage => Err(format!(
            "{call}, which leads to a login page: something before the API wants a session; give a credential that it takes, or an address behind it"
        )),
        Sign::ServerError => Err(format!(
            "{call}: the API, or a proxy before it, is in trouble"
        )),
        Sign::Redirect => Err(format!(
            "{call}, and redirects are not followed; check the scheme, host and path of --base-url (`base_url`)"
        )),
        Sign::WebPage => Err(format!("{call} with a web page: {base_path}")),
        Sign::NotFound => Err(format!("{call}: {base_path}")),
    }
}

/// The tools that can be called without harm and with no argument. Those that tell the most come first.
fn candidates<'a>(app: &'a App, api: &Api) -> Vec<&'a Tool> {
    let is_fit = |tool: &&Tool| {
        tool.api() == api.name.as_deref()
            && tool.method() == Method::GET
            && tool.is_read_only()
            && !tool.needs_confirmation()
            && tool.to_json()["inputSchema"]["required"]
                .as_array()
                .is_none_or(Vec::is_empty)
    };
    let mut tools: Vec<_> = app.catalogue().tools().iter().filter(is_fit).collect();
    tools.sort_by_cached_key(|tool| {
        let route = tool.route().to_ascii_lowercase();
        let words: Vec<_> = route
            .split(|character: char| !character.is_alphanumeric())
            .filter(|word| !word.is_empty())
            .collect();
        let has = |signs: &[&str]| {
            words
                .iter()
                .any(|word| signs.iter().any(|sign| word.starts_with(sign)))
        };
        let may_act = has(&[
            "authorize",
            "backup",
            "callback",
            "download",
            "dump",
            "event",
            "export",
            "log",
            "refresh",
            "run",
            "start",
            "stream",
            "sync",
            "trigger",
            "watch",
        ]);
        let is_mostly_open = words.is_empty()
            || has(&[
                "admin", "doc", "health", "hello", "info", "metric", "openapi", "ping", "read",
                "schema", "status", "swagger", "version",
            ]);
        let is_about_caller = words.last().is_some_and(|word| {
            matches!(
                *word,
                "me" | "identity" | "user" | "whoami" | "account" | "profile"
            )
        });
        (
            may_act || !tool.secret_fields().is_empty(),
            !tool.declares_security(),
            is_mostly_open,
            !is_about_caller,
            words.len(),
            route.len(),
        )
    });
    tools
}

/// `text` is what a model would be told.
fn sign(tool: &Tool, status: Option<StatusCode>, text: &str) -> Sign {
    let Some(status) = status else {
        return Sign::NoAnswer;
    };
    let text = text.trim_start().to_ascii_lowercase();
    let page = text.split_once("the page says:").map(|(_, words)| words);
    let page = page
        .or((text.starts_with("<!doctype html") || text.starts_with("<html")).then_some(&*text));
    let is_login = |text: &str| {
        [
            "password", "log in", "login", "sign in", "sign-in", "signin",
        ]
        .iter()
        .any(|sign| text.contains(sign))
    };
    match status.as_u16() {
        200..300 => match page {
            Some(page) if is_login(page) => Sign::LoginPage,
            Some(_) => Sign::WebPage,
            None if tool.declares_security() => Sign::Admitted,
            None => Sign::Success,
        },
        300..=399 if is_login(&text) => Sign::LoginPage,
        300..=399 => Sign::Redirect,
        401 => Sign::Unauthorized,
        403 => Sign::Forbidden,
        404 | 405 | 410 => Sign::NotFound,
        500.. => Sign::ServerError,
        _ => Sign::Objection,
    }
}
