//! Where the arguments lie in the kernarg segment.

use super::hidden::{self, PlacedHidden, SLOT};
use super::{Hidden, Kernel, check_version, ensure};
use crate::Error;
use crate::support::error::error;

/// The segment is read in dwords.
const LEAST_ALIGNMENT: u32 = 4;

/// The places of a kernel's arguments, in bytes from the start of the kernarg segment.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct KernargLayout {
    /// The offset of each of [`Kernel::arguments`].
    pub offsets: Vec<u32>,
    /// Where the hidden block starts, if the kernel has one.
    pub hidden_block: Option<u32>,
    /// The size of the segment.
    pub size: u32,
    /// The alignment of the segment.
    pub alignment: u32,
    hidden: Vec<PlacedHidden>,
}

impl KernargLayout {
    /// The offset of a hidden argument, if the metadata lists it. The runtime fills no others.
    pub fn hidden_offset(&self, hidden: Hidden) -> Option<u32> {
        self.hidden_entries().find(|(_, entry)| entry.hidden == Some(hidden)).map(|(offset, _)| offset)
    }

    /// Each with its offset in the segment.
    pub(super) fn hidden_entries(&self) -> impl Iterator<Item = (u32, PlacedHidden)> {
        self.hidden.iter().filter_map(|&entry| Some((self.hidden_block? + entry.offset, entry)))
    }

    /// Adds something at the end, and returns its offset.
    fn append(&mut self, size: u32, alignment: u32) -> Result<u32, Error> {
        let too_large = || error!(Invalid, "the arguments take 4 GiB or more");
        let offset = self.size.checked_next_multiple_of(alignment).ok_or_else(too_large)?;
        self.size = offset.checked_add(size).ok_or_else(too_large)?;
        self.alignment = self.alignment.max(alignment);
        Ok(offset)
    }

    pub(super) fn new(kernel: &Kernel, version: u8) -> Result<Self, Error> {
        let alignment = kernel.program.kernarg_alignment;
        ensure!(alignment == 0 || alignment.is_power_of_two(), "kernarg_alignment {alignment} is not a power of two");
        let mut layout = Self { offsets: Vec::new(), hidden_block: None, size: 0, alignment, hidden: Vec::new() };

        for (index, argument) in kernel.arguments.iter().enumerate() {
            let (size, alignment) = argument.kind.size_and_alignment();
            for alignment in [alignment].into_iter().chain(argument.kind.pointee_alignment()) {
                ensure!(alignment.is_power_of_two(), "argument {index}: alignment {alignment} is not a power of two");
            }
            let offset = layout.append(size, alignment)?;
            layout.offsets.push(offset);
        }
        let explicit_end = layout.size;
        if !kernel.hidden.is_empty() {
            layout.hidden = hidden::block(&kernel.hidden, version)?;
            layout.hidden_block = Some(layout.append(hidden::block_size(version), SLOT)?);
        }
        layout.append(0, LEAST_ALIGNMENT)?;

        if let size @ 1.. = kernel.program.kernarg_size {
            let ends = kernel.hidden.iter().filter_map(|&hidden| Some(layout.hidden_offset(hidden)? + hidden.size()));
            let needed = ends.max().unwrap_or(explicit_end);
            ensure!(size >= needed, "kernarg_size is {size}, but the arguments need {needed}: 0 has it computed");
            layout.hidden.retain(|entry| layout.hidden_block.is_some_and(|start| start + entry.end() <= size));
            layout.size = size;
        }
        Ok(layout)
    }
}

impl Kernel {
    /// Places the arguments for a code object version. It needs no register counts, so it can precede the code.
    pub fn layout(&self, version: u8) -> Result<KernargLayout, Error> {
        check_version(version)?;
        KernargLayout::new(self, version).map_err(|error| self.blame(error))
    }
}
