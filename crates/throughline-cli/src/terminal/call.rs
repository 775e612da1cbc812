//! `throughline call`.

use std::{
    io::{self, IsTerminal, Read},
    process::ExitCode,
};

use axum::{BoxError, body::Body};
use bytes::Bytes;
use http::{
    HeaderValue, Request,
    header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, HOST},
};
use http_body_util::BodyExt;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use throughline::App;
use tower::ServiceExt;

use super::{assemble, note, print, printable};
use crate::{
    arguments::Call,
    loading::authorization,
    server,
    settings::{Name, Purpose, Settings, secret},
};

/// The limit `request_bytes` applies too. This one only keeps an endless input from filling memory.
const MOST_INPUT_BYTES: u64 = 256 << 20;

pub(crate) async fn run(call: Box<Call>) -> Result<ExitCode, BoxError> {
    let arguments = read_arguments(call.arguments)?;
    let mut written = call.common.read()?;
    // This is about MCP clients. Here a tool is called from no host.
    written.allow_hosts.clear();
    let purpose = match call.dry_run {
        true => Purpose::Preview,
        false => Purpose::Call,
    };
    let token = (call.token_env.as_ref()).map(|variable| secret(variable, purpose));
    let token = token.transpose()?;

    let settings = Settings::checked(written, purpose).await?;
    let mut mcp = assemble(&settings, apis_of(&call.tool, &settings).as_deref()).await?;
    if call.yes {
        mcp = mcp.assume_confirmed();
    }
    let app = server::build(mcp)?;
    // A script reads the result, and must get all of it unless it has asked for less.
    let is_whole = settings.compact.is_none();
    if matches!(&*call.tool, "query_data" | "call_for_each")
        && app.catalogue().tool(&call.tool).is_none()
    {
        if call.dry_run {
            return Err("--dry-run prints one request, and this tool makes many; run its SQL with `query_data` first".into());
        }
        return print_result(
            &send(&app, &call.tool, &arguments, token, is_whole).await?,
            call.json,
        );
    }
    let tool =
        (app.catalogue().tool(&call.tool)).ok_or_else(|| unknown(&call.tool, &app, &settings))?;
    if call.dry_run {
        let client = token
            .iter()
            .fold(app.test_client(), |client, _| client.bearer("REDACTED"));
        let request = client.preview(tool.name(), &arguments).await;
        let request = request.map_err(|refusal| refusal.message().to_owned())?;
        print_request(&request, call.json)?;
        return Ok(ExitCode::SUCCESS);
    }
    if tool.needs_confirmation() {
        return Err("this tool needs a confirmation; read its request with --dry-run, and confirm it with --yes".into());
    }
    let api = settings
        .apis
        .iter()
        .find(|api| api.name.as_deref() == tool.api());
    if token.is_none() && api.is_some_and(|api| api.upstream.exchanges_tokens()) {
        return Err("this API exchanges the caller's token; give yours with --token-env".into());
    }
    print_result(
        &send(&app, tool.name(), &arguments, token, is_whole).await?,
        call.json,
    )
}

/// The name may be an operation's id, without the name of its API.
fn unknown(name: &str, app: &App, settings: &Settings) -> String {
    let tools = app.catalogue().tools().iter();
    let meant: Vec<_> = tools
        .filter(|tool| {
            tool.api()
                .is_some_and(|api| tool.name() == format!("{api}_{name}"))
        })
        .map(|tool| format!("`{}`", tool.name()))
        .collect();
    let guess = match meant.is_empty() {
        true => String::new(),
        false => format!("try {}, or ", meant.join(" or ")),
    };
    let filter = match settings.read_only || settings.apis.iter().any(|api| api.read_only) {
        true => {
            ". --read-only leaves out every POST, and `throughline check` lists those that look like reads"
        }
        false => "",
    };
    format!("there is no tool `{name}`; {guess}find one with `throughline search WORDS`{filter}")
}

/// The arguments stay text, so that no digit of a large number is rounded.
fn read_arguments(mut text: String) -> Result<Box<RawValue>, BoxError> {
    if text == "-" {
        let mut bytes = Vec::new();
        io::stdin().take(MOST_INPUT_BYTES).read_to_end(&mut bytes)?;
        let (decoded, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            return Err("standard input is not UTF-8 text".into());
        }
        text = decoded.into_owned();
    }
    let advice = r#"write an object in quotes, as in '{"id": 7}'"#;
    let arguments: Box<RawValue> = serde_json::from_str(&text)
        .map_err(|error| format!("the arguments are not JSON: {error}; {advice}"))?;
    if !arguments.get().starts_with('{') {
        return Err(format!("the arguments are not a JSON object; {advice}").into());
    }
    Ok(arguments)
}

