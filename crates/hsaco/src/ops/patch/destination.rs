//! Where changed files go.

use std::path::{Path, PathBuf};

use crate::Files;
use crate::support::error::{Result, ensure, error};
use crate::support::save::{self, Route};

/// Where a changed file goes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Destination {
    /// To this file, or to standard output for `-`. For a folder it is a folder, which gets the files in which
    /// something is selected. No input changes, unless this is the very path that was opened.
    Path(PathBuf),
    /// To this folder, which also gets all other files and links of the input folder, and so can stand in for it. A
    /// file whose change fails is copied as it is.
    StandIn(PathBuf),
    /// Over the input. A file in which nothing changes is left alone, and so is all that lies outside a folder.
    InPlace,
    /// Nowhere: the changes are only worked out.
    Nowhere,
}

/// What a [`Destination`] comes to for some files.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Placement {
    Nowhere,
    InPlace,
    File(PathBuf),
    Folder(PathBuf),
    DropIn(PathBuf),
}

impl Destination {
    /// Fails at once if no change to these files could go here.
    pub fn expect_fit_for(&self, files: &Files) -> Result<()> {
        self.placement(files).map(drop)
    }

    pub(super) fn placement(&self, files: &Files) -> Result<Placement> {
        let input = files.sources().first().and_then(|source| source.origin()).map(|origin| origin.named);
        match self {
            Self::Nowhere => Ok(Placement::Nowhere),
            Self::InPlace => {
                let are_on_disk = files.sources().iter().all(|source| source.is_on_disk);
                ensure!(are_on_disk, Invalid, "a pipe cannot be changed in place: name an output");
                Ok(Placement::InPlace)
            }
            Self::Path(output) => {
                expect_one_input(files, output)?;
                Ok(match input {
                    Some(input) if !save::is_stdout(output) && save::names_again(output, &input)? => Placement::InPlace,
                    _ if files.are_many() => Placement::Folder(output.clone()),
                    _ => Placement::File(output.clone()),
                })
            }
            Self::StandIn(output) => {
                expect_one_input(files, output)?;
                if files.sources().is_empty() {
                    return Ok(Placement::Nowhere);
                }
                let no_folder = || error!(Invalid, "{} is no folder, so it has no rest to copy", files.name());
                let input = Route::of(&input.filter(|_| files.are_many()).ok_or_else(no_folder)?)?.end;
                let copy = Route::of(output)?.end;
                let are_apart = !input.starts_with(&copy) && !copy.starts_with(&input);
                ensure!(
                    are_apart,
                    Invalid,
                    "a drop-in copy must lie apart from its folder, and neither within the other"
                );
                Ok(Placement::DropIn(output.clone()))
            }
        }
    }
}

fn expect_one_input(files: &Files, output: &Path) -> Result<()> {
    if files.are_many() {
        ensure!(!save::is_stdout(output), Invalid, "a folder cannot be written to standard output");
        ensure!(files.path_count() == 1, Invalid, "several paths cannot be written to one: change them in place");
    }
    Ok(())
}
