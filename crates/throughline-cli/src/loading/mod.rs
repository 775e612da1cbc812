//! The second step of every command: reads and fetches what the settings name. A start and a reload both
//! come through [`Loaded::new`].

mod credentials;
mod download;
mod issuer;
mod network;

use std::{collections::BTreeMap, path::Path, sync::Arc, time::Duration};

use futures_util::{StreamExt, stream::FuturesUnordered};
use throughline::{OpenApiDocument, Overlay, jwt::Verifier};
use tokio::{
    task::spawn_blocking,
    time::{Instant, timeout_at},
};

pub(crate) use self::{
    credentials::{Credentials, authorization},
    download::Download,
    network::NetworkSettings,
};
use crate::settings::{Api, Name, Purpose, Settings};

#[derive(Clone)]
pub(crate) struct Loaded {
    pub(crate) state_key: Option<String>,
    /// Present if callers must pass `[gate]`.
    pub(crate) verifier: Option<Verifier>,
    /// An API that the command has no use for is absent.
    pub(crate) apis: BTreeMap<Name, LoadedApi>,
}

#[derive(Clone)]
pub(crate) struct LoadedApi {
    pub(crate) credentials: Credentials,
    pub(crate) document: Document,
    /// As they were at the start or the last SIGHUP, like a [kept](Document::Kept) file.
    pub(crate) overlays: Vec<Overlay>,
    /// Why its latest document is not the one above. The text begins with the API's name.
    pub(crate) trouble: Option<String>,
    /// What to serve if the tools cannot be built with a document that is new.
    pub(crate) fallback: Option<Document>,
}

#[derive(Clone)]
pub(crate) enum Document {
    /// A file, which the build reads.
    OnDisk,
    /// A file as it was at the start or the last SIGHUP. By a later build it may have been edited, to go
    /// with rules that are not in effect.
    Kept(OpenApiDocument),
    Downloaded(Arc<Download>),
    Missing,
}

impl Document {
    pub(crate) fn download(&self) -> Option<&Download> {
        match self {
            Self::Downloaded(download) => Some(download),
            _ => None,
        }
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self, Self::Missing)
    }
}

/// What a command asks for.
#[derive(Clone, Copy, Default)]
pub(crate) struct Wanted<'a> {
    /// Only these APIs, so that the others' documents and secrets are not needed.
    pub(crate) only: Option<&'a [Name]>,
    /// How long one document may delay the others. Each download also has a time limit of its own.
    pub(crate) patience: Option<Duration>,
    /// What is being served, if this is a reload.
    pub(crate) running: Option<(&'a Settings, &'a Loaded)>,
}

impl Wanted<'_> {
    /// What the API can make do with if its download fails. If a reload changes the `openapi` of an API that
    /// is being served, there is no fallback, so a failed download fails the reload.
    fn fallback(&self, api: &Api) -> Option<Document> {
        let running = self.running.and_then(|(settings, loaded)| {
            let before = settings
                .apis
                .iter()
                .find(|before| before.name == api.name)?;
            Some((before, &loaded.apis.get(&api.name)?.document))
        });
        match running {
            Some((before, last)) if before.openapi == api.openapi || last.is_missing() => {
                Some(last.clone())
            }
            Some(_) => None,
            None => Some(Document::Missing),
        }
    }
}

impl Loaded {
    /// Fails if any API's settings are wrong, or if no document at all can be had.
    pub(crate) async fn new(settings: &Settings, wanted: Wanted<'_>) -> Result<Self, String> {
        let state_key = credentials::state_key(settings)?;
        let verifier = match wanted.running {
            _ if settings.purpose != Purpose::Http || !settings.gate.is_wanted() => None,
            // While the gate is the same, a reload does not need the issuer to be up.
            Some((old, loaded)) if old.gate == settings.gate => loaded.verifier.clone(),
            _ => Some(issuer::connect(&settings.gate).await?),
        };
        let is_wanted = |api: &&Api| wanted.only.is_none_or(|names| names.contains(&api.name));
        let chosen: Vec<_> = settings.apis.iter().filter(is_wanted).collect();
        let (mut apis, mut mistakes) = (BTreeMap::new(), Vec::new());
        for (api, outcome) in chosen
            .iter()
            .zip(side_by_side(&chosen, settings, wanted).await)
        {
            match outcome {
                Ok(loaded) => drop(apis.insert(api.name.clone(), loaded)),
                Err(mistake) => mistakes.push(api.blame(mistake)),
            }
        }
        if !mistakes.is_empty() || apis.values().all(|api| api.document.is_missing()) {
            mistakes.extend(apis.into_values().filter_map(|api| api.trouble));
            return Err(mistakes.join("\n"));
        }
        Ok(Self {
            state_key,
            verifier,
            apis,
        })
    }

    /// The address of each document that a search has found.
    pub(crate) fn findings(&self) -> impl Iterator<Item = String> {
        self.apis.iter().filter_map(|(name, api)| {
            let name = name
                .as_ref()
                .map(|name| format!("{name}: "))
                .unwrap_or_default();
            Some(name + &api.document.download()?.finding()?)
        })
    }

