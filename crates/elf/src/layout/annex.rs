//! The annex: one read-only PT_LOAD above all others, for sections that have left their place.
//!
//! It bears no mark. Any last PT_LOAD that is read-only and holds nothing but whole sections serves, so a second edit
//! reuses the annex of the first, and a file does not gain a segment with each edit. Notes and loader tables in it are
//! packed anew; any other section keeps its address there while it fits.

use std::ops::Range;

use super::replace::Group;
use super::space::{Owner, gaps, overlap};
use super::{Layout, MAX_ANNEX_REGIONS, PAGE, ProgramHeader, Region, UNLISTED};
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
            let is_whole =
                |owner: Owner| matches!(owner, Owner::Region(index) if self.lies_in(&self.regions[index], last));
            (1..=MAX_ANNEX_REGIONS).contains(&inside.len())
                && inside.iter().all(|(_, owner)| is_whole(*owner))
                && self.loaded().filter(|other| overlap(other, &extent)).count() == 1
                && gaps(extent.clone(), self.occupied()).iter().all(|gap| self.is_zero(gap))
        };
        (self.is_annex_open || last.flags == PF_R && last.file_size == last.memory_size && is_reusable())
            .then_some(last)
    }

    fn lies_in(&self, region: &Region, load: &Segment) -> bool {
        region.is_mapped && region.header.kind != SHT_NOBITS && self.load_of(region) == Some(load)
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
            for index in self.regions_where(|region| self.lies_in(region, annex)) {
                self.regions[index].is_in_annex = true;
            }
        } else {
            let position = self.last_load();
            let last = self.entries[position].header;
            let align = self.loads().map(|load| load.align).fold(PAGE, u64::max);
            let mut header =
                Segment { index: UNLISTED, flags: PF_R, offset: 0, file_size: 0, memory_size: 0, align, ..last };
            // With this remainder the annex can follow the image in the file without padding.
            header.set_address((last.address + last.memory_size).next_multiple_of(align) + self.end_of_image() % align);
            self.entries.insert(position + 1, ProgramHeader { header, regions: Vec::new() });
        }
        self.is_annex_open = true;
    }

    /// Gives regions their addresses in the open annex. Movable ones that have none yet do not stand in the way.
    pub(super) fn move_to_annex(&mut self, regions: &[usize]) -> Result<()> {
        let group = self.pack(regions);
        let align = self.common_alignment(regions)?;
        let first = &self.regions[group.first()];
        let present = (first.is_in_annex && !first.is_movable).then_some(first.header.address);
        for &index in regions {
            self.lift(index);
            self.regions[index].is_in_annex = false;
        }
        let fixed =
            self.regions.iter().filter(|region| region.is_in_annex && (region.lifted.is_some() || !region.is_movable));
        let mut taken: Vec<Range<u64>> = fixed.map(addresses).filter(|range| !range.is_empty()).collect();
        taken.sort_by_key(|range| range.start);

        let stays = |&address: &u64| !taken.iter().any(|range| overlap(range, &(address..address + group.size)));
        let address = present.filter(stays).unwrap_or_else(|| {
            let base = self.entries[self.last_load()].header.address;
            let free = gaps(base..u64::MAX, taken.iter().cloned());
            let mut starts = free.iter().map(|gap| (gap.start.next_multiple_of(align), gap.end));
            starts.find(|(start, end)| start + group.size <= *end).expect("the last gap is endless").0
        });
        regions.iter().for_each(|&index| self.regions[index].is_in_annex = true);
        let position = self.last_load();
        let annex = &mut self.entries[position].header;
        annex.align = annex.align.max(align);
        self.set_addresses(&group, address)
    }

    /// Lifts everything in the annex. The movable regions also lose their addresses, and are returned in their groups.
    fn clear_annex(&mut self) -> Result<Vec<Vec<usize>>> {
        let mut groups = Vec::new();
        for index in 0..self.regions.len() {
            let region = &self.regions[index];
            if region.is_in_annex && region.is_movable && region.header.size > 0 {
                let group = self.companions(index)?;
                for &index in &group {
                    self.lift(index);
                    self.regions[index].is_in_annex = false;
                }
                groups.push(group);
            } else if region.is_in_annex {
                self.lift(index);
            }
        }
        Ok(groups)
    }

    /// Gives the groups addresses around the regions that keep theirs.
    fn fill_annex(&mut self, mut groups: Vec<Vec<usize>>) -> Result<()> {
        let mut last = None;
        for (position, group) in groups.iter().enumerate().filter(|_| self.wants_page_end()) {
            last = self.can_end_page(group)?.then_some(position).or(last);
        }
        let last = last.map(|position| groups.remove(position));
        groups.iter().try_for_each(|group| self.move_to_annex(group))?;
        let Some(last) = last else { return Ok(()) };
        let (group, base) = (self.pack(&last), self.entries[self.last_load()].header.address);
        let end = self
            .regions
            .iter()
            .filter(|region| region.is_in_annex)
            .map(|region| addresses(region).end)
            .fold(base, u64::max);
        last.iter().for_each(|&index| self.regions[index].is_in_annex = true);
        self.set_addresses(&group, (end + group.size).next_multiple_of(PAGE) - group.size)
    }

    /// Packs the movable regions around the others, and writes the annex into the file. An empty one is dropped.
    pub(super) fn close_annex(&mut self) -> Result<()> {
        if !self.is_annex_open {
            return Ok(());
        }
        let groups = self.clear_annex()?;
        if !self.move_home(&groups)? {
            self.fill_annex(groups)?;
        }
        let members = self.regions_where(|region| region.is_in_annex);
        let ranges = || members.iter().map(|&index| addresses(&self.regions[index]));
        let start = ranges().map(|range| range.start).min().unwrap_or(0);
        let size = ranges().map(|range| range.end).max().unwrap_or(0) - start;
        let members = members.iter().map(|&index| (index, self.regions[index].header.address - start)).collect();

        let position = self.last_load();
        let mut annex = self.entries.remove(position).header;
        let old = match annex.extent() {
            extent if extent.is_empty() => self.end_of_image()..self.end_of_image(),
            extent => self.free_start(extent.start)..self.free_end(extent.end),
        };
        let padding = if size == 0 { 0 } else { start.wrapping_sub(old.start) % annex.align.max(PAGE) };
        annex.offset = old.start + padding;
        self.splice(old, Rope::zeros(padding + size))?;
        self.put_down(&Group { members, size }, annex.offset);
        if size > 0 {
            annex.set_address(start);
            (annex.file_size, annex.memory_size) = (size, size);
            self.entries.insert(position, ProgramHeader { header: annex, regions: Vec::new() });
        }
        self.is_annex_open = false;
        self.fit_segment_table();
        Ok(())
    }
}

fn addresses(region: &Region) -> Range<u64> {
    region.header.address..region.header.address + region.header.size
}
