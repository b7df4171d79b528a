//! Letting the program header table grow where it is. Moving it would break `strip`, patchelf and older kernels.
//!
//! The annex needs an entry, and so does each PT_LOAD that is split. Room comes from these, in order:
//!
//! 1. Padding behind the table. The `X` or `Z` bytes that patchelf leaves there count as padding.
//! 2. The rest of the page, if another tool has moved the table to the end of a PT_LOAD. That PT_LOAD grows.
//! 3. The sections right behind it, which move to the annex. Only those move that nothing but headers point to: notes,
//!    `.interp`, `.dynsym`, `.dynstr`, and the hash and version tables.
//! 4. A PT_NULL entry, or a GPU object's PT_GNU_STACK, which GPU loaders ignore. A host's stays: without it the stack
//!    would be executable.

use super::space::{Owner, contains, overlap};
use super::{Layout, PAGE, ProgramHeader, patchelf};
use crate::abi::*;
use crate::{Error, Result, Rope};

impl Layout<'_> {
    /// How far from an offset the table could grow without overwriting anything.
    fn room_end(&self, from: u64) -> u64 {
        self.blank_end(from, patchelf::FILLERS)
    }

    pub(super) fn stride(&self) -> u64 {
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

    /// A table that another tool has moved may be the last thing in its PT_LOAD, which can then grow to the end of its
    /// page. This is the position of that PT_LOAD, and the number of entries to be gained.
    fn stretchable(&self) -> Option<(usize, usize)> {
        let (table, end) = (&self.segment_table, self.room_end(self.segment_table.end));
        let position = self.entries.iter().position(|ProgramHeader { header: load, .. }| {
            load.kind == PT_LOAD && contains(&load.extent(), table) && load.extent().end == end
        })?;
        let load = &self.entries[position].header;
        let top = load.address + load.memory_size;
        let rest = top..top.next_multiple_of(PAGE);
        let is_free = load.file_size == load.memory_size
            && !self.loads().any(|other| rest.contains(&other.address))
            && !self.occupied().chain(self.loaded()).any(|extent| overlap(&extent, &(end..end)));
        is_free.then(|| (position, self.entries_before(end + rest.end - rest.start) - self.capacity()))
    }

    /// Lengthens the table's PT_LOAD for `wanted` entries, as far as it is stretchable.
    fn stretch(&mut self, wanted: usize) -> Result<()> {
        let Some((position, gain)) = self.stretchable() else { return Ok(()) };
        let (count, end) = (wanted.min(self.capacity() + gain), self.entries[position].header.extent().end);
        if count > self.capacity() {
            let growth = self.segment_table.start + count as u64 * self.stride() - end;
            self.splice(end..end, Rope::zeros(growth))?;
            let load = &mut self.entries[position].header;
            (load.file_size, load.memory_size) = (load.file_size + growth, load.memory_size + growth);
        }
        Ok(())
    }

    /// The regions to evict so that `wanted` entries fit, as far as they are movable, and the number that then fit.
    fn plan(&self, wanted: usize) -> (Vec<usize>, usize) {
        let table = &self.segment_table;
        let (mut regions, mut end) = (Vec::new(), self.room_end(table.end));
        let can_end_page =
            |&index: &usize| self.companions(index).and_then(|group| self.can_end_page(&group)).unwrap_or(false);
        let load = self.loaded().find(|extent| contains(extent, table)).unwrap_or(0..0);
        for (extent, owner) in self.occupants().into_iter().filter(|(extent, _)| extent.start >= table.end) {
            let Owner::Region(index) = owner else { break };
            let is_next = extent.start == end && contains(&load, &extent) && self.regions[index].is_movable;
            let can_end_annex = regions.is_empty() || !self.wants_page_end() || regions.iter().any(can_end_page);
            if !is_next
                || self.entries_before(end) >= wanted && can_end_annex
                || regions.len() == super::MAX_ANNEX_REGIONS / 2
            {
                break;
            }
            regions.push(index);
            end = self.room_end(extent.end);
        }
        (regions, self.entries_before(end))
    }

    /// Whether an entry can be given up. GPU loaders ignore PT_GNU_STACK; on a host it keeps the stack from executing.
    fn is_expendable(&self, entry: &ProgramHeader) -> bool {
        entry.header.kind == PT_NULL || entry.header.kind == PT_GNU_STACK && self.header.machine == EM_AMDGPU
    }

    pub(super) fn has_room_for_annex(&self) -> bool {
        let needed = self.entries.iter().filter(|entry| !self.is_expendable(entry)).count() + 1;
        self.plan(needed).1 + self.stretchable().map_or(0, |(_, gain)| gain) >= needed
    }

    pub(super) fn no_room(&self) -> Error {
        self.blame(Owner::SegmentTable, "needs another entry, but what follows it cannot be moved")
    }

    /// Makes the table hold all entries, and if possible those that cutting will add.
    pub(super) fn make_room(&mut self) -> Result<()> {
        let splits = self.wanted_splits();
        let wanted = self.entries.len() + splits;
        self.stretch(wanted)?;
        // The entries that an earlier edit has left for patchelf are not ours to use up.
        let grows = wanted > self.header.segment_count.into();
        let reserved = if grows && self.wants_page_end() && self.annex().is_some() { self.spare() } else { 0 };
        if wanted + reserved > self.capacity() {
            let needed = self.entries.len() + usize::from(self.annex().is_none());
            let (regions, capacity) = self.plan(needed + splits + self.spare());
            if !regions.is_empty() && (self.is_annex_open || capacity >= needed + splits.min(1)) {
                self.open_annex();
                for index in regions {
                    if !self.regions[index].is_in_annex {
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
