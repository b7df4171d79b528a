//! The files that a program is tried on.

use std::borrow::Cow;
use std::sync::Arc;

use hsaco::Files;
use hsaco::rows::{Query, Row};

use crate::mutate::passes_check;
use crate::program::extension_of;
use crate::rng::Rng;
use crate::{Mutant, Mutator, Preserver, Sample, Sampler, Trait};

/// One file in so many of those made from an input keeps its meaning.
const PRESERVED_ONE_IN: u64 = 8;
/// One mutant of a sample in so many is damaged a second time.
const TWICE_ONE_IN: u32 = 8;

/// A file of the user's.
#[derive(Clone)]
pub(super) struct Input {
    name: String,
    pub(super) extension: String,
    bytes: hsaco::Bytes,
}

impl Input {
    /// Each file, or each selected object if there is a selection.
    pub(super) fn all(files: &Files) -> hsaco::Result<Vec<Self>> {
        if *files.selection() == hsaco::Selection::new() {
            let whole = |file: &Files| {
                Ok(Self { name: file.name().into(), extension: extension_of(file.path()), bytes: file.bytes()? })
            };
            return files.each()?.iter().map(whole).collect();
        }
        let mut inputs = Vec::new();
        let copy = |object: &hsaco::Object| {
            let name = format!("{}, object {}", object.file_and_member(), object.number());
            Ok(Self { name, extension: "hsaco".into(), bytes: Files::from_bytes(object.bytes().to_vec()).bytes()? })
        };
        files.walk(copy, |input| {
            inputs.push(input);
            Ok(())
        })?;
        Ok(inputs)
    }

    fn case(&self, seed: Option<u64>) -> Case<'_> {
        Case { bytes: Cow::Borrowed(&self.bytes), seed, input: Some(self), ..Case::new(&self.extension) }
    }
}

#[derive(Clone)]
pub(super) struct Case<'a> {
    pub(super) bytes: Cow<'a, [u8]>,
    pub(super) extension: &'a str,
    pub(super) seed: Option<u64>,
    /// What it is made from, unless that is a sample.
    pub(super) input: Option<&'a Input>,
    /// Those of a sample, or what was rewritten in an input.
    pub(super) traits: Vec<Trait>,
    /// A row for each kernel, if the file is valid and the program's answers are compared.
    pub(super) truth: Option<Arc<[Row]>>,
    damage: Vec<String>,
}

impl<'a> Case<'a> {
    fn new(extension: &'a str) -> Self {
        Self {
            bytes: Cow::default(),
            extension,
            seed: None,
            input: None,
            traits: Vec::new(),
            truth: None,
            damage: Vec::new(),
        }
    }

    pub(super) fn is_mutant(&self) -> bool {
        !self.damage.is_empty()
    }

    pub(super) fn source(&self) -> Option<&'a str> {
        self.input.map(|input| input.name.as_str())
    }

    pub(super) fn description(&self) -> String {
        match self.input {
            _ if self.is_mutant() => self.damage.join("; then "),
            Some(_) if self.traits.is_empty() => "nothing: it is the file as it was given".into(),
            Some(_) => "nothing: it has the meaning of the given file".into(),
            None => "nothing: it is a valid sample".into(),
        }
    }

    /// It stays whole if there is no mutant.
    fn damaged(mut self, mutant: Option<Mutant>) -> Self {
        if let Some(mutant) = mutant {
            let object = mutant.object.map(|number| format!("object {number}: ")).unwrap_or_default();
            self.damage.push(format!("{object}{}", mutant.description));
            self.bytes = mutant.bytes.into();
            self.truth = None;
        }
        self
    }
}

/// Makes the files of a search.
#[derive(Clone, Copy)]
pub(super) struct Cases<'a> {
    pub(super) inputs: &'a [Input],
    pub(super) sampler: &'a Sampler,
    pub(super) preserver: &'a Preserver,
    pub(super) mutator: &'a Mutator,
    pub(super) compares: bool,
}

impl<'a> Cases<'a> {
    pub(super) fn sample(&self, seed: u64) -> hsaco::Result<Case<'a>> {
        Ok(self.of_sample(draw(self.sampler, seed)?, seed))
    }

    /// The more samples have failed before it, the more traits are off. So a common bug does not hide all others.
    pub(super) fn sample_after(&self, failures: u32, seed: u64) -> hsaco::Result<Case<'a>> {
        let rng = &mut Rng::Seeded(!seed);
        let off = Trait::ALL.iter().copied().filter(|_| rng.within(1..=failures + 2) > 2);
        Ok(self.of_sample(draw(&self.sampler.clone().without(off), seed)?, seed))
    }

    pub(super) fn of_sample(&self, sample: Sample, seed: u64) -> Case<'a> {
        let empty = Case::new(sample.extension());
        let truth = self.compares.then(|| sample.kernels.into());
        Case { bytes: sample.bytes.into(), seed: Some(seed), traits: sample.traits, truth, ..empty }
    }

    pub(super) fn mutant_of(&self, sample: &Case<'a>, seed: u64) -> Case<'a> {
        // Not the sampler's own rng, or the damage would follow from its choices.
        let rng = &mut Rng::Seeded(!seed);
        let mut case = Case { seed: Some(seed), ..sample.clone() };
        for _ in 0..=u32::from(rng.one_in(TWICE_ONE_IN)) {
            let mutant = self.mutator.at_random(&case.bytes, rng.up_to(u64::MAX));
            case = case.damaged(mutant);
        }
        // The seed of a valid sample must make that sample.
        if case.is_mutant() { case } else { sample.clone() }
    }

    pub(super) fn given(&self, input: &'a Input) -> Case<'a> {
        self.with_truth(input.case(None))
    }

    /// The inputs take turns, and each goes through the series of its mutants.
    pub(super) fn of_inputs(&self, turn: u64, seed: u64) -> Case<'a> {
        let count = self.inputs.len() as u64;
        let input = &self.inputs[(turn % count) as usize];
        let turn = turn / count;
        if turn % PRESERVED_ONE_IN == PRESERVED_ONE_IN - 1 {
            if let Some(variant) = self.variant(self.preserver, input, seed) {
                return variant;
            }
            let mutant = self.mutator.at_random(&input.bytes, seed);
            return input.case(Some(seed)).damaged(mutant);
        }
        let mutant = self.mutator.in_turn(&input.bytes, turn - turn / PRESERVED_ONE_IN);
        input.case(Some(seed)).damaged(mutant)
    }

    pub(super) fn variant(&self, preserver: &Preserver, input: &'a Input, seed: u64) -> Option<Case<'a>> {
        let variant = preserver.rewrite(&input.bytes, seed)?;
        Some(self.with_truth(Case { bytes: variant.bytes.into(), traits: variant.traits, ..input.case(Some(seed)) }))
    }

    /// No generator knows a given file, so there our reader says what is true, if `check` finds no error.
    pub(super) fn with_truth(&self, case: Case<'a>) -> Case<'a> {
        if !self.compares || !passes_check(&case.bytes) {
            return Case { truth: None, ..case };
        }
        let rows = Files::from_bytes(case.bytes.to_vec()).kernels(&Query::new()).ok();
        let without_path = |row: Row| row.into_iter().filter(|(field, _)| *field != "file").collect::<Row>();
        Case { truth: rows.map(|rows| rows.into_iter().map(without_path).collect()), ..case }
    }
}

pub(super) fn draw(sampler: &Sampler, seed: u64) -> hsaco::Result<Sample> {
    sampler.sample(seed).map_err(|error| crate::invalid(error.to_string(), []))
}
