//! The servers of the end-to-end tests, in one program so that only one has to be linked.

mod conformance;
mod hubs;
mod oauth;
mod stress;

use std::{env, process::ExitCode};

#[tokio::main]
async fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let arguments: Vec<_> = arguments.iter().map(String::as_str).collect();
    // The others are measured, and a log would be measured with them.
    if let ["conformance" | "oauth"] = arguments[..] {
        sample_support::start_logging();
    }
    sample_support::exit(match arguments[..] {
        ["conformance"] => conformance::serve().await,
        ["hubs"] => hubs::serve().await,
        ["oauth"] => oauth::serve().await,
        ["stress"] => stress::serve().await,
        ["soak", port, calls] => stress::soak::run(port, calls).await,
        _ => Err("usage: test-server conformance | hubs | oauth | stress | soak PORT CALLS".into()),
    })
}
