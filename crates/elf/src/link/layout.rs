//! Where each section lies in the file and in memory, and the segments that follow from that.

use std::collections::{HashMap, HashSet};

use super::usual::RELRO_PADDING;
use super::{Contents, Form, Image, PAGE, Place, Section, Symbol, Table, Value};
use crate::abi::*;
use crate::class::Class;
use crate::{Error, Result, Segment};

pub(super) const CLASS: Class = Class { is_64: true };
/// For a section's size and for the base. With fewer than 2¹⁶ sections, no sum of those overflows.
const LARGEST: u64 = 1 << 47;

/// Where one section lies.
#[derive(Clone, Copy, Default)]
pub(super) struct Extent {
    pub(super) offset: u64,
    pub(super) address: u64,
    pub(super) size: u64,
}

/// An image whose sections have their places.
pub(super) struct Layout<'a> {
    pub(super) image: &'a Image,
    positions: HashMap<&'a str, usize>,
    /// One for each section.
    pub(super) extents: Vec<Extent>,
    pub(super) segments: Vec<Segment>,
    /// Where the last section ends in the file.
    pub(super) end: u64,
}

pub(super) fn check_alignment(section: &str, align: u64) -> Result<()> {
    if align.is_power_of_two() && align <= PAGE {
        return Ok(());
    }
    Err(Error::new(format!("the alignment {align} in {section} is no power of two up to {PAGE}")))
}

impl Image {
    /// Adds the tables that the relocations need, and leaves out the optional sections that nothing uses.
    pub(super) fn settle_sections(&mut self) -> Result<()> {
        let relocated: HashSet<_> = self.relocations.iter().map(|it| it.place.section.as_str()).collect();
        if self.form == Form::Relocatable || self.keeps_relocations {
            let targets = self.sections.iter().filter(|section| relocated.contains(section.name.as_str()));
            let tables: Vec<_> = targets.map(|it| Table::RelocationsOf(it.name.clone()).section()).collect();
            let position = self.sections.iter().position(|section| section.holds(&Table::Symbols));
            let position = position.unwrap_or(self.sections.len());
            self.sections.splice(position..position, tables);
        }
        let mut inhabited = HashSet::new();
        for symbol in &self.symbols {
            if let Value::At(place) = &symbol.value {
                inhabited.insert(place.section.as_str());
            }
        }
        let has_dynamic_relocations = !self.dynamic_relocations()?.is_empty();
        if has_dynamic_relocations && !self.sections.iter().any(|section| section.holds(&Table::DynamicRelocations)) {
            return Err(Error::new("the loader must apply relocations, and there is no section for them"));
        }
        self.sections.retain(|section| {
            let is_empty = match &section.contents {
                Contents::Bytes(bytes) => bytes.is_empty(),
                Contents::Zeros(size) => *size == 0,
                Contents::Table(table) => *table == Table::DynamicRelocations && !has_dynamic_relocations,
            };
            !(section.is_optional && is_empty) || inhabited.contains(section.name.as_str())
        });
        Ok(())
    }
}

impl<'a> Layout<'a> {
    pub(super) fn new(image: &'a Image) -> Result<Self> {
        if image.sections.len() >= usize::from(SHN_LORESERVE) - 1 {
            return Err(Error::new(format!("{} sections are too many", image.sections.len())));
        }
        if !image.base.is_multiple_of(PAGE) || image.base > LARGEST {
            return Err(Error::new(format!("an image cannot start at {:#x}", image.base)));
        }
        let mut positions = HashMap::new();
        for (position, section) in image.sections.iter().enumerate() {
            check_alignment(&section.name, section.align)?;
            if positions.insert(section.name.as_str(), position).is_some() {
                return Err(Error::new(format!("two sections are named {}", section.name)));
            }
        }
        let extents = vec![Extent::default(); image.sections.len()];
        let mut layout = Self { image, positions, extents, segments: Vec::new(), end: 0 };

        // No size depends on an address, so a table that is made before the addresses are known has the right one.
        for (position, section) in image.sections.iter().enumerate() {
            let size = match &section.contents {
                Contents::Bytes(bytes) => bytes.len() as u64,
                Contents::Zeros(size) => *size,
                Contents::Table(table) => layout.table(table)?.len() as u64,
            };
            if size > LARGEST {
                return Err(Error::new(format!("the section {} is too large", section.name)));
            }
            layout.extents[position].size = size;
        }
        // The first round counts the segments, whose table comes before the sections.
        layout.place();
        layout.place();
        Ok(layout)
    }

