//! `throughline tools`.

use axum::BoxError;
use serde_json::json;

use super::{assemble, print, printable, warn};
use crate::{
    arguments::Tools,
    server,
    settings::{Purpose, Settings},
};

pub(crate) async fn run(arguments: Box<Tools>) -> Result<(), BoxError> {
    let mut written = arguments.common.read()?;
    let is_compact = *written.compact.get_or_insert(false);
    let settings = Settings::checked(written, Purpose::Listing).await?;
    settings
        .warnings(settings.purpose)
        .into_iter()
        .for_each(warn);
    let app = server::build(assemble(&settings, None).await?)?;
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
