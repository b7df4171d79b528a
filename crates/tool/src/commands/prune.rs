use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;
use hsaco::check::Release;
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
    #[arg(long, value_name = "TARGET_ID", value_delimiter = ',')]
    keep: Vec<TargetId>,
    /// Compress all bundles with zstd, in the one form that ROCm reads from 6.2 on
    #[arg(long)]
    compress: bool,
    /// Give each bundle a form that this release of ROCm reads, which before 6.2 is the plain one
    #[arg(long, value_name = "VERSION")]
    rocm: Option<Release>,
    /// Drop the debug sections of the GPU code. Its symbols stay
    #[arg(long)]
    strip_debug: bool,
    /// Drop whole files that hold nothing but code for other GPUs, and the links to them
    #[arg(long)]
    delete: bool,
    #[command(flatten)]
    writing: Writing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = settings.open([&self.path], &Selection::default())?;
        let patch = Patch::prune(self.keep).compress(self.compress).rocm(self.rocm).strip_debug(self.strip_debug);
        self.writing.run(&files, patch.delete(self.delete))
    }
}
