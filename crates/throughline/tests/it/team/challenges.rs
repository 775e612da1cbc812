//! What clients are told when they must sign in for one tool, or their token cannot be judged.

use axum::{extract::FromRequestParts, http::request::Parts};
use http::StatusCode;
use serde_json::{Value, json};
use throughline::{Anonymous, Mcp, OpenApiTools, Principal, Rule};

use super::{Requests, SHOP, api, serving, shop};
use crate::support::{Logs, Pair, on_every_pair, serve, user_of};

const METADATA: &str =
    r#"resource_metadata="https://shop.example/.well-known/oauth-protected-resource/mcp""#;

fn schemes(listing: &Value, name: &str) -> Value {
    let mut tools = listing["tools"].as_array().unwrap().iter();
    tools.find(|tool| tool["name"] == name).unwrap()["_meta"]["securitySchemes"].clone()
}

async fn tools_say_how_to_sign_in_for_them(pair: Pair) {
    let requests = Requests::default();
    let oauth = |scopes: &[&str]| json!({ "type": "oauth2", "scopes": scopes });
    for (anonymous, of_open_tool) in [
        (Anonymous::None, Value::Null),
        (Anonymous::Discovery, json!([oauth(&["read"])])),
        (
            Anonymous::Tools,
            json!([{ "type": "noauth" }, oauth(&["read"])]),
        ),
    ] {
        let server = pair.serve(shop(&requests).anonymous(anonymous)).await;
        let listing = server
            .as_user("ann+write")
            .modern("tools/list", json!({}))
            .await
            .result();
        assert_eq!(schemes(&listing, "listPets"), of_open_tool);
        assert_eq!(
            schemes(&listing, "addPet"),
            json!([oauth(&["read", "write"])])
        );
    }
}

async fn a_challenge_is_in_the_result_too_and_only_there_for_chatgpt(pair: Pair) {
    let server = pair
        .serve(shop(&Requests::default()).anonymous(Anonymous::Discovery))
        .await;
    for (client, status, error) in [
        (server.client(), 401, "invalid_token"),
        (server.as_user("ann"), 403, "insufficient_scope"),
    ] {
        for (agent, status) in [("node", status), ("openai-mcp/1.0.0", 200)] {
            let answer = client
                .header("user-agent", agent)
                .call("addPet", json!({}))
                .await;
            assert_eq!(answer.status, status, "{answer:?}");
            assert_eq!(answer.header("www-authenticate").is_some(), status != 200);
            let result = &answer.json()["result"];
            assert_eq!(result["isError"], true);
            let challenge = result["_meta"]["mcp/www_authenticate"][0].as_str().unwrap();
            for part in [
                "Bearer ",
                METADATA,
                &format!(r#"error="{error}""#),
                "error_description=\"",
            ] {
                assert!(challenge.contains(part), "{challenge}");
            }
        }
    }
}

on_every_pair!(
    tools_say_how_to_sign_in_for_them,
    a_challenge_is_in_the_result_too_and_only_there_for_chatgpt
);

#[tokio::test]
async fn the_schemes_are_also_where_chatgpt_reads_them_and_on_the_stand_ins() {
    let mcp = serving(SHOP, &Requests::default()).anonymous(Anonymous::Discovery);
    let server = serve(mcp.search_mode()).await;
    let listing = server
        .client()
        .modern("tools/list", json!({}))
        .await
        .result();
    assert_eq!(
        listing["tools"][0]["securitySchemes"],
        json!([{ "type": "oauth2", "scopes": ["read"] }])
    );
}

/// A person with more groups than Entra ID puts into a token.
struct Overage;

impl<S: Sync> FromRequestParts<S> for Overage {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let name = user_of(&parts.headers).ok_or(StatusCode::UNAUTHORIZED)?;
        let person = Principal::new(name).with_claim("_claim_names", json!({ "groups": "src1" }));
        parts.extensions.insert(person);
        Ok(Self)
    }
}

#[tokio::test]
async fn a_token_that_has_no_room_for_its_groups_is_explained_to_caller_and_operator() {
    for (claim, words) in [
        ("groups", "more than 200 groups"),
        ("roles", "Unknown tool"),
    ] {
        let logs = Logs::capture();
        let mcp = Mcp::new(api(&Requests::default()).mcp_gate::<Overage>())
            .openapi(OpenApiTools::from_text(SHOP).all());
        let server = serve(mcp.rule(Rule::new("staff").claim(claim, ["staff"]))).await;
        // A tool that exists cannot be told from one that does not.
        for name in ["listPets", "absent"] {
            let answer = server.as_user("ann").call(name, json!({})).await;
            assert!(answer.body.contains(words), "{answer:?}");
        }
        assert_eq!(
            logs.text().matches("`_claim_names`").count(),
            usize::from(claim == "groups")
        );
    }
}
