//! Which bytes of the file are taken, and which are free.

use std::ops::Range;

use super::{Layout, Region, patchelf};
use crate::abi::*;
use crate::{Error, Rope, Segment};

pub(super) fn length(range: &Range<u64>) -> u64 {
    range.end - range.start
}

/// Whether two ranges share a byte, or an empty one lies strictly inside the other.
pub(super) fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

pub(super) fn contains(outer: &Range<u64>, inner: &Range<u64>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

/// The stretches of `within` that lie between ranges sorted by their start.
pub(super) fn gaps(within: Range<u64>, taken: impl IntoIterator<Item = Range<u64>>) -> Vec<Range<u64>> {
    let (mut gaps, mut cursor) = (Vec::new(), within.start);
    for range in taken.into_iter().chain(std::iter::once(within.end..within.end)) {
        if cursor < range.start.min(within.end) {
            gaps.push(cursor..range.start.min(within.end));
        }
        cursor = cursor.max(range.end);
    }
    gaps
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Owner {
    Header,
    SegmentTable,
    SectionTable,
    Region(usize),
    /// A segment that is not a PT_LOAD and does not follow any region.
    Segment(usize),
}

impl Layout<'_> {
    /// Everything that has bytes in the file, by offset.
    pub(super) fn occupants(&self) -> Vec<(Range<u64>, Owner)> {
        let mut all = vec![
            (0..self.class().file_header_size(), Owner::Header),
            (self.segment_table.clone(), Owner::SegmentTable),
            (self.section_table.clone(), Owner::SectionTable),
        ];
        all.extend(self.regions.iter().enumerate().map(|(index, region)| (region.extent(), Owner::Region(index))));
        all.extend(self.loose_entries().map(|(index, extent)| (extent, Owner::Segment(index))));
        all.retain(|(extent, _)| !extent.is_empty());
        all.sort_by_key(|(extent, _)| extent.start);
        all
    }

    /// The bytes that two sections claim. One that runs past the end of the file is read by nobody, and does not count.
    pub(super) fn claimed_twice(&self) -> Vec<Range<u64>> {
        let (mut shared, mut end) = (Vec::<Range<u64>>::new(), 0);
        for (extent, owner) in self.occupants() {
            if matches!(owner, Owner::Region(_)) && extent.end <= self.file.len() {
                let twice = extent.start.max(shared.last().map_or(0, |last| last.end))..extent.end.min(end);
                shared.extend((!twice.is_empty()).then_some(twice));
                end = end.max(extent.end);
            }
        }
        shared
    }

    pub(super) fn occupied(&self) -> impl Iterator<Item = Range<u64>> + use<> {
        self.occupants().into_iter().map(|(extent, _)| extent)
    }

    /// The segments that claim bytes of their own accord, such as PT_GNU_RELRO.
    pub(super) fn loose_entries(&self) -> impl Iterator<Item = (usize, Range<u64>)> {
        self.entries.iter().enumerate().filter_map(|(index, entry)| {
            let is_loose = entry.regions.is_empty() && !matches!(entry.header.kind, PT_NULL | PT_LOAD | PT_PHDR);
            is_loose.then(|| (index, self.claim(&entry.header))).filter(|(_, extent)| !extent.is_empty())
        })
    }

    /// The bytes that a segment needs. PT_GNU_RELRO only names addresses to protect, and older linkers round its size
    /// in the file up to a page, over whatever follows its PT_LOAD.
    fn claim(&self, segment: &Segment) -> Range<u64> {
        let extent = segment.extent();
        if segment.kind != PT_GNU_RELRO {
            return extent;
        }
        let load = self.loaded().find(|load| load.contains(&extent.start));
        extent.start..load.map_or(extent.start, |load| load.end.min(extent.end))
    }

    /// An error about an occupant.
    pub(super) fn blame(&self, owner: Owner, problem: &str) -> Error {
        match owner {
            Owner::Header => Error::at(0, format!("the ELF header {problem}")),
            Owner::SegmentTable => {
                Error::at(self.header.segment_table_offset, format!("the program header table {problem}"))
            }
            Owner::SectionTable => {
                Error::at(self.header.section_table_offset, format!("the section header table {problem}"))
            }
            Owner::Region(index) => match &self.regions[index] {
                region if region.is_listed() => region.header.error(problem),
                region => Error::at(region.header.header_offset, format!("the data of a segment {problem}")),
            },
            Owner::Segment(index) => self.entries[index].header.error(problem),
        }
    }

    pub(super) fn loads(&self) -> impl DoubleEndedIterator<Item = &Segment> {
        self.entries.iter().map(|entry| &entry.header).filter(|segment| segment.kind == PT_LOAD)
    }

    /// The file ranges of the PT_LOADs that have any.
    pub(super) fn loaded(&self) -> impl Iterator<Item = Range<u64>> {
        self.loads().map(Segment::extent).filter(|extent| !extent.is_empty())
    }

    /// The PT_LOAD that brings a region to its address.
    pub(super) fn load_of(&self, region: &Region) -> Option<&Segment> {
        let bias = region.header.address.wrapping_sub(region.header.offset);
        self.loads()
            .find(|load| contains(&load.extent(), &region.extent()) && load.address.wrapping_sub(load.offset) == bias)
    }

    pub(super) fn is_zero(&self, range: &Range<u64>) -> bool {
        self.file.slice(range.clone()).leading_blanks(&[]) == length(range)
    }

    /// Whether a range holds only padding, which no second PT_LOAD brings to another address.
    pub(super) fn is_blank_and_loaded_once(&self, range: &Range<u64>) -> bool {
        self.loaded().filter(|other| overlap(other, range)).count() == 1
            && self.file.slice(range.clone()).leading_blanks(patchelf::FILLERS) == length(range)
    }

    pub(super) fn zero(&mut self, range: Range<u64>) {
        if !range.is_empty() {
            self.file.overwrite(range.start, Rope::zeros(length(&range)));
        }
    }

    /// Where the unclaimed zeros that begin at `from` end. They never cross the edge of a PT_LOAD.
    pub(super) fn free_end(&self, from: u64) -> u64 {
        self.blank_end(from, &[])
    }

    /// As `free_end`, with further bytes that count as zero.
    pub(super) fn blank_end(&self, from: u64, fillers: &[u8]) -> u64 {
        let taken = self.occupied().filter(|extent| extent.end > from).map(|extent| extent.start.max(from));
        let edges = self.loaded().flat_map(|extent| [extent.start, extent.end]).filter(|&edge| edge >= from);
        from + self.file.slice(from..taken.chain(edges).min().unwrap_or(u64::MAX)).leading_blanks(fillers)
    }

    /// Where the unclaimed zeros that end at `to` begin, outside any PT_LOAD.
    pub(super) fn free_start(&self, to: u64) -> u64 {
        let before = self.occupied().chain(self.loaded()).filter(|extent| extent.start < to);
        let start = before.map(|extent| extent.end.min(to)).max().unwrap_or(to);
        if self.is_zero(&(start..to)) { start } else { to }
    }

    /// The end of everything but the section header table. Empty sections count, as they do for runtimes.
    pub(super) fn end_of_contents(&self) -> u64 {
        let others = self.occupants().into_iter().filter(|(_, owner)| *owner != Owner::SectionTable);
        let extents =
            others.map(|(extent, _)| extent).chain(self.loaded()).chain(self.regions.iter().map(Region::extent));
        extents.map(|extent| extent.end).filter(|&end| end <= self.file.len()).max().unwrap_or(0)
    }
}
