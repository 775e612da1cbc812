//! Hands records to the thread that writes the audit file, so that no call waits for the disk unless
//! it is about to change something.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread::{self, Thread},
    time::{Duration, SystemTime},
};

use axum::BoxError;
use serde::Serialize;
use serde_json::{json, value::RawValue};
use throughline::{CallOutcome, CallRecord};
use tokio::sync::oneshot;

use super::{audit_file::AuditFile, refusals::Refusals};
use crate::config::Audit;

/// While this much is unwritten, writes are refused and the records of other calls are lost.
const MOST_WAITING_BYTES: usize = 8 << 20;
/// The writes that were already under way have room up to this.
const MOST_WAITING_BYTES_OF_WRITES: usize = 32 << 20;
/// What a waiting question to the writer is counted as.
const QUESTION_BYTES: usize = 128;

/// The pause after a batch of lines, so that a busy server does not wake the writer for each.
const GATHERING_TIME: Duration = Duration::from_millis(2);
const RETRY_TIME: Duration = Duration::from_secs(1);
/// How long the last records may delay the program's exit.
const FINISH_TIME: Duration = Duration::from_secs(3);

enum Job {
    Line(Vec<u8>),

    /// Answered once all that came before it has been written, and there is room for more.
    Ready(oneshot::Sender<Result<(), String>>),
    Finish(mpsc::Sender<Result<(), String>>),
}

#[derive(Default)]
struct Backlog {
    waiting_bytes: AtomicUsize,
    lost_records: AtomicUsize,
}

pub(super) struct Trail {
    jobs: mpsc::Sender<Job>,
    backlog: Arc<Backlog>,
    writer: Thread,
    has_arguments: bool,
    refusals: Refusals,
}

#[derive(Serialize)]
struct WithArguments<'a> {
    #[serde(flatten)]
    record: &'a CallRecord<'a>,
    arguments: Option<Box<RawValue>>,
}

impl Trail {
    pub(super) fn start(settings: &Audit) -> Result<Arc<Self>, String> {
        let file = AuditFile::open(&settings.file)?;
        let (jobs, queue) = mpsc::channel();
        let backlog = Arc::<Backlog>::default();
        let shared = backlog.clone();
        let writer = thread::spawn(move || write_out(&queue, file, &shared));
        Ok(Arc::new(Self {
            jobs,
            backlog,
            writer: writer.thread().clone(),
            has_arguments: settings.arguments,
            refusals: Refusals::default(),
        }))
    }

    pub(super) fn add(&self, record: &CallRecord<'_>) {
        let most = match record.may_have_written() {
            true => MOST_WAITING_BYTES_OF_WRITES,
            false => MOST_WAITING_BYTES,
        };
        if record.outcome() == CallOutcome::RateLimited {
            self.refusals
                .count(record)
                .inspect(|line| self.add_line(line, most));
        // Anyone can be a guest, and a full disk stops everyone's writes.
        } else if self.has_arguments && !record.__is_guest() {
            let arguments = record.arguments();
            self.add_line(&WithArguments { record, arguments }, most);
        } else {
            self.add_line(record, most);
        }
    }

    /// Adds the counts of refused calls, for each caller whose last line is at least this old.
    pub(super) fn add_counted(&self, age: Duration) {
        for line in self.refusals.due(age) {
            self.add_line(&line, MOST_WAITING_BYTES);
        }
    }

    /// The line is lost if `most` bytes are waiting already.
    fn add_line(&self, value: &impl Serialize, most: usize) {
        let mut line = Vec::with_capacity(256);
        let written = serde_json::to_writer(&mut line, value);
        line.push(b'\n');
        if written.is_ok() && self.reserve(line.len(), most) {
            let _ = self.jobs.send(Job::Line(line));
        } else {
            self.backlog.lost_records.fetch_add(1, Relaxed);
        }
    }

    /// Whether the file can take the record of a call that is about to be sent.
    pub(super) async fn ready(&self) -> Result<(), BoxError> {
        if !self.reserve(QUESTION_BYTES, MOST_WAITING_BYTES) {
            return Err("too many records are waiting to be written".into());
        }
        let (answer, answered) = oneshot::channel();
        self.hurry(Job::Ready(answer));
        Ok(answered.await??)
    }

    pub(super) fn finish(&self) -> Result<(), String> {
        self.add_counted(Duration::ZERO);
        let (answer, answered) = mpsc::channel();
        self.hurry(Job::Finish(answer));
        let late = |_| Err("the audit file is too slow, and its last records are lost".into());
        answered.recv_timeout(FINISH_TIME).unwrap_or_else(late)
    }

    fn reserve(&self, bytes: usize, most: usize) -> bool {
        let has_room = self.backlog.waiting_bytes.load(Relaxed) < most;
        if has_room {
            self.backlog.waiting_bytes.fetch_add(bytes, Relaxed);
        }
        has_room
    }

    fn hurry(&self, job: Job) {
        let _ = self.jobs.send(job);
        self.writer.unpark();
    }
}

fn write_out(queue: &mpsc::Receiver<Job>, mut file: AuditFile, backlog: &Backlog) {
    // The lines stay here until the file has them, so an outage loses none that fit.
    let mut lines = Vec::new();
    let mut has_failed = false;
    loop {
        let first = match has_failed {
            true => queue.recv_timeout(RETRY_TIME).ok(),
            false => match queue.recv() {
                Ok(job) => Some(job),
                Err(_) => return,
            },
        };
        let (mut questions, mut finish) = (Vec::new(), None);
        for job in first.into_iter().chain(queue.try_iter()) {
            match job {
                Job::Line(line) => lines.extend(line),

                Job::Ready(answer) => questions.push(answer),
                Job::Finish(answer) => finish = Some(answer),
            }
        }
        if !has_failed && let lost @ 1.. = backlog.lost_records.swap(0, Relaxed) {
            tracing::error!("{lost} audit records were lost, because too many were waiting");
            let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
            let line = format!("{}\n", json!({ "time": time, "lost_records": lost }));
            backlog.waiting_bytes.fetch_add(line.len(), Relaxed);
            lines.extend(line.bytes());
        }

        let before = lines.len();
        let written = file.append(&mut lines);
        let freed = before - lines.len() + questions.len() * QUESTION_BYTES;
        backlog.waiting_bytes.fetch_sub(freed, Relaxed);
        match (&written, has_failed) {
            (Err(cause), false) => tracing::error!("{cause}; calls that write are refused"),
            (Ok(()), true) => tracing::info!("the audit file can be written again"),
            _ => {}
        }
        has_failed = written.is_err();

        if !questions.is_empty() {
            let ready = written.clone().and_then(|()| file.has_room());
            for answer in questions {
                let _ = answer.send(ready.clone());
            }
        }
        if let Some(answer) = finish {
            let unwritten = lines.iter().filter(|byte| **byte == b'\n').count();
            let lost = unwritten + backlog.lost_records.load(Relaxed);
            let _ = answer.send(match lost {
                0 => Ok(()),
                _ => Err(format!("{lost} audit records could not be written")),
            });
        }
        thread::park_timeout(GATHERING_TIME);
    }
}
