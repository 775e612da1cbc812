//! The attributes of `throughline` and `throughline-signalr`. Use them through those crates.

mod conditional;
mod hub;
mod input;
mod syntax;
mod tool;

use tool::options::Role;

/// Makes the functions of an `impl` block the methods of a SignalR hub.
///
/// Clients can call every function of the block, so keep helpers in another. Each is an
/// `async fn` that takes `&self`. `send_message` is called as `SendMessage` or `send_message`, in
/// any case.
///
/// | Attribute | On | Meaning |
/// | --- | --- | --- |
/// | `#[hub(guard = User)]` | the block | An extractor that must pass before a connection exists, on each call, and once a minute. It may be repeated. |
/// | `#[hub(state = AppState)]` | the block | The router's state, if an extractor needs it. |
/// | `#[hub(name = "Send")]` | a method | The only name that clients call it by. |
/// | `#[hub(on_connect)]` | a function | Runs before the first call. An error closes the connection. |
/// | `#[hub(on_disconnect)]` | a function | Runs once, after the last call, unless the connect hook failed. |
///
/// A parameter's type says where its value comes from:
///
/// | Type | Value |
/// | --- | --- |
/// | `Context` | The connection. It is the only parameter that a hook may take. |
/// | `ClientStream<T>` | A stream from the client. |
/// | An axum extractor (`FromRequestParts`) | A guard, run on every call against the request that opened the connection. |
/// | Any other `Deserialize` type | The client's next argument. |
///
/// A method returns a `Serialize` value or `impl Stream<Item = T>`. The value, the stream and
/// each item may be in a `Result` whose error converts into `HubError`.
///
/// With the `hub` feature of `throughline`, `#[mcp_tool]` on a method also publishes it as an MCP
/// tool, and `#[mcp_tool(all)]` on the block publishes every method.
#[proc_macro_attribute]
pub fn hub(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    hub::expand(arguments.into(), item.into()).into()
}

/// Publishes an axum handler as an MCP tool.
///
/// The function stays as it is. Its doc comment becomes the tool's description, and its `Path`,
/// `Query`, `Json`, `Form`, `String` and `Bytes` arguments give the input schema. It becomes a
/// tool where it is routed with `throughline::routing`, on a `throughline::Router`.
///
/// # Options
///
/// | Option | Meaning |
/// | --- | --- |
/// | `name = "todos_list"` | The tool's name. By default, `{module or type}_{function}`. |
/// | `title = ".."` | The name that clients show to people. |
/// | `description = ".."` | In place of the doc comment. |
/// | `read_only`, `destructive`, `idempotent`, `open_world` | Hints, bare or `= false`. By default they follow from the HTTP method. |
/// | `always_list` | Lists the tool even when the others have to be searched for |
/// | `keywords("..", "..")` | More words by which `search_tools` finds it |
/// | `timeout_seconds = 120` | How long a call may run. |
/// | `include(a, b)` | Hides all other arguments. |
/// | `exclude(a, b)` | Hides these arguments. |
/// | `require(a)`, `relax(a)` | Makes arguments required, or optional. |
/// | `constants(a = false)` | Hides arguments and always sends these values, written as in `json!`. |
/// | `arg(a, name = "..", description = "..", required, example = 1)` | Changes how an argument looks. |
/// | `header("If-Match", ..)`, `cookie("lang", ..)` | Adds an argument that sets one. Takes the options of `arg`. |
/// | `flatten = false` | Takes the body as the one argument `body`. |
/// | `content_type = ".."` | The request body's media type. |
/// | `keep("items.id")`, `drop("items.owner")` | Chooses the fields of the result. |
/// | `shape = function` | Rewrites the result: `fn(Value) -> Result<Value, BoxError>`. |
/// | `output = Type` | Advertises an output schema. |
/// | `confirm` | Asks the user before each call. |
/// | `task = handler` | Makes a task of a 202 whose `Location` is on that handler's route. A path such as `"/jobs/{id}"` may stand for the handler. |
/// | `task_required` | Refuses a client that cannot follow the task. |
/// | `task_cancel` | Lets a cancellation send the DELETE of the task's route, although that is not published. |
/// | `view = handler` | Names the HTML resource in which clients show the result. |
/// | `resource`, `prompt` | Publishes it as [a resource](macro@mcp_resource) or [a prompt](macro@mcp_prompt) too. With `tool = false`, as only that. |
/// | `openapi` | Takes the arguments from the document that is given to `Mcp::openapi`, and selects the handler's operation there. No `JsonSchema` is needed. |
///
/// Any other method of `ToolOptions` that takes one value can be written in the same ways.
///
/// An argument is named by an identifier, or by a string such as `"body.owner"`.
///
/// Repeat the attribute to publish several variants of one handler. All but one need a `name`.
///
/// # On the handler's arguments
///
/// | Attribute | Meaning |
/// | --- | --- |
/// | `#[mcp(like = Json<T>)]` | Says what an unknown extractor reads. |
/// | `#[mcp(name = "..", description = "..", required, example = 1)]` | As `arg`, for an extractor that holds one value. |
/// | A doc comment | Its description. |
/// | `#[mcp_ignore]` | No caller can set it. |
///
/// # On blocks
///
/// An `impl` block with marked functions needs a bare `#[mcp_tool]` too.
///
/// `#[mcp_tool(all)]` on an `impl` block or an inline module publishes each of its own functions
/// that is routed. It passes over those that cannot be handlers: any that is not `async`, is
/// generic, or takes `self`, a reference or `Next`. A function's own attribute replaces it.
#[proc_macro_attribute]
pub fn mcp_tool(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    tool::expand(Role::Tool, arguments.into(), item.into()).into()
}

