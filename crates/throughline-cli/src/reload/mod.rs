//! Replaces the tools of a running server: on SIGHUP, and when a document at a URL arrives or changes.

mod documents;
mod restart;
mod signal;

use std::{
    convert::{Infallible, identity},
    net::SocketAddr,
    sync::Arc,
    time::Duration,
};

use axum::BoxError;
use futures_util::{StreamExt, stream::FuturesUnordered};
use throughline::{App, Mcp};
use tokio::sync::watch;

use self::documents::{Fetched, Watch};
use self::signal::Hangups;
use crate::{
    apis::{Downloads, Wait},
    arguments::Serve,
    config::Config,
    connections::Terms,
    download::Downloaded,
    ignored, oversight,
    purpose::Purpose,
    server, sign_in,
};

/// The running server, and what it was built from.
pub(crate) struct Reloader {
    app: App,
    arguments: Serve,
    config: Arc<Config>,
    downloads: Downloads,
    /// The APIs whose documents did not come when they were last asked for.
    overdue: Vec<Option<String>>,
    hangups: Hangups,
    terms: watch::Sender<Terms>,
}

impl Reloader {
    /// Builds the server. `patience` is how long one API's document may delay the others.
    pub(crate) async fn start(arguments: Serve, patience: Duration) -> Result<Self, BoxError> {
        let hangups = Hangups::new()?;
        let (config, purpose) = (read(&arguments).await?, arguments.purpose());
        oversight::start(&config, purpose).await?;
        let assembly = server::assemble(&config, purpose, Wait::AtMost(patience)).await?;
        let mcp = assembly.mcp.__reloadable(config.announces_changes());
        let app = sign_in::build(mcp, &config).await?;
        for api in &assembly.missing {
            tracing::error!("{api}; its tools are left out until the document arrives");
        }
        Ok(Self {
            app,
            arguments,
            terms: watch::Sender::new(Terms::new(&config)),
            config: config.into(),
            downloads: assembly.downloads,
            overdue: assembly.missing.into_iter().map(|api| api.name).collect(),
            hangups,
        })
    }

    pub(crate) fn app(&self) -> App {
        self.app.clone()
    }

    /// The settings that are in effect.
    pub(crate) fn config(&self) -> &Config {
        &self.config
    }

    pub(crate) fn terms(&self) -> watch::Receiver<Terms> {
        self.terms.subscribe()
    }

