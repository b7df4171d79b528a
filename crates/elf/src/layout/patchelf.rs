//! Leaving a host library in a shape that patchelf, and then GNU strip, can work on.
//!
//! Both tools expect what linkers write. Once sections have moved from behind the program header table, they need
//! the two precautions here.
//!
//! Wheel builders run patchelf on a library, often twice, and then strip it. The whole editor allows for that:
//!
//! - When sections move from behind the table, enough move to leave free entries, since patchelf 0.14 overwrites what
//!   it takes for free space.
//! - The annex ends at a 4 KiB boundary: a table is put there, or `.hip_fatbin` is padded with zeros. A second run of
//!   patchelf can empty the PT_LOAD that the first added. GNU strip gives that the offset at which the one before it
//!   ends, and the dynamic loader refuses it unless it is aligned.
//! - For the same reason, an edit that empties a PT_LOAD drops it, and also those in which patchelf has left only its
//!   fillers.
//! - An empty section gets the offset that goes with its address, and never one beyond the file, which strip would
//!   refuse.

use super::{Layout, PAGE};
use crate::Result;
use crate::abi::*;

/// What versions of patchelf write over the sections that they have moved away.
pub(super) const FILLERS: &[u8] = b"XZ";

impl Layout<'_> {
    /// The entries to leave free for patchelf, which adds one, and another for each note. In ET_DYN it looks for
    /// sections in its way by index, and so overlooks those after one that has moved. In ET_EXEC it would put
    /// `.dynamic` into any large gap, although that is read-only.
    pub(super) fn spare(&self) -> usize {
        let notes = self.regions.iter().filter(|region| region.header.kind == SHT_NOTE).count();
        if self.header.kind == ET_DYN { 1 + notes } else { 0 }
    }

    /// Whether the annex should end at a page boundary.
    ///
    /// With nothing in its way, patchelf 0.14 adds a PT_LOAD for just `.dynamic` and `.dynstr`, and its next run takes
    /// those out again. GNU strip gives the empty PT_LOAD the offset at which the one before it ends, which is the
    /// annex, and the dynamic loader refuses the file unless that offset is aligned.
    pub(super) fn wants_page_end(&self) -> bool {
        self.header.kind == ET_DYN && self.header.machine != EM_AMDGPU
    }

    /// Whether these regions can end exactly at a page boundary, and are none that patchelf would take away.
    pub(super) fn can_end_page(&self, regions: &[usize]) -> Result<bool> {
        let (size, align) = (self.pack(regions).size, self.common_alignment(regions)?);
        let stays = |&index: &usize| !matches!(self.regions[index].header.kind, SHT_STRTAB | SHT_PROGBITS);
        Ok(align <= PAGE && size.is_multiple_of(align) && regions.iter().all(stays))
    }
}
