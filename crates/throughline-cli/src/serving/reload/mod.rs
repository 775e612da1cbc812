//! Replaces the tools of a running server: on SIGHUP, and when a document at a URL arrives or changes.

mod restart;
mod signal;
mod watch;

use std::{
    collections::BTreeMap,
    convert::{Infallible, identity},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use axum::BoxError;
use futures_util::{StreamExt, stream::FuturesUnordered};
use throughline::{App, Mcp, jwt::Verifier};
use tokio::{
    sync::watch::{Receiver, Sender},
    task::spawn_blocking,
};

use self::{signal::Hangups, watch::Watch};
use crate::{
    arguments::Serve,
    connections::Policy,
    loading::{Document, Download, Loaded, Wanted},
    oversight::{Oversight, metrics::count_reload},
    server,
    settings::{Name, Purpose, Settings, Written},
    telemetry::Telemetry,
};

/// How long one API's document may delay a reload of the others.
const PATIENCE: Duration = Duration::from_secs(3);

/// The running server, and what it was built from.
pub(super) struct Reloader {
    app: App,
    arguments: Serve,
    settings: Arc<Settings>,
    loaded: Loaded,
    oversight: Oversight,
    hangups: Hangups,
    policy: Sender<Policy>,
    verifier: Sender<Option<Verifier>>,
}

impl Reloader {
    /// Builds the server. `patience` is how long one API's document may delay the others.
    pub(super) async fn start(
        arguments: Serve,
        patience: Duration,
        telemetry: &Telemetry,
        oversight: &mut Oversight,
    ) -> Result<Self, BoxError> {
        let hangups = Hangups::new()?;
        let settings = checked(arguments.clone().read()?, arguments.purpose()).await?;
        *oversight = Oversight::start(&settings, telemetry).await?;
        let wanted = Wanted {
            patience: Some(patience),
            ..Wanted::default()
        };
        let loaded = Loaded::new(&settings, wanted).await?;
        let mcp = oversight
            .watch(server::assemble(&settings, &loaded).await?)
            .reloadable();
        let app = server::build_with_bridge(mcp, &settings, &loaded).await?;
        log_documents(&loaded);
        Ok(Self {
            app,
            arguments,
            policy: Sender::new(Policy::of(&settings)),
            verifier: Sender::new(loaded.verifier.clone()),
            settings: settings.into(),
            loaded,
            oversight: oversight.clone(),
            hangups,
        })
    }

    pub(super) fn app(&self) -> App {
        self.app.clone()
    }

    /// The settings that are in effect.
    pub(super) fn settings(&self) -> &Settings {
        &self.settings
    }

    pub(super) fn policy(&self) -> Receiver<Policy> {
        self.policy.subscribe()
    }

    pub(super) fn verifier(&self) -> Receiver<Option<Verifier>> {
        self.verifier.subscribe()
    }

    /// Reloads, one at a time, for as long as it is polled. `address` is where the server listens.
    pub(super) async fn run(mut self, address: Option<SocketAddr>) -> Infallible {
        loop {
            let settings = self.settings.clone();
            let watches = settings
                .apis
                .iter()
                .filter_map(|api| Watch::new(&settings, api, &self.loaded.apis[&api.name]));
            let mut watching: FuturesUnordered<_> = watches.map(Watch::fetch).collect();
            loop {
                tokio::select! {
                    Some((watch, fetched)) = watching.next() => {
                        watching.extend(self.refresh(watch, fetched).await.map(Watch::fetch));
                    }
                    () = self.hangups.next() => {
                        let reloaded = self.read_again(address).await;
                        count_reload("signal", reloaded.is_ok());
                        let Err(cause) = reloaded else { break };
                        tracing::error!("not reloaded, so the old settings and tools stay: {cause}");
                    }
                }
            }
        }
    }

    async fn read_again(&mut self, address: Option<SocketAddr>) -> Result<(), BoxError> {
        // A pipe would now be empty, and so would lose whatever the file forbids.
        if let Some(file) = self.arguments.config_file()
            && file.metadata().is_ok_and(|found| !found.is_file())
        {
            return Err(format!("{} is not a file that can be read twice", file.display()).into());
        }
        let mut written = self.arguments.clone().read()?;
        restart::carry_over(&self.settings, &mut written, address)?;
        let settings = checked(written, self.settings.purpose).await?;
        let wanted = Wanted {
            only: None,
            patience: Some(PATIENCE),
            running: Some((&self.settings, &self.loaded)),
        };
        let loaded = Loaded::new(&settings, wanted).await?;
        // A rule may be refused only because the document that it is meant for did not come.
        let troubles: String = loaded
            .troubles()
            .map(|trouble| format!("\n{trouble}"))
            .collect();
        let replaced = self.replace_or_fall_back(&settings, loaded).await;
        replaced.map_err(|cause| format!("{cause}{troubles}"))?;
        log_documents(&self.loaded);
        self.policy.send_replace(Policy::of(&settings));
        self.settings = settings.into();
        tracing::info!("reloaded; now serving {}", count_tools(&self.app));
        Ok(())
    }

    /// Someone else's server must not be able to hold up a reload, which may revoke access. So if the build
    /// fails, the APIs whose new documents cannot be built alone keep their last ones, and after that all do.
    async fn replace_or_fall_back(
        &mut self,
        settings: &Settings,
        loaded: Loaded,
    ) -> Result<(), BoxError> {
        let Err(cause) = self.replace(settings, loaded.clone(), identity).await else {
            return Ok(());
        };
        let new = loaded.apis.iter().filter(|(_, api)| api.fallback.is_some());
        let new: Vec<_> = new.map(|(name, _)| name).collect();
        let mut unusable = BTreeMap::new();
        for &name in new.iter().filter(|_| new.len() > 1) {
            if let Err(own_cause) = build_alone(name, settings, &loaded).await {
                unusable.insert(name, own_cause);
            }
        }
        let one_by_one: Vec<_> = new
            .iter()
            .filter(|_| new.len() > 1)
            .map(|&name| vec![name])
            .collect();
        let mut attempts = vec![unusable.keys().copied().collect(), new];
        attempts.dedup();
        // A rule for several APIs may need one's last document and another's new one.
        attempts.extend(one_by_one);
        for suspects in attempts.iter().filter(|suspects| !suspects.is_empty()) {
            let mut older = loaded.clone();
            for api in settings
                .apis
                .iter()
                .filter(|api| suspects.contains(&&api.name))
            {
                if let Some(one) = older.apis.get_mut(&api.name) {
                    one.document = one.fallback.take().unwrap_or(Document::Missing);
                    let cause = unusable.get(&api.name).unwrap_or(&cause);
                    one.trouble =
                        Some(api.blame(format!("its new document cannot be used: {cause}")));
                }
            }
            let has_any = older.apis.values().any(|api| !api.document.is_missing());
            if has_any && self.replace(settings, older, identity).await.is_ok() {
                return Ok(());
            }
        }
        Err(cause)
    }

    /// Serves what a watch has fetched, if it is new. Gives the watch back if it is to go on.
    async fn refresh<'a>(
        &mut self,
        mut watch: Watch<'a>,
        fetched: Result<Download, String>,
    ) -> Option<Watch<'a>> {
        let (api, mut loaded) = (watch.api, self.loaded.clone());
        let one = loaded.apis.get_mut(&api.name)?;
        let last = one.document.download();
        let download = match fetched.and_then(|new| new.lost_file(last).map_or(Ok(new), Err)) {
            Ok(new) if Some(&new) == last => return watch.after_success(),
            Ok(new) => new,
            Err(cause) => {
                let cause = api.blame(cause);
                match last {
                    Some(_) => tracing::warn!("{cause}; its last document stays in use"),
                    None => tracing::debug!("{cause}"),
                }
                count_reload("refresh", false);
                return Some(watch.after_failure());
            }
        };
        let event = last.map_or("arrived", |_| "changed");
        let (address, finding) = (
            download.address.clone(),
            download.finding().filter(|_| last.is_none()),
        );
        (one.document, one.trouble) = (Document::Downloaded(download.into()), None);
        let replaced = self
            .replace(&self.settings.clone(), loaded, Mcp::unattended)
            .await;
        count_reload("refresh", replaced.is_ok());
        match replaced {
            Ok(()) => {
                let news = format!(
                    "its document has {event}; now serving {}",
                    count_tools(&self.app)
                );
                for news in finding.into_iter().chain([news]) {
                    tracing::info!("{}", api.blame(news));
                }
                watch.address = Some(address);
                watch.after_success()
            }
            Err(cause) => {
                let news = format!("its document has {event}, but the old tools stay: {cause}");
                tracing::error!("{}", api.blame(news));
                Some(watch.after_refusal())
            }
        }
    }

    /// Every reload ends here.
    async fn replace(
        &mut self,
        settings: &Settings,
        mut loaded: Loaded,
        manner: fn(Mcp) -> Mcp,
    ) -> Result<(), BoxError> {
        let (app, mcp) = (
            self.app(),
            manner(
                self.oversight
                    .watch(server::assemble(settings, &loaded).await?),
            ),
        );
        // A large catalogue takes seconds to build, which no thread that serves calls may spend.
        let reloaded = spawn_blocking(move || app.reload(mcp)).await?;
        reloaded.map_err(|error| server::explain(&error))?;
        loaded.apis.values_mut().for_each(|api| api.fallback = None);
        self.verifier.send_replace(loaded.verifier.clone());
        self.loaded = loaded;
        Ok(())
    }
}

