use std::sync::Arc;

use futures_util::FutureExt;
use http::Uri;

use super::{Mcp, asking, compact};
use crate::{
    access::{Admission, Anonymous, Challenger, Gate, Hiding, Lister, ResourceMetadata},
    catalogue::{Catalogue, Schemes},
    execute::{
        Executor, bind,
        replay::{Replay, Resolver},
    },
    host::{App, BuildError, app::Version},
    limits::{Quota, Room},
    operation::{Access, Problem, Route},
    server::{Cipher, Introduction, Server, Succession},
    source::{self, Findings, application::Application, shadow::Shadow},
    transport::{Endpoint, Origins},
};

impl Mcp {
    /// Checks the configuration, and gives the application with its MCP endpoint.
    ///
    /// # Errors
    ///
    /// If there is neither a gate nor [`allow_anonymous`](Self::allow_anonymous), or any option or
    /// tool is wrong. The error lists every mistake with its place.
    pub fn build(self) -> Result<App, BuildError> {
        self.assemble(None).map(App::new)
    }

    /// At a reload, the new version takes over from `previous` whatever must not start afresh.
    pub(in crate::host) fn assemble(
        mut self,
        previous: Option<&Endpoint>,
    ) -> Result<Version, BuildError> {
        let old = previous.map(|endpoint| &*endpoint.server);
        let old_catalogue = old.map(|old| &*old.catalogue);
        let mut problems = std::mem::take(&mut self.problems);
        problems.extend(self.limits.problems());
        problems.extend(self.access_problem());
        // axum builds the layers now, so that every later clone of the router shares their state.
        self.router = self.router.with_state(());
        problems.extend(self.path_problem());
        if self.page_size == 0 {
            problems.push("`page_size` is zero, which lists nothing: raise it".into());
        }
        let path = self.path.trim_end_matches('/').to_owned();
        let origins = Origins::new(&self.origins, &self.hosts, &mut problems);
        let metadata = self.oauth.as_ref().and_then(|oauth| {
            ResourceMetadata::new(oauth, &path)
                .map_err(|problem| problems.push(format!("`oauth`: {problem}")))
                .ok()
        });

        let mut problems: Vec<_> = problems.into_iter().map(Problem::Other).collect();
        let mut catalogue = self.catalogue(old_catalogue, &mut problems);
        if let Some(old) = old_catalogue {
            catalogue.keep_offering(old.offer());
        }
        // After a mistake, tools are missing, and these warnings would mislead.
        if problems.is_empty() {
            catalogue.add_warnings(self.warnings(&catalogue));
        }
        if self.is_strict {
            problems.extend(catalogue.warnings().map(Problem::Other));
        }
        problems.extend(compact::list_problem(&catalogue).map(Problem::Other));
        problems.extend(asking::cipher_problem(&catalogue).map(Problem::Other));
        let spent_credential = self.spent_credential_problem(&catalogue);
        problems.extend(spent_credential.map(Problem::Other));
        problems.extend(self.public_problem(&catalogue).map(Problem::Other));
        #[cfg(all(feature = "hub", feature = "remote"))]
        problems.extend(self.hub_problem(&catalogue).map(Problem::Other));
        #[cfg(feature = "hub")]
        self.router.accept_access_tokens(&mut self.wrappers);
        let stubs = std::mem::take(&mut self.router.shadow);
        let shadow = Shadow(Application::new(stubs, &self.wrappers));
        let gate = self.gate(&shadow).unwrap_or_else(|problem| {
            problems.push(Problem::Other(problem));
            None
        });
        #[cfg(feature = "remote")]
        let remote = {
            let destinations = catalogue.destinations();
            let old = old.map(|old| &old.executor.replay.remote);
            crate::execute::replay::Remote::new(self.upstream, destinations, old).map_err(
                |problem| {
                    problems.push(Problem::Other(problem));
                    BuildError::new(std::mem::take(&mut problems))
                },
            )?
        };
        if !problems.is_empty() {
            return Err(BuildError::new(problems));
        }
        catalogue
            .warnings()
            .for_each(|warning| tracing::warn!("{warning}"));

        old_catalogue.inspect(|old| catalogue.log_changes(old));
        compact::warn_of_large_list(&catalogue);

        let (replay, application) = Replay::new(
            self.router.real,
            &self.wrappers,
            #[cfg(feature = "remote")]
            remote,
        );
        let (forwarding, limits) = (self.forwarding, self.limits);
        let challenger = Challenger::new(metadata.as_ref());
        let hiding =
            (self.hiding_refusals.into_iter()).fold(self.visibility.into(), Hiding::or_refusals);
        let hiding = hiding.followed_by(self.further_rules);
        let stranger_refusal = gate
            .as_ref()
            .map(|gate| gate.stranger_refusal.clone())
            .unwrap_or_default();
        let is_private = gate.is_some() || !matches!(hiding, Hiding::Nothing);
        let old_succession = old.and_then(|old| old.succession.as_ref());
        let announces_changes = self
            .announces_changes
            .or(old.map(Server::announces_changes));
        let succession =
            announces_changes.map(|does| Succession::new(does, &limits, old_succession));
        let has_random_key = self.state_key.is_none();
        let cipher = match old {
            Some(old) if has_random_key && old.has_random_key => old.cipher.clone(),
            _ => Arc::new(Cipher::new(self.state_key.as_deref())),
        };
        let old_calls = old.map(|old| &old.executor.calls_in_flight);
        let server = Server {
            introduction: Introduction::new(&self.identity, is_private),
            catalogue: catalogue.into(),
            page_size: self.page_size,
            oversight: self.oversight.map(|new| new.after(old)),
            lister: Lister::new(
                hiding,
                shadow.clone(),
                forwarding.clone(),
                stranger_refusal.clone(),
                limits.clone(),
            ),
            executor: Executor {
                limits: limits.clone(),
                forwarding: forwarding.clone(),
                challenger: challenger.clone(),
                stranger_refusal,
                room: Room::after(
                    old.map(|old| &old.executor.room),
                    limits.body_bytes_in_flight,
                ),
                replay,
                shadow,
                calls_in_flight: Quota::after(old_calls, limits.calls_in_flight),
            },
            admission: Admission {
                gate,
                anonymous: self.anonymous,
                forwarding,
                challenger,
            },
            cipher,
            has_random_key,
            waiting: old.map_or_else(Arc::default, |old| old.waiting.clone()),
            spent: old.map_or_else(Arc::default, |old| old.spent.clone()),
            succession,
            quiet: Default::default(),
            limits,
        };
        let endpoint = Endpoint::new(path, origins, metadata, self.layer, server, previous).into();
        Ok(Version {
            application,
            endpoint,
        })
    }

