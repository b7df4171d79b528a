//! Pairing note sections with PT_NOTE segments.

use std::ops::Range;

use super::space::{Owner, gaps, overlap};
use super::{Entry, Layout, Part, UNLISTED};
use crate::abi::*;
use crate::{Error, Result, Section, Segment};

impl Layout<'_> {
    /// The note sections that a PT_NOTE covers, exactly or not.
    fn sections_under(&self, entry: &Entry) -> Vec<usize> {
        let mut parts = match entry.parts.is_empty() {
            true => self.parts_where(|part| {
                part.header.kind == SHT_NOTE && part.lifted.is_none() && overlap(&part.extent(), &entry.header.extent())
            }),
            false => entry.parts.clone(),
        };
        parts.retain(|&index| self.parts[index].is_listed());
        parts
    }

    /// Each PT_NOTE with its sections. One that covers none is taken to have lost track of a section that a loader
    /// should see and that no PT_NOTE covers.
    fn note_segments(&self) -> Vec<(usize, Vec<usize>)> {
        let notes = self.entries.iter().enumerate().filter(|(_, entry)| entry.header.kind == PT_NOTE);
        let mut pairs: Vec<_> = notes.map(|(index, entry)| (index, self.sections_under(entry))).collect();
        let mut is_covered = vec![false; self.parts.len()];
        pairs.iter().flat_map(|(_, parts)| parts).for_each(|&index| is_covered[index] = true);
        let visible = self.parts_where(|Part { header, .. }| {
            header.kind == SHT_NOTE && (header.flags & SHF_ALLOC != 0 || header.name == b".note")
        });
        let lost = visible.into_iter().filter(|&index| !is_covered[index]);
        for ((_, parts), index) in pairs.iter_mut().filter(|(_, parts)| parts.is_empty()).zip(lost) {
            parts.push(index);
        }
        pairs
    }

    /// Makes every PT_NOTE that disagrees with a section follow it. Says whether there was one.
    pub(super) fn reconcile(&mut self, section: usize) -> Result<bool> {
        let mut pairs = if self.parts[section].header.kind == SHT_NOTE { self.note_segments() } else { Vec::new() };
        pairs.retain(|(entry, parts)| parts.contains(&section) && self.entries[*entry].parts != *parts);
        if pairs.is_empty() {
            return Ok(false);
        }
        self.check()?;
        for (entry, parts) in pairs {
            let Entry { header, parts: stale } = &mut self.entries[entry];
            let mut extent = header.extent();
            (header.address, header.physical_address, header.memory_size) = (0, 0, 0);
            for index in std::mem::replace(stale, parts) {
                extent = self.forget(index);
            }
            if extent.end <= self.file.len() {
                gaps(extent, self.occupied()).into_iter().for_each(|gap| self.zero(gap));
            }
        }
        self.find_movable_parts();
        Ok(true)
    }

    /// Drops a part that no section header lists, and returns the bytes that it claimed.
    fn forget(&mut self, index: usize) -> Range<u64> {
        let header = Section { index: UNLISTED, ..Section::default() };
        std::mem::replace(&mut self.parts[index], Part { header, ..Part::default() }).extent()
    }

    /// The one part that holds the notes of the PT_NOTE that had this index.
    pub(crate) fn part_of_note_segment(&mut self, index: usize) -> Result<usize> {
        self.survey()?;
        let found = self.note_segments().into_iter().find(|(entry, _)| self.entries[*entry].header.index == index);
        let missing = || Error::at(self.header.segment_table_offset, format!("segment {index} is not a PT_NOTE"));
        let (entry, sections) = found.ok_or_else(missing)?;
        match (&sections[..], &self.entries[entry].parts[..]) {
            (&[part], _) | ([], &[part]) => Ok(part),
            ([], _) => Err(self.blame(Owner::Entry(entry), "overlaps other data or leaves the file")),
            _ => Err(self.blame(Owner::Entry(entry), "covers several sections, which must be replaced one by one")),
        }
    }

    /// Adds an empty note section, and in a linked file a PT_NOTE that follows it.
    pub(crate) fn add_note(&mut self, name: &str) -> Result<usize> {
        self.check()?;
        let flags = if self.is_image { SHF_ALLOC } else { 0 };
        let mut header = Section { index: UNLISTED, kind: SHT_NOTE, flags, align: 4, ..Section::default() };
        if !self.section_table.is_empty() {
            header.name_offset = self.add_section_name(name)?;
            header.index = self.parts.iter().filter(|part| part.is_listed()).count();
            header.header_offset = self.header.section_table_offset;
        } else if !self.is_image {
            return Err(Error::new("the file has neither sections nor loadable segments, so it cannot take a note"));
        }
        let index = self.parts.len();
        self.parts.push(Part { header, is_mapped: self.is_image, is_movable: self.is_image, ..Part::default() });
        if self.is_image {
            // Removing a note section with objcopy leaves its PT_NOTE behind, empty or over zeros.
            let is_unused = |entry: &Entry| {
                let is_blank = |part: &Part| !part.is_listed() && part.lifted.is_none() && self.is_zero(&part.extent());
                entry.header.kind == PT_NOTE && matches!(entry.parts[..], [part] if is_blank(&self.parts[part]))
            };
            let header = Segment { index: UNLISTED, kind: PT_NOTE, flags: PF_R, align: 4, ..Segment::default() };
            let entry = Entry { header, parts: vec![index] };
            match self.entries.iter().position(is_unused) {
                Some(unused) => {
                    let stale = std::mem::replace(&mut self.entries[unused], entry).parts[0];
                    self.forget(stale);
                }
                None => self.entries.push(entry),
            }
        }
        Ok(index)
    }

    fn add_section_name(&mut self, name: &str) -> Result<u32> {
        if self.names_index == 0 {
            return Err(self.blame(Owner::SectionTable, "has no string table for a new name"));
        }
        if name.contains('\0') {
            return Err(Error::new(format!("{name:?} cannot be the name of a section")));
        }
        let mut names = self.read(self.names_index);
        let offset = u32::try_from(names.len()).map_err(|_| self.blame(Owner::Part(self.names_index), "is full"))?;
        names.append([name.as_bytes(), b"\0"].concat().into());
        self.replace(self.names_index, names)?;
        Ok(offset)
    }
}
