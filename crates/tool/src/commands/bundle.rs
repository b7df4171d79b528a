use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::input::{Inputs, Settings};

/// Put code objects for several targets into one bundle
///
/// It is laid out as clang does it for HIP. The objects may come out of other bundles or libraries. Each gets
/// its own target ID.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco bundle gfx90a.hsaco gfx1030.hsaco --compress -o kernels.co")]
pub(crate) struct Args {
    /// Write the bundle here, or to standard output for `-`
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Compress it with zstd, in the one form that ROCm reads from 6.2 on
    #[arg(long)]
    compress: bool,
    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        self.inputs.open(settings)?.bundle(self.compress)?.save(self.output)?;
        Ok(Status::Fine)
    }
}
