//! Deciding which entries a set of GPUs needs.

use hsaco_target::TargetId;

use crate::batch::{Entry, Form};
use crate::error::Result;
use crate::options::Options;
use crate::rewrite::Action;
use crate::scan::scan;

/// The entries of a file, sorted into those that some GPUs can load and the rest.
///
/// An entry stays if HIP would accept it for one of the GPUs: its processor is theirs or their generic target, and no
/// stated feature differs. One that names no AMD processor also stays, such as SPIR-V or another vendor's code.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Pruning {
    /// The entries that stay, in order.
    pub kept: Vec<Entry>,
    /// The entries that go, in order.
    pub removed: Vec<Entry>,
    /// For each bundle that would be left with nothing for these GPUs, the entries that it loses.
    pub emptied: Vec<Vec<Entry>>,
    /// The GPUs for which the file has no code at all.
    pub unserved: Vec<TargetId>,
}

impl Pruning {
    /// Sorts the entries, reading only the entry tables. A bare object has no label, so `target_of` is asked for one.
    pub fn plan(
        bytes: &[u8],
        options: Options,
        gpus: &[TargetId],
        target_of: impl Fn(&[u8]) -> Option<TargetId>,
    ) -> Result<Self> {
        let mut pruning = Self { unserved: gpus.to_vec(), ..Self::default() };
        // Objects that lie side by side in an archive are one choice, as those of a bundle are.
        let mut loose = Vec::new();
        for batch in scan(bytes, options) {
            let batch = batch?;
            match batch.form {
                Form::Bare | Form::Frame(_) => loose.extend(batch.entries.into_iter().map(|mut entry| {
                    entry.target = entry.target.or_else(|| target_of(batch.source.bytes()));
                    entry
                })),
                _ => pruning.sort(batch.entries, gpus),
            }
        }
        pruning.sort(loose, gpus);
        pruning.kept.sort_by_key(|entry| entry.index);
        pruning.removed.sort_by_key(|entry| entry.index);
        Ok(pruning)
    }

    /// What [`rewrite`](crate::rewrite()) is to do with an entry.
    pub fn action(&self, entry: &Entry) -> Action {
        let is_removed = self.removed.binary_search_by_key(&entry.index, |removed| removed.index).is_ok();
        if is_removed { Action::Remove } else { Action::Keep }
    }

    fn sort(&mut self, choice: Vec<Entry>, gpus: &[TargetId]) {
        let is_wanted = |entry: &Entry| gpus.iter().any(|gpu| serves(entry, gpu));
        let (kept, removed): (Vec<_>, Vec<_>) =
            choice.into_iter().partition(|entry| entry.target.is_none() || is_wanted(entry));
        if !removed.is_empty() && !kept.iter().any(is_wanted) {
            self.emptied.push(removed.clone());
        }
        self.unserved.retain(|gpu| !kept.iter().any(|entry| serves(entry, gpu)));
        self.kept.extend(kept);
        self.removed.extend(removed);
    }
}

fn serves(entry: &Entry, gpu: &TargetId) -> bool {
    match &entry.target {
        Some(target) => target.runs_on(gpu).is_ok(),
        // HIP compiles this for any GPU while it loads.
        None => entry.id.as_ref().is_some_and(|id| id.ends_with("-amdgcnspirv")),
    }
}
