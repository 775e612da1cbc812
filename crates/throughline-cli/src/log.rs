//! Standard error, written by a thread of its own, so that a closed or full pipe stops no request.
//!
//! tracing-appender does much the same, but when its queue is full at exit it complains on
//! standard output, which belongs to the MCP client.

use std::{
    io::{self, IsTerminal, Write},
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread,
    time::Duration,
};

use tracing::field::{Field, Visit};
use tracing_subscriber::{
    EnvFilter,
    field::{RecordFields, VisitOutput},
    fmt::format::{DefaultVisitor, FormatFields, Writer},
};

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

enum Job {
    Write(Vec<u8>),
    /// Answered once all that came before it has been written.
    Flush(mpsc::Sender<()>),
}

#[derive(Default)]
struct Backlog {
    waiting_bytes: AtomicUsize,
    lost_lines: AtomicUsize,
}

#[derive(Clone)]
pub(crate) struct Log {
    jobs: mpsc::Sender<Job>,
    backlog: Arc<Backlog>,
}

impl Log {
    pub(crate) fn start() -> Self {
        let (jobs, queue) = mpsc::channel();
        let backlog = Arc::<Backlog>::default();
        let shared = backlog.clone();
        thread::spawn(move || write_out(queue, &shared));
        Self { jobs, backlog }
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
        if self.backlog.waiting_bytes.load(Relaxed) >= MOST_WAITING_BYTES {
            self.backlog.lost_lines.fetch_add(1, Relaxed);
            return;
        }
        self.backlog.waiting_bytes.fetch_add(line.len(), Relaxed);
        let _ = self.jobs.send(Job::Write(line));
    }

    /// Waits a short time for the lines that have not been written yet.
    pub(crate) fn finish(self) {
        let (done, is_done) = mpsc::channel();
        let _ = self.jobs.send(Job::Flush(done));
        let _ = is_done.recv_timeout(FLUSH_TIME);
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

/// A write that fails is ignored, because there is nowhere left to report it.
fn write_out(queue: mpsc::Receiver<Job>, backlog: &Backlog) {
    for job in queue {
        match job {
            Job::Write(line) => {
                let _ = io::stderr().write_all(&line);
                let has_caught_up =
                    backlog.waiting_bytes.fetch_sub(line.len(), Relaxed) == line.len();
                if has_caught_up && let lost @ 1.. = backlog.lost_lines.swap(0, Relaxed) {
                    let _ = writeln!(
                        io::stderr(),
                        "warning: {lost} log lines were lost, because standard error was not read in time"
                    );
                }
            }
            Job::Flush(done) => drop(done.send(())),
        }
    }
}
