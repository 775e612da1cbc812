//! The `throughline` program: any API that has an OpenAPI document, as MCP tools.

mod apis;
mod arguments;
mod config;
mod connections;
mod document;
mod download;
mod fetch;
mod gate;
mod ignored;
mod listen;
mod log;
mod network;
mod oversight;
mod owner;
mod purpose;
mod reload;
mod rules;
mod serve;
mod server;
mod sign_in;
#[cfg(target_os = "linux")]
mod sockets;
mod terminal;

use std::process::ExitCode;

use axum::BoxError;
use clap::Parser;

use crate::{
    arguments::{Arguments, Command},
    log::Log,
};

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let log = Log::start();
    let code = run(command, &log).unwrap_or_else(|error| {
        log.add(format!("error: {}\n", terminal::printable(&error.to_string())).into_bytes());
        ExitCode::FAILURE
    });
    log.finish();
    code
}

fn run(command: Command, log: &Log) -> Result<ExitCode, BoxError> {
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => {
                log.collect_events("info");
                serve::run(*arguments).await?;
            }
            Command::Call(arguments) => {
                // A result does not say why the API could not be reached, and the log does.
                log.collect_events("error");
                return terminal::call::run(arguments).await;
            }
            Command::Check(arguments) => return terminal::check::run(arguments).await,
            Command::Tools(arguments) => terminal::tools::run(arguments).await?,
            Command::Search(arguments) => terminal::search::run(arguments).await?,
            Command::Completions { shell } => terminal::completions(shell)?,
        }
        Ok(ExitCode::SUCCESS)
    });
    oversight::shut_down(runtime)?;
    outcome
}
