//! A file with changed objects, and what it must hold when it is read back.

use std::cell::Cell;
use std::hash::BuildHasher;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use foldhash::HashSet;
use hsaco_container::{Action, Change, Entry, Options, Rewrite};
use hsaco_elf::{Rope, Shared};

use crate::input::{Bytes, Source};
use crate::output::progress;

/// A file that is about to be changed.
#[derive(Debug)]
pub(crate) struct Opened<'a> {
    pub(crate) source: &'a Source,
    /// The whole file, whatever part a URI points to.
    pub(crate) bytes: &'a [u8],
    pub(crate) options: Options,
}

#[derive(Debug)]
pub(crate) struct Rewritten<'a> {
    pub(crate) bytes: Rope<'a>,
    /// What to tell the user, line by line.
    pub(crate) changes: Vec<String>,
    /// Why the file is larger than it might be, in whole sentences.
    pub(crate) remarks: Vec<String>,
    pub(crate) is_unchanged: bool,
    object_count: usize,
    /// The size and the hash of each new object.
    new_objects: HashSet<(u64, u64)>,
}

fn fingerprint(bytes: &[u8]) -> (u64, u64) {
    (bytes.len() as u64, foldhash::quality::FixedState::default().hash_one(bytes))
}

/// Moves new bytes to a nameless temporary file, so that the heap need not hold all that a large library gains.
/// If that fails, they simply stay in memory.
fn store(new: &Rope) -> Option<Shared> {
    const WORTH_A_FILE: u64 = 256 << 10;
    let file = (new.len() >= WORTH_A_FILE).then(tempfile::tempfile)?.ok()?;
    new.write_to(&file).ok()?;
    Some(Arc::new(Bytes::map(&file).ok()?))
}

impl<'a> Opened<'a> {
    /// As [`hsaco_container::rewrite`], within the part of the file that a URI points to.
    pub(crate) fn rewrite(
        &self,
        compress: bool,
        mut select: impl FnMut(&Entry) -> Action,
        mut change: impl FnMut(&Entry, &[u8]) -> Result<Change>,
    ) -> Result<Rewritten<'a>> {
        progress::start("changing", || self.bytes.len() as u64);
        let (object_count, mut new_objects) = (Cell::new(0), HashSet::default());
        // Reading numbers the objects from the start of a URI's part, so writing does too.
        let skipped = Cell::new(0);
        let renumbered = |entry: &Entry| {
            let mut entry = entry.clone();
            entry.index = entry.index.saturating_sub(skipped.get());
            entry
        };
        let select = |entry: &Entry| {
            let position = entry.offset.or(entry.bundle_offset());
            progress::reach(position.unwrap_or(0));
            let is_meant =
                self.source.range.as_ref().is_none_or(|range| position.is_some_and(|at| range.contains(&at)));
            let is_before = self.source.range.as_ref().zip(position).is_some_and(|(range, at)| at < range.start);
            skipped.set(skipped.get() + usize::from(is_before));
            let action = if is_meant { select(&renumbered(entry)) } else { Action::Keep };
            object_count.set(object_count.get() + usize::from(action != Action::Remove));
            action
        };
        let change = |entry: &Entry, old: &[u8]| {
            let change = change(&renumbered(entry), old)?;
            if let Change::Replace { bytes, .. } | Change::Add { bytes, .. } = &change {
                object_count.set(object_count.get() + usize::from(matches!(change, Change::Add { .. })));
                new_objects.insert(fingerprint(bytes));
            }
            anyhow::Ok(change)
        };
        let result = hsaco_container::rewrite_spilling(self.bytes, self.options, compress, store, select, change);
        let Rewrite { bytes, remarks } = result.map_err(|error| {
            // An error of `change` names its place already.
            if error.is::<hsaco_container::Error>() { error.context(self.source.name.clone()) } else { error }
        })?;
        Ok(Rewritten {
            is_unchanged: bytes == *self.bytes,
            bytes,
            changes: Vec::new(),
            remarks: remarks.iter().map(|remark| format!("{}: {remark}.", self.source.name)).collect(),
            object_count: object_count.get(),
            new_objects,
        })
    }
}

impl Rewritten<'_> {
    /// Reads the written file as any other command would, and looks for every new object in it.
    pub(super) fn verify(&self, written: &[u8], options: Options) -> Result<()> {
        let sizes: HashSet<_> = self.new_objects.iter().map(|object| object.0).collect();
        let may_be_new = |entry: &Entry| sizes.contains(&entry.size);
        let (mut count, mut missing) = (0, self.new_objects.clone());
        for batch in hsaco_container::scan(written, options) {
            let batch = match batch {
                Err(error) if error.is_no_gpu_code() => break,
                batch => batch?,
            };
            let loaded = batch.load(may_be_new)?;
            for entry in batch.entries().iter().filter(|entry| may_be_new(entry)) {
                missing.remove(&fingerprint(loaded.bytes(entry).context("an object is cut short")?));
            }
            count += batch.entries().len();
        }
        ensure!(count == self.object_count, "it has {count} objects, not {}", self.object_count);
        ensure!(missing.is_empty(), "{} of its new objects are missing", missing.len());
        Ok(())
    }
}
