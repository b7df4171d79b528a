//! The fixed-size records of ELF, in both classes.

use std::ops::Range;

use crate::abi::*;
use crate::{Error, Result};

/// ELF32 or ELF64, which decides the size of every record.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Class {
    pub is_64: bool,
}

impl Class {
    fn pick(self, narrow: u64, wide: u64) -> u64 {
        if self.is_64 { wide } else { narrow }
    }

    pub(crate) fn word_size(self) -> u64 {
        self.pick(4, 8)
    }

    pub(crate) fn file_header_size(self) -> u64 {
        self.pick(52, 64)
    }

    pub(crate) fn section_header_size(self) -> u64 {
        self.pick(40, 64)
    }

    pub(crate) fn program_header_size(self) -> u64 {
        self.pick(32, 56)
    }

    pub(crate) fn symbol_size(self) -> u64 {
        self.pick(16, 24)
    }

    /// The size of an entry, if sections of this type hold relocations.
    pub(crate) fn relocation_size(self, kind: u32) -> Option<u64> {
        match kind {
            SHT_REL => Some(2 * self.word_size()),
            SHT_RELA => Some(3 * self.word_size()),
            _ => None,
        }
    }

    /// The offset of `st_value` in a symbol. `st_size` follows it.
    pub(crate) fn symbol_value_offset(self) -> u64 {
        self.word_size()
    }

    /// The bytes of consecutive word-sized fields.
    pub(crate) fn words(self, values: &[u64]) -> Result<Vec<u8>> {
        if let Some(value) = values.iter().find(|&&value| !self.is_64 && value > u32::MAX.into()) {
            return Err(Error::new(format!("{value:#x} does not fit a field of a 32-bit ELF file")));
        }
        Ok(values.iter().flat_map(|value| value.to_le_bytes().into_iter().take(self.word_size() as usize)).collect())
    }

    /// The offset of `e_flags`. The sizes and counts of the tables follow it.
    pub(crate) fn flags_offset(self) -> u64 {
        self.pick(36, 48)
    }
}

/// Takes fields off the front of a record whose length has been checked.
pub(crate) struct Fields<'a>(pub &'a [u8], pub Class);

impl Fields<'_> {
    #[inline]
    fn take<const N: usize>(&mut self) -> [u8; N] {
        let (field, rest) = self.0.split_first_chunk().expect("the record is whole");
        self.0 = rest;
        *field
    }

    #[inline]
    pub(crate) fn u16(&mut self) -> u16 {
        u16::from_le_bytes(self.take())
    }

    #[inline]
    pub(crate) fn u32(&mut self) -> u32 {
        u32::from_le_bytes(self.take())
    }

    #[inline]
    pub(crate) fn word(&mut self) -> u64 {
        if self.1.is_64 { u64::from_le_bytes(self.take()) } else { self.u32().into() }
    }
}

/// The ELF header.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Header {
    /// Whether the class is ELF64.
    pub is_64: bool,
    /// `e_ident[EI_OSABI]`.
    pub os_abi: u8,
    /// `e_ident[EI_ABIVERSION]`.
    pub abi_version: u8,
    /// `e_type`.
    pub kind: u16,
    /// `e_machine`.
    pub machine: u16,
    /// `e_version`.
    pub version: u32,
    /// `e_flags`.
    pub flags: u32,
    /// `e_entry`.
    pub entry: u64,
    /// `e_shoff`.
    pub section_table_offset: u64,
    /// `e_phoff`.
    pub segment_table_offset: u64,
    pub(crate) segment_entry_size: u16,
    pub(crate) segment_count: u16,
    pub(crate) section_entry_size: u16,
    /// `e_shnum`. It is also 0 if there are too many sections for it.
    pub section_count: u16,
    pub(crate) names_index: u16,
}

impl Header {
    /// `e_machine` for a message: by name, if it is one that often lies beside AMD GPU code.
    pub fn machine_name(&self) -> String {
        match self.machine {
            EM_PPC64 => "64-bit PowerPC".into(),
            EM_X86_64 => "x86-64".into(),
            EM_AARCH64 => "AArch64".into(),
            EM_CUDA => "an NVIDIA GPU".into(),
            other => format!("machine {other}"),
        }
    }

