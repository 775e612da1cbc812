//! Confirmations, and the questions that handlers ask.
//!
//! Either ends a request with [`Asking`]. The client sends the request again, with its answers and the
//! sealed state. For a legacy client, the protocol layer does that in its place.

mod confirmation;
mod spent;
mod waiting;

use std::{collections::BTreeMap, ops::ControlFlow};

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{json, value::RawValue};

pub(super) use confirmation::Rows;
pub(crate) use spent::Spent;
pub(crate) use waiting::{Line, Waiting};

use super::{
    Abilities, Code, Era, Fault, Message, Server,
    abilities::Ability,
    run::{Call, Ran},
    seal::{milliseconds, now},
};
use crate::{
    execute::{Ending, Executed, Sequel},
    json::{self, Members, Type},
};

const ALREADY_USED: &str = "This answer has been used. If it was a yes, the call was already sent, and it is not sent again. Check whether it took effect before you make a new call.";

/// An input-required result.
pub(crate) struct Asking {
    /// Each key, with the JSON text of its request.
    pub(crate) requests: Vec<(String, String)>,
    pub(crate) state: String,
    pub(crate) is_confirmation: bool,
}

#[derive(Clone, Copy, Default, Deserialize, PartialEq, Serialize)]
enum Stage {
    #[default]
    Unconfirmed,
    AwaitsConfirmation,
    Confirmed,
}

/// What is sealed in `requestState`.
#[derive(Default, Deserialize, Serialize)]
struct State {
    stage: Stage,
    /// By this a server knows that it has seen the state before.
    mark: Option<spent::Mark>,
    /// Another replica does not know that. It sends this key again, so an API that honours it acts once.
    idempotency_key: Option<String>,
    asked: Vec<String>,
    answers: BTreeMap<String, Box<RawValue>>,
}

/// What the earlier rounds of a call have settled.
pub(super) struct History {
    state: State,
    pub(super) sequel: Sequel,
}

impl Call<'_> {
    pub(super) fn is_conversation(&self) -> bool {
        let is_sequel = |(key, _): &(_, _)| key == "inputResponses" || key == "requestState";
        self.tool.listing.needs_confirmation
            || self.requires_task()
            || self.request.params.iter().any(is_sequel)
    }

    fn requires_task(&self) -> bool {
        (self.tool.listing.extras.as_ref()).is_some_and(|extras| extras.is_task_required)
    }

    /// Ends a call that needs more than its client can do. Legacy revisions have no error for that.
    fn unable(&self, fault: Fault) -> Result<Ran, Fault> {
        match self.context.client.era {
            Era::Legacy => Ok(Ran::error(fault.message)),
            Era::Modern => Err(fault),
        }
    }

    /// The arguments in order of name and without white space, which a retry may change.
    fn sorted_arguments(&self) -> String {
        let text = self.arguments.unwrap_or("{}");
        let text = json::without_spaces(text).unwrap_or(text.into());
        let Some(mut members) = json::members(&text) else {
            return text.into_owned();
        };
        members.sort_by(|(a, _), (b, _)| a.cmp(b));
        json::object(members)
    }
}

impl Server {
    /// Reads the state and the answers that a request has, and gets a confirmation if one is missing.
    /// With `rows`, that is one confirmation for many calls, which have been rehearsed.
    pub(super) async fn resume(
        &self,
        call: Call<'_>,
        rows: Option<Rows<'_>>,
    ) -> Result<ControlFlow<Ran, Box<History>>, Fault> {
        let Call {
            tool,
            request,
            context,
            ..
        } = call;
        if call.requires_task() && !Abilities::of(request, context).has(Ability::Tasks) {
            return call
                .unable(missing([Ability::Tasks]))
                .map(ControlFlow::Break);
        }
        let (mut state, mut given) = match self.read_round(call) {
            Ok(round) => round,
            // A server that is not known to ask has no use for these parameters, unless it issued them.
            Err(_) if !context.catalogue.offer().questions => Default::default(),
            Err(fault) => return Err(fault),
        };
        let is_confirmation = state.stage == Stage::AwaitsConfirmation;
        let answer = confirmation::read(&given).filter(|_| is_confirmation);
        if (answer.is_some() || !is_confirmation)
            && state.mark.is_some_and(|mark| !self.spent.spend(mark))
        {
            return Ok(ControlFlow::Break(Ran::declined(ALREADY_USED)));
        }
        match answer {
            Some(Ok(())) => state.stage = Stage::Confirmed,
            Some(Err(refusal)) => return Ok(ControlFlow::Break(Ran::declined(refusal))),
            None => {}
        }
        given.retain(|_| !is_confirmation);
        if tool.listing.needs_confirmation && state.stage != Stage::Confirmed {
            return self
                .ask_to_confirm(call, rows)
                .await
                .map(ControlFlow::Break);
        }
        let parsed = given
            .iter()
            .map(|(key, text)| (key, RawValue::from_string((*text).to_owned())));
        let parsed = parsed.filter_map(|(key, answer)| Some((key.to_string(), answer.ok()?)));
        state.answers.extend(parsed);
        let answers = state
            .answers
            .iter()
            .map(|(key, answer)| (key, answer.get()));
        let sequel = Sequel {
            answers: (!state.answers.is_empty()).then(|| json::object(answers)),
            idempotency_key: state.idempotency_key.take(),
            ..Sequel::default()
        };
        Ok(ControlFlow::Continue(Box::new(History { state, sequel })))
    }

    /// A client sends the same request again once it has signed in, and that has to work.
    pub(super) fn refund_if_turned_away(&self, history: &History, executed: &Executed) {
        if executed.challenge.is_some() || executed.ending == Ending::Unsent {
            history.state.mark.inspect(|mark| self.spent.refund(*mark));
        }
    }

