//! The annex: one read-only PT_LOAD above all others, for sections that have left their place.

use std::ops::Range;

use super::replace::Group;
use super::space::{Owner, gaps, overlap};
use super::{Entry, Layout, MAX_ANNEX_PARTS, PAGE, Part, UNLISTED};
use crate::abi::*;
use crate::{Result, Rope, Segment};

impl Layout<'_> {
    /// The annex, if there is one. It bears no mark: any last PT_LOAD that is read-only and holds nothing but whole
    /// sections will do, since those that are not movable keep their addresses in it.
    pub(super) fn annex(&self) -> Option<&Segment> {
        let last = self.loads().next_back()?;
        let extent = last.extent();
        let is_reusable = || {
            let mut inside = self.occupants();
            inside.retain(|(other, _)| overlap(other, &extent));
            let is_whole = |owner: Owner| matches!(owner, Owner::Part(index) if self.lies_in(&self.parts[index], last));
            (1..=MAX_ANNEX_PARTS).contains(&inside.len())
                && inside.iter().all(|(_, owner)| is_whole(*owner))
                && self.loaded().filter(|other| overlap(other, &extent)).count() == 1
                && gaps(extent.clone(), self.occupied()).iter().all(|gap| self.is_zero(gap))
        };
        (self.is_annex_open || last.flags == PF_R && last.file_size == last.memory_size && is_reusable())
            .then_some(last)
    }

    fn lies_in(&self, part: &Part, load: &Segment) -> bool {
        part.is_mapped && part.header.kind != SHT_NOBITS && self.load_of(part) == Some(load)
    }

    /// The place of the last PT_LOAD in the table.
    fn last_load(&self) -> usize {
        self.entries.iter().rposition(|entry| entry.header.kind == PT_LOAD).expect("an image has a PT_LOAD")
    }

    fn end_of_image(&self) -> u64 {
        self.loaded().map(|extent| extent.end).fold(self.segment_table.end, u64::max)
    }

    /// Starts to rearrange the annex, or adds an empty one.
    pub(super) fn open_annex(&mut self) {
        if self.is_annex_open {
            return;
        }
        if let Some(annex) = self.annex() {
            for index in self.parts_where(|part| self.lies_in(part, annex)) {
                self.parts[index].is_in_annex = true;
            }
        } else {
            let position = self.last_load();
            let last = self.entries[position].header;
            let align = self.loads().map(|load| load.align).fold(PAGE, u64::max);
            let mut header =
                Segment { index: UNLISTED, flags: PF_R, offset: 0, file_size: 0, memory_size: 0, align, ..last };
            // With this remainder the annex can follow the image in the file without padding.
            header.set_address((last.address + last.memory_size).next_multiple_of(align) + self.end_of_image() % align);
            self.entries.insert(position + 1, Entry { header, parts: Vec::new() });
        }
        self.is_annex_open = true;
    }

    /// Gives parts their addresses in the open annex. Movable ones that have none yet do not stand in the way.
    pub(super) fn move_to_annex(&mut self, parts: &[usize]) -> Result<()> {
        let group = self.pack(parts);
        let align = group.parts().try_fold(1, |align, index| self.alignment(index).map(|own| own.max(align)))?;
        let first = &self.parts[group.first()];
        let present = (first.is_in_annex && !first.is_movable).then_some(first.header.address);
        for &index in parts {
            self.lift(index);
            self.parts[index].is_in_annex = false;
        }
        let fixed = self.parts.iter().filter(|part| part.is_in_annex && (part.lifted.is_some() || !part.is_movable));
        let mut taken: Vec<Range<u64>> = fixed.map(addresses).filter(|range| !range.is_empty()).collect();
        taken.sort_by_key(|range| range.start);

        let stays = |&address: &u64| !taken.iter().any(|range| overlap(range, &(address..address + group.size)));
        let address = present.filter(stays).unwrap_or_else(|| {
            let base = self.entries[self.last_load()].header.address;
            let free = gaps(base..u64::MAX, taken.iter().cloned());
            let mut starts = free.iter().map(|gap| (gap.start.next_multiple_of(align), gap.end));
            starts.find(|(start, end)| start + group.size <= *end).expect("the last gap is endless").0
        });
        parts.iter().for_each(|&index| self.parts[index].is_in_annex = true);
        let position = self.last_load();
        let annex = &mut self.entries[position].header;
        annex.align = annex.align.max(align);
        self.set_addresses(&group, address)
    }

    /// Packs the movable parts around the others, and writes the annex into the file.
    pub(super) fn close_annex(&mut self) -> Result<()> {
        if !self.is_annex_open {
            return Ok(());
        }
        for index in self.parts_where(|part| part.is_in_annex) {
            match &self.parts[index] {
                part if part.is_movable && part.lifted.is_none() && part.header.size > 0 => {
                    self.move_to_annex(&self.companions(index)?)?
                }
                _ => self.lift(index),
            }
        }
        let members = self.parts_where(|part| part.is_in_annex);
        let ranges = || members.iter().map(|&index| addresses(&self.parts[index]));
        let start = ranges().map(|range| range.start).min().unwrap_or(0);
        let size = ranges().map(|range| range.end).max().unwrap_or(0) - start;
        let members = members.iter().map(|&index| (index, self.parts[index].header.address - start)).collect();

        let position = self.last_load();
        let mut annex = self.entries.remove(position).header;
        let old = match annex.extent() {
            extent if extent.is_empty() => self.end_of_image()..self.end_of_image(),
            extent => self.free_start(extent.start)..self.free_end(extent.end),
        };
        let padding = start.wrapping_sub(old.start) % annex.align.max(PAGE);
        annex.offset = old.start + padding;
        self.splice(old, Rope::zeros(padding + size))?;
        self.put_down(&Group { members, size }, annex.offset);
        if size > 0 {
            annex.set_address(start);
            (annex.file_size, annex.memory_size) = (size, size);
            self.entries.insert(position, Entry { header: annex, parts: Vec::new() });
        }
        self.is_annex_open = false;
        self.fit_segment_table();
        Ok(())
    }
}

fn addresses(part: &Part) -> Range<u64> {
    part.header.address..part.header.address + part.header.size
}
