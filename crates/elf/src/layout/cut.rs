//! Dropping the pages that an edit has emptied from a host file, by splitting or trimming their PT_LOAD.

use std::ops::Range;

use super::space::{gaps, length, overlap};
use super::{Entry, Layout, MIN_CUT, UNLISTED};
use crate::abi::*;
use crate::{Result, Rope, Segment};

/// Unused bytes of the PT_LOAD at a position in the table.
struct Hole {
    position: usize,
    range: Range<u64>,
    /// Whether the PT_LOAD goes on at both sides.
    splits: bool,
}

impl Layout<'_> {
    fn holes(&self) -> Vec<Hole> {
        // A GPU loader allocates the whole span of addresses anyway.
        if self.header.machine == EM_AMDGPU || self.vacated.is_empty() {
            return Vec::new();
        }
        let least = self.loads().map(|load| load.align).fold(MIN_CUT, u64::max);
        let markers =
            self.parts.iter().filter(|part| part.is_mapped && part.lifted.is_none()).map(|part| part.extent());
        let mut taken: Vec<Range<u64>> = self.occupied().chain(markers).collect();
        taken.sort_by_key(|range| range.start);

        let mut holes = Vec::new();
        for (position, Entry { header: load, .. }) in self.entries.iter().enumerate() {
            let is_open_annex = self.is_annex_open && self.annex() == Some(load);
            if load.kind != PT_LOAD || is_open_annex {
                continue;
            }
            let extent = load.extent();
            for range in gaps(extent.clone(), taken.iter().cloned()).into_iter().filter(|gap| length(gap) >= least) {
                let address = load.address + (range.start - load.offset);
                let is_unused = self.vacated.iter().any(|old| overlap(old, &(address..address + length(&range))))
                    && self.loaded().filter(|other| overlap(other, &range)).count() == 1
                    && self.is_zero(&range);
                let precedes_bss = range.end == extent.end && load.memory_size > load.file_size;
                if is_unused && !precedes_bss && range.start != self.segment_table.end {
                    holes.push(Hole { position, splits: extent.start < range.start && range.end < extent.end, range });
                }
            }
        }
        holes
    }

    /// The number of entries that cutting would add.
    pub(super) fn wanted_splits(&self) -> usize {
        self.holes().iter().filter(|hole| hole.splits).count()
    }

    /// Cuts every hole for which the program header table has room.
    pub(super) fn cut(&mut self) -> Result<()> {
        loop {
            let has_room = self.entries.len() < self.capacity();
            let possible = self.holes().into_iter().filter(|hole| has_room || !hole.splits);
            let Some(Hole { position, range, .. }) = possible.max_by_key(|hole| length(&hole.range)) else {
                return Ok(());
            };
            let load = self.entries[position].header;
            let (kept, skipped) = (range.start - load.offset, range.end - load.offset);
            let below = Segment { file_size: kept, memory_size: kept, ..load };
            let (file_size, memory_size) = (load.file_size - skipped, load.memory_size - skipped);
            let mut above = Segment { index: UNLISTED, offset: range.end, file_size, memory_size, ..load };
            above.set_address(load.address + skipped);
            let halves = [below, above].into_iter().filter(|half| half.memory_size > 0);
            self.entries.splice(position..=position, halves.map(|header| Entry { header, parts: Vec::new() }));
            self.fit_segment_table();
            self.splice(self.free_start(range.start)..self.free_end(range.end), Rope::new())?;
        }
    }
}
