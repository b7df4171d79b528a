use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{self, messages};
use crate::report::{Part, Report};
use crate::writing::write_file;

/// Write one HTML page with charts and a searchable table of kernels
///
/// The page shows the size of each target, histograms of registers and occupancy, and the worst spills. It holds
/// everything that it needs, and never uses the network.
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
    inputs: Inputs,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let paths = &self.inputs.paths;
        if let Ok(output) = self.output.canonicalize() {
            let is_input = paths.iter().any(|path| path.canonicalize().is_ok_and(|path| path == output));
            ensure!(!is_input, "{} is an input: give -o another name for the page", self.output.display());
        }
        let mut report = Report::default();
        self.inputs.open(settings)?.each_object(Part::of, |part| {
            report.add(part);
            Ok(())
        })?;
        ensure!(!report.is_empty(), messages::Reported);
        let paths = || paths.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>().join(", ");
        let page = report.into_html(&self.title.unwrap_or_else(paths), !messages::has_failed())?;
        match self.output.to_str() {
            Some("-") => output::print(page.as_bytes())?,
            _ => write_file(&self.output, &page.as_bytes().into(), None, |_| Ok(()))?,
        }
        Ok(Status::Fine)
    }
}
