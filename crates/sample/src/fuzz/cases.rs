//! The files that a program is tried on.

use std::borrow::Cow;

use hsaco::Files;

use crate::program::extension_of;
use crate::rng::Rng;
use crate::{Mutator, Sampler};

/// One file in so many is a sample left whole.
const VALID_ONE_IN: u32 = 8;
/// One mutant in so many is damaged a second time.
const TWICE_ONE_IN: u32 = 4;

/// A file of the user's.
#[derive(Clone)]
pub(super) struct Input {
    name: String,
    extension: String,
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

    pub(super) fn case(&self) -> Case<'_> {
        Case {
            bytes: Cow::Borrowed(&self.bytes),
            extension: &self.extension,
            seed: None,
            source: Some(&self.name),
            damage: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(super) struct Case<'a> {
    pub(super) bytes: Cow<'a, [u8]>,
    pub(super) extension: &'a str,
    pub(super) seed: Option<u64>,
    /// The input that it is made from, or else it comes from a sample.
    pub(super) source: Option<&'a str>,
    damage: Vec<String>,
}

impl Case<'_> {
    pub(super) fn is_mutant(&self) -> bool {
        !self.damage.is_empty()
    }

    pub(super) fn description(&self) -> String {
        match self.source {
            _ if self.is_mutant() => self.damage.join("; then "),
            Some(_) => "nothing: it is the file as it was given".into(),
            None => "nothing: it is a valid sample".into(),
        }
    }
}

/// Makes the case of a seed, which depends on nothing else that varies.
pub(super) struct Cases<'a> {
    pub(super) inputs: &'a [Input],
    /// `None` if the program reads no sample.
    pub(super) sampler: Option<&'a Sampler>,
    pub(super) mutator: &'a Mutator,
}

impl<'a> Cases<'a> {
    pub(super) fn sample(sampler: &Sampler, seed: u64) -> hsaco::Result<Case<'static>> {
        let sample = sampler.sample(seed).map_err(|error| crate::invalid(error.to_string(), []))?;
        let extension = sample.extension();
        Ok(Case { bytes: sample.bytes.into(), extension, seed: Some(seed), source: None, damage: Vec::new() })
    }

    /// A file that has no place for the kinds of damage stays whole.
    pub(super) fn of(&self, seed: u64) -> hsaco::Result<Case<'a>> {
        // Not the sampler's own rng, or the kind of damage would follow from its choices.
        let rng = &mut Rng::Seeded(!seed);
        let input = rng.index(self.inputs.len()).map(|index| &self.inputs[index]);
        let mut case = match (input, self.sampler.filter(|_| input.is_none() || rng.flag())) {
            (_, Some(sampler)) => Self::sample(sampler, seed)?,
            (Some(input), None) => Case { seed: Some(seed), ..input.case() },
            (None, None) => unreachable!("the program has read a sample or an input"),
        };
        let stays_valid = case.source.is_none() && rng.one_in(VALID_ONE_IN);
        for _ in 0..if stays_valid { 0 } else { 1 + u32::from(rng.one_in(TWICE_ONE_IN)) } {
            let Some(mutant) = self.mutator.mutate(&case.bytes, rng.up_to(u64::MAX)) else { break };
            let object = mutant.object.map(|number| format!("object {number}: ")).unwrap_or_default();
            case.damage.push(format!("{object}{}", mutant.description));
            case.bytes = mutant.bytes.into();
        }
        Ok(case)
    }
}
