//! A bounded queue of lines, and the thread that writes them.

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
        mpsc,
    },
    thread::{self, Thread},
    time::Duration,
};

use tokio::sync::oneshot;

/// What a waiting question to the writer is counted as.
const QUESTION_BYTES: usize = 128;
/// The pause after a batch of lines, so that a busy server does not wake the writer for each.
const GATHERING_TIME: Duration = Duration::from_millis(2);
const RETRY_TIME: Duration = Duration::from_secs(1);

/// Where the lines go.
pub(crate) trait Sink: Send + 'static {
    /// Removes from `lines` those that it has written. The rest are offered again.
    fn append(&mut self, lines: &mut Vec<u8>) -> Result<(), String>;

    /// Fails if one more line could not be written.
    fn has_room(&mut self) -> Result<(), String> {
        Ok(())
    }

    /// The line that stands for this many that found no room in the queue.
    fn note_of_loss(&self, lines: usize) -> String;
}

enum Job {
    Line(Vec<u8>),
    Ready(oneshot::Sender<Result<(), String>>),
    Finish(mpsc::Sender<usize>),
}

#[derive(Default)]
struct Backlog {
    waiting_bytes: AtomicUsize,
    lost_lines: AtomicUsize,
}

#[derive(Clone)]
pub(crate) struct Spool {
    jobs: mpsc::Sender<Job>,
    backlog: Arc<Backlog>,
    writer: Thread,
}

impl Spool {
    pub(crate) fn start(sink: impl Sink) -> Self {
        let (jobs, queue) = mpsc::channel();
        let backlog = Arc::<Backlog>::default();
        let shared = backlog.clone();
        let writer = thread::spawn(move || write_out(&queue, sink, &shared))
            .thread()
            .clone();
        Self {
            jobs,
            backlog,
            writer,
        }
    }

    /// The line is lost if `most` bytes are waiting already.
    pub(crate) fn add(&self, line: Vec<u8>, most: usize) {
        if self.reserve(line.len(), most) {
            let _ = self.jobs.send(Job::Line(line));
        } else {
            self.backlog.lost_lines.fetch_add(1, Relaxed);
        }
    }

    /// Succeeds once all earlier lines have been written, if there is room for more.
    pub(crate) async fn ready(&self, most: usize) -> Result<(), String> {
        if !self.reserve(QUESTION_BYTES, most) {
            return Err("too many records are waiting to be written".into());
        }
        let (answer, answered) = oneshot::channel();
        self.hurry(Job::Ready(answer));
        answered.await.map_err(|error| error.to_string())?
    }

    /// Waits for the last lines. It gives the number that could not be written, or nothing if the time ran out.
    pub(crate) fn finish(&self, time: Duration) -> Option<usize> {
        let (answer, answered) = mpsc::channel();
        self.hurry(Job::Finish(answer));
        answered.recv_timeout(time).ok()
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

fn write_out(queue: &mpsc::Receiver<Job>, mut sink: impl Sink, backlog: &Backlog) {
    // The lines stay here until the sink has them, so an outage loses none that fit.
    let mut lines = Vec::new();
    let mut has_failed = false;
    loop {
        let first = match has_failed || backlog.lost_lines.load(Relaxed) > 0 {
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
        if !has_failed && let lost @ 1.. = backlog.lost_lines.swap(0, Relaxed) {
            let note = sink.note_of_loss(lost);
            backlog.waiting_bytes.fetch_add(note.len(), Relaxed);
            lines.extend(note.bytes());
        }

        let before = lines.len();
        let written = sink.append(&mut lines);
        let freed = before - lines.len() + questions.len() * QUESTION_BYTES;
        backlog.waiting_bytes.fetch_sub(freed, Relaxed);
        has_failed = written.is_err();
        if !questions.is_empty() {
            let ready = written.and_then(|()| sink.has_room());
            for answer in questions {
                let _ = answer.send(ready.clone());
            }
        }
        if let Some(answer) = finish {
            let unwritten = lines.iter().filter(|byte| **byte == b'\n').count();
            let _ = answer.send(unwritten + backlog.lost_lines.load(Relaxed));
        }
        thread::park_timeout(GATHERING_TIME);
    }
}
