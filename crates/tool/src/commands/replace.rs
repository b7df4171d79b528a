use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;

use super::Status;
use crate::input::{Settings, expect_one_pipe};
use crate::writing::Editing;

/// Replace a code object in a bundle, library or archive
///
/// Of several selected objects, it replaces the only one for the same target. It is refused if the new object has
/// another target or format, has new `check` errors, lacks a kernel or a variable, or differs in explicit arguments
/// or in the size of a variable.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco replace librocrand.so tuned.hsaco --object 3 -o patched.so")]
pub(crate) struct Args {
    /// A file, `-` or a ROCm URI
    path: PathBuf,
    /// The new code object
    #[arg(value_name = "OBJECT")]
    replacement: PathBuf,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        expect_one_pipe([&self.path, &self.replacement])?;
        let object = hsaco::open(&self.replacement)?;
        self.editing.run(&self.path, settings, Patch::replace(&object)?)
    }
}
