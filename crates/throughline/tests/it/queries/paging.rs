//! A list is read whole, or the query fails.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use axum::{
    Json,
    body::Bytes,
    extract::Query,
    response::{AppendHeaders, IntoResponse, Response},
};
use http::StatusCode;
use proptest::{
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use serde_json::{Value, json};
use throughline::{App, Limits, Mcp, OpenApiTools, Paging, ToolOptions};

use super::{
    query,
    styles::{Page, Position, STYLES, Style},
};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    Status(u16),
    ErrorWithSuccess,
    CutShort,
    /// From this request on, the server gives its first page.
    IgnoresPosition,
    /// An item that has been read is deleted, so all later ones move up.
    Deletes,
    /// The server gives no item past this many, whatever its total says.
    StopsAt(usize),
}

#[derive(Clone, Copy, Debug)]
struct World {
    items: usize,
    usual_size: usize,
    cap: usize,
    /// A size over the cap is refused, and not lowered.
    refuses_size: bool,
    /// Pages count by the size that was asked for, although they hold no more than the cap.
    counts_by_asked: bool,
    fault: Fault,
    at_request: usize,
}

const PLAIN: World = World {
    items: 57,
    usual_size: 10,
    cap: 25,
    refuses_size: false,
    counts_by_asked: false,
    fault: Fault::None,
    at_request: 0,
};

fn serve(style: &Style, world: World, request: usize, given: &HashMap<String, String>) -> Response {
    let number = |name: &str| {
        given
            .get(name)?
            .replace(|one: char| !one.is_ascii_digit(), "")
            .parse::<usize>()
            .ok()
    };
    let asked = number(style.size).unwrap_or(world.usual_size.min(world.cap));
    let (size, (name, kind)) = (asked.min(world.cap), style.position);
    let fault = match world.fault {
        Fault::IgnoresPosition | Fault::Deletes if request >= world.at_request => world.fault,
        Fault::StopsAt(_) => world.fault,
        _ if request == world.at_request => world.fault,
        _ => Fault::None,
    };
    let mut ids: Vec<_> = (1..=world.items)
        .skip(usize::from(fault == Fault::Deletes))
        .collect();
    if kind == Position::BeforeId {
        ids.reverse();
        ids.retain(|id| Some(*id) > number("after"));
    }
    let start = match (
        kind,
        number(name).filter(|_| fault != Fault::IgnoresPosition),
    ) {
        (_, None) => 0,
        (Position::Page(first), Some(page)) => {
            page.saturating_sub(first) * if world.counts_by_asked { asked } else { size }
        }
        (Position::Offset(first), Some(offset)) => offset.saturating_sub(first),
        (Position::Token, Some(start)) => start,
        (Position::LastId | Position::BeforeId, Some(id)) => {
            ids.iter().position(|own| *own == id).map_or(0, |at| at + 1)
        }
    };
    let reach = if let Fault::StopsAt(reach) = fault {
        reach
    } else {
        usize::MAX
    };
    let items = ids
        .iter()
        .take(reach)
        .skip(start)
        .take(size)
        .map(|id| json!({ "id": id, "n": id * id }))
        .collect();
    let (headers, body) = (style.answer)(&Page {
        items,
        start,
        size,
        total: ids.len(),
    });
    match fault {
        _ if world.refuses_size && asked > world.cap => {
            StatusCode::UNPROCESSABLE_ENTITY.into_response()
        }
        Fault::Status(status) => StatusCode::from_u16(status).unwrap().into_response(),
        Fault::ErrorWithSuccess => Json(json!({ "error": "slow down" })).into_response(),
        Fault::CutShort => body
            .to_string()
            .trim_end_matches([']', '}'])
            .to_owned()
            .into_response(),
        _ => (AppendHeaders(headers), Json(body)).into_response(),
    }
}

