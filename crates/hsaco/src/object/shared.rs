//! Hashes of what the kernels of an object share: its functions and its variables.
//!
//! Any kernel may reach any of them through a pointer, so they are hashed for the whole object. What belongs to a kernel
//! is cut out, and so is padding, so that neither hash depends on the kernels.

use std::collections::BTreeMap;
use std::ops::Range;

use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};
use sha2::{Digest, Sha256};

use super::format::NameBudget;
use super::hashes::hexadecimal;
use crate::{CodeObject, Format};

/// Zeros, `s_nop 0` and `s_code_end`.
const CODE_PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];

#[derive(Clone, Debug)]
pub(crate) struct SharedHashes {
    pub(crate) functions: String,
    pub(crate) variables: String,
}

#[derive(Clone, Copy, PartialEq)]
enum Holds {
    Functions,
    Variables,
}

#[derive(Default)]
struct Hasher {
    functions: Sha256,
    variables: Sha256,
    /// For the address of each piece: its size, and how many bytes were hashed before it.
    pieces: BTreeMap<u64, (u64, u64)>,
    position: u64,
}

impl SharedHashes {
    /// `None` if the object does not say where they lie.
    pub(crate) fn of(code: &CodeObject) -> Option<Self> {
        match code.format() {
            Format::Hsa | Format::Mesa | Format::Pal | Format::Zebin => {}
            Format::Amdil | Format::Bitcode | Format::SpirV => return None,
            Format::PatchTokens | Format::AmdOpenCl2 | Format::AmdCpu => return None,
        }
        let elf = Elf::parse(code.bytes()).ok()?;
        let is_read = |section: &&Section| holds(section).is_some() || matches!(section.kind, SHT_RELA | SHT_REL);
        let stored = elf.sections().iter().filter(is_read).filter(|section| section.kind != SHT_NOBITS);
        // Sections that overlap would be read again and again.
        let total = stored.fold(0, |total, section| section.size.saturating_add(total));
        if elf.sections().is_empty() || total > code.bytes().len() as u64 {
            return None;
        }
        let of_kernels = kernel_ranges(code);
        let mut hasher = Hasher::default();
        for section in elf.sections() {
            if let Some(holds) = holds(section) {
                hasher.add_section(&elf, section, holds, &of_kernels)?;
            }
        }
        hasher.add_relocations(&elf)?;
        Some(Self {
            functions: hexadecimal(&hasher.functions.finalize()),
            variables: hexadecimal(&hasher.variables.finalize()),
        })
    }
}

fn holds(section: &Section) -> Option<Holds> {
    /// The linker makes these, and their sizes follow from all else.
    const DERIVED: [&[u8]; 4] = [b".eh_frame", b".eh_frame_hdr", b".got", b".relro_padding"];
    // A zebin's sections are known by their names.
    let is_named = |start: &str| section.name.starts_with(start.as_bytes());
    if !matches!(section.kind, SHT_PROGBITS | SHT_NOBITS) || DERIVED.contains(&section.name) {
        None
    } else if section.flags & SHF_EXECINSTR != 0 || is_named(".text") {
        Some(Holds::Functions)
    } else {
        (section.flags & SHF_ALLOC != 0 || is_named(".data") || is_named(".bss")).then_some(Holds::Variables)
    }
}

/// Where the kernels' code and descriptors lie in the object, in order and apart.
fn kernel_ranges(code: &CodeObject) -> Vec<Range<u64>> {
    let mut ranges = Vec::new();
    for kernel in code.readable_kernels() {
        let descriptor = kernel.descriptor.map(|placed| (placed.offset, placed.bytes.len() as u64));
        let parts = kernel.code_start.offset.zip(kernel.code_size).into_iter().chain(descriptor);
        ranges.extend(parts.map(|(start, size)| start..start.saturating_add(size)));
    }
    ranges.sort_by_key(|range| range.start);
    ranges.dedup_by(|next, before| {
        let overlaps = next.start <= before.end;
        if overlaps {
            before.end = before.end.max(next.end);
        }
        overlaps
    });
    ranges
}

