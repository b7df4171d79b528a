//! Windows hosts: DLLs and programs (PE), and their object files (COFF).
//!
//! Nothing moves in these files, so an edit is written only where its result fits the old place.

use std::ops::Range;

use hsaco_elf::Rope;
use object::read::coff::{CoffFile, CoffHeader, Symbol};
use object::read::pe::{ImageNtHeaders, ImageOptionalHeader, PeFile};
use object::{File, FileKind, LittleEndian, Object, ObjectSection, pe};

use super::fatbin;
use super::host::{Host, NewContents, Role, Section, SectionChange};
use crate::container::{Container, Items};
use crate::error::{Error, Result, bail};
use crate::fields::{disjoint, span};
use crate::options::Options;
use crate::rewriter::Rewriter;
use crate::source::Source;

pub(super) struct WindowsHost;

impl Container for WindowsHost {
    fn recognises(&self, bytes: &[u8], _: &Options) -> bool {
        bytes.starts_with(b"MZ") || matches!(FileKind::parse(bytes), Ok(FileKind::Coff | FileKind::CoffBig))
    }

    fn read<'a>(&self, source: Source<'a>) -> Result<Items<'a>> {
        Ok(host(&parse(source.bytes())?, &source)?.read())
    }

    fn write<'a>(&self, old: &'a [u8], source: Source<'_>, rewriter: &mut Rewriter) -> Result<Option<Rope<'a>>> {
        let file = parse(old)?;
        let mut changes = host(&file, &source)?.rewrite(old, rewriter)?;
        changes.retain(SectionChange::is_changed);
        if changes.is_empty() {
            return Ok(None);
        }
        disjoint(parts(&file), "the sections and tables of the Windows binary")?;
        let mut new = Rope::from(old);
        for change in &changes {
            let Some(contents) = in_place(old, change) else {
                bail!(
                    "the code at {:#x} no longer fits its place, and nothing can move in a Windows binary: make room \
                     with `hsaco prune`, or extract the object and load it with hipModuleLoad",
                    change.range.start
                );
            };
            new.overwrite(change.range.start as u64, contents);
        }
        if changes.iter().any(SectionChange::shrinks) {
            rewriter.remark(&source, "a Windows binary keeps its size, and the freed bytes are zeros");
        }
        let is_signed = match &file {
            File::Pe32(image) => mend_image_checksum(image, &mut new),
            File::Pe64(image) => mend_image_checksum(image, &mut new),
            File::Coff(object) => mend_section_checksums(object, &changes, &mut new).map(|()| false)?,
            File::CoffBig(object) => mend_section_checksums(object, &changes, &mut new).map(|()| false)?,
            _ => false,
        };
        if is_signed {
            rewriter.remark(&source, "its Authenticode signature no longer holds: sign it again");
        }
        Ok(Some(new))
    }
}

/// The marks of these formats are so short that other files bear them by chance.
fn parse(bytes: &[u8]) -> Result<File<'_>> {
    File::parse(bytes)
        .map_err(|error| Error::no_gpu_code(format_args!("it starts like a PE or COFF file, but is none: {error}")))
}

fn host<'a>(file: &File<'_>, source: &Source<'a>) -> Result<Host<'a>> {
    let mut sections = Vec::new();
    for section in file.sections() {
        let name = section.name_bytes().unwrap_or_default();
        let Some(role) = Role::of(name) else { continue };
        let range = section.file_range().map(|(offset, size)| span(offset, size, source.range.len())).transpose();
        let range = range.map_err(|error| error.at(format_args!("section {}", String::from_utf8_lossy(name))))?;
        sections.push(Section { index: section.index().0, name, role, range });
    }
    Host::new(source, sections, format_args!("a PE or COFF file with no GPU section"))
}

