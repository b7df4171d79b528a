//! An object as it lies in memory: its sections and symbols, and its code cut into pieces at each function.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use super::llvm::Piece;
use crate::object::format::NameBudget;
use crate::support::error::{Result, ensure, error};
use crate::{CodeObject, Kernel};

/// Where a kernel descriptor holds the distance to its code.
pub(super) const ENTRY_FIELD: u64 = 16;

#[derive(Debug)]
pub(super) struct Symbol<'a> {
    pub(super) name: &'a [u8],
    /// `None` unless it lies in a section that is loaded.
    pub(super) address: Option<u64>,
    pub(super) entry: hsaco_elf::Symbol,
}

#[derive(Debug)]
pub(super) struct Relocation<'a> {
    pub(super) kind: u32,
    /// Empty if it has none.
    pub(super) symbol: &'a [u8],
    pub(super) addend: i64,
    /// The symbol's address plus the addend, if the object defines the symbol.
    pub(super) target: Option<u64>,
}

/// What a piece of an executable section holds. Where two claims meet, the later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    /// No symbol claims it. Mostly that is padding.
    Gap,
    Data,
    Function,
    Kernel,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Part<'a> {
    pub(super) piece: Piece<'a>,
    pub(super) role: Role,
    /// Whether the size of a symbol says that it ends where it does.
    pub(super) is_closed: bool,
}

impl Part<'_> {
    pub(super) fn end(&self) -> u64 {
        self.piece.address + self.piece.bytes.len() as u64
    }
}

pub(super) struct Image<'a> {
    pub(super) elf: Elf<'a>,
    /// By address, after those that have none.
    pub(super) symbols: Vec<Symbol<'a>>,
    /// By the address that they change.
    pub(super) relocations: BTreeMap<u64, Relocation<'a>>,
    /// They cover the executable sections without overlap.
    pub(super) parts: BTreeMap<u64, Part<'a>>,
    /// The sections that are loaded and not empty, by their offset in the file.
    by_offset: BTreeMap<u64, usize>,
    by_name: HashMap<&'a [u8], u64>,
}

impl<'a> Image<'a> {
    pub(super) fn read(code: &CodeObject<'a>) -> Result<Self> {
        let elf = code.format().elf(code.bytes())?;
        let with_bytes = loaded(&elf).filter(|section| section.kind != SHT_NOBITS && section.size > 0);
        let by_offset = with_bytes.map(|section| (section.offset, section.index)).collect();
        let (symbols, relocations) = (symbols(&elf)?, relocations(&elf)?);
        let by_name = symbols.iter().filter_map(|symbol| Some((symbol.name, symbol.address?))).collect();
        let mut image = Self { elf, symbols, relocations, parts: BTreeMap::new(), by_offset, by_name };
        image.parts = image.cut(&code.readable_kernels())?;
        Ok(image)
    }

    pub(super) fn is_linked(&self) -> bool {
        self.elf.header().kind != ET_REL
    }

    pub(super) fn is_stripped(&self) -> bool {
        self.elf.sections().iter().all(|section| section.kind != SHT_SYMTAB)
    }

    /// Starts a new part at an address, if no symbol claims it.
    pub(super) fn cut_gap(&mut self, address: u64) {
        let is_cut = |part: &&Part| part.role == Role::Gap && part.piece.address < address && address.is_multiple_of(4);
        let Some(&gap) = self.part_at(address).filter(is_cut) else { return };
        let (before, after) = gap.piece.bytes.split_at((address - gap.piece.address) as usize);
        let first = Part { piece: Piece { bytes: before, ..gap.piece }, is_closed: false, ..gap };
        self.parts.insert(gap.piece.address, first);
        self.parts.insert(address, Part { piece: Piece { address, bytes: after, ..gap.piece }, ..gap });
    }

    /// An address as the file has it.
    pub(super) fn shown(&self, address: u64) -> u64 {
        if self.is_linked() { address } else { address & u64::from(u32::MAX) }
    }