    /// Segments follow each other in the file, and lie a page apart in memory.
    fn place(&mut self) {
        let image = self.image;
        let table_size = self.segments.len() as u64 * CLASS.program_header_size();
        self.end = CLASS.file_header_size() + table_size;
        let mut loads = Vec::new();
        let mut load = segment(PT_LOAD, PF_R, PAGE, Extent { offset: 0, address: image.base, size: self.end });
        for (section, extent) in image.sections.iter().zip(&mut self.extents) {
            let previous_end = self.end;
            extent.offset = (previous_end + u64::from(section.gap)).next_multiple_of(section.align);
            let is_in_file = !matches!(section.contents, Contents::Zeros(_));
            self.end = extent.offset + if is_in_file { extent.size } else { 0 };
            if image.form == Form::Relocatable || !section.is_loaded() {
                continue;
            }
            // Zeros that the file lacks can only be at the end of a segment.
            let zeros = load.memory_size - load.file_size;
            if permissions(section) != load.flags || zeros > 0 {
                let address = load.address + (extent.offset - load.offset) + zeros.next_multiple_of(PAGE) + PAGE;
                loads.push(load);
                load = segment(PT_LOAD, permissions(section), PAGE, Extent { offset: extent.offset, address, size: 0 });
            }
            extent.address = load.address + (extent.offset - load.offset);
            load.memory_size = extent.offset + extent.size - load.offset;
            if is_in_file {
                load.file_size = load.memory_size;
            } else {
                // `llvm-strip` keeps this offset, and moves what follows up to the segment's end. An offset that then
                // lay past the section headers would be taken by runtimes for the size of the file.
                extent.offset = previous_end.max(load.offset);
                self.end = extent.offset;
            }
        }
        loads.push(load);
        if image.form == Form::Linked {
            let offset = CLASS.file_header_size();
            let table = segment(PT_PHDR, PF_R, 8, Extent { offset, address: image.base + offset, size: table_size });
            self.segments = [vec![table], loads, self.other_segments()].concat();
        }
    }

    fn other_segments(&self) -> Vec<Segment> {
        let mut segments = Vec::new();
        if let Some(dynamic) = self.extent_of(&Table::Dynamic) {
            segments.push(segment(PT_DYNAMIC, PF_R | PF_W, 8, dynamic));
            if let Some(size) = self.image.relro_size {
                segments.push(segment(PT_GNU_RELRO, PF_R, 1, Extent { size, ..dynamic }));
            } else if let Ok(position) = self.position(RELRO_PADDING) {
                let memory_size = dynamic.size + self.extents[position].size;
                segments.push(Segment { memory_size, ..segment(PT_GNU_RELRO, PF_R, 1, dynamic) });
            }
        }
        segments.push(segment(PT_GNU_STACK, PF_R | PF_W, 0, Extent::default()));
        for (section, extent) in self.sections() {
            if section.kind == SHT_NOTE && section.is_loaded() {
                segments.push(segment(PT_NOTE, PF_R, section.align, extent));
            }
        }
        segments
    }

    pub(super) fn sections(&self) -> impl Iterator<Item = (&'a Section, Extent)> {
        self.image.sections.iter().zip(self.extents.iter().copied())
    }

    pub(super) fn position(&self, name: &str) -> Result<usize> {
        self.positions.get(name).copied().ok_or_else(|| Error::new(format!("there is no section {name}")))
    }

    /// The index of a table in the file, where the null section comes first.
    pub(super) fn index_of(&self, table: &Table) -> Result<u16> {
        let position = self.image.sections.iter().position(|section| section.holds(table));
        let position =
            position.ok_or_else(|| Error::new(format!("there is no section {}", table.clone().section().name)))?;
        Ok(position as u16 + 1)
    }

    pub(super) fn extent_of(&self, table: &Table) -> Option<Extent> {
        self.sections().find(|(section, _)| section.holds(table)).map(|(_, extent)| extent)
    }

    /// In a relocatable file, and in a section that is not loaded, this is the offset in the section.
    pub(super) fn address(&self, place: &Place) -> Result<u64> {
        Ok(self.extents[self.position(&place.section)?].address.wrapping_add(place.offset))
    }

    /// `st_value`.
    pub(super) fn value(&self, symbol: &Symbol) -> Result<u64> {
        match &symbol.value {
            Value::At(place) => self.address(place),
            Value::Absolute(number) => Ok(*number),
            Value::Undefined => Ok(0),
        }
    }
}

fn permissions(section: &Section) -> u32 {
    let if_set = |flag, permission| if section.flags & flag != 0 { permission } else { 0 };
    PF_R | if_set(SHF_WRITE, PF_W) | if_set(SHF_EXECINSTR, PF_X)
}

fn segment(kind: u32, flags: u32, align: u64, Extent { offset, address, size }: Extent) -> Segment {
    Segment {
        kind,
        flags,
        offset,
        address,
        physical_address: address,
        file_size: size,
        memory_size: size,
        align,
        ..Segment::default()
    }
}
