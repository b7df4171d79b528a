//! New sections that no loader maps, and changes to single fields of the headers.

use super::Layout;
use crate::{Result, Rope, Section};

impl<'a> Layout<'a> {
    /// Adds a section after the others, and returns its index in the section header table.
    pub(crate) fn add_unmapped(&mut self, name: &str, mut header: Section<'a>, bytes: Rope<'a>) -> Result<usize> {
        self.check()?;
        header.name_offset = self.add_section_name(name)?;
        header.index = self.regions.iter().filter(|region| region.is_listed()).count();
        header.header_offset = self.header.section_table_offset;
        self.regions.push(super::Region { header, ..Default::default() });
        self.replace(self.regions.len() - 1, bytes)?;
        Ok(header.index)
    }

    pub(crate) fn set_section_alignment(&mut self, index: usize, align: u64) -> Result<()> {
        self.survey()?;
        self.regions[index].header.align = align;
        Ok(())
    }

    pub(crate) fn set_segment_alignment(&mut self, index: usize, align: u64) -> Result<()> {
        self.survey()?;
        let entries = self.entries.iter_mut().filter(|entry| entry.header.index == index);
        entries.for_each(|entry| entry.header.align = align);
        Ok(())
    }

    pub(crate) fn set_abi_version(&mut self, version: u8) {
        const EI_ABIVERSION: usize = std::mem::offset_of!(object::elf::Ident, abi_version);
        self.file.overwrite(EI_ABIVERSION as u64, vec![version].into());
    }
}