    fn gate(&self, shadow: &Shadow) -> Result<Option<Gate>, String> {
        let Some(gate) = self.router.record.gates.first() else {
            return Ok(None);
        };
        let (place, time) = (gate.place, self.limits.dry_run_time);
        let uri = Route::parse(&gate.path).dry_run_uri.ok_or_else(|| {
            format!("{place}: the gate is nested under a prefix that no URL can have; move it")
        })?;
        let (shadow, forwarding) = (shadow.clone(), self.forwarding.clone());
        Ok(Some(Gate::new(uri, place, shadow, forwarding, time)))
    }

    fn discover(
        &mut self,
        #[cfg_attr(not(feature = "openapi"), expect(unused_variables))] previous: Option<
            &Catalogue,
        >,
    ) -> Findings {
        let mut findings = source::discover(
            &self.router.record,
            #[cfg(feature = "hub")]
            &self.limits,
        );
        #[cfg(feature = "openapi")]
        if !self.documents.is_empty() {
            let calls = self.limits.calls_in_flight;
            let old = previous.into_iter().flat_map(Catalogue::all);
            let old: Vec<_> = old
                .filter_map(|tool| tool.plan.request.delivery.api.as_deref())
                .collect();
            let shared =
                source::openapi::OpenApiTools::share_calls(&mut self.documents, calls, &old);
            findings.problems.extend(shared.err().map(Problem::Other));
            let router = source::routing::RouteLookup::new(&self.router, !self.wrappers.is_empty());
            for document in self.documents.drain(..) {
                let (forwarded, check) = (
                    &self.rules.forwarded,
                    self.rules.credential_check.as_deref(),
                );
                source::openapi::discover(document, forwarded, check, &router, &mut findings);
            }
        }
        source::resolve_links(&self.router.record, &mut findings.operations);
        source::warn_of_undocumented(&self.router.record.handlers, &mut findings);
        findings
    }

