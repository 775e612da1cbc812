use super::Limits;

/// The bytes that a model is given to read under `Mcp::compact`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Budgets {
    pub(crate) list: usize,
    pub(crate) tool: usize,
    pub(crate) result: usize,
}

impl Budgets {
    pub(crate) fn of(limits: &Limits) -> Self {
        Self {
            list: limits.compact_list_bytes,
            tool: limits.compact_tool_bytes,
            result: limits.compact_result_bytes,
        }
    }

    /// The room for the names of groups in the description of `search_tools`.
    pub(crate) fn groups(self) -> usize {
        (self.list / 8).min(self.tool / 4)
    }

    /// The most of a tool's budget that its description takes. By default that is 4,000 bytes, since
    /// Claude Code cuts a description at 4,096 characters, and the hint at its end would be lost.
    pub(crate) fn description(self) -> usize {
        self.tool / 2
    }

    /// The most of a tool's budget that its schema takes. By default that is 4,800 bytes, since Codex
    /// removes every description from a schema of more than 5,000.
    pub(crate) fn schema(self) -> usize {
        self.tool / 5 * 3
    }

    /// Below these sizes, the words that explain what was left out would not fit.
    pub(super) fn problems(self) -> impl Iterator<Item = String> {
        let all = [
            ("list", self.list, 4_000),
            ("tool", self.tool, 2_000),
            ("result", self.result, 2_000),
        ];
        let too_low = all
            .into_iter()
            .filter(|(_, bytes, least)| (1..*least).contains(bytes));
        too_low.map(|(name, _, least)| {
            format!("the limit `compact_{name}_bytes` is too low: use {least} or more")
        })
    }
}
