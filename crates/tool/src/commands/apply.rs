use std::path::PathBuf;

use anyhow::Result;
use hsaco::Patch;

use super::Status;
use crate::input::{Settings, expect_one_pipe};
use crate::writing::Editing;

/// Take back an edited dump of the metadata
///
/// DOCUMENT is what `hsaco metadata` prints in any format, or what `llvm-readelf --notes` prints. Only what differs
/// is changed, and the descriptors follow. Several documents go to as many objects, in order.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco apply kernels.hsaco edited.yaml -o patched.hsaco")]
pub(crate) struct Args {
    /// A file, a folder, `-` or a ROCm URI
    path: PathBuf,
    /// YAML, JSON or MessagePack; `-` is standard input
    document: PathBuf,
    /// Allow a key or a choice that is not known
    #[arg(long)]
    create: bool,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        expect_one_pipe([&self.path, &self.document])?;
        let patch = Patch::apply(&hsaco::open(&self.document)?)?;
        self.editing.run(&self.path, settings, patch.create(self.create))
    }
}
