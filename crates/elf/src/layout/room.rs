//! Letting the program header table grow where it is. Moving it would break `strip`, patchelf and older kernels.

use super::space::{Owner, contains};
use super::{Entry, Layout};
use crate::abi::*;
use crate::{Error, Result};

/// What versions of patchelf write over the sections that they have moved away from behind the table.
const PATCHELF_FILLERS: &[u8] = b"XZ";

impl Layout<'_> {
    /// How far from an offset the table could grow without overwriting anything.
    fn room_end(&self, from: u64) -> u64 {
        self.blank_end(from, PATCHELF_FILLERS)
    }

    fn stride(&self) -> u64 {
        self.header.segment_entry_size.into()
    }

    /// The number of entries that fit before an offset.
    fn entries_before(&self, end: u64) -> usize {
        ((end - self.segment_table.start) / self.stride()) as usize
    }

    /// The number of entries that fit as things lie.
    pub(super) fn capacity(&self) -> usize {
        self.entries_before(self.room_end(self.segment_table.end))
    }

    /// The parts to evict so that `wanted` entries fit, as far as they are movable, and the number that then fit.
    fn plan(&self, wanted: usize) -> (Vec<usize>, usize) {
        let table = &self.segment_table;
        let (mut parts, mut end) = (Vec::new(), self.room_end(table.end));
        let load = self.loaded().find(|extent| contains(extent, table)).unwrap_or(0..0);
        for (extent, owner) in self.occupants().into_iter().filter(|(extent, _)| extent.start >= table.end) {
            let Owner::Part(index) = owner else { break };
            let is_next = extent.start == end && contains(&load, &extent) && self.parts[index].is_movable;
            if !is_next || self.entries_before(end) >= wanted || parts.len() == super::MAX_ANNEX_PARTS / 2 {
                break;
            }
            parts.push(index);
            end = self.room_end(extent.end);
        }
        (parts, self.entries_before(end))
    }

    /// Whether an entry can be given up. GPU loaders ignore PT_GNU_STACK; on a host it keeps the stack from executing.
    fn is_expendable(&self, entry: &Entry) -> bool {
        entry.header.kind == PT_NULL || entry.header.kind == PT_GNU_STACK && self.header.machine == EM_AMDGPU
    }

    /// The entries to leave free for patchelf, which adds one, and another for each note. In ET_DYN it looks for
    /// sections in its way by index, and so overlooks those after one that has moved. In ET_EXEC it would put
    /// `.dynamic` into any large gap, although that is read-only.
    fn spare(&self) -> usize {
        let notes = self.parts.iter().filter(|part| part.header.kind == SHT_NOTE).count();
        if self.header.kind == ET_DYN { 1 + notes } else { 0 }
    }

    pub(super) fn has_room_for_annex(&self) -> bool {
        let needed = self.entries.iter().filter(|entry| !self.is_expendable(entry)).count() + 1;
        self.plan(needed).1 >= needed
    }

    pub(super) fn no_room(&self) -> Error {
        self.blame(Owner::SegmentTable, "needs another entry, but what follows it cannot be moved")
    }

    /// Makes the table hold all entries, and if possible those that cutting will add.
    pub(super) fn make_room(&mut self) -> Result<()> {
        let splits = self.wanted_splits();
        if self.entries.len() + splits > self.capacity() {
            let needed = self.entries.len() + usize::from(self.annex().is_none());
            let (parts, capacity) = self.plan(needed + splits + self.spare());
            if !parts.is_empty() && (self.is_annex_open || capacity >= needed + splits.min(1)) {
                self.open_annex();
                for index in parts {
                    if !self.parts[index].is_in_annex {
                        self.move_to_annex(&self.companions(index)?)?;
                    }
                }
            }
        }
        while self.entries.len() > self.capacity() {
            let position = self.entries.iter().position(|entry| self.is_expendable(entry));
            self.entries.remove(position.ok_or_else(|| self.no_room())?);
        }
        self.fit_segment_table();
        Ok(())
    }

    /// Makes the table claim as many bytes as its entries take. They must be within its capacity.
    pub(super) fn fit_segment_table(&mut self) {
        let end = self.segment_table.start + self.entries.len() as u64 * self.stride();
        self.zero(end..self.segment_table.end);
        self.segment_table.end = end;
    }
}
