use anyhow::{Result, ensure};

use super::Status;
use crate::input::{Inputs, Object, Settings};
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
pub(super) enum Format {
    #[default]
    Yaml,
    Json,
    Msgpack,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let (mut stdout, mut count) = (Stdout::new(), 0);
        self.inputs.open(settings)?.each_object(
            |object| dump(object, self.format),
            |dump| {
                let Some(dump) = dump else { return Ok(()) };
                count += 1;
                if self.format == Format::Msgpack { stdout.print_binary(&dump) } else { Ok(stdout.print(&dump)?) }
            },
        )?;
        ensure!(count > 0 || messages::has_failed(), "the selected objects have no metadata");
        stdout.finish()?;
        Ok(Status::Fine)
    }
}

/// `None` if the object has no metadata.
pub(super) fn dump(object: &Object, format: Format) -> Result<Option<Vec<u8>>> {
    let (code, mut out) = (object.code()?, Vec::new());
    code.faults().iter().for_each(|fault| object.fault(fault.clone()));
    let Some(document) = code.metadata()? else { return Ok(None) };
    match format {
        Format::Yaml => document.write_yaml(&mut out),
        Format::Json => document.write_json(&mut out),
        Format::Msgpack => document.to_msgpack().map(|bytes| out = bytes.into_owned()),
    }
    .map_err(|error| anyhow::Error::new(error).context("metadata"))?;
    Ok(Some(out))
}
