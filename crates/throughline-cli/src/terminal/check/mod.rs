//! `throughline check`.

mod advice;
mod probe;

use std::{process::ExitCode, sync::mpsc};

use axum::BoxError;
use serde_json::json;

use super::{note, print, printable, warn};
use crate::{
    arguments::{Check, Serve},
    loading::{Loaded, Wanted},
    oversight::Oversight,
    server,
    settings::Settings,
};

#[derive(Default)]
struct Findings {
    tools: usize,
    /// What each probe that found no fault has shown.
    probes: Vec<String>,
    /// Guesses, which no flag makes a fault.
    advice: Vec<String>,
    warnings: Vec<String>,
    errors: Vec<String>,
}

pub(crate) async fn run(arguments: Box<Check>) -> Result<ExitCode, BoxError> {
    let mut found = Findings::default();
    if let Err(error) = examine(arguments.serve, arguments.probe, &mut found).await {
        found.errors.push(error.to_string());
    }
    if arguments.strict && !found.warnings.is_empty() {
        found
            .errors
            .push("with --strict, a warning is a fault".into());
    }
    let Findings {
        tools,
        probes,
        advice,
        warnings,
        errors,
    } = found;
    let is_ok = errors.is_empty();
    if arguments.json {
        let report = json!({ "ok": is_ok, "tools": tools, "probes": probes, "advice": advice, "warnings": warnings, "errors": errors });
        print(report.to_string())?;
    } else {
        let (tools, count) = (counted(tools, "tool"), counted(warnings.len(), "warning"));
        warnings.into_iter().for_each(warn);
        for line in advice
            .iter()
            .map(|text| format!("advice: {text}\n"))
            .chain(probes.iter().map(|text| format!("probe: {text}")))
        {
            print(printable(&line) + if line.ends_with('\n') { "\n" } else { "" })?;
        }
        for error in errors {
            note(&format!("error: {error}"));
        }
        if is_ok {
            print(format!("ok: {tools}, {count}"))?;
        }
    }
    Ok(ExitCode::from(u8::from(!is_ok)))
}

/// Does what `serve` does before it listens, except that every document must arrive.
async fn examine(arguments: Serve, probes: bool, found: &mut Findings) -> Result<(), BoxError> {
    let purpose = arguments.purpose();
    let settings = Settings::checked(arguments.clone().read()?, purpose).await?;
    found.warnings = settings.warnings(purpose);
    Oversight::check(&settings).await?;
    let loaded = Loaded::new(&settings, Wanted::default()).await?;
    found.errors = loaded.troubles().cloned().collect();
    loaded.findings().for_each(|finding| note(&finding));
    // This filter comes first, and so also sees the tools that `read_only` leaves out.
    let (sender, selected) = mpsc::channel();
    let mcp = server::assemble_all(&settings, &loaded)
        .await?
        .filter(move |tool| sender.send(tool.clone()).is_ok());
    let built =
        server::check_with_bridge(server::only_reads(mcp, &settings), &settings, &loaded).await;
    found
        .advice
        .extend(advice::reads(&selected.try_iter().collect::<Vec<_>>()));
    let app = built?;
    found
        .advice
        .extend(advice::secrets(app.catalogue().tools()));
    found.tools = app.catalogue().tools().len();
    found.warnings.extend(app.catalogue().warnings());
    if probes {
        for outcome in probe::each_api(arguments.read()?, &loaded).await? {
            match outcome {
                Ok(shown) => found.probes.push(shown),
                Err(fault) => found.errors.push(fault),
            }
        }
    }
    Ok(())
}

fn counted(count: usize, thing: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {thing}{plural}")
}
