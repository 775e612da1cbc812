//! The log, on standard error.
//!
//! tracing-appender does much the same, but when its queue is full at exit it complains on
//! standard output, which belongs to the MCP client.

use std::{
    io::{self, IsTerminal, Write},
    time::{Duration, SystemTime},
};

use clap::ValueEnum;
use opentelemetry_sdk::trace::SdkTracer;
use serde_json::json;
use tracing::field::{Field, Visit};
use tracing_subscriber::{
    EnvFilter, Layer,
    field::{RecordFields, VisitOutput},
    filter::filter_fn,
    fmt::{
        self,
        format::{DefaultVisitor, FormatFields, Writer},
    },
    layer::SubscriberExt,
    registry,
    util::SubscriberInitExt,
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

#[derive(Clone, Copy, Default, ValueEnum)]
pub(crate) enum LogFormat {
    #[default]
    Text,
    Json,
}

impl LogFormat {
    /// A line that is no event, since it must be written whatever the level is.
    fn line(self, is_error: bool, message: &str) -> String {
        let (word, level) = if is_error {
            ("error", "ERROR")
        } else {
            ("warning", "WARN")
        };
        let time = humantime::format_rfc3339_micros(SystemTime::now()).to_string();
        match self {
            Self::Text => format!("{word}: {message}\n"),
            Self::Json => format!(
                "{}\n",
                json!({ "timestamp": time, "level": level, "message": message })
            ),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Log {
    spool: Spool,
    format: LogFormat,
}

impl Log {
    pub(crate) fn start(format: LogFormat) -> Self {
        Self {
            spool: Spool::start(StandardError(format)),
            format,
        }
    }

    /// From now on, events at the level in `RUST_LOG`, or else at `level`, go to this log. The library's spans
    /// go to `tracer`, whatever the level.
    pub(crate) fn collect_events(&self, level: &str, tracer: Option<SdkTracer>) {
        let filter = EnvFilter::try_from_default_env().unwrap_or_else(|_| EnvFilter::new(level));
        let log = self.clone();
        let lines = fmt::layer()
            .with_writer(move || log.clone())
            .with_target(false);
        let lines = match self.format {
            LogFormat::Text => lines
                .with_ansi(io::stderr().is_terminal())
                .fmt_fields(BriefFields)
                .boxed(),
            LogFormat::Json => lines
                .json()
                .flatten_event(true)
                .with_span_list(false)
                .boxed(),
        };
        // A filter for each layer costs every span some time, so one that can be global is.
        let Some(tracer) = tracer else {
            return registry().with(lines).with(filter).init();
        };
        let spans = tracing_opentelemetry::layer()
            .with_tracer(tracer)
            .with_location(false)
            .with_threads(false)
            .with_target(false)
            .with_tracked_inactivity(false);
        let is_own_span = filter_fn(|callsite| {
            callsite.is_span() && callsite.target().starts_with("throughline")
        });
        registry()
            .with(lines.with_filter(filter))
            .with(spans.with_filter(is_own_span))
            .init();
    }

    /// Says why the program ends.
    pub(crate) fn add_error(&self, message: &str) {
        self.spool
            .add(self.format.line(true, message).into(), MOST_WAITING_BYTES);
    }

    /// Waits a short time for the lines that have not been written yet.
    pub(crate) fn finish(self) {
        self.spool.finish(FLUSH_TIME);
    }
}

/// The subscriber writes each event in one piece, so a line is kept or lost as a whole.
impl Write for Log {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        self.spool.add(line.to_vec(), MOST_WAITING_BYTES);
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct StandardError(LogFormat);

impl Sink for StandardError {
    /// A write that fails is ignored, because there is nowhere left to report it.
    fn append(&mut self, lines: &mut Vec<u8>) -> Result<(), String> {
        let _ = io::stderr().write_all(lines);
        lines.clear();
        Ok(())
    }

    fn note_of_loss(&self, lines: usize) -> String {
        self.0.line(
            false,
            &format!("{lines} log lines were lost, because standard error was not read in time"),
        )
    }
}
