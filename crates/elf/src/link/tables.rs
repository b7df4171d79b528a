//! The contents of the sections that follow from the rest: symbols, names, hashes, relocations and `.dynamic`.

use object::LittleEndian as LE;
use object::elf;
use object::pod::bytes_of;

use super::layout::{CLASS, Layout};
use super::relocate::Resolver;
use super::{Image, Machine, Relocation, Table, Value};
use crate::abi::*;
use crate::hash::HashTables;
use crate::{Error, Result};

pub(super) const SYMBOL_SIZE: u64 = size_of::<elf::Sym64<LE>>() as u64;
pub(super) const RELOCATION_SIZE: u64 = size_of::<elf::Rela64<LE>>() as u64;
pub(super) const DYNAMIC_SIZE: u64 = size_of::<elf::Dyn64<LE>>() as u64;

/// A string table, and where each string lies in it.
pub(super) struct Strings {
    bytes: Vec<u8>,
    pub(super) offsets: Vec<u32>,
}

impl Strings {
    fn new<'a>(image: &Image, names: impl Iterator<Item = &'a [u8]>) -> Result<Self> {
        let mut names: Vec<_> = names.enumerate().collect();
        if image.shares_strings {
            // Each name then follows those that end in it.
            names.sort_by(|(_, one), (_, other)| other.iter().rev().cmp(one.iter().rev()));
        }
        let mut strings = Self { bytes: vec![0], offsets: vec![0; names.len()] };
        for (position, name) in names {
            if name.contains(&0) {
                return Err(Error::new(format!("the name \"{}\" holds a NUL", name.escape_ascii())));
            }
            if !(image.shares_strings && strings.bytes[..strings.bytes.len() - 1].ends_with(name)) {
                strings.bytes.extend(name);
                strings.bytes.push(0);
            }
            let offset = if name.is_empty() { 0 } else { strings.bytes.len() - 1 - name.len() };
            strings.offsets[position] =
                u32::try_from(offset).map_err(|_| Error::new("the names take 4 GiB or more"))?;
        }
        Ok(strings)
    }
}

/// `.symtab` or `.dynsym`.
struct SymbolTable {
    /// Positions in [`Image::symbols`], in the order of the table and without the null symbol.
    order: Vec<usize>,
    names: Vec<u8>,
    /// For each of [`Image::symbols`]. It is 0 for those that the table lacks.
    name_offsets: Vec<u32>,
}

impl SymbolTable {
    fn new(image: &Image, order: Vec<usize>) -> Result<Self> {
        let strings = Strings::new(image, order.iter().map(|&position| &image.symbols[position].name[..]))?;
        let mut name_offsets = vec![0; image.symbols.len()];
        for (&position, offset) in order.iter().zip(strings.offsets) {
            name_offsets[position] = offset;
        }
        Ok(Self { order, names: strings.bytes, name_offsets })
    }

    /// ELF wants the local symbols first.
    fn of_all(image: &Image) -> Result<Self> {
        let mut order: Vec<_> = (0..image.symbols.len()).collect();
        order.sort_by_key(|&position| image.symbols[position].binding != STB_LOCAL);
        Self::new(image, order)
    }

    /// In the order that `.gnu.hash` needs.
    fn of_exports(image: &Image) -> Result<(Self, HashTables)> {
        let is_exported = |&position: &usize| image.symbols[position].is_exported();
        let named = (0..image.symbols.len()).filter(|position| image.has_unused_names || is_exported(position));
        let mut table = Self::new(image, named.collect())?;
        table.order.retain(is_exported);
        let mut names: Vec<&[u8]> = vec![b""];
        names.extend(table.order.iter().map(|&position| &image.symbols[position].name[..]));
        let hashes = HashTables::new(&names);
        table.order = hashes.order[1..].iter().map(|&index| table.order[index - 1]).collect();
        Ok((table, hashes))
    }

    /// The index in this table of each of [`Image::symbols`].
    fn indices(&self) -> Vec<u32> {
        let mut indices = vec![0; self.name_offsets.len()];
        for (index, &position) in (1..).zip(&self.order) {
            indices[position] = index;
        }
        indices
    }
}

/// The fields of a section header that lead to other sections.
#[derive(Default)]
pub(super) struct Links {
    pub(super) link: u32,
    pub(super) info: u32,
}

