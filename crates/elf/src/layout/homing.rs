//! Giving up a GPU object's annex once its contents fit the space that they left, so that undoing an edit undoes its
//! growth.

use std::ops::Range;

use super::Layout;
use super::replace::Group;
use super::space::gaps;
use crate::Result;
use crate::abi::*;

impl Layout<'_> {
    /// Moves the lifted contents of the open annex to free space in other PT_LOADs, if all of them fit there.
    /// Says whether they did.
    pub(super) fn move_home(&mut self, groups: &[Vec<usize>]) -> Result<bool> {
        // Only sections tell padding from data. A host's table has to keep its spare entries.
        let is_possible = self.header.machine == EM_AMDGPU && !self.section_table.is_empty();
        if !is_possible || self.regions.iter().any(|region| region.is_in_annex) {
            return Ok(false);
        }
        let Some(places) = self.places_at_home(groups)? else { return Ok(false) };
        // The annex's own entry goes when it is closed empty. A section may be about to take its bytes.
        self.zero(self.segment_table.end - self.stride()..self.segment_table.end);
        self.segment_table.end -= self.stride();
        for (group, offset, address) in places {
            self.set_addresses(&group, address)?;
            self.put_down(&group, offset);
        }
        Ok(true)
    }

    /// The first offset and address at which each group fits.
    fn places_at_home(&self, groups: &[Vec<usize>]) -> Result<Option<Vec<(Group, u64, u64)>>> {
        let mut free = self.free_at_home();
        let mut places = Vec::new();
        for regions in groups {
            let (group, align) = (self.pack(regions), self.common_alignment(regions)?);
            let start = |gap: &Range<u64>| gap.start.next_multiple_of(align);
            let fits = |gap: &Range<u64>, bias: u64| bias.is_multiple_of(align) && start(gap) + group.size <= gap.end;
            let Some((gap, bias)) = free.iter_mut().find(|(gap, bias)| fits(gap, *bias)) else { return Ok(None) };
            let offset = start(gap);
            gap.start = offset + group.size;
            places.push((group, offset, offset.wrapping_add(*bias)));
        }
        Ok(Some(places))
    }

    /// The unclaimed zeros in read-only PT_LOADs, each with the distance from its offset to its address.
    fn free_at_home(&self) -> Vec<(Range<u64>, u64)> {
        let mut free = Vec::new();
        let annex = self.annex();
        for load in self.loads().filter(|&load| load.flags == PF_R && Some(load) != annex) {
            for mut gap in gaps(load.extent(), self.occupied()) {
                if self.is_blank_and_loaded_once(&gap) {
                    gap.start -= if gap.start == self.segment_table.end { self.stride() } else { 0 };
                    free.push((gap, load.address.wrapping_sub(load.offset)));
                }
            }
        }
        free
    }
}
