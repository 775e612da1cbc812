//! A first application. `.ci/packages` builds it outside the checkout.

use axum::extract::Path;
use throughline::{Mcp, Router, mcp_tool, routing::get};

/// Greets someone.
#[mcp_tool]
async fn greet(Path(name): Path<String>) -> String {
    format!("Hello, {name}!")
}

#[tokio::main]
async fn main() -> Result<(), axum::BoxError> {
    let api = Router::new().route("/greetings/{name}", get(greet));
    let app = Mcp::new(api).allow_anonymous().build()?;
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
    println!("http://{}", listener.local_addr()?);
    Ok(axum::serve(listener, app.into_make_service()).await?)
}
