//! A call that runs in a task of its own, so that its limits hold while its client is not reading.

use std::{
    pin::Pin,
    task::{Context, Poll, ready},
};

use futures_util::{FutureExt, Stream};
use http::StatusCode;
use serde_json::json;
use tokio::{sync::mpsc, task::JoinHandle};
use tracing::Instrument;

use super::methods::Reply;
use crate::{
    extract::{Progress, Report},
    transport::message::{Fault, INTERNAL_ERROR},
};

pub(super) enum Step {
    Notification(Vec<u8>),
    Reply(Reply),
}

/// Yields progress notifications and then the reply. Dropping it cancels the call.
pub(super) struct Running {
    /// JSON text.
    token: String,
    reports: mpsc::Receiver<Report>,
    task: Option<JoinHandle<Option<Reply>>>,
    reply: Option<Reply>,
}

impl Running {
    pub(super) fn spawn<F: Future<Output = Option<Reply>> + Send + 'static>(
        token: String,
        answer: impl FnOnce(Progress) -> F,
    ) -> Self {
        let (progress, reports) = Progress::channel();
        Self {
            token,
            reports,
            task: Some(tokio::spawn(answer(progress).in_current_span())),
            reply: None,
        }
    }
}

impl Stream for Running {
    type Item = Step;

    fn poll_next(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Step>> {
        if let Some(Poll::Ready(joined)) = self.task.as_mut().map(|task| task.poll_unpin(context)) {
            let stopped = || {
                Reply::fault(
                    &Fault::new(
                        StatusCode::INTERNAL_SERVER_ERROR,
                        INTERNAL_ERROR,
                        "The call was stopped; its outcome is unknown",
                    ),
                    None,
                )
            };
            self.reply = joined.unwrap_or_else(|_| Some(stopped()));
            self.task = None;
            // The handler may have kept a clone. What it reported so far is still delivered.
            self.reports.close();
        }
        match ready!(self.reports.poll_recv(context)) {
            Some(report) => {
                Poll::Ready(Some(Step::Notification(notification(&self.token, report))))
            }
            None if self.task.is_some() => Poll::Pending,
            None => Poll::Ready(self.reply.take().map(Step::Reply)),
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(task) = &self.task {
            task.abort();
        }
    }
}

fn notification(
    token: &str,
    Report {
        done,
        total,
        message,
    }: Report,
) -> Vec<u8> {
    let total = total
        .map(|total| format!(r#","total":{}"#, json!(total)))
        .unwrap_or_default();
    let message = message
        .map(|message| format!(r#","message":{}"#, json!(message)))
        .unwrap_or_default();
    let params = format!(
        r#"{{"progressToken":{token},"progress":{}{total}{message}}}"#,
        json!(done)
    );
    format!(r#"{{"jsonrpc":"2.0","method":"notifications/progress","params":{params}}}"#)
        .into_bytes()
}
