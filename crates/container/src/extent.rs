//! How long an object or a bundle is, where nothing around it says.

use hsaco_elf::{Elf, abi};

use crate::formats::bundle::{self, Table};
use crate::formats::ccob::{self, Header};

/// The length of the ELF file or the bundle that the bytes start with. `None` if it is neither, or damaged.
pub fn extent(bytes: &[u8]) -> Option<usize> {
    if bytes.starts_with(bundle::MAGIC) {
        return Table::parse(bytes, bytes.len()).ok().map(|table| table.extent());
    }
    if bytes.starts_with(ccob::MAGIC) {
        // With no room to decompress in, a header of version 1 has no answer.
        return Header::parse(bytes).and_then(|header| header.extent(bytes, 0)).ok();
    }
    elf_extent(&Elf::parse(bytes).ok()?)
}

/// The end of the last thing that the headers describe. `None` if that lies past the bytes.
pub(crate) fn elf_extent(elf: &Elf<'_>) -> Option<usize> {
    let (section_header_size, program_header_size) = if elf.header().is_64 { (64, 56) } else { (40, 32) };
    let sections = elf.sections().iter().flat_map(|section| {
        let size = if matches!(section.kind, abi::SHT_NULL | abi::SHT_NOBITS) { 0 } else { section.size };
        [(section.header_offset, section_header_size), (section.offset, size)]
    });
    let segments = elf.segments().iter();
    let segments = segments.flat_map(|it| [(it.header_offset, program_header_size), (it.offset, it.file_size)]);
    let ends = sections.chain(segments).filter(|part| part.1 > 0).map(|(offset, size)| offset.saturating_add(size));
    usize::try_from(ends.max()?).ok().filter(|&end| end <= elf.bytes().len())
}
