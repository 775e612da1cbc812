//! Turns a document into operations, following the application's selection and options.

use std::{collections::HashMap, path::Path, sync::Arc};

use super::{
    document::{Document, Node},
    extension, greedy, in_process,
    inventory::{self, OperationEntry, OperationInventory},
    neighbours,
    options::{Input, OpenApiTools},
    pin::Routes,
    query::FixedQueries,
    reader::Reader,
    selection::{self, Variants},
    template, tree,
    upstream::{NO_ADDRESS, UpstreamSettings},
};
use crate::{
    limits::Quota,
    operation::{
        Api, Coverage, Delivery, Fence, Operation, Problem, Route, Selector, Target, ToolOptions,
        Unselected,
    },
    schema::weight,
    source::{Findings, Setting, Source, routing::RouteLookup},
};

/// The bytes that each tool is charged against the size limit, besides its description and schemas.
const TOOL_WEIGHT: usize = 512;

impl Source for OpenApiTools {
    fn name(&self) -> Option<&str> {
        self.upstream.name.as_deref()
    }

    fn discover(
        mut self: Box<Self>,
        setting: &Setting<'_>,
        share_of_calls: Option<Quota>,
        findings: &mut Findings,
    ) {
        self.upstream.share_of_calls = share_of_calls;
        if let Some(name) = &self.upstream.name {
            self.label = format!("{name}: {}", self.label);
        }
        let label = self.label.clone();
        if let Err(problem) = publish(*self, setting, findings) {
            findings.add_problem(label, &problem);
        }
    }
}

fn publish(
    api: OpenApiTools,
    setting: &Setting<'_>,
    findings: &mut Findings,
) -> Result<(), String> {
    let router = &RouteLookup::new(setting.router, setting.has_wrappers);
    let (label, upstream, variants) = (&api.label, &api.upstream, &api.variants);
    upstream.check()?;
    let mut document = load(api.input, api.reference_root.as_deref())?;
    for correct in &api.corrections {
        document = correct(&document)?.into();
    }
    let mut inventory = inventory::list(&document)?;
    findings.warnings.extend(document.warnings(label));
    if !upstream.is_remote {
        in_process::join(
            &mut inventory.entries,
            &document,
            upstream,
            router,
            findings,
        );
    }
    for entry in &mut inventory.entries {
        selection::identify(entry, upstream, variants);
    }
    let entries = &inventory.entries;
    if entries.is_empty() {
        return Err(match inventory.unreadable.first() {
            Some((pointer, reason)) => format!("no operation can be read; at {pointer}, {reason}"),
            None => "the document has no operations under `paths`".into(),
        });
    }
    let (selected, warnings) = selection::apply(&api.selector, variants, entries)?;
    let warnings = warnings
        .into_iter()
        .chain(in_process::unrouted(&selected, router));
    (findings.warnings).extend(warnings.map(|warning| format!("{label}: {warning}")));
    // Both lists are in the document's order.
    let mut rest = selected.iter().peekable();
    let others = entries
        .iter()
        .filter(|entry| rest.next_if(|next| std::ptr::eq(**next, *entry)).is_none());
    findings.unselected.extend(others.map(|entry| Unselected {
        api: upstream.name.clone(),
        method: entry.method.clone(),
        entry: entry.listed.clone(),
    }));
    let has_no_host = |entry: &&OperationEntry<'_>| {
        upstream
            .base(&document, &entry.scopes())
            .map_or(true, |base| base.origin.is_none())
    };
    if upstream.is_remote && selected.iter().all(has_no_host) {
        let cause = upstream.base(&document, &[document.root()]).err();
        let (document, cause) = (label.clone(), cause.unwrap_or(NO_ADDRESS.into()));
        findings
            .problems
            .push(Problem::NoBaseUrl { document, cause });
        return Ok(());
    }

    let home = upstream
        .base(&document, &[document.root()])
        .ok()
        .and_then(|base| base.origin);
    let mut publisher = Publisher {
        label,
        entries,
        selector: &api.selector,
        given: variants,
        targets: HashMap::new(),
        api: Arc::new(upstream.api(&document, home.as_deref())),
        home,
        routes: all_routes(&document, upstream, &inventory, router),
        fixed_queries: FixedQueries::of(entries),
        reader: Reader::new(&document, entries, upstream, setting.forwarded),
    };
    if let Some(reason) = upstream.ignored_setting(publisher.home.as_deref()) {
        findings.warnings.push(format!("{label}: {reason}"));
    }
    let mut skipped = inventory.unreadable.clone();
    let mut operations = Vec::new();
    for entry in selected {
        match publisher.operations(entry) {
            Ok(found) => operations.extend(found),
            Err(reason) if extension::has_operators_options(entry) => {
                return Err(format!(
                    "{}, whose `x-mcp` an overlay gives: {reason}",
                    entry.method_and_path()
                ));
            }
            Err(reason) => {
                publisher.reader.schemas.charge(reason.len());
                skipped.push((entry.pointer.clone(), reason));
            }
        }
        if publisher.reader.schemas.has_exploded() {
            return Err(format!(
                "the references expand to more than {} MiB of tools, by {}; select fewer operations, or leave that one out",
                publisher.reader.schemas.most_bytes() >> 20,
                entry.pointer
            ));
        }
    }

    let checks = setting
        .credential_check
        .map(|name| publisher.named(name))
        .transpose()?;
    findings.checks.extend(checks.into_iter().flatten());

    publisher.reader.outliner.finish();
    let definitions = Arc::new(publisher.reader.schemas.into_definitions());
    for mut operation in operations {
        operation.definitions = definitions.clone();
        findings.operations.push(operation);
    }
    let warning = |(pointer, reason)| format!("{label}{pointer}: skipped: {reason}");
    findings.warnings.extend(skipped.into_iter().map(warning));
    Ok(())
}

