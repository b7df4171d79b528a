//! What lies below a folder.

use std::collections::HashSet;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::Source;
use crate::support::save::is_temporary;
use crate::{Error, Result};

/// The folder and all below it, in the order of their names. No link is followed, and our unfinished files are left out.
pub(crate) fn entries(folder: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> {
    let walk = WalkDir::new(folder).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_temporary(entry.file_name()))
}

/// The symbolic links below a folder, by their paths from it.
pub(crate) fn links(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let links = entries(folder).flatten().filter(|entry| entry.depth() > 0 && entry.path_is_symlink());
    links.filter_map(move |link| Some(link.path().strip_prefix(folder).ok()?.into()))
}

/// Every file below a folder, once: a library's several links must not count it, or edit it, several times.
pub(super) fn sources(folder: &Path, base: &Arc<Path>) -> Vec<Result<Source>> {
    let root = folder.canonicalize().unwrap_or_default();
    let mut reached = HashSet::new();
    let mut leads_to_new_file = |link: &Path| {
        link.canonicalize().is_ok_and(|target| target.is_file() && !target.starts_with(&root) && reached.insert(target))
    };
    let mut sources = Vec::new();
    for entry in entries(folder) {
        match entry {
            Ok(entry) if entry.file_type().is_file() || entry.path_is_symlink() && leads_to_new_file(entry.path()) => {
                let mut source = Source::on_disk(entry.into_path(), base.clone());
                source.in_folder = source.path.strip_prefix(folder).ok().map(Path::to_owned);
                sources.push(Ok(source));
            }
            Ok(_) => {}
            Err(error) => sources.push(Err(unreadable(error))),
        }
    }
    sources
}

fn unreadable(error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(Path::new("")).display().to_string();
    Error::from(error.into_io_error().unwrap_or_else(|| io::Error::other("its links go round in a circle")))
        .at_file(&path)
}
