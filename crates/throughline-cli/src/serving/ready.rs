//! `/ready`, which says whether the server can serve: its keys, its sign-in store and its audit file work.

use std::{sync::Arc, time::Duration};

use axum::response::IntoResponse;
use futures_util::{FutureExt, future::Either};
use http::{Request, StatusCode};
use hyper::body::Incoming;
use throughline::{App, jwt::Verifier};
use tokio::{
    sync::{Mutex, watch::Receiver},
    time::{Instant, timeout},
};
use tower::{Service, service_fn};

use crate::connections::Served;

/// Anyone can ask, so one check answers all who ask within this time.
const KEPT_TIME: Duration = Duration::from_millis(500);
const CHECK_TIME: Duration = Duration::from_secs(5);

pub(super) struct Readiness {
    app: App,
    verifier: Receiver<Option<Verifier>>,
    last: Mutex<Option<(Instant, Result<(), String>)>>,
}

impl Readiness {
    pub(super) fn new(app: App, verifier: Receiver<Option<Verifier>>) -> Self {
        Self {
            app,
            verifier,
            last: Mutex::default(),
        }
    }

    /// Answers `/ready`, and passes every other request to the application.
    pub(super) fn before_app(self) -> impl Served {
        let (mut app, readiness) = (self.app.clone(), Arc::new(self));
        service_fn(
            move |request: Request<Incoming>| match request.uri().path() {
                "/ready" => Either::Left(
                    readiness
                        .clone()
                        .answer()
                        .map(|answer| Ok(answer.into_response()))
                        .boxed(),
                ),
                _ => Either::Right(app.call(request)),
            },
        )
    }

    async fn answer(self: Arc<Self>) -> (StatusCode, String) {
        let mut last = self.last.lock().await;
        let outcome = match &*last {
            Some((time, outcome)) if time.elapsed() < KEPT_TIME => outcome.clone(),
            earlier => {
                let outcome = timeout(CHECK_TIME, self.check())
                    .await
                    .unwrap_or_else(|_| Err("a check: it gave no answer in time".into()));
                match (
                    &outcome,
                    earlier.as_ref().is_none_or(|(_, earlier)| earlier.is_ok()),
                ) {
                    (Err(cause), true) => tracing::error!("not ready, because of {cause}"),
                    (Ok(()), false) => tracing::info!("ready again"),
                    _ => {}
                }
                last.insert((Instant::now(), outcome)).1.clone()
            }
        };
        // A cause may name a path or a host, so only the log has it.
        outcome.map_or_else(
            |cause| {
                (
                    StatusCode::SERVICE_UNAVAILABLE,
                    format!(
                        "not ready, because of {}",
                        cause.split(':').next().unwrap_or_default()
                    ),
                )
            },
            |()| (StatusCode::OK, "ok".into()),
        )
    }

    async fn check(&self) -> Result<(), String> {
        let verifier = self.verifier.borrow().clone();
        match verifier {
            Some(verifier) if !verifier.has_keys().await => {
                Err("the issuer's keys: they could not be fetched for an hour".into())
            }
            _ => self.app.ready().await,
        }
    }
}
