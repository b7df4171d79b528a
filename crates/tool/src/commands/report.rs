use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::input::{Inputs, Launch, Profile, Settings};
use crate::output;

/// Write an HTML page with charts and a table of kernels
///
/// The page shows where the bytes go, the worst spills, and histograms of registers and occupancy. It holds everything
/// that it needs, and never uses the network. Its address holds the view, so that a link restores it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco report librocrand.so -o rocrand.html")]
pub(crate) struct Args {
    /// The page to write, or `-` for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// The page's heading [default: the paths]
    #[arg(long, value_name = "TEXT")]
    title: Option<String>,
    #[command(flatten)]
    code: crate::input::Code,
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    launch: Launch,
    #[command(flatten)]
    profile: Profile,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let files = self.launch.of(self.inputs.open(settings)?);
        let files = self.code.apply(self.profile.apply(files, settings)?)?;
        let place = files.output(&self.output)?.for_text()?;
        let page = files.report(self.title.as_deref().unwrap_or(files.name()))?;
        if hsaco::save::is_stdout(&self.output) {
            output::print(page.as_bytes())?;
        } else {
            place.write(page)?;
        }
        Ok(Status::Fine)
    }
}
