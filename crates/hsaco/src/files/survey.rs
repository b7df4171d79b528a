//! A first look at the objects, ahead of the walk that does the work.

use std::sync::Arc;

use hsaco_container::Batch;

use super::kernel_choice::Onlooker;
use super::{Files, Object, Work};
use crate::Result;

/// As [`walk`](Files::walk), but it reads no instructions, reports nothing, and may find nothing.
pub(crate) fn survey<T: Send>(
    files: &Files,
    work: impl Fn(&Object) -> Result<T> + Sync,
    mut take: impl FnMut(T),
) -> Result<()> {
    let mut files = files.observed_by(Arc::new(Onlooker(files.options.observer.clone())));
    files.options.llvm = None;
    let on_object = |object: &Object, _: &Batch| work(object);
    let mut take = |result| {
        take(result);
        Ok(())
    };
    files.walk_batches(&Work::on_objects(&on_object), &mut take).map(drop)
}
