use std::path::PathBuf;

use anyhow::{Result, ensure};
use hsaco_sample::{Mutator, Preserver, Trait};

use super::Status;
use crate::corpus::{Corpus, Damages, trait_parser};
use crate::input::{Selection, Settings};
use crate::output::messages;

/// Make damaged copies of files, to test what reads them
///
/// Each mutant is damaged in one place, and the sizes and hashes around that place are made right, so that the damage
/// reaches the inner parser. The inputs take turns. DIR/manifest.json says what was done to each file.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco mutate kernels.hsaco -o mutants --count 1000 --kind lengths,truncation")]
pub(crate) struct Args {
    /// Files, folders, `-` or ROCm URIs
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    corpus: Corpus,
    #[command(flatten)]
    damages: Damages,
    /// Cut each input at every boundary of its headers, tables and sections, instead of choosing at random
    #[arg(long, conflicts_with_all = ["kind", "seed", "count"])]
    each_boundary: bool,
    /// Do no damage: write other bytes with the same meaning
    #[arg(long, conflicts_with_all = ["kind", "each_boundary"])]
    preserve: bool,
    /// With --preserve, leave out these traits
    #[arg(long, value_name = "TRAIT", value_delimiter = ',', requires = "preserve")]
    #[arg(value_parser = trait_parser(Trait::PRESERVING))]
    without: Vec<Trait>,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let sources = settings.open(&self.paths, &Selection::default())?.each()?;
        if sources.is_empty() {
            ensure!(messages::has_failed(), "found no GPU code");
            return Ok(Status::Fine);
        }
        let folder = &self.corpus.output;
        let count = if self.each_boundary {
            Mutator::write_truncations(folder, &sources)?
        } else if self.preserve {
            Preserver::new().without(self.without).write(folder, &sources, self.corpus.seeds())?
        } else {
            self.damages.mutator().write(folder, &sources, self.corpus.seeds())?
        };
        messages::remark(format_args!("mutants written to {}: {count}", folder.display()));
        Ok(Status::Fine)
    }
}
