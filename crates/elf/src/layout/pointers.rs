//! Updating the symbols and dynamic entries that point to a section when it moves.
//!
//! A symbol names its section and holds an address, so it moves by the same distance. The dynamic section is the
//! loader's list of tags and values, through which it finds the symbol, string and hash tables without section headers.
//! It names no section, so an entry follows only if its tag fits the section's type and it holds the old address.

use std::collections::HashMap;
use std::ops::Range;

use super::Layout;
use super::replace::Group;
use crate::abi::*;
use crate::table::{dynamic_entries, relocations};
use crate::{Result, Section, Symbols};

/// The dynamic entry through which a loader finds a section of this type.
pub(super) fn dynamic_tag(kind: u32) -> Option<u64> {
    Some(match kind {
        SHT_DYNSYM => DT_SYMTAB,
        SHT_STRTAB => DT_STRTAB,
        SHT_HASH => DT_HASH,
        SHT_GNU_HASH => DT_GNU_HASH,
        SHT_GNU_VERSYM => DT_VERSYM,
        SHT_GNU_VERDEF => DT_VERDEF,
        SHT_GNU_VERNEED => DT_VERNEED,
        _ => return None,
    })
}

impl<'a> Layout<'a> {
    /// The symbol tables. A file has at most one of each type.
    pub(crate) fn symbol_tables(&self) -> Vec<Section<'a>> {
        [SHT_SYMTAB, SHT_DYNSYM].iter().filter_map(|&kind| self.sections().find(|table| table.kind == kind)).collect()
    }

    pub(super) fn set_addresses(&mut self, group: &Group, address: u64) -> Result<()> {
        let mut distances = HashMap::new();
        for &(index, start) in &group.members {
            let old = std::mem::replace(&mut self.regions[index].header.address, address + start);
            let section = self.regions[index].header;
            self.update_dynamic(&section, old)?;
            if section.address != old && section.index == index {
                distances.insert(index, section.address.wrapping_sub(old));
            }
        }
        if distances.is_empty() {
            return Ok(());
        }
        self.symbol_tables().iter().try_for_each(|table| self.update_symbols(table, &distances))
    }

    fn update_symbols(&mut self, table: &Section, distances: &HashMap<usize, u64>) -> Result<()> {
        let class = self.class();
        let extension =
            self.sections().find(|other| other.kind == SHT_SYMTAB_SHNDX && other.link as usize == table.index);
        let extended = extension.map(|extension| self.read(extension.index).to_vec()).unwrap_or_default();
        let entries = self.read(table.index).to_vec();
        let symbols = Symbols::unnamed(class, table.offset, &entries, &extended);
        for symbol in symbols.iter() {
            if let Some(distance) = symbols.section_index(&symbol)?.and_then(|index| distances.get(&index)) {
                let offset = symbol.entry_offset - table.offset + class.symbol_value_offset();
                self.write(table.index, offset, class.words(&[symbol.value.wrapping_add(*distance)])?);
            }
        }
        Ok(())
    }

    fn update_dynamic(&mut self, section: &Section, old_address: u64) -> Result<()> {
        let Some(pointer) = dynamic_tag(section.kind) else { return Ok(()) };
        let Some(dynamic) = self.sections().find(|other| other.kind == SHT_DYNAMIC) else { return Ok(()) };
        let (class, entries) = (self.class(), self.dynamic_entries(&dynamic));
        if !entries.contains(&(pointer, old_address)) {
            return Ok(());
        }
        for (position, (tag, _)) in (0..).zip(entries) {
            let value = match tag {
                DT_STRSZ if pointer == DT_STRTAB => section.size,
                tag if tag == pointer => section.address,
                _ => continue,
            };
            self.write(dynamic.index, (2 * position + 1) * class.word_size(), class.words(&[value])?);
        }
        Ok(())
    }

    /// The tag and the value of each entry of a dynamic section.
    pub(crate) fn dynamic_entries(&self, dynamic: &Section) -> Vec<(u64, u64)> {
        dynamic_entries(&self.read(dynamic.index).to_vec(), self.class())
    }

    /// Whether a dynamic relocation writes to any of these addresses.
    pub(super) fn is_relocated(&self, addresses: Range<u64>) -> bool {
        self.sections().filter(|table| table.flags & SHF_ALLOC != 0).any(|table| {
            self.class().relocation_size(table.kind).is_some_and(|size| {
                let bytes = self.read(table.index).to_vec();
                relocations(&bytes, self.class(), size, 0).any(|relocation| addresses.contains(&relocation.offset))
            })
        })
    }
}
