//! The switches for the tools that run SQL over other tools' lists.

use super::Mcp;
use crate::server::queries::Queries;

impl Mcp {
    /// Adds the tool `query_data`, which answers one SELECT over every page of read-only tools' lists. An
    /// upload can then also take its file `from` such a tool.
    ///
    /// Each of its requests is an ordinary call as the caller. [`Limits`](crate::Limits) bounds them, and the SQL.
    pub fn query_data(mut self) -> Self {
        self.tools.own_tools.query_data = true;
        self.querying = Some(Queries::boxed);
        self
    }

    /// Adds the tool `call_for_each`, which calls a tool that writes once for each row of such a SELECT. If that
    /// tool needs a confirmation, the user is asked once, and is shown the rows.
    pub fn call_for_each(mut self) -> Self {
        self.tools.own_tools.call_for_each = true;
        self.querying = Some(Queries::boxed);
        self
    }
}