    pub(super) fn descriptor_address(&self, kernel: &Kernel) -> Option<u64> {
        let offset = kernel.descriptor?.offset;
        let (section_offset, &index) = self.by_offset.range(..=offset).next_back()?;
        start(&self.elf, &self.elf.sections()[index]).checked_add(offset - section_offset)
    }

    /// The address of a kernel's first instruction.
    pub(super) fn entry(&self, kernel: &Kernel) -> Option<u64> {
        let Some(address) = self.descriptor_address(kernel) else {
            return self.by_name.get(kernel.name().as_bytes()).copied();
        };
        match self.relocations.get(&address.checked_add(ENTRY_FIELD)?) {
            Some(relocation) => relocation.target?.checked_sub(ENTRY_FIELD),
            None => address.checked_add_signed(kernel.descriptor()?.entry_offset()),
        }
    }

    pub(super) fn part_at(&self, address: u64) -> Option<&Part<'a>> {
        self.parts.range(..=address).next_back().map(|(_, part)| part).filter(|part| address < part.end())
    }

    pub(super) fn symbols_in(&self, range: std::ops::Range<u64>) -> &[Symbol<'a>] {
        let position = |address| self.symbols.partition_point(|symbol| symbol.address < Some(address));
        &self.symbols[position(range.start)..position(range.end.max(range.start))]
    }

    /// The function or variable that an address lies in.
    pub(super) fn owner(&self, address: u64) -> Option<&Symbol<'a>> {
        const MOST_LABELS_BETWEEN: usize = 64;
        let mut before = self.symbols_in(0..address.saturating_add(1)).iter().rev().take(MOST_LABELS_BETWEEN);
        let symbol = before.find(|symbol| symbol.entry.kind != STT_NOTYPE)?;
        (address - symbol.address? < symbol.entry.size.max(1)).then_some(symbol)
    }

    fn cut(&self, kernels: &[Kernel]) -> Result<BTreeMap<u64, Part<'a>>> {
        // For each address at which a part starts: its role, and whether it ends a symbol with a size.
        let mut marks = BTreeMap::<u64, (Role, bool)>::new();
        let mut mark = |address, role, closes| {
            let mark = marks.entry(address).or_insert((role, closes));
            *mark = (mark.0.max(role), mark.1 | closes);
        };
        for symbol in &self.symbols {
            let role = match symbol.entry.kind {
                STT_FUNC => Role::Function,
                // The symbol of a v2 kernel starts with its `amd_kernel_code_t`.
                STT_OBJECT | STT_AMDGPU_HSA_KERNEL => Role::Data,
                _ => continue,
            };
            let Some(address) = symbol.address else { continue };
            mark(address, role, false);
            if symbol.entry.size > 0 {
                mark(address.saturating_add(symbol.entry.size), Role::Gap, true);
            }
        }
        let is_wave32 = |kernel: &Kernel| {
            kernel.descriptor().map(|it| it.wavefront_size().into()).or(kernel.wavefront_size()) == Some(32)
        };
        let waves: HashMap<_, _> = kernels.iter().filter_map(|it| Some((self.entry(it)?, is_wave32(it)))).collect();
        waves.keys().for_each(|&entry| mark(entry, Role::Kernel, false));
        // A function does not say what it was built for. Its callers do, and they nearly always agree.
        let mostly_wave32 = waves.values().filter(|&&is_wave32| is_wave32).count() * 2 > waves.len();

        let (mut parts, mut total) = (BTreeMap::<u64, Part>::new(), 0);
        for section in loaded(&self.elf).filter(|section| section.flags & SHF_EXECINSTR != 0) {
            let (first, bytes) = (start(&self.elf, section), self.elf.section_data(section)?);
            let end = first.checked_add(bytes.len() as u64).filter(|&end| end < 1 << 63);
            let end = end.ok_or_else(|| error!(Malformed, "section {} lies beyond all memory", section.index))?;
            total += bytes.len();
            let overlaps = parts.range(..end).next_back().is_some_and(|(_, part)| first < end && part.end() > first);
            ensure!(!overlaps && total <= self.elf.bytes().len(), Malformed, "its sections of code overlap");
            let starts = [first].into_iter().chain(marks.range(first..end).map(|(&address, _)| address));
            for (address, next) in starts.clone().zip(starts.skip(1).chain([end])).filter(|(start, end)| start < end) {
                let bytes = &bytes[(address - first) as usize..(next - first) as usize];
                let piece = Piece { address, bytes, is_wave32: waves.get(&address).copied().unwrap_or(mostly_wave32) };
                let role = marks.get(&address).map_or(Role::Gap, |mark| mark.0);
                parts.insert(address, Part { piece, role, is_closed: marks.get(&next).is_some_and(|mark| mark.1) });
            }
        }
        Ok(parts)
    }
}

