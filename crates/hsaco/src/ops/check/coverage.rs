//! How much a check has judged.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a check has looked at, and what it has left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    /// How many objects it has looked at.
    pub objects: usize,
    /// What it has not judged, for people: `2 kernels`, `waits and hazards`.
    pub not_judged: Vec<String>,
}

/// How many things were judged, and how many could not be.
#[derive(Default)]
pub(super) struct Coverage {
    judged: AtomicUsize,
    unjudged: AtomicUsize,
}

impl Coverage {
    pub(super) fn count(&self, is_judged: bool) {
        (if is_judged { &self.judged } else { &self.unjudged }).fetch_add(1, Relaxed);
    }

    pub(super) fn get(&self) -> (usize, usize) {
        (self.judged.load(Relaxed), self.unjudged.load(Relaxed))
    }
}
