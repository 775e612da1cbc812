//! The tasks extension, on top of HTTP's 202 and `Location`. A task's id is its sealed address, so
//! nothing is stored.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use http::{Method, StatusCode, Uri, header::RETRY_AFTER};
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Abilities, Code, Context, Fault, Message, Outcome, Server,
    abilities::Ability,
    asking,
    location::location,
    run::Call,
    seal::{milliseconds, now},
};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed, Sequel, result::JobState},
    json,
    operation::Target,
};

const PURPOSE: &[&str] = &["task"];
const USUAL_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const STATUS_MESSAGE_BYTES: usize = 500;

/// What is sealed in a task's id.
#[derive(Deserialize, Serialize)]
struct Task {
    tool: String,
    path: String,
    query: String,
    created: u64,
}

fn target(tool: &Tool) -> Option<&Target> {
    tool.listing.extras.as_ref()?.task.as_ref()
}

impl Server {
    /// The members of a `CreateTaskResult`, if the tool, the client and the `Location` all allow a task.
    pub(super) fn begin_task(&self, accepted: &Executed, call: Call<'_>) -> Option<String> {
        let Call {
            tool,
            request,
            context,
            ..
        } = call;
        let target =
            target(tool).filter(|_| Abilities::of(request, context).has(Ability::Tasks))?;
        let address = location(accepted, &target.get.destination, context);
        let Some(address) =
            address.filter(|address| target.route.values_in(address.path()).is_some())
        else {
            tracing::warn!(
                tool = tool.name(),
                "a 202 did not become a task, because its `Location` is not on this server's route {}",
                target.route.template
            );
            return None;
        };
        // The server's own key is added to each poll, and a copy of it in the address has been redacted.
        let is_own = |pair: &&str| {
            let name = pair.split('=').next().unwrap_or_default();
            target
                .get
                .query
                .contains_key(&*percent_decode_str(name).decode_utf8_lossy())
        };
        let pairs = address.query().unwrap_or_default().split('&');
        let task = Task {
            tool: tool.name().to_owned(),
            path: address.path().to_owned(),
            query: pairs
                .filter(|pair| !is_own(pair))
                .collect::<Vec<_>>()
                .join("&"),
            created: now(),
        };
        let id = self.seal(&task, PURPOSE, self.limits.task_time, context);
        let id = id.inspect_err(|cause| tracing::warn!("a 202 did not become a task. {cause}"));
        Some(self.describe_task(&id.ok()?, &task, "working", accepted, None))
    }

