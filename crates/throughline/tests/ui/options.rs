use axum::extract::Path;
use throughline::{mcp_ignore, mcp_tool, tool};

#[mcp_tool(readonly)]
async fn unknown_option() {}

#[mcp_tool("list")]
async fn no_option() {}

#[mcp_tool(title = "A", title = "B")]
async fn repeated_option() {}

#[mcp_tool(name)]
async fn no_value() {}

#[mcp_tool(name = "todos.list")]
async fn bad_name() {}

#[mcp_tool(timeout_seconds = 0)]
async fn no_time() {}

#[mcp_tool(include())]
async fn empty_list() {}

#[mcp_tool(exclude(body.owner))]
async fn unquoted_path() {}

#[mcp_tool(keep("items..id"))]
async fn bad_path() {}

#[mcp_tool(constants(done))]
async fn constant_without_value() {}

#[mcp_tool(arg(name = "key"))]
async fn no_subject() {}

#[mcp_tool(header("If-Match", optional))]
async fn unknown_argument_option() {}

#[mcp_tool(arg(id, name = "the id"))]
async fn bad_argument_name() {}

#[mcp_tool]
#[mcp_tool(read_only)]
async fn two_unnamed() {}

#[mcp_tool(name = "twin")]
#[mcp_tool(name = "twin")]
async fn one_name_twice() {}

#[mcp_tool(all)]
async fn all_on_a_function() {}

#[mcp_tool]
async fn unknown_mark(#[mcp(rename = "key")] _: Path<u32>) {}

#[mcp_tool]
async fn ignore_with_options(#[mcp_ignore(always)] _: Path<u32>) {}

#[mcp_ignore(always)]
async fn ignored_with_options() {}

fn main() {
    // The functions are all still there.
    let _ = (unknown_option, two_unnamed, unknown_mark, ignored_with_options);

    tool!("name", || async {});
    tool!("9lives", "Description.", || async {});
    tool!("name", "Description.", |id| async {});
    tool!("name", "Description.", || async {}, description = "Again.");
}
