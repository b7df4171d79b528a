//! What a careless rewriter or a home-made ELF writer does to a 64-bit file: each record is sound, and the whole is not.

use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use super::damage::Outcome;
use crate::parts::{overwrite, tables};
use crate::rng::Rng;

const SECTION_HEADER_SIZE: usize = 64;
const SYMBOL_SIZE: usize = 24;
// Offsets of fields in their records.
const E_SHOFF: usize = 40;
const SH_TYPE: usize = 4;
const SH_ADDR: usize = 16;
const SH_OFFSET: usize = 24;
const P_VADDR: usize = 16;

fn parse(bytes: &[u8]) -> Option<Elf<'_>> {
    Elf::parse(bytes).ok().filter(|elf| elf.header().is_64)
}

fn title(section: &Section) -> String {
    format!("section {} ({})", section.index, section.name.escape_ascii())
}

fn with_number(bytes: &[u8], record: u64, field: usize, number: u64) -> Option<Vec<u8>> {
    overwrite(bytes, record as usize + field, &number.to_le_bytes())
}

/// Blanks the record of a section, a segment or a symbol, so that the others keep their indices.
pub(super) fn leave_out(bytes: &[u8], rng: &mut Rng) -> Outcome {
    let elf = parse(bytes)?;
    let (offset, size, what) = match rng.within(0..=3) {
        0 => {
            let segment = rng.choose(elf.segments())?;
            (segment.header_offset, size_of::<u32>(), format!("segment {} (type {:#x})", segment.index, segment.kind))
        }
        1 => {
            let table = rng.choose(tables(&elf, &[SHT_SYMTAB, SHT_DYNSYM]))?;
            let symbols = elf.symbols(table).ok()?;
            let symbol = rng.choose(symbols.iter().skip(1))?;
            let name = symbols.name(&symbol).ok()?.escape_ascii();
            (symbol.entry_offset, SYMBOL_SIZE, format!("{}: the symbol {name}", title(table)))
        }
        2 => {
            let section = rng.choose(elf.sections().iter().skip(1))?;
            let mut empty = [0; SECTION_HEADER_SIZE];
            empty[SH_TYPE..][..size_of::<u32>()].copy_from_slice(&SHT_PROGBITS.to_le_bytes());
            let new = overwrite(bytes, section.header_offset as usize, &empty)?;
            return Some((new, format!("{} is left out, for an empty section", title(section))));
        }
        _ => {
            let section = rng.choose(elf.sections().iter().skip(1))?;
            (section.header_offset, SECTION_HEADER_SIZE, title(section))
        }
    };
    Some((overwrite(bytes, offset as usize, &vec![0; size])?, format!("{what} is left out")))
}

/// Moves a section in memory, in the file or in the table, and leaves behind what points to it.
pub(super) fn move_section(bytes: &[u8], rng: &mut Rng) -> Outcome {
    let elf = parse(bytes)?;
    let section = rng.choose(elf.sections().iter().skip(1))?;
    let (new, how) = match rng.within(0..=2) {
        0 => in_memory(&elf, section, rng.pick([0x100, 0x1000, 0x10_0000]))?,
        1 => in_file(&elf, section)?,
        _ => in_table(&elf, section, rng.choose(elf.sections().iter().skip(1))?)?,
    };
    Some((new, format!("{} {how}", title(section))))
}

/// Its segment and all later ones move too.
fn in_memory(elf: &Elf, section: &Section, distance: u64) -> Outcome {
    let loads = elf.segments().iter().filter(|segment| segment.kind == PT_LOAD);
    let start = loads.map(|load| load.address).rfind(|&start| start <= section.address && section.address > 0)?;
    let sections = elf.sections().iter().filter(|it| it.flags & SHF_ALLOC != 0);
    let sections = sections.map(|it| (it.header_offset as usize + SH_ADDR, it.address));
    let segments = elf.segments().iter().map(|it| (it.header_offset as usize + P_VADDR, it.address));
    let mut bytes = elf.bytes().to_vec();
    for (field, address) in sections.chain(segments).filter(|&(_, address)| address >= start) {
        bytes.get_mut(field..field + 8)?.copy_from_slice(&address.checked_add(distance)?.to_le_bytes());
    }
    Some((bytes, format!("moves up by {distance:#x} with its segment and the later ones, without their symbols")))
}

/// The section header table stays last.
fn in_file(elf: &Elf, section: &Section) -> Outcome {
    let contents = elf.section_data(section).ok().filter(|contents| !contents.is_empty())?;
    let offset = elf.bytes().len().next_multiple_of(8);
    let mut bytes = with_number(elf.bytes(), section.header_offset, SH_OFFSET, offset as u64)?;
    let old_table = bytes.get(elf.header().section_table_offset as usize..)?;
    let table = old_table.get(..elf.sections().len() * SECTION_HEADER_SIZE)?.to_vec();
    bytes[section.offset as usize..][..contents.len()].fill(0);
    bytes.resize(offset, 0);
    bytes.extend(contents);
    let table_offset = bytes.len().next_multiple_of(8);
    bytes.resize(table_offset, 0);
    bytes.extend(table);
    Some((with_number(&bytes, 0, E_SHOFF, table_offset as u64)?, "moves to the end, without its segment".into()))
}

fn in_table(elf: &Elf, first: &Section, second: &Section) -> Outcome {
    let header = |section: &Section| elf.bytes().get(section.header_offset as usize..)?.get(..SECTION_HEADER_SIZE);
    let bytes = overwrite(elf.bytes(), first.header_offset as usize, header(second)?)?;
    let bytes = overwrite(&bytes, second.header_offset as usize, header(first)?)?;
    Some((bytes, format!("changes places with {}, without the indices that name them", title(second))))
}
