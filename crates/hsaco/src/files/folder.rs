//! What lies below a folder, and behind its links.

use std::collections::HashSet;
use std::io;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use walkdir::{DirEntry, WalkDir};

use super::Source;
use crate::support::save::is_temporary;
use crate::{Error, Result};

/// The folder and all below it, in the order of their names. No link is followed, and our unfinished files are left out.
fn entries(folder: &Path) -> impl Iterator<Item = Result<DirEntry, walkdir::Error>> + use<> {
    let walk = WalkDir::new(folder).sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()));
    walk.into_iter().filter_entry(|entry| entry.depth() == 0 || !is_temporary(entry.file_name()))
}

/// The symbolic links below a folder, by their paths from it.
pub(crate) fn links(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let links = entries(folder).flatten().filter(|entry| entry.depth() > 0 && entry.path_is_symlink());
    links.filter_map(move |link| Some(link.path().strip_prefix(folder).ok()?.into()))
}

/// A link in a folder that cannot be followed. What it stands for is not known.
#[derive(Clone, Debug)]
pub(crate) struct LostLink {
    pub(crate) name: String,
    /// Why not, as in "the link leads nowhere".
    pub(crate) reason: String,
}

/// A folder outside, and the link by which it is read.
pub(crate) struct LinkedFolder {
    pub(crate) link: PathBuf,
    /// Without any link.
    pub(crate) real: PathBuf,
}

/// A folder, with each folder outside that its links lead to, once.
#[derive(Default)]
pub(crate) struct Tree {
    /// Those of a linked folder follow its link.
    pub(crate) entries: Vec<Result<DirEntry, walkdir::Error>>,
    pub(crate) linked: Vec<LinkedFolder>,
    pub(super) lost: Vec<LostLink>,
    root: PathBuf,
}

impl Tree {
    pub(crate) fn of(folder: &Path) -> Self {
        let root = folder.canonicalize().unwrap_or_else(|_| folder.into());
        let mut nested = HashSet::new();
        loop {
            let mut tree = Self { root: root.clone(), ..Self::default() };
            match tree.walk(folder, &[&root], &nested) {
                ControlFlow::Continue(()) => return tree,
                ControlFlow::Break(inner) => _ = nested.insert(inner),
            }
        }
    }

    /// `way` has the real folders that lead here. Links to the `nested` ones are left, since another link leads to
    /// a folder around them. It breaks on finding one more of those.
    fn walk(&mut self, folder: &Path, way: &[&Path], nested: &HashSet<PathBuf>) -> ControlFlow<PathBuf> {
        // A link has been listed already.
        for entry in entries(folder).filter(|entry| way.len() == 1 || !entry.as_ref().is_ok_and(|it| it.depth() == 0)) {
            let link = entry.as_ref().ok().filter(|entry| entry.depth() > 0 && entry.path_is_symlink());
            let link = link.map(|link| link.path().to_owned());
            self.entries.push(entry);
            let Some(link) = link else { continue };
            match link.canonicalize() {
                Err(error) if error.kind() == io::ErrorKind::NotFound => self.lose(&link, "leads nowhere"),
                Err(error) => self.lose(&link, &format!("cannot be followed: {error}")),
                Ok(real) if !real.is_dir() || self.holds(&real) || nested.contains(&real) => {}
                Ok(real) if way.iter().any(|inner| inner.starts_with(&real)) => {
                    self.lose(&link, "leads to a folder that holds its own");
                }
                Ok(real) => {
                    if let Some(inner) = self.linked.iter().find(|inner| inner.real.starts_with(&real)) {
                        return ControlFlow::Break(inner.real.clone());
                    }
                    self.linked.push(LinkedFolder { link: link.clone(), real: real.clone() });
                    self.walk(&link, &[way, &[&real]].concat(), nested)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    fn lose(&mut self, link: &Path, reason: &str) {
        self.lost.push(LostLink { name: link.to_string_lossy().into(), reason: format!("the link {reason}") });
    }

    fn holds(&self, real: &Path) -> bool {
        real.starts_with(&self.root) || self.linked.iter().any(|folder| real.starts_with(&folder.real))
    }

    /// Whether the way to an entry takes a link to a folder.
    pub(crate) fn is_behind_link(&self, path: &Path) -> bool {
        self.linked.iter().any(|folder| path.starts_with(&folder.link) && path != folder.link)
    }

    /// Every file, once: a library's several links must not count it, or edit it, several times.
    pub(super) fn sources(mut self, folder: &Path, base: &Arc<Path>) -> Vec<Result<Source>> {
        let entries = std::mem::take(&mut self.entries);
        let mut reached = HashSet::new();
        let mut leads_to_new_file = |link: &Path| {
            link.canonicalize().is_ok_and(|real| real.is_file() && !self.holds(&real) && reached.insert(real))
        };
        let mut sources = Vec::new();
        for entry in entries {
            match entry {
                Ok(entry)
                    if entry.file_type().is_file() || entry.path_is_symlink() && leads_to_new_file(entry.path()) =>
                {
                    let is_behind_link = entry.path_is_symlink() || self.is_behind_link(entry.path());
                    let mut source = Source::on_disk(entry.into_path(), base.clone());
                    source.in_folder = source.path.strip_prefix(folder).ok().map(Path::to_owned);
                    source.is_behind_link = is_behind_link;
                    sources.push(Ok(source));
                }
                Ok(_) => {}
                Err(error) => sources.push(Err(unreadable(error))),
            }
        }
        sources
    }
}

fn unreadable(error: walkdir::Error) -> Error {
    let path = error.path().unwrap_or(Path::new("")).display().to_string();
    Error::from(error.into_io_error().unwrap_or_else(|| io::Error::other("its links go round in a circle")))
        .at_file(&path)
}
