use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;
use hsaco::target::TargetId;

use super::Status;
use crate::input::{Selection, Settings};
use crate::writing::Writing;

/// Drop the code for other GPUs, and shrink the file
///
/// An object stays if HIP could load it on one of the GPUs: gfx90a keeps both gfx90a:xnack+ and gfx90a:xnack-, and
/// gfx1030 keeps gfx10-3-generic. SPIR-V stays too, and so does any object in doubt. Host code keeps its addresses.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco prune librocsparse.so --keep gfx1030,gfx90a:xnack- -o small.so")]
pub(crate) struct Args {
    /// A file, a folder or `-`
    path: PathBuf,
    /// The GPUs that the file must still serve
    #[arg(long, value_name = "TARGET_ID", value_delimiter = ',', required_unless_present = "compress")]
    keep: Vec<TargetId>,
    /// Compress plain bundles with zstd, in the form that ROCm 6.3 reads
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    writing: Writing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = settings.open([&self.path], &Selection::default())?;
        self.writing.run(&files, Patch::prune(self.keep).compress(self.compress))
    }
}
