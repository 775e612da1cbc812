//! A book catalogue, served through the official MCP SDK.

mod books;
#[cfg(test)]
mod tests;

use std::process::ExitCode;

use axum::BoxError;
use sample_support::User;
use throughline::{Anonymous, App, BuildError, Mcp, Router, Visibility};

const MCP_PATH: &str = "/books/mcp";

fn app() -> Result<App, BuildError> {
    let api = Router::new()
        .nest("/api/books", books::routes())
        .merge(sample_support::public_routes())
        .mcp_gate::<User>();

    Mcp::new(api)
        .rmcp()
        .path(MCP_PATH)
        .name("book-catalog")
        .anonymous(Anonymous::Tools)
        .visibility(Visibility::Authorized)
        .build()
}

async fn serve() -> Result<(), BoxError> {
    let app = app()?;
    let listener = sample_support::listen(5081, MCP_PATH).await?;
    println!("{}", app.catalogue());
    axum::serve(listener, app.into_make_service())
        .with_graceful_shutdown(sample_support::shutdown_signal())
        .await?;
    Ok(())
}

#[tokio::main]
async fn main() -> ExitCode {
    sample_support::start_logging();
    sample_support::exit(serve().await)
}