    /// Why each API that lacks its latest document does.
    pub(crate) fn troubles(&self) -> impl Iterator<Item = &String> {
        self.apis.values().filter_map(|api| api.trouble.as_ref())
    }
}

/// Loads all APIs at once, so that one that is down does not stop the others.
async fn side_by_side(
    apis: &[&Api],
    settings: &Settings,
    wanted: Wanted<'_>,
) -> Vec<Result<LoadedApi, String>> {
    let deadline = wanted
        .patience
        .filter(|_| apis.len() > 1)
        .map(|time| Instant::now() + time);
    let fallbacks: Vec<_> = apis.iter().map(|api| wanted.fallback(api)).collect();
    let mut loading: FuturesUnordered<_> = (apis.iter().enumerate())
        .map(|(position, api)| {
            let last = fallbacks[position].clone();
            async move {
                (
                    position,
                    obtain(api, settings, last.as_ref().and_then(Document::download)).await,
                )
            }
        })
        .collect();
    let mut outcomes: Vec<_> = apis.iter().map(|_| None).collect();
    let mut has_one = fallbacks.iter().flatten().any(|last| !last.is_missing());
    loop {
        // A file is never tried again, so it is waited for like a download that has no fallback.
        let is_needed =
            |position: usize| fallbacks[position].is_none() || !apis[position].is_at_url();
        let is_one_needed =
            (0..apis.len()).any(|position| outcomes[position].is_none() && is_needed(position));
        let next = match deadline.filter(|_| has_one && !is_one_needed) {
            Some(deadline) => timeout_at(deadline, loading.next()).await.ok().flatten(),
            None => loading.next().await,
        };
        let Some((position, outcome)) = next else {
            break;
        };
        has_one |= !matches!(outcome, Err(Lack::Unavailable(_)));
        outcomes[position] = Some(outcome);
    }
    let each = apis.iter().zip(outcomes).zip(fallbacks);
    each.map(|((api, outcome), fallback)| {
        let outcome = outcome
            .unwrap_or_else(|| Err(Lack::Unavailable("its document is slow to arrive".into())));
        LoadedApi::new(api, settings.purpose, outcome, fallback)
    })
    .collect()
}

impl LoadedApi {
    fn new(
        api: &Api,
        purpose: Purpose,
        outcome: Result<Document, Lack>,
        fallback: Option<Document>,
    ) -> Result<Self, String> {
        let last = fallback.as_ref().and_then(Document::download);
        let outcome = outcome.and_then(|document| {
            match document.download().and_then(|new| new.lost_file(last)) {
                Some(cause) => Err(Lack::Unavailable(cause)),
                None => Ok(document),
            }
        });
        let (document, trouble, fallback) = match outcome {
            Ok(document) => {
                let is_new = document.download().is_some_and(|new| Some(new) != last);
                (document, None, fallback.filter(|_| is_new))
            }
            Err(Lack::Unavailable(cause)) => match fallback {
                Some(last) => (last, Some(api.blame(cause)), None),
                None => return Err(cause),
            },
            Err(Lack::Mistake(mistake)) => return Err(mistake),
        };
        let credentials = Credentials::read(&api.upstream, purpose)?;
        Ok(Self {
            credentials,
            overlays: api
                .overlays
                .iter()
                .map(Overlay::read)
                .collect::<Result<_, _>>()?,
            document,
            trouble,
            fallback,
        })
    }
}

/// Why there is no document.
enum Lack {
    /// In the settings, so waiting will not mend it.
    Mistake(String),
    /// Its server did not give it. It may do so later.
    Unavailable(String),
}

fn looks_like_host(place: &str) -> bool {
    let first = place.split('/').next().unwrap_or_default();
    let has_port = first
        .rsplit_once(':')
        .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
    has_port
        || first == "localhost"
        || [".com", ".dev", ".io", ".net", ".org"]
            .iter()
            .any(|ending| first.ends_with(ending))
}

async fn obtain(api: &Api, settings: &Settings, last: Option<&Download>) -> Result<Document, Lack> {
    let place = api.openapi.clone().ok_or_else(|| {
        Lack::Mistake(match api.name {
            Some(_) => "no document is named; give it an `openapi`".into(),
            None => "no document is named; give --openapi, or `openapi` in the file".into(),
        })
    })?;
    if api.is_at_url() {
        let site = download::Site::new(api, settings.purpose).map_err(Lack::Mistake)?;
        let download = download::search(&site, last.map(|last| &last.address)).await;
        return Ok(Document::Downloaded(
            download.map_err(Lack::Unavailable)?.into(),
        ));
    }
    if !Path::new(&place).exists() && looks_like_host(&place) {
        return Err(Lack::Mistake(format!(
            "there is no file `{place}`; if that is an address, begin it with http:// or https://"
        )));
    }
    // Only a document at a URL can cause another build with these settings.
    if !settings.purpose.has_clients() || !settings.apis.iter().any(Api::is_at_url) {
        return Ok(Document::OnDisk);
    }
    let root = api.reference_root.clone();
    let read = spawn_blocking(move || OpenApiDocument::read(place.as_ref(), root.as_deref())).await;
    let read = read
        .map_err(|error| error.to_string())
        .and_then(|read| read);
    read.map(Document::Kept).map_err(Lack::Mistake)
}
