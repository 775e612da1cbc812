//! `throughline tools`.

use axum::BoxError;
use serde_json::{Map, Value, json};
use throughline::{Principal, Problem};

use super::{assemble, print, printable, warn};
use crate::{
    arguments::Tools,
    server,
    settings::{Gate, Purpose, Settings},
};

pub(crate) async fn run(arguments: Box<Tools>) -> Result<(), BoxError> {
    let mut written = arguments.common.read()?;
    let is_compact = *written.compact.get_or_insert(false);
    if arguments.claims.is_some() || !arguments.scope.is_empty() {
        written.viewer = Some(viewer(
            arguments.claims.as_deref(),
            &arguments.scope,
            &written.gate,
        )?);
    }
    let settings = Settings::checked(written, Purpose::Listing).await?;
    settings
        .warnings(settings.purpose)
        .into_iter()
        .for_each(warn);
    let mcp = assemble(&settings, None).await?;
    let app = match settings.viewer.clone() {
        Some(viewer) => mcp.filter(move |tool| tool.permits(Some(&viewer))).build(),
        None => mcp.build(),
    };
    let app = match app {
        Err(error)
            if settings.viewer.is_some()
                && matches!(error.problems(), [Problem::FilterPassesNothing { .. }]) =>
        {
            return print(if arguments.json {
                r#"{"tools":[]}"#
            } else {
                "0 tools: such a caller is listed none"
            });
        }
        built => built.map_err(|error| server::explain(&error))?,
    };
    let catalogue = app.catalogue();

    let text = if arguments.json {
        catalogue.warnings().for_each(warn);
        if settings.search || is_compact {
            json!({ "tools": app.test_client().list_tools().await? }).to_string()
        } else {
            // One tool at a time, since a tree of them all takes ten times the memory of their text.
            let tools = catalogue
                .tools()
                .iter()
                .map(|tool| tool.to_json().to_string());
            format!(r#"{{"tools":[{}]}}"#, tools.collect::<Vec<_>>().join(","))
        }
    } else {
        printable(&catalogue.to_string())
    };
    print(text)
}

/// A caller with these claims and scopes. The claims may be a whole token's, and then hold scopes too.
fn viewer(claims: Option<&str>, scopes: &[String], gate: &Gate) -> Result<Principal, String> {
    let claims: Map<String, Value> = serde_json::from_str(claims.unwrap_or("{}"))
        .map_err(|error| format!(r#"--claims is not a JSON object: {error}; write one in quotes, as in '{{"groups": ["sales"]}}'"#))?;
    let holders = gate
        .scope_claims
        .clone()
        .unwrap_or_else(|| vec!["scope".into(), "scp".into()]);
    let claimed = holders.iter().filter_map(|name| claims.get(name));
    let claimed = claimed.flat_map(|value| {
        value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
    });
    let written = scopes
        .iter()
        .map(String::as_str)
        .chain(claimed.filter_map(Value::as_str));
    let held: Vec<_> = written
        .flat_map(str::split_whitespace)
        .map(|scope| gate.as_asked_for(scope))
        .collect();
    if let Some(scope) = gate
        .scopes
        .iter()
        .find(|scope| !held.contains(&gate.as_asked_for(scope)))
    {
        warn(format!(
            "the gate would refuse this caller, who lacks the scope `{scope}`"
        ));
    }
    Ok(Principal::new("viewer")
        .with_scopes(held)
        .with_claims(claims))
}
