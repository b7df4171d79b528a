//! A first look at the objects, ahead of the walk that does the work.

use std::sync::Arc;

use hsaco_container::Batch;

use super::{Files, Object, Work};
use crate::{Error, Observer, Result};

/// Leaves damaged files for the real work to report, and lets the caller interrupt.
struct Onlooker(Arc<dyn Observer>);

impl Observer for Onlooker {
    fn fault(&self, _: Error) -> Result<()> {
        Ok(())
    }

    fn advance(&self, _: u64) -> Result<()> {
        self.0.advance(0)
    }
}

/// As [`walk`](Files::walk), but it reads no instructions, reports nothing, and may find nothing.
pub(crate) fn survey<T: Send>(
    files: &Files,
    work: impl Fn(&Object) -> Result<T> + Sync,
    mut take: impl FnMut(T) -> Result<()>,
) -> Result<()> {
    let mut files = files.observed_by(Arc::new(Onlooker(files.options.observer.clone())));
    files.options.llvm = None;
    let on_object = |object: &Object, _: &Batch| work(object);
    files.walk_batches(&Work::on_objects(&on_object), &mut take).map(drop)
}
