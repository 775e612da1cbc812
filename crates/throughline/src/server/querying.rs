//! Where the server meets `query_data`, `call_for_each` and files `from` other tools. The feature `query`
//! adds the code behind them.

use std::borrow::Cow;

use futures_util::future::BoxFuture;

use super::{Context, Fault, Message, Outcome, Server, run::Call};
use crate::{
    catalogue::Tool,
    execute::{Executed, Sequel},
};

pub(super) const QUERY: &str = "query_data";
pub(super) const FOR_EACH: &str = "call_for_each";

pub(crate) trait Querying: Send + Sync {
    /// The description and the input schema of one of the two tools.
    fn describe(&self, name: &str) -> (&'static str, serde_json::Value);

    fn call<'a>(
        &'a self,
        server: &'a Server,
        name: &'a str,
        request: &'a Message<'a>,
        context: &'a Context,
    ) -> BoxFuture<'a, Result<Outcome<'static>, Fault>>;

    /// Executes a call, after it has read the files that its arguments name.
    fn execute_with_files<'a>(
        &'a self,
        server: &'a Server,
        call: Call<'a>,
        sequel: Option<&'a Sequel>,
    ) -> BoxFuture<'a, Result<Executed, Fault>>;

    /// The arguments with an empty file in place of each that they name, if they name any.
    fn with_empty_files(&self, tool: &Tool, arguments: &str) -> Option<String>;
}

impl Server {
    /// Gives what reads the files, if this call may name any.
    pub(super) fn may_take_files(&self, call: Call<'_>) -> Option<&dyn Querying> {
        self.querying
            .as_deref()
            .filter(|_| call.tool.plan.request.sends_files())
    }

    /// The arguments for a request that is not sent, and for which no file need be read.
    pub(crate) fn with_empty_files<'a>(
        &self,
        tool: &Tool,
        arguments: Option<&'a str>,
    ) -> Option<Cow<'a, str>> {
        let querying = self
            .querying
            .as_ref()
            .filter(|_| tool.plan.request.sends_files());
        let replaced = querying.and_then(|querying| querying.with_empty_files(tool, arguments?));
        replaced.map(Cow::from).or(arguments.map(Cow::from))
    }

    /// The listings of those of the two tools that are on, and that this caller has a use for. `shown`
    /// are tools that it is known to be shown, and `is_all` says that there are no others.
    pub(super) async fn query_listings(
        &self,
        shown: &[&Tool],
        is_all: bool,
        context: &Context,
    ) -> Result<Vec<String>, Fault> {
        let (catalogue, mut listings) = (&*context.catalogue, Vec::new());
        let Some(querying) = &self.querying else {
            return Ok(listings);
        };
        for name in
            super::stand_ins::names(catalogue).filter(|name| [QUERY, FOR_EACH].contains(name))
        {
            let is_read_only = name == QUERY;
            let is_of_use = |tool: &&Tool| tool.listing.is_read_only == is_read_only;
            let others = catalogue.tools().iter().filter(is_of_use);
            if shown.iter().any(is_of_use)
                || (!is_all
                    && !self
                        .lister
                        .shown(&context.caller, others, 1)
                        .await?
                        .is_empty())
            {
                let (description, schema) = querying.describe(name);
                listings.push(super::stand_ins::written(
                    name,
                    description,
                    &schema,
                    is_read_only,
                    catalogue,
                ));
            }
        }
        Ok(listings)
    }
}
