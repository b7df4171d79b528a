//! Pairing note sections with PT_NOTE segments.
//!
//! Runtimes read a code object's notes through PT_NOTE, and most tools through the section. After an edit to a note
//! section the two agree, even if they did not before. Sections under one PT_NOTE move together. A file without section
//! headers is edited through its segments, and there all loaded bytes count as data, zeros included.

use std::ops::Range;

use super::space::{Owner, gaps, overlap};
use super::{Layout, ProgramHeader, Region, UNLISTED};
use crate::abi::*;
use crate::{Error, Result, Section, Segment};

impl Layout<'_> {
    /// The note sections that a PT_NOTE covers, exactly or not.
    fn sections_under(&self, entry: &ProgramHeader) -> Vec<usize> {
        let mut regions = match entry.regions.is_empty() {
            true => self.regions_where(|region| {
                region.header.kind == SHT_NOTE
                    && region.lifted.is_none()
                    && overlap(&region.extent(), &entry.header.extent())
            }),
            false => entry.regions.clone(),
        };
        regions.retain(|&index| self.regions[index].is_listed());
        regions
    }

    /// Each PT_NOTE with its sections. One that covers none is taken to have lost track of a section that a loader
    /// should see and that no PT_NOTE covers.
    fn note_segments(&self) -> Vec<(usize, Vec<usize>)> {
        let notes = self.entries.iter().enumerate().filter(|(_, entry)| entry.header.kind == PT_NOTE);
        let mut pairs: Vec<_> = notes.map(|(index, entry)| (index, self.sections_under(entry))).collect();
        let mut is_covered = vec![false; self.regions.len()];
        pairs.iter().flat_map(|(_, regions)| regions).for_each(|&index| is_covered[index] = true);
        let visible = self.regions_where(|Region { header, .. }| {
            header.kind == SHT_NOTE && (header.flags & SHF_ALLOC != 0 || header.name == b".note")
        });
        let lost = visible.into_iter().filter(|&index| !is_covered[index]);
        for ((_, regions), index) in pairs.iter_mut().filter(|(_, regions)| regions.is_empty()).zip(lost) {
            regions.push(index);
        }
        pairs
    }

    /// Makes every PT_NOTE that disagrees with a section follow it. Says whether there was one.
    pub(super) fn reconcile(&mut self, section: usize) -> Result<bool> {
        let mut pairs = if self.regions[section].header.kind == SHT_NOTE { self.note_segments() } else { Vec::new() };
        pairs.retain(|(entry, regions)| regions.contains(&section) && self.entries[*entry].regions != *regions);
        if pairs.is_empty() {
            return Ok(false);
        }
        self.check()?;
        for (entry, regions) in pairs {
            let ProgramHeader { header, regions: stale } = &mut self.entries[entry];
            let mut extent = header.extent();
            (header.address, header.physical_address, header.memory_size) = (0, 0, 0);
            for index in std::mem::replace(stale, regions) {
                extent = self.forget(index);
            }
            if extent.end <= self.file.len() {
                gaps(extent, self.occupied()).into_iter().for_each(|gap| self.zero(gap));
            }
        }
        self.find_movable_regions();
        Ok(true)
    }

    /// Drops a region that no section header lists, and returns the bytes that it claimed.
    fn forget(&mut self, index: usize) -> Range<u64> {
        let header = Section { index: UNLISTED, ..Section::default() };
        std::mem::replace(&mut self.regions[index], Region { header, ..Region::default() }).extent()
    }

    /// The one region that holds the notes of the PT_NOTE that had this index.
    pub(crate) fn region_of_note_segment(&mut self, index: usize) -> Result<usize> {
        self.survey()?;
        let found = self.note_segments().into_iter().find(|(entry, _)| self.entries[*entry].header.index == index);
        let missing = || Error::at(self.header.segment_table_offset, format!("segment {index} is not a PT_NOTE"));
        let (entry, sections) = found.ok_or_else(missing)?;
        match (&sections[..], &self.entries[entry].regions[..]) {
            (&[region], _) | ([], &[region]) => Ok(region),
            ([], _) => Err(self.blame(Owner::Segment(entry), "overlaps other data or leaves the file")),
            _ => Err(self.blame(Owner::Segment(entry), "covers several sections, which must be replaced one by one")),
        }
    }

    /// Adds an empty note section, and in a linked file a PT_NOTE that follows it.
    pub(crate) fn add_note(&mut self, name: &str) -> Result<usize> {
        self.check()?;
        let flags = if self.is_image { SHF_ALLOC } else { 0 };
        let mut header = Section { index: UNLISTED, kind: SHT_NOTE, flags, align: 4, ..Section::default() };
        if !self.section_table.is_empty() {
            header.name_offset = self.add_section_name(name)?;
            header.index = self.regions.iter().filter(|region| region.is_listed()).count();
            header.header_offset = self.header.section_table_offset;
        } else if !self.is_image {
            return Err(Error::new("the file has neither sections nor loadable segments, so it cannot take a note"));
        }
        let index = self.regions.len();
        self.regions.push(Region { header, is_mapped: self.is_image, is_movable: self.is_image, ..Region::default() });
        if self.is_image {
            // Removing a note section with objcopy leaves its PT_NOTE behind, empty or over zeros.
            let is_unused = |entry: &ProgramHeader| {
                let is_blank =
                    |region: &Region| !region.is_listed() && region.lifted.is_none() && self.is_zero(&region.extent());
                entry.header.kind == PT_NOTE && matches!(entry.regions[..], [region] if is_blank(&self.regions[region]))
            };
            let header = Segment { index: UNLISTED, kind: PT_NOTE, flags: PF_R, align: 4, ..Segment::default() };
            let entry = ProgramHeader { header, regions: vec![index] };
            match self.entries.iter().position(is_unused) {
                Some(unused) => {
                    let stale = std::mem::replace(&mut self.entries[unused], entry).regions[0];
                    self.forget(stale);
                }
                None => self.entries.push(entry),
            }
        }
        Ok(index)
    }

    pub(super) fn add_section_name(&mut self, name: &str) -> Result<u32> {
        if self.names_index == 0 {
            return Err(self.blame(Owner::SectionTable, "has no string table for a new name"));
        }
        if name.contains('\0') {
            return Err(Error::new(format!("{name:?} cannot be the name of a section")));
        }
        let mut names = self.read(self.names_index);
        let offset = u32::try_from(names.len()).map_err(|_| self.blame(Owner::Region(self.names_index), "is full"))?;
        names.append([name.as_bytes(), b"\0"].concat().into());
        self.replace(self.names_index, names)?;
        Ok(offset)
    }
}
