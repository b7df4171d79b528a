//! The HTML report. This side gathers the data, and the modules of `script/` draw it.

mod column;
mod data;
mod page;
mod part;
mod shell;
mod unread;

use std::sync::Arc;

use hsaco_container::Batch;

use self::data::Data;
use self::part::Part;
use self::unread::Unread;
use crate::files::Work;
use crate::{Bytes, Files, Object, Result};

impl Files {
    /// One HTML page with charts and a searchable table of the selected kernels. It never uses the network.
    ///
    /// The page names the selection, and each fault that the [`Observer`](crate::Observer) has let pass.
    pub fn report(&self, title: &str) -> Result<String> {
        let unread = Arc::new(Unread::new(self));
        let mut files = self.clone();
        files.options.observer = unread.clone();

        let mut data = Data::new(self);
        let fields = data.fields().to_vec();
        let on_object = |object: &Object, batch: &Batch| Ok(Part::of(object, batch, &fields));
        let work = Work::on_objects(&on_object);
        let mut has_read_any = false;
        let walked = files.walk_batches(None, &work, &mut |part: Part| {
            has_read_any |= !part.has_failed;
            data.add(part);
            Ok(())
        })?;
        files.expect_selected(walked)?;
        if !has_read_any {
            walked.expect_whole()?;
        }
        page::assemble(&Bytes::written(|out| data.write_json(out, title, &unread.messages()))?)
    }
}
