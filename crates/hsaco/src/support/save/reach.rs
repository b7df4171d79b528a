//! All that some inputs lead to, which writing must leave alone.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::route::{Route, folder_of};
use crate::support::stamp::{Identity, Stamp};

/// A folder, however it is reached: also through a second mount.
#[derive(PartialEq, Eq, Hash)]
enum FolderId {
    Inode(Identity),
    Path(PathBuf),
}

impl FolderId {
    fn of(folder: &Path) -> Option<Self> {
        match Stamp::at(folder)?.identity() {
            Some(identity) => Some(Self::Inode(identity)),
            None => folder.canonicalize().ok().map(Self::Path),
        }
    }
}

/// Names, not files: a new file under one hard link leaves the others as they are.
#[derive(Default)]
pub(super) struct Reach {
    /// Everything in these is reached.
    folders: HashSet<FolderId>,
    names: HashSet<(FolderId, OsString)>,
}

impl Reach {
    pub(super) fn of<'a>(inputs: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut reach = Self::default();
        let mut waiting: Vec<PathBuf> = inputs.into_iter().cloned().collect();
        while let Some(path) = waiting.pop() {
            let route = Route::so_far(&path);
            reach.names.extend(route.links.iter().chain([&route.end]).filter_map(|path| name_of(path)));
            if route.end.is_dir() && FolderId::of(&route.end).is_some_and(|folder| reach.folders.insert(folder)) {
                let entries = fs::read_dir(&route.end).into_iter().flatten().flatten();
                let leads_on = |entry: &fs::DirEntry| entry.file_type().is_ok_and(|kind| !kind.is_file());
                waiting.extend(entries.filter(leads_on).map(|entry| entry.path()));
            }
        }
        reach
    }

    pub(super) fn contains(&self, path: &Path) -> bool {
        name_of(path).is_some_and(|name| self.folders.contains(&name.0) || self.names.contains(&name))
    }
}

fn name_of(path: &Path) -> Option<(FolderId, OsString)> {
    // Where the file system ignores case, this gives the spelling that it has stored.
    let stored = if path.is_symlink() { None } else { path.canonicalize().ok() };
    let name = stored.as_deref().unwrap_or(path).file_name()?;
    Some((FolderId::of(folder_of(path))?, name.into()))
}
