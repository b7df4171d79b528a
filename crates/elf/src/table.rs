//! Symbol and relocation tables, decoded one entry at a time.

use std::fmt;

use byteorder::{ByteOrder, LE};
use object::LittleEndian;
use object::read::elf::Dyn;

use crate::abi::*;
use crate::class::{Class, by_class, view};
use crate::{Elf, Error, Relocation, Result, Section, Symbol};

/// A symbol table and its strings.
#[derive(Clone, Copy)]
pub struct Symbols<'a> {
    class: Class,
    offset: u64,
    entries: &'a [u8],
    strings: &'a [u8],
    /// The contents of its SHT_SYMTAB_SHNDX section.
    extended: &'a [u8],
}

impl<'a> Symbols<'a> {
    /// A table over bytes that are being edited. It has no names.
    pub(crate) fn unnamed(class: Class, offset: u64, entries: &'a [u8], extended: &'a [u8]) -> Self {
        Self { class, offset, entries, strings: &[], extended }
    }

    /// The number of symbols, the null one included.
    pub fn len(&self) -> usize {
        self.entries.len() / self.class.symbol_size() as usize
    }

    /// Whether the table has no entry at all.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// The symbol with this index.
    pub fn get(&self, index: usize) -> Result<Symbol> {
        match self.len() {
            count if index < count => Ok(self.decode(index)),
            count => Err(Error::at(self.offset, format!("there is no symbol {index}: the table has {count}"))),
        }
    }

    /// Every symbol, the null one included.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Symbol> + DoubleEndedIterator + Clone + use<'a> {
        let symbols = *self;
        (0..self.len()).map(move |index| symbols.decode(index))
    }

    /// A symbol's name, without the NUL.
    #[inline]
    pub fn name(&self, symbol: &Symbol) -> Result<&'a [u8]> {
        let rest = self.strings.get(symbol.name_offset as usize..).unwrap_or_default();
        match memchr::memchr(0, rest) {
            Some(length) => Ok(&rest[..length]),
            None if symbol.name_offset == 0 && rest.is_empty() => Ok(rest),
            None => Err(symbol.bad_name()),
        }
    }

    /// Whether a symbol's name starts within the string table.
    pub fn has_name(&self, symbol: &Symbol) -> bool {
        (symbol.name_offset as usize) < self.strings.len()
    }

    /// Whether a symbol has this name. It reads no more of the string table than the name is long.
    #[inline]
    pub fn name_is(&self, symbol: &Symbol, name: &[u8]) -> bool {
        let rest = self.strings.get(symbol.name_offset as usize..).unwrap_or_default();
        rest.get(name.len()) == Some(&0) && rest.starts_with(name) && memchr::memchr(0, name).is_none()
    }

    /// The index of the section that defines a symbol. `None` for undefined, absolute and other special symbols.
    pub(crate) fn section_index(&self, symbol: &Symbol) -> Result<Option<usize>> {
        match symbol.section {
            SHN_XINDEX => match self.extended.chunks_exact(4).nth(symbol.index) {
                Some(index) => Ok(Some(LE::read_u32(index) as usize)),
                None => Err(symbol.error("has SHN_XINDEX, but no extended section index")),
            },
            SHN_UNDEF | SHN_LORESERVE.. => Ok(None),
            index => Ok(Some(index.into())),
        }
    }

    #[inline(always)]
    fn decode(&self, index: usize) -> Symbol {
        let start = index * self.class.symbol_size() as usize;
        Symbol::decode(&self.entries[start..], self.class, index, self.offset + start as u64)
    }
}

impl fmt::Debug for Symbols<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Symbols").field("offset", &self.offset).field("len", &self.len()).finish()
    }
}

impl Symbol {
    pub(crate) fn error(&self, problem: impl fmt::Display) -> Error {
        Error::at(self.entry_offset, format!("symbol {} {problem}", self.index))
    }

    pub(crate) fn bad_name(&self) -> Error {
        self.error(format!("has a name at {:#x} that leaves its string table", self.name_offset))
    }
}

