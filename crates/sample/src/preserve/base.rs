//! Another image base.
//!
//! The loader puts an image anywhere, so its code and data can hold no address without a relocation. The others are in
//! the tables that ELF defines, and in debug information, which is not rewritten: an object that has any keeps its base.

use byteorder::{ByteOrder, LE};
use hsaco_elf::abi::*;
use hsaco_elf::link::PAGE;
use hsaco_elf::{Elf, Section};

use super::tables::{self, PROGRAM_HEADER_SIZE};
use crate::rng::Rng;

const E_ENTRY: u64 = 24;
const P_VADDR: u64 = 16;
const P_PADDR: u64 = 24;
const P_MEMSZ: usize = 40;
const P_ALIGN: usize = 48;
const R_ADDEND: u64 = 16;
const SH_ADDR: u64 = 16;
const ST_VALUE: u64 = 8;
const DYNAMIC_ENTRY_SIZE: usize = 16;
const DT_FLAGS: u64 = 30;
const DT_SYMBOLIC: u64 = 16;

pub(super) fn shift(object: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let elf = tables::understood(object).filter(|elf| elf.header().kind == ET_DYN)?;
    elf.segments().iter().find(|segment| segment.kind == PT_LOAD).filter(|first| first.address == 0)?;
    let distance = draw(rng);
    let mut fields = Vec::new();
    if elf.header().entry != 0 {
        fields.push(E_ENTRY);
    }
    for segment in elf.segments().iter().filter(|segment| segment.kind == PT_LOAD || segment.memory_size > 0) {
        if !distance.is_multiple_of(segment.align.max(1)) {
            return None;
        }
        fields.extend([P_VADDR, P_PADDR].map(|field| segment.header_offset + field));
    }
    for section in &elf.sections()[1..] {
        if section.flags & SHF_ALLOC != 0 {
            fields.push(section.header_offset + SH_ADDR);
        }
        fields.extend(addresses_in(&elf, section)?);
    }
    let mut bytes = object.to_vec();
    for field in fields {
        let field = bytes.get_mut(field as usize..)?.get_mut(..8)?;
        let address = LE::read_u64(field).checked_add(distance)?;
        LE::write_u64(field, address);
    }
    anchor(bytes)
}

/// An address for the start of an image. The loader allocates all that lies below it too, so it is not large.
pub(crate) fn draw(rng: &mut Rng) -> u64 {
    rng.pick([0x1000, 0x1_0000, 0x20_0000, 0x40_0000])
}

/// Puts a few zeros at address 0, with a PT_LOAD in place of PT_GNU_STACK, which means nothing to a GPU.
///
/// The loader of ROCm 7.2 asserts that address 0 is part of the image.
pub(crate) fn anchor(mut object: Vec<u8>) -> Option<Vec<u8>> {
    const SIZE: usize = PROGRAM_HEADER_SIZE as usize;
    let elf = Elf::parse(&object).ok()?;
    let find = |kind| elf.segments().iter().find(|segment| segment.kind == kind);
    let (first, stack) = (find(PT_LOAD)?, find(PT_GNU_STACK)?);
    let (start, end) = (first.header_offset as usize, stack.header_offset as usize + SIZE);
    if stack.index < first.index || end - start != (stack.index - first.index + 1) * SIZE {
        return None;
    }
    let headers = &mut object[start..end];
    headers.rotate_right(SIZE);
    headers[..SIZE].fill(0);
    LE::write_u32_into(&[PT_LOAD, PF_R], &mut headers[..8]);
    LE::write_u64(&mut headers[P_MEMSZ..], 8);
    LE::write_u64(&mut headers[P_ALIGN..], PAGE);
    Some(object)
}

/// Where the section holds addresses in the file. `None` if that is not known.
fn addresses_in(elf: &Elf, section: &Section) -> Option<Vec<u64>> {
    let mut fields = Vec::new();
    match section.kind {
        SHT_SYMTAB | SHT_DYNSYM => {
            let symbols = elf.symbols(section).ok()?;
            for symbol in symbols.iter() {
                if elf.section_of(&symbols, &symbol).ok()?.is_some_and(|home| home.flags & SHF_ALLOC != 0) {
                    fields.push(symbol.entry_offset + ST_VALUE);
                }
            }
        }
        SHT_RELA => {
            for relocation in elf.relocations(section).ok()? {
                match relocation.kind {
                    _ if section.info != 0 => return None,
                    R_AMDGPU_RELATIVE64 => fields.push(relocation.entry_offset + R_ADDEND),
                    R_AMDGPU_ABS64 if relocation.symbol != 0 => {}
                    _ => return None,
                }
                fields.push(relocation.entry_offset);
            }
        }
        SHT_DYNAMIC => {
            let offsets = (section.offset..).step_by(DYNAMIC_ENTRY_SIZE);
            for (entry, offset) in elf.section_data(section).ok()?.chunks_exact(DYNAMIC_ENTRY_SIZE).zip(offsets) {
                match LE::read_u64(entry) {
                    DT_HASH | DT_GNU_HASH | DT_STRTAB | DT_SYMTAB | DT_RELA | DT_INIT_ARRAY | DT_FINI_ARRAY => {
                        fields.push(offset + 8);
                    }
                    DT_NULL | DT_STRSZ | DT_SYMENT | DT_RELASZ | DT_RELAENT | DT_INIT_ARRAYSZ | DT_FINI_ARRAYSZ
                    | DT_SONAME | DT_FLAGS | DT_SYMBOLIC => {}
                    _ => return None,
                }
            }
        }
        SHT_STRTAB => {}
        _ if section.flags & SHF_ALLOC != 0 || section.size == 0 || section.name == b".comment" => {}
        _ => return None,
    }
    Some(fields)
}