    /// Reads the header alone, which takes at most 64 bytes.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        if !bytes.starts_with(MAGIC) {
            return Err(Error::at(0, "not an ELF file: the magic number is missing"));
        }
        let class = Class { is_64: bytes.get(4) == Some(&2) };
        if (bytes.len() as u64) < class.file_header_size() {
            return Err(Error::at(bytes.len() as u64, "the file ends inside the ELF header"));
        }
        match (bytes[4], bytes[5]) {
            (1 | 2, 1) => {}
            (1 | 2, 2) => return Err(Error::at(5, "big-endian ELF is not supported")),
            (1 | 2, order) => return Err(Error::at(5, format!("unknown ELF byte order {order}"))),
            (class, _) => return Err(Error::at(4, format!("unknown ELF class {class}"))),
        }
        let mut fields = Fields(&bytes[16..], class);
        let (kind, machine, version) = (fields.u16(), fields.u16(), fields.u32());
        let (entry, segment_table_offset, section_table_offset) = (fields.word(), fields.word(), fields.word());
        let (flags, _header_size) = (fields.u32(), fields.u16());
        Ok(Self {
            is_64: class.is_64,
            os_abi: bytes[7],
            abi_version: bytes[8],
            kind,
            machine,
            version,
            flags,
            entry,
            section_table_offset,
            segment_table_offset,
            segment_entry_size: fields.u16(),
            segment_count: fields.u16(),
            section_entry_size: fields.u16(),
            section_count: fields.u16(),
            names_index: fields.u16(),
        })
    }

    /// The fields that place and count the two tables, each with its offset.
    pub(crate) fn encode_tables(&self) -> Result<[(u64, Vec<u8>); 3]> {
        let (class, flags) = (self.class(), self.class().flags_offset());
        Ok([
            (flags - 2 * class.word_size(), class.words(&[self.segment_table_offset, self.section_table_offset])?),
            (flags + 8, self.segment_count.to_le_bytes().into()),
            (flags + 12, self.section_count.to_le_bytes().into()),
        ])
    }

    pub(crate) fn class(&self) -> Class {
        Class { is_64: self.is_64 }
    }
}

/// A section header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Section<'a> {
    /// Its place in the section header table.
    pub index: usize,
    /// Its name, without the NUL.
    pub name: &'a [u8],
    /// `sh_type`.
    pub kind: u32,
    /// `sh_flags`.
    pub flags: u64,
    /// `sh_addr`.
    pub address: u64,
    /// `sh_offset`.
    pub offset: u64,
    /// `sh_size`.
    pub size: u64,
    /// `sh_link`.
    pub link: u32,
    /// `sh_info`.
    pub info: u32,
    /// `sh_addralign`.
    pub align: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
    /// Where this header lies in the file.
    pub header_offset: u64,
    pub(crate) name_offset: u32,
}

impl Section<'_> {
    pub(crate) fn decode(mut fields: Fields, index: usize, header_offset: u64) -> Self {
        Self {
            index,
            header_offset,
            name: &[],
            name_offset: fields.u32(),
            kind: fields.u32(),
            flags: fields.word(),
            address: fields.word(),
            offset: fields.word(),
            size: fields.word(),
            link: fields.u32(),
            info: fields.u32(),
            align: fields.word(),
            entry_size: fields.word(),
        }
    }

    pub(crate) fn encode(&self, class: Class) -> Result<Vec<u8>> {
        let fields = [
            [self.name_offset, self.kind].map(u32::to_le_bytes).concat(),
            class.words(&[self.flags, self.address, self.offset, self.size])?,
            [self.link, self.info].map(u32::to_le_bytes).concat(),
            class.words(&[self.align, self.entry_size])?,
        ];
        Ok(fields.concat())
    }

    /// The number of bytes it takes in the file.
    pub fn file_size(&self) -> u64 {
        if matches!(self.kind, SHT_NULL | SHT_NOBITS) { 0 } else { self.size }
    }

    /// An error that names this section and points at its header.
    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Error {
        let name = match &self.name[..self.name.len().min(80)] {
            [] => String::new(),
            name => format!(" ({})", name.escape_ascii()),
        };
        Error::at(self.header_offset, format!("section {}{name} {problem}", self.index))
    }
}