impl<'a> Elf<'a> {
    /// The symbols of a SHT_SYMTAB or SHT_DYNSYM section.
    pub fn symbols(&self, section: &Section) -> Result<Symbols<'a>> {
        let unnamed = self.unnamed_symbols(section)?;
        let is_extension = |other: &&Section| other.kind == SHT_SYMTAB_SHNDX && other.link as usize == section.index;
        let extension = self.sections().iter().find(is_extension);
        Ok(Symbols {
            strings: self.section_data(self.linked_section(section)?)?,
            extended: extension.map_or(Ok(&[][..]), |extension| self.section_data(extension))?,
            ..unnamed
        })
    }

    /// The bare entries of a symbol table, which take no search through the sections.
    pub(crate) fn unnamed_symbols(&self, section: &Section) -> Result<Symbols<'a>> {
        if !matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM) {
            return Err(section.error("is not a symbol table"));
        }
        let class = self.header().class();
        Ok(Symbols::unnamed(class, section.offset, self.entries(section, class.symbol_size())?, &[]))
    }

    /// The section that defines a symbol. `None` for undefined, absolute and other special symbols.
    pub fn section_of(&self, symbols: &Symbols, symbol: &Symbol) -> Result<Option<&Section<'a>>> {
        let Some(index) = symbols.section_index(symbol)? else { return Ok(None) };
        let count = self.sections().len();
        let missing = || symbol.error(format!("has st_shndx {index}, but there are only {count} sections"));
        self.sections().get(index).map(Some).ok_or_else(missing)
    }

    /// The entries of a SHT_REL or SHT_RELA section.
    pub fn relocations(&self, section: &Section) -> Result<impl ExactSizeIterator<Item = Relocation> + use<'a>> {
        let class = self.header().class();
        let size = class.relocation_size(section.kind).ok_or_else(|| section.error("is not a relocation table"))?;
        Ok(relocations(self.entries(section, size)?, class, size, section.offset))
    }

    /// The shared libraries that the dynamic linker loads for the file, as far as their names can be read.
    pub fn needed_libraries(&self) -> impl Iterator<Item = &'a [u8]> + use<'a> {
        /// A file's name is no longer.
        const LONGEST: usize = 255;
        let strings = self.dynamic().and_then(|section| self.section_data(self.linked_section(section).ok()?).ok());
        self.dynamic_values(DT_NEEDED).filter_map(move |offset| {
            let rest = strings?.get(usize::try_from(offset).ok()?..)?;
            Some(&rest[..rest.iter().take(LONGEST + 1).position(|&byte| byte == 0)?])
        })
    }

    /// The value of each entry of the dynamic section that has this tag.
    pub fn dynamic_values(&self, tag: u64) -> impl Iterator<Item = u64> + use<> {
        let bytes = self.dynamic().and_then(|section| self.section_data(section).ok()).unwrap_or_default();
        let entries = dynamic_entries(bytes, self.header().class());
        entries.into_iter().filter(move |entry| entry.0 == tag).map(|(_, value)| value)
    }

    fn dynamic(&self) -> Option<&Section<'a>> {
        self.sections().iter().find(|section| section.kind == SHT_DYNAMIC)
    }

    /// The contents of a section that holds records of `size` bytes. Some writers leave `sh_entsize` 0.
    fn entries(&self, section: &Section, size: u64) -> Result<&'a [u8]> {
        if section.entry_size != 0 && section.entry_size != size {
            return Err(section.error(format!("has entries of {} bytes, not {size}", section.entry_size)));
        }
        if !section.size.is_multiple_of(size) {
            return Err(section.error(format!("ends inside an entry: {} is no multiple of {size}", section.size)));
        }
        self.section_data(section)
    }
}

/// Decodes entries of `size` bytes, the first of which lies at `offset`.
pub(crate) fn relocations(
    bytes: &[u8],
    class: Class,
    size: u64,
    offset: u64,
) -> impl ExactSizeIterator<Item = Relocation> {
    let entries = bytes.chunks_exact(size as usize).enumerate();
    entries.map(move |(index, entry)| Relocation::decode(entry, class, offset + index as u64 * size))
}

/// The tag and the value of each entry of a dynamic section.
pub(crate) fn dynamic_entries(bytes: &[u8], class: Class) -> Vec<(u64, u64)> {
    fn decode<Raw: Dyn<Endian = LittleEndian>>(bytes: &[u8]) -> Vec<(u64, u64)> {
        let entries = bytes.chunks_exact(size_of::<Raw>()).map(view::<Raw>);
        let entries = entries.map(|entry| (entry.d_tag(LittleEndian).0 as u64, entry.d_val(LittleEndian).into()));
        entries.take_while(|&(tag, _)| tag != DT_NULL).collect()
    }
    by_class!(class, Dyn32 | Dyn64 as Raw => decode::<Raw>(bytes))
}
