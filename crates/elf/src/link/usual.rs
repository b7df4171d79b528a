//! The sections and symbols that clang and lld give a code object.

use super::tables::{DYNAMIC_SIZE, RELOCATION_SIZE, SYMBOL_SIZE};
use super::{Contents, Form, Image, Machine, Place, Relocation, RelocationKind, Section, Symbol, Table};
use crate::abi::*;
use crate::{Error, Result};

/// The section of the notes.
pub const NOTE: &str = ".note";
/// The section of descriptors and constants.
pub const RODATA: &str = ".rodata";
/// The section of the code.
pub const TEXT: &str = ".text";
/// The section of constants that the loader writes addresses into.
pub const DATA_REL_RO: &str = ".data.rel.ro";
/// The section of initialised variables.
pub const DATA: &str = ".data";
/// The section of zeroed variables.
pub const BSS: &str = ".bss";

/// The zeros with which lld ends the range of `PT_GNU_RELRO`.
pub(super) const RELRO_PADDING: &str = ".relro_padding";

/// The alignment of a kernel's entry.
pub const CODE_ALIGNMENT: u64 = 256;
/// `s_nop 0` on every processor. It fills the gaps in code.
pub const S_NOP: u32 = 0xbf80_0000;

const DESCRIPTOR_ALIGNMENT: u64 = 64;
/// Where a kernel descriptor holds the distance from its own start to the entry.
const ENTRY_OFFSET_FIELD: u8 = 16;

/// Where [`Image::add_kernel`] has put a kernel.
#[derive(Clone, Debug)]
pub struct AddedKernel {
    /// The start of its code.
    pub entry: Place,
    /// The position of its function in [`Image::symbols`]. `NAME.kd` is the next.
    pub symbol: usize,
}

impl Table {
    /// Its section, as lld names and describes it.
    pub(super) fn section(self) -> Section {
        let (name, kind, flags, entry_size) = match &self {
            Self::Symbols => (".symtab", SHT_SYMTAB, 0, SYMBOL_SIZE),
            Self::Names => (".strtab", SHT_STRTAB, 0, 0),
            Self::SectionNames => (".shstrtab", SHT_STRTAB, 0, 0),
            Self::DynamicSymbols => (".dynsym", SHT_DYNSYM, SHF_ALLOC, SYMBOL_SIZE),
            Self::DynamicNames => (".dynstr", SHT_STRTAB, SHF_ALLOC, 0),
            Self::Hash => (".hash", SHT_HASH, SHF_ALLOC, 4),
            Self::GnuHash => (".gnu.hash", SHT_GNU_HASH, SHF_ALLOC, 0),
            Self::DynamicRelocations => (".rela.dyn", SHT_RELA, SHF_ALLOC, RELOCATION_SIZE),
            Self::Dynamic => (".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, DYNAMIC_SIZE),
            Self::RelocationsOf(target) => (&*format!(".rela{target}"), SHT_RELA, SHF_INFO_LINK, RELOCATION_SIZE),
        };
        let plain = Section::new(name, kind, flags, Vec::new());
        let align = if kind == SHT_STRTAB { 1 } else { 8 };
        Section { align, entry_size, is_optional: kind == SHT_RELA, contents: Contents::Table(self), ..plain }
    }
}

impl Image {
    /// An object with these note records, and the usual sections in the usual order.
    pub fn new(form: Form, abi_version: u8, flags: u32, notes: Vec<u8>) -> Self {
        let empty = |name, flags| Section::new(name, SHT_PROGBITS, SHF_ALLOC | flags, Vec::new());
        let optional = |name, flags| Section { is_optional: true, ..empty(name, flags) };
        let mut sections = vec![
            Section { align: 4, ..Section::new(NOTE, SHT_NOTE, SHF_ALLOC, notes) },
            Table::DynamicSymbols.section(),
            Table::GnuHash.section(),
            Table::Hash.section(),
            Table::DynamicNames.section(),
            Table::DynamicRelocations.section(),
            optional(RODATA, 0),
            Section { align: CODE_ALIGNMENT, ..empty(TEXT, SHF_EXECINSTR) },
            optional(DATA_REL_RO, SHF_WRITE),
            Table::Dynamic.section(),
            optional(DATA, SHF_WRITE),
            Section { kind: SHT_NOBITS, contents: Contents::Zeros(0), ..optional(BSS, SHF_WRITE) },
            Table::Symbols.section(),
            Table::Names.section(),
            Table::SectionNames.section(),
        ];
        if form == Form::Relocatable {
            sections.retain(|section| !(section.is_loaded() && matches!(section.contents, Contents::Table(_))));
        }
        Self {
            form,
            machine: Machine::Gpu,
            abi_version,
            flags,
            base: 0,
            relro_size: None,
            has_unused_names: false,
            shares_strings: false,
            keeps_relocations: false,
            writes_addends: false,
            sections,
            symbols: vec![],
            relocations: vec![],
        }
    }

