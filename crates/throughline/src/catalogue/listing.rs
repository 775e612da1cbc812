//! What clients are told about a tool.

use std::sync::Arc;

use serde_json::{Value, json};

use super::{
    CatalogueOptions, compact,
    extras::{self, Extras},
    files,
    input_schema::{self, Allowance},
    mirror::{self, Mirror},
};
use crate::{
    json,
    operation::{Access, Demands, Effect, Entry, Kind, Operation, ToolOptions},
    plan::Plan,
    schema::SchemaProfile,
};

/// The most that a tool's name, hints and keys add to its description and schema.
const FRAME_BYTES: usize = 240;

#[derive(Clone, Debug)]
pub(crate) struct Listing {
    /// Where the author declared the operation, for messages.
    pub(crate) origin: String,
    /// The author chose the tool's name, so it is never altered.
    pub(super) is_name_chosen: bool,
    pub(super) title: Option<String>,
    pub(crate) description: String,
    /// What its hint says.
    pub(crate) is_read_only: bool,
    pub(super) entry: Entry,
    pub(super) keywords: Vec<String>,
    pub(crate) is_always_listed: bool,
    pub(crate) needs_confirmation: bool,
    pub(crate) reads_answers: bool,
    /// Its files may come `from` other tools.
    pub(super) offers_from: bool,
    pub(crate) extras: Option<Box<Extras>>,
    pub(crate) access: Access,
    /// Present if a rule asks something of its callers.
    pub(crate) demands: Option<Arc<Demands>>,
    pub(crate) mirrors: Vec<Mirror>,
    pub(super) warnings: Vec<String>,
    /// The tool's object in `tools/list`, without its name. Text takes far less memory than a `Value`.
    pub(crate) json: Box<str>,
    /// A JSON object with its further members, which are known only once the catalogue is whole.
    pub(super) annex: Option<Box<str>>,
    pub(super) schema_bytes: usize,
    /// Present if the tool had to be folded to fit its budget.
    pub(crate) unfolded: Option<Box<Unfolded>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Unfolded {
    /// What [`Listing::json`] would be with no budget.
    pub(super) json: Box<str>,
    /// The whole input schema in the portable profile, if `json` has it in another.
    pub(super) portable: Option<Box<str>>,
}

impl Listing {
    pub(super) fn new(
        operation: &Operation,
        options: &ToolOptions,
        plan: &Plan,
        common: &CatalogueOptions,
        allowance: Allowance,
        mut warnings: Vec<String>,
    ) -> Result<Self, String> {
        let (method, kind) = (&operation.method, plan.response.kind);
        let description = options.description.as_ref();
        let mut description = description.unwrap_or(&operation.description).clone();
        if description.is_empty() {
            warnings
                .push("it has no description, so a model sees only its route; write one".into());
            description = format!("{method} {}", operation.route.template);
        }
        let offers_from = common.own_tools.has_queries() && kind == Kind::Tool;
        let schema_in = |profile, warnings: &mut Vec<String>| {
            let mut schema = input_schema::of(
                operation,
                options,
                &plan.request,
                profile,
                allowance,
                warnings,
            );
            if offers_from {
                files::offer_from(&mut schema, &plan.request);
            }
            schema
        };
        let mut fitted = None;
        let input_schema = if kind != Kind::Tool {
            schema_in(SchemaProfile::Portable, &mut Vec::new())
        } else if let Some(budgets) = common.budgets {
            // The only warning is of fields that are left out, and `describe_tool` reaches those.
            let mut whole = schema_in(common.profile, &mut Vec::new());
            let as_portable = (common.profile != SchemaProfile::Portable)
                .then_some(|| schema_in(SchemaProfile::Portable, &mut Vec::new()));
            let title_bytes = options
                .title
                .as_deref()
                .map_or(0, |title| json::quote(title).len());
            let frame_bytes = FRAME_BYTES + 2 * title_bytes;
            fitted = compact::fit(
                &description,
                &mut whole,
                as_portable,
                &plan.response,
                budgets,
                frame_bytes,
            );
            whole
        } else {
            schema_in(common.profile, &mut warnings)
        };
        let mut mirrors = mirror::find(&input_schema)?;
        if let Some(fitted) = &fitted {
            mirrors = mirror::find(&fitted.schema)?;
        }
        let arguments =
            (kind == Kind::Prompt).then(|| extras::prompt_arguments(&plan.request, &input_schema));
        let input_schema = input_schema.to_string();

        let (effect, advertised) = (
            operation.effect(options),
            operation.advertised_effect(options),
        );
        let (is_read_only, is_destructive) =
            (advertised == Effect::Reads, advertised == Effect::Destroys);
        let mut hints = json!({
            "readOnlyHint": is_read_only,
            "destructiveHint": is_destructive,
            "idempotentHint": options.idempotent.unwrap_or(method.is_idempotent() || is_read_only),
            "openWorldHint": options.open_world.unwrap_or(false),
        });
        if let Some(title) = &options.title {
            // Revisions before 2025-06-18 look for the title only among the annotations.
            hints["title"] = title.clone().into();
        }
        let output_schema = plan.response.output_schema.as_deref();
        let is_tool = kind == Kind::Tool;
        let written = |description: &str, input_schema: &str| -> Box<str> {
            json::object_of_some([
                (
                    "title",
                    options.title.as_deref().map(json::quote).as_deref(),
                ),
                ("description", Some(&json::quote(description))),
                ("arguments", arguments.as_deref()),
                ("inputSchema", is_tool.then_some(input_schema)),
                (
                    "outputSchema",
                    output_schema.map(Value::to_string).as_deref(),
                ),
                ("annotations", is_tool.then(|| hints.to_string()).as_deref()),
            ])
            .into()
        };
        let (mut json, mut schema_bytes) =
            (written(&description, &input_schema), input_schema.len());
        let unfolded = fitted.map(|fitted| {
            let schema = fitted.schema.to_string();
            schema_bytes = schema.len();
            Box::new(Unfolded {
                json: std::mem::replace(&mut json, written(&fitted.description, &schema)),
                portable: fitted.portable,
            })
        });
        Ok(Self {
            origin: operation.origin.clone(),
            is_name_chosen: options.name.is_some(),
            title: options.title.clone(),
            is_read_only,
            offers_from,
            entry: operation.entry.clone(),
            keywords: options.keywords.clone(),
            // A client finds the view in the listing.
            is_always_listed: options.always_list == Some(true)
                || options.publishing.view.is_some(),
            needs_confirmation: (options.confirm)
                .unwrap_or(common.confirms_destructive && effect == Effect::Destroys)
                && !common.is_already_confirmed,
            reads_answers: options.publishing.reads_answers,
            extras: Extras::new(kind, &options.publishing, &plan.request)?,
            unfolded,
            access: operation.access,
            demands: None,
            annex: None,
            mirrors,
            warnings,
            schema_bytes,
            json,
            description,
        })
    }
}
