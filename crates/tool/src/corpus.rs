//! Folders of generated files.

use std::path::PathBuf;

use anyhow::Result;

use crate::input::parse_number;

/// Where generated files go, and which seeds they are made from.
#[derive(Debug, clap::Args)]
pub(crate) struct Corpus {
    /// The folder to write to, which is made if need be
    #[arg(short, long, value_name = "DIR")]
    pub(crate) output: PathBuf,
    /// The seed of the first file. Each later file has the next one
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = parse_number)]
    seed: u64,
    /// How many files to write
    #[arg(long, value_name = "N", default_value_t = 100, value_parser = parse_number)]
    count: u64,
}

impl Corpus {
    pub(crate) fn seeds(&self) -> impl Iterator<Item = u64> {
        (0..self.count).map(|number| self.seed.wrapping_add(number))
    }

    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        Ok(hsaco::save::write_in(&self.output, name, bytes)?)
    }
}
