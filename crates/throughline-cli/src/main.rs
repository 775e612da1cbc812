//! The `throughline` program: any API that has an OpenAPI document, as MCP tools.
//!
//! Every command takes the same three steps: the file and the flags give `Settings`, those give what is
//! `Loaded`, and both give an `Mcp`.

mod arguments;
mod connections;
mod loading;
mod output;
mod oversight;
mod server;
mod serving;
mod settings;
mod terminal;

use std::process::ExitCode;

use axum::BoxError;
use clap::Parser;

use crate::{
    arguments::{Arguments, Command},
    output::Log,
    oversight::Oversight,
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
    let mut oversight = Oversight::default();
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => {
                log.collect_events("info");
                serving::run(*arguments, &mut oversight).await?;
            }
            Command::Call(arguments) => {
                // A result does not say why the API could not be reached, and the log does.
                log.collect_events("error");
                return terminal::call::run(arguments).await;
            }
            Command::Check(arguments) => {
                log.collect_events("error");
                return terminal::check::run(arguments).await;
            }
            Command::Tools(arguments) => terminal::tools::run(arguments).await?,
            Command::Search(arguments) => terminal::search::run(arguments).await?,
            Command::Schema => terminal::schema()?,
            Command::Completions { shell } => terminal::completions(shell)?,
        }
        Ok(ExitCode::SUCCESS)
    });
    oversight.shut_down(runtime)?;
    outcome
}