pub(super) fn loaded<'e, 'a>(elf: &'e Elf<'a>) -> impl Iterator<Item = &'e Section<'a>> {
    elf.sections().iter().filter(|section| section.flags & SHF_ALLOC != 0)
}

/// The address of a section. In an unlinked object they all start at 0, so we move them 4 GiB apart.
pub(super) fn start(elf: &Elf, section: &Section) -> u64 {
    if elf.header().kind == ET_REL { (section.index as u64) << 32 } else { section.address }
}

fn address_of(elf: &Elf, table: &hsaco_elf::Symbols, symbol: &hsaco_elf::Symbol) -> Result<Option<u64>> {
    let section = elf.section_of(table, symbol)?.filter(|section| section.flags & SHF_ALLOC != 0);
    Ok(section.and_then(|it| symbol.value.checked_add(if elf.header().kind == ET_REL { start(elf, it) } else { 0 })))
}

/// Those of `.symtab`, or of `.dynsym` in a stripped object.
fn symbols<'a>(elf: &Elf<'a>) -> Result<Vec<Symbol<'a>>> {
    let of_kind = |kind| elf.sections().iter().find(|section| section.kind == kind);
    let Some(table) = of_kind(SHT_SYMTAB).or_else(|| of_kind(SHT_DYNSYM)) else { return Ok(Vec::new()) };
    let (table, mut budget, mut symbols) = (elf.symbols(table)?, NameBudget::of(elf), Vec::new());
    for entry in table.iter().filter(|entry| !matches!(entry.kind, STT_SECTION | STT_FILE)) {
        let (name, address) = (budget.spend(table.name(&entry)?)?, address_of(elf, &table, &entry)?);
        symbols.extend((!name.is_empty()).then_some(Symbol { name, address, entry }));
    }
    symbols.sort_by_key(|symbol| symbol.address);
    Ok(symbols)
}

/// Those that the loader applies, or in an unlinked object the linker.
fn relocations<'a>(elf: &Elf<'a>) -> Result<BTreeMap<u64, Relocation<'a>>> {
    let (mut all, mut budget, mut total) = (BTreeMap::new(), NameBudget::of(elf), 0u64);
    for section in elf.sections().iter().filter(|section| matches!(section.kind, SHT_RELA | SHT_REL)) {
        let is_linked = elf.header().kind != ET_REL;
        let home = if is_linked { section } else { elf.section(section.info as usize)? };
        if home.flags & SHF_ALLOC == 0 || section.size == 0 {
            continue;
        }
        total = total.saturating_add(section.size);
        ensure!(total <= elf.bytes().len() as u64, Malformed, "the relocation sections overlap");
        let table = elf.symbols(elf.linked_section(section)?)?;
        for relocation in elf.relocations(section)? {
            let (symbol, addend) = (table.get(relocation.symbol)?, relocation.addend.unwrap_or(0));
            let base = if relocation.kind == R_AMDGPU_RELATIVE64 { Some(0) } else { address_of(elf, &table, &symbol)? };
            let (symbol, target) = (budget.spend(table.name(&symbol)?)?, base.map(|it| it.wrapping_add_signed(addend)));
            let address = relocation.offset.wrapping_add(if is_linked { 0 } else { start(elf, home) });
            all.insert(address, Relocation { kind: relocation.kind, symbol, addend, target });
        }
    }
    Ok(all)
}
