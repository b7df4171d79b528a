use std::collections::HashSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hsaco::Files;
use hsaco_sample::Mutant;
use serde_json::{Value, json};

use super::Status;
use crate::corpus::{Corpus, Damages};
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
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        let sources = settings.open(&self.paths, &Selection::default())?.each()?;
        if sources.is_empty() {
            ensure!(messages::has_failed(), "found no GPU code");
            return Ok(Status::Fine);
        }
        let inputs = sources.iter().filter_map(|source| source.path()?.canonicalize().ok()).collect();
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

    fn mutate(&self, sources: &[Files], manifest: &mut Manifest) -> Result<()> {
        if self.each_boundary {
            return sources.iter().try_for_each(|source| {
                hsaco_sample::truncations(&source.bytes()?).try_for_each(|cut| manifest.add(source, None, &cut))
            });
        }
        let mutator = self.damages.mutator();
        for seed in self.corpus.seeds() {
            // An input that has no place for these kinds passes its turn on.
            let mut turns = sources.iter().cycle().skip((seed % sources.len() as u64) as usize).take(sources.len());
            let mutate = |source: &Files| source.bytes().map(|bytes| mutator.mutate(&bytes, seed)).transpose();
            let found = turns.find_map(|source| Some((source, mutate(source)?)));
            let (source, mutant) = found.context("no input has a place for this kind of damage")?;
            manifest.add(source, Some(seed), &mutant?)?;
        }
        Ok(())
    }
}

struct Manifest<'a> {
    corpus: &'a Corpus,
    inputs: HashSet<PathBuf>,
    rows: Vec<Value>,
}

impl Manifest<'_> {
    fn add(&mut self, source: &Files, seed: Option<u64>, mutant: &Mutant) -> Result<()> {
        let extension = source.path().and_then(|path| path.extension()?.to_str()).unwrap_or("bin");
        let name = format!("mutant-{:06}.{extension}", seed.unwrap_or(self.rows.len() as u64));
        let is_input = self.corpus.output.join(&name).canonicalize().is_ok_and(|path| self.inputs.contains(&path));
        ensure!(!is_input, "{name} is one of the inputs: write to another folder");
        self.corpus.write(&name, &mutant.bytes)?;
        self.rows.push(json!({
            "file": name,
            "source": source.name(),
            "seed": seed,
            "kind": mutant.kind.name(),
            "object": mutant.object,
            "description": mutant.description,
        }));
        Ok(())
    }
}
