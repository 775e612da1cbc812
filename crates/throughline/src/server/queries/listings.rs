//! What a model is told about the two tools.

use serde_json::{Value, json};

const QUERY: &str = r#"Answers one SQLite SELECT over whole lists. Use it to count, sum, rank, filter or join, in place of reading pages. A table is every item of every page of a read-only tool, or its one object. If it cannot be read whole, the query fails. Top-level fields are columns, booleans are 1 and 0, and nested values are JSON: owner->>'login', json_each(labels). The tool's default filters still apply, so check its arguments. An error lists the columns. Example: {"tables": {"repos": {"tool": "listRepos", "arguments": {"org": "acme"}}, "issues": {"tool": "listIssues", "arguments": {"state": "all"}, "each": "SELECT name AS repo FROM repos"}}, "sql": "SELECT repo, count(*) FROM issues GROUP BY 1"}"#;

const FOR_EACH: &str = "Calls a tool that writes once for each row of a SQLite SELECT, whose columns are added to `arguments`. Use it in place of many calls. Nothing is sent unless there are exactly `expect` rows and each is valid, so count them first. It stops at the first failure, and says which rows were done.";

fn free_object(description: &str) -> Value {
    json!({ "type": "object", "description": description, "additionalProperties": {} })
}

pub(super) fn query() -> (&'static str, Value) {
    let table = json!({
        "type": "object",
        "properties": {
            "tool": { "type": "string" },
            "arguments": free_object("Without any for paging."),
            "each": { "type": "string", "description": "A SELECT on other tables. The tool is called for each row, whose columns are added to its arguments and to its rows." },
            "list": { "type": "string", "description": "The dotted path of the list in the answer, if an error asks for it." },
        },
        "required": ["tool"],
    });
    let properties = json!({
        "tables": { "type": "object", "description": "Each table, by its name in the SQL.", "additionalProperties": table },
        "sql": { "type": "string" },
        "wait_seconds": { "type": "number", "description": "Repeats the query for up to this long, until it gives a row. Use it to wait for a job." },
    });
    (
        QUERY,
        json!({ "type": "object", "properties": properties, "required": ["tables", "sql"] }),
    )
}

pub(super) fn for_each() -> (&'static str, Value) {
    let properties = json!({
        "name": { "type": "string", "description": "The tool to call." },
        "arguments": free_object("The arguments that all calls share."),
        "tables": free_object(r#"As in query_data: {"NAME": {"tool": .., "arguments": .., "each": ..}}."#),
        "sql": { "type": "string", "description": r#"Name each column after an argument, as in: SELECT number AS "index" FROM issues."# },
        "expect": { "type": "integer", "description": "How many rows there must be." },
        "_fields": { "type": "array", "items": { "type": "string" }, "description": "Return only these fields of each result." },
    });
    (
        FOR_EACH,
        json!({ "type": "object", "properties": properties, "required": ["name", "sql", "expect"] }),
    )
}