impl Layout<'_> {
    pub(super) fn table(&self, table: &Table) -> Result<Vec<u8>> {
        let image = self.image;
        match table {
            Table::Symbols => self.symbols(&SymbolTable::of_all(image)?),
            Table::Names => Ok(SymbolTable::of_all(image)?.names),
            Table::SectionNames => Ok(self.section_names()?.bytes),
            Table::DynamicSymbols => self.symbols(&SymbolTable::of_exports(image)?.0),
            Table::DynamicNames => Ok(SymbolTable::of_exports(image)?.0.names),
            Table::Hash => Ok(SymbolTable::of_exports(image)?.1.sysv),
            Table::GnuHash => Ok(SymbolTable::of_exports(image)?.1.gnu),
            Table::DynamicRelocations => {
                self.relocations(image.dynamic_relocations()?, &SymbolTable::of_exports(image)?.0)
            }
            Table::RelocationsOf(section) => {
                let own = image.relocations.iter().filter(|relocation| relocation.place.section == *section);
                self.relocations(own.map(|it| (it, Resolver::Linker)).collect(), &SymbolTable::of_all(image)?)
            }
            Table::Dynamic => self.dynamic(),
        }
    }

    pub(super) fn links(&self, table: &Table) -> Result<Links> {
        let to = |table, info| Ok(Links { link: self.index_of(&table)?.into(), info });
        match table {
            // A symbol table gives the index of its first symbol that is not local.
            Table::Symbols => {
                let locals = self.image.symbols.iter().filter(|symbol| symbol.binding == STB_LOCAL).count();
                to(Table::Names, locals as u32 + 1)
            }
            Table::DynamicSymbols => to(Table::DynamicNames, 1),
            Table::Hash | Table::GnuHash | Table::DynamicRelocations => to(Table::DynamicSymbols, 0),
            Table::RelocationsOf(section) => to(Table::Symbols, self.position(section)? as u32 + 1),
            Table::Dynamic => to(Table::DynamicNames, 0),
            Table::Names | Table::SectionNames | Table::DynamicNames => Ok(Links::default()),
        }
    }

    pub(super) fn section_names(&self) -> Result<Strings> {
        Strings::new(self.image, self.image.sections.iter().map(|section| section.name.as_bytes()))
    }

    fn symbols(&self, table: &SymbolTable) -> Result<Vec<u8>> {
        let mut bytes = vec![0; SYMBOL_SIZE as usize];
        for &position in &table.order {
            let symbol = &self.image.symbols[position];
            let section = match &symbol.value {
                Value::At(place) => self.position(&place.section)? as u16 + 1,
                Value::Absolute(_) => SHN_ABS,
                Value::Undefined => SHN_UNDEF,
            };
            bytes.extend(bytes_of(&elf::Sym64::<LE> {
                st_name: table.name_offsets[position].into(),
                st_info: elf::SymbolBind(symbol.binding) | elf::SymbolType(symbol.kind),
                st_other: elf::SymbolVisibility(symbol.visibility).into(),
                st_shndx: elf::SymbolSection(section).into(),
                st_value: self.value(symbol)?.into(),
                st_size: symbol.size.into(),
            }));
        }
        Ok(bytes)
    }

    fn relocations(&self, relocations: Vec<(&Relocation, Resolver)>, symbols: &SymbolTable) -> Result<Vec<u8>> {
        let indices = symbols.indices();
        let mut bytes = Vec::new();
        for (relocation, resolver) in relocations {
            let (relative, by_symbol) = match self.image.machine {
                Machine::Gpu => (R_AMDGPU_RELATIVE64, relocation.kind.number()),
                Machine::X86_64 => (R_X86_64_RELATIVE, R_X86_64_64),
            };
            let (kind, symbol, addend) = if resolver == Resolver::LoaderByBase {
                (relative, 0, self.sum(relocation)?.cast_signed())
            } else {
                (by_symbol, indices[relocation.symbol], relocation.addend)
            };
            bytes.extend(bytes_of(&elf::Rela64 {
                r_offset: self.address(&relocation.place)?.into(),
                r_info: elf::Rela64::r_info(LE, false, symbol, elf::RelocationType(kind)),
                r_addend: addend.into(),
            }));
        }
        Ok(bytes)
    }

    fn dynamic(&self) -> Result<Vec<u8>> {
        let mut words = Vec::new();
        if let Some(it) = self.extent_of(&Table::DynamicRelocations) {
            words.extend([DT_RELA, it.address, DT_RELASZ, it.size, DT_RELAENT, RELOCATION_SIZE]);
        }
        if let Some(it) = self.extent_of(&Table::DynamicSymbols) {
            words.extend([DT_SYMTAB, it.address, DT_SYMENT, SYMBOL_SIZE]);
        }
        if let Some(it) = self.extent_of(&Table::DynamicNames) {
            words.extend([DT_STRTAB, it.address, DT_STRSZ, it.size]);
        }
        if let Some(it) = self.extent_of(&Table::GnuHash) {
            words.extend([DT_GNU_HASH, it.address]);
        }
        if let Some(it) = self.extent_of(&Table::Hash) {
            words.extend([DT_HASH, it.address]);
        }
        for (section, it) in self.sections() {
            match section.kind {
                SHT_INIT_ARRAY => words.extend([DT_INIT_ARRAY, it.address, DT_INIT_ARRAYSZ, it.size]),
                SHT_FINI_ARRAY => words.extend([DT_FINI_ARRAY, it.address, DT_FINI_ARRAYSZ, it.size]),
                _ => {}
            }
        }
        for (relocation, _) in self.image.dynamic_relocations()? {
            if self.image.sections[self.position(&relocation.place.section)?].flags & SHF_WRITE == 0 {
                words.extend([elf::DT_TEXTREL.0 as u64, 0]);
                break;
            }
        }
        words.extend([DT_NULL, 0]);
        CLASS.words(&words)
    }
}