fn load(input: Input, reference_root: Option<&Path>) -> Result<Arc<Document>, String> {
    match input {
        Input::File(file) => neighbours::from_disk(&file, reference_root).map(Arc::new),
        Input::Parsed(root) => neighbours::alone(root?).map(Arc::new),
        Input::Loaded(document) => Ok(document),
    }
}

/// The routes of all operations in the document. The API also serves those that are not published
/// or cannot be read, so a path argument must be kept from reaching them too.
fn all_routes(
    document: &Document,
    upstream: &UpstreamSettings,
    inventory: &OperationInventory<'_>,
    router: &RouteLookup<'_>,
) -> Arc<Routes> {
    let route = |scopes: &[Node<'_>], path: &str| {
        let base = upstream.base(document, scopes).unwrap_or_default();
        let (path, _) = template::split(path);
        Route::parse(&format!("{}/{path}", base.prefix))
    };
    let read = inventory.entries.iter().map(|entry| {
        let mut route = route(&entry.scopes(), &entry.path);
        greedy::mark(&mut route, document, entry);
        (Some(entry.method.clone()), route)
    });
    let unread = inventory
        .unreadable_paths
        .iter()
        .map(|path| (None, route(&[document.root()], path)));
    let nested = in_process::routes_in_services(router).into_iter();
    Routes::new(
        read.chain(unread)
            .chain(nested.filter(|_| !upstream.is_remote)),
    )
}

pub(super) struct Publisher<'a> {
    label: &'a str,
    pub(super) entries: &'a [OperationEntry<'a>],
    pub(super) selector: &'a Selector,
    given: &'a Variants,
    /// What each name that has been looked up leads to.
    pub(super) targets: HashMap<String, Option<Arc<Target>>>,
    api: Arc<Api>,
    /// The origin of the document's own server.
    home: Option<String>,
    routes: Arc<Routes>,
    fixed_queries: FixedQueries<'a>,
    reader: Reader<'a>,
}

impl<'a> Publisher<'a> {
    /// The entry's route, and how requests get there.
    fn reach(&self, entry: &OperationEntry<'a>) -> Result<(Route, Delivery), String> {
        let upstream = self.reader.upstream;
        let base = upstream.base(self.reader.document, &entry.scopes());
        let base = base.map_err(|cause| format!("{cause}; set a base URL"))?;
        let mut route = template::route(&base.prefix, &entry.path)?;
        greedy::mark(&mut route, self.reader.document, entry);
        let delivery = Delivery {
            destination: upstream.destination(&base, self.home.as_deref())?,
            api: Some(self.api.clone()),
            pin: self.routes.pin(&entry.method, &route),
            rivals: self.fixed_queries.rivals(entry),
            headers: upstream.headers.clone(),
            query: upstream.query.clone(),
            ..Delivery::default()
        };
        Ok((route, delivery))
    }

    /// The options of each of the entry's tools: the document's, its handler's and the application's.
    pub(super) fn variants(
        &mut self,
        entry: &OperationEntry<'a>,
    ) -> Result<Vec<ToolOptions>, String> {
        let written = entry.operation.get(tree::KEY);
        self.reader
            .schemas
            .charge(written.map_or(0, |node| weight(node.value)));
        let marked = entry
            .serving
            .annotation
            .iter()
            .flat_map(|one| &one.variants);
        let layers = [marked.collect(), selection::given(entry, self.given)];
        let merge = |earlier, later: &Vec<_>| ToolOptions::merge_variants(earlier, later);
        Ok(layers.iter().fold(extension::variants(entry)?, merge))
    }

    /// Gives one operation for each of the entry's tools, because a tool's `content_type` option
    /// chooses which body it has.
    fn operations(&mut self, entry: &OperationEntry<'a>) -> Result<Vec<Operation>, String> {
        let mut operations = Vec::new();
        for mut variant in self.variants(entry)? {
            if self.reader.schemas.has_exploded() {
                break;
            }
            self.resolve_links(&mut variant)?;
            operations.push(self.operation(entry, variant)?);
        }
        Ok(operations)
    }

    pub(super) fn operation(
        &mut self,
        entry: &OperationEntry<'a>,
        mut variant: ToolOptions,
    ) -> Result<Operation, String> {
        let upstream = self.reader.upstream;
        let (route, delivery) = self.reach(entry)?;
        if entry.only_upgrades() {
            return Err("its only success is 101, and a call cannot hold a WebSocket".into());
        }
        let (default_name, description) =
            (upstream.prefixed(entry.default_name()), entry.description());
        let texts = entry
            .listed
            .tags
            .iter()
            .chain(&entry.listed.names_in_document);
        let texts = texts.chain([&default_name, &description]);
        let bytes: usize = texts.map(|text| size_of::<String>() + text.len()).sum();
        self.reader
            .schemas
            .charge(TOOL_WEIGHT + route.template.len() + bytes);

        let inputs = self.reader.inputs(entry, &route, &mut variant)?;
        variant.name = variant.name.take().map(|name| upstream.prefixed(name));
        variant.fences = Fence::around(&self.selector.removed, &route, &entry.path, None);
        let mut operation = Operation {
            origin: format!("{}{}", self.label, entry.pointer),
            default_name,
            description,
            method: entry.method.clone(),
            route,
            parameters: inputs.parameters,
            body: inputs.body,
            responses: self.reader.responses(entry),
            definitions: Arc::default(),
            variants: vec![variant],
            warnings: inputs.warnings,
            entry: entry.listed.clone(),
            access: self.reader.security.access(entry),
            coverage: Coverage::Remote,
            assumed_guards: None,
            delivery,
        };
        entry.serving.complete(&mut operation);
        Ok(operation)
    }
}
