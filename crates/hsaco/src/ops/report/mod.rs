//! The HTML report. This side gathers the data, and the modules of `script/` draw it.

mod column;
mod data;
mod gzip;
mod page;
mod part;
mod shell;

use hsaco_container::Batch;

use self::data::Data;
use self::gzip::Gzip;
use self::part::Part;
use crate::files::Work;
use crate::{Files, Object, Result};

pub(crate) fn report(files: &Files, title: &str) -> Result<String> {
    let (files, recorder) = files.recording_faults();
    let mut data = Data::new(&files);
    let fields = data.fields().to_vec();
    let on_object = |object: &Object, batch: &Batch| Ok(Part::of(object, batch, &fields));
    let work = Work::on_objects(&on_object);
    let mut has_read_any = false;
    let walked = files.walk_batches(&work, &mut |part: Part| {
        has_read_any |= !part.has_failed;
        data.add(part);
        Ok(())
    })?;
    files.expect_selected(walked)?;
    if !has_read_any {
        walked.expect_whole()?;
    }
    let errors = files.lost_paths().iter().cloned().chain(recorder.errors());
    let unread: Vec<_> = errors.map(|error| error.message().to_owned()).collect();
    let mut json = Gzip::new(files.thread_count());
    data.write_json(&mut json, title, &unread)?;
    Ok(page::assemble(&json.finish()?))
}
