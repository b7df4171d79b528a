//! Copying objects out into files of their own.

use std::path::Path;

use foldhash::HashMap;
use hsaco_target::TargetId;

use crate::rows::{Row, row};
use crate::save::{self, Waiting};
use crate::{Files, Format, Object, Result};

impl Files {
    /// Writes each selected object into a folder, and hands `take` its `file`, `object`, `target` and `path`.
    ///
    /// A file is named after its input, its member, its number and its target. Those of an earlier run are replaced.
    /// The folder `-` is standard output, which takes one object and gives no row.
    pub fn extract(&self, folder: impl AsRef<Path>, mut take: impl FnMut(Row) -> Result<()>) -> Result<()> {
        let folder = folder.as_ref();
        if save::is_stdout(folder) {
            return save::write(folder, &self.walk_one(|object| Ok(Some(object.bytes().to_vec())))?);
        }
        // An object that cannot be read is extracted all the same: it may be the one to look into.
        let write = |object: &Object| {
            let place = (object.file().to_owned(), object.number(), object.target().map(TargetId::to_string));
            Ok((Waiting::with(folder, object.bytes())?, stem(object), extension(object), place))
        };
        // Names are given in the order of the input, so that they do not depend on the threads.
        let mut taken = HashMap::default();
        self.walk(write, |(waiting, stem, extension, (file, number, target))| {
            // Some file systems ignore case.
            let count = *taken.entry(stem.to_lowercase()).and_modify(|count| *count += 1).or_insert(1);
            let twin = if count == 1 { String::new() } else { format!("~{count}") };
            let path = folder.join(format!("{stem}{twin}.{extension}"));
            // Renaming replaces a symbolic link, where writing would follow it out of the folder.
            waiting.rename(&path).map_err(|error| save::cannot_write(&path, error.into()))?;
            take(row! { file: file, object: number, target: target, path: path.to_string_lossy() })
        })
    }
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
    let source = object.source;
    let file = source.in_folder.as_ref().map(|path| path.as_os_str()).or(source.path.file_name());
    let file = file.filter(|_| source.name != "-").map_or("stdin".into(), |file| file.to_string_lossy());
    let (number, target) = (object.number().to_string(), object.target().map(TargetId::to_string));
    let parts = [Some(&*file), object.member(), Some(&number), target.as_deref()];
    let joined = parts.into_iter().flatten().collect::<Vec<_>>().join(".");
    let safe = joined.replace(|it: char| !it.is_ascii_alphanumeric() && !".+-".contains(it), "_");
    safe[safe.len().saturating_sub(MOST_BYTES)..].trim_start_matches(['.', '-']).to_owned()
}
