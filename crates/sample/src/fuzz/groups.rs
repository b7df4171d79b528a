//! The runs that went wrong, by their cause.

use std::collections::BTreeMap;

use super::cases::{Case, Input};
use crate::Trait;
use crate::program::{Cause, Outcome, Run};

/// A run that stands for its cause.
#[derive(Clone)]
pub(super) struct Witness<'a> {
    /// Its turn in the search.
    pub(super) number: u64,
    pub(super) case: Case<'a>,
    pub(super) run: Run,
    pub(super) cause: Cause,
    /// Whether a second run had the same cause.
    pub(super) is_confirmed: bool,
}

impl Witness<'_> {
    /// Whether it is a wrong answer or a refusal on a file that is known to be valid.
    pub(super) fn contradicts_truth(&self) -> bool {
        matches!(self.cause.outcome, Outcome::Wrong | Outcome::Refusal) && self.case.truth.is_some()
    }

    /// Whether it is a finding, should a second run confirm it.
    pub(super) fn counts(&self) -> bool {
        self.cause.outcome != Outcome::Refusal || self.contradicts_truth()
    }

    /// The lowest is the best. It does not depend on the order in which threads report.
    fn rank(&self) -> (bool, usize, u64) {
        (!self.is_confirmed, self.case.bytes.len(), self.number)
    }
}

/// Enough to make a valid file again.
#[derive(Clone)]
pub(super) struct Suspect<'a> {
    pub(super) number: u64,
    pub(super) size: usize,
    pub(super) input: Option<&'a Input>,
    pub(super) seed: Option<u64>,
    pub(super) traits: Vec<Trait>,
}

#[derive(Clone)]
pub(super) struct Group<'a> {
    pub(super) count: u64,
    pub(super) best: Witness<'a>,
    /// All files that contradict the truth in this way. They may show several bugs.
    pub(super) suspects: Vec<Suspect<'a>>,
    /// Why reducing has stopped, once it has had its whole turn.
    pub(super) stop: Option<String>,
}

impl Group<'_> {
    pub(super) fn is_finding(&self) -> bool {
        self.best.is_confirmed && self.best.counts()
    }
}

#[derive(Clone, Default)]
pub(super) struct Groups<'a>(pub(super) BTreeMap<(Outcome, String), Group<'a>>);

impl<'a> Groups<'a> {
    /// Whether a second run is worth its time.
    pub(super) fn would_gain_by(&self, witness: &Witness) -> bool {
        let (_, size, number) = witness.rank();
        self.0.get(&witness.cause.identity()).is_none_or(|group| (false, size, number) < group.best.rank())
    }

    pub(super) fn add(&mut self, witness: Witness<'a>) {
        let new = || Group { count: 0, best: witness.clone(), suspects: Vec::new(), stop: None };
        let group = self.0.entry(witness.cause.identity()).or_insert_with(new);
        group.count += 1;
        if witness.contradicts_truth() {
            let Case { input, seed, ref bytes, ref traits, .. } = witness.case;
            group.suspects.push(Suspect {
                number: witness.number,
                size: bytes.len(),
                input,
                seed,
                traits: traits.clone(),
            });
        }
        if witness.rank() < group.best.rank() {
            group.best = witness;
        }
    }

    pub(super) fn finding_count(&self) -> usize {
        self.0.values().filter(|group| group.is_finding()).count()
    }
}
