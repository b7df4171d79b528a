//! The fixed-size records of ELF, with plain numbers that serve both classes.

use std::ops::Range;

use object::LittleEndian as LE;
use object::elf::{self, ELFCLASS32, ELFCLASS64, ELFDATA2LSB, ELFDATA2MSB};
use object::read::elf::{FileHeader, ProgramHeader, Rel, Rela, SectionHeader, Sym};

use crate::abi::*;
use crate::class::{Class, by_class, encode, view};
use crate::{Error, Result};

const EI_CLASS: usize = std::mem::offset_of!(elf::Ident, class);
const EI_DATA: usize = std::mem::offset_of!(elf::Ident, data);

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
        let class = Class { is_64: bytes.get(EI_CLASS) == Some(&ELFCLASS64.0) };
        if (bytes.len() as u64) < class.file_header_size() {
            return Err(Error::at(bytes.len() as u64, "the file ends inside the ELF header"));
        }
        by_class!(class, FileHeader32 | FileHeader64 as Raw => Self::decode::<Raw>(view(bytes)))
    }

    fn decode<Raw: FileHeader<Endian = LE>>(raw: &Raw) -> Result<Self> {
        let refuse = |offset: usize, cause: String| Err(Error::at(offset as u64, cause));
        let ident = raw.e_ident();
        match (ident.class, ident.data) {
            (ELFCLASS32 | ELFCLASS64, ELFDATA2LSB) => {}
            (ELFCLASS32 | ELFCLASS64, ELFDATA2MSB) => return refuse(EI_DATA, "big-endian ELF is not supported".into()),
            (ELFCLASS32 | ELFCLASS64, order) => return refuse(EI_DATA, format!("unknown ELF byte order {}", order.0)),
            (class, _) => return refuse(EI_CLASS, format!("unknown ELF class {}", class.0)),
        }
        Ok(Self {
            is_64: ident.class == ELFCLASS64,
            os_abi: ident.os_abi.0,
            abi_version: ident.abi_version,
            kind: raw.e_type(LE).0,
            machine: raw.e_machine(LE).0,
            version: raw.e_version(LE),
            flags: raw.e_flags(LE).0,
            entry: raw.e_entry(LE).into(),
            section_table_offset: raw.e_shoff(LE).into(),
            segment_table_offset: raw.e_phoff(LE).into(),
            segment_entry_size: raw.e_phentsize(LE),
            segment_count: raw.e_phnum(LE),
            section_entry_size: raw.e_shentsize(LE),
            section_count: raw.e_shnum(LE),
            names_index: raw.e_shstrndx(LE).0,
        })
    }

    /// The header `old`, with what this one says of the two tables and of the section names.
    pub(crate) fn encode_tables(&self, old: &[u8]) -> Result<Vec<u8>> {
        Ok(encode!(
            self.class(),
            FileHeader32
                | FileHeader64 {
                    e_phoff: self.segment_table_offset,
                    e_shoff: self.section_table_offset,
                    e_phnum: self.segment_count,
                    e_shnum: self.section_count,
                    e_shstrndx: self.names_index,
                    ..*view(old)
                }
        ))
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
    pub(crate) fn decode(bytes: &[u8], class: Class, index: usize, header_offset: u64) -> Self {
        let section = by_class!(class, SectionHeader32 | SectionHeader64 as Raw => Self::of::<Raw>(view(bytes)));
        Self { index, header_offset, ..section }
    }

    fn of<Raw: SectionHeader<Endian = LE>>(raw: &Raw) -> Self {
        Self {
            name_offset: raw.sh_name(LE),
            kind: raw.sh_type(LE).0,
            flags: raw.sh_flags(LE).0,
            address: raw.sh_addr(LE).into(),
            offset: raw.sh_offset(LE).into(),
            size: raw.sh_size(LE).into(),
            link: raw.sh_link(LE),
            info: raw.sh_info(LE),
            align: raw.sh_addralign(LE).into(),
            entry_size: raw.sh_entsize(LE).into(),
            ..Self::default()
        }
    }

    pub(crate) fn encode(&self, class: Class) -> Result<Vec<u8>> {
        Ok(encode!(
            class,
            SectionHeader32
                | SectionHeader64 {
                    sh_name: self.name_offset,
                    sh_type: self.kind,
                    sh_flags: self.flags,
                    sh_addr: self.address,
                    sh_offset: self.offset,
                    sh_size: self.size,
                    sh_link: self.link,
                    sh_info: self.info,
                    sh_addralign: self.align,
                    sh_entsize: self.entry_size,
                }
        ))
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
    pub(crate) fn decode(bytes: &[u8], class: Class, index: usize, header_offset: u64) -> Self {
        let segment = by_class!(class, ProgramHeader32 | ProgramHeader64 as Raw => Self::of::<Raw>(view(bytes)));
        Self { index, header_offset, ..segment }
    }

    fn of<Raw: ProgramHeader<Endian = LE>>(raw: &Raw) -> Self {
        Self {
            kind: raw.p_type(LE).0,
            flags: raw.p_flags(LE).0,
            offset: raw.p_offset(LE).into(),
            address: raw.p_vaddr(LE).into(),
            physical_address: raw.p_paddr(LE).into(),
            file_size: raw.p_filesz(LE).into(),
            memory_size: raw.p_memsz(LE).into(),
            align: raw.p_align(LE).into(),
            ..Self::default()
        }
    }

    pub(crate) fn encode(&self, class: Class) -> Result<Vec<u8>> {
        Ok(encode!(
            class,
            ProgramHeader32
                | ProgramHeader64 {
                    p_type: self.kind,
                    p_flags: self.flags,
                    p_offset: self.offset,
                    p_vaddr: self.address,
                    p_paddr: self.physical_address,
                    p_filesz: self.file_size,
                    p_memsz: self.memory_size,
                    p_align: self.align,
                }
        ))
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
    pub(crate) fn decode(bytes: &[u8], class: Class, index: usize, entry_offset: u64) -> Self {
        by_class!(class, Sym32 | Sym64 as Raw => Self::of::<Raw>(view(bytes), index, entry_offset))
    }

    #[inline]
    fn of<Raw: Sym<Endian = LE>>(raw: &Raw, index: usize, entry_offset: u64) -> Self {
        Self {
            index,
            entry_offset,
            name_offset: raw.st_name(LE),
            value: raw.st_value(LE).into(),
            size: raw.st_size(LE).into(),
            kind: raw.st_type().0,
            binding: raw.st_bind().0,
            visibility: raw.st_visibility().0,
            section: raw.st_shndx(LE).0,
        }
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
    /// `bytes` are exactly one entry. A RELA entry is a REL entry and an addend.
    #[inline]
    pub(crate) fn decode(bytes: &[u8], class: Class, entry_offset: u64) -> Self {
        let has_addend = class.relocation_size(SHT_RELA) == Some(bytes.len() as u64);
        let addend = || by_class!(class, Rela32 | Rela64 as Raw => Self::addend_of::<Raw>(view(bytes)));
        let addend = has_addend.then(addend);
        by_class!(class, Rel32 | Rel64 as Raw => Self::of::<Raw>(view(bytes), addend, entry_offset))
    }

    fn of<Raw: Rel<Endian = LE>>(raw: &Raw, addend: Option<i64>, entry_offset: u64) -> Self {
        let (offset, symbol, kind) = (raw.r_offset(LE).into(), raw.r_sym(LE) as usize, raw.r_type(LE).0);
        Self { offset, symbol, kind, addend, entry_offset }
    }

    fn addend_of<Raw: Rela<Endian = LE>>(raw: &Raw) -> i64 {
        raw.r_addend(LE).into()
    }
}
