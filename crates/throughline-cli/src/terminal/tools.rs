//! `throughline tools`.

use axum::BoxError;
use serde_json::json;

use super::{assemble, print, printable, warn};
use crate::{arguments::Tools, ignored, purpose::Purpose, server};

pub(crate) async fn run(arguments: Box<Tools>) -> Result<(), BoxError> {
    let mut config = arguments.common.into_config()?;
    let is_compact = *config.compact.get_or_insert(false);
    ignored::warnings(&config, false).into_iter().for_each(warn);
    let app = server::build(assemble(&config, Purpose::Listing).await?)?;
    let catalogue = app.catalogue();

    let text = if arguments.json {
        catalogue.warnings().for_each(warn);
        if config.search || is_compact {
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
