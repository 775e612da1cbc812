//! Draws documents, selections, rules and reloads. The test has its own plain account of who may reach
//! which request, and compares it with what arrives at the API.

use std::collections::BTreeSet;

use http::{Method, StatusCode};
use proptest::{
    collection::vec,
    option,
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use serde_json::{Map, Value, json};
use throughline::{App, Mcp, OpenApiTools, Rule};

use super::Api;

const PATHS: [&str; 7] = [
    "/pets",
    "/pets/{id}",
    "/admin/users",
    "/Admin/keys",
    "/{id}/users",
    "/jobs/{id}",
    "/admin/{id}",
];
const METHODS: [&str; 3] = ["GET", "POST", "DELETE"];
const TAGS: [&str; 2] = ["shop", "vault"];
const VALUES: [&str; 4] = ["7", "admin", "ADMIN", "admin/x"];

#[derive(Clone, Debug)]
struct Drawn {
    path: &'static str,
    method: &'static str,
    tag: &'static str,
    /// Which of the things in [`Drawn::extension`] its document says.
    claim: usize,
}

impl Drawn {
    fn id(&self) -> String {
        let position = PATHS.iter().position(|path| *path == self.path).unwrap();
        format!("{}{position}", self.method)
    }

    fn extension(&self) -> Value {
        match self.claim {
            0 => json!({ "task": "/jobs/{id}", "task_cancel": true }),
            1 => json!({ "read_only": true, "confirm": false }),
            2 => json!({ "prompt": true, "complete": { "q": "/admin/users" } }),
            _ => json!(true),
        }
    }
}

/// What a rule or an exclusion names.
#[derive(Clone, Copy, Debug)]
enum Named {
    Admin,
    Vault,
    Deletes,
    Writes,
}

impl Named {
    /// `tag` is that of the operation which the request was made for.
    fn holds_for(self, method: &str, path: &str, tag: Option<&str>) -> bool {
        match self {
            Self::Admin => path
                .to_lowercase()
                .replace("%2f", "/")
                .starts_with("/admin/"),
            Self::Vault => tag == Some("vault"),
            Self::Deletes => method == "DELETE",
            Self::Writes => method != "GET",
        }
    }
}

#[derive(Clone, Debug)]
struct Settings {
    only_tag: Option<&'static str>,
    excludes_admin: bool,
    rules: Vec<Named>,
}

fn operations() -> impl Strategy<Value = Vec<Drawn>> {
    let one = (
        select(&PATHS[..]),
        select(&METHODS[..]),
        select(&TAGS[..]),
        0..5_usize,
    );
    vec(
        one.prop_map(|(path, method, tag, claim)| Drawn {
            path,
            method,
            tag,
            claim,
        }),
        3..12,
    )
    .prop_map(|mut drawn| {
        let linked = [
            ("/jobs/{id}", "GET"),
            ("/jobs/{id}", "DELETE"),
            ("/admin/users", "GET"),
        ];
        drawn.extend(linked.map(|(path, method)| Drawn {
            path,
            method,
            tag: "vault",
            claim: 4,
        }));
        let mut seen = BTreeSet::new();
        drawn.retain(|one| seen.insert(one.id()));
        drawn
    })
}

fn serving(api: &Api, operations: &[Drawn], settings: &Settings) -> Mcp {
    let mut paths = json!({});
    for one in operations {
        let parameters = json!([{ "name": "q", "in": "query" }]);
        paths[one.path][one.method.to_lowercase()] = json!({ "operationId": one.id(), "tags": [one.tag], "parameters": parameters, "x-mcp": one.extension() });
    }
    let tools = OpenApiTools::from_value(json!({ "openapi": "3.1.0", "paths": paths }));
    let mut tools = match settings.only_tag {
        Some(tag) => tools.tag(tag),
        None => tools.all(),
    };
    if settings.excludes_admin {
        tools = tools.exclude_path("/admin");
    }
    settings.rules.iter().fold(api.mcp(tools), |mcp, named| {
        let rule = Rule::new("drawn").optional().claim("role", ["admin"]);
        mcp.rule(match named {
            Named::Admin => rule.path("/admin"),
            Named::Vault => rule.tag("vault"),
            Named::Deletes => rule.method(Method::DELETE),
            Named::Writes => rule.writes(true),
        })
    })
}

/// Each request that a caller with no role can cause, with the id of the operation that it was made for.
async fn reach(app: &App, api: &Api) -> BTreeSet<(String, String, String)> {
    let (client, mut reached) = (app.test_client().bearer("ann"), BTreeSet::new());
    let mut note = |id: &str| {
        for line in api.take() {
            let (method, target) = line.split_once(' ').unwrap();
            let id = if id.is_empty() {
                format!("{method}5")
            } else {
                id.to_owned()
            };
            reached.insert((
                method.to_owned(),
                target.split('?').next().unwrap().to_owned(),
                id,
            ));
        }
    };
    for (method, position) in METHODS
        .iter()
        .flat_map(|method| (0..PATHS.len()).map(move |at| (method, at)))
    {
        let name = format!("{method}{position}");
        let values = if PATHS[position].contains('{') {
            &VALUES[..]
        } else {
            &[""]
        };
        for value in values {
            let arguments: Map<_, _> = [("id".into(), json!(value))]
                .into_iter()
                .filter(|_| !value.is_empty())
                .collect();
            let called = client
                .request(
                    "tools/call",
                    json!({ "name": name, "arguments": arguments }),
                )
                .await;
            note(&name);
            for method in ["tasks/get", "tasks/cancel"] {
                if let Some(id) = called.as_ref().ok().and_then(|result| result.get("taskId")) {
                    drop(client.request(method, json!({ "taskId": id })).await);
                    note("");
                }
            }
        }
        let completion = json!({ "ref": { "type": "ref/prompt", "name": name }, "argument": { "name": "q", "value": "" } });
        drop(client.request("completion/complete", completion).await);
        note("GET2");
    }
    reached
}

/// Gives how many requests were reached, or nothing if the first draw cannot be served.
#[tokio::main(flavor = "current_thread")]
async fn check(documents: &[Vec<Drawn>], settings: &Settings) -> Option<usize> {
    let api = Api::answering(|_| (StatusCode::ACCEPTED, [("location", "/jobs/7")], "[]"));
    let app = serving(&api, &documents[0], settings)
        .reloadable()
        .build()
        .ok()?;
    let first = reach(&app, &api).await;
    let tag_in = |document: &[Drawn], id: &str| {
        document
            .iter()
            .find(|one| one.id() == id)
            .map(|one| one.tag)
    };
    for (method, path, id) in &first {
        let tag = tag_in(&documents[0], id);
        assert!(
            !settings
                .rules
                .iter()
                .any(|named| named.holds_for(method, path, tag)),
            "{method} {path}"
        );
        assert!(
            !settings.excludes_admin || !Named::Admin.holds_for(method, path, tag),
            "{method} {path}"
        );
        // A document may name a route to read, and no DELETE that the selection lacks.
        assert!(
            method == "GET" || settings.only_tag.is_none_or(|only| tag == Some(only)),
            "{method} {path}"
        );
    }

    let could_destroy = first.iter().any(|(method, ..)| method != "GET");
    for document in &documents[1..] {
        drop(app.reload(serving(&api, document, settings).unattended()));
        for request @ (method, path, id) in &reach(&app, &api).await {
            // An operation whose link leads to an excluded route is skipped. Without the link it is a new one.
            let is_skipped = |one: &Drawn| one.claim == 2 && settings.excludes_admin;
            let was_there = documents[0]
                .iter()
                .any(|one| one.id() == *id && !is_skipped(one));
            assert!(
                !was_there || first.iter().any(|(.., old)| old == id),
                "{request:?} was closed"
            );
            assert!(
                !settings
                    .rules
                    .iter()
                    .any(|named| named.holds_for(method, path, None)),
                "{request:?}"
            );
            assert!(
                method == "GET" || could_destroy || was_unguarded(&documents[0], settings),
                "{request:?} is a new kind"
            );
        }
    }
    Some(first.len())
}

/// Whether no rule covered anything that was published at first.
fn was_unguarded(document: &[Drawn], settings: &Settings) -> bool {
    let is_published = |one: &&Drawn| {
        settings.only_tag.is_none_or(|tag| one.tag == tag)
            && !(settings.excludes_admin && Named::Admin.holds_for("", one.path, None))
    };
    let mut published = document.iter().filter(is_published);
    !published.any(|one| {
        settings
            .rules
            .iter()
            .any(|named| named.holds_for(one.method, one.path, Some(one.tag)))
    })
}

#[test]
fn no_tool_link_path_value_or_refresh_leads_around_a_rule() {
    let named = select(&[Named::Admin, Named::Vault, Named::Deletes, Named::Writes][..]);
    let settings = (
        option::of(select(&TAGS[..])),
        any::<bool>(),
        vec(named, 0..3),
    );
    let settings = settings.prop_map(|(only_tag, excludes_admin, rules)| Settings {
        only_tag,
        excludes_admin,
        rules,
    });
    let config = Config {
        cases: 150,
        rng_seed: RngSeed::Fixed(24),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..Config::default()
    };
    let reached = std::cell::Cell::new(0);
    proptest!(config, |(documents in vec(operations(), 3), settings in settings)| {
        reached.set(reached.get() + check(&documents, &settings).unwrap_or(0));
    });
    assert!(
        reached.get() > 500,
        "only {} requests were reached",
        reached.get()
    );
}
