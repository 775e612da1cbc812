//! The audit trail, the metrics and the traces. A process has one of each, which outlives every reload.

mod audit;
mod audit_file;
pub(crate) mod metrics;
mod refusals;

use std::{sync::Arc, time::Duration};

use axum::BoxError;
use throughline::Mcp;
use tokio::runtime::Runtime;

use self::audit::AuditTrail;
use crate::{
    settings::{Purpose, Settings},
    telemetry::Telemetry,
};

/// How long the calls that are cut off at the end may take to leave their records.
const CANCELLING_TIME: Duration = Duration::from_millis(500);

/// The default watches nothing, as the commands at the terminal need.
#[derive(Clone, Default)]
pub(crate) struct Oversight {
    trail: Option<Arc<AuditTrail>>,
    has_metrics: bool,
    has_traces: bool,
}

impl Oversight {
    /// Opens the audit file, and serves the metrics.
    pub(crate) async fn start(
        settings: &Settings,
        telemetry: &Telemetry,
    ) -> Result<Self, BoxError> {
        let trail = settings
            .audit
            .as_ref()
            .map(AuditTrail::start)
            .transpose()?
            .map(Arc::new);
        if let Some(trail) = trail.clone() {
            tokio::spawn(async move {
                loop {
                    tokio::time::sleep(Duration::from_secs(1)).await;
                    trail.add_counted(refusals::PERIOD);
                }
            });
        }
        Ok(Self {
            trail,
            has_metrics: metrics::start(metrics_address(settings), telemetry.recorder()).await?,
            has_traces: telemetry.tracer().is_some(),
        })
    }

    /// The mistakes that `start` would find, as far as they show without opening anything.
    pub(crate) async fn check(settings: &Settings) -> Result<(), String> {
        if let Some(audit) = settings
            .audit
            .as_ref()
            .filter(|audit| !audit.is_on_standard_output())
        {
            audit_file::check(&audit.file)?;
        }
        match metrics_address(settings) {
            Some(address) => metrics::check(address, &settings.resolve_address().await?).await,
            None => Ok(()),
        }
    }

    pub(crate) fn watch(&self, mut mcp: Mcp) -> Mcp {
        if let Some(trail) = &self.trail {
            let [before, after, asked] = [trail; 3].map(Arc::clone);
            mcp = mcp
                .audit_before_writes(move |call| before.add(call))
                .audit(move |call| after.add(call))
                .audit_ready(move || {
                    let trail = asked.clone();
                    async move { trail.ready().await }
                });
        }
        if self.has_traces {
            mcp = mcp.opentelemetry();
        }
        match self.has_metrics {
            true => mcp.metrics(),
            false => mcp,
        }
    }

    /// Ends the runtime, and writes the last records. It does not wait for a read of standard input,
    /// which cannot be interrupted.
    pub(crate) fn shut_down(self, runtime: Runtime) -> Result<(), String> {
        let Some(trail) = self.trail else {
            runtime.shutdown_background();
            return Ok(());
        };
        runtime.shutdown_timeout(CANCELLING_TIME);
        trail.finish()
    }
}

fn metrics_address(settings: &Settings) -> Option<&str> {
    settings
        .metrics_listen
        .as_deref()
        .filter(|_| settings.purpose == Purpose::Http)
}
