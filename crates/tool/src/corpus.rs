//! The options that say which files to generate.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use hsaco_sample::{Damage, Linkage, Mutator, Sampler, Trait, Wrapping};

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
    pub(crate) fn seeds(&self) -> impl Iterator<Item = u64> + Clone {
        (0..self.count).map(|number| self.seed.wrapping_add(number))
    }
}

/// Which samples are made.
#[derive(Debug, clap::Args)]
pub(crate) struct Samples {
    /// Only these code object versions
    #[arg(long, value_name = "N", value_delimiter = ',', default_value = "2,3,4,5,6")]
    code_object_version: Vec<u8>,
    /// How many kernels an object has: a number, or a range such as 1-8 [default: 0-24, and rarely hundreds]
    #[arg(long, value_name = "N", value_parser = parse_range)]
    kernels: Option<RangeInclusive<u32>>,
    /// Only linked objects, which a loader takes
    #[arg(long, conflicts_with = "relocatable")]
    linked: bool,
    /// Only relocatable objects
    #[arg(long)]
    relocatable: bool,
    /// What lies around the objects [default: bare for `sample`]
    #[arg(long, value_enum, value_name = "KIND", value_delimiter = ',')]
    wrap: Vec<Wrap>,
    /// Leave out these traits, for a parser that does not claim them
    #[arg(long, value_name = "TRAIT", value_delimiter = ',', value_parser = trait_parser(Trait::ALL))]
    without: Vec<Trait>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Wrap {
    /// Nothing
    Bare,
    /// A plain bundle, for up to three processors
    Bundle,
    /// A compressed bundle
    Compressed,
    /// A host library with such bundles
    Library,
}

impl Samples {
    pub(crate) fn sampler(&self, targets: &[String]) -> Result<Sampler> {
        self.sampler_wrapped(targets, &[Wrapping::Bare])
    }

    /// `default` holds without `--wrap`.
    pub(crate) fn sampler_wrapped(&self, targets: &[String], default: &[Wrapping]) -> Result<Sampler> {
        let wrappings = self.wrap.iter().map(|wrap| match wrap {
            Wrap::Bare => Wrapping::Bare,
            Wrap::Bundle => Wrapping::Bundle,
            Wrap::Compressed => Wrapping::Compressed,
            Wrap::Library => Wrapping::Library,
        });
        let wrappings = if self.wrap.is_empty() { default.to_vec() } else { wrappings.collect() };
        let sampler = Sampler::new().versions(self.code_object_version.clone()).wrappings(wrappings);
        let mut sampler = sampler.without(self.without.clone()).targets_matching(targets)?;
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

pub(crate) fn trait_parser(traits: &'static [Trait]) -> impl TypedValueParser<Value = Trait> {
    let names = traits.iter().map(|it| PossibleValue::new(it.name()).help(it.description()));
    let find = |name: String| traits.iter().copied().find(|it| it.name() == name).ok_or("no such trait");
    PossibleValuesParser::new(names).try_map(find)
}

fn parse_range(text: &str) -> Result<RangeInclusive<u32>> {
    let (least, most) = text.split_once('-').unwrap_or((text, text));
    let range = least.parse().and_then(|least| Ok(least..=most.parse()?)).ok().filter(|range| !range.is_empty());
    range.context("expected a number, or a range such as 1-8")
}

/// Which damage is done.
#[derive(Debug, clap::Args)]
pub(crate) struct Damages {
    /// Only these kinds of damage. The default is all but missing-tables and moved-sections
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    kind: Vec<Damage>,
}

impl Damages {
    pub(crate) fn mutator(&self) -> Mutator {
        if self.kind.is_empty() { Mutator::new() } else { Mutator::new().kinds(self.kind.clone()) }
    }
}

fn kind_parser() -> impl TypedValueParser<Value = Damage> {
    let names = Damage::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.description()));
    let find = |name: String| Damage::ALL.iter().copied().find(|kind| kind.name() == name).ok_or("no such kind");
    PossibleValuesParser::new(names).try_map(find)
}
