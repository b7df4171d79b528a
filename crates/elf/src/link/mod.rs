//! Writes a new HSA code object, linked or relocatable.
//!
//! An [`Image`] is plain data: sections in file order, symbols and relocations. [`Image::new`] starts with the sections
//! that lld writes, and the caller may add, remove and reorder them. [`Image::write`] derives the rest: addresses,
//! segments, tables and the values of relocated fields. It refuses what ELF cannot express, and does not judge whether
//! a loader takes the result.

mod file;
mod layout;
mod relocate;
mod tables;
mod usual;

pub use relocate::RelocationKind;
pub use usual::{AddedKernel, BSS, CODE_ALIGNMENT, DATA, DATA_REL_RO, NOTE, RODATA, S_NOP, TEXT};

use crate::abi::*;

/// The alignment of segments, and the largest that a section can have.
pub const PAGE: u64 = 0x1000;

/// Whether an object has been through the linker.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `ET_DYN`. Relocations are applied, except for those that depend on where the loader puts the image.
    Linked,
    /// `ET_REL`. Each section with relocations gets a table of them, right before `.symtab`.
    Relocatable,
}

/// Who runs the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Machine {
    /// An AMD GPU, under HSA.
    Gpu,
    /// A host. Its only kind of relocation is [`RelocationKind::Abs64`].
    X86_64,
}

/// All that goes into a file.
#[derive(Clone, Debug)]
pub struct Image {
    /// Linked or relocatable.
    pub form: Form,
    /// A GPU, unless the file is a library that holds code objects.
    pub machine: Machine,
    /// `e_ident[EI_ABIVERSION]`.
    pub abi_version: u8,
    /// `e_flags`.
    pub flags: u32,
    /// The address of the ELF header in a linked file: a multiple of [`PAGE`].
    pub base: u64,
    /// The size of a `PT_GNU_RELRO` that starts at `.dynamic`, if there is to be one.
    pub relro_size: Option<u64>,
    /// Whether `.dynstr` also has the names of the symbols that `.dynsym` lacks.
    pub has_unused_names: bool,
    /// Whether a name that is the end of another lies inside that one in its string table.
    pub shares_strings: bool,
    /// Whether a linked file also has the tables of a relocatable one, as with `--emit-relocs`.
    pub keeps_relocations: bool,
    /// Whether a field that the loader fills holds its addend until then, as with `--apply-dynamic-relocs`.
    pub writes_addends: bool,
    /// In file order, without the null section. No two have the same name.
    pub sections: Vec<Section>,
    /// In any order, without the null symbol.
    pub symbols: Vec<Symbol>,
    /// In the order of their tables.
    pub relocations: Vec<Relocation>,
}

/// A section to be written.
#[derive(Clone, Debug)]
pub struct Section {
    /// What a [`Place`] knows it by.
    pub name: String,
    /// `sh_type`.
    pub kind: u32,
    /// `sh_flags`. Neighbours with the same permissions share a segment.
    pub flags: u64,
    /// A power of two, up to [`PAGE`].
    pub align: u64,
    /// `sh_entsize`.
    pub entry_size: u64,
    /// Zeros before it, beyond those that align it.
    pub gap: u32,
    /// Whether it is left out if it has neither contents nor symbols.
    pub is_optional: bool,
    /// What it holds.
    pub contents: Contents,
}

impl Section {
    /// A section of plain bytes, aligned to 1.
    pub fn new(name: impl Into<String>, kind: u32, flags: u64, bytes: Vec<u8>) -> Self {
        Self {
            name: name.into(),
            kind,
            flags,
            align: 1,
            entry_size: 0,
            gap: 0,
            is_optional: false,
            contents: Contents::Bytes(bytes),
        }
    }

    fn is_loaded(&self) -> bool {
        self.flags & SHF_ALLOC != 0
    }

    fn holds(&self, table: &Table) -> bool {
        matches!(&self.contents, Contents::Table(own) if own == table)
    }
}

/// What a section holds.
#[derive(Clone, Debug)]
pub enum Contents {
    /// The caller's bytes.
    Bytes(Vec<u8>),
    /// So many zeros, which take no room in the file.
    Zeros(u64),
    /// What the writer works out.
    Table(Table),
}

/// A section that follows from the rest of the image.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Table {
    /// `.symtab`.
    Symbols,
    /// `.strtab`.
    Names,
    /// `.shstrtab`.
    SectionNames,
    /// `.dynsym`.
    DynamicSymbols,
    /// `.dynstr`.
    DynamicNames,
    /// `.hash`.
    Hash,
    /// `.gnu.hash`.
    GnuHash,
    /// `.rela.dyn`.
    DynamicRelocations,
    /// `.dynamic`.
    Dynamic,
    /// The relocations of the section with this name, for a linker.
    RelocationsOf(String),
}

/// A position in a section.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Place {
    /// The name of the section.
    pub section: String,
    /// From its start.
    pub offset: u64,
}

impl Place {
    /// So many bytes further on.
    #[must_use]
    pub fn plus(&self, distance: u64) -> Self {
        Self { section: self.section.clone(), offset: self.offset.saturating_add(distance) }
    }
}

/// A symbol to be written. `.dynsym` has those that are neither local nor hidden.
#[derive(Clone, Debug)]
pub struct Symbol {
    /// Without a NUL.
    pub name: Vec<u8>,
    /// One of `STT_*`.
    pub kind: u8,
    /// One of `STB_*`.
    pub binding: u8,
    /// One of `STV_*`.
    pub visibility: u8,
    /// What it stands for.
    pub value: Value,
    /// `st_size`.
    pub size: u64,
}

impl Symbol {
    /// A global, protected symbol, as compilers make for kernels and variables.
    pub fn new(name: impl Into<Vec<u8>>, kind: u8, place: Place, size: u64) -> Self {
        Self { name: name.into(), kind, binding: STB_GLOBAL, visibility: STV_PROTECTED, value: Value::At(place), size }
    }

    fn is_exported(&self) -> bool {
        self.binding != STB_LOCAL && matches!(self.visibility, STV_DEFAULT | STV_PROTECTED)
    }
}

/// What a symbol stands for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// An address in the image.
    At(Place),
    /// A number.
    Absolute(u64),
    /// Something that another object defines.
    Undefined,
}

/// A field whose value depends on a symbol's.
#[derive(Clone, Debug)]
pub struct Relocation {
    /// Where the field starts.
    pub place: Place,
    /// How its value is worked out.
    pub kind: RelocationKind,
    /// A position in [`Image::symbols`].
    pub symbol: usize,
    /// Added to the symbol's value.
    pub addend: i64,
}
