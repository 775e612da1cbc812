//! Compiles the manual's examples as doctests.

// Together the pages use every feature, so they compile only with all of them on.
#![cfg(all(
    feature = "hub",
    feature = "jwt",
    feature = "openapi",
    feature = "query",
    feature = "remote",
    feature = "rmcp"
))]

macro_rules! pages {
    ($($name:ident: $path:literal,)*) => {
        $(
            #[doc = include_str!(concat!("../../../../", $path))]
            mod $name {}
        )*
    };
}

pages! {
    readme: "README.md",
    protocol: "docs/protocol.md",
    openapi: "docs/openapi.md",
    callers: "docs/callers.md",
    program: "docs/program.md",
    frameworks: "docs/frameworks.md",
    access: "docs/access.md",
    asking: "docs/asking.md",
    resources_and_prompts: "docs/resources-and-prompts.md",
    tasks: "docs/tasks.md",
    authoring: "docs/authoring.md",
    results: "docs/results.md",
    getting_started: "docs/getting-started.md",
    options: "docs/options.md",
    team: "docs/team.md",
    large_apis: "docs/large-apis.md",
    queries: "docs/queries.md",
    reloading: "docs/reloading.md",
    hubs: "docs/hubs.md",
    several_servers: "docs/several-servers.md",
}
