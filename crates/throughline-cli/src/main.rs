//! The `throughline` program: any API that has an OpenAPI document, as MCP tools.

mod arguments;
mod config;
mod document;
mod fetch;
mod gate;
mod serve;
mod server;
mod tools;

use std::process::ExitCode;

use axum::BoxError;
use clap::Parser;

use crate::arguments::{Arguments, Command};

fn main() -> ExitCode {
    match run(Arguments::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {}", tools::printable(&error.to_string()));
            ExitCode::FAILURE
        }
    }
}

fn run(command: Command) -> Result<(), BoxError> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => serve::run(arguments).await,
            Command::Tools(arguments) => tools::run(arguments).await,
        }
    });
    // A read of standard input cannot be interrupted, and must not keep the process alive.
    runtime.shutdown_background();
    outcome
}
