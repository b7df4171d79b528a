//! Learning what the regions of a file are, and whether it is sound enough to be rearranged.

use std::ops::Range;

use super::space::{Owner, contains, gaps, length, overlap};
use super::{Layout, MAX_ALIGN, MAX_SEGMENTS, Region, UNLISTED, pointers};
use crate::abi::*;
use crate::{Error, Result, Section, Segment};

/// No address space is this large, and sums of addresses below it cannot overflow.
const MAX_ADDRESS: u64 = 1 << 62;

impl Layout<'_> {
    pub(super) fn survey(&mut self) -> Result<()> {
        if std::mem::replace(&mut self.is_surveyed, true) {
            return Ok(());
        }
        if self.entries.len() > MAX_SEGMENTS {
            let cause = format!("a file with more than {MAX_SEGMENTS} program headers cannot be edited");
            return Err(Error::at(self.segment_table.start, cause));
        }
        // Both tables are about to be rewritten.
        self.check_alone(Owner::SegmentTable, self.segment_table.clone())?;
        self.check_alone(Owner::SectionTable, self.section_table.clone())?;

        let is_allocated = |region: &Region| region.header.flags & SHF_ALLOC != 0 && region.header.kind != SHT_NULL;
        self.is_image = matches!(self.header.kind, ET_EXEC | ET_DYN)
            && self.loads().next().is_some()
            && (self.regions.is_empty()
                || self.regions.iter().any(|region| is_allocated(region) && region.header.address != 0));
        for index in 0..self.regions.len() {
            let region = &self.regions[index];
            let is_placed = region.extent().is_empty() || self.load_of(region).is_some();
            self.regions[index].is_mapped = self.is_image && is_allocated(region) && is_placed;
        }
        for index in 0..self.entries.len() {
            self.entries[index].regions = self.described_by(&self.entries[index].header);
        }
        self.add_unlisted_regions();
        self.find_movable_regions();
        Ok(())
    }

    /// The regions that a segment describes exactly.
    fn described_by(&self, segment: &Segment) -> Vec<usize> {
        let extent = segment.extent();
        let mut regions = self.regions_where(|region| match segment.kind {
            PT_NULL | PT_LOAD | PT_PHDR | PT_TLS | PT_GNU_STACK | PT_GNU_RELRO => false,
            PT_NOTE => region.header.kind == SHT_NOTE && contains(&extent, &region.extent()),
            _ => !extent.is_empty() && region.extent() == extent,
        });
        // An empty note that merely borders on a loaded segment is no part of it.
        if regions.iter().any(|&index| self.regions[index].is_mapped) {
            regions.retain(|&index| self.regions[index].is_mapped || !self.regions[index].extent().is_empty());
        }
        let mut cursor = extent.start;
        let is_tight = regions.iter().all(|&index| {
            let region = self.regions[index].extent();
            region.start.checked_sub(std::mem::replace(&mut cursor, region.end)).is_some_and(|padding| padding < 8)
        });
        let starts_there = regions.first().is_some_and(|&first| self.regions[first].header.offset == extent.start);
        if is_tight && starts_there && cursor == extent.end { regions } else { Vec::new() }
    }

    /// The regions that pass a test, in file order.
    pub(super) fn regions_where(&self, test: impl Fn(&Region) -> bool) -> Vec<usize> {
        let mut regions: Vec<usize> = (0..self.regions.len()).filter(|&index| test(&self.regions[index])).collect();
        regions.sort_by_key(|&index| (self.regions[index].extent().start, self.regions[index].extent().end));
        regions
    }

    fn add_unlisted_regions(&mut self) {
        for index in 0..self.entries.len() {
            let segment = self.entries[index].header;
            let kind = match segment.kind {
                PT_NOTE => SHT_NOTE,
                PT_INTERP => SHT_PROGBITS,
                _ => continue,
            };
            if self.entries[index].regions.is_empty()
                && self.check_alone(Owner::Segment(index), segment.extent()).is_ok()
            {
                self.entries[index].regions = vec![self.add_unlisted(kind, &segment, segment.extent())];
            }
        }
        // Without sections nothing tells padding from data, so all the rest counts as data.
        if self.section_table.is_empty() {
            for load in self.loads().copied().collect::<Vec<_>>() {
                let is_padding = |gap: &Range<u64>| length(gap) < 8 && gap.end < load.extent().end && self.is_zero(gap);
                let mut rest = gaps(load.extent(), self.occupied());
                rest.retain(|gap| !is_padding(gap));
                for gap in rest {
                    self.add_unlisted(SHT_PROGBITS, &load, gap);
                }
            }
        }
    }

    fn add_unlisted(&mut self, kind: u32, segment: &Segment, extent: Range<u64>) -> usize {
        let header = Section {
            index: UNLISTED,
            kind,
            address: segment.address.wrapping_add(extent.start - segment.offset),
            offset: extent.start,
            size: length(&extent),
            align: if segment.align == 8 { 8 } else { 4 },
            header_offset: segment.header_offset,
            ..Section::default()
        };
        let mut region = Region { header, ..Region::default() };
        region.is_mapped = self.is_image && (extent.is_empty() || self.load_of(&region).is_some());
        self.regions.push(region);
        self.regions.len() - 1
    }

    pub(super) fn find_movable_regions(&mut self) {
        let has_dynamic = self.sections().any(|section| section.kind == SHT_DYNAMIC);
        let interpreter = self.entries.iter().find(|entry| entry.header.kind == PT_INTERP);
        let interpreter = interpreter.and_then(|entry| entry.regions.first().copied());
        let claimed: Vec<Range<u64>> = self.loose_entries().map(|(_, extent)| extent).collect();
        for (index, region) in self.regions.iter_mut().enumerate() {
            let Section { kind, flags, .. } = region.header;
            let is_table = has_dynamic && pointers::dynamic_tag(kind).is_some();
            region.is_movable = region.is_mapped
                && (kind == SHT_NOTE || is_table || interpreter == Some(index))
                && flags & (SHF_WRITE | SHF_EXECINSTR | SHF_TLS) == 0
                && !claimed.iter().any(|extent| overlap(extent, &region.extent()));
        }
    }

    /// Fails unless a range lies in the file, and writing to it changes no other section or table.
    pub(super) fn check_alone(&self, owner: Owner, extent: Range<u64>) -> Result<()> {
        if extent.is_empty() {
            return Ok(());
        }
        if extent.end > self.file.len() {
            return Err(self.blame(owner, "runs past the end of the file"));
        }
        let mut others = self.occupants().into_iter().filter(|(_, other)| !matches!(other, Owner::Segment(_)));
        match others.find(|(range, other)| *other != owner && overlap(range, &extent)) {
            Some((range, other)) if range.end > self.file.len() => self.check_alone(other, range),
            Some((range, _)) => Err(self.blame(owner, &format!("overlaps other data at {:#x}", range.start))),
            None => Ok(()),
        }
    }

    /// Fails unless the whole file is consistent, which anything beyond overwriting bytes relies on.
    pub(crate) fn check(&mut self) -> Result<()> {
        self.survey()?;
        if std::mem::replace(&mut self.is_checked, true) {
            return Ok(());
        }
        let mut end = 0;
        for (extent, owner) in self.occupants().into_iter().filter(|(_, owner)| !matches!(owner, Owner::Segment(_))) {
            if extent.start < end || extent.end > self.file.len() {
                self.check_alone(owner, extent.clone())?;
            }
            end = extent.end;
        }
        let mut end = 0;
        for load in self.loads() {
            let problem = if load.file_size > 0 && load.extent().end > self.file.len() {
                "runs past the end of the file"
            } else if !self.is_image {
                continue;
            } else if load.file_size > load.memory_size {
                "is larger in the file than in memory"
            } else if load.address.saturating_add(load.memory_size) > MAX_ADDRESS {
                "ends at an impossible address"
            } else if load.address < end {
                "begins below the end of the PT_LOAD before it"
            } else if !is_usable_alignment(load.align) {
                UNUSABLE_ALIGNMENT
            } else {
                end = load.address + load.memory_size;
                continue;
            };
            return Err(load.error(problem));
        }
        self.anchor_empty_sections();
        Ok(())
    }

    /// Gives each empty section the offset that goes with its address. Tools leave any number there, which might
    /// otherwise pin free space, or end up beyond the file.
    fn anchor_empty_sections(&mut self) {
        for index in 0..self.regions.len() {
            let region = &self.regions[index];
            let Section { kind, address, size, .. } = region.header;
            if !region.is_mapped || size > 0 || matches!(kind, SHT_NOBITS | SHT_NOTE) || self.load_of(region).is_some()
            {
                continue;
            }
            let load = self.loads().rfind(|load| load.address <= address && load.file_size > 0);
            if let Some(offset) = load.map(|load| load.offset + load.file_size.min(address - load.address)) {
                self.regions[index].header.offset = offset;
            }
        }
    }

    /// The alignment that the first of some regions needs, if they are to stay together.
    pub(super) fn common_alignment(&self, regions: &[usize]) -> Result<u64> {
        regions.iter().try_fold(1, |align, &index| Ok(self.alignment(index)?.max(align)))
    }

    /// The alignment that a region needs in a new place.
    pub(super) fn alignment(&self, index: usize) -> Result<u64> {
        let Section { align, kind, .. } = self.regions[index].header;
        match is_usable_alignment(align) {
            true => Ok(align.max(if kind == SHT_NOTE { 4 } else { 1 })),
            false => Err(self.blame(Owner::Region(index), UNUSABLE_ALIGNMENT)),
        }
    }
}

const UNUSABLE_ALIGNMENT: &str = "has an alignment that is not a power of two up to 2 MiB";

fn is_usable_alignment(align: u64) -> bool {
    align.count_ones() <= 1 && align <= MAX_ALIGN
}
