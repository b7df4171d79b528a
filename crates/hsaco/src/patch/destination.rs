//! Where changed files go, and putting them there.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::rewritten::Rewritten;
use crate::Files;
use crate::error::{Error, Result, ensure, error};
use crate::files::Source;
use crate::save::{self, Stamp, StandIn};

/// Where a changed file goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Destination {
    /// To this file, or to standard output for `-`. For a folder it is a folder, which gets the files in which
    /// something is selected.
    Path(PathBuf),
    /// To this folder, which also gets all other files and links of the input folder, and so can stand in for it. A
    /// file whose change fails is copied as it is.
    StandIn(PathBuf),
    /// Over the input. A file in which nothing changes is left alone.
    InPlace,
    /// Nowhere: the changes are only worked out.
    Nowhere,
}

impl Destination {
    /// Fails before any work is done, if the result would have nowhere to go.
    #[doc(hidden)]
    pub fn expect_fit_for(&self, files: &Files) -> Result<()> {
        Delivery::new(self, files).map(drop)
    }

    pub(super) fn replaces(&self, source: &Source) -> bool {
        let is_same = |path: &Path| path.canonicalize().is_ok_and(|it| source.path.canonicalize().ok() == Some(it));
        match self {
            Self::Path(path) => is_same(&source.in_folder.iter().fold(path.clone(), |folder, file| folder.join(file))),
            Self::InPlace => true,
            Self::StandIn(_) | Self::Nowhere => false,
        }
    }
}

/// Some files on their way to a destination.
pub(super) struct Delivery<'a> {
    destination: &'a Destination,
    files: &'a Files,
    stand_in: Option<StandIn>,
    /// What has been written or deleted, by its path from the folder.
    done: HashSet<PathBuf>,
}

impl<'a> Delivery<'a> {
    pub(super) fn new(destination: &'a Destination, files: &'a Files) -> Result<Self> {
        let mut delivery = Self { destination, files, stand_in: None, done: HashSet::new() };
        match destination {
            Destination::InPlace => {
                let are_on_disk = files.sources.iter().all(|source| source.is_on_disk);
                ensure!(are_on_disk, Invalid, "a pipe cannot be changed in place: use -o");
            }
            Destination::Path(path) | Destination::StandIn(path) if files.are_many() => {
                ensure!(!save::is_stdout(path), Invalid, "a folder cannot be written to standard output");
                let is_one_folder = files.path_count == 1;
                ensure!(is_one_folder, Invalid, "several paths cannot be written to one: change them in place");
            }
            _ => {}
        }
        if let (Destination::StandIn(output), Some(first)) = (destination, files.sources.first()) {
            let no_folder = || error!(Invalid, "{} is no folder, so it has no rest to copy", files.title);
            delivery.stand_in = Some(StandIn::new(first.folder().ok_or_else(no_folder)?, output)?);
        }
        Ok(delivery)
    }

    pub(super) fn deliver(&mut self, source: &Source, rewritten: &Rewritten) -> Result<()> {
        if !rewritten.deleted.is_empty() {
            return self.delete(source, rewritten);
        }
        if let Some((source, copy)) = rewritten.copy.as_deref() {
            self.deliver(source, copy)?;
        }
        let path = match (self.destination, &source.in_folder, &self.stand_in) {
            (Destination::Nowhere, ..) => return Ok(()),
            (Destination::InPlace | Destination::StandIn(_), ..) if rewritten.is_unchanged => return Ok(()),
            (_, Some(relative), Some(stand_in)) => stand_in.make_way(relative)?,
            (Destination::InPlace, None, _) => source.path.clone(),
            (Destination::InPlace, Some(_), _) => in_new_folder(source.path.clone())?,
            (Destination::Path(path) | Destination::StandIn(path), None, _) => path.clone(),
            (Destination::Path(folder) | Destination::StandIn(folder), Some(relative), _) => {
                in_new_folder(folder.join(relative))?
            }
        };
        rewritten.write(self.files, source, &path)?;
        self.done.extend(source.in_folder.clone());
        Ok(())
    }

    fn delete(&mut self, source: &Source, rewritten: &Rewritten) -> Result<()> {
        let in_place = source.folder().filter(|&folder| match self.destination {
            Destination::Path(path) => path.canonicalize().is_ok_and(|it| folder.canonicalize().ok() == Some(it)),
            other => *other == Destination::InPlace,
        });
        let is_as_read = in_place.is_none() || Stamp::at(&source.path) == rewritten.stamp;
        ensure!(is_as_read, Conflict, "cannot delete {}: something has changed it since it was read", source.name);
        for relative in &rewritten.deleted {
            let path = match (in_place, &self.stand_in) {
                (Some(folder), _) => folder.join(relative),
                // An earlier run may have left it there.
                (None, Some(stand_in)) => stand_in.make_way(relative)?,
                (None, None) => continue,
            };
            if path.symlink_metadata().is_ok() {
                let failure = |error| Error::from(error).at(format_args!("cannot delete {}", path.display()));
                fs::remove_file(&path).map_err(|error| failure(error).about_file(&source.name))?;
            }
            self.done.insert(relative.clone());
        }
        Ok(())
    }

    /// Copies the rest, if that is wanted. Returns what the observer has let fail, by its path from the folder.
    pub(super) fn finish(self) -> Result<Vec<PathBuf>> {
        self.stand_in.map_or(Ok(Vec::new()), |stand_in| stand_in.copy_rest(&self.done, self.files.observer()))
    }
}

fn in_new_folder(file: PathBuf) -> Result<PathBuf> {
    save::make_folder(file.parent().unwrap_or(Path::new(""))).map(|()| file)
}
