//! Choosing the place for a section's new contents.

use std::collections::HashSet;
use std::ops::Range;

use super::space::{Owner, length, overlap};
use super::{Layout, MIN_CUT};
use crate::abi::*;
use crate::{Result, Rope};

/// Parts that stay together because one segment describes them all, laid out from offset 0.
pub(super) struct Group {
    /// Each part with its offset.
    pub members: Vec<(usize, u64)>,
    pub size: u64,
}

impl Group {
    pub(super) fn parts(&self) -> impl Iterator<Item = usize> {
        self.members.iter().map(|&(index, _)| index)
    }

    pub(super) fn first(&self) -> usize {
        self.members[0].0
    }
}

impl<'a> Layout<'a> {
    /// Gives a part new contents, and returns its address.
    pub(crate) fn replace(&mut self, index: usize, bytes: Rope<'a>) -> Result<u64> {
        self.survey()?;
        if index == 0 && self.parts[0].is_listed() || matches!(self.parts[index].header.kind, SHT_NULL | SHT_NOBITS) {
            return Err(self.blame(Owner::Part(index), "has no contents in the file"));
        }
        self.check_alone(Owner::Part(index), self.parts[index].extent())?;
        let is_new = self.parts[index].header.offset == 0 && self.parts[index].lifted.is_none();
        if !self.reconcile(index)? && bytes.len() == self.parts[index].header.size && !is_new {
            self.write(index, 0, bytes);
        } else {
            self.check()?;
            self.resize(index, bytes)?;
        }
        Ok(self.parts[index].header.address)
    }

    fn resize(&mut self, index: usize, bytes: Rope<'a>) -> Result<()> {
        let parts = self.companions(index)?;
        let first = &self.parts[parts[0]];
        let end = parts.iter().map(|&part| self.parts[part].extent().end).max().unwrap_or(0);
        let (old, address, is_mapped) = (first.header.offset..end, first.header.address, first.is_mapped);
        let old_size = self.parts[index].header.size;
        let load = self.load_of(first).map(|load| load.extent());
        if is_mapped && self.annex().is_some_and(|annex| Some(annex.extent()) == load) {
            self.open_annex();
        }

        let was_placed = self.parts[index].lifted.is_none();
        parts.iter().for_each(|&part| self.lift(part));
        if was_placed && !old.is_empty() {
            self.check_alone(Owner::Part(index), old.clone())?;
        }
        self.parts[index].header.size = bytes.len();
        self.parts[index].lifted = Some(bytes);
        let group = self.pack(&parts);

        if !is_mapped {
            return self.place_in_file(&group, old);
        }
        let fits = |load: Range<u64>| {
            let end = old.start + group.size;
            end <= old.end || end <= self.free_end(old.end).min(load.end)
        };
        if !self.parts[index].is_in_annex && old.start > 0 && load.is_some_and(fits) {
            self.set_addresses(&group, address)?;
            self.put_down(&group, old.start);
            return Ok(());
        }
        if self.parts[index].header.size > old_size && !self.parts[index].is_movable {
            self.check_may_move(index, &old, old_size)?;
        }
        if self.annex().is_some() || self.has_room_for_annex() {
            self.open_annex();
            self.move_to_annex(&parts)
        } else if self.header.machine == EM_AMDGPU && self.parts[index].header.kind == SHT_NOTE {
            self.unmap(&group)
        } else {
            Err(self.no_room())
        }
    }

    /// The parts that must stay next to this one, itself included, in order.
    pub(super) fn companions(&self, index: usize) -> Result<Vec<usize>> {
        let lists = || self.entries.iter().map(|entry| &entry.parts);
        let Some(parts) = lists().filter(|parts| parts.contains(&index)).max_by_key(|parts| parts.len()) else {
            return Ok(vec![index]);
        };
        let set: HashSet<&usize> = parts.iter().collect();
        let straddles =
            |other: &Vec<usize>| other.windows(2).any(|pair| set.contains(&pair[0]) != set.contains(&pair[1]));
        let is_mixed = parts.iter().any(|&part| self.parts[part].is_mapped != self.parts[index].is_mapped);
        if is_mixed || lists().any(straddles) {
            return Err(
                self.blame(Owner::Part(index), "lies under PT_NOTE segments that contradict the section headers")
            );
        }
        Ok(parts.clone())
    }

    pub(super) fn pack(&self, parts: &[usize]) -> Group {
        let mut group = Group { members: Vec::new(), size: 0 };
        for &index in parts {
            let offset = if group.size == 0 { 0 } else { group.size.next_multiple_of(self.notes_alignment(index)) };
            group.members.push((index, offset));
            group.size = offset + self.parts[index].header.size;
        }
        group
    }

    /// Notes under one PT_NOTE are read as one run, which has no room for more padding than this.
    fn notes_alignment(&self, index: usize) -> u64 {
        if self.parts[index].header.align == 8 { 8 } else { 4 }
    }

    /// Takes a part out of the file, leaving zeros.
    pub(super) fn lift(&mut self, index: usize) {
        let (extent, bytes) = (self.parts[index].extent(), self.read(index));
        let part = &mut self.parts[index];
        part.lifted = Some(bytes);
        if !extent.is_empty() {
            if part.is_mapped {
                self.vacated.push(part.header.address..part.header.address + length(&extent));
            }
            self.history.push((extent.clone(), length(&extent)));
            self.zero(extent);
        }
    }

    /// Writes lifted parts into free space.
    pub(super) fn put_down(&mut self, group: &Group, offset: u64) {
        for &(index, start) in &group.members {
            let bytes = self.parts[index].lifted.take().unwrap_or_default();
            self.parts[index].header.offset = offset + start;
            self.write(index, 0, bytes);
        }
    }

    /// Places parts that have no address to keep. What follows them in the file shifts if it must.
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
        if length(&old).checked_sub(group.size).is_none_or(|unused| unused >= MIN_CUT) {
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
        for index in group.parts() {
            let part = &mut self.parts[index];
            (part.is_mapped, part.is_movable, part.header.address) = (false, false, 0);
            part.header.flags &= !SHF_ALLOC;
        }
        for entry in
            self.entries.iter_mut().filter(|entry| entry.parts.first().is_some_and(|&i| !self.parts[i].is_mapped))
        {
            (entry.header.address, entry.header.physical_address, entry.header.memory_size) = (0, 0, 0);
        }
        self.place_at_end(group)
    }

    fn check_may_move(&self, index: usize, old: &Range<u64>, old_size: u64) -> Result<()> {
        let header = &self.parts[index].header;
        let reason = if header.flags & (SHF_WRITE | SHF_EXECINSTR | SHF_TLS) != 0 {
            "it is writable or executable"
        } else if self.loose_entries().any(|(_, extent)| overlap(&extent, old)) {
            "it is part of a larger segment"
        } else if self.is_relocated(header.address..header.address.saturating_add(old_size)) {
            "dynamic relocations apply to it"
        } else {
            return Ok(());
        };
        Err(self.blame(Owner::Part(index), &format!("has no room to grow, and cannot move because {reason}")))
    }
}
