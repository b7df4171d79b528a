//! Copying objects out into files of their own.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use foldhash::HashMap;
use hsaco_target::TargetId;

use crate::rows::Row;
use crate::schema;
use crate::support::save::{self, Draft, Target, Waiting};
use crate::{Files, Format, Object, Result};

pub(crate) fn extract(files: &Files, folder: impl AsRef<Path>, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
    let folder = folder.as_ref();
    if save::is_stdout(folder) {
        return files.output(folder)?.write(files.walk_one(|object| Ok(Some(object.bytes().to_vec())))?);
    }
    let target = Target::behind(folder)?;
    let draft = Mutex::new(Draft::new(files.named_paths()));
    let lock = || draft.lock().unwrap_or_else(PoisonError::into_inner);
    let has_private = AtomicBool::new(false);
    // An object that cannot be read is extracted all the same: it may be the one to look into.
    let stage = |object: &Object| {
        let is_private = lock().must_be_private(&target.path, object.source().origin().as_slice());
        has_private.fetch_or(is_private, Ordering::Relaxed);
        Ok(Staged {
            hidden: Waiting::with(folder, object.bytes(), is_private)?,
            stem: stem(object),
            extension: extension(object),
            file: object.file().into(),
            number: object.number(),
            target: object.target().map(TargetId::to_string),
        })
    };
    // Names are given in the order of the input, so that they do not depend on the threads.
    let mut taken = HashMap::default();
    // Each with the number of the step that it waits for.
    let mut rows = Vec::new();
    files.walk(stage, |Staged { hidden, stem, extension, file, number, target: gpu }| {
        // Some file systems ignore case.
        let count = *taken.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
        let twin = if count == 1 { String::new() } else { format!("~{count}") };
        let place = target.join(format!("{stem}{twin}.{extension}"));
        rows.push((lock().len(), extracted_row(file, number, gpu, &place.name)));
        // The files of an earlier run are inputs too, if they lie in the folder that is read.
        let is_done = files.find(&place.path).is_some() && fs::read(&place.path)? == fs::read(hidden.path())?;
        if is_done { Ok(()) } else { lock().rename(&place, hidden) }
    })?;
    if has_private.into_inner() {
        let folder = folder.display();
        files
            .observer()
            .remark(&format!("Only you may read some files in {folder}, since not everyone may read the input."));
    }
    let mut rows = rows.into_iter().peekable();
    let plan = draft.into_inner().unwrap_or_else(PoisonError::into_inner).judge()?;
    plan.carry_out(files.observer(), |number, outcome| {
        outcome?;
        std::iter::from_fn(|| rows.next_if(|(step, _)| *step <= number)).try_for_each(|(_, row)| take(row))
    })?;
    rows.try_for_each(|(_, row)| take(row))
}

/// An object that has been written under a hidden name, until all names are known and judged.
struct Staged {
    hidden: Waiting,
    stem: String,
    extension: &'static str,
    file: String,
    number: usize,
    target: Option<String>,
}

fn extension(object: &Object) -> &'static str {
    match object.format() {
        Some(Format::Hsa) => "hsaco",
        Some(Format::Bitcode) => "bc",
        Some(Format::SpirV) => "spv",
        Some(_) => "elf",
        None => "bin",
    }
}

/// A name that is safe on any file system, whatever the file calls its members and targets.
fn stem(object: &Object) -> String {
    /// Leaves room for the rest within the 255 bytes that file systems allow.
    const MOST_BYTES: usize = 200;
    let source = object.source();
    let file = source.in_folder.as_ref().map(|path| path.as_os_str()).or(source.path.file_name());
    let file = file.filter(|_| source.name != "-").map_or("stdin".into(), |file| file.to_string_lossy());
    let (number, target) = (object.number().to_string(), object.target().map(TargetId::to_string));
    let parts = [Some(&*file), object.member(), Some(&number), target.as_deref()];
    let joined = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
    let safe = joined.replace(|it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it), "_");
    safe[safe.len().saturating_sub(MOST_BYTES)..].trim_start_matches(['.', '-']).to_owned()
}

schema! {
    /// An object that has been copied out.
    pub const EXTRACTED = Extracted, "extract";
    fn extracted_row(file: String, number: usize, target: Option<String>, path: &Path) {
        /// The file, as it was named
        file "FILE": Path = file;
        /// The number of the object in it
        object "OBJ": Number = number;
        /// The object's target ID
        target "TARGET": Word or null = target;
        /// The file that was written
        path "WRITTEN TO": Path = path.to_string_lossy();
    }
}