impl Hasher {
    fn digest(&mut self, holds: Holds) -> &mut Sha256 {
        match holds {
            Holds::Functions => &mut self.functions,
            Holds::Variables => &mut self.variables,
        }
    }

    fn add_section(&mut self, elf: &Elf, section: &Section, holds: Holds, of_kernels: &[Range<u64>]) -> Option<()> {
        if section.kind == SHT_NOBITS {
            self.digest(holds).update(section.size.to_le_bytes());
            self.note_piece(section.address, section.size);
            return Some(());
        }
        let bytes = elf.section_data(section).ok()?;
        let in_section = |offset: u64| offset.saturating_sub(section.offset).min(bytes.len() as u64) as usize;
        let later = &of_kernels[of_kernels.partition_point(|range| range.end <= section.offset)..];
        let cuts = later.iter().map(|range| in_section(range.start)..in_section(range.end));
        let mut start = 0;
        for cut in cuts.take_while(|cut| cut.start < bytes.len()).chain(Some(bytes.len()..bytes.len())) {
            let whole = &bytes[start..cut.start];
            let kept = match holds {
                Holds::Functions => without_code_padding(whole),
                // Zeros align the descriptor that follows.
                Holds::Variables if !cut.is_empty() => 0..whole.iter().rposition(|&it| it != 0).map_or(0, |it| it + 1),
                Holds::Variables => 0..whole.len(),
            };
            self.note_piece(section.address.wrapping_add((start + kept.start) as u64), kept.len() as u64);
            self.digest(holds).update(&whole[kept]);
            start = cut.end;
        }
        Some(())
    }

    fn note_piece(&mut self, address: u64, size: u64) {
        if size > 0 {
            self.pieces.insert(address, (size, self.position));
            self.position = self.position.wrapping_add(size);
        }
    }

    /// What a pointer points to stands in a relocation, and so does the function that unlinked code calls.
    fn add_relocations(&mut self, elf: &Elf) -> Option<()> {
        let mut budget = NameBudget::of(elf);
        for section in elf.sections().iter().filter(|it| matches!(it.kind, SHT_RELA | SHT_REL) && it.size > 0) {
            let is_dynamic = section.flags & SHF_ALLOC != 0;
            let home =
                if is_dynamic { Some(Holds::Variables) } else { holds(elf.section(section.info as usize).ok()?) };
            let Some(home) = home else { continue };
            let symbols = elf.symbols(elf.linked_section(section).ok()?).ok()?;
            // Only a descriptor's distance to its code has this kind.
            for relocation in elf.relocations(section).ok()?.filter(|it| it.kind != R_AMDGPU_REL64) {
                let name = budget.spend(symbols.name(&symbols.get(relocation.symbol).ok()?).ok()?).ok()?;
                let addend = relocation.addend.unwrap_or(0) as u64;
                let addend = if relocation.kind == R_AMDGPU_RELATIVE64 { self.position_of(addend) } else { addend };
                let digest = self.digest(home);
                digest.update([relocation.kind.into(), addend, name.len() as u64].map(u64::to_le_bytes).concat());
                digest.update(name);
            }
        }
        Some(())
    }

    /// A number for an address that stays the same when the kernels around it grow.
    fn position_of(&self, address: u64) -> u64 {
        match self.pieces.range(..=address).next_back() {
            Some((start, &(size, position))) if address - start <= size => position.wrapping_add(address - start),
            _ => !address,
        }
    }
}

fn without_code_padding(bytes: &[u8]) -> Range<usize> {
    let is_code = |word: &[u8]| CODE_PADDING.iter().all(|padding| padding.to_le_bytes() != word);
    match bytes.chunks(4).position(is_code).zip(bytes.chunks(4).rposition(is_code)) {
        Some((first, last)) => first * 4..bytes.len().min(last * 4 + 4),
        None => 0..0,
    }
}