fn app(style: &'static Style, world: World, options: ToolOptions, limits: Limits) -> App {
    let requests = Arc::new(AtomicUsize::new(0));
    let router = axum::Router::new().fallback(
        async move |Query(mut given): Query<HashMap<String, String>>, body: Bytes| {
            let fields: HashMap<String, Value> = serde_json::from_slice(&body).unwrap_or_default();
            given.extend(
                fields
                    .into_iter()
                    .map(|(name, value)| (name, value.to_string())),
            );
            serve(style, world, requests.fetch_add(1, Relaxed), &given)
        },
    );
    let api = OpenApiTools::from_value(style.document())
        .all()
        .tool("list", options.read_only(true));
    Mcp::new(router)
        .openapi(api)
        .limits(limits)
        .query_data()
        .allow_anonymous()
        .build()
        .unwrap()
}

async fn totals(app: &App, arguments: Value) -> Result<Value, String> {
    let tables = json!({ "t": { "tool": "list", "arguments": arguments } });
    let result = query(
        &app.test_client(),
        json!({ "tables": tables, "sql": "SELECT count(*), coalesce(sum(n), 0) FROM t" }),
    )
    .await;
    result.map(|mut result| result["rows"][0].take())
}

fn right(items: usize) -> Value {
    json!([items, (1..=items).map(|id| id * id).sum::<usize>()])
}

fn style(start: &str) -> &'static Style {
    STYLES
        .iter()
        .find(|style| style.name.starts_with(start))
        .unwrap()
}

#[tokio::test]
async fn every_style_is_read_whole() {
    let mut faults = Vec::new();
    for style in &STYLES {
        for items in [0, 1, 25, 50, 57] {
            // What tells the pages apart may be hidden from the model.
            for options in [
                ToolOptions::new(),
                ToolOptions::new()
                    .drop("id")
                    .drop("next")
                    .drop("next_cursor"),
            ] {
                let found = totals(
                    &app(style, World { items, ..PLAIN }, options, Limits::default()),
                    json!({}),
                )
                .await;
                faults.extend(
                    (found != Ok(right(items)))
                        .then(|| format!("{}, {items}: {found:?}", style.name)),
                );
            }
        }
    }
    assert!(faults.is_empty(), "{faults:#?}");
}