    /// Reloads, one at a time, for as long as it is polled. `address` is where the server listens.
    pub(crate) async fn run(mut self, address: Option<SocketAddr>) -> Infallible {
        loop {
            let (config, purpose) = (self.config.clone(), self.arguments.purpose());
            let watches = config.all_apis().filter_map(|api| {
                Watch::new(&config, api, purpose, self.overdue.contains(&api.name))
            });
            let mut watching: FuturesUnordered<_> = watches.map(Watch::fetch).collect();
            loop {
                tokio::select! {
                    Some((watch, fetched)) = watching.next() => {
                        watching.extend(self.refresh(watch, fetched).await.map(Watch::fetch));
                    }
                    () = self.hangups.next() => match self.read_again(address).await {
                        Ok(()) => break,
                        Err(cause) => tracing::error!("not reloaded, so the old settings and tools stay: {cause}"),
                    },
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
        let mut config = read(&self.arguments).await?;
        restart::carry_over(&self.config, &mut config, address)?;
        let purpose = self.arguments.purpose();
        let mut fetched =
            documents::fetch_all(&config, purpose, &self.config, &self.downloads).await?;
        let serving = self.replace_or_fall_back(&config, &mut fetched).await?;
        self.terms.send_replace(Terms::new(&config));
        (self.config, self.overdue) = (config.into(), fetched.overdue);
        tracing::info!("reloaded; {serving}");
        Ok(())
    }

    /// Someone else's server must not be able to hold up a reload, which may revoke access. So if the
    /// build fails, it is tried without each new download in turn, and then without them all.
    async fn replace_or_fall_back(
        &mut self,
        config: &Config,
        fetched: &mut Fetched,
    ) -> Result<String, BoxError> {
        let cause = match self
            .replace(config, fetched.downloads.clone(), identity)
            .await
        {
            Ok(serving) => return Ok(serving),
            Err(cause) => cause.to_string(),
        };
        let all = (fetched.untried.len() > 1).then_some(&fetched.untried[..]);
        let attempts: Vec<_> = fetched.untried.chunks(1).chain(all).collect();
        for suspects in attempts {
            let mut downloads = fetched.downloads.clone();
            for suspect in suspects {
                suspect.withdraw_from(&mut downloads);
            }
            let Ok(serving) = self.replace(config, downloads, identity).await else {
                continue;
            };
            for api in config.all_apis() {
                if let Some(suspect) = suspects.iter().find(|one| one.name == api.name) {
                    let outcome = documents::fallback(suspect.last.as_deref());
                    let news = format!("its new document cannot be used, so {outcome}: {cause}");
                    tracing::error!("{}", api.blame(news));
                    fetched.overdue.push(api.name.clone());
                }
            }
            return Ok(serving);
        }
        Err(cause.into())
    }

    /// Serves what a watch has fetched, if it is new. Gives the watch back if it is to go on.
    async fn refresh<'a>(
        &mut self,
        watch: Watch<'a>,
        fetched: Result<Downloaded, String>,
    ) -> Option<Watch<'a>> {
        let api = watch.api;
        let known = self.downloads.get(&api.name).cloned();
        let copy = match fetched.and_then(|copy| copy.unless_worse_than(known.as_deref())) {
            Ok(copy) if known.as_deref() == Some(&copy) => return watch.after_success(),
            Ok(copy) => copy,
            Err(cause) => {
                let cause = api.blame(cause);
                match known {
                    Some(_) => tracing::warn!("{cause}; its last document stays in use"),
                    None => tracing::debug!("{cause}"),
                }
                return Some(watch.after_failure());
            }
        };
        let mut downloads = self.downloads.clone();
        downloads.insert(api.name.clone(), copy.into());
        let event = known.map_or("arrived", |_| "changed");
        match self
            .replace(&self.config.clone(), downloads, Mcp::unattended)
            .await
        {
            Ok(serving) => {
                let news = format!("its document has {event}; {serving}");
                tracing::info!("{}", api.blame(news));
                watch.after_success()
            }
            Err(cause) => {
                let news = format!("its document has {event}, but the old tools stay: {cause}");
                tracing::error!("{}", api.blame(news));
                Some(watch.after_refusal())
            }
        }
    }

    /// Every reload ends here. It gives the words for the log.
    async fn replace(
        &mut self,
        config: &Config,
        downloads: Downloads,
        manner: fn(Mcp) -> Mcp,
    ) -> Result<String, BoxError> {
        let purpose = self.arguments.purpose();
        let assembly = server::assemble(config, purpose, Wait::ForNone(&downloads)).await?;
        let (app, mcp) = (
            self.app(),
            manner(assembly.mcp).__reloadable(config.announces_changes()),
        );
        // A large catalogue takes seconds to build, which no thread that serves calls may spend.
        let reloaded = tokio::task::spawn_blocking(move || app.reload(mcp)).await?;
        reloaded.map_err(|error| server::explain(&error))?;
        self.downloads = downloads;
        Ok(format!("now serving {}", count_tools(&self.app)))
    }
}

async fn read(arguments: &Serve) -> Result<Config, BoxError> {
    let mut config = arguments.clone().into_config()?;
    for warning in ignored::warnings(&config, arguments.purpose() == Purpose::Stdio) {
        tracing::warn!("{warning}");
    }
    documents::keep_files(&mut config).await?;
    Ok(config)
}

pub(crate) fn count_tools(app: &App) -> String {
    let count = app.current_catalogue().tools().len();
    let plural = if count == 1 { "" } else { "s" };
    format!("{count} tool{plural}")
}
