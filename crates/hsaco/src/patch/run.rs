//! Carrying a patch out, file by file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::objects::{self, Shares};
use super::rewritten::{Opened, Rewritten};
use super::{Changed, Patch, Work, keys};
use crate::error::{Result, ensure};
use crate::files::{Source, Walked};
use crate::save::{self, Turn};
use crate::{CodeObject, Files, Selection};

/// Where a changed file goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Destination {
    /// To this file, or to standard output for `-`. For a folder it is a folder, which gets the files in which
    /// something is selected.
    Path(PathBuf),
    /// Over the input. A file in which nothing changes is left alone.
    InPlace,
    /// Nowhere: the changes are only worked out.
    Nowhere,
}

impl Destination {
    /// Fails before any work is done, if the result would have nowhere to go.
    pub fn expect_fit_for(&self, files: &Files) -> Result<()> {
        match self {
            Self::InPlace => {
                let are_on_disk = files.sources.iter().all(|source| source.is_on_disk);
                ensure!(are_on_disk, Invalid, "a pipe cannot be changed in place: use -o");
            }
            Self::Path(path) if files.are_many() => {
                ensure!(!save::is_stdout(path), Invalid, "a folder cannot be written to standard output");
                let is_one_folder = files.path_count == 1;
                ensure!(is_one_folder, Invalid, "several paths cannot be written to one: change them in place");
            }
            Self::Path(_) | Self::Nowhere => {}
        }
        Ok(())
    }

    pub(super) fn write(&self, files: &Files, source: &Source, rewritten: &Rewritten) -> Result<()> {
        let path = match (self, &source.in_folder) {
            (Self::Nowhere, _) => return Ok(()),
            (Self::InPlace, _) if rewritten.is_unchanged => return Ok(()),
            (Self::InPlace, _) => source.path.clone(),
            (Self::Path(path), None) => path.clone(),
            (Self::Path(folder), Some(relative)) => {
                save::make_folder(&folder.join(relative.parent().unwrap_or(Path::new(""))))?;
                folder.join(relative)
            }
        };
        rewritten.write(files, source, &path)
    }

    fn replaces(&self, source: &Source) -> bool {
        let is_same = |path: &Path| path.canonicalize().is_ok_and(|it| source.path.canonicalize().ok() == Some(it));
        match self {
            Self::Path(path) => is_same(&source.in_folder.iter().fold(path.clone(), |folder, file| folder.join(file))),
            Self::InPlace => true,
            Self::Nowhere => false,
        }
    }
}

/// A patch, and what it has learnt of all files before it changes the first.
pub(super) struct Run<'p> {
    patch: &'p Patch,
    files: Files,
    shares: Shares<'p>,
}

impl<'p> Run<'p> {
    pub(super) fn new(files: &Files, patch: &'p Patch) -> Result<Self> {
        let mut run = Self { patch, files: files.clone(), shares: Shares::default() };
        match &patch.work {
            Work::Apply { name, documents } => run.shares = Shares::deal(files, name, documents)?,
            Work::Rename { old, new } => {
                ensure!(!new.is_empty(), Invalid, "the new name is empty");
                ensure!(
                    !files.selector.names_kernels(),
                    Invalid,
                    "OLD names the kernel, so --kernel has no place here"
                );
                run.files = files.select(&files.selector.selection.clone().kernels([old]))?;
            }
            Work::Retarget { target, .. } => {
                target.validate()?;
                objects::expect_no_twins(files, target)?;
            }
            Work::Replace { .. } => {
                ensure!(!files.are_many(), Invalid, "{} is a folder: name the file that holds the object", files.title);
            }
            Work::Prune(keep) => {
                keep.iter().try_for_each(hsaco_target::TargetId::validate)?;
                run.files = files.select(&Selection::new())?;
            }
            Work::Assign(_) | Work::Notes(_) => {}
        }
        Ok(run)
    }

    /// `None` if nothing in the file is selected.
    pub(super) fn rewrite(&self, source: &Source) -> Result<Option<Rewritten>> {
        let (file, patch) = (Opened { files: &self.files, source, contents: source.read()? }, self.patch);
        let outcome = match &patch.work {
            Work::Assign(all) => file.edit(patch, None, |object, edit| keys::assign(object, all, edit)),
            Work::Apply { .. } => file.edit(patch, None, |object, edit| self.shares.apply(object, edit)),
            Work::Rename { old, new } => file.edit(patch, None, |object, edit| objects::rename(object, old, new, edit)),
            Work::Notes(all) => file.edit(patch, None, |object, edit| objects::change_notes(object, all, edit)),
            Work::Retarget { target, keeps_old } => {
                file.edit(patch, keeps_old.then_some(target), |_, edit| Ok(edit.retarget(target.clone()).is_dirty()))
            }
            Work::Replace { name, object } => file.replace(patch, name, &CodeObject::parse(object)?),
            Work::Prune(keep) => file.prune(patch, keep),
        };
        match outcome {
            Err(error) if error.cause().is_some_and(|cause| source.passes_over(cause)) => Ok(None),
            outcome => outcome.map_err(|error| error.in_file(&source.name)),
        }
    }

    /// `change` says whether anything in a file was selected. One that fails goes to the observer.
    pub(super) fn each_file(&self, mut change: impl FnMut(usize, &Arc<Source>) -> Result<bool>) -> Result<()> {
        let mut walked = Walked { has_found: false, has_failed: self.files.has_lost_paths };
        for (position, source) in self.files.sources.iter().enumerate() {
            match change(position, source) {
                Ok(is_selected) => walked.has_found |= is_selected,
                Err(error) => {
                    walked.has_failed = true;
                    self.files.observer().fault(error)?;
                }
            }
        }
        self.files.expect_selected(walked)?.expect_whole()
    }
}

impl Files {
    /// As [`patch`](Self::patch) and saving, but each file is written before the next is read, and `done` is told of it.
    ///
    /// So a folder of any size needs little memory, and a file that is to be replaced is read anew under a lock: two
    /// programs that change it at once take turns, and both changes stay.
    pub fn patch_to(&self, patch: &Patch, destination: &Destination, mut done: impl FnMut(&[Changed])) -> Result<()> {
        destination.expect_fit_for(self)?;
        let run = Run::new(self, patch)?;
        // What these have learnt holds only for the file as it was.
        let has_looked = matches!(patch.work, Work::Apply { .. } | Work::Retarget { .. });
        run.each_file(|_, source| {
            let turn = (source.is_on_disk && destination.replaces(source)).then(|| Turn::on_file(&source.path));
            let source = if turn.is_some() && !has_looked { &source.afresh() } else { &**source };
            let Some(rewritten) = run.rewrite(source)? else { return Ok(false) };
            destination.write(self, source, &rewritten)?;
            drop(turn);
            done(&rewritten.changes);
            Ok(true)
        })
    }
}
