//! The order of sections and symbols, and where the sections lie that no segment holds.
//!
//! ELF leaves all three open. No address changes.

use std::collections::HashSet;

use byteorder::{ByteOrder, LE};
use hsaco_elf::abi::*;
use hsaco_elf::link::PAGE;
use hsaco_elf::{Elf, Section};

use crate::rng::Rng;
use crate::traits::{Trait, Traits};

const FILE_HEADER_SIZE: u64 = 64;
pub(crate) const E_SHOFF: usize = 40;
const E_SHENTSIZE: usize = 58;
pub(crate) const E_SHSTRNDX: usize = 62;
pub(crate) const PROGRAM_HEADER_SIZE: u64 = 56;
const SECTION_HEADER_SIZE: usize = 64;
const SH_OFFSET: usize = 24;
pub(crate) const SH_LINK: usize = 40;
const SH_INFO: usize = 44;
const SYMBOL_SIZE: usize = 24;
const ST_SHNDX: usize = 6;
const R_SYM: usize = 12;
/// A list of indices of symbols.
const SHT_LLVM_ADDRSIG: u32 = 0x6fff_4c03;

/// A 64-bit file with a section table of the usual form.
fn plain(object: &[u8]) -> Option<Elf<'_>> {
    let elf = Elf::parse(object).ok().filter(|elf| elf.header().is_64)?;
    let has_usual_entries = usize::from(LE::read_u16(&object[E_SHENTSIZE..])) == SECTION_HEADER_SIZE;
    let has_table = !elf.sections().is_empty() && (1..SHN_LORESERVE).contains(&elf.header().section_count);
    (has_usual_entries && has_table).then_some(elf)
}

/// The file, if we know of each section where it can hold the index of a section or a symbol.
pub(super) fn understood(object: &[u8]) -> Option<Elf<'_>> {
    let is_known = |section: &Section| {
        let data = [SHT_PROGBITS, SHT_NOBITS, SHT_NOTE, SHT_STRTAB, SHT_INIT_ARRAY, SHT_FINI_ARRAY];
        let tables = [SHT_SYMTAB, SHT_DYNSYM, SHT_RELA, SHT_HASH, SHT_GNU_HASH, SHT_DYNAMIC, SHT_LLVM_ADDRSIG];
        data.contains(&section.kind) || tables.contains(&section.kind)
    };
    plain(object).filter(|elf| elf.sections()[1..].iter().all(is_known))
}

/// With another order of the symbols and of the section headers, if the traits ask for that.
pub(crate) fn reorder(mut object: Vec<u8>, traits: &mut Traits) -> Vec<u8> {
    object = traits.attempt(Trait::SymbolOrder, |mut rng| shuffle_symbols(&object, &mut rng)).unwrap_or(object);
    traits.attempt(Trait::SectionOrder, |mut rng| shuffle_sections(&object, &mut rng)).unwrap_or(object)
}

/// For each old index, the new one.
fn inverse(order: &[usize]) -> Vec<usize> {
    let mut indices = vec![0; order.len()];
    for (new, &old) in order.iter().enumerate() {
        indices[old] = new;
    }
    indices
}

fn shuffle_sections(object: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let elf = understood(object)?;
    let sections = elf.sections();
    // A reader that goes by name takes the first.
    let mut names = HashSet::new();
    if !sections.iter().all(|section| names.insert(section.name)) {
        return None;
    }
    let mut order: Vec<_> = (0..sections.len()).collect();
    rng.shuffle(&mut order[1..]);
    // Notes are read in the order of their sections.
    let is_note = |index: usize| sections[index].kind == SHT_NOTE;
    let notes = (0..sections.len()).filter(|&index| is_note(index));
    for (slot, note) in order.iter_mut().filter(|index| is_note(**index)).zip(notes) {
        *slot = note;
    }
    let indices = inverse(&order);
    let renumber = |old: usize| indices.get(old).map(|&new| new as u16);

    let mut bytes = object.to_vec();
    LE::write_u16(&mut bytes[E_SHSTRNDX..], renumber(elf.names_index())?);
    for section in &sections[1..] {
        let header = &mut bytes[sections[indices[section.index]].header_offset as usize..][..SECTION_HEADER_SIZE];
        header.copy_from_slice(&object[section.header_offset as usize..][..SECTION_HEADER_SIZE]);
        LE::write_u32(&mut header[SH_LINK..], renumber(section.link as usize)?.into());
        if section.kind == SHT_RELA || section.flags & SHF_INFO_LINK != 0 {
            LE::write_u32(&mut header[SH_INFO..], renumber(section.info as usize)?.into());
        }
        if matches!(section.kind, SHT_SYMTAB | SHT_DYNSYM) {
            for symbol in elf.symbols(section).ok()?.iter().filter(|symbol| symbol.section < SHN_LORESERVE) {
                LE::write_u16(&mut bytes[symbol.entry_offset as usize + ST_SHNDX..], renumber(symbol.section.into())?);
            }
        }
    }
    (bytes != object).then_some(bytes)
}

