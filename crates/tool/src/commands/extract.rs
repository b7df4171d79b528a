use std::path::PathBuf;

use anyhow::Result;

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{Format, Rows};

/// Copy code objects out into files of their own
///
/// A file is named after its input, its member, its number and its target, as in
/// librocrand.so.3.gfx90a_xnack-.hsaco. A second one of that name gets ~2. Files of an earlier run are replaced.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco extract librocrand.so -t gfx90a -o objects")]
pub(crate) struct Args {
    /// The folder to write to, which is made if need be, or `-` for one object on standard output
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// How to print the list of written files
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

const TABLE: &[(&str, u8)] = &[("file", 2), ("object", 0), ("target", 1), ("path", 0)];

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        // Standard output takes the object itself, and a table without rows adds nothing to it.
        let format = if hsaco::save::is_stdout(&self.output) { Format::Table } else { self.format };
        let files = self.inputs.open(settings)?;
        let rows = Rows::of_schema(format, &hsaco::schemas::EXTRACTED, TABLE);
        let mut printer = rows.printer();
        let work = files.extract(&self.output, |row| Ok(printer.print(&rows.of(&row))?));
        printer.finish(work).map(|()| Status::Fine)
    }
}
