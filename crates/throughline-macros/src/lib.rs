//! The attributes of `throughline` and `throughline-signalr`. Use them through those crates.

mod hub;

/// Makes the functions of an `impl` block the methods of a SignalR hub.
///
/// Clients can call every function of the block, so keep helpers in another. Each is an
/// `async fn` that takes `&self`. `send_message` is called as `SendMessage` or `send_message`, in
/// any case.
///
/// | Attribute | On | Meaning |
/// | --- | --- | --- |
/// | `#[hub(guard = User)]` | the block | An extractor that must pass before a connection exists. It may be repeated. |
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
#[proc_macro_attribute]
pub fn hub(
    arguments: proc_macro::TokenStream,
    item: proc_macro::TokenStream,
) -> proc_macro::TokenStream {
    hub::expand(arguments.into(), item.into()).into()
}