    fn catalogue(
        &mut self,
        previous: Option<&Catalogue>,
        problems: &mut Vec<Problem>,
    ) -> Catalogue {
        let forwarding = &self.forwarding;
        self.rules.forwarded = [&forwarding.credentials[..], &forwarding.other_headers].concat();
        self.set_budgets();
        self.rules.schemes = self.oauth.as_ref().map(|oauth| Schemes {
            scopes: oauth.scopes.clone(),
            lists_for_guests: self.anonymous != Anonymous::None,
            serves_guests: self.anonymous == Anonymous::Tools,
        });
        let found = self.discover(previous);
        let catalogue = Catalogue::new(found, &self.rules, previous, problems);
        problems.extend(catalogue.unguarded_writes(&self.rules.for_some_tools));
        for tool in catalogue.all().flat_map(|tool| tool.links().chain([tool])) {
            if let Err(cause) = bind::check_constants(&tool.plan.request, self.limits.json_depth) {
                let (origin, name) = (&tool.listing.origin, tool.name());
                let problem = format!("{origin}: a constant of `{name}` cannot be sent: {cause}");
                problems.push(Problem::Other(problem));
            }
        }
        catalogue
    }

    fn access_problem(&self) -> Option<String> {
        match (&self.router.record.gates[..], self.allows_anonymous) {
            ([], None) => Some(
                "nothing guards the MCP endpoint: add `.mcp_gate::<YourUserExtractor>()` to the router, or call `.allow_anonymous()` on `Mcp` to let anyone reach it".into(),
            ),
            ([], Some(_)) if self.anonymous != Anonymous::None => {
                Some("`anonymous` says what may pass beside a gate, and there is none: replace `allow_anonymous` with `mcp_gate`, or remove `anonymous`".into())
            }
            ([], Some(_)) | ([_], None) => None,
            ([gate], Some(place)) => Some(format!(
                "there is a gate at {}, and `allow_anonymous` at {place}: remove one, or let callers in before sign-in with `.anonymous(..)`",
                gate.place
            )),
            ([first, second, ..], _) => Some(format!("there are two gates, at {} and at {}: keep one", first.place, second.place)),
        }
    }

    /// Under `Anonymous::Tools` anyone can call an unguarded tool, so it must not send the server's key.
    fn spent_credential_problem(&self, catalogue: &Catalogue) -> Option<String> {
        let tool = catalogue.all().find(|tool| {
            self.anonymous == Anonymous::Tools
                && tool.listing.access != Access::SignedIn
                && tool.plan.request.delivery.holds_credential()
        })?;
        Some(format!(
            "{}: with `Anonymous::Tools`, anyone could call `{}` with the server's own credentials; use `Anonymous::Discovery`, or give the operation a `security`",
            tool.listing.origin,
            tool.name()
        ))
    }

    fn path_problem(&self) -> Option<String> {
        let path = &self.path;
        let is_plain =
            |uri: &Uri| path.starts_with('/') && uri.path() == path && !path.contains(['{', '}']);
        if !Uri::try_from(path).is_ok_and(|uri| is_plain(&uri)) {
            return Some(format!(
                "`path`: `{path}` is not a plain path such as `/mcp`"
            ));
        }
        let resolver = Resolver::new(self.router.real.clone());
        let bare = path.trim_end_matches('/');
        [bare.to_owned(), format!("{bare}/")].into_iter().find_map(|spelling| {
            let matched = resolver.resolve(spelling.parse().ok()?).now_or_never()??;
            (matched.as_str() == spelling).then(|| format!("the application has a route at `{spelling}`, which the MCP endpoint would hide: move one, with `Mcp::path`"))
        })
    }
}