    /// The position of a section in [`sections`](Self::sections).
    pub fn position(&self, name: &str) -> Result<usize> {
        let found = self.sections.iter().position(|section| section.name == name);
        found.ok_or_else(|| Error::new(format!("there is no section {name}")))
    }

    /// Puts a section right after the one with this name.
    pub fn insert_after(&mut self, name: &str, section: Section) -> Result<()> {
        let position = self.position(name)?;
        self.sections.insert(position + 1, section);
        Ok(())
    }

    /// Puts so many zeros after `.dynamic`, and a `PT_GNU_RELRO` over both.
    pub fn add_relro_padding(&mut self, size: u64) -> Result<()> {
        let section = Section::new(RELRO_PADDING, SHT_NOBITS, SHF_ALLOC | SHF_WRITE, Vec::new());
        self.insert_after(&Table::Dynamic.section().name, Section { contents: Contents::Zeros(size), ..section })
    }

    /// A section, which from now on has at least this alignment.
    fn aligned(&mut self, name: &str, align: u64) -> Result<&mut Section> {
        super::layout::check_alignment(name, align)?;
        let position = self.position(name)?;
        let section = &mut self.sections[position];
        section.align = section.align.max(align);
        Ok(section)
    }

    /// Adds bytes at the end of a section, and says where they start.
    pub fn append(&mut self, name: &str, bytes: &[u8], align: u64) -> Result<Place> {
        let section = self.aligned(name, align)?;
        let Contents::Bytes(contents) = &mut section.contents else {
            return Err(Error::new(format!("the section {name} takes no bytes")));
        };
        let start = contents.len().next_multiple_of(align as usize);
        if section.flags & SHF_EXECINSTR != 0 {
            contents.resize(contents.len().next_multiple_of(size_of_val(&S_NOP)).min(start), 0);
            contents.extend(S_NOP.to_le_bytes().into_iter().cycle().take(start - contents.len()));
        }
        contents.resize(start, 0);
        contents.extend(bytes);
        Ok(Place { section: name.into(), offset: start as u64 })
    }

    /// Adds zeros at the end of a section that takes no room in the file, and says where they start.
    pub fn reserve(&mut self, name: &str, size: u64, align: u64) -> Result<Place> {
        let Contents::Zeros(total) = &mut self.aligned(name, align)?.contents else {
            return Err(Error::new(format!("the section {name} takes room in the file")));
        };
        let too_large = || Error::new(format!("the section {name} is too large"));
        let start = total.checked_next_multiple_of(align).ok_or_else(too_large)?;
        *total = start.checked_add(size).ok_or_else(too_large)?;
        Ok(Place { section: name.into(), offset: start })
    }

    /// Adds a symbol, and returns its position.
    pub fn define(&mut self, symbol: Symbol) -> usize {
        self.symbols.push(symbol);
        self.symbols.len() - 1
    }

    /// Adds a kernel of code object v3 or later, and points its descriptor at its code.
    pub fn add_kernel(&mut self, name: &[u8], descriptor: &[u8], code: &[u8]) -> Result<AddedKernel> {
        let entry = self.append(TEXT, code, CODE_ALIGNMENT)?;
        let place = self.append(RODATA, descriptor, DESCRIPTOR_ALIGNMENT)?;
        let field = place.plus(ENTRY_OFFSET_FIELD.into());
        let symbol = self.define(Symbol::new(name, STT_FUNC, entry.clone(), code.len() as u64));
        self.define(Symbol::new([name, b".kd"].concat(), STT_OBJECT, place, descriptor.len() as u64));
        let addend = ENTRY_OFFSET_FIELD.into();
        self.relocations.push(Relocation { place: field, kind: RelocationKind::Rel64, symbol, addend });
        Ok(AddedKernel { entry, symbol })
    }
}
