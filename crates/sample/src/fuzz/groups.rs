//! The runs that went wrong, by their cause.

use std::collections::BTreeMap;

use super::cases::Case;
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
    /// The lowest is the best. It does not depend on the order in which threads report.
    fn rank(&self) -> (bool, usize, u64) {
        (!self.is_confirmed, self.case.bytes.len(), self.number)
    }
}

#[derive(Clone)]
pub(super) struct Group<'a> {
    pub(super) count: u64,
    pub(super) best: Witness<'a>,
    /// Why reducing has stopped, once it has had its whole turn.
    pub(super) stop: Option<String>,
}

impl Group<'_> {
    pub(super) fn is_finding(&self) -> bool {
        self.best.is_confirmed && self.best.cause.outcome != Outcome::Refusal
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
        let count = self.0.get(&witness.cause.identity()).map_or(0, |group| group.count) + 1;
        match self.0.get_mut(&witness.cause.identity()) {
            Some(group) if group.best.rank() < witness.rank() => group.count = count,
            _ => _ = self.0.insert(witness.cause.identity(), Group { count, best: witness, stop: None }),
        }
    }

    pub(super) fn finding_count(&self) -> usize {
        self.0.values().filter(|group| group.is_finding()).count()
    }
}
