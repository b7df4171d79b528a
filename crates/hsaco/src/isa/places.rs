//! Names for addresses that stay when things move, and that differ unless they stand for the same thing.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use foldhash::{HashMap, HashSet};
use hsaco_elf::Section;
use hsaco_elf::abi::{SHF_EXECINSTR, SHF_WRITE, SHT_PROGBITS};
use sha2::{Digest, Sha256};

use super::image::{Image, Relocation, Role, loaded, start};
use super::listing::symbol_at;
use super::reader::Reader;
use crate::support::error::Result;
use crate::support::names;

pub(super) struct Places<'i> {
    pub(super) image: &'i Image<'i>,
    /// The addresses that anything refers to. A constant without a size ends at the next.
    referred: BTreeSet<u64>,
    /// By the start of each constant.
    hashes: Mutex<HashMap<u64, String>>,
}

struct Constant<'i> {
    range: Range<u64>,
    bytes: &'i [u8],
}

impl<'i> Places<'i> {
    pub(super) fn new(reader: &'i Reader<'i>) -> Result<Self> {
        let image = &reader.image;
        let mut constants = loaded(&image.elf).filter(|it| is_constant(it) && it.flags & SHF_EXECINSTR == 0);
        let is_needed = constants.any(|section| has_unclaimed_bytes(image, section));
        let referred = if is_needed { reader.referred_addresses()? } else { BTreeSet::new() };
        Ok(Self { image, referred, hashes: Mutex::default() })
    }

    /// A variable goes by its name, and a constant by a hash of its contents too.
    pub(super) fn data(&self, address: u64) -> String {
        let is_slot = self.section(address).is_some_and(|section| section.name == b".got");
        match self.image.relocations.get(&address).filter(|_| is_slot) {
            Some(slot) => slot.target.map_or_else(|| symbol_and_addend(slot), |target| self.with_contents(target)),
            None => self.with_contents(address),
        }
    }

    fn with_contents(&self, address: u64) -> String {
        let name = self.name(address);
        let Some(constant) = self.constant(address) else { return name };
        let mut hashes = self.hashes.lock().unwrap_or_else(PoisonError::into_inner);
        format!("{name}{{{}}}", hashes.entry(constant.range.start).or_insert_with(|| self.hash(constant)))
    }

    /// Nothing but its place tells one variable without a symbol from another.
    fn name(&self, address: u64) -> String {
        symbol_at(self.image, address).unwrap_or_else(|| {
            let Some(section) = self.section(address) else { return format!("{:#x}", self.image.shown(address)) };
            let name = String::from_utf8_lossy(section.name);
            match self.constant(address) {
                Some(_) => name.into_owned(),
                None => format!("{name}+{:#x}", address - start(&self.image.elf, section)),
            }
        })
    }

    fn section(&self, address: u64) -> Option<&'i Section<'i>> {
        let elf = &self.image.elf;
        loaded(elf).find(|section| address.checked_sub(start(elf, section)).is_some_and(|it| it < section.size))
    }

    /// The constant that an address lies in.
    fn constant(&self, address: u64) -> Option<Constant<'i>> {
        let image = self.image;
        let is_code = image.part_at(address).is_some_and(|part| matches!(part.role, Role::Function | Role::Kernel));
        let section = self.section(address).filter(|section| is_constant(section) && !is_code)?;
        let base = start(&image.elf, section);
        let owner = image.owner(address).filter(|symbol| symbol.entry.size > 0);
        let first = owner.and_then(|symbol| symbol.address).unwrap_or(address).max(base);
        let rest = image.elf.section_data(section).ok()?.get((first - base) as usize..)?;
        let size = owner.map_or_else(|| self.likely_size(address, rest), |symbol| symbol.entry.size);
        let bytes = &rest[..size.min(rest.len() as u64) as usize];
        Some(Constant { range: first..first.saturating_add(bytes.len() as u64), bytes })
    }

    fn likely_size(&self, address: u64, rest: &[u8]) -> u64 {
        let after = address.saturating_add(1);
        let symbol = self.image.symbols_in(after..u64::MAX).first().and_then(|symbol| symbol.address);
        let next = symbol.into_iter().chain(self.referred.range(after..).next().copied()).min();
        // A linker lets one string be the tail of another.
        let letters = rest.iter().take_while(|it| it.is_ascii_graphic() || it.is_ascii_whitespace()).count();
        let string = if rest.get(letters) == Some(&0) { letters as u64 } else { 0 };
        next.map_or(u64::MAX, |next| next - address).max(string)
    }

    /// Covers what its pointers lead to.
    fn hash(&self, constant: Constant<'i>) -> String {
        const SHOWN_BYTES: usize = 8;
        let mut hasher = Sha256::new();
        let mut seen = HashSet::from_iter([constant.range.start]);
        let mut waiting = vec![constant];
        while let Some(Constant { range, bytes }) = waiting.pop() {
            // The padding depends on what follows.
            let length = bytes.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1);
            hasher.update((length as u64).to_le_bytes());
            hasher.update(&bytes[..length]);
            for (address, pointer) in self.image.relocations.range(range.clone()) {
                let name = pointer.target.map_or_else(|| symbol_and_addend(pointer), |target| self.name(target));
                hasher.update(format!("{} {} {name}\0", address - range.start, pointer.kind));
                let pointee = pointer.target.and_then(|target| self.constant(target));
                waiting.extend(pointee.filter(|it| seen.insert(it.range.start)));
            }
        }
        hasher.finalize()[..SHOWN_BYTES].iter().map(|byte| format!("{byte:02x}")).collect()
    }
}

pub(super) fn symbol_and_addend(relocation: &Relocation) -> String {
    let sign = if relocation.addend < 0 { '-' } else { '+' };
    let symbol = String::from_utf8_lossy(relocation.symbol);
    format!("{}{sign}{:#x}", names::printable(&symbol), relocation.addend.unsigned_abs())
}

/// Constants that hold pointers lie in a section that the loader writes to.
fn is_constant(section: &Section) -> bool {
    section.kind == SHT_PROGBITS && (section.flags & SHF_WRITE == 0 || section.name.starts_with(b".data.rel.ro"))
}

/// Whether it holds more than its symbols and padding.
fn has_unclaimed_bytes(image: &Image, section: &Section) -> bool {
    let bytes = image.elf.section_data(section).unwrap_or_default();
    let base = start(&image.elf, section);
    let is_used = |range: Range<u64>| {
        bytes.get(range.start as usize..range.end as usize).is_some_and(|it| it.iter().any(|&byte| byte != 0))
    };
    let mut claimed = 0;
    for symbol in image.symbols_in(base..base.saturating_add(section.size)) {
        let offset = symbol.address.unwrap_or(base) - base;
        if is_used(claimed..offset) {
            return true;
        }
        claimed = claimed.max(offset.saturating_add(symbol.entry.size));
    }
    is_used(claimed..section.size)
}
