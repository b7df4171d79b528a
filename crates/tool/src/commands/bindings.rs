use anyhow::{Result, ensure};

use super::Status;
use crate::bindings::{Bindings, Block, Language};
use crate::input::{Inputs, Object, Settings};
use crate::output::{self, messages};

/// Write each kernel's argument block as a C, Rust or Python struct
///
/// A struct has explicit padding, the hidden arguments, and assertions of its offsets and its size. Targets on which a
/// kernel has the same layout share one struct.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco bindings kernels.hsaco -k gather --lang c > gather.h")]
pub(crate) struct Args {
    /// The language to write
    #[arg(long, value_enum)]
    lang: Language,
    #[command(flatten)]
    inputs: Inputs,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let blocks = |object: &Object| {
            let code = object.code()?;
            let kernels = object.kernels(&code);
            let block = |kernel| Block::of(kernel, code.format()).map_err(|fault| object.fault(fault)).ok();
            let blocks = kernels.iter().filter_map(block);
            Ok((object.target(&code).cloned(), blocks.collect::<Vec<_>>()))
        };
        let mut bindings = Bindings::default();
        self.inputs.open(settings)?.each_object(blocks, |(target, blocks)| {
            blocks.into_iter().for_each(|block| bindings.add(block, target.as_ref()));
            Ok(())
        })?;
        if bindings.is_empty() {
            ensure!(messages::has_failed(), "found no kernels: `hsaco ls` lists what there is");
        } else {
            output::print(bindings.write(self.lang)?.as_bytes())?;
        }
        Ok(Status::Fine)
    }
}
