//! When a document at a URL is fetched again.

use std::time::Duration;

use tokio::time::sleep;
use url::Url;

use crate::{
    loading::{Download, LoadedApi},
    settings::{Api, Purpose, Settings},
};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// One API whose document is due to be fetched.
pub(super) struct Watch<'a> {
    pub(super) api: &'a Api,
    purpose: Purpose,
    /// Where its document was, once there has been one.
    pub(super) address: Option<Url>,
    /// From `refresh_seconds`.
    period: Option<Duration>,
    /// The pause before the next attempt, if the last one failed.
    retry: Option<Duration>,
}

impl<'a> Watch<'a> {
    pub(super) fn new(settings: &Settings, api: &'a Api, loaded: &LoadedApi) -> Option<Self> {
        let is_overdue = loaded.trouble.is_some();
        let seconds = api.refresh_seconds.or(settings.refresh_seconds);
        let watch = Self {
            api,
            purpose: settings.purpose,
            address: loaded.document.download().map(|last| last.address.clone()),
            period: seconds.map(|seconds| Duration::from_secs(seconds.get())),
            retry: is_overdue.then_some(FIRST_PAUSE),
        };
        (api.is_at_url() && (is_overdue || watch.period.is_some())).then_some(watch)
    }

    pub(super) async fn fetch(self) -> (Self, Result<Download, String>) {
        let pause = self.retry.into_iter().chain(self.period).min();
        sleep(pause.unwrap_or(LONGEST_PAUSE)).await;
        let fetched = Download::fetch(self.api, self.purpose, self.address.as_ref()).await;
        (self, fetched)
    }

    pub(super) fn after_success(mut self) -> Option<Self> {
        self.retry = None;
        self.period.map(|_| self)
    }

    pub(super) fn after_failure(mut self) -> Self {
        let doubled = |pause| LONGEST_PAUSE.min(pause * 2);
        self.retry = Some(self.retry.map_or(FIRST_PAUSE, doubled));
        self
    }

    /// A document that came and could not be served will hardly be mended within seconds.
    pub(super) fn after_refusal(mut self) -> Self {
        self.retry = Some(LONGEST_PAUSE);
        self
    }
}
