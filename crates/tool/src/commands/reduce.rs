use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use hsaco_sample::Program;

use super::Status;
use crate::input::{Settings, parse_seconds, parse_size};
use crate::output::messages;
use crate::signals::Interruption;

/// Shrink a file while a command still fails on it
///
/// Containers go first, then objects, kernels, code, sections, notes, arguments and keys, and then runs of bytes. A step
/// is kept if COMMAND ends as it did on the whole file: with the same exit status, signal or limit, and at the same place
/// if it reports one. The result shows the crash, and is not meant to run on a GPU. Ctrl-C keeps the smallest file so far.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco reduce big.hsaco -o small.hsaco --match 'out of range' -- ./loader {}")]
pub(crate) struct Args {
    /// A file, `-` or a ROCm URI
    path: PathBuf,
    /// Write the result here, or to standard output for `-`
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Keep a step only if COMMAND also prints this, so that one crash does not turn into another
    #[arg(long = "match", value_name = "TEXT")]
    text: Option<String>,
    /// End COMMAND after so many seconds
    #[arg(long, value_name = "SECONDS", default_value = "60", value_parser = parse_seconds)]
    timeout: Duration,
    /// End COMMAND when it holds more memory than this, such as 2G
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    memory: Option<u64>,
    /// The program and its arguments. `{}` stands for the file
    #[arg(last = true, required = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

impl Args {
    pub(crate) fn run(self, _: &Settings) -> Result<Status> {
        let source = hsaco::open(&self.path)?;
        let output = source.output(&self.output)?;
        let program = Program::new(self.command).timeout(self.timeout).memory(self.memory.unwrap_or(0));
        let program = program.matching(self.text.filter(|text| !text.is_empty()));

        let interruption = Interruption::catch();
        let small = program.reduce(&source, || !interruption.has_come()).inspect_err(|_| interruption.obey())?;
        output.write(small.bytes.clone())?;
        messages::remark(format_args!("{}: the command ends with {}", source.name(), small.ending.unwrap_or_default()));
        messages::remark(format_args!(
            "{} → {} bytes, in {} runs",
            source.bytes()?.len(),
            small.bytes.len(),
            small.runs
        ));
        messages::remark(format_args!("It is no smaller because {}", small.reason));
        interruption.obey();
        Ok(Status::Fine)
    }
}