/// Where the headers and the sections lie, and the symbols with their names, which come last in an object file.
fn parts(file: &File<'_>) -> impl Iterator<Item = Range<usize>> {
    fn tables<Header: CoffHeader>(header: &Header) -> (usize, u32) {
        let sections = header.number_of_sections() as usize * size_of::<pe::ImageSectionHeader>();
        (size_of::<Header>() + sections, header.pointer_to_symbol_table())
    }
    let (headers, symbols) = match file {
        File::Pe32(image) => (image.nt_headers().optional_header().size_of_headers() as usize, 0),
        File::Pe64(image) => (image.nt_headers().optional_header().size_of_headers() as usize, 0),
        File::Coff(object) => tables(object.coff_header()),
        File::CoffBig(object) => tables(object.coff_header()),
        _ => (0, 0),
    };
    let sections = file.sections().filter_map(|section| section.file_range()).filter(|range| range.0 > 0);
    let sections = sections.map(|(offset, size)| offset as usize..(offset + size) as usize);
    sections.chain(std::iter::once(0..headers)).chain((symbols > 0).then_some(symbols as usize..usize::MAX))
}

/// The new contents of a section, if they have the old size. Only bundles may be followed by zeros.
fn in_place<'a>(old: &'a [u8], change: &SectionChange<'a>) -> Option<Rope<'a>> {
    match &change.contents {
        NewContents::Bundles(_, bundles) => fatbin::keep_places(&old[change.range.clone()], bundles),
        NewContents::Whole(_, new) | NewContents::Data(new) => {
            (new.len() == change.range.len() as u64).then(|| new.clone())
        }
    }
}

/// Renews the checksum of a DLL or program, unless it is 0, which means none. Says whether the file is signed.
///
/// The checksum is the one's-complement sum of the file's 16-bit words, plus its length.
fn mend_image_checksum<Headers: ImageNtHeaders>(image: &PeFile<'_, Headers>, new: &mut Rope<'_>) -> bool {
    /// From the `PE` signature, in 32-bit and 64-bit files alike.
    const CHECKSUM_OFFSET: u64 = 88;
    if image.nt_headers().optional_header().check_sum() != 0 {
        let field = u64::from(image.dos_header().nt_headers_offset()) + CHECKSUM_OFFSET;
        new.overwrite(field, vec![0; 4].into());
        let shifted = new.chunks().flatten().zip([0, 8].into_iter().cycle());
        let mut sum: u64 = shifted.map(|(&byte, shift)| u64::from(byte) << shift).sum();
        while sum > 0xffff {
            sum = (sum & 0xffff) + (sum >> 16);
        }
        new.overwrite(field, ((sum + new.len()) as u32).to_le_bytes().to_vec().into());
    }
    image.data_directory(pe::IMAGE_DIRECTORY_ENTRY_SECURITY).is_some()
}

/// In an object file, the record after a section's symbol holds a checksum, by which a linker tells sections apart.
fn mend_section_checksums<'a, Header: CoffHeader>(
    object: &CoffFile<'a, &'a [u8], Header>,
    changes: &[SectionChange<'_>],
    new: &mut Rope<'_>,
) -> Result<()> {
    const CHECKSUM_OFFSET: usize = 8;
    let symbols = object.coff_symbol_table();
    for (index, symbol) in symbols.iter().filter(|(_, symbol)| symbol.has_aux_section()) {
        let Some(section) = symbol.section() else { continue };
        let record = symbols.aux_section(index).map_err(|error| Error::new(error.to_string()))?;
        let range = object.section_by_index(section).ok().and_then(|section| section.file_range());
        let Some((start, size)) = range.filter(|_| record.check_sum.get(LittleEndian) != 0) else { continue };
        let changes_before_end = changes.partition_point(|change| (change.range.start as u64) < start + size);
        if changes[..changes_before_end].last().is_some_and(|change| change.range.start as u64 >= start) {
            // CRC-32 without its inversions at the start and the end.
            let mut crc = crc32fast::Hasher::new_with_initial(!0);
            new.slice(start..start + size).chunks().for_each(|chunk| crc.update(chunk));
            let field = (index.0 + 1) * size_of::<Header::SymbolBytes>() + CHECKSUM_OFFSET;
            let field = u64::from(object.coff_header().pointer_to_symbol_table()) + field as u64;
            new.overwrite(field, (!crc.finalize()).to_le_bytes().to_vec().into());
        }
    }
    Ok(())
}
