//! The commands that print something and end.

pub(crate) mod call;
pub(crate) mod check;
pub(crate) mod search;
pub(crate) mod tools;

use std::io::{self, ErrorKind, Write};

use axum::BoxError;
use clap::CommandFactory;
use clap_complete::Shell;
use throughline::Mcp;

use crate::{
    arguments::Arguments,
    loading::{Loaded, Wanted},
    server,
    settings::{self, Name, Settings},
};

pub(crate) fn schema() -> Result<(), BoxError> {
    print(serde_json::to_string_pretty(&settings::schema())?)
}

pub(crate) fn completions(shell: Shell) -> Result<(), BoxError> {
    // The generator panics if a write fails, as it does on a closed pipe.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Arguments::command(), "throughline", &mut script);
    print(script.trim_ascii_end())
}

/// The tools of every API whose document can be had. Each other API gets a warning.
async fn assemble(settings: &Settings, only: Option<&[Name]>) -> Result<Mcp, BoxError> {
    let loaded = Loaded::new(
        settings,
        Wanted {
            only,
            ..Wanted::default()
        },
    )
    .await?;
    loaded.findings().for_each(|finding| note(&finding));
    for trouble in loaded.troubles() {
        warn(format!("{trouble}; its tools are left out"));
    }
    server::assemble(settings, &loaded).await
}

fn print(line: impl AsRef<[u8]>) -> Result<(), BoxError> {
    let mut out = io::stdout().lock();
    let written = out.write_all(line.as_ref());
    match written.and_then(|()| out.write_all(b"\n")) {
        // A reader such as `head` closes the pipe once it has read enough, which is not a failure.
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => Ok(written?),
    }
}

fn warn(warning: String) {
    note(&format!("warning: {warning}"));
}

fn note(text: &str) {
    // A failed write is ignored, because the output is still of use when standard error is closed.
    let _ = writeln!(io::stderr(), "{}", printable(text));
}

/// Replaces control characters. The text may quote a document, which could otherwise send escape
/// sequences to the terminal.
pub(crate) fn printable(text: &str) -> String {
    let steers = |character: char| character.is_control() && !matches!(character, '\n' | '\t');
    text.replace("\r\n", "\n")
        .trim_end()
        .replace(steers, "\u{fffd}")
}
