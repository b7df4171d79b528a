//! Choosing the place for a section's new contents.
//!
//! The first row that applies decides.
//!
//! | The section | Goes | What else changes |
//! |---|---|---|
//! | Keeps its size | In place | Nothing |
//! | Is not loaded | In place | What follows shifts, and stays aligned. A gap below 8 KiB stays, unless the annex changes too |
//! | Is loaded, and shrinks or fits the zeros behind it in its PT_LOAD | In place | Its size. A host's freed pages are cut |
//! | Is loaded and does not fit | To the annex | Its address, and what points to it. Its old place becomes zeros |
//! | Is a GPU object's note, with no room for an annex | To the end of the file | It loses SHF_ALLOC and its address |
//!
//! The last works because runtimes read notes from the file. A section cannot move if it is writable or executable,
//! lies within a larger segment such as PT_GNU_RELRO, or has dynamic relocations applied to it. A writable
//! `.hip_fatbin`, as ROCm 3 made it, does move and becomes read-only, since HIP only reads it. Older linkers round the
//! size of PT_GNU_RELRO up to a page; what lies beyond its PT_LOAD does not count as within it.

use std::collections::HashSet;
use std::ops::Range;

use super::space::{Owner, length, overlap};
use super::{Layout, MIN_CUT};
use crate::abi::*;
use crate::{Result, Rope};

/// Regions that stay together because one segment describes them all, laid out from offset 0.
pub(super) struct Group {
    /// Each region with its offset.
    pub members: Vec<(usize, u64)>,
    pub size: u64,
}

impl Group {
    pub(super) fn regions(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|&(index, _)| index)
    }

    pub(super) fn first(&self) -> usize {
        self.members[0].0
    }
}

impl<'a> Layout<'a> {
    /// Gives a region new contents, and returns its address.
    pub(crate) fn replace(&mut self, index: usize, bytes: Rope<'a>) -> Result<u64> {
        self.survey()?;
        if index == 0 && self.regions[0].is_listed() || matches!(self.regions[index].header.kind, SHT_NULL | SHT_NOBITS)
        {
            return Err(self.blame(Owner::Region(index), "has no contents in the file"));
        }
        self.check_alone(Owner::Region(index), self.regions[index].extent())?;
        let is_new = self.regions[index].header.offset == 0 && self.regions[index].lifted.is_none();
        if !self.reconcile(index)? && bytes.len() == self.regions[index].header.size && !is_new {
            self.write(index, 0, bytes);
        } else {
            self.check()?;
            self.resize(index, bytes)?;
        }
        Ok(self.regions[index].header.address)
    }

    pub(crate) fn treat_as_read_only(&mut self, index: usize) {
        self.regions[index].is_never_written = true;
    }

    fn resize(&mut self, index: usize, bytes: Rope<'a>) -> Result<()> {
        let regions = self.companions(index)?;
        let first = &self.regions[regions[0]];
        let end = regions.iter().map(|&region| self.regions[region].extent().end).max().unwrap_or(0);
        let (old, address, is_mapped) = (first.header.offset..end, first.header.address, first.is_mapped);
        let old_size = self.regions[index].header.size;
        let load = self.load_of(first).map(|load| load.extent());
        if is_mapped && self.annex().is_some_and(|annex| Some(annex.extent()) == load) {
            self.open_annex();
        }

        let was_placed = self.regions[index].lifted.is_none();
        regions.iter().for_each(|&region| self.lift(region));
        if was_placed && !old.is_empty() {
            self.check_alone(Owner::Region(index), old.clone())?;
        }
        self.regions[index].header.size = bytes.len();
        self.regions[index].lifted = Some(bytes);
        let group = self.pack(&regions);

        if !is_mapped {
            return self.place_in_file(&group, old);
        }
        let fits = |load: Range<u64>| {
            let end = old.start + group.size;
            end <= old.end || end <= self.free_end(old.end).min(load.end)
        };
        if !self.regions[index].is_in_annex && old.start > 0 && load.is_some_and(fits) {
            self.set_addresses(&group, address)?;
            self.put_down(&group, old.start);
            return Ok(());
        }
        if self.regions[index].is_never_written {
            self.regions[index].header.flags &= !SHF_WRITE;
        }
        if self.regions[index].header.size > old_size && !self.regions[index].is_movable {
            self.check_may_move(index, &old, old_size)?;
        }
        if self.annex().is_some() || self.has_room_for_annex() {
            self.open_annex();
            self.move_to_annex(&regions)
        } else if self.header.machine == EM_AMDGPU && self.regions[index].header.kind == SHT_NOTE {
            self.unmap(&group)
        } else {
            Err(self.no_room())
        }
    }

