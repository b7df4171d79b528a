//! A file while it is being edited: its bytes, and where every section and segment lies now.
//!
//! An ELF file describes its bytes twice. Sections name the pieces for tools; segments (program headers) tell the
//! loader what to map where, a PT_LOAD bringing a range of the file to a range of addresses. Code refers to addresses,
//! so those are fixed, while offsets in the file may shift as long as each PT_LOAD keeps its place within a page.
//!
//! An edit lifts a section out of the file, which leaves zeros, and puts its new contents down wherever they fit. The
//! two tables are kept as lists meanwhile, and are written last. The section header table goes last whenever
//! contents overtake it, because a runtime that is handed a code object without a size takes the end of that table for
//! the end of the file. Bytes that nothing claims are kept, unless they are padding.
//!
//! | Module | Job |
//! |---|---|
//! | `survey`, `space` | Learn what the file holds, and which bytes are free |
//! | `replace`, `notes` | Choose a place: the old one, a `splice` of the file, or the `annex`, a PT_LOAD at the end |
//! | `pointers` | Update what refers to a section that has moved |
//! | `headers` | Add a section that no loader maps, and change single fields |
//! | `room`, `patchelf` | Let the program header table grow, in a way that other tools survive |
//! | `cut`, `homing` | Give back freed space, in a host file and in a GPU object |

mod annex;
mod cut;
mod headers;
mod homing;
mod notes;
mod patchelf;
mod pointers;
mod replace;
mod room;
mod space;
mod splice;
mod survey;

use std::ops::Range;

use crate::abi::*;
use crate::class::Class;
use crate::{Elf, Error, Header, Result, Rope, Section, Segment};
use space::{length, overlap};

/// The smallest page that any loader maps.
const PAGE: u64 = 4096;
/// The largest alignment that is honoured with padding: a huge page, which older GNU ld asks for by default.
const MAX_ALIGN: u64 = 2 << 20;
/// Unused space below this size stays in the file as zeros.
const MIN_CUT: u64 = 2 * PAGE;
/// Limits on counts that real files stay far below, so that a damaged one cannot cause quadratic work.
const MAX_SEGMENTS: usize = 256;
const MAX_ANNEX_REGIONS: usize = 64;

/// The index of a section or segment that the original tables lack.
const UNLISTED: usize = usize::MAX;

/// A section, or a stretch of a segment that has no section and is handled as if it had.
#[derive(Debug, Default)]
struct Region<'a> {
    header: Section<'a>,
    /// Whether a loader puts it at its address.
    is_mapped: bool,
    /// Whether only headers point to it, so that it may be moved unasked.
    is_movable: bool,
    is_in_annex: bool,
    /// Whether the caller knows that nothing writes to it, whatever its flags say.
    is_never_written: bool,
    /// Its contents, while it has no place in the file.
    lifted: Option<Rope<'a>>,
}

impl Region<'_> {
    fn extent(&self) -> Range<u64> {
        let size = if self.lifted.is_some() { 0 } else { self.header.file_size() };
        self.header.offset..self.header.offset.saturating_add(size)
    }

    fn is_listed(&self) -> bool {
        self.header.index != UNLISTED
    }
}

/// An entry of the program header table.
#[derive(Debug)]
struct ProgramHeader {
    header: Segment,
    /// The regions that it describes exactly, in file order. If there are any, it follows them.
    regions: Vec<usize>,
}

#[derive(Debug)]
pub(crate) struct Layout<'a> {
    /// The header of the original file.
    header: Header,
    file: Rope<'a>,
    /// The original sections under their own indices, then whatever has been added.
    regions: Vec<Region<'a>>,
    entries: Vec<ProgramHeader>,
    names_index: usize,
    section_table: Range<u64>,
    segment_table: Range<u64>,
    is_surveyed: bool,
    is_checked: bool,
    is_spliced: bool,
    /// Whether the PT_LOADs describe memory. Those of AMDIL merely group sections.
    is_image: bool,
    /// Whether the last PT_LOAD is an annex whose contents are being rearranged.
    is_annex_open: bool,
    pub(crate) keeps_freed_pages: bool,
    /// Each stretch of the file that has been given up, and the length of what took its place, in order of time.
    history: Vec<(Range<u64>, u64)>,
    /// The stretches of the original file that belong to several sections, in order.
    shared: Vec<Range<u64>>,
    /// The addresses that sections have left.
    vacated: Vec<Range<u64>>,
}