/// The APIs that can have this tool, if any can. The documents and secrets of the others are not needed.
fn apis_of(tool: &str, settings: &Settings) -> Option<Vec<Name>> {
    let may_have = |api: &str| (tool.strip_prefix(api)).is_some_and(|rest| rest.starts_with('_'));
    let names = settings.apis.iter().map(|api| api.name.clone());
    let names: Vec<_> = names
        .filter(|name| name.as_deref().is_none_or(may_have))
        .collect();
    Some(names).filter(|names| !names.is_empty())
}

/// Calls through the MCP endpoint, as a client would, and gives the result's JSON.
async fn send(
    app: &App,
    tool: &str,
    arguments: &RawValue,
    token: Option<String>,
    is_whole: bool,
) -> Result<Box<RawValue>, BoxError> {
    #[derive(Deserialize)]
    struct Answer {
        result: Option<Box<RawValue>>,
        #[serde(default)]
        error: Value,
    }
    let params = format!(r#"{{"name":{},"arguments":{arguments}}}"#, json!(tool));
    let message = format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{params}}}"#);
    let mut request = Request::post("/mcp")
        .header(HOST, "localhost")
        .header(CONTENT_TYPE, "application/json")
        .header(ACCEPT, "application/json")
        .header("mcp-protocol-version", "2025-11-25");
    if is_whole {
        request = request.header("throughline-budget", "off");
    }
    if let Some(token) = token {
        let value = HeaderValue::try_from(authorization(None, &token));
        let value = value.map_err(|_| "the token of --token-env has a control character")?;
        request = request.header(AUTHORIZATION, value);
    }
    let request = request.body(Body::from(message))?;
    let (head, body) = app.clone().oneshot(request).await?.into_parts();
    let body = body.collect().await?.to_bytes();
    match serde_json::from_slice::<Answer>(&body) {
        Ok(Answer {
            result: Some(result),
            ..
        }) => Ok(result),
        Ok(Answer { error, .. }) if error["message"].is_string() => {
            Err(error["message"].as_str().unwrap_or_default().into())
        }
        _ => Err(format!("HTTP {}: {}", head.status, String::from_utf8_lossy(&body)).into()),
    }
}

/// The first block goes to standard output, so that it can be piped to a reader of JSON. The notes
/// that follow it go to standard error.
fn print_result(result: &RawValue, as_json: bool) -> Result<ExitCode, BoxError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Outcome {
        content: Vec<Block>,
        is_error: bool,
    }
    #[derive(Deserialize)]
    struct Block {
        r#type: String,
        text: Option<String>,
    }
    let outcome: Outcome = serde_json::from_str(result.get())?;
    let code = ExitCode::from(u8::from(outcome.is_error));
    if as_json {
        return print_data(result.get()).map(|()| code);
    }
    for (position, block) in outcome.content.into_iter().enumerate() {
        match block.text {
            Some(text) if position == 0 => print_data(&text)?,
            Some(text) => note(&text),
            None => note(&format!(
                "The result has a block of the type `{}`, which --json prints.",
                block.r#type
            )),
        }
    }
    Ok(code)
}

fn print_request(request: &Request<Bytes>, as_json: bool) -> Result<(), BoxError> {
    let (method, url) = (request.method().as_str(), request.uri().to_string());
    let headers = request.headers().iter();
    let mut headers: Vec<_> = headers
        .map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_bytes())))
        .collect();
    headers.sort_by_key(|(name, _)| *name);
    let body = match str::from_utf8(request.body()) {
        Ok(text) => text.to_owned(),
        Err(_) => format!("({} bytes that are not text)", request.body().len()),
    };
    if as_json {
        let request = json!({ "method": method, "url": url, "headers": headers, "body": body });
        return print_data(&request.to_string());
    }
    let mut text = format!("{method} {url}");
    for (name, value) in headers {
        text += &format!("\n{name}: {value}");
    }
    if !body.is_empty() {
        text += &format!("\n\n{body}");
    }
    print_data(&text)
}

/// A pipe or a file gets the text as it is. A terminal must not be steered by what an API sends.
fn print_data(text: &str) -> Result<(), BoxError> {
    match io::stdout().is_terminal() {
        true => print(printable(text)),
        false => print(text.strip_suffix('\n').unwrap_or(text)),
    }
}
