use anyhow::{Result, ensure};
use hsaco::rows::DumpFormat;

use super::Status;
use crate::input::{Inputs, Settings};
use crate::output::{Stdout, messages};

/// Print the metadata of objects, one document each
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco metadata librocrand.so -t gfx1030 > gfx1030.yaml")]
pub(crate) struct Args {
    /// How to print the documents
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    #[command(flatten)]
    inputs: Inputs,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    #[default]
    Yaml,
    Json,
    Msgpack,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let format = match self.format {
            Format::Yaml => DumpFormat::Yaml,
            Format::Json => DumpFormat::Json,
            Format::Msgpack => DumpFormat::Msgpack,
        };
        let (mut stdout, mut count) = (Stdout::new(), 0);
        let print = |dump: Option<Vec<u8>>| {
            let Some(dump) = dump else { return Ok(()) };
            count += 1;
            Ok(if format == DumpFormat::Msgpack { stdout.print_binary(&dump) } else { stdout.print(&dump) }?)
        };
        self.inputs.open(settings)?.walk(|object| object.dump(format), print)?;
        ensure!(count > 0 || messages::has_failed(), "the selected objects have no metadata");
        stdout.finish()?;
        Ok(Status::Fine)
    }
}
