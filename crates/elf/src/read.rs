//! The reader: the header, the two header tables, and the bytes they point to.

use std::cell::LazyCell;
use std::fmt;

use crate::abi::*;
use crate::class::Class;
use crate::{Error, Header, Result, Section, Segment};

/// A little-endian ELF file. Parsing reads its header tables; the contents are checked when they are asked for.
#[derive(Clone)]
pub struct Elf<'a> {
    bytes: &'a [u8],
    header: Header,
    sections: Vec<Section<'a>>,
    segments: Vec<Segment>,
}

impl<'a> Elf<'a> {
    /// Reads a file, which need not be aligned in memory.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let mut elf = Self { bytes, header: Header::parse(bytes)?, sections: Vec::new(), segments: Vec::new() };
        elf.sections = elf.read_sections()?;
        elf.segments = elf.read_segments()?;
        elf.name_sections()?;
        Ok(elf)
    }

    /// The whole file.
    pub fn bytes(&self) -> &'a [u8] {
        self.bytes
    }

    /// The ELF header.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// Every section, the null one included. Empty when the file has no section header table.
    pub fn sections(&self) -> &[Section<'a>] {
        &self.sections
    }

    /// Every program header.
    pub fn segments(&self) -> &[Segment] {
        &self.segments
    }

    /// The section with this index.
    pub fn section(&self, index: usize) -> Result<&Section<'a>> {
        let count = self.sections.len();
        self.sections.get(index).ok_or_else(|| {
            Error::at(self.header.section_table_offset, format!("there is no section {index}: the table has {count}"))
        })
    }

    /// The first section with this name.
    pub fn section_by_name(&self, name: &str) -> Option<&Section<'a>> {
        self.sections.iter().find(|section| section.name == name.as_bytes())
    }

    /// The section that `sh_link` names.
    pub fn linked_section(&self, section: &Section) -> Result<&Section<'a>> {
        let (link, count) = (section.link, self.sections.len());
        let linked = self.sections.get(link as usize);
        linked.ok_or_else(|| section.error(format!("has sh_link {link}, but there are only {count} sections")))
    }

    /// The contents of a section. Empty for NOBITS.
    pub fn section_data(&self, section: &Section) -> Result<&'a [u8]> {
        let (offset, size) = (section.offset, section.file_size());
        self.range(offset, size).ok_or_else(|| section.error(self.overrun(offset, size)))
    }

    /// The bytes that a segment has in the file.
    pub fn segment_data(&self, segment: &Segment) -> Result<&'a [u8]> {
        let (offset, size) = (segment.offset, segment.file_size);
        self.range(offset, size).ok_or_else(|| segment.error(self.overrun(offset, size)))
    }

    /// The file offset of `size` bytes at an address, if one PT_LOAD maps them all and they lie inside the file.
    pub fn offset_of(&self, address: u64, size: u64) -> Option<u64> {
        self.segments.iter().filter(|segment| segment.kind == PT_LOAD).find_map(|load| {
            let start = address.checked_sub(load.address)?;
            let offset = load.offset.checked_add(start)?;
            let is_mapped = start.checked_add(size)? <= load.file_size;
            (is_mapped && offset.checked_add(size)? <= self.bytes.len() as u64).then_some(offset)
        })
    }

    /// The index of the section that holds the section names, or 0.
    pub fn names_index(&self) -> usize {
        match (self.header.names_index, self.sections.first()) {
            (_, None) => 0,
            (SHN_XINDEX, Some(first)) => first.link as usize,
            (index, _) => index.into(),
        }
    }

    fn range(&self, offset: u64, size: u64) -> Option<&'a [u8]> {
        if size == 0 {
            return Some(&[]);
        }
        self.bytes.get(usize::try_from(offset).ok()?..)?.get(..usize::try_from(size).ok()?)
    }

    fn overrun(&self, offset: u64, size: u64) -> String {
        format!("runs past the end of the file: it takes {size} bytes from {offset:#x}, of {}", self.bytes.len())
    }

    /// Decodes a header table whose entries are `stride` bytes apart and hold `needed` bytes.
    fn table<T>(
        &self,
        name: &str,
        (offset, count): (u64, u64),
        (stride, needed): (u16, u64),
        decode: impl Fn(&[u8], Class, usize, u64) -> T,
    ) -> Result<Vec<T>> {
        if offset == 0 || count == 0 {
            return Ok(Vec::new());
        }
        if u64::from(stride) < needed {
            return Err(Error::at(offset, format!("the {name} table has entries of {stride} bytes, not {needed}")));
        }
        let size = count.saturating_mul(stride.into());
        let table = self.range(offset, size);
        let table =
            table.ok_or_else(|| Error::at(offset, format!("the {name} table {}", self.overrun(offset, size))))?;
        let (class, entries) = (self.header.class(), table.chunks_exact(stride.into()).enumerate());
        Ok(entries.map(|(i, entry)| decode(entry, class, i, offset + i as u64 * u64::from(stride))).collect())
    }

    fn read_sections(&self) -> Result<Vec<Section<'a>>> {
        let sizes = (self.header.section_entry_size, self.header.class().section_header_size());
        let read =
            |count| self.table("section header", (self.header.section_table_offset, count), sizes, Section::decode);
        match self.header.section_count {
            0 => read(read(1)?.first().map_or(0, |first| first.size)),
            count => read(count.into()),
        }
    }

    fn read_segments(&self) -> Result<Vec<Segment>> {
        let count = match (self.header.segment_count, self.sections.first()) {
            (PN_XNUM, Some(first)) => first.info.into(),
            (count, _) => count.into(),
        };
        let sizes = (self.header.segment_entry_size, self.header.class().program_header_size());
        self.table("program header", (self.header.segment_table_offset, count), sizes, Segment::decode)
    }

    fn name_sections(&mut self) -> Result<()> {
        let (index, count) = (self.names_index(), self.sections.len());
        if index == 0 {
            return Ok(());
        }
        let names = self.sections.get(index).ok_or_else(|| {
            let cause = format!("e_shstrndx is {index}, but there are only {count} sections");
            Error::at(self.header.class().file_header_size() - 2, cause)
        })?;
        let string_at = string_finder(self.section_data(names)?);
        for section in &mut self.sections {
            let offset = section.name_offset;
            section.name = string_at(offset)
                .ok_or_else(|| section.error(format!("has a name at {offset:#x} that leaves its string table")))?;
        }
        Ok(())
    }
}

/// Looks up the strings of a table. Long ones go through an index, so many uses of one cost no more than one.
pub(crate) fn string_finder<'a>(table: &'a [u8]) -> impl Fn(u32) -> Option<&'a [u8]> {
    const SHORT: usize = 256;
    let long_ends = LazyCell::new(|| {
        let mut start = 0;
        memchr::memchr_iter(0, table).filter(|&end| end - std::mem::replace(&mut start, end + 1) >= SHORT).collect()
    });
    move |offset| {
        let (start, rest) = (offset as usize, table.get(offset as usize..)?);
        if let Some(length) = memchr::memchr(0, &rest[..rest.len().min(SHORT)]) {
            return Some(&rest[..length]);
        }
        let ends: &Vec<usize> = &long_ends;
        let end = ends.get(ends.partition_point(|&end| end < start));
        end.map(|&end| &table[start..end]).or((table.is_empty()).then_some(table))
    }
}

impl fmt::Debug for Elf<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { header, sections, segments, .. } = self;
        f.debug_struct("Elf").field("header", header).field("sections", sections).field("segments", segments).finish()
    }
}
