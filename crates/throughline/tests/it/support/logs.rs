use std::{cell::RefCell, io, sync::Once};

use tracing_subscriber::fmt::format::FmtSpan;

thread_local! {
    static WRITTEN: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

/// What this thread logs. A test's server runs on the test's own thread.
pub(crate) struct Logs;

impl Logs {
    pub(crate) fn capture() -> Self {
        // One subscriber for all threads: with one each, tracing's cache of interests is a race.
        static INSTALL: Once = Once::new();
        INSTALL.call_once(|| {
            tracing_subscriber::fmt()
                .with_ansi(false)
                .with_span_events(FmtSpan::CLOSE)
                .with_writer(|| Self)
                .init()
        });
        WRITTEN.take();
        Self
    }

    #[expect(clippy::unused_self, reason = "it proves that capturing has begun")]
    pub(crate) fn text(&self) -> String {
        WRITTEN.with_borrow(|written| String::from_utf8_lossy(written).into_owned())
    }
}

impl io::Write for Logs {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        WRITTEN.with_borrow_mut(|written| written.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
