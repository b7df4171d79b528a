//! What could not be read, which the page must own up to.

use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Files, Observer, Result};

/// Stands between a walk and the caller's observer, and keeps the faults.
pub(super) struct Unread {
    caller: Arc<dyn Observer>,
    messages: Mutex<Vec<String>>,
}

impl Unread {
    pub(super) fn new(files: &Files) -> Self {
        let messages = files.lost_paths.iter().map(|error| error.message().into()).collect();
        Self { caller: files.options.observer.clone(), messages: Mutex::new(messages) }
    }

    /// Each names its file, and the cause.
    pub(super) fn messages(&self) -> Vec<String> {
        self.messages.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Observer for Unread {
    fn fault(&self, error: Error) -> Result<()> {
        let mut messages = self.messages.lock().unwrap_or_else(PoisonError::into_inner);
        // An object's kernels and its sections can fail for one and the same reason.
        if messages.last().is_some_and(|last| last == error.message()) {
            return Ok(());
        }
        messages.push(error.message().into());
        self.caller.fault(error)
    }

    fn remark(&self, text: &str) {
        self.caller.remark(text);
    }

    fn start(&self, activity: &'static str, total: &dyn Fn() -> u64) {
        self.caller.start(activity, total);
    }

    fn advance(&self, done: u64) -> Result<()> {
        self.caller.advance(done)
    }

    fn finish(&self) {
        self.caller.finish();
    }
}