async fn checked(written: Written, purpose: Purpose) -> Result<Settings, String> {
    let settings = Settings::checked(written, purpose).await?;
    settings
        .warnings(purpose)
        .iter()
        .for_each(|warning| tracing::warn!("{warning}"));
    Ok(settings)
}

/// Trying every API in this way costs about as much as one build of them all.
async fn build_alone(name: &Name, settings: &Settings, loaded: &Loaded) -> Result<(), BoxError> {
    let mut alone = loaded.clone();
    alone.apis.retain(|other, _| other == name);
    let mcp = server::assemble(settings, &alone).await?;
    spawn_blocking(move || server::build(mcp).map(drop)).await?
}

fn log_documents(loaded: &Loaded) {
    loaded
        .findings()
        .for_each(|finding| tracing::info!("{finding}"));
    for api in loaded.apis.values() {
        let outcome = match api.document {
            Document::Missing => "its tools are left out until the document arrives",
            _ => "its last document stays in use",
        };
        api.trouble
            .iter()
            .for_each(|trouble| tracing::error!("{trouble}; {outcome}"));
    }
}

pub(super) fn count_tools(app: &App) -> String {
    // An `App` keeps each catalogue that it has lent, and a clone frees its own when it is dropped.
    let count = app.clone().catalogue().tools().len();
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} tool{plural}")
}
