//! What a patch has done to many files, in sum.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;

use super::rewritten::Rewritten;
use crate::message::counted;

#[derive(Default)]
pub(super) struct Totals {
    files: usize,
    changed: usize,
    deleted: usize,
    copied: usize,
    pub(super) failed: HashSet<PathBuf>,
    /// Negative if the files have grown.
    bytes_saved: i128,
}

impl Totals {
    pub(super) fn of(files: usize) -> Self {
        Self { files, ..Self::default() }
    }

    pub(super) fn add(&mut self, rewritten: &Rewritten) {
        let copy = rewritten.copy.as_ref().map(|copy| copy.1.bytes.len());
        match (&rewritten.deleted[..], copy) {
            ([_, ..], _) => self.deleted += 1,
            (_, Some(_)) => self.copied += 1,
            _ => self.changed += usize::from(!rewritten.is_unchanged),
        }
        self.bytes_saved += i128::from(rewritten.old_size) - i128::from(rewritten.bytes.len() + copy.unwrap_or(0));
    }

    pub(super) fn touched(&self) -> usize {
        self.changed + self.deleted + self.copied + self.failed.len()
    }
}

impl fmt::Display for Totals {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} changed, ", counted(self.changed, "file"))?;
        for (count, fate) in [(self.copied, "copied"), (self.deleted, "deleted")].into_iter().filter(|it| it.0 > 0) {
            write!(f, "{count} {fate}, ")?;
        }
        let (passed_over, failed) = (self.files.saturating_sub(self.touched()), self.failed.len());
        let effect = if self.bytes_saved < 0 { "added" } else { "saved" };
        write!(f, "{passed_over} passed over, {failed} failed. {} bytes {effect}.", self.bytes_saved.abs())
    }
}
