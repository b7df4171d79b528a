use anyhow::Result;

use super::Status;
use crate::corpus::{Corpus, Samples};
use crate::input::Settings;
use crate::output::messages;

/// Make valid code objects from a seed, with no compiler
///
/// No kernel does more than reach an s_endpgm. The target, the metadata, the layout and the traits that --without lists
/// vary. A file is named after its seed, as in sample-000042.hsaco. The same seed and options give the same bytes.
/// DIR/manifest.json has the traits of each file, and the kernels that a parser must find in it.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco sample -o corpus --seed 1 --count 500 -t 'gfx9*' --wrap bare,compressed")]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: Corpus,
    /// Only these processors or target ids [default: all from gfx6 on]
    #[arg(short, long, value_name = "GLOB", value_delimiter = ',')]
    target: Vec<String>,
    #[command(flatten)]
    samples: Samples,
}

impl Args {
    pub(crate) fn run(self, _: &Settings) -> Result<Status> {
        let count = self.samples.sampler(&self.target)?.write(&self.corpus.output, self.corpus.seeds())?;
        messages::remark(format_args!("samples written to {}: {count}", self.corpus.output.display()));
        Ok(Status::Fine)
    }
}
