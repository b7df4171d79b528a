//! Inserting and removing bytes of the file. No address changes.

use std::ops::Range;

use super::space::{contains, length, overlap};
use super::{Layout, PAGE};
use crate::abi::*;
use crate::{Result, Rope};

/// As much of an alignment as an offset honours. It cannot exceed the size of the file.
fn honoured(align: u64, offset: u64) -> u64 {
    1 << (align.max(1) | offset).trailing_zeros()
}

impl<'a> Layout<'a> {
    /// Puts bytes in the place of an unclaimed range, padded so that all that follows stays aligned.
    pub(super) fn splice(&mut self, range: Range<u64>, mut bytes: Rope<'a>) -> Result<()> {
        const IN_THE_WAY: &str = "overlaps a part of the file that must change its size";
        if let Some((_, owner)) = self.occupants().into_iter().find(|(extent, _)| overlap(extent, &range)) {
            return Err(self.blame(owner, IN_THE_WAY));
        }
        let is_across = |extent: &Range<u64>| !extent.is_empty() && overlap(extent, &range);
        let may_stretch = |extent: &Range<u64>| !self.is_image && contains(extent, &range);
        if let Some(load) = self.loads().find(|load| is_across(&load.extent()) && !may_stretch(&load.extent())) {
            return Err(load.error(IN_THE_WAY));
        }

        // Loaded things without bytes, such as .bss, stay with the image wherever their offsets point.
        let image_stays = self.is_image && self.loaded().all(|extent| extent.start < range.end);
        let (is_image, after) = (self.is_image, range.end..=self.file.len());
        let mut followers: Vec<(&mut u64, u64)> = Vec::new();
        let mut stretched = Vec::new();
        for region in
            self.regions.iter_mut().filter(|region| region.lifted.is_none() && !(region.is_mapped && image_stays))
        {
            let header = &mut region.header;
            if after.contains(&header.offset) {
                let align = honoured(header.align, header.offset);
                followers.push((&mut header.offset, align));
            } else if range.contains(&header.offset) {
                header.offset = range.start;
            }
        }
        for segment in self.entries.iter_mut().filter(|entry| entry.regions.is_empty()).map(|entry| &mut entry.header) {
            if segment.kind == PT_LOAD && is_across(&segment.extent()) {
                stretched.push(segment);
            } else if after.contains(&segment.offset) && !(segment.file_size == 0 && image_stays) {
                let is_paged = is_image && segment.kind == PT_LOAD;
                let align = if is_paged { segment.align.max(PAGE) } else { honoured(segment.align, segment.offset) };
                followers.push((&mut segment.offset, align));
            }
        }
        for table in [&mut self.section_table, &mut self.segment_table] {
            if after.contains(&table.start) {
                let align = honoured(self.header.class().word_size(), table.start);
                followers.extend([(&mut table.start, align), (&mut table.end, 1)]);
            }
        }

        let align = followers.iter().map(|(_, align)| *align).max().unwrap_or(1);
        bytes.push_zeros(length(&range).wrapping_sub(bytes.len()) % align);
        let shift = |value: u64| value - length(&range) + bytes.len();
        followers.into_iter().for_each(|(offset, _)| *offset = shift(*offset));
        for segment in stretched {
            if segment.memory_size == segment.file_size {
                segment.memory_size = shift(segment.memory_size);
            }
            segment.file_size = shift(segment.file_size);
        }

        self.history.push((range.clone(), bytes.len()));
        self.is_spliced = true;
        bytes.append(self.file.slice(range.end..));
        self.file = self.file.slice(..range.start);
        self.file.append(bytes);
        Ok(())
    }

    /// Inserts bytes after all other contents, and returns their offset.
    pub(super) fn append(&mut self, bytes: Rope<'a>, align: u64) -> Result<u64> {
        let mut end = self.end_of_contents();
        if overlap(&self.section_table, &(end..end)) {
            end = self.section_table.end;
        }
        let offset = end.next_multiple_of(align);
        let mut padded = Rope::zeros(offset - end);
        padded.append(bytes);
        // Empty sections at the very end must not be pushed past what is meant to come last.
        let empty = self.regions_where(|region| region.extent() == (end..end));
        self.splice(end..end, padded)?;
        empty.into_iter().for_each(|index| self.regions[index].header.offset = end);
        Ok(offset)
    }
}
