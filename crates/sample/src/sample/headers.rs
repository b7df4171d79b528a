//! The forms of an ELF header and its tables that linkers seldom choose. Each step takes a file of our own writer.

use byteorder::{ByteOrder, LE};
use hsaco_elf::Elf;
use hsaco_elf::abi::*;

use crate::preserve::tables::{E_SHOFF, E_SHSTRNDX, PROGRAM_HEADER_SIZE, SH_LINK};
use crate::rng::Rng;
use crate::traits::{Trait, Traits};

const E_TYPE: usize = 16;
const E_ENTRY: usize = 24;
const E_PHOFF: usize = 32;
const E_SHNUM: usize = 60;
const SH_SIZE: usize = 32;

/// Gives a code object the traits that concern its headers.
pub(super) fn vary(mut object: Vec<u8>, version: u8, traits: &mut Traits) -> Vec<u8> {
    if LE::read_u16(&object[E_TYPE..]) == ET_REL {
        // HIP works out the size of a linked object from `e_shnum`.
        extend_numbering(&mut object, traits);
        return object;
    }
    if version > 2 {
        traits.attempt(Trait::NoNoteSegment, |_| blank_segments(&mut object, PT_NOTE));
    }
    if version > 2 && traits.take(Trait::Executable).is_some() {
        make_executable(&mut object);
    }
    traits.attempt(Trait::LateSegmentTable, |mut rng| move_segment_table(&object, &mut rng)).unwrap_or(object)
}

/// Makes it `ET_EXEC`, with an entry at the start of its code.
pub(super) fn make_executable(file: &mut [u8]) {
    let code = |elf: Elf| Some(elf.segments().iter().find(|segment| segment.flags & PF_X != 0)?.address);
    let entry = Elf::parse(file).ok().and_then(code).unwrap_or(0);
    LE::write_u16(&mut file[E_TYPE..], ET_EXEC);
    LE::write_u64(&mut file[E_ENTRY..], entry);
}

/// Puts the number of sections and the index of their names into the null section, as a file with 65,280 must.
pub(super) fn extend_numbering(file: &mut [u8], traits: &mut Traits) {
    let Some(mut rng) = traits.take(Trait::ExtendedNumbering) else { return };
    let null = LE::read_u64(&file[E_SHOFF..]) as usize;
    let count = LE::read_u16(&file[E_SHNUM..]);
    LE::write_u64(&mut file[null + SH_SIZE..], count.into());
    LE::write_u16(&mut file[E_SHNUM..], 0);
    // LLVM's assembler has the names early, and so needs no escape for them.
    if !rng.one_in(3) {
        let names = LE::read_u16(&file[E_SHSTRNDX..]);
        LE::write_u32(&mut file[null + SH_LINK..], names.into());
        LE::write_u16(&mut file[E_SHSTRNDX..], SHN_XINDEX);
    }
}

/// Turns each segment of this type into a `PT_NULL`.
fn blank_segments(file: &mut [u8], kind: u32) -> Option<()> {
    let elf = Elf::parse(file).ok()?;
    let headers: Vec<_> = elf.segments().iter().filter(|it| it.kind == kind).map(|it| it.header_offset).collect();
    for &header in &headers {
        file[header as usize..][..PROGRAM_HEADER_SIZE as usize].fill(0);
    }
    (!headers.is_empty()).then_some(())
}

/// Puts the program headers right before the section headers. No segment holds them there, so `PT_PHDR` goes.
fn move_segment_table(old: &[u8], rng: &mut Rng) -> Option<Vec<u8>> {
    let elf = Elf::parse(old).ok()?;
    let start = elf.segments().first()?.header_offset as usize;
    let segments = start..start + elf.segments().len() * PROGRAM_HEADER_SIZE as usize;
    let (front, sections) = old.split_at(elf.header().section_table_offset as usize);

    let mut file = front.to_vec();
    file[segments.clone()].fill(0);
    file.resize(file.len() + 8 * rng.up_to(4) as usize, 0);
    for (field, table) in [(E_PHOFF, &old[segments]), (E_SHOFF, sections)] {
        let offset = file.len() as u64;
        LE::write_u64(&mut file[field..], offset);
        file.extend(table);
    }
    blank_segments(&mut file, PT_PHDR)?;
    Some(file)
}