    /// Serves `tasks/get`, `tasks/update` and `tasks/cancel`.
    pub(super) async fn serve_task(
        &self,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let abilities = Abilities::of(request, context);
        if !abilities.has(Ability::Tasks) {
            return Err(asking::missing([Ability::Tasks]));
        }
        self.check_caller(context, None)?;
        let id = request.string_param("taskId")?;
        let task: Task = self.open(&id, "taskId", PURPOSE, context)?;
        let not_found = || Fault::invalid_params("Task not found");
        let tool = context.catalogue.tool(&task.tool);
        let tool = context.known(tool).ok_or_else(not_found)?;
        self.check_caller(context, Some(tool))?;
        // The configuration may have changed since the task began.
        let target = target(tool).filter(|target| target.route.values_in(&task.path).is_some());
        let target = target.ok_or_else(not_found)?;

        let acknowledgement = Outcome::Answered("{}".into());
        let (method, delivery) = match (&*request.method, &target.delete) {
            ("tasks/cancel", Some(delete)) => (Method::DELETE, delete),
            // MCP lets a server ignore a cancellation.
            ("tasks/cancel", None) => return Ok(acknowledgement),
            _ => (Method::GET, &target.get),
        };
        let own_query = delivery
            .with_query(&Uri::from_static("/"))
            .ok_or_else(not_found)?;
        let query = [&*task.query, own_query.query().unwrap_or_default()].join("&");
        let address = match query.trim_matches('&') {
            "" => task.path.clone(),
            query => format!("{}?{query}", task.path),
        };
        let is_update = request.method == "tasks/update";
        let answers = is_update.then(|| asking::responses(request)).transpose()?;
        let sequel = Sequel {
            address: Some(address.parse().map_err(|_| not_found())?),
            answers: answers.map(json::object),
            idempotency_key: None,
        };
        let call = Call {
            tool,
            arguments: None,
            request,
            context,
        };
        let plan = Arc::new(self.plan_for_link(call, method, target, delivery)?);
        let mut executed = self.execute(&plan, call, Some(&sequel)).await?;

        let status = match executed.ending {
            Ending::Answered(StatusCode::NOT_FOUND) | Ending::Strayed => return Err(not_found()),
            Ending::Answered(status) if !is_refusal(status, &executed) => status,
            _ => return Err(executed.into()),
        };
        if request.method != "tasks/get" {
            let has_failed = status.is_server_error() || is_passing(status);
            return if has_failed {
                Err(executed.into())
            } else {
                Ok(acknowledgement)
            };
        }
        let job = executed.result.job;
        let is_unfinished = status == StatusCode::ACCEPTED
            || job == Some(JobState::Running)
            || (status.is_success() && executed.header(RETRY_AFTER).is_some());
        let (state, detail) = if let Some(questions) = &executed.questions {
            let requests = asking::answerable(questions, abilities, |_| true)?;
            (
                "input_required",
                Some(("inputRequests", json::object(requests))),
            )
        } else if job == Some(JobState::Failed) {
            let error = json!({ "code": Code::InternalError as i32, "message": format!("The job has failed: {}", executed.result.first_text()) });
            ("failed", Some(("error", error.to_string())))
        } else if status == StatusCode::GONE || job == Some(JobState::Cancelled) {
            ("cancelled", None)
        } else if is_unfinished || is_passing(status) {
            ("working", None)
        } else {
            // The extension keeps `failed` from the errors of a tool, which are results like any other.
            if status.is_server_error() {
                let note =
                    "That was the answer to a poll, so the outcome of the work itself is unknown.";
                executed.result.notes.push(note.into());
            }
            self.add_link(&mut executed, call).await;
            let mut result = Vec::with_capacity(executed.result.size_hint());
            json::write_object(&mut result, |members| {
                members.add("resultType", r#""complete""#);
                executed.result.write(members);
            });
            (
                "completed",
                Some(("result", String::from_utf8_lossy(&result).into_owned())),
            )
        };
        Ok(Outcome::Answered(
            self.describe_task(&id, &task, state, &executed, detail),
        ))
    }

    fn describe_task(
        &self,
        id: &str,
        task: &Task,
        state: &str,
        latest: &Executed,
        detail: Option<(&str, String)>,
    ) -> String {
        let time = |milliseconds| {
            let time = SystemTime::UNIX_EPOCH + Duration::from_millis(milliseconds);
            json::quote(&humantime::format_rfc3339_millis(time).to_string())
        };
        let interval = retry_after(latest)
            .unwrap_or(USUAL_INTERVAL)
            .max(SHORTEST_INTERVAL);
        let has_message = detail.is_none() || state == "failed";
        let message = || {
            json::quote(&json::start_within(
                latest.result.first_text(),
                STATUS_MESSAGE_BYTES,
            ))
        };
        let members = [
            ("taskId", Some(json::quote(id))),
            ("status", Some(json::quote(state))),
            ("statusMessage", has_message.then(message)),
            ("createdAt", Some(time(task.created))),
            ("lastUpdatedAt", Some(time(now().max(task.created)))),
            (
                "ttlMs",
                Some(milliseconds(self.limits.task_time).to_string()),
            ),
            ("pollIntervalMs", Some(milliseconds(interval).to_string())),
        ];
        json::object_of_some(
            members
                .into_iter()
                .chain(detail.map(|(key, text)| (key, Some(text)))),
        )
    }
}

/// The caller may not see the task. A redirect that is no error leads to the task's result.
fn is_refusal(status: StatusCode, poll: &Executed) -> bool {
    matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
        || (status.is_redirection() && poll.result.is_error)
}

/// Trouble on the way to the task, which says nothing about the task itself.
fn is_passing(status: StatusCode) -> bool {
    matches!(status.as_u16(), 408 | 429 | 502..=504)
}

fn retry_after(executed: &Executed) -> Option<Duration> {
    let text = executed.header(RETRY_AFTER)?.trim();
    let until_date = || {
        Some(
            httpdate::parse_http_date(text)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    text.parse()
        .ok()
        .map(Duration::from_secs)
        .or_else(until_date)
}
