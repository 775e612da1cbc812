//! `throughline search`.

use axum::BoxError;
use serde::Deserialize;
use serde_json::json;

use super::{assemble, note, print, printable};
use crate::{
    arguments::Search,
    server,
    settings::{Purpose, Settings},
};

/// What `search_tools` answers.
#[derive(Deserialize)]
struct Found {
    tools: Vec<Hit>,
    groups: Option<String>,
}

#[derive(Deserialize)]
struct Hit {
    name: String,
    summary: String,
    required: Vec<String>,
}

pub(crate) async fn run(arguments: Box<Search>) -> Result<(), BoxError> {
    let mut written = arguments.common.read()?;
    written.search = true;
    let settings = Settings::checked(written, Purpose::Listing).await?;
    let app = server::build(assemble(&settings, None).await?)?;
    let query = json!({ "query": arguments.words.join(" "), "limit": arguments.limit });
    let result = app.test_client().call("search_tools", query).await?;
    if result.is_error() {
        return Err(result.text().into());
    }
    if arguments.json {
        return print(result.text());
    }

    let Found { tools, groups } = serde_json::from_str(result.text())?;
    if tools.is_empty() {
        let groups = groups.unwrap_or_default();
        note(&format!("No tool fits. The groups are: {groups}"));
    }
    for hit in tools {
        let tool = app.catalogue().tool(&hit.name);
        let route = tool.map(|tool| format!("{} {}", tool.method(), tool.route()));
        let (required, route) = (hit.required.join(", "), route.unwrap_or_default());
        let text = format!("{}({required})  {route}\n    {}", hit.name, hit.summary);
        print(printable(&text))?;
    }
    Ok(())
}
