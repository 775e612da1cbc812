//! The log, on standard error.
//!
//! tracing-appender does much the same, but when its queue is full at exit it complains on
//! standard output, which belongs to the MCP client.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use tracing::field::{Field, Visit};
use tracing_subscriber::{
    EnvFilter,
    field::{RecordFields, VisitOutput},
    fmt::format::{DefaultVisitor, FormatFields, Writer},
};

use super::spool::{Sink, Spool};

/// While this much waits to be written, further lines are lost.
const MOST_WAITING_BYTES: usize = 1 << 20;

/// How long the last lines may delay the program's exit.
const FLUSH_TIME: Duration = Duration::from_secs(2);

/// Leaves out the fields of a call's span that only repeat its name. A span's fields are formatted for
/// every call, whether or not a line is logged.
struct BriefFields;

impl<'w> FormatFields<'w> for BriefFields {
    fn format_fields<R: RecordFields>(&self, writer: Writer<'w>, fields: R) -> std::fmt::Result {
        const REPEATED: [&str; 4] = [
            "otel.name",
            "otel.kind",
            "mcp.method.name",
            "gen_ai.operation.name",
        ];
        let mut usual = DefaultVisitor::new(writer, true);
        fields.record(&mut |field: &Field, value: &dyn std::fmt::Debug| {
            if !REPEATED.contains(&field.name()) {
                usual.record_debug(field, value);
            }
        });
        usual.finish()
    }
}

#[derive(Clone)]
pub(crate) struct Log(Spool);

impl Log {
    pub(crate) fn start() -> Self {
        Self(Spool::start(StandardError))
    }

    /// From now on, events at the level in `RUST_LOG`, or else at `level`, go to this log.
    pub(crate) fn collect_events(&self, level: &str) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(level));
        let log = self.clone();
        tracing_subscriber::fmt()
            .with_env_filter(filter)
            .with_writer(move || log.clone())
            .with_ansi(io::stderr().is_terminal())
            .with_target(false)
            .fmt_fields(BriefFields)
            .init();
    }

    pub(crate) fn add(&self, line: Vec<u8>) {
        self.0.add(line, MOST_WAITING_BYTES);
    }

    /// Waits a short time for the lines that have not been written yet.
    pub(crate) fn finish(self) {
        self.0.finish(FLUSH_TIME);
    }
}

/// The subscriber writes each event in one piece, so a line is kept or lost as a whole.
impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.add(line.to_vec());
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct StandardError;

impl Sink for StandardError {
    /// A write that fails is ignored, because there is nowhere left to report it.
    fn append(&mut self, lines: &mut Vec<u8>) -> Result<(), String> {
        let _ = io::stderr().write_all(lines);
        lines.clear();
        Ok(())
    }

    fn note_of_loss(&self, lines: usize) -> String {
        format!(
            "warning: {lines} log lines were lost, because standard error was not read in time\n"
        )
    }
}