    /// The state that a request has, and those of its answers that were asked for.
    fn read_round<'a>(&self, call: Call<'a>) -> Result<(State, Members<'a>), Fault> {
        let Call {
            tool,
            request,
            context,
            ..
        } = call;
        let mut given = responses(request)?;
        if request.param("requestState").is_none() {
            // MCP lets a client answer before it is asked. That is no more than an argument can do.
            given.retain(|_| tool.listing.reads_answers);
            return Ok((State::default(), given));
        }
        let purpose = [tool.kind().noun(), tool.name(), &call.sorted_arguments()];
        let sealed = request.string_param("requestState")?;
        let state: State = self.open(
            &sealed,
            "requestState",
            (&tool.plan.request, &purpose),
            context,
        )?;
        given.retain(|(key, _)| state.asked.iter().any(|asked| asked == key));
        Ok((state, given))
    }

    async fn ask_to_confirm(&self, call: Call<'_>, rows: Option<Rows<'_>>) -> Result<Ran, Fault> {
        if rows.is_none()
            && let Some(refusal) = self.rehearse(call).await?
        {
            return Ok(Ran::Done(refusal));
        }
        if !Abilities::of(call.request, call.context).has(Ability::Form) {
            return Ok(Ran::declined(confirmation::CANNOT_ASK));
        }
        let state = State {
            stage: Stage::AwaitsConfirmation,
            ..State::default()
        };
        let question = match rows {
            Some(rows) => confirmation::for_rows(call.tool, rows),
            None => confirmation::for_call(call.tool, call.arguments),
        };
        Ok(self.ask(vec![question], state, call))
    }

    /// Turns the `inputRequests` of a handler's response into a request to the client.
    pub(super) fn pass_on(
        &self,
        questions: &str,
        history: Option<Box<History>>,
        call: Call<'_>,
    ) -> Result<Ran, Fault> {
        let mut state = history.map(|history| history.state).unwrap_or_default();
        let is_new = |key: &str| !state.answers.contains_key(key);
        let requests =
            match answerable(questions, Abilities::of(call.request, call.context), is_new) {
                Ok(requests) => requests,
                Err(fault) => return call.unable(fault),
            };
        for (key, _) in &requests {
            // Asking again would give the user no way out.
            let earlier = state.answers.remove(key);
            if let Some(verb) = earlier.and_then(|answer| confirmation::refused(answer.get())) {
                return Ok(Ran::declined(format!(
                    "The user {verb} a question that this needs answered."
                )));
            }
        }
        Ok(self.ask(requests, state, call))
    }

    fn ask(&self, requests: Vec<(String, String)>, mut state: State, call: Call<'_>) -> Ran {
        // Each round has a key of its own. Otherwise the application could repeat its question from a cache.
        let key = uuid::Uuid::new_v4();
        state.idempotency_key = Some(key.to_string());
        let expiry = now().saturating_add(milliseconds(self.limits.answer_time));
        state.mark = Some((expiry, key.as_u64_pair().1));
        state.asked = requests.iter().map(|(key, _)| key.clone()).collect();
        let purpose = [
            call.tool.kind().noun(),
            call.tool.name(),
            &call.sorted_arguments(),
        ];
        match self.seal(
            &state,
            (&call.tool.plan.request, &purpose),
            self.limits.answer_time,
            call.context,
        ) {
            Ok(sealed) => Ran::Asking(Box::new(Asking {
                requests,
                state: sealed,
                is_confirmation: state.stage == Stage::AwaitsConfirmation,
            })),
            Err(cause) => Ran::error(cause),
        }
    }
}

/// The members of a request's `inputResponses`.
pub(super) fn responses<'a>(request: &Message<'a>) -> Result<Members<'a>, Fault> {
    let responses = json::members(request.param("inputResponses").unwrap_or("{}"));
    let is_valid = |responses: &Members<'_>| {
        json::duplicate_key(responses).is_none()
            && responses
                .iter()
                .all(|(_, result)| Type::of(result) == Type::Object)
    };
    let advice = "`inputResponses` must be an object, with one result object for each key";
    responses
        .filter(is_valid)
        .ok_or_else(|| Fault::invalid_params(advice))
}

/// Those of a handler's requests that the client can answer. It is an error if there are none, or
/// if the handler has had answers to all of those, and so must be waiting for one of the others.
pub(super) fn answerable(
    questions: &str,
    abilities: Abilities,
    is_new: impl Fn(&str) -> bool,
) -> Result<Vec<(String, String)>, Fault> {
    let malformed = || {
        let message = "The application asked for input, but with no request that MCP has";
        Fault::new(StatusCode::OK, Code::InternalError, message)
    };
    let (mut requests, mut lacking) = (Vec::new(), Vec::new());
    for (key, request) in json::members(questions).ok_or_else(malformed)? {
        match Ability::to_answer(request).ok_or_else(malformed)? {
            ability if abilities.has(ability) => {
                requests.push((key.into_owned(), request.to_owned()))
            }
            ability => lacking.push(ability),
        }
    }
    if !lacking.is_empty() && !requests.iter().any(|(key, _)| is_new(key)) {
        return Err(missing(lacking));
    }
    if requests.is_empty() {
        return Err(malformed());
    }
    Ok(requests)
}

pub(super) fn missing(abilities: impl IntoIterator<Item = Ability>) -> Fault {
    let required = Ability::capabilities(abilities);
    let message = format!("This needs a client with these capabilities: {required}");
    Fault {
        data: Some(json!({ "requiredCapabilities": required }).to_string()),
        ..Fault::bad_request(Code::MissingCapability, message)
    }
}
