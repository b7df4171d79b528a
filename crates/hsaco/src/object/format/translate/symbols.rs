//! Symbols by their names.

use hsaco_elf::abi::{SHT_DYNSYM, SHT_SYMTAB};
use hsaco_elf::{Elf, Section, Symbol};

use crate::object::kernel::CodeStart;
use crate::support::error::{Result, error};
use crate::support::limits::MAX_NAME_EXPANSION;

/// The bytes of names that may still be read. Names can share their bytes, so a small file can have very many.
pub(crate) struct NameBudget(usize);

impl NameBudget {
    pub(crate) fn of(elf: &Elf) -> Self {
        Self(elf.bytes().len().saturating_mul(MAX_NAME_EXPANSION))
    }

    pub(crate) fn spend<'a>(&mut self, name: &'a [u8]) -> Result<&'a [u8]> {
        let spent =
            || error!(Malformed, "the names in the object add up to more than {MAX_NAME_EXPANSION} times its size");
        self.0 = self.0.checked_sub(name.len()).ok_or_else(spent)?;
        Ok(name)
    }
}

/// A symbol that is defined in a section.
#[derive(Clone, Debug)]
pub(crate) struct Defined<'a> {
    pub(crate) name: &'a [u8],
    /// The index of its symbol table.
    pub(crate) table: usize,
    pub(crate) symbol: Symbol,
    pub(crate) section: Section<'a>,
}

impl Defined<'_> {
    /// For the symbol of a function.
    pub(crate) fn code_start(&self) -> CodeStart {
        let within = self.symbol.value.checked_sub(self.section.address);
        let fits = |within: &u64| within.saturating_add(self.symbol.size) <= self.section.file_size();
        let offset = within.filter(fits).and_then(|within| within.checked_add(self.section.offset));
        CodeStart { address: Some(self.symbol.value), offset }
    }
}

/// The defined symbols of `.symtab`, or else of `.dynsym`.
pub(crate) fn defined_symbols<'a>(elf: &Elf<'a>) -> Result<Vec<Defined<'a>>> {
    let of_kind = |kind| elf.sections().iter().find(|section| section.kind == kind);
    let Some(table) = of_kind(SHT_SYMTAB).or_else(|| of_kind(SHT_DYNSYM)) else { return Ok(Vec::new()) };
    let (symbols, mut defined) = (elf.symbols(table)?, Vec::new());
    let mut budget = NameBudget::of(elf);
    for symbol in symbols.iter() {
        let Some(&section) = elf.section_of(&symbols, &symbol)? else { continue };
        let name = budget.spend(symbols.name(&symbol)?)?;
        defined.push(Defined { name, table: table.index, symbol, section });
    }
    Ok(defined)
}
