//! How long an object or a bundle is, where nothing around it says, and whether a file holds anything else.

use std::ops::Range;

use hsaco_elf::{Elf, abi};

use crate::batch::{Batch, Loaded};
use crate::fields::{expect_only_padding, span};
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
    elf_parts(elf)?.iter().map(|part| part.end).max()
}

/// All that the headers describe, themselves included. `None` if some of it lies past the bytes.
fn elf_parts(elf: &Elf<'_>) -> Option<Vec<Range<usize>>> {
    let (section_header_size, program_header_size) = if elf.header().is_64 { (64, 56) } else { (40, 32) };
    let sections = elf.sections().iter().flat_map(|section| {
        let size = if matches!(section.kind, abi::SHT_NULL | abi::SHT_NOBITS) { 0 } else { section.size };
        [(section.header_offset, section_header_size), (section.offset, size)]
    });
    let segments = elf.segments().iter();
    let segments = segments.flat_map(|it| [(it.header_offset, program_header_size), (it.offset, it.file_size)]);
    let parts = sections.chain(segments).filter(|part| part.1 > 0);
    parts.map(|(offset, size)| span(offset, size, elf.bytes().len()).ok()).collect()
}

/// Whether every byte of a batch is known to be an entry, a table of them, or zero. Only then may its file be deleted.
pub(crate) fn holds_only_its_entries(batch: &Batch<'_>, loaded: &Loaded<'_>) -> bool {
    if batch.bundle().is_some() {
        let is_all_listed = |plain: &[u8]| {
            let Ok(table) = Table::parse(plain, plain.len()) else { return false };
            let parts = table.rows.into_iter().map(|row| row.range).chain(Some(0..table.size));
            expect_only_padding(plain, parts, "").is_ok()
        };
        return loaded.with_whole(is_all_listed).unwrap_or(false);
    }
    if batch.kpack_name().is_some() {
        return !batch.lies_among_unknown_bytes;
    }
    // A bare object is all that its file holds, so it must account for the bytes itself.
    let Some(elf) = Elf::parse(loaded.all()).ok().filter(|_| batch.is_single) else { return false };
    let header = 0..if elf.header().is_64 { 64 } else { 52 };
    elf_parts(&elf).is_some_and(|parts| expect_only_padding(elf.bytes(), parts.into_iter().chain([header]), "").is_ok())
}
