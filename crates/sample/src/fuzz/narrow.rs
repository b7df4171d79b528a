//! Shrinking a file that got a wrong answer or a refusal, while it stays valid and its truth stays known.
//!
//! The file is made again with fewer traits and kernels. The traits that must stay tell one bug from another.

use std::sync::Arc;

use super::cases::{Case, Cases, Input, draw};
use super::groups::{Group, Suspect, Witness};
use super::search::Verdict;
use crate::program::{Halt, Runner};
use crate::reduce::{remains, with_fewer_kernels};
use crate::{Sample, Sampler, Trait, layers};

/// So many files of one group are narrowed down, in search of other bugs.
const ATTEMPTS: usize = 8;
/// A bug that takes hundreds of kernels would else cost as many runs.
const MOST_RUNS: usize = 96;

/// One group for each set of traits that its files turn out to need.
pub(super) fn split<'a>(runner: &mut Runner, cases: Cases<'a>, group: &Group<'a>) -> Result<Vec<Group<'a>>, Halt> {
    let mut suspects: Vec<_> = group.suspects.iter().collect();
    suspects.sort_by_key(|suspect| (suspect.size, suspect.number));
    let mut found: Vec<Group> = Vec::new();
    let mut attempts = 0;
    for suspect in &suspects {
        let explains = |known: &Group| !known.best.case.traits.is_empty() && has_all(suspect, known);
        if found.iter().any(explains) {
            continue;
        }
        let mut narrowing = Narrowing { runner, cases, best: Witness { number: suspect.number, ..group.best.clone() } };
        if narrowing.run(suspect, &found)? {
            let mut best = narrowing.best;
            best.cause = best.cause.needing(&needs(&best.case));
            let stop = format!("it must stay valid, and needs its traits and kernels. {}", remains(&best.case.bytes));
            found.push(Group { count: 0, best, suspects: Vec::new(), stop: Some(stop) });
        }
        attempts += 1;
        if attempts == ATTEMPTS {
            break;
        }
    }
    if found.is_empty() {
        let stop = "the command answers so only now and then.".into();
        return Ok(vec![Group { stop: Some(stop), ..group.clone() }]);
    }
    for suspect in suspects {
        let fit = |known: &&mut Group| {
            (known.best.number == suspect.number, has_all(suspect, known), known.best.case.traits.len())
        };
        if let Some(likeliest) = found.iter_mut().max_by_key(fit) {
            likeliest.count += 1;
        }
    }
    Ok(found)
}

fn has_all(suspect: &Suspect, group: &Group) -> bool {
    group.best.case.traits.iter().all(|needed| suspect.traits.contains(needed))
}

/// What sets a narrowed file apart from a plain object.
fn needs(case: &Case) -> Vec<&'static str> {
    let mut needs: Vec<_> = case.traits.iter().map(|it| it.name()).collect();
    if needs.is_empty() && !layers::entries(&case.bytes).is_empty() {
        needs.push("a container");
    }
    needs
}

struct Narrowing<'a, 'r, 'p> {
    runner: &'r mut Runner<'p>,
    cases: Cases<'a>,
    /// The last file that has shown the cause.
    best: Witness<'a>,
}

impl<'a> Narrowing<'a, '_, '_> {
    /// Whether it shows the cause again, and in a way that is not known yet.
    fn run(&mut self, suspect: &Suspect<'a>, known: &[Group]) -> Result<bool, Halt> {
        let is_known = |case: &Case| known.iter().any(|group| needs(&group.best.case) == needs(case));
        let seed = suspect.seed.unwrap_or_default();
        if let Some(input) = suspect.input {
            return Ok(self.of_input(input, suspect)? && !is_known(&self.best.case));
        }
        let whole = self.cases.sampler;
        let only = |traits: &[Trait]| whole.clone().without(others(traits));
        if !self.offer_sample(&only(&suspect.traits), seed)? {
            return Ok(false);
        }
        let sampler = only(&thin(suspect.traits.clone(), |traits| self.offer_sample(&only(traits), seed))?);
        // Which kernels it takes does not tell bugs apart, so a known one is spared those runs.
        if !self.best.case.traits.is_empty() && is_known(&self.best.case) {
            return Ok(false);
        }
        let kernels = (0..draw(&sampler, seed)?.kernel_count).collect();
        let kernels =
            thin(kernels, |kernels| self.offer_sample(&sampler.clone().only_kernels(kernels.to_vec()), seed))?;
        self.unwrap(&draw(&sampler.only_kernels(kernels), seed)?)?;
        Ok(!is_known(&self.best.case))
    }

