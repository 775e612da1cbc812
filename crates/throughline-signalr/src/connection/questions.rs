use std::collections::HashMap;
use std::sync::Mutex;

use serde_json::value::RawValue;
use tokio::sync::oneshot;

use crate::sync::lock;

type Answer = Result<Box<RawValue>, String>;

/// The client results that the server awaits from one connection.
#[derive(Default)]
pub(crate) struct Questions(Mutex<State>);

#[derive(Default)]
struct State {
    asked: u64,
    waiting: HashMap<String, oneshot::Sender<Answer>>,
    closed: bool,
}

/// One awaited result. Dropping it stops the wait.
pub(crate) struct Question<'a> {
    questions: &'a Questions,
    pub(crate) id: String,
    /// Fails if the connection closes first.
    pub(crate) answer: oneshot::Receiver<Answer>,
}

impl Questions {
    pub(crate) fn ask(&self) -> Question<'_> {
        let (sender, answer) = oneshot::channel();
        let mut state = lock(&self.0);
        state.asked += 1;
        // The prefix keeps it apart from the numbers that clients give their streams.
        let id = format!("s{}", state.asked);
        if !state.closed {
            state.waiting.insert(id.clone(), sender);
        }
        Question {
            questions: self,
            id,
            answer,
        }
    }

    pub(crate) fn answer(&self, id: &str, answer: Answer) {
        if let Some(sender) = lock(&self.0).waiting.remove(id) {
            let _ = sender.send(answer);
        }
    }

    pub(crate) fn close(&self) {
        let mut state = lock(&self.0);
        state.closed = true;
        state.waiting.clear();
    }
}

impl Drop for Question<'_> {
    fn drop(&mut self) {
        lock(&self.questions.0).waiting.remove(&self.id);
    }
}
