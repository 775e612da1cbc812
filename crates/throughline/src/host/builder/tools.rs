//! Options for all tools at once.

use super::Mcp;
use crate::{catalogue::Tool, schema::SchemaProfile};

impl Mcp {
    /// The dialect of the input schemas. Default: portable.
    pub fn schema_profile(mut self, profile: SchemaProfile) -> Self {
        self.tools.profile = profile;
        self
    }

    /// Names every tool. The function sees the name that the tool would have had.
    pub fn naming(mut self, name: impl Fn(&Tool) -> String + Send + Sync + 'static) -> Self {
        self.tools.naming = Some(Box::new(name));
        self
    }

    /// Publishes only the tools that pass, after naming. A tool must pass every filter.
    pub fn filter(mut self, keeps: impl Fn(&Tool) -> bool + Send + Sync + 'static) -> Self {
        self.tools.filters.push(Box::new(keeps));
        self
    }

    /// The most tools in one answer to `tools/list`. Default: 1,000, since some clients read only
    /// the first page.
    pub fn page_size(mut self, tools: usize) -> Self {
        self.page_size = tools;
        self
    }

    /// Lists `search_tools`, `describe_tool`, `call_read_tool` and `call_write_tool` in place of the tools,
    /// however few those are. The first two show a caller only the tools that its listing would have had.
    pub fn search_mode(mut self) -> Self {
        self.tools.is_search_mode = true;
        self
    }
}
