//! Which handlers become tools, and their names, descriptions and hints.

use axum::{
    Json,
    extract::{Path, State},
};
use serde_json::{Value, json};
use throughline::{
    Router, mcp_ignore, mcp_tool,
    routing::{delete, get, post},
    tool,
};

use super::fixture::{Server, assert_mentions, build_error};

mod todos {
    use throughline::mcp_tool;

    #[mcp_tool]
    pub(super) async fn list() {}

    #[mcp_tool]
    pub(super) async fn todos_count() {}

    #[mcp_tool]
    pub(super) async fn purge_handler() {}

    #[mcp_tool]
    pub(super) async fn r#move() {}

    pub(super) mod handlers {
        #[throughline::mcp_tool]
        pub(crate) async fn ping_endpoint() {}
    }
}

struct BookShelfController;

#[mcp_tool]
impl BookShelfController {
    #[mcp_tool]
    async fn list() {}

    async fn neighbour() {}
}

#[test]
fn names_come_from_the_module_or_type_and_the_function() {
    let server = Server::new(
        Router::new()
            .route("/a", get(todos::list).post(todos::todos_count))
            .route("/b", get(todos::purge_handler).post(todos::r#move))
            .route("/c", get(todos::handlers::ping_endpoint))
            .route("/d", get(BookShelfController::list))
            .route("/e", get(BookShelfController::neighbour)),
    );
    assert_eq!(
        server.names(),
        [
            "book_shelf_list",
            "ping",
            "todos_count",
            "todos_list",
            "todos_move",
            "todos_purge"
        ]
    );
}

#[mcp_tool]
async fn a_name_that_goes_on_and_on_until_it_is_longer_than_any_client_will_take() {}

#[mcp_tool]
async fn a_name_that_goes_on_and_on_until_it_is_longer_than_any_client_will_bear() {}

#[test]
fn generated_names_are_safe_unique_and_stable() {
    let router = || {
        Router::new()
            .route("/v2", get(todos::list))
            .route("/v1", get(todos::list))
            .route(
                "/long",
                get(a_name_that_goes_on_and_on_until_it_is_longer_than_any_client_will_take)
                    .post(a_name_that_goes_on_and_on_until_it_is_longer_than_any_client_will_bear),
            )
    };
    let server = Server::new(router());
    let [first, second, "todos_list", "todos_list_2"] = server.names()[..] else {
        panic!("{:?}", server.names());
    };
    assert_eq!((first.len(), second.len()), (64, 64));
    assert_mentions(&server.warnings(first), &["shortened"]);
    assert_mentions(&server.warnings("todos_list_2"), &["taken by GET /v1"]);

    let larger = Server::new(router().route("/a", get(todos::r#move)));
    for tool in server.app.catalogue().tools() {
        let same = larger.app.catalogue().tool(tool.name()).unwrap();
        assert_eq!((same.method(), same.route()), (tool.method(), tool.route()));
    }
}

#[test]
fn chosen_names_that_collide_stop_the_build() {
    let router = Router::new()
        .route("/a", get(tool!("twin", "A.", || async {})))
        .route("/b", get(tool!("twin", "B.", || async {})));
    assert_mentions(
        &build_error(router),
        &["`twin`", "GET /a", "GET /b", "publishing.rs:"],
    );
}

#[test]
fn a_chosen_name_displaces_a_generated_one() {
    let server = Server::new(
        Router::new()
            .route("/a", get(todos::list))
            .route("/b", get(tool!("todos_list", "B.", || async {}))),
    );
    assert_eq!(server.tool("todos_list")["description"], "B.");
    assert_eq!(server.names(), ["todos_list", "todos_list_2"]);
}

/// Lists the notes.
///
/// - newest first
///   - then by title
#[doc = concat!("At most ", 20, ".")]
#[mcp_tool]
async fn documented() {}

/// For maintainers.
#[mcp_tool(title = "Notes", description = "For models.")]
async fn described() {}

#[test]
fn doc_comments_become_descriptions() {
    let server =
        Server::new(Router::new().route("/a", get(documented).post(described).put(todos::list)));
    assert_eq!(
        server.tool("publishing_documented")["description"],
        "Lists the notes.\n\n- newest first\n  - then by title\nAt most 20."
    );
    let described = server.tool("publishing_described");
    assert_eq!(described["description"], "For models.");
    assert_eq!(described["title"], "Notes");
    assert_eq!(server.tool("todos_list")["description"], "PUT /a");
    assert_mentions(&server.warnings("todos_list"), &["no description"]);
}

#[test]
fn every_hint_is_written_out_and_follows_the_method() {
    let server = Server::new(
        Router::new()
            .route(
                "/bins",
                get(tool!("get", "D.", || async {}))
                    .post(tool!("post", "D.", || async {}))
                    .put(tool!("put", "D.", || async {}))
                    .patch(tool!("patch", "D.", || async {})),
            )
            .route("/bins/{id}", delete(tool!("delete", "D.", || async {})))
            .route(
                "/search",
                post(tool!("search", "D.", || async {}, read_only)),
            )
            .route(
                "/mail",
                post(tool!(
                    "mail",
                    "D.",
                    || async {},
                    destructive,
                    idempotent,
                    open_world
                )),
            ),
    );
    for (name, read_only, destructive, idempotent, open_world) in [
        ("get", true, false, true, false),
        ("post", false, true, false, false),
        ("put", false, true, true, false),
        ("patch", false, true, false, false),
        ("delete", false, true, true, false),
        ("search", true, false, true, false),
        ("mail", false, true, true, true),
    ] {
        let expected = json!({
            "readOnlyHint": read_only,
            "destructiveHint": destructive,
            "idempotentHint": idempotent,
            "openWorldHint": open_world,
        });
        assert_eq!(server.tool(name)["annotations"], expected, "{name}");
    }
}

#[axum::debug_handler]
#[mcp_tool]
async fn debugged_above(Path(_id): Path<u32>) {}

#[mcp_tool]
#[axum::debug_handler]
async fn debugged_below(Path(_id): Path<u32>) {}

const FORGOTTEN_LINE: u32 = line!() + 3;
#[axum::debug_handler]
#[mcp_tool]
async fn forgotten() {}

#[test]
fn only_handlers_that_are_not_routed_are_warned_of_and_once_each() {
    let server = Server::new(
        Router::new()
            .route("/{id}", get(debugged_above).put(debugged_below))
            .route("/plain", axum::routing::get(forgotten)),
    );
    assert_eq!(
        server.names(),
        ["publishing_debugged_above", "publishing_debugged_below"]
    );
    let about = |function: &str| {
        let warnings = server.app.catalogue().warnings();
        let own = warnings.filter(|warning| warning.contains("publishing.rs"));
        own.filter(|warning| warning.contains(&format!("`{function}`")))
            .collect::<Vec<_>>()
    };
    let [warning] = &about("forgotten")[..] else {
        panic!("{:?}", about("forgotten"));
    };
    let place = format!("publishing.rs:{FORGOTTEN_LINE}:");
    assert_mentions(warning, &[&place, "not routed"]);
    assert!(about("debugged_above").is_empty());
    assert!(about("swept_but_not_routed").is_empty());
}

#[mcp_tool(all)]
mod shelf {
    use throughline::{mcp_ignore, mcp_tool};

    pub(super) async fn list() {}

    #[mcp_tool(name = "shelve")]
    pub(super) async fn add() {}

    #[cfg_attr(test, mcp_tool(name = "dust"))]
    pub(super) async fn clean() {}

    #[mcp_ignore]
    pub(super) async fn burn() {}

    #[cfg_attr(test, mcp_ignore)]
    pub(super) async fn flood() {}

    async fn swept_but_not_routed() {}
}

struct Desk;

#[mcp_tool(all)]
impl Desk {
    #[cfg_attr(not(test), mcp_ignore)]
    async fn open() {}

    #[cfg_attr(test, mcp_tool(name = "shut"))]
    async fn close() {}

    #[mcp_ignore]
    async fn burn() {}

    #[cfg_attr(test, mcp_ignore)]
    async fn flood() {}
}

#[test]
fn a_whole_block_is_published_except_what_says_otherwise() {
    let server = Server::new(
        Router::new()
            .route("/a", get(shelf::list).post(shelf::add).put(shelf::clean))
            .route("/b", get(shelf::burn).post(shelf::flood))
            .route("/c", get(Desk::open).post(Desk::close))
            .route("/d", get(Desk::burn).post(Desk::flood)),
    );
    assert_eq!(
        server.names(),
        ["desk_open", "dust", "shelf_list", "shelve", "shut"]
    );
}

#[mcp_ignore]
#[mcp_tool]
async fn ignored_above() {}

#[mcp_tool]
#[mcp_tool(name = "variant")]
#[mcp_ignore]
async fn ignored_below() {}

#[test]
fn ignoring_a_handler_wins_from_either_side() {
    let route = get(ignored_above).post(ignored_below).put(todos::list);
    assert_eq!(
        Server::new(Router::new().route("/", route)).names(),
        ["todos_list"]
    );
}

#[test]
fn ignoring_a_handler_wins_at_the_route_too() {
    struct Vault<T>(T);

    impl<T> Vault<T> {
        #[mcp_ignore]
        async fn open<U>(_: Path<u32>) -> &'static str {
            std::any::type_name::<U>()
        }
    }

    async fn ignored_above_not() {}

    let route = get(tool!("a", "D.", ignored_above))
        .post(tool!("b", "D.", ignored_below))
        .put(tool!("c", "D.", Vault::<u8>::open::<fn() -> u8>))
        .patch(tool!("d", "D.", ignored_above_not));
    assert_eq!(
        Server::new(Router::new().route("/{id}", route)).names(),
        ["d"]
    );
}

mod chores {
    use throughline::mcp_ignore;

    pub(super) trait Defaulted {
        #[mcp_ignore]
        async fn sweep() {}

        async fn dust() {}
    }

    pub(super) trait Blanket {
        async fn sweep();
    }

    impl<T> Blanket for T {
        #[mcp_ignore]
        async fn sweep() {}
    }

    pub(super) trait Elsewhere {
        async fn sweep();
    }
}

impl<T> chores::Elsewhere for &T {
    #[mcp_ignore]
    async fn sweep() {}
}

#[test]
fn ignoring_a_method_of_a_trait_wins_at_the_route() {
    use chores::{Blanket, Defaulted, Elsewhere};

    struct Depot;
    struct Yard;

    impl Defaulted for Depot {}

    impl Depot {
        async fn sweep() {}
    }

    impl Yard {
        #[mcp_ignore]
        async fn dust() {}
    }

    impl Defaulted for Yard {}

    let route = get(tool!("a", "D.", <Depot as Defaulted>::sweep))
        .post(tool!("b", "D.", <Depot as Blanket>::sweep))
        .put(tool!("c", "D.", <&Depot as Elsewhere>::sweep))
        .patch(tool!("namesake", "D.", Depot::sweep))
        .delete(tool!("neighbour", "D.", <Yard as Defaulted>::dust));
    let router = Router::new()
        .route("/", route)
        .route("/yard", get(tool!("d", "D.", Yard::dust)));
    assert_eq!(Server::new(router).names(), ["namesake", "neighbour"]);
}

async fn echo<T: serde::Serialize>(
    State(label): State<&'static str>,
    Json(value): Json<T>,
) -> Json<Value> {
    Json(json!([label, value]))
}

#[tokio::test]
async fn closures_and_generic_handlers_are_published_at_the_route() {
    let greeting = String::from("hello");
    let greet = move |Path(name): Path<String>| async move { format!("{greeting} {name}") };
    let server = Server::new(
        Router::new()
            .route("/greet/{name}", get(tool!("greet", "Greets.", greet)))
            .route(
                "/numbers",
                post(tool!("numbers", "Echoes.", echo::<Vec<u8>>)),
            )
            .route("/flag", post(tool!("flag", "Echoes.", echo::<bool>)))
            .with_state("got"),
    );
    assert_eq!(
        server.text("greet", json!({ "name": "Ann" })).await,
        "hello Ann"
    );
    assert_eq!(
        server.schema("numbers")["properties"]["body"]["type"],
        "array"
    );
    assert_eq!(
        server.schema("flag")["properties"]["body"]["type"],
        "boolean"
    );
    assert_eq!(
        server.text("flag", json!({ "body": false })).await,
        r#"["got",false]"#
    );
}
