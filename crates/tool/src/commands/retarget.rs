use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;
use hsaco::target::TargetId;

use super::Status;
use crate::input::Settings;
use crate::writing::Editing;

/// Change the target ID, for a GPU that runs the same code
///
/// This changes e_flags, the metadata and the bundle id, and no instruction. With --add and no selection, it chooses
/// the source target in each bundle, and passes over what already serves the target. In a folder, a file that is named after
/// its GPU gets a copy under the new name.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco retarget librocrand.so --to gfx1031 --add -o patched.so")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// The new target, such as gfx1031 or gfx90a:xnack-
    #[arg(long, value_name = "TARGET_ID")]
    to: TargetId,
    /// Keep the old entry in its bundle, and add the new one
    #[arg(long)]
    add: bool,
    /// Refuse, even with --force, if the new target lacks an instruction of the code (needs LLVM)
    #[arg(long)]
    code: bool,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let patch = if self.add { Patch::add_target(self.to) } else { Patch::retarget(self.to) };
        self.editing.run(&self.path, settings, patch.code(self.code))
    }
}
