//! The one table from MCP's methods to their outcomes.

use http::StatusCode;

use super::{
    Asking, CallMethod, Code, Context, Era, Fault, Listener, Message, Method, Page, Server,
};
use crate::{
    access::{Caller, Challenge},
    execute::Executed,
    json,
};

/// The result of a request that did not end in a [`Fault`].
pub(crate) enum Outcome<'a> {
    Called(Executed),
    Listed(Page<'a>),
    /// The text of a JSON object that a client may keep for as long as a listing.
    Fixed(String),
    /// The text of a JSON object that is for this caller alone.
    Answered(String),
    /// The request must be sent again, with answers.
    Asking(Box<Asking>),
    /// The text of a JSON object that describes a new task.
    Task(String),
    /// Notifications follow, and the listener itself gives the result.
    Listening(Box<Listener>),
}

impl Server {
    pub(crate) async fn dispatch<'a>(
        &self,
        request: &Message<'_>,
        context: &'a Context,
    ) -> Result<Outcome<'a>, Fault> {
        let method = Method::of(request, context);
        if matches!(method, Some(Method::Call(CallMethod::Tool))) && self.oversight.is_none() {
            return self.call_tool(request, context).await;
        }
        // The other methods are boxed together, so that they add nothing to the size of a call's future.
        Box::pin(self.dispatch_other(method, request, context)).await
    }

    async fn dispatch_other<'a>(
        &self,
        method: Option<Method>,
        request: &Message<'_>,
        context: &'a Context,
    ) -> Result<Outcome<'a>, Fault> {
        match method {
            Some(Method::Call(method)) => match &self.oversight {
                Some(oversight) => {
                    let context = &context.with_new_trail();
                    let work = Box::pin(self.dispatch_call(method, request, context));
                    self.oversee(oversight, method, request, context, work)
                        .await
                }
                None => self.dispatch_call(method, request, context).await,
            },
            Some(Method::Discover) => Ok(Outcome::Fixed(self.discovery(context).await)),
            Some(Method::Initialize) => {
                let requested = request.string_param("protocolVersion")?;
                Ok(Outcome::Fixed(self.handshake(&requested, context).await))
            }
            Some(Method::Ping) => Ok(Outcome::Fixed("{}".into())),
            Some(Method::List(list)) => {
                self.list(list, request, context).await.map(Outcome::Listed)
            }
            Some(Method::Listen) if self.succession.is_some() => {
                let listener = self.subscribe(request, context).await?;
                Ok(Outcome::Listening(listener.into()))
            }
            Some(Method::Listen) | None => {
                // A legacy client would take 404 to mean that its session has ended.
                let status = match context.client.era {
                    Era::Legacy => StatusCode::OK,
                    Era::Modern => StatusCode::NOT_FOUND,
                };
                let message = format!("Method not found: {}", json::excerpt(&request.method));
                Err(Fault::new(status, Code::MethodNotFound, message))
            }
        }
    }

    pub(super) async fn dispatch_call(
        &self,
        method: CallMethod,
        request: &Message<'_>,
        context: &Context,
    ) -> Result<Outcome<'static>, Fault> {
        match method {
            CallMethod::Tool => self.call_tool(request, context).await,
            CallMethod::Resource => self.read_resource(request, context).await,
            CallMethod::Prompt => self.get_prompt(request, context).await,
            CallMethod::Completion => self.complete(request, context).await,
            CallMethod::GetTask | CallMethod::UpdateTask | CallMethod::CancelTask => {
                self.serve_task(method, request, context).await
            }
        }
    }

    /// Writes the `result` of a JSON-RPC response.
    pub(crate) fn write_result(&self, outcome: &Outcome<'_>, era: Era, out: &mut Vec<u8>) {
        let challenge = match outcome {
            Outcome::Called(executed) => {
                executed.challenge.as_ref().and_then(Challenge::for_result)
            }
            _ => None,
        };
        json::write_object(out, |result| {
            if let Some((name, value)) = &challenge {
                json::write_object(result.key("_meta"), |meta| {
                    meta.add(name, &value.to_string());
                    if era == Era::Modern {
                        meta.merge(&self.introduction.meta);
                    }
                });
            } else if era == Era::Modern {
                result.add("_meta", &self.introduction.meta);
            }
            if era == Era::Modern {
                let result_type = match outcome {
                    Outcome::Asking(_) => r#""input_required""#,
                    Outcome::Task(_) => r#""task""#,
                    _ => r#""complete""#,
                };
                result.add("resultType", result_type);
                if matches!(outcome, Outcome::Listed(_) | Outcome::Fixed(_)) {
                    result.merge(&self.introduction.caching);
                }
            }
            match outcome {
                Outcome::Called(executed) => executed.result.write(result),
                Outcome::Listed(page) => page.write(result),
                Outcome::Fixed(object) | Outcome::Answered(object) | Outcome::Task(object) => {
                    result.merge(object)
                }
                Outcome::Listening(_) => {}
                Outcome::Asking(asking) => {
                    let requests = asking.requests.iter().map(|(key, request)| (key, request));
                    result.add("inputRequests", &json::object(requests));
                    json::write_string(result.key("requestState"), &asking.state);
                }
            }
        });
    }
}

impl Outcome<'_> {
    /// The challenge to send with the result, if the HTTP status can still be chosen.
    pub(crate) fn into_challenge(self, caller: &Caller) -> Option<Challenge> {
        match self {
            Self::Called(executed) => executed
                .challenge
                .filter(|challenge| challenge.is_status_for(caller)),
            _ => None,
        }
    }

    /// About how many bytes `write_result` needs.
    pub(crate) fn size_hint(&self) -> usize {
        256 + match self {
            Self::Called(executed) => executed.result.size_hint(),
            Self::Listed(page) => page.size_hint(),
            Self::Fixed(object) | Self::Answered(object) | Self::Task(object) => object.len(),
            Self::Asking(asking) => asking.state.len(),
            Self::Listening(_) => 0,
        }
    }
}
