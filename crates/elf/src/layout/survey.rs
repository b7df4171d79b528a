//! Learning what the parts of a file are, and whether it is sound enough to be rearranged.

use std::ops::Range;

use super::space::{Owner, contains, gaps, length, overlap};
use super::{Layout, MAX_ALIGN, MAX_SEGMENTS, Part, UNLISTED, pointers};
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

        let is_allocated = |part: &Part| part.header.flags & SHF_ALLOC != 0 && part.header.kind != SHT_NULL;
        self.is_image = matches!(self.header.kind, ET_EXEC | ET_DYN)
            && self.loads().next().is_some()
            && (self.parts.is_empty() || self.parts.iter().any(|part| is_allocated(part) && part.header.address != 0));
        for index in 0..self.parts.len() {
            let part = &self.parts[index];
            let is_placed = part.extent().is_empty() || self.load_of(part).is_some();
            self.parts[index].is_mapped = self.is_image && is_allocated(part) && is_placed;
        }
        for index in 0..self.entries.len() {
            self.entries[index].parts = self.described_by(&self.entries[index].header);
        }
        self.add_unlisted_parts();
        self.find_movable_parts();
        Ok(())
    }

    /// The parts that a segment describes exactly.
    fn described_by(&self, segment: &Segment) -> Vec<usize> {
        let extent = segment.extent();
        let mut parts = self.parts_where(|part| match segment.kind {
            PT_NULL | PT_LOAD | PT_PHDR | PT_TLS | PT_GNU_STACK | PT_GNU_RELRO => false,
            PT_NOTE => part.header.kind == SHT_NOTE && contains(&extent, &part.extent()),
            _ => !extent.is_empty() && part.extent() == extent,
        });
        // An empty note that merely borders on a loaded segment is no part of it.
        if parts.iter().any(|&index| self.parts[index].is_mapped) {
            parts.retain(|&index| self.parts[index].is_mapped || !self.parts[index].extent().is_empty());
        }
        let mut cursor = extent.start;
        let is_tight = parts.iter().all(|&index| {
            let part = self.parts[index].extent();
            part.start.checked_sub(std::mem::replace(&mut cursor, part.end)).is_some_and(|padding| padding < 8)
        });
        let starts_there = parts.first().is_some_and(|&first| self.parts[first].header.offset == extent.start);
        if is_tight && starts_there && cursor == extent.end { parts } else { Vec::new() }
    }

    /// The parts that pass a test, in file order.
    pub(super) fn parts_where(&self, test: impl Fn(&Part) -> bool) -> Vec<usize> {
        let mut parts: Vec<usize> = (0..self.parts.len()).filter(|&index| test(&self.parts[index])).collect();
        parts.sort_by_key(|&index| (self.parts[index].extent().start, self.parts[index].extent().end));
        parts
    }

    fn add_unlisted_parts(&mut self) {
        for index in 0..self.entries.len() {
            let segment = self.entries[index].header;
            let kind = match segment.kind {
                PT_NOTE => SHT_NOTE,
                PT_INTERP => SHT_PROGBITS,
                _ => continue,
            };
            if self.entries[index].parts.is_empty() && self.check_alone(Owner::Entry(index), segment.extent()).is_ok() {
                self.entries[index].parts = vec![self.add_unlisted(kind, &segment, segment.extent())];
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
        let mut part = Part { header, ..Part::default() };
        part.is_mapped = self.is_image && (extent.is_empty() || self.load_of(&part).is_some());
        self.parts.push(part);
        self.parts.len() - 1
    }

    pub(super) fn find_movable_parts(&mut self) {
        let has_dynamic = self.sections().any(|section| section.kind == SHT_DYNAMIC);
        let interpreter = self.entries.iter().find(|entry| entry.header.kind == PT_INTERP);
        let interpreter = interpreter.and_then(|entry| entry.parts.first().copied());
        let claimed: Vec<Range<u64>> = self.loose_entries().map(|(_, extent)| extent).collect();
        for (index, part) in self.parts.iter_mut().enumerate() {
            let Section { kind, flags, .. } = part.header;
            let is_table = has_dynamic && pointers::dynamic_tag(kind).is_some();
            part.is_movable = part.is_mapped
                && (kind == SHT_NOTE || is_table || interpreter == Some(index))
                && flags & (SHF_WRITE | SHF_EXECINSTR | SHF_TLS) == 0
                && !claimed.iter().any(|extent| overlap(extent, &part.extent()));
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
        let mut others = self.occupants().into_iter().filter(|(_, other)| !matches!(other, Owner::Entry(_)));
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
        for (extent, owner) in self.occupants().into_iter().filter(|(_, owner)| !matches!(owner, Owner::Entry(_))) {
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
        Ok(())
    }

    /// The alignment that a part needs in a new place.
    pub(super) fn alignment(&self, index: usize) -> Result<u64> {
        let Section { align, kind, .. } = self.parts[index].header;
        match is_usable_alignment(align) {
            true => Ok(align.max(if kind == SHT_NOTE { 4 } else { 1 })),
            false => Err(self.blame(Owner::Part(index), UNUSABLE_ALIGNMENT)),
        }
    }
}

const UNUSABLE_ALIGNMENT: &str = "has an alignment that is not a power of two up to 2 MiB";

fn is_usable_alignment(align: u64) -> bool {
    align.count_ones() <= 1 && align <= MAX_ALIGN
}
