//! How much a check has judged.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What a check has looked at, and what it has left out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Checked {
    /// How many objects it has looked at.
    pub objects: usize,
    /// What it has not judged, for people: `2 kernels`, `waits and hazards`.
    pub not_judged: Vec<String>,
    /// What the files hold, whatever is selected in them.
    pub files: FileCounts,
}

/// How many files hold what. A wheel or a tar file counts as its members do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct FileCounts {
    /// Those with GPU code, whether or not it could be read.
    pub with_code: usize,
    /// Those that were searched to the end, and have none.
    pub without_code: usize,
    /// Those that may have some. Each has a finding of the rule `not-searched`.
    pub not_searched: usize,
}

impl FileCounts {
    /// All files.
    pub fn total(&self) -> usize {
        self.with_code + self.without_code + self.not_searched
    }
}

/// `Files: 3 with GPU code, 4 without, 1 not searched.`
impl fmt::Display for FileCounts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { with_code, without_code, not_searched } = self;
        write!(f, "Files: {with_code} with GPU code, {without_code} without, {not_searched} not searched.")
    }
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
