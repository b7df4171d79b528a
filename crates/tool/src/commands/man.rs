use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::CommandFactory;

use super::Status;
use crate::Cli;
use crate::input::Settings;

/// Write a man page for each command
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco man -o man/man1")]
pub(crate) struct Args {
    /// The folder to write them to
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
}

impl Args {
    pub(crate) fn run(self, _: &Settings) -> Result<Status> {
        ensure!(
            !hsaco::save::is_stdout(&self.output),
            "this writes a folder of files, which cannot go to standard output"
        );
        std::fs::create_dir_all(&self.output)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.output))
            .with_context(|| format!("cannot write to {}", self.output.display()))?;
        Ok(Status::Fine)
    }
}
