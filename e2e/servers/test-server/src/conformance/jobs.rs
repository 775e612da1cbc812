//! Jobs that are started with a POST, polled with a GET and cancelled with a DELETE.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::http::header::LOCATION;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Deserialize;
use throughline::routing::{get, post};
use throughline::{Answers, InputRequired, Router, mcp_tool};

use super::questions::{Name, name};

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/greeting", get(greet))
        .route("/jobs/slow", post(slow))
        .route("/jobs/refused", post(refused))
        .route("/jobs/broken", post(broken))
        .route("/jobs/one-question", post(one_question))
        .route("/jobs/two-questions", post(two_questions))
        .route("/jobs/personal", post(personal))
        .route("/jobs/{id}", get(poll).delete(cancel))
        .with_state(Jobs::default())
}

struct Job {
    ready_at: Instant,
    /// The keys of the questions that it still waits for.
    questions: Vec<&'static str>,
    outcome: (StatusCode, String),
}

#[derive(Clone, Default)]
struct Jobs(Arc<Mutex<Vec<Job>>>);

impl Jobs {
    fn start(
        &self,
        seconds: u16,
        questions: &[&'static str],
        status: StatusCode,
        text: &str,
    ) -> Response {
        let mut jobs = self.0.lock().expect("no handler panics");
        let location = format!("/jobs/{}", jobs.len());
        jobs.push(Job {
            ready_at: Instant::now() + Duration::from_secs(seconds.into()),
            questions: questions.into(),
            outcome: (status, text.into()),
        });
        (StatusCode::ACCEPTED, [(LOCATION, location)]).into_response()
    }

    fn with(&self, id: usize, act: impl FnOnce(&mut Job) -> Response) -> Response {
        let mut jobs = self.0.lock().expect("no handler panics");
        jobs.get_mut(id)
            .map_or_else(|| StatusCode::NOT_FOUND.into_response(), act)
    }
}

async fn poll(State(jobs): State<Jobs>, Path(id): Path<usize>, answers: Answers) -> Response {
    jobs.with(id, |job| {
        job.questions.retain(|key| answers.get(key).is_none());
        let open = job
            .questions
            .iter()
            .map(|key| InputRequired::form::<Name>(*key, "Who agrees?"));
        match open.reduce(InputRequired::and) {
            Some(questions) => questions.into_response(),
            None if Instant::now() < job.ready_at => StatusCode::ACCEPTED.into_response(),
            None => job.outcome.clone().into_response(),
        }
    })
}

async fn cancel(State(jobs): State<Jobs>, Path(id): Path<usize>) -> Response {
    jobs.with(id, |job| {
        if Instant::now() < job.ready_at || !job.questions.is_empty() {
            (job.ready_at, job.questions) = (Instant::now(), Vec::new());
            job.outcome = (StatusCode::GONE, "It was cancelled.".into());
        }
        StatusCode::NO_CONTENT.into_response()
    })
}

/// Greets someone at once.
#[mcp_tool(name = "greet")]
async fn greet(Query(person): Query<Name>) -> String {
    format!("Hello, {}!", person.name)
}

#[derive(Deserialize, JsonSchema)]
struct Work {
    #[serde(default)]
    seconds: u16,
    #[serde(default)]
    label: String,
}

/// Starts a job that takes some seconds.
#[mcp_tool(name = "slow_compute", task = poll, task_cancel)]
async fn slow(State(jobs): State<Jobs>, Query(work): Query<Work>) -> Response {
    jobs.start(
        work.seconds,
        &[],
        StatusCode::OK,
        &format!("Finished {}", work.label),
    )
}

/// Starts a job that ends in an error of its own.
#[mcp_tool(name = "failing_job", task = poll, task_cancel, task_required)]
async fn refused(State(jobs): State<Jobs>) -> Response {
    jobs.start(
        1,
        &[],
        StatusCode::UNPROCESSABLE_ENTITY,
        "The input was wrong.",
    )
}

/// Starts a job on which the server fails.
#[mcp_tool(name = "protocol_error_job", task = poll, task_cancel)]
async fn broken(State(jobs): State<Jobs>) -> Response {
    jobs.start(
        0,
        &[],
        StatusCode::OK,
        r#"{"status": "failed", "reason": "The worker crashed."}"#,
    )
}

#[derive(Deserialize, JsonSchema)]
struct File {
    // The suite calls the first tool with no arguments, so none can be required.
    #[serde(default)]
    filename: String,
}

/// Starts a job that waits for one answer.
#[mcp_tool(name = "confirm_delete", task = poll, task_cancel)]
async fn one_question(State(jobs): State<Jobs>, Query(file): Query<File>) -> Response {
    jobs.start(
        0,
        &["owner"],
        StatusCode::OK,
        &format!("Deleted {}", file.filename),
    )
}

/// Starts a job that waits for two answers.
#[mcp_tool(name = "multi_input", task = poll, task_cancel)]
async fn two_questions(State(jobs): State<Jobs>) -> Response {
    jobs.start(0, &["owner", "reviewer"], StatusCode::OK, "Both agreed.")
}

/// Asks for a name, and then starts a job that greets it.
#[mcp_tool(name = "test_tool_with_task", task = poll, task_cancel)]
async fn personal(State(jobs): State<Jobs>, answers: Answers) -> Result<Response, InputRequired> {
    Ok(jobs.start(
        0,
        &[],
        StatusCode::OK,
        &format!("Hello, {}!", name(&answers)?),
    ))
}
