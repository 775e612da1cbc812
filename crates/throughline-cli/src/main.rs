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
mod telemetry;
mod terminal;

use std::process::ExitCode;

use axum::BoxError;
use clap::Parser;

use crate::{
    arguments::{Arguments, Command},
    output::{Log, LogFormat},
    oversight::Oversight,
    telemetry::Telemetry,
};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let log = Log::start(match &command {
        Command::Serve(arguments) => arguments.log_format,
        _ => LogFormat::Text,
    });
    let code = run(command, &log).unwrap_or_else(|error| {
        log.add_error(&terminal::printable(&error.to_string()));
        ExitCode::FAILURE
    });
    log.finish();
    code
}

fn run(command: Command, log: &Log) -> Result<ExitCode, BoxError> {
    let runtime = tokio::runtime::Runtime::new()?;
    let (mut oversight, mut telemetry) = (Oversight::default(), Telemetry::default());
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(arguments) => {
                telemetry = Telemetry::from_env()?;
                log.collect_events("info", telemetry.tracer());
                serving::run(*arguments, &telemetry, &mut oversight).await?;
            }
            Command::Call(arguments) => {
                // A result does not say why the API could not be reached, and the log does.
                log.collect_events("error", None);
                return terminal::call::run(arguments).await;
            }
            Command::Check(arguments) => {
                log.collect_events("error", None);
                return terminal::check::run(arguments).await;
            }
            Command::Tools(arguments) => terminal::tools::run(arguments).await?,
            Command::Search(arguments) => terminal::search::run(arguments).await?,
            Command::Schema => terminal::schema()?,
            Command::Completions { shell } => terminal::completions(shell)?,
        }
        Ok(ExitCode::SUCCESS)
    });
    telemetry.finish();
    oversight.shut_down(runtime)?;
    outcome
}
