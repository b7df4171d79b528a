//! Whether a new file would lie open to somebody who cannot get at the input that it is made from.
//!
//! An input is closed by its own permissions, and by each folder on the way to it. For each such folder, the way to the
//! new file must have one that is at least as closed. The folders above the path that the user named do not count, as
//! with `cp`: whoever takes a file out of their home means to.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::audience::{Audience, Use};
use super::permissions::{Model, Permissions};
use super::route::Route;

/// A file or a folder that was read.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Origin {
    pub(crate) path: PathBuf,
    /// The path that the user named: the same one, or a folder above it.
    pub(crate) named: PathBuf,
}

#[derive(Default)]
pub(super) struct Exposure {
    /// Who may search each folder once the plan is carried out. `None` if that is up to the system.
    folders: HashMap<PathBuf, Option<Audience>>,
    /// For each named path, the folders on the way to it.
    above: HashMap<PathBuf, Vec<PathBuf>>,
}

impl Exposure {
    pub(super) fn plan_folder(&mut self, path: &Path, permissions: &Permissions) {
        let audience = match &permissions.model {
            _ if permissions.is_private => Some(Audience::private()),
            Model::Input(model) => Audience::of(model, Use::Search),
            Model::Replaced | Model::Usual => None,
        };
        self.folders.insert(path.into(), audience);
    }

    fn folder(&mut self, path: &Path) -> Option<&Audience> {
        self.folders.entry(path.into()).or_insert_with(|| Audience::of(path, Use::Search)).as_ref()
    }

    pub(super) fn is_ours(&mut self, folder: &Path) -> bool {
        self.folder(folder).is_some_and(Audience::is_ours)
    }

    /// Whether somebody may use `path`, going by its own permissions, who may not use `model`.
    pub(super) fn is_more_open(&self, path: &Path, model: &Path, wanted: Use) -> bool {
        let audiences = Audience::of(path, wanted).zip(Audience::of(model, wanted));
        audiences.is_none_or(|(ours, theirs)| !ours.is_within(&theirs))
    }

    /// For a file in `folder` that gets the input's own permissions.
    pub(super) fn would_expose_place(&mut self, folder: &Path, origin: &Origin) -> bool {
        let above = self.above.entry(origin.named.clone()).or_insert_with(|| folders_above(&origin.named));
        let mut way = Route::so_far(&origin.path).folders;
        way.retain(|passed| !above.contains(passed));
        way.iter().any(|passed| {
            let allowed = self.folder(passed).cloned().unwrap_or_else(Audience::private);
            !self.keeps_to(folder, &allowed)
        })
    }

    /// For a file in `folder` that gets the usual permissions.
    pub(super) fn would_expose_contents(&mut self, folder: &Path, origin: &Origin) -> bool {
        let readers = Audience::of(&origin.path, Use::Read).unwrap_or_else(Audience::private);
        !self.keeps_to(folder, &readers) || self.would_expose_place(folder, origin)
    }

    /// Whether only the `allowed` can get into a folder.
    fn keeps_to(&mut self, folder: &Path, allowed: &Audience) -> bool {
        allowed.is_everyone() || folder.ancestors().any(|it| self.folder(it).is_some_and(|it| it.is_within(allowed)))
    }
}

/// If the path is a link, those that it leads through are not among them: the user has not named them.
fn folders_above(path: &Path) -> Vec<PathBuf> {
    match path.parent().filter(|_| path.is_symlink()) {
        Some(parent) => {
            let Route { end, mut folders, .. } = Route::so_far(parent);
            folders.push(end);
            folders
        }
        None => Route::so_far(path).folders,
    }
}
