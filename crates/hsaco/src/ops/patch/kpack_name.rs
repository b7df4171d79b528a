//! HIP opens a kpack archive by the target ID in its path. Code with a new target ID needs an archive of that name.

use std::path::Path;

use hsaco_container::Entry;
use hsaco_target::{Processor, TargetId};

use crate::files::{Source, per_gpu};
use crate::support::error::{Result, error};

/// The new target ID of code in a file that is a kpack archive. It can be judged only once the file has its path.
#[derive(Clone, Debug)]
pub(super) struct NewKpackTarget(TargetId);

impl NewKpackTarget {
    /// `None` unless the file itself is the archive. One inside a wheel keeps its path, so that is judged at once.
    pub(super) fn of(entry: &Entry, target: &TargetId) -> Result<Option<Self>> {
        let new = Self(target.clone());
        match entry.kpack_archive() {
            None => Ok(None),
            Some("") => Ok(Some(new)),
            Some(member) => {
                new.expect_found(member, member, "unpack it, and add the target to the folder").map(|()| None)
            }
        }
    }

    /// `output` is the file that the user has named for it, if any.
    pub(super) fn expect_found_at(&self, source: &Source, output: Option<&Path>) -> Result<()> {
        let judged = match (output, &source.in_folder) {
            (None, Some(path)) => {
                let path = path.to_string_lossy();
                self.expect_found(&path, &path, "add the target to the folder, which makes a copy under such a name")
            }
            (output, _) => {
                let new = output.unwrap_or(&source.path);
                self.expect_found(&last_names(&source.path), &last_names(new), "save it under such a name")
            }
        };
        judged.map_err(|error| error.in_file(&source.name))
    }

    fn expect_found(&self, old_path: &str, new_path: &str, advice: &str) -> Result<()> {
        let names_a_gpu = |path| Processor::all().iter().any(|processor| per_gpu::names(path, processor.name()));
        // Then the library's search path has no target ID either, and every GPU opens this archive.
        if !names_a_gpu(old_path) && !names_a_gpu(new_path) {
            return Ok(());
        }
        let name = self.0.name();
        let generic = self.0.processor().and_then(Processor::generic);
        if per_gpu::names(new_path, name) || generic.is_some_and(|generic| per_gpu::names(new_path, generic.name())) {
            return Ok(());
        }
        Err(error!(
            Refused,
            "HIP looks for {name}'s code in a kpack archive named after {name}, not in {new_path}: {advice}"
        ))
    }
}

/// The file's name, after that of its folder if that is a target ID. The folders above say nothing.
fn last_names(path: &Path) -> String {
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    let is_target = |folder: &String| folder.parse::<TargetId>().is_ok_and(|target| target.processor().is_some());
    match path.parent().map(name).filter(is_target) {
        Some(folder) => format!("{folder}/{}", name(path)),
        None => name(path),
    }
}