#[test]
fn no_size_cap_or_fault_gives_a_wrong_number() {
    let faults = prop_oneof![
        3 => Just(Fault::None),
        2 => prop::sample::select(vec![400, 403, 404, 429, 500, 503]).prop_map(Fault::Status),
        4 => prop::sample::select(vec![Fault::ErrorWithSuccess, Fault::CutShort, Fault::IgnoresPosition, Fault::Deletes]),
        1 => (0..60_usize).prop_map(Fault::StopsAt),
    ];
    let worlds = (
        0..STYLES.len(),
        0..130_usize,
        1..30_usize,
        1..120_usize,
        any::<(bool, bool)>(),
        faults,
        0..5_usize,
    );
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap();
    let config = Config {
        cases: 1_000,
        rng_seed: RngSeed::Fixed(0x7061_6765),
        failure_persistence: None,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(
        &worlds,
        |(
            style,
            items,
            usual_size,
            cap,
            (refuses_size, counts_by_asked),
            mut fault,
            at_request,
        )| {
            let style = &STYLES[style];
            // Without a total, nothing could show these.
            let is_unseen = matches!(fault, Fault::StopsAt(_))
                || (fault == Fault::Deletes && style.position.1 != Position::Token);
            if (is_unseen && !style.states_total())
                || (fault == Fault::Deletes
                    && (at_request == 0 || style.position.1 == Position::Token))
            {
                fault = Fault::None;
            }
            // Once a stated total is reached, honest servers also refuse or repeat a page.
            if style.name.ends_with("total is the page's")
                && matches!(fault, Fault::Status(400 | 404) | Fault::IgnoresPosition)
            {
                fault = Fault::None;
            }
            let world = World {
                items,
                usual_size,
                cap,
                refuses_size,
                counts_by_asked,
                fault,
                at_request,
            };
            let found = runtime.block_on(async {
                totals(
                    &app(
                        style,
                        world,
                        ToolOptions::new(),
                        Limits::default().query_requests(300),
                    ),
                    json!({}),
                )
                .await
            });
            // The first request may have been refused, and the deletion may then have come before any page.
            let after_deletion = json!([
                items.saturating_sub(1),
                right(items)[1].as_u64().unwrap().saturating_sub(1)
            ]);
            let is_right = found == Ok(right(items))
                || (fault == Fault::Deletes && found == Ok(after_deletion));
            prop_assert!(
                is_right || (found.is_err() && fault != Fault::None),
                "{}: {world:?} gave {found:?}",
                style.name
            );
            Ok(())
        },
    );
    outcome.unwrap();
}

#[tokio::test]
async fn a_limit_or_a_doubt_gives_no_number_and_says_what_to_do() {
    let (limits, none) = (Limits::default, ToolOptions::new);
    for (name, options, limits, arguments, cause) in [
        (
            "Gitea",
            none(),
            limits().query_requests(2),
            json!({}),
            "limit of 2 requests; narrow",
        ),
        (
            "Gitea",
            none(),
            limits().query_rows(30),
            json!({}),
            "limit of 30 rows",
        ),
        (
            "Slack",
            none(),
            limits().query_bytes(700),
            json!({}),
            "limit of 700 bytes",
        ),
        (
            "Gitea",
            none(),
            limits(),
            json!({ "page": 2 }),
            "leave `page` out",
        ),
        (
            "Gitea",
            none().constant("page", 1),
            limits(),
            json!({}),
            "sets `page`, which this tool does not let a call set",
        ),
        (
            "bare pages from 1",
            none().exclude("page"),
            limits(),
            json!({}),
            "there may be more",
        ),
        (
            "GitHub",
            none().exclude("page"),
            limits(),
            json!({}),
            "on another route or server",
        ),
    ] {
        let error = totals(&app(style(name), PLAIN, options, limits), arguments)
            .await
            .unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn the_option_describes_what_is_not_recognised() {
    static ODD: Style = Style {
        name: "odd",
        declared: "resume:string batch:integer",
        position: ("resume", Position::Token),
        size: "batch",
        answer: |page| {
            let end = page.start + page.items.len();
            (
                vec![],
                json!({ "found": page.items, "other": [{}], "state": { "at": (end < page.total).then(|| format!("at {end}")) } }),
            )
        },
    };
    let paging = Paging::new()
        .token("resume")
        .size("batch")
        .next("state.at")
        .items("found");
    let app = app(
        &ODD,
        PLAIN,
        ToolOptions::new().paging(paging),
        Limits::default(),
    );
    assert_eq!(totals(&app, json!({})).await, Ok(right(57)));

    let misspelt = ToolOptions::new().paging(Paging::new().token("resum"));
    let api = OpenApiTools::from_value(ODD.document())
        .all()
        .tool("list", misspelt);
    let error = Mcp::new(axum::Router::new())
        .openapi(api)
        .allow_anonymous()
        .build()
        .unwrap_err();
    assert!(
        error.to_string().contains("`paging` names an argument"),
        "{error}"
    );
}

#[tokio::test]
async fn the_attribute_takes_the_option() {
    #[derive(serde::Deserialize, schemars::JsonSchema)]
    struct Window {
        passed: Option<u64>,
    }

    /// Lists the numbers.
    #[throughline::mcp_tool(paging = Paging::new().offset("passed"))]
    async fn list(window: axum::extract::Query<Window>) -> axum::Json<Vec<Value>> {
        let ids = window.passed.unwrap_or(0)..57;
        axum::Json(ids.take(10).map(|id| json!({ "id": id })).collect())
    }

    let router = throughline::Router::new().route("/numbers", throughline::routing::get(list));
    let app = Mcp::new(router)
        .query_data()
        .allow_anonymous()
        .build()
        .unwrap();
    let query =
        json!({ "tables": { "t": { "tool": "paging_list" } }, "sql": "SELECT count(*) FROM t" });
    let result = app.test_client().call("query_data", query).await.unwrap();
    assert!(!result.is_error(), "{}", result.text());
    assert_eq!(result.structured().unwrap()["rows"], json!([[57]]));
}
