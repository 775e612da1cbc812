//! SIGHUP. Signals that come during a reload cause one more after it.

use std::{future::pending, io};

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};

pub(super) struct Hangups(#[cfg(unix)] Signal);

#[cfg(unix)]
impl Hangups {
    /// From this call on, the signal no longer ends the process.
    pub(super) fn new() -> io::Result<Self> {
        signal(SignalKind::hangup()).map(Self)
    }

    pub(super) async fn next(&mut self) {
        if self.0.recv().await.is_none() {
            pending().await
        }
    }
}

/// Windows has no such signal.
#[cfg(windows)]
impl Hangups {
    pub(super) fn new() -> io::Result<Self> {
        Ok(Self())
    }

    pub(super) async fn next(&mut self) {
        pending().await
    }
}
