use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use hsaco_sample::{Damage, Mutant, Mutator};
use serde_json::{Value, json};

use super::Status;
use crate::input::{Input, Selection, Settings, Source};
use crate::output::messages;
use crate::writing::Corpus;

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
    /// Only these kinds of damage
    #[arg(long, value_name = "KIND", value_delimiter = ',', value_parser = kind_parser())]
    kind: Vec<Damage>,
    /// Cut each input at every boundary of its headers, tables and sections, instead of choosing at random
    #[arg(long, conflicts_with_all = ["kind", "seed", "count"])]
    each_boundary: bool,
}

fn kind_parser() -> impl TypedValueParser<Value = Damage> {
    let names = Damage::ALL.iter().map(|kind| PossibleValue::new(kind.name()).help(kind.description()));
    let find = |name: String| Damage::ALL.iter().copied().find(|kind| kind.name() == name).ok_or("no such kind");
    PossibleValuesParser::new(names).try_map(find)
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let mut sources = Input::open(&self.paths, &Selection::default(), settings)?.sources;
        sources.retain(|source| holds_code(source, settings).inspect_err(messages::report).unwrap_or(false));
        if sources.is_empty() {
            ensure!(messages::has_failed(), "found no GPU code");
            return Ok(Status::Fine);
        }
        let inputs = sources.iter().filter_map(|source| source.path.canonicalize().ok()).collect();
        let mut manifest = Manifest { corpus: &self.corpus, inputs, rows: Vec::new() };
        let work = self.mutate(&sources, &mut manifest);
        // The files that were written are accounted for even if a later one fails.
        if work.is_ok() || !manifest.rows.is_empty() {
            self.corpus.write("manifest.json", format!("{:#}\n", json!(manifest.rows)).as_bytes())?;
            messages::remark(format_args!(
                "mutants written to {}: {}",
                self.corpus.output.display(),
                manifest.rows.len()
            ));
        }
        work.map(|()| Status::Fine)
    }

    fn mutate(&self, sources: &[Source], manifest: &mut Manifest) -> Result<()> {
        if self.each_boundary {
            return sources.iter().try_for_each(|source| {
                let bytes = source.read()?;
                hsaco_sample::truncations(source.part(&bytes)?).try_for_each(|cut| manifest.add(source, None, &cut))
            });
        }
        let mutator = if self.kind.is_empty() { Mutator::new() } else { Mutator::new().kinds(self.kind.clone()) };
        for seed in self.corpus.seeds() {
            // An input that has no place for these kinds passes its turn on.
            let mut turns = sources.iter().cycle().skip((seed % sources.len() as u64) as usize).take(sources.len());
            let mutate = |source: &Source| Ok(mutator.mutate(source.part(&source.read()?)?, seed));
            let found = turns.find_map(|source| Some((source, Result::transpose(mutate(source))?)));
            let (source, mutant): (_, Result<_>) = found.context("no input has a place for this kind of damage")?;
            manifest.add(source, Some(seed), &mutant?)?;
        }
        Ok(())
    }
}

/// A damaged file counts. One without GPU code is an error, unless it only lies in a folder.
fn holds_code(source: &Source, settings: &Settings) -> Result<bool> {
    let bytes = source.read()?;
    let first = hsaco_container::scan(source.part(&bytes)?, settings.options()).next();
    match first.and_then(Result::err) {
        Some(error) if source.passes_over(&error) => Ok(false),
        Some(error) if error.is_no_gpu_code() => Err(error).context(source.name.clone()),
        _ => Ok(true),
    }
}

struct Manifest<'a> {
    corpus: &'a Corpus,
    inputs: HashSet<PathBuf>,
    rows: Vec<Value>,
}

impl Manifest<'_> {
    fn add(&mut self, source: &Source, seed: Option<u64>, mutant: &Mutant) -> Result<()> {
        let extension = source.path.extension().and_then(|extension| extension.to_str()).unwrap_or("bin");
        let name = format!("mutant-{:06}.{extension}", seed.unwrap_or(self.rows.len() as u64));
        let is_input = self.corpus.output.join(&name).canonicalize().is_ok_and(|path| self.inputs.contains(&path));
        ensure!(!is_input, "{name} is one of the inputs: write to another folder");
        self.corpus.write(&name, &mutant.bytes)?;
        self.rows.push(json!({
            "file": name,
            "source": source.name,
            "seed": seed,
            "kind": mutant.kind.name(),
            "object": mutant.object,
            "description": mutant.description,
        }));
        Ok(())
    }
}
