//! What is worked out at start-up so that a call is quick: how its arguments become a request, and
//! how the response becomes a result. `execute` carries a plan out.

mod arguments;
mod draft;
mod field;
pub(crate) mod paging;
mod secrets;
mod shaping;

use std::{sync::Arc, time::Duration};

use http::{HeaderName, Method};
use serde_json::Value;

pub(crate) use field::{BodyPlan, Field, Role};
pub(crate) use secrets::Secret;
pub(crate) use shaping::Shaping;

use crate::{
    operation::{
        AssumedGuards, Coverage, Delivery, Effect, Encoding, Fence, Imposed, Kind, Location,
        Operation, Paging, Responses, Route, ToolOptions, names,
    },
    schema::{Definitions, Outline, make_room_for_notes},
};

/// The argument with which a caller chooses the fields of a result.
pub(crate) const FIELDS_ARGUMENT: &str = "_fields";
/// The argument with which a caller goes on from where a result was shortened.
pub(crate) const SKIP_ARGUMENT: &str = "_skip";

#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// The name that clients call. Error messages and `ToolCall` report it too.
    pub(crate) name: String,
    pub(crate) request: RequestPlan,
    pub(crate) response: ResponsePlan,
    /// Replaces `Limits::call_time`.
    pub(crate) timeout: Option<Duration>,
}

/// How arguments become an `http::Request`, and where it is sent.
#[derive(Clone, Debug)]
pub(crate) struct RequestPlan {
    pub(crate) method: Method,
    pub(crate) route: Route,
    pub(crate) fields: Vec<Field>,
    pub(crate) body: Option<BodyPlan>,
    pub(crate) definitions: Arc<Definitions>,
    pub(crate) delivery: Delivery,
    pub(crate) coverage: Coverage,
    /// What rules hide or set. No argument may hold a field of such a name, at any depth.
    pub(crate) imposed: Vec<Arc<Imposed>>,
    pub(crate) fences: Vec<Fence>,
    /// The schemas are those of Rust types, which may have fields that they do not show.
    pub(crate) has_rust_types: bool,
    pub(crate) effect: Effect,
    /// Its body says what to remove.
    pub(crate) removes: bool,
    pub(crate) paging: Option<Box<Paging>>,
}

impl RequestPlan {
    pub(crate) fn sends_files(&self) -> bool {
        self.body
            .as_ref()
            .is_some_and(|body| matches!(body.encoding, Encoding::Multipart | Encoding::Binary))
    }

    /// The argument that takes a binary body.
    pub(crate) fn binary_body(&self) -> Option<&str> {
        self.body
            .as_ref()
            .filter(|body| body.encoding == Encoding::Binary)?;
        self.fields
            .iter()
            .find(|field| field.location == Location::WholeBody)?
            .argument()
    }

    pub(crate) fn field(&self, argument: &str) -> Option<&Field> {
        self.fields
            .iter()
            .find(|field| field.argument() == Some(argument))
    }
}

/// How a response becomes a result.
#[derive(Clone, Debug)]
pub(crate) struct ResponsePlan {
    pub(crate) kind: Kind,
    pub(crate) declared: Responses,
    pub(crate) secrets: Vec<Secret>,
    pub(crate) shaping: Shaping,
    pub(crate) output_schema: Option<Box<Value>>,
    pub(crate) assumed_guards: Option<Arc<AssumedGuards>>,
    /// Under `Mcp::compact`, the most bytes of text in a result. The call then also takes `_fields`.
    pub(crate) budget: Option<usize>,
    /// It is the response to a tool that is not read-only.
    pub(crate) is_write: bool,
    /// It is the response to a later request about the call, such as a task's poll.
    pub(crate) is_poll: bool,
}

impl ResponsePlan {
    /// Whether the model can make the call again, to see more of its result or other fields.
    pub(crate) fn may_repeat(&self) -> bool {
        !self.is_write && !self.is_poll
    }

    /// The arguments that narrow the result, and are never sent.
    pub(crate) fn narrowing_arguments(&self) -> &'static [&'static str] {
        match self.budget {
            None => &[],
            Some(_) if self.may_repeat() => &[FIELDS_ARGUMENT, SKIP_ARGUMENT],
            Some(_) => &[FIELDS_ARGUMENT],
        }
    }
}

impl Plan {
    /// `forwarded` lists the headers that are copied from the caller, which no argument may set.
    pub(crate) fn new(
        name: String,
        kind: Kind,
        operation: &Operation,
        options: &ToolOptions,
        forwarded: &[HeaderName],
        warnings: &mut Vec<String>,
    ) -> Result<Self, String> {
        if options.timeout.is_some_and(|timeout| timeout.is_zero()) {
            return Err("its timeout is zero, which allows nothing: raise it".into());
        }
        let (fields, body) = arguments::plan(operation, options, forwarded, warnings)?;
        let shaping = Shaping::new(options)?;
        let output = options.output.as_ref().filter(|_| kind == Kind::Tool);
        let is_write = kind == Kind::Tool && operation.advertised_effect(options) != Effect::Reads;
        let mut declared = operation.responses.clone();
        let mut output_schema = None;
        declared.outline.take_if(|_| shaping.function.is_some());
        if let Some((schema, definitions)) = output {
            declared.outline = Some(Outline::of(schema, definitions));
            let schema =
                output_schema.insert(Box::new(shaping.output_schema(schema, definitions)?));
            make_room_for_notes(schema, is_write);
        }
        Ok(Self {
            name,
            request: RequestPlan {
                method: operation.method.clone(),
                route: operation.route.clone(),
                fields,
                body,
                definitions: operation.definitions.clone(),
                delivery: operation.delivery.clone(),
                coverage: operation.coverage,
                imposed: options.imposed.clone(),
                fences: options.fences.clone(),
                has_rust_types: !operation.entry.is_in_document,
                effect: operation.effect(options),
                removes: operation.removes(options.name.as_deref()),
                paging: options.paging.clone().map(Box::new),
            },
            response: ResponsePlan {
                kind,
                declared,
                secrets: secrets::of(&operation.delivery),
                output_schema,
                shaping,
                assumed_guards: operation.assumed_guards.clone(),
                budget: None,
                is_write,
                is_poll: false,
            },
            timeout: options.timeout.or(operation.delivery.timeout),
        })
    }

    /// Makes this the plan of a poll, whose answer becomes the result of a call of `owner`.
    pub(crate) fn answer_for(&mut self, owner: &Self) {
        let response = &mut self.response;
        response
            .output_schema
            .clone_from(&owner.response.output_schema);
        (response.budget, response.is_write) = (owner.response.budget, owner.response.is_write);
        (response.is_poll, response.assumed_guards) = (true, None);
    }

    /// Makes the call take `_fields` and `_skip`, and keeps its result within a budget.
    pub(crate) fn compact(&mut self, budget: usize) {
        self.response.budget = Some(budget);
        // A client would refuse a narrowed result that lacks what the output schema requires.
        self.response.output_schema = None;

        // Some APIs have arguments of these names, as WordPress has `_fields`.
        let fields = &mut self.request.fields;
        for &own in self.response.narrowing_arguments() {
            let is_taken = |name: &str| fields.iter().any(|field| field.argument() == Some(name));
            let free = names::free_after(own, &mut 1, is_taken);
            for field in &mut *fields {
                if let Role::Argument { name, .. } = &mut field.role
                    && name == own
                {
                    name.clone_from(&free);
                }
            }
        }
    }
}