impl<'a> Layout<'a> {
    pub(crate) fn new(elf: &Elf<'a>) -> Self {
        let header = *elf.header();
        let table = |offset: u64, count: usize, stride: u16| match count {
            0 => 0..0,
            _ => offset..offset + count as u64 * u64::from(stride),
        };
        let mut layout = Self {
            header,
            file: elf.bytes().into(),
            regions: elf.sections().iter().map(|&header| Region { header, ..Region::default() }).collect(),
            entries: elf.segments().iter().map(|&header| ProgramHeader { header, regions: Vec::new() }).collect(),
            names_index: elf.names_index(),
            section_table: table(header.section_table_offset, elf.sections().len(), header.section_entry_size),
            segment_table: table(header.segment_table_offset, elf.segments().len(), header.segment_entry_size),
            is_surveyed: false,
            is_checked: false,
            is_spliced: false,
            is_image: false,
            is_annex_open: false,
            keeps_freed_pages: false,
            history: Vec::new(),
            vacated: Vec::new(),
            shared: Vec::new(),
        };
        layout.shared = layout.claimed_twice();
        layout
    }

    pub(crate) fn class(&self) -> Class {
        self.header.class()
    }

    /// The sections of the original file, as they are now.
    pub(crate) fn sections(&self) -> impl Iterator<Item = Section<'a>> {
        let original = self.regions.iter().enumerate().take_while(|(index, region)| region.header.index == *index);
        original.map(|(_, region)| region.header)
    }

    pub(crate) fn names_index(&self) -> usize {
        self.names_index
    }

    /// The contents of a region.
    pub(crate) fn read(&self, index: usize) -> Rope<'a> {
        let region = &self.regions[index];
        region.lifted.clone().unwrap_or_else(|| self.file.slice(region.extent()))
    }

    /// Overwrites bytes within a region.
    pub(crate) fn write(&mut self, index: usize, offset: u64, bytes: impl Into<Rope<'a>>) {
        let (region, bytes) = (&mut self.regions[index], bytes.into());
        match &mut region.lifted {
            _ if bytes.is_empty() => {}
            Some(contents) => contents.overwrite(offset, bytes),
            None => self.file.overwrite(region.header.offset + offset, bytes),
        }
    }

    /// Overwrites the bytes that lay at `offset` in the original file.
    pub(crate) fn patch(&mut self, offset: u64, bytes: Rope<'a>) -> Result<()> {
        let size = bytes.len();
        let refuse = |problem| Err(Error::at(offset, format!("a patch of {size} bytes {problem}")));
        let mut range = offset..offset.saturating_add(size);
        let next_shared = self.shared.get(self.shared.partition_point(|shared| shared.end <= offset));
        if next_shared.is_some_and(|shared| overlap(shared, &range)) {
            return refuse("lands where sections overlap");
        }
        for (old, new_length) in &self.history {
            if overlap(old, &range) {
                return refuse("lands in a section that has been resized");
            }
            if range.start >= old.end {
                let start = (range.start - length(old)).saturating_add(*new_length);
                range = start..start.saturating_add(size);
            }
        }
        if range.end > self.file.len() {
            return refuse("runs past the end of the file");
        }
        if overlap(&self.section_table, &range) || overlap(&self.segment_table, &range) {
            return refuse("lands in a header table");
        }
        if range.start < self.class().file_header_size() {
            return refuse("lands in the ELF header");
        }
        self.file.overwrite(range.start, bytes);
        Ok(())
    }

    pub(crate) fn set_flags(&mut self, flags: u32) {
        self.file.overwrite(self.class().flags_offset(), flags.to_le_bytes().to_vec().into());
    }

    /// The file, and why it still holds pages that the edit has emptied.
    pub(crate) fn finish(mut self) -> Result<(Rope<'a>, Option<String>)> {
        let mut remark = None;
        if self.is_image && self.is_checked {
            self.make_room()?;
            self.close_annex()?;
            self.cut()?;
            remark = self.why_uncut();
        }
        if self.is_surveyed {
            self.gather_empty_sections();
            self.place_section_table()?;
            self.write_tables()?;
        }
        Ok((self.file, remark))
    }

    /// Brings back the empty sections that a shrinking file has left beyond its end, where `strip` refuses them.
    fn gather_empty_sections(&mut self) {
        let (size, end) = (self.file.len(), self.end_of_contents());
        for Region { header, .. } in self.regions.iter_mut().filter(|_| self.is_spliced) {
            if header.size == 0 && header.offset > size {
                header.offset = end;
            }
        }
    }

    /// Runtimes take the end of the section header table for the end of the file, so it goes last.
    fn place_section_table(&mut self) -> Result<()> {
        let count = self.regions.iter().filter(|region| region.is_listed()).count();
        let (old, size) = (self.section_table.clone(), count as u64 * u64::from(self.header.section_entry_size));
        let is_overtaken = self.is_spliced && count > 0 && self.end_of_contents() > old.start;
        if is_overtaken || size != length(&old) {
            let mut table = self.file.slice(old.clone());
            table.push_zeros(size - table.len());
            self.section_table = 0..0;
            // patchelf 0.18 and later put the table inside a PT_LOAD, where nothing may shift.
            if self.is_image && self.loaded().any(|extent| overlap(&extent, &old)) {
                self.zero(old);
            } else {
                self.splice(self.free_start(old.start)..old.end, Rope::new())?;
            }
            let offset = self.append(table, self.class().word_size())?;
            self.section_table = offset..offset + size;
        }
        Ok(())
    }

    fn write_tables(&mut self) -> Result<()> {
        let (class, mut header) = (self.class(), self.header);
        let segments: Vec<Segment> = self.entries.iter().map(|entry| self.updated(entry)).collect();
        let listed = self.regions.iter().filter(|region| region.is_listed());
        let mut sections: Vec<Section> = listed.map(|region| region.header).collect();
        if !sections.is_empty() {
            header.section_table_offset = self.section_table.start;
            if header.section_count == 0 || sections.len() >= SHN_LORESERVE.into() {
                (header.section_count, sections[0].size) = (0, sections.len() as u64);
            } else {
                header.section_count = sections.len() as u16;
            }
        }
        if !segments.is_empty() {
            (header.segment_table_offset, header.segment_count) = (self.segment_table.start, segments.len() as u16);
        }
        let segments = segments.iter().map(|segment| segment.encode(class));
        self.write_table(self.segment_table.clone(), header.segment_entry_size, segments)?;
        let sections = sections.iter().map(|section| section.encode(class));
        self.write_table(self.section_table.clone(), header.section_entry_size, sections)?;
        let old = self.file.slice(..class.file_header_size()).to_vec();
        self.file.overwrite(0, header.encode_tables(&old)?.into());
        Ok(())
    }

    fn write_table(&mut self, at: Range<u64>, stride: u16, rows: impl Iterator<Item = Result<Vec<u8>>>) -> Result<()> {
        let mut table = self.file.slice(at.clone()).to_vec();
        for (index, row) in rows.enumerate() {
            let row = row?;
            table[index * usize::from(stride)..][..row.len()].copy_from_slice(&row);
        }
        self.file.overwrite(at.start, table.into());
        Ok(())
    }

    /// A program header, made to fit what it describes.
    fn updated(&self, entry: &ProgramHeader) -> Segment {
        let mut segment = entry.header;
        if let (Some(&first), Some(&last)) = (entry.regions.first(), entry.regions.last()) {
            let first = &self.regions[first];
            segment.offset = first.header.offset;
            segment.file_size = self.regions[last].extent().end.saturating_sub(segment.offset);
            if first.is_mapped {
                segment.set_address(first.header.address);
            }
            if first.is_mapped || (segment.memory_size == entry.header.file_size && segment.memory_size != 0) {
                segment.memory_size = segment.file_size;
            }
        } else if segment.kind == PT_PHDR && self.is_checked {
            segment.file_size = length(&self.segment_table);
            segment.memory_size = segment.file_size;
        }
        segment
    }
}
