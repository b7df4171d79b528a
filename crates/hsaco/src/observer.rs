//! What long work says while it runs.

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
