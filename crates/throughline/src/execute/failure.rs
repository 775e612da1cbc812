//! Each way in which a call can fail before it has a result, and what the model is told about it.

use std::{any::Any, time::Duration};

use axum::BoxError;
use throughline_base::with_causes;

use super::{Ending, Executed, result::ToolResult};
use crate::{
    json,
    operation::Location,
    plan::{Field, RequestPlan},
};

pub(super) const OUTCOME_UNKNOWN: &str =
    "The outcome is unknown: check whether it took effect before you repeat it.";

/// The arguments are not an object. This is a JSON-RPC error, not a tool result.
pub(crate) struct InvalidArguments(pub(crate) String);

pub(crate) enum Failure {
    Malformed(String),
    /// An argument is unknown, hidden, or cannot be written into the request.
    Refused(String),
    /// This many calls are already in flight.
    Busy(usize),
    /// This many calls to the tool's API are in flight, which is that API's share.
    ApiBusy(usize),
    /// The server could not get the token that the API needs. The cause has been logged.
    NoToken(String),
    /// The pin stopped the request, since the arguments led it to another path or method.
    OtherPath,
    OtherMethod,
    /// The arguments made the query that another operation is known by.
    OtherQuery,
    /// No connection could be made, so nothing was sent.
    Unreachable(BoxError),
    Broken(BoxError),
    TimedOut(Duration),
    BatchTimedOut,
    Panicked(Box<dyn Any + Send>),
}

impl Failure {
    /// Logs the cause, and gives the model a result that says whether anything was sent.
    pub(super) fn explain(self, plan: &RequestPlan) -> Result<Executed, InvalidArguments> {
        let ending = match self {
            Self::Malformed(_) | Self::Refused(_) => Ending::Unsent,
            Self::OtherPath | Self::OtherMethod | Self::OtherQuery => Ending::Strayed,
            _ => Ending::Failed,
        };
        let result = self.into_result(plan)?;
        Ok(Executed {
            ending,
            ..result.into()
        })
    }

    fn into_result(self, plan: &RequestPlan) -> Result<ToolResult, InvalidArguments> {
        let unsent = |cause: &str| format!("{cause}. Nothing was sent.");
        let unknown = |cause: &str| format!("{cause}. {OUTCOME_UNKNOWN}");
        let strayed = |blamed: &str| {
            let (method, route) = (&plan.method, &plan.route.template);
            unsent(&format!(
                "With {blamed}, the request would reach another route than {method} {route}"
            ))
        };
        Ok(ToolResult::error(match self {
            Self::Malformed(message) => return Err(InvalidArguments(message)),
            Self::Refused(reason) => unsent(&reason),
            Self::Busy(limit) => format!(
                "The server is busy with {limit} calls, which is its limit. Nothing was sent; try again shortly."
            ),
            Self::ApiBusy(limit) => format!(
                "This tool's API is busy with {limit} calls, which is its limit. Nothing was sent; try again shortly."
            ),
            Self::NoToken(reason) => unsent(&reason),
            Self::OtherPath => strayed(&format!("this value of {}", path_arguments(plan))),
            Self::OtherQuery => strayed("the query that these arguments make"),
            Self::OtherMethod => strayed("these arguments, which change its method"),
            Self::Unreachable(error) => {
                let (api, server) = (callee(plan), plan.delivery.destination.base());
                let address = server
                    .map(|server| format!(" at {server}"))
                    .unwrap_or_default();
                tracing::error!(
                    "the {api}{address} could not be reached: {}",
                    with_causes(&*error)
                );
                unsent(&format!("The {api} could not be reached"))
            }
            Self::Broken(error) => {
                let api = callee(plan);
                tracing::error!(
                    "the connection to the {api} broke during a tool call: {}",
                    with_causes(&*error)
                );
                unknown(&format!("The connection to the {api} broke"))
            }
            Self::TimedOut(limit) => {
                tracing::warn!(?limit, "a tool call ran out of time and was dropped");
                unknown(&format!(
                    "The call did not finish within its limit of {limit:?} and was stopped"
                ))
            }
            Self::BatchTimedOut => {
                tracing::warn!("a tool call was dropped because its batch ran out of time");
                unknown(
                    "The batch used up the time that its calls share, so this call was stopped. It has more time if you send it by itself",
                )
            }
            Self::Panicked(payload) => {
                let owned = || payload.downcast_ref().map(String::as_str);
                let panic = payload.downcast_ref::<&str>().copied().or_else(owned);
                tracing::error!(panic, "the application panicked during a tool call");
                unknown("The application failed")
            }
        }))
    }
}

/// What a message calls the server that takes the call. Its address is not for callers to know.
fn callee(plan: &RequestPlan) -> String {
    let api = plan
        .delivery
        .api
        .as_ref()
        .filter(|_| plan.delivery.destination.base().is_some());
    match api.map(|api| api.name.as_ref().unwrap_or(&api.title)) {
        Some(name) if name.is_empty() => "API".into(),
        Some(name) => format!("API `{}`", json::excerpt(name)),
        None => "application".into(),
    }
}

fn path_arguments(plan: &RequestPlan) -> String {
    let fields = plan.fields.iter();
    let in_path = fields.filter(|field| field.location == Location::Path);
    let names = in_path.filter_map(Field::argument);
    let names = names.map(|name| format!("`{name}`"));
    let all = names.reduce(|all, name| all + " or " + &name);
    all.unwrap_or("its path".into())
}
