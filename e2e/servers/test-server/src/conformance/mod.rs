//! Ordinary handlers, published as the tools, resources and prompts that the MCP conformance suite asks for.

mod changes;
mod jobs;
mod library;
mod questions;
mod results;
mod schemas;

use axum::BoxError;
use throughline::routing::get;
use throughline::{Mcp, Router, SchemaProfile};

fn server() -> Result<Mcp, BoxError> {
    let api = Router::new()
        .route("/health", get("ok"))
        .merge(changes::routes())
        .merge(jobs::routes())
        .merge(library::routes())
        .merge(questions::routes())
        .merge(results::routes())
        .merge(schemas::routes());

    let mut mcp = Mcp::new(api)
        .name("conformance-server")
        .allow_anonymous()
        .filter(|tool| changes::is_published(tool.name()))
        .schema_profile(SchemaProfile::Faithful);
    if sample_support::wants_rmcp()? {
        mcp = mcp.rmcp();
    }
    Ok(mcp)
}

pub(crate) async fn serve() -> Result<(), BoxError> {
    let app = server()?.reloadable().build()?;
    let handle = changes::APP.get_or_init(|| app.clone());

    axum::serve(sample_support::bind(5090).await?, app.into_make_service())
        .with_graceful_shutdown(async {
            sample_support::shutdown_signal().await;
            handle.end_subscriptions();
        })
        .await?;
    Ok(())
}
