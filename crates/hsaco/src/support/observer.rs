//! What long work says while it runs.

use std::sync::{Arc, Mutex, PoisonError};

use crate::{Error, Result};

/// Hears of faults, remarks and progress, always on the thread that asked for the work.
///
/// Without one, the first fault ends the work and remarks are dropped.
pub trait Observer: Send + Sync {
    /// A file or an object has failed. `Ok` lets the rest go on.
    fn fault(&self, error: Error) -> Result<()> {
        Err(error)
    }

    /// Something that is no error, but that the result does not show, such as what a gate could not judge.
    fn remark(&self, _text: &str) {}

    /// An activity such as `reading` starts. Its total in bytes can be costly to work out.
    fn start(&self, _activity: &'static str, _total: &dyn Fn() -> u64) {}

    /// So many bytes of the activity are done. An error ends the work, and leaves no file half written.
    fn advance(&self, _done: u64) -> Result<()> {
        Ok(())
    }

    /// The activity has ended.
    fn finish(&self) {}
}

pub(crate) struct Nobody;

impl Observer for Nobody {}

/// Stands between some work and the caller's observer, and keeps the errors.
pub(crate) struct Recorder {
    caller: Arc<dyn Observer>,
    errors: Mutex<Vec<Error>>,
}

impl Recorder {
    pub(crate) fn new(caller: Arc<dyn Observer>) -> Self {
        Self { caller, errors: Mutex::default() }
    }

    pub(crate) fn errors(&self) -> Vec<Error> {
        self.errors.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}

impl Observer for Recorder {
    fn fault(&self, error: Error) -> Result<()> {
        let mut errors = self.errors.lock().unwrap_or_else(PoisonError::into_inner);
        // An object's kernels and its sections can fail for one and the same reason.
        if errors.last() == Some(&error) {
            return Ok(());
        }
        errors.push(error.clone());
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
