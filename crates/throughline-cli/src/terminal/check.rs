//! `throughline check`.

use std::process::ExitCode;

use axum::BoxError;
use serde_json::json;

use super::{note, print, warn};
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
    warnings: Vec<String>,
    errors: Vec<String>,
}

pub(crate) async fn run(arguments: Box<Check>) -> Result<ExitCode, BoxError> {
    let mut found = Findings::default();
    if let Err(error) = examine(arguments.serve, &mut found).await {
        found.errors.push(error.to_string());
    }
    if arguments.strict && !found.warnings.is_empty() {
        found
            .errors
            .push("with --strict, a warning is a fault".into());
    }
    let Findings {
        tools,
        warnings,
        errors,
    } = found;
    let is_ok = errors.is_empty();
    if arguments.json {
        let report = json!({ "ok": is_ok, "tools": tools, "warnings": warnings, "errors": errors });
        print(report.to_string())?;
    } else {
        let (tools, count) = (counted(tools, "tool"), counted(warnings.len(), "warning"));
        warnings.into_iter().for_each(warn);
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
async fn examine(arguments: Serve, found: &mut Findings) -> Result<(), BoxError> {
    let purpose = arguments.purpose();
    let settings = Settings::checked(arguments.read()?, purpose).await?;
    found.warnings = settings.warnings(purpose);
    Oversight::check(&settings).await?;
    let loaded = Loaded::new(&settings, Wanted::default()).await?;
    found.errors = loaded.troubles().cloned().collect();
    let mcp = server::assemble(&settings, &loaded).await?;
    let app = server::check_with_bridge(mcp, &settings, &loaded).await?;
    found.tools = app.catalogue().tools().len();
    found.warnings.extend(app.catalogue().warnings());
    Ok(())
}

fn counted(count: usize, thing: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} {thing}{plural}")
}
