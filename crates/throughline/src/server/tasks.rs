//! The tasks extension, on top of HTTP's 202 and `Location`. A task's id is its sealed address, so
//! nothing is stored.

use std::time::{Duration, SystemTime};

use http::{StatusCode, header::RETRY_AFTER};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{
    Abilities, CallMethod, Code, Context, Fault, Message, Outcome, Server,
    abilities::Ability,
    asking,
    location::location,
    run::Call,
    seal::{NOT_ISSUED, milliseconds, now},
};
use crate::{
    catalogue::Tool,
    execute::{Ending, Executed, Sequel, result::JobState},
    json,
    operation::Location,
    plan::FIELDS_ARGUMENT,
};

const USUAL_INTERVAL: Duration = Duration::from_secs(1);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);
const STATUS_MESSAGE_BYTES: usize = 500;
const MOST_FIELDS_BYTES: usize = 1_000;

/// What is sealed in a task's id, after the name of its tool.
#[derive(Deserialize, Serialize)]
struct Task {
    path: String,
    query: String,
    /// The JSON text of the call's `_fields`.
    fields: Option<String>,
    created: u64,
}

impl Task {
    /// The arguments and the query with which an unlisted tool requests the task's address, if it can.
    fn request_by(&self, link: &Tool) -> Option<(String, Sequel)> {
        let plan = &link.plan.request;
        let in_path = plan
            .fields
            .iter()
            .filter(|field| field.location == Location::Path);
        let mut arguments = Vec::new();
        for (field, (_, value)) in in_path.zip(plan.route.values_in(&self.path)?) {
            match field.argument() {
                Some(name) => arguments.push((name, json::quote(&value))),
                None if field.constant()? == value => {}
                None => return None,
            }
        }
        let fields = self
            .fields
            .clone()
            .filter(|_| link.plan.response.budget.is_some());
        arguments.extend(fields.map(|fields| (FIELDS_ARGUMENT, fields)));

        // What the server sets or a rule hides is not taken from the address.
        let is_free = |pair: &&str| {
            form_urlencoded::parse(pair.as_bytes()).all(|(name, _)| {
                let mut own = plan
                    .fields
                    .iter()
                    .filter(|field| field.location == Location::Query);
                !plan.delivery.query.contains_key(&*name)
                    && !own.any(|field| {
                        field.argument().is_none() && json::are_alike(&field.wire, &name)
                    })
            })
        };
        let query = self
            .query
            .split('&')
            .filter(is_free)
            .collect::<Vec<_>>()
            .join("&");
        Some((
            json::object(arguments),
            Sequel {
                query,
                ..Sequel::default()
            },
        ))
    }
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
        let poll = &tool
            .task()
            .filter(|_| Abilities::of(request, context).has(Ability::Tasks))?
            .poll;
        let given = call.arguments.and_then(json::members).unwrap_or_default();
        let fields =
            json::member(&given, FIELDS_ARGUMENT).filter(|text| text.len() <= MOST_FIELDS_BYTES);
        let task =
            location(accepted, &poll.plan.request.delivery.destination, context).map(|address| {
                Task {
                    path: address.path().to_owned(),
                    query: address.query().unwrap_or_default().to_owned(),
                    fields: fields.map(str::to_owned),
                    created: now(),
                }
            });
        let Some(task) = task.filter(|task| task.request_by(poll).is_some()) else {
            tracing::warn!(
                tool = tool.name(),
                "a 202 did not become a task, because its `Location` is not on this server's route {}",
                poll.route()
            );
            return None;
        };
        let purpose = (&poll.plan.request, &["task", tool.name()][..]);
        let sealed = self.seal(&task, purpose, self.limits.task_time, context);
        let sealed =
            sealed.inspect_err(|cause| tracing::warn!("a 202 did not become a task. {cause}"));
        let id = format!("{}.{}", tool.name(), sealed.ok()?);
        Some(self.describe_task(&id, &task, "working", accepted, None))
    }

    /// Serves `tasks/get`, `tasks/update` and `tasks/cancel`.
    pub(super) async fn serve_task(
        &self,
        method: CallMethod,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        let abilities = Abilities::of(request, context);
        if !abilities.has(Ability::Tasks) {
            return Err(asking::missing([Ability::Tasks]));
        }
        self.check_caller(context, None)?;
        let id = request.string_param("taskId")?;
        let (name, sealed) = id.split_once('.').unwrap_or_default();
        let found = context.known(context.catalogue.tool(name));
        let Some((tool, links)) = found.and_then(|tool| Some((tool, tool.task()?))) else {
            return Err(Fault::invalid_params(format!(
                "`taskId` {NOT_ISSUED}. Nothing was sent."
            )));
        };
        let purpose = (&links.poll.plan.request, &["task", name][..]);
        let task: Task = self.open(sealed, "taskId", purpose, context)?;
        self.check_caller(context, Some(tool))?;
        let call = Call {
            tool,
            arguments: None,
            request,
            context,
        };

        let latest = match (method, &links.cancel) {
            (CallMethod::GetTask, _) => {
                let poll = self.ask_about(&task, &links.poll, None, call).await?;
                return self.report(&id, &task, poll, call).await;
            }
            (CallMethod::UpdateTask, _) => {
                let answers = json::object(asking::responses(request)?);
                self.ask_about(&task, &links.poll, Some(answers), call)
                    .await?
            }
            // MCP lets a server ignore a cancellation.
            (_, None) => return Ok(Outcome::Answered("{}".into())),
            (_, Some(cancel)) => {
                if !context.caller.may_know(cancel) {
                    return Err(Fault {
                        ending: Ending::Refused,
                        ..Fault::invalid_params("This caller may not do that")
                    });
                }
                self.check_caller(context, Some(cancel))?;
                // Once the job has ended, the DELETE would remove what it has made.
                match self.ask_about(&task, &links.poll, None, call).await? {
                    poll if poll.is_unfinished() => {
                        self.ask_about(&task, cancel, None, call).await?
                    }
                    poll => poll,
                }
            }
        };
        match latest.status.is_server_error() || is_passing(latest.status) {
            true => Err(latest.executed.into()),
            false => Ok(Outcome::Answered("{}".into())),
        }
    }

    /// Calls one of the task's unlisted tools. It fails unless the caller may see the task.
    async fn ask_about(
        &self,
        task: &Task,
        link: &Tool,
        answers: Option<String>,
        call: Call<'_>,
    ) -> Result<Answer, Fault> {
        let not_found = || Fault::invalid_params("Task not found");
        let (arguments, sequel) = task.request_by(link).ok_or_else(not_found)?;
        let call = Call {
            tool: link,
            arguments: Some(&arguments),
            ..call
        };
        let executed = self
            .execute(call, Some(&Sequel { answers, ..sequel }))
            .await?;
        match executed.ending {
            Ending::Answered(StatusCode::NOT_FOUND) | Ending::Strayed => Err(not_found()),
            Ending::Answered(status) if !is_refusal(status, &executed) => {
                Ok(Answer { status, executed })
            }
            _ => Err(executed.into()),
        }
    }

    async fn report(
        &self,
        id: &str,
        task: &Task,
        poll: Answer,
        call: Call<'_>,
    ) -> Result<Outcome<'static>, Fault> {
        let (is_unfinished, abilities) = (
            poll.is_unfinished(),
            Abilities::of(call.request, call.context),
        );
        let Answer {
            status,
            mut executed,
        } = poll;
        let job = executed.result.job;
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
            self.describe_task(id, task, state, &executed, detail),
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

/// What the task's address has answered.
struct Answer {
    status: StatusCode,
    executed: Executed,
}

impl Answer {
    fn is_unfinished(&self) -> bool {
        let Self { status, executed } = self;
        let has_signs = *status == StatusCode::ACCEPTED
            || executed.questions.is_some()
            || (status.is_success() && executed.header(RETRY_AFTER).is_some());
        (executed.result.job).map_or(has_signs, |job| job == JobState::Running)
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
