//! Starting and stopping.

use std::env;
use std::io::{self, IsTerminal};
use std::process::ExitCode;

use axum::BoxError;
use tokio::net::TcpListener;
use tracing_subscriber::EnvFilter;

/// Logs to standard error, at the level in `RUST_LOG`, or `info`.
pub fn start_logging() {
    let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new("info"));
    tracing_subscriber::fmt()
        .with_env_filter(filter)
        .with_writer(io::stderr)
        .with_ansi(io::stderr().is_terminal())
        .init();
}

/// Listens on `HOST` (or loopback) and `PORT` (or `default_port`), and prints how to connect.
pub async fn listen(default_port: u16, mcp_path: &str) -> Result<TcpListener, BoxError> {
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

    let base = format!("http://{}", listener.local_addr()?);
    println!(
        r#"Listening on {base}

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
