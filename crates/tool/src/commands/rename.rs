use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;

use super::Status;
use crate::input::Settings;
use crate::writing::Editing;

/// Rename a kernel in the metadata and the symbol tables
///
/// In a host binary this is refused, since the host code registers the kernel under its old name.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco rename kernels.hsaco gather gather_v2 -o renamed.hsaco")]
#[command(mut_arg("kernel", |arg| arg.hide(true)))]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// The kernel's name, mangled or demangled
    old: String,
    /// Its new name, as the symbol table will have it
    new: String,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        self.editing.run(&self.path, settings, Patch::rename(&self.old, &self.new))
    }
}
