use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Wake, Waker};

/// Tells a task whether one part of it was woken, so that it can leave that part unpolled.
pub(super) struct Alarm {
    bell: Arc<Bell>,
    waker: Waker,
}

struct Bell {
    rang: AtomicBool,
    task: Waker,
}

impl Alarm {
    /// An alarm that has just rung.
    pub(super) fn new(task: &Waker) -> Self {
        let bell = Arc::new(Bell {
            rang: AtomicBool::new(true),
            task: task.clone(),
        });
        Self {
            waker: bell.clone().into(),
            bell,
        }
    }

    /// The context to poll the part with, if it was woken since the last time.
    pub(super) fn take(&mut self, task: &Context<'_>) -> Option<Context<'_>> {
        if !self.bell.task.will_wake(task.waker()) {
            *self = Self::new(task.waker());
        }
        let rang = self.bell.rang.swap(false, Ordering::AcqRel);
        rang.then(|| Context::from_waker(&self.waker))
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.rang.store(true, Ordering::Release);
        self.task.wake_by_ref();
    }
}
