//! Builds one version of the server from the options.

use std::{mem::take, sync::Arc};

use super::{Mcp, asking, compact};
use crate::{
    access::{Admission, Anonymous, Challenger, Gate, Hiding, Lister, ResourceMetadata},
    catalogue::{Catalogue, Schemes},
    execute::{
        Executor, bind,
        replay::{Carriers, Replay},
    },
    host::{App, BuildError, app::Version},
    lasting::Lasting,
    limits::{Quota, Room},
    operation::{Problem, Route},
    server::{Cipher, Introduction, Server, Succession},
    source::{self, Setting, application::Application, shadow::Shadow},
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
        let mut lasting = Lasting::default();
        let version = self.assemble(None, &mut lasting)?;
        Ok(App::new(version, lasting))
    }

    /// At a reload, `previous` is the catalogue that the new one is compared with.
    pub(in crate::host) fn assemble(
        mut self,
        previous: Option<&Catalogue>,
        lasting: &mut Lasting,
    ) -> Result<Version, BuildError> {
        let mut problems = take(&mut self.problems);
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
        let catalogue = self.catalogue(previous, lasting, &mut problems);
        #[cfg(feature = "hub")]
        self.router.accept_access_tokens(&mut self.wrappers);
        let shadow = Shadow(Application::new(
            take(&mut self.router.shadow),
            &self.wrappers,
        ));
        let gate = self.gate(&shadow).unwrap_or_else(|problem| {
            problems.push(Problem::Other(problem));
            None
        });
        let mut carriers = Carriers::default();
        #[cfg(feature = "remote")]
        problems.extend(
            carriers
                .reach_others(catalogue.destinations(), lasting)
                .err()
                .map(Problem::Other),
        );
        let reached = self
            .reach_application
            .map(|connect| connect(&mut carriers, lasting));
        problems.extend(reached.and_then(Result::err).map(Problem::Other));
        if !problems.is_empty() {
            return Err(BuildError::new(problems));
        }
        catalogue
            .warnings()
            .for_each(|warning| tracing::warn!("{warning}"));
        previous.inspect(|old| catalogue.log_changes(old));
        compact::warn_of_large_list(&catalogue);

        let (replay, application) = Replay::new(self.router.real, &self.wrappers, carriers);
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
        let is_reloadable = self.is_reloadable || previous.is_some();
        let key = self.state_key;
        let server = Arc::new(Server {
            introduction: Introduction::new(&self.identity, is_private),
            catalogue: catalogue.into(),
            page_size: self.page_size,
            oversight: self.oversight.map(|oversight| oversight.lasting(lasting)),
            querying: self.querying.map(|make| make(&limits, lasting)),
            lister: Lister::new(
                hiding,
                shadow.clone(),
                forwarding.clone(),
                stranger_refusal.clone(),
                limits.clone(),
                lasting,
            ),
            executor: Executor {
                limits: limits.clone(),
                forwarding: forwarding.clone(),
                challenger: challenger.clone(),
                stranger_refusal,
                room: Room::new(limits.body_bytes_in_flight, lasting),
                replay,
                shadow,
                tracer: self.tracer,
                calls_in_flight: Quota::lasting(lasting, "calls", limits.calls_in_flight),
            },
            admission: Admission {
                gate,
                anonymous: self.anonymous,
                forwarding,
                challenger,
            },
            cipher: lasting.keep(key.clone(), || Cipher::new(key.as_deref()).into()),
            waiting: lasting.keep((), Arc::default),
            spent: lasting.keep((), Arc::default),
            succession: is_reloadable
                .then(|| Succession::new(self.announces_changes, &limits, lasting)),
            quiet: Default::default(),
            limits,
        });
        let endpoint = Endpoint {
            path,
            origins,
            metadata,
            other_layer: self
                .other_layer
                .map(|options| options.build(server.clone(), lasting)),
            server,
        };
        lasting.settle();
        Ok(Version {
            application,
            endpoint: endpoint.into(),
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

    fn catalogue(
        &mut self,
        previous: Option<&Catalogue>,
        lasting: &mut Lasting,
        problems: &mut Vec<Problem>,
    ) -> Catalogue {
        let forwarding = &self.forwarding;
        self.tools.forwarded = [&forwarding.credentials[..], &forwarding.other_headers].concat();
        self.set_budgets();
        self.tools.schemes = self.oauth.as_ref().map(|oauth| Schemes {
            scopes: oauth.scopes.clone(),
            lists_for_guests: self.anonymous != Anonymous::None,
            serves_guests: self.anonymous == Anonymous::Tools,
        });
        let setting = Setting {
            router: &self.router,
            has_wrappers: !self.wrappers.is_empty(),
            limits: &self.limits,
            forwarded: &self.tools.forwarded,
            credential_check: self.tools.credential_check.as_deref(),
        };
        let found = source::discover(take(&mut self.sources), &setting, lasting);
        let mut catalogue = Catalogue::new(found, &self.tools, previous, problems);
        problems.extend(catalogue.unguarded_writes(&self.tools.rules));
        for tool in catalogue.all().flat_map(|tool| tool.links().chain([tool])) {
            if let Err(cause) = bind::check_constants(&tool.plan.request, self.limits.json_depth) {
                let (origin, name) = (&tool.listing.origin, tool.name());
                let problem = format!("{origin}: a constant of `{name}` cannot be sent: {cause}");
                problems.push(Problem::Other(problem));
            }
        }
        previous.inspect(|old| catalogue.keep_offering(old.offer()));
        // After a mistake, tools are missing, and these warnings would mislead.
        if problems.is_empty() {
            catalogue.add_warnings(self.warnings(&catalogue));
        }
        if self.is_strict {
            problems.extend(catalogue.warnings().map(Problem::Other));
        }
        let others = [
            compact::list_problem(&catalogue),
            asking::cipher_problem(&catalogue),
            self.spent_credential_problem(&catalogue),
            self.hub_problem(&catalogue),
        ];
        problems.extend(others.into_iter().flatten().map(Problem::Other));
        problems.extend(self.missing_claims_problem(&catalogue));
        catalogue
    }
}
