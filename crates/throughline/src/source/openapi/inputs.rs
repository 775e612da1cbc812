//! Reads the parameters and the body of one operation.

use super::{inventory::OperationEntry, parameters, query, reader::Reader};
use crate::operation::{Parameter, RequestBody, Route, ToolOptions};

/// The most parameters and body fields of one operation. No model could use more, and planning
/// takes time in proportion to the square of their number.
const MOST_INPUTS: usize = 5_000;

/// The bytes that each parameter is charged against the size limit.
const PARAMETER_WEIGHT: usize = 64;

pub(super) struct Inputs {
    pub(super) parameters: Vec<Parameter>,
    pub(super) body: Option<RequestBody>,
    pub(super) warnings: Vec<String>,
}

impl<'a> Reader<'a> {
    /// The `content_type` of `options` chooses among the bodies that the operation accepts. A fixed
    /// query in the operation's path is added to `options`, as constants.
    pub(super) fn inputs(
        &mut self,
        entry: &OperationEntry<'a>,
        route: &Route,
        options: &mut ToolOptions,
    ) -> Result<Inputs, String> {
        self.warnings.clear();
        if entry.has_unusable_id() && options.name.is_none() {
            let warning = "its `operationId` has no ASCII letter or digit, so it is named after its route; give the tool a name";
            self.warnings.push(warning.into());
        }
        let scopes = entry.parameter_scopes();
        let written = scopes.iter().flat_map(|scope| scope.elements("parameters"));
        self.schemas.charge(written.count() * PARAMETER_WEIGHT);

        let mut declared = parameters::declared(self.document, entry)?;
        let fixed = query::take_from_path(entry, route, &mut declared)?;
        let mut parameters = self.parameters(entry, &declared, route)?;
        query::add_fixed(fixed, &mut parameters, options);

        // Documents that were converted from Swagger 2.0 often keep its body parameters, so both
        // forms are read in either version.
        let media_type = options.content_type.as_deref();
        let offer = match entry.operation.get("requestBody") {
            Some(body) => Some(self.request_body(body, media_type)?),
            None => self.body_from_parameters(entry, &declared, media_type)?,
        };
        let fields = offer
            .as_ref()
            .map_or(0, |offer| self.schemas.charge_fields(&offer.schema));
        if parameters.len() + fields > MOST_INPUTS {
            return Err(format!(
                "it has more than {MOST_INPUTS} parameters and body fields"
            ));
        }
        let body = offer.map(|offer| self.body(offer)).transpose()?;
        self.warnings.append(&mut self.schemas.warnings);
        Ok(Inputs {
            parameters,
            body,
            warnings: std::mem::take(&mut self.warnings),
        })
    }
}