/// A program header.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Segment {
    /// Its place in the program header table.
    pub index: usize,
    /// `p_type`.
    pub kind: u32,
    /// `p_flags`.
    pub flags: u32,
    /// `p_offset`.
    pub offset: u64,
    /// `p_vaddr`.
    pub address: u64,
    /// `p_filesz`.
    pub file_size: u64,
    /// `p_memsz`.
    pub memory_size: u64,
    /// `p_align`.
    pub align: u64,
    /// Where this header lies in the file.
    pub header_offset: u64,
    pub(crate) physical_address: u64,
}

impl Segment {
    pub(crate) fn decode(mut fields: Fields, index: usize, header_offset: u64) -> Self {
        let kind = fields.u32();
        let wide_flags = fields.1.is_64.then(|| fields.u32());
        Self {
            index,
            header_offset,
            kind,
            offset: fields.word(),
            address: fields.word(),
            physical_address: fields.word(),
            file_size: fields.word(),
            memory_size: fields.word(),
            flags: wide_flags.unwrap_or_else(|| fields.u32()),
            align: fields.word(),
        }
    }

    pub(crate) fn encode(&self, class: Class) -> Result<Vec<u8>> {
        let place =
            class.words(&[self.offset, self.address, self.physical_address, self.file_size, self.memory_size])?;
        let flags = self.flags.to_le_bytes().to_vec();
        let [second, third] = if class.is_64 { [flags, place] } else { [place, flags] };
        Ok([self.kind.to_le_bytes().to_vec(), second, third, class.words(&[self.align])?].concat())
    }

    pub(crate) fn extent(&self) -> Range<u64> {
        self.offset..self.offset.saturating_add(self.file_size)
    }

    pub(crate) fn set_address(&mut self, address: u64) {
        self.physical_address = self.physical_address.wrapping_add(address.wrapping_sub(self.address));
        self.address = address;
    }

    /// An error that names this segment and points at its header.
    pub(crate) fn error(&self, problem: impl std::fmt::Display) -> Error {
        Error::at(self.header_offset, format!("segment {} {problem}", self.index))
    }
}

/// An entry of a symbol table. [`Symbols::name`](crate::Symbols::name) fetches its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Symbol {
    /// Its place in the table.
    pub index: usize,
    /// `st_value`.
    pub value: u64,
    /// `st_size`.
    pub size: u64,
    /// One of `STT_*`.
    pub kind: u8,
    /// One of `STB_*`.
    pub binding: u8,
    /// One of `STV_*`.
    pub visibility: u8,
    /// `st_shndx` as it stands. [`Elf::section_of`](crate::Elf::section_of) resolves it.
    pub section: u16,
    /// Where this entry lies in the file.
    pub entry_offset: u64,
    pub(crate) name_offset: u32,
}

impl Symbol {
    #[inline]
    pub(crate) fn decode(mut fields: Fields, index: usize, entry_offset: u64) -> Self {
        let name_offset = fields.u32();
        let narrow = (!fields.1.is_64).then(|| (fields.word(), fields.word()));
        let ([info, other], section) = (fields.take(), fields.u16());
        let (value, size) = narrow.unwrap_or_else(|| (fields.word(), fields.word()));
        let (kind, binding, visibility) = (info & 0xf, info >> 4, other & 3);
        Self { index, value, size, kind, binding, visibility, section, entry_offset, name_offset }
    }
}

/// An entry of a REL or RELA section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Relocation {
    /// `r_offset`: an address in a linked file, an offset into the target section in a relocatable one.
    pub offset: u64,
    /// The index of its symbol.
    pub symbol: usize,
    /// Its type, such as `R_X86_64_RELATIVE`.
    pub kind: u32,
    /// `r_addend`, which REL entries lack.
    pub addend: Option<i64>,
    /// Where this entry lies in the file.
    pub entry_offset: u64,
}

impl Relocation {
    #[inline]
    pub(crate) fn decode(mut fields: Fields, entry_offset: u64) -> Self {
        let is_64 = fields.1.is_64;
        let (offset, info) = (fields.word(), fields.word());
        let (symbol, kind) = if is_64 { (info >> 32, info as u32) } else { (info >> 8, info as u32 & 0xff) };
        let addend = (!fields.0.is_empty()).then(|| fields.word());
        let addend = addend.map(|bits| if is_64 { bits as i64 } else { (bits as i32).into() });
        Self { offset, symbol: symbol as usize, kind, addend, entry_offset }
    }
}
