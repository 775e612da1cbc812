//! `bench-server WAY [TOOLS]` serves one API in one of the ways that `bench/run` compares.
//! `bench-server build WAY COUNT` only builds that many large routers.

mod arguments;
mod bridged;
mod crowded;
mod hand_written;
mod items;
mod records;
mod unmarked;

use std::{env, process::ExitCode};

use axum::{
    BoxError,
    extract::FromRequestParts,
    http::{StatusCode, request::Parts},
};
use throughline::{Mcp, OpenApiTools, Router, Visibility, routing::get, tool};

/// The least that a guard can do, so that the figures show our part of a dry run.
struct Member;

impl<S: Sync> FromRequestParts<S> for Member {
    type Rejection = StatusCode;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, StatusCode> {
        let token = parts
            .headers
            .get("authorization")
            .filter(|token| *token == "Bearer member");
        token.map(|_| Self).ok_or(StatusCode::UNAUTHORIZED)
    }
}

fn api(tools: usize) -> Router {
    let api = Router::new()
        .route("/items", get(items::list_items))
        .route("/items/{id}", get(items::get_item));
    (2..tools).fold(api, |api, number| {
        let other = tool!(
            "shelf",
            "Gives one item of a shelf.",
            |_: Member, id: axum::extract::Path<usize>| items::get_item(id)
        );
        api.route(&format!("/shelf_{number}/{{id}}"), get(other))
    })
}

fn publish(api: Router) -> Mcp {
    Mcp::new(api).naming(|tool| {
        if tool.name() == "shelf" {
            tool.route().replace("/{id}", "").replace('/', "")
        } else {
            tool.name().to_owned()
        }
    })
}

async fn serve() -> Result<(), BoxError> {
    let way = env::args().nth(1).unwrap_or_default();
    if way == "build" {
        return unmarked::build(env::args().skip(2));
    }
    let listener = sample_support::bind(5090).await?;
    if way == "throughline-document" {
        let document = OpenApiTools::from_file(env::args().nth(2).unwrap_or_default()).all();
        let mcp = Mcp::new(records::router())
            .openapi(document)
            .query_data()
            .call_for_each()
            .allow_anonymous();
        let is_compact = env::args()
            .nth(3)
            .is_none_or(|flag| flag != "--compact=false");
        return Ok(axum::serve(
            listener,
            if is_compact { mcp.compact() } else { mcp }.build()?,
        )
        .await?);
    }
    let api = api(env::args().nth(2).map_or(Ok(10), |tools| tools.parse())?);
    let mcp = match &*way {
        "axum" => return Ok(axum::serve(listener, api.into_axum()).await?),
        "axum-jobs" => {
            let running = || async { (StatusCode::ACCEPTED, [("location", "/jobs/7")]) };
            let jobs = axum::Router::new().fallback(running);
            return Ok(axum::serve(listener, jobs).await?);
        }
        "axum-records" => return Ok(axum::serve(listener, records::router()).await?),
        "axum-unmarked" => {
            let service = unmarked::with_axum().into_make_service();
            return Ok(axum::serve(listener, service).await?);
        }
        "throughline-bridged" => {
            let app = bridged::app(api, listener.local_addr()?.port()).await?;
            return Ok(axum::serve(listener, app).await?);
        }
        "throughline-unmarked" => unmarked::with_throughline(),
        "rmcp" => return Ok(axum::serve(listener, hand_written::router()).await?),
        "throughline" => publish(api).allow_anonymous(),
        "throughline-gated" => publish(api.mcp_gate::<Member>()).visibility(Visibility::Authorized),
        "throughline-compact" => publish(api).allow_anonymous().compact(),
        "throughline-rmcp" => publish(api).allow_anonymous().rmcp(),
        "throughline-crowded" => {
            publish(crowded::slow_down(api.mcp_gate::<Member>())).visibility(Visibility::Authorized)
        }
        "throughline-arguments" => Mcp::new(arguments::api()).allow_anonymous(),
        _ => {
            return Err(
                "name a way: axum, axum-jobs, axum-records, axum-unmarked, rmcp, throughline, throughline-arguments, throughline-bridged, throughline-compact, throughline-crowded, throughline-document, throughline-gated, throughline-rmcp or throughline-unmarked".into(),
            );
        }
    };
    Ok(axum::serve(listener, mcp.build()?).await?)
}

#[tokio::main]
async fn main() -> ExitCode {
    sample_support::exit(serve().await)
}