    /// The regions that must stay next to this one, itself included, in order.
    pub(super) fn companions(&self, index: usize) -> Result<Vec<usize>> {
        let lists = || self.entries.iter().map(|entry| &entry.regions);
        let Some(regions) = lists().filter(|regions| regions.contains(&index)).max_by_key(|regions| regions.len())
        else {
            return Ok(vec![index]);
        };
        let set: HashSet<&usize> = regions.iter().collect();
        let straddles =
            |other: &Vec<usize>| other.windows(2).any(|pair| set.contains(&pair[0]) != set.contains(&pair[1]));
        let is_mixed = regions.iter().any(|&region| self.regions[region].is_mapped != self.regions[index].is_mapped);
        if is_mixed || lists().any(straddles) {
            return Err(
                self.blame(Owner::Region(index), "lies under PT_NOTE segments that contradict the section headers")
            );
        }
        Ok(regions.clone())
    }

    pub(super) fn pack(&self, regions: &[usize]) -> Group {
        let mut group = Group { members: Vec::new(), size: 0 };
        for &index in regions {
            let offset = if group.size == 0 { 0 } else { group.size.next_multiple_of(self.notes_alignment(index)) };
            group.members.push((index, offset));
            group.size = offset + self.regions[index].header.size;
        }
        group
    }

    /// Notes under one PT_NOTE are read as one run, which has no room for more padding than this.
    fn notes_alignment(&self, index: usize) -> u64 {
        if self.regions[index].header.align == 8 { 8 } else { 4 }
    }

    /// Takes a region out of the file, leaving zeros.
    pub(super) fn lift(&mut self, index: usize) {
        let (extent, bytes) = (self.regions[index].extent(), self.read(index));
        let region = &mut self.regions[index];
        region.lifted = Some(bytes);
        if !extent.is_empty() {
            if region.is_mapped {
                self.vacated.push(region.header.address..region.header.address + length(&extent));
            }
            self.history.push((extent.clone(), length(&extent)));
            self.zero(extent);
        }
    }

    /// Writes lifted regions into free space.
    pub(super) fn put_down(&mut self, group: &Group, offset: u64) {
        for &(index, start) in &group.members {
            let bytes = self.regions[index].lifted.take().unwrap_or_default();
            self.regions[index].header.offset = offset + start;
            self.write(index, 0, bytes);
        }
    }

    /// Places regions that have no address to keep. What follows them in the file shifts if it must.
    fn place_in_file(&mut self, group: &Group, old: Range<u64>) -> Result<()> {
        if old.is_empty() {
            // The offset of an empty section is often meaningless.
            let is_misplaced = !(1..=self.file.len()).contains(&old.start)
                || !old.start.is_multiple_of(self.alignment(group.first())?)
                || self.occupied().chain(self.loaded().filter(|_| self.is_image)).any(|extent| overlap(&extent, &old));
            if is_misplaced {
                return self.place_at_end(group);
            }
        }
        // A small gap stays so that the file keeps its size, unless the annex is changing that anyway.
        if self.is_annex_open || length(&old).checked_sub(group.size).is_none_or(|unused| unused >= MIN_CUT) {
            self.splice(old.start..self.free_end(old.end), Rope::zeros(group.size))?;
        }
        self.put_down(group, old.start);
        Ok(())
    }

    fn place_at_end(&mut self, group: &Group) -> Result<()> {
        let offset = self.append(Rope::zeros(group.size), self.alignment(group.first())?)?;
        self.put_down(group, offset);
        Ok(())
    }

    /// The last resort for a GPU object's notes: runtimes read them from the file, so they need no address.
    fn unmap(&mut self, group: &Group) -> Result<()> {
        for index in group.regions() {
            let region = &mut self.regions[index];
            (region.is_mapped, region.is_movable, region.header.address) = (false, false, 0);
            region.header.flags &= !SHF_ALLOC;
        }
        for entry in
            self.entries.iter_mut().filter(|entry| entry.regions.first().is_some_and(|&i| !self.regions[i].is_mapped))
        {
            (entry.header.address, entry.header.physical_address, entry.header.memory_size) = (0, 0, 0);
        }
        self.place_at_end(group)
    }

    fn check_may_move(&self, index: usize, old: &Range<u64>, old_size: u64) -> Result<()> {
        let header = &self.regions[index].header;
        let reason = if header.flags & (SHF_WRITE | SHF_EXECINSTR | SHF_TLS) != 0 {
            "it is writable or executable"
        } else if self.loose_entries().any(|(_, extent)| overlap(&extent, old)) {
            "it is part of a larger segment"
        } else if self.is_relocated(header.address..header.address.saturating_add(old_size)) {
            "dynamic relocations apply to it"
        } else {
            return Ok(());
        };
        Err(self.blame(Owner::Region(index), &format!("has no room to grow, and cannot move because {reason}")))
    }
}