/// Publishes a GET handler as an MCP resource. A read is a request through the application's layers.
///
/// The route gives the URI: `/notes/{id}` becomes `api:///notes/{id}`, and query parameters follow as
/// `{?a,b}`. It takes the options of [`#[mcp_tool]`](macro@mcp_tool) for names, arguments and
/// results, and these:
///
/// | Option | Meaning |
/// | --- | --- |
/// | `uri = "notes://{id}"` | Another URI, with arguments in braces |
/// | `mime_type = "text/csv"` | The media type that it is listed with |
/// | `complete(id = handler)` | The GET handler that suggests values for an argument |
///
/// It may stand beside `#[mcp_tool]`, whose options it does not share. For a tool and a resource with
/// the same options, write `#[mcp_tool(resource)]`.
#[proc_macro_attribute]
pub fn mcp_resource(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    tool::expand(Role::Resource, arguments.into(), item.into()).into()
}

/// Publishes a handler as an MCP prompt. Its inputs are the prompt's arguments, and its response is the
/// messages: text, `Content` or `Messages`.
///
/// It takes the options of [`#[mcp_tool]`](macro@mcp_tool) for names and arguments. Clients can complete
/// an argument that is an enum, and `complete(city = handler)` names a GET handler that suggests values
/// for any other.
#[proc_macro_attribute]
pub fn mcp_prompt(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    tool::expand(Role::Prompt, arguments.into(), item.into()).into()
}

/// Keeps a handler, an argument or a field from MCP callers. It always wins.
///
/// | On | Meaning |
/// | --- | --- |
/// | A handler | It is no tool, whatever `#[mcp_tool]` says above it, below it or on its block. If it is routed with our routers, no selection from an OpenAPI document publishes it either. |
/// | An argument of a tool | Nothing is sent for it. It needs no schema. |
/// | A field of an [`#[mcp_input]`](macro@mcp_input) struct | No tool advertises it, and no call can set it. |
///
/// Only the first use needs the attribute to be imported.
#[proc_macro_attribute]
pub fn mcp_ignore(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    tool::expand_ignore(arguments.into(), item.into()).into()
}

/// Lets a struct's fields say how they look as arguments. It goes above `#[derive(JsonSchema)]`.
///
/// | On a field | Meaning |
/// | --- | --- |
/// | `#[mcp_ignore]` | No tool advertises it, and no call can set it. |
/// | `#[mcp(name = "..")]` | The name that the model uses. |
/// | `#[mcp(description = "..")]` | In place of the doc comment. |
/// | `#[mcp(required)]`, `#[mcp(required = false)]` | Whether a call must give it. |
/// | `#[mcp(example = 1)]` | A value that shows what is meant, written as in `json!`. |
///
/// On a struct that derives axum_typed_multipart's `TryFromMultipart`, it also makes uploads of
/// `FieldData`, `Bytes` and `NamedTempFile` fields, and follows `field_name`, `rename_all` and
/// `default`.
#[proc_macro_attribute]
pub fn mcp_input(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    input::expand(arguments.into(), item.into()).into()
}

/// Publishes a closure or a generic handler, where it is routed.
///
/// `tool!("name", "description", handler)` is a handler itself. Any options of
/// [`#[mcp_tool]`](macro@mcp_tool) may follow. A closure's arguments need their types, and take
/// `#[mcp(..)]` and `#[mcp_ignore]`.
#[proc_macro]
pub fn tool(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    tool::expand_wrapper(input.into()).into()
}