/// `.dynsym` stays, since `.gnu.hash` dictates its order.
fn shuffle_symbols(object: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let elf = understood(object)?;
    let table = elf.sections().iter().find(|section| section.kind == SHT_SYMTAB)?;
    let symbols: Vec<_> = elf.symbols(table).ok()?.iter().collect();
    let mut order: Vec<_> = (0..symbols.len()).collect();
    // Local symbols come first, and belong to the file whose symbol precedes them.
    let (locals, globals) = order.split_at_mut_checked(table.info as usize)?;
    for run in locals.split_mut(|&index| index == 0 || symbols[index].kind == STT_FILE) {
        rng.shuffle(run);
    }
    rng.shuffle(globals);
    let indices = inverse(&order);

    let mut bytes = object.to_vec();
    for (slot, &old) in symbols.iter().zip(&order) {
        let entry = object.get(symbols[old].entry_offset as usize..)?.get(..SYMBOL_SIZE)?;
        bytes.get_mut(slot.entry_offset as usize..)?.get_mut(..SYMBOL_SIZE)?.copy_from_slice(entry);
    }
    for user in elf.sections().iter().filter(|section| section.link as usize == table.index && section.size > 0) {
        if user.kind != SHT_RELA {
            return None;
        }
        for relocation in elf.relocations(user).ok()? {
            let index = *indices.get(relocation.symbol)?;
            LE::write_u32(&mut bytes[relocation.entry_offset as usize + R_SYM..], index as u32);
        }
    }
    (bytes != object).then_some(bytes)
}

/// Puts zeros between the sections that follow the last segment. Their table stays last: it gives HIP the file's size.
pub(super) fn spread(object: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let elf = plain(object)?;
    let mut fixed_end = FILE_HEADER_SIZE;
    for segment in elf.segments() {
        let end = segment.offset.checked_add(segment.file_size)?;
        fixed_end = fixed_end.max(end).max(segment.header_offset + PROGRAM_HEADER_SIZE);
    }
    let is_free = |section: &&Section| {
        section.offset >= fixed_end && (section.flags & SHF_ALLOC == 0 || elf.segments().is_empty())
    };
    let (mut free, fixed): (Vec<&Section>, Vec<&Section>) = elf.sections()[1..].iter().partition(is_free);
    for section in fixed {
        fixed_end = fixed_end.max(section.offset.checked_add(section.file_size())?);
    }
    free.sort_by_key(|section| (section.offset, section.file_size()));

    let table_offset = elf.header().section_table_offset;
    let mut table = object.get(table_offset as usize..)?.to_vec();
    if table.len() != elf.sections().len() * SECTION_HEADER_SIZE {
        return None;
    }
    // Bytes that belong to no section may mean something where they are.
    let is_blank = |start: u64, end: u64| Some(object.get(start as usize..end as usize)?.iter().all(|&byte| byte == 0));
    let mut bytes = object.get(..fixed_end as usize)?.to_vec();
    let mut old_end = fixed_end;
    for section in free {
        if section.align > PAGE || !is_blank(old_end, section.offset)? {
            return None;
        }
        old_end = section.offset + elf.section_data(section).ok()?.len() as u64;
        let offset = (bytes.len() + rng.skewed(0..=300) as usize).next_multiple_of(section.align.max(1) as usize);
        bytes.resize(offset, 0);
        bytes.extend(elf.section_data(section).ok()?);
        LE::write_u64(&mut table[section.index * SECTION_HEADER_SIZE + SH_OFFSET..], offset as u64);
    }
    if !is_blank(old_end, table_offset)? {
        return None;
    }
    let offset = (bytes.len() + rng.skewed(8..=300) as usize).next_multiple_of(8);
    bytes.resize(offset, 0);
    bytes.extend(table);
    LE::write_u64(&mut bytes[E_SHOFF..], offset as u64);
    Some(bytes)
}
