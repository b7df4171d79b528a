//! Folders of generated files.

use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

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

    /// Writes a file in place of any of that name. A symbolic link is replaced, not followed out of the folder.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<()> {
        let create = |path: &Path| File::create_new(path);
        let write = || {
            fs::create_dir_all(&self.output)?;
            let mut file = tempfile::Builder::new().prefix(".hsaco-").make_in(&self.output, create)?;
            file.write_all(bytes)?;
            file.persist(self.output.join(name)).map(drop).map_err(|error| error.error)
        };
        write().with_context(|| format!("cannot write {}", self.output.join(name).display()))
    }
}
