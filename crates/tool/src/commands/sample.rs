use std::ops::RangeInclusive;

use anyhow::{Context, Result};
use hsaco_sample::{Linkage, Sampler, Wrapping};

use super::Status;
use crate::corpus::Corpus;
use crate::input::Settings;
use crate::output::messages;

/// Make valid code objects from a seed, with no compiler
///
/// Each kernel is an s_endpgm, and all that describes it varies. A file is named after its seed, as in
/// sample-000042.hsaco. The same seed and options give the same bytes.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco sample -o corpus --seed 1 --count 500 -t 'gfx9*' --wrap bare,compressed")]
pub(crate) struct Args {
    #[command(flatten)]
    corpus: Corpus,
    /// Only these processors or target ids [default: all from gfx6 on]
    #[arg(short, long, value_name = "GLOB", value_delimiter = ',')]
    target: Vec<String>,
    /// Only these code object versions
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "2,3,4,5,6")]
    code_object_version: Vec<u8>,
    /// How many kernels an object has: a number, or a range such as 1-8 [default: 0-24]
    #[arg(long, value_name = "N", value_parser = parse_range)]
    kernels: Option<RangeInclusive<u32>>,
    /// Only linked objects, which a loader takes
    #[arg(long, conflicts_with = "relocatable")]
    linked: bool,
    /// Only relocatable objects
    #[arg(long)]
    relocatable: bool,
    /// What lies around the objects
    #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',', default_value = "bare")]
    wrap: Vec<Wrap>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Wrap {
    /// Nothing
    Bare,
    /// A plain bundle, for up to three processors
    Bundle,
    /// A compressed bundle
    Compressed,
}

impl Args {
    pub(crate) fn run(self, _: &Settings) -> Result<Status> {
        let (sampler, mut count) = (self.sampler()?, 0);
        for seed in self.corpus.seeds() {
            let sample = sampler.sample(seed)?;
            let extension = match (sample.wrapping, sample.linkage) {
                (Wrapping::Bare, Linkage::Linked) => "hsaco",
                (Wrapping::Bare, Linkage::Relocatable) => "o",
                _ => "co",
            };
            self.corpus.write(&format!("sample-{seed:06}.{extension}"), &sample.bytes)?;
            count += 1;
        }
        messages::remark(format_args!("samples written to {}: {count}", self.corpus.output.display()));
        Ok(Status::Fine)
    }

    fn sampler(&self) -> Result<Sampler> {
        let wrappings = self.wrap.iter().map(|wrap| match wrap {
            Wrap::Bare => Wrapping::Bare,
            Wrap::Bundle => Wrapping::Bundle,
            Wrap::Compressed => Wrapping::Compressed,
        });
        let sampler = Sampler::new().versions(self.code_object_version.clone()).wrappings(wrappings);
        let mut sampler = sampler.targets_matching(&self.target)?;
        if let Some(kernels) = &self.kernels {
            sampler = sampler.kernels(kernels.clone());
        }
        Ok(match (self.linked, self.relocatable) {
            (true, _) => sampler.linkage(Linkage::Linked),
            (_, true) => sampler.linkage(Linkage::Relocatable),
            _ => sampler,
        })
    }
}

fn parse_range(text: &str) -> Result<RangeInclusive<u32>> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let range = least.parse().and_then(|least| Ok(least..=most.parse()?)).ok().filter(|range| !range.is_empty());
    range.context("expected a number, or a range such as 1-8")
}