    fn offer_sample(&mut self, sampler: &Sampler, seed: u64) -> Result<bool, Halt> {
        self.offer(self.cases.of_sample(draw(sampler, seed)?, seed))
    }

    /// Tries each object of the sample by itself.
    fn unwrap(&mut self, sample: &Sample) -> Result<(), Halt> {
        for entry in layers::entries(&sample.bytes) {
            let Some(bytes) = layers::object(&sample.bytes, entry.index) else { continue };
            let rows = sample.kernels.iter().filter(|row| row["object"].as_u64() == Some(entry.index as u64));
            let renumbered = |(field, cell)| (field, if field == "object" { 0u64.into() } else { cell });
            let truth: Arc<[_]> = rows.map(|row| row.clone().into_iter().map(renumbered).collect()).collect();
            let mut case = self.best.case.clone();
            case.bytes = bytes.into();
            case.extension = Sample::EXTENSIONS[0];
            case.truth = Some(truth);
            if self.offer(case)? {
                break;
            }
        }
        Ok(())
    }

    fn of_input(&mut self, input: &'a Input, suspect: &Suspect) -> Result<bool, Halt> {
        let cases = self.cases;
        let with = |traits: &[Trait]| match suspect.seed.filter(|_| !traits.is_empty()) {
            Some(seed) => cases.variant(&cases.preserver.clone().without(others(traits)), input, seed),
            None => Some(cases.given(input)),
        };
        let mut shows = |traits: &[Trait]| with(traits).map_or(Ok(false), |case| self.offer(case));
        if !shows(&suspect.traits)? {
            return Ok(false);
        }
        thin(suspect.traits.clone(), shows)?;
        let whole = self.best.case.clone();
        with_fewer_kernels(&whole.bytes, |bytes| {
            let mut case = whole.clone();
            case.bytes = bytes.to_vec().into();
            self.offer(cases.with_truth(case))
        })?;
        Ok(true)
    }

    /// Takes a file that is valid and has the cause.
    fn offer(&mut self, case: Case<'a>) -> Result<bool, Halt> {
        if case.truth.is_none() {
            return Ok(false);
        }
        let Verdict { run, causes, .. } = Verdict::on(self.runner, &case)?;
        let Some(cause) = causes.into_iter().find(|cause| cause.identity() == self.best.cause.identity()) else {
            return Ok(false);
        };
        self.best = Witness { number: self.best.number, case, run, cause, is_confirmed: true };
        Ok(true)
    }
}

fn others(traits: &[Trait]) -> impl Iterator<Item = Trait> {
    Trait::ALL.iter().copied().filter(|other| !traits.contains(other))
}

/// Drops ever shorter runs of the items, where the rest is enough.
fn thin<T: Copy>(mut items: Vec<T>, mut is_enough: impl FnMut(&[T]) -> Result<bool, Halt>) -> Result<Vec<T>, Halt> {
    let mut length = items.len();
    let mut runs = 0;
    while length > 0 {
        let mut start = 0;
        while start < items.len() && runs < MOST_RUNS {
            let rest = [&items[..start], &items[items.len().min(start + length)..]].concat();
            runs += 1;
            if is_enough(&rest)? {
                items = rest;
            } else {
                start += length;
            }
        }
        length = if length == 1 { 0 } else { length.min(items.len()).div_ceil(2) };
    }
    Ok(items)
}
