//! Starting and stopping.

use std::env;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use axum::BoxError;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

/// Logs to standard error, as `RUST_LOG` says. By default, rmcp's lines about each request are left out.
pub fn start_logging() {
    let filter =
        EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info,rmcp=warn"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .init();
}

/// Listens on `HOST` (or loopback) and `PORT` (or `default_port`).
pub async fn bind(default_port: u16) -> Result<TcpListener, BoxError> {
    let host = env::var("HOST").unwrap_or_else(|_| "127.0.0.1".to_owned());
    let port = match env::var("PORT") {
        Ok(port) => port
            .parse()
            .map_err(|_| format!("PORT must be a number up to 65535, not {port:?}"))?,
        Err(_) => default_port,
    };
    let listener = TcpListener::bind((host.as_str(), port))
        .await
        .map_err(|error| {
            format!("Cannot listen on {host}:{port}: {error}. Set PORT or HOST to another.")
        })?;

    println!("Listening on http://{}", listener.local_addr()?);
    Ok(listener)
}

/// Like [`bind`], and prints how to connect a client.
pub async fn listen(default_port: u16, mcp_path: &str) -> Result<TcpListener, BoxError> {
    let listener = bind(default_port).await?;
    let base = format!("http://{}", listener.local_addr()?);
    println!(
        r#"
Connect an MCP client (Streamable HTTP) to {base}{mcp_path}
To sign in as alice or root, get a token and send it as `Authorization: Bearer TOKEN`:
  curl {base}/api/auth/token -H 'content-type: application/json' -d '{{"username":"alice","password":"password"}}'
"#
    );
    Ok(listener)
}

/// Completes on Ctrl-C, or when a service manager or Docker asks the process to stop.
pub async fn shutdown_signal() {
    #[cfg(unix)]
    let terminated = async {
        use tokio::signal::unix::{SignalKind, signal};
        signal(SignalKind::terminate())
            .expect("SIGTERM can be handled")
            .recv()
            .await
    };
    #[cfg(not(unix))]
    let terminated = std::future::pending::<()>();

    tokio::select! {
        _ = tokio::signal::ctrl_c() => {}
        _ = terminated => {}
    }
}

/// Ends `main`, printing a failure as its message.
pub fn exit(outcome: Result<(), BoxError>) -> ExitCode {
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Whether `MCP_LAYER` asks for the official SDK's protocol layer in place of the built-in one.
pub fn wants_rmcp() -> Result<bool, BoxError> {
    match env::var("MCP_LAYER").unwrap_or_default().as_str() {
        "rmcp" => Ok(true),
        "" | "built-in" => Ok(false),
        other => Err(format!("MCP_LAYER must be rmcp or built-in, not {other:?}").into()),
    }
}
