use anyhow::Result;
use clap::CommandFactory;

use super::Status;
use crate::input::Settings;
use crate::{Cli, output};

/// Print the completion script for a shell
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco completions bash > hsaco.bash")]
pub(crate) struct Args {
    /// The shell
    shell: clap_complete::Shell,
}

impl Args {
    pub(crate) fn run(self, _: &Settings) -> Result<Status> {
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "hsaco", &mut script);
        output::print(&script)?;
        Ok(Status::Fine)
    }
}
