//! A first look at the objects, ahead of the walk that does the work.

use std::sync::Arc;

use hsaco_container::Batch;

use super::kernel_choice::Onlooker;
use super::{Files, Object, Work};
use crate::Result;

impl Files {
    /// As [`walk`](Self::walk), but it reads no instructions, reports nothing, and may find nothing.
    pub(crate) fn survey<T: Send>(
        &self,
        work: impl Fn(&Object) -> Result<T> + Sync,
        mut take: impl FnMut(T),
    ) -> Result<()> {
        let mut files = self.observed_by(Arc::new(Onlooker(self.options.observer.clone())));
        files.options.llvm = None;
        let on_object = |object: &Object, _: &Batch| work(object);
        let mut take = |result| {
            take(result);
            Ok(())
        };
        files.walk_batches(&Work::on_objects(&on_object), &mut take).map(drop)
    }
}
