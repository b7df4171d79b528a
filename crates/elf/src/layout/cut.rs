//! Dropping the pages that an edit has emptied from a host file, by splitting or trimming their PT_LOAD.
//!
//! The zeros must span at least 8 KiB and the file's segment alignment. Everything behind keeps its address and gets a
//! lower offset. GPU code objects are never cut, since their loader allocates the whole span of addresses anyway.

use std::ops::Range;

use super::space::{gaps, length, overlap};
use super::{Layout, MIN_CUT, ProgramHeader, UNLISTED};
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
    /// The fewest bytes that are cut. What follows can shift only by a multiple of its alignment.
    fn least_cut(&self) -> u64 {
        self.loads().map(|load| load.align).fold(MIN_CUT, u64::max)
    }

    /// The stretches of at least `least` bytes that the edit has emptied.
    fn holes(&self, least: u64) -> Vec<Hole> {
        // A GPU loader allocates the whole span of addresses anyway.
        if self.header.machine == EM_AMDGPU || self.vacated.is_empty() || self.keeps_freed_pages {
            return Vec::new();
        }
        let markers = self
            .regions
            .iter()
            .filter(|region| region.is_mapped && region.lifted.is_none())
            .map(|region| region.extent());
        let mut taken: Vec<Range<u64>> = self.occupied().chain(markers).collect();
        taken.sort_by_key(|range| range.start);

        let mut holes = Vec::new();
        for (position, ProgramHeader { header: load, .. }) in self.entries.iter().enumerate() {
            let is_open_annex = self.is_annex_open && self.annex() == Some(load);
            if load.kind != PT_LOAD || is_open_annex {
                continue;
            }
            let extent = load.extent();
            // A PT_LOAD with nothing left in it goes whatever its size, since GNU strip would misalign it.
            let is_wanted = |gap: &Range<u64>| length(gap) >= least || *gap == extent;
            for range in gaps(extent.clone(), taken.iter().cloned()).into_iter().filter(is_wanted) {
                let address = load.address + (range.start - load.offset);
                let is_vacated = self.vacated.iter().any(|old| overlap(old, &(address..address + length(&range))));
                // patchelf leaves such a PT_LOAD behind, with its fillers where the sections were.
                let is_abandoned = range == extent && !self.is_zero(&range);
                let is_unused = (is_vacated || is_abandoned) && self.is_blank_and_loaded_once(&range);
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
        self.holes(self.least_cut()).iter().filter(|hole| hole.splits).count()
    }

    /// After cutting, why emptied pages are still in the file.
    pub(super) fn why_uncut(&self) -> Option<String> {
        let size = self.holes(MIN_CUT).iter().map(|hole| length(&hole.range)).max()?;
        let reason = match self.least_cut() {
            least if size < least => format!("its segments are aligned to {least} bytes"),
            _ => "its program header table has no room for the entry that would leave them out".into(),
        };
        Some(format!("{size} unused bytes stay in the file as zeros, because {reason}"))
    }

    /// Cuts every hole for which the program header table has room.
    pub(super) fn cut(&mut self) -> Result<()> {
        loop {
            let has_room = self.entries.len() < self.capacity();
            let possible = self.holes(self.least_cut()).into_iter().filter(|hole| has_room || !hole.splits);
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
            self.entries
                .splice(position..=position, halves.map(|header| ProgramHeader { header, regions: Vec::new() }));
            self.fit_segment_table();
            self.splice(self.free_start(range.start)..self.free_end(range.end), Rope::new())?;
        }
    }
}
