//! What a patch has done to many files, in sum.

use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::PathBuf;

use super::outcome::{Fate, Outcome};
use crate::Files;
use crate::support::message::counted;
use crate::support::stamp::Identity;

/// The bytes are those of `du --apparent-size`: a file with several names counts once, and one behind a link not at all.
#[derive(Default)]
pub(super) struct Totals {
    files: usize,
    changed: usize,
    deleted: usize,
    copied: usize,
    pub(super) failed: HashSet<PathBuf>,
    /// The paths that could not even be looked at, such as a closed folder.
    unopened: usize,
    /// For each file with hard links, how many of its names in the folder still have the old contents.
    names_left: HashMap<Identity, usize>,
    /// Negative if the files have grown.
    bytes_saved: i128,
}

impl Totals {
    pub(super) fn of(files: &Files) -> Self {
        let mut totals = Self { files: files.sources().len(), unopened: files.lost_paths().len(), ..Self::default() };
        for source in files.sources() {
            if let Some(identity) = source.stamp().filter(|stamp| stamp.links() > 1).and_then(|stamp| stamp.identity())
                && !source.is_behind_link
            {
                *totals.names_left.entry(identity).or_default() += 1;
            }
        }
        totals
    }

    /// `frees_old_name` is false for a link, whose file stays where it is.
    pub(super) fn add(&mut self, outcome: &Outcome, new_bytes: u64, frees_old_name: bool) {
        match outcome.fate {
            Fate::Unchanged => return,
            Fate::Changed => self.changed += 1,
            Fate::Added => self.copied += 1,
            Fate::Deleted(_) => self.deleted += 1,
        }
        self.bytes_saved -= i128::from(new_bytes);
        let Some(old) = outcome.stamp().filter(|_| frees_old_name && outcome.fate != Fate::Added) else { return };
        let names_left = old.identity().and_then(|identity| self.names_left.get_mut(&identity)).map_or(0, |names| {
            *names = names.saturating_sub(1);
            *names
        });
        if names_left == 0 {
            self.bytes_saved += i128::from(old.size());
        }
    }

    /// For a file that a drop-in copy holds, and that its input only links to.
    pub(super) fn take_in(&mut self, bytes: u64) {
        self.bytes_saved -= i128::from(bytes);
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
        let passed_over = self.files.saturating_sub(self.touched());
        let effect = if self.bytes_saved < 0 { "added" } else { "saved" };
        let failed = self.failed.len() + self.unopened;
        write!(f, "{passed_over} passed over, {failed} failed. {} bytes {effect}.", self.bytes_saved.abs())
    }
}
