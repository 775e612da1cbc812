//! Handlers that ask the client something.

use axum::extract::Query;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use throughline::routing::post;
use throughline::{Answers, InputRequired, Router, mcp_prompt, mcp_tool};

pub(crate) fn routes() -> Router {
    Router::new()
        .route("/questions/name", post(greet))
        .route("/questions/model", post(consult))
        .route("/questions/roots", post(roots))
        .route("/questions/all", post(all))
        .route("/questions/rounds", post(rounds))
        .route("/questions/consent", post(consent))
        .route("/questions/context", post(context))
        .route("/questions/account", post(account))
        .route("/questions/defaults", post(defaults))
        .route("/questions/choices", post(choices))
}

#[derive(Deserialize, JsonSchema)]
pub(crate) struct Name {
    pub(crate) name: String,
}

fn ask_name() -> InputRequired {
    InputRequired::form::<Name>("user_name", "What is your name?")
}

pub(crate) fn name(answers: &Answers) -> Result<String, InputRequired> {
    Ok(answers.form::<Name>("user_name").ok_or_else(ask_name)?.name)
}

fn ask_model(text: &str) -> InputRequired {
    let message = json!({ "role": "user", "content": { "type": "text", "text": text } });
    InputRequired::request(
        "model",
        "sampling/createMessage",
        json!({ "messages": [message], "maxTokens": 100 }),
    )
}

fn ask_roots() -> InputRequired {
    InputRequired::request("roots", "roots/list", json!({}))
}

/// Shows the user a form, and gives the client's whole answer.
fn show<T: JsonSchema>(answers: &Answers, message: &str) -> Result<String, InputRequired> {
    let answer = answers.get("form").map(Value::to_string);
    answer.ok_or_else(|| InputRequired::form::<T>("form", message))
}

/// Asks for a name, and greets it.
#[mcp_tool(name = "test_input_required_result_elicitation")]
#[mcp_tool(name = "test_input_required_result_tampered_state")]
#[mcp_tool(name = "test_streaming_elicitation")]
async fn greet(answers: Answers) -> Result<String, InputRequired> {
    Ok(format!("Hello, {}!", name(&answers)?))
}

#[derive(Deserialize, JsonSchema)]
struct Prompt {
    prompt: Option<String>,
}

/// Asks the client's model, and repeats what it said.
#[mcp_tool(name = "test_input_required_result_sampling")]
#[mcp_tool(name = "test_missing_capability")]
#[mcp_tool(name = "test_sampling")]
async fn consult(Query(given): Query<Prompt>, answers: Answers) -> Result<String, InputRequired> {
    let answer = answers
        .get("model")
        .map(|answer| answer["content"].to_string());
    answer.ok_or_else(|| ask_model(given.prompt.as_deref().unwrap_or("Name a city.")))
}

/// Asks for the client's roots, and repeats them.
#[mcp_tool(name = "test_input_required_result_list_roots")]
async fn roots(answers: Answers) -> Result<String, InputRequired> {
    answers
        .get("roots")
        .map(Value::to_string)
        .ok_or_else(ask_roots)
}

/// Asks three things at once, and counts the answers.
#[mcp_tool(name = "test_input_required_result_multiple_inputs")]
#[mcp_tool(name = "test_input_required_result_capabilities")]
async fn all(answers: Answers) -> Result<String, InputRequired> {
    match ["user_name", "model", "roots"]
        .iter()
        .filter_map(|key| answers.get(key))
        .count()
    {
        0 => Err(ask_name().and(ask_model("Greet me.")).and(ask_roots())),
        count => Ok(format!("{count} answers came.")),
    }
}

#[derive(Deserialize, JsonSchema)]
struct Colour {
    color: String,
}

/// Asks two things, one after the other.
#[mcp_tool(name = "test_input_required_result_multi_round")]
async fn rounds(answers: Answers) -> Result<String, InputRequired> {
    let name = name(&answers)?;
    let ask = || InputRequired::form::<Colour>("colour", "Which colour do you like?");
    Ok(format!(
        "{name} likes {}.",
        answers.form::<Colour>("colour").ok_or_else(ask)?.color
    ))
}

/// Runs only once the user has agreed, which the sealed state proves.
#[mcp_tool(name = "test_input_required_result_request_state", confirm)]
async fn consent() -> &'static str {
    "state-ok"
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a form")]
struct Background {
    context: String,
}

/// A prompt that asks for its background first.
#[mcp_prompt(name = "test_input_required_result_prompt")]
async fn context(answers: Answers) -> Result<String, InputRequired> {
    show::<Background>(&answers, "What is this about?")
}

#[derive(Deserialize, JsonSchema)]
struct Wording {
    message: String,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a form")]
struct Account {
    username: String,
    email: String,
}

/// Asks for an account's details, in the caller's words.
#[mcp_tool(name = "test_elicitation")]
async fn account(
    Query(wording): Query<Wording>,
    answers: Answers,
) -> Result<String, InputRequired> {
    show::<Account>(&answers, &wording.message)
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
#[expect(dead_code, reason = "it only describes a form")]
enum Status {
    Active,
    Inactive,
    Pending,
}

#[derive(JsonSchema)]
#[expect(dead_code, reason = "it only describes a form")]
struct Profile {
    #[schemars(extend("default" = "John Doe"))]
    name: String,
    #[schemars(extend("default" = 30))]
    age: u8,
    #[schemars(extend("default" = 95.5))]
    score: f64,
    #[schemars(extend("default" = "active"))]
    status: Status,
    #[schemars(extend("default" = true))]
    verified: bool,
}

/// Shows a form whose fields all have defaults.
#[mcp_tool(name = "test_elicitation_sep1034_defaults")]
async fn defaults(answers: Answers) -> Result<String, InputRequired> {
    show::<Profile>(&answers, "Check your profile.")
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
#[expect(dead_code, reason = "it only describes a form")]
enum Plain {
    Option1,
    Option2,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "lowercase")]
#[expect(dead_code, reason = "it only describes a form")]
enum Labelled {
    /// The first
    Value1,
    /// The second
    Value2,
}

#[derive(JsonSchema)]
#[schemars(rename_all = "camelCase")]
#[expect(dead_code, reason = "it only describes a form")]
struct Choices {
    untitled_single: Plain,
    titled_single: Labelled,
    #[schemars(extend("enum" = ["opt1", "opt2"], "enumNames" = ["One", "Two"]))]
    legacy_enum: String,
    untitled_multi: Vec<Plain>,
    titled_multi: Vec<Labelled>,
}

/// Shows a form with each kind of enum.
#[mcp_tool(name = "test_elicitation_sep1330_enums")]
async fn choices(answers: Answers) -> Result<String, InputRequired> {
    show::<Choices>(&answers, "Choose.")
}
