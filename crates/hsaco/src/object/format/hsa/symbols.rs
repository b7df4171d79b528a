//! Descriptors and machine code, as the symbol table has them.

use std::borrow::Cow;

use foldhash::{HashMap, HashMapExt};
use hsaco_descriptor::{Descriptor, Layout};
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section, Symbol};
use hsaco_target::Processor;

use crate::object::kernel::{CodeStart, Placed};
use crate::support::error::{Result, error};
use crate::support::limits::MAX_NAME_EXPANSION;
use crate::{Error, Kernel};

/// Where a descriptor holds the distance to its code, and so where an unlinked object has a relocation.
const ENTRY_FIELD: u64 = 16;
/// Bounds the search for a kernel's own symbol among those of its address.
const MOST_EMPTY_AT_ONE_ADDRESS: usize = 1024;

/// A place in the code. Addresses of a linked file are all in section 0; those of an unlinked one count from their section.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Address {
    pub(crate) section: usize,
    pub(crate) value: u64,
}

#[derive(Debug)]
pub(crate) struct Found<'a> {
    pub(crate) placed: Placed<'a>,
    pub(crate) address: Address,
    /// Of the first instruction.
    pub(crate) entry: Option<Address>,
}

#[derive(Debug)]
struct Function<'a> {
    address: Address,
    size: u64,
    /// Its name, which is only read if its size is 0.
    name_if_empty: Option<&'a [u8]>,
    section_end: u64,
    /// Where its section ends in the object, if the section's bytes are there.
    file_end: Option<u64>,
}

#[derive(Debug, Default)]
pub(crate) struct Symbols<'a> {
    pub(crate) found: Vec<Found<'a>>,
    by_name: HashMap<&'a [u8], usize>,
    /// In the order of their addresses.
    functions: Vec<Function<'a>>,
    faults: Vec<Error>,
}

impl<'a> Symbols<'a> {
    /// From `.symtab`, which the loader reads, or from `.dynsym` if that has no descriptors.
    pub(crate) fn read(elf: &Elf<'a>, layout: Layout) -> Self {
        let mut symbols = Self::default();
        for kind in [SHT_SYMTAB, SHT_DYNSYM] {
            let table = elf.sections().iter().find(|section| section.kind == kind);
            if let Some(Err(fault)) =
                table.filter(|_| symbols.found.is_empty()).map(|table| symbols.add(elf, table, layout))
            {
                symbols.faults.push(fault);
            }
        }
        symbols.functions.sort_unstable_by_key(|function| (function.address, u64::MAX - function.size));
        symbols
    }

    fn add(&mut self, elf: &Elf<'a>, section: &Section, layout: Layout) -> Result<()> {
        let table = elf.symbols(section)?;
        let is_linked = elf.header().kind != ET_REL;
        let address = |section: &Section, value| Address { section: if is_linked { 0 } else { section.index }, value };
        let relocated = if is_linked { HashMap::new() } else { entry_relocations(elf, section)? };
        let mut budget = elf.bytes().len().saturating_mul(MAX_NAME_EXPANSION);
        self.by_name.reserve(table.len() / 2);
        for symbol in table.iter().filter(|symbol| matches!(symbol.kind, STT_FUNC | STT_OBJECT | STT_AMDGPU_HSA_KERNEL))
        {
            let home = match elf.section_of(&table, &symbol) {
                Ok(Some(home)) => home,
                Ok(None) => continue,
                Err(fault) => {
                    self.faults.push(fault.into());
                    continue;
                }
            };
            let address = address(home, symbol.value);
            if symbol.kind != STT_OBJECT {
                let section_end = home.size.saturating_add(if is_linked { home.address } else { 0 });
                let file_end = home.offset.checked_add(home.size).filter(|_| home.kind != SHT_NOBITS);
                let name_if_empty = if symbol.size == 0 { table.name(&symbol).ok() } else { None };
                self.functions.push(Function { address, size: symbol.size, name_if_empty, section_end, file_end });
            }
            let wanted = if layout == Layout::AmdKernelCode { STT_AMDGPU_HSA_KERNEL } else { STT_OBJECT };
            if symbol.kind != wanted {
                continue;
            }
            let name = table.name(&symbol)?;
            budget = budget.checked_sub(name.len()).ok_or_else(|| {
                error!(Malformed, "the names of the symbols add up to more than {MAX_NAME_EXPANSION} times the object")
            })?;
            if wanted == STT_OBJECT && !name.ends_with(b".kd") {
                continue;
            }
            match place(elf, home, &symbol, name, layout) {
                Ok(placed) if *self.by_name.entry(name).or_insert(self.found.len()) == self.found.len() => {
                    let field = Address { value: address.value.wrapping_add(ENTRY_FIELD), ..address };
                    let entry = relocated.get(&field).copied().or_else(|| stated_entry(&placed, address));
                    self.found.push(Found { placed, address, entry });
                }
                Ok(_) => {}
                Err(fault) => self.faults.push(fault),
            }
        }
        Ok(())
    }

    pub(crate) fn len(&self) -> usize {
        self.found.len()
    }

    pub(crate) fn has_faults(&self) -> bool {
        !self.faults.is_empty()
    }

    /// The descriptor with this symbol.
    pub(crate) fn get(&self, symbol: &[u8]) -> Option<&Found<'a>> {
        self.by_name.get(symbol).map(|&index| &self.found[index])
    }

    /// Gives a kernel of the metadata its descriptor and its code, and marks that descriptor.
    pub(super) fn join<'k>(&self, mut kernel: Kernel<'k>, is_joined: &mut [bool]) -> Kernel<'k>
    where
        'a: 'k,
    {
        let stated = kernel.metadata.as_ref().and_then(|metadata| metadata.symbol_bytes());
        let find = |symbol: &[u8]| self.by_name.get(symbol).copied();
        let name = kernel.name.as_bytes();
        let index = match (stated, self.found.first().map(|first| first.placed.layout)) {
            // v2 writes `name@kd`, although no symbol has that name.
            (_, Some(Layout::AmdKernelCode)) => {
                stated.and_then(|symbol| find(without_v2_suffix(symbol))).or_else(|| find(name))
            }
            (Some(symbol), _) => find(symbol),
            (None, _) => find(&[name, b".kd"].concat()),
        };
        if let Some(index) = index {
            is_joined[index] = true;
            self.complete(&mut kernel, &self.found[index]);
        }
        kernel
    }

    /// A kernel for each descriptor that no metadata describes, then the faults.
    pub(super) fn rest(&self, processor: Option<&'static Processor>, is_joined: &[bool]) -> Vec<Result<Kernel<'a>>> {
        let kernel = |found: &Found<'a>| {
            let mut kernel = Kernel::new(name_of(found.placed.symbol), processor);
            self.complete(&mut kernel, found);
            kernel
        };
        let left = self.found.iter().zip(is_joined).filter(|(_, is_joined)| !**is_joined);
        left.map(|(found, _)| Ok(kernel(found))).chain(self.faults.iter().cloned().map(Err)).collect()
    }

    fn complete<'k>(&self, kernel: &mut Kernel<'k>, found: &Found<'k>) {
        let (size, offset) = self.code(found).unzip();
        (kernel.descriptor, kernel.code_size) = (Some(found.placed), size);
        kernel.code_start = CodeStart { address: found.entry.map(|entry| entry.value), offset: offset.flatten() };
    }

    /// The size of a kernel's code, and its offset in the object if it lies within its section.
    fn code(&self, found: &Found) -> Option<(u64, Option<u64>)> {
        let entry = found.entry?;
        // An amd_kernel_code_t and the code after it have one symbol.
        let start = if found.placed.layout == Layout::AmdKernelCode { found.address } else { entry };
        let rest = &self.functions[self.functions.partition_point(|function| function.address < start)..];
        let function = rest.first().filter(|function| function.address == start)?;
        // A kernel without instructions has the address of the function after it, but not its code.
        let is_empty = || {
            let sharing = &rest[..rest.partition_point(|function| function.address == start)];
            let name = found.placed.symbol.strip_suffix(b".kd");
            name.is_some() && sharing.iter().rev().take(MOST_EMPTY_AT_ONE_ADDRESS).any(|it| it.name_if_empty == name)
        };
        let end = match function.size {
            1.. if rest.get(1).is_some_and(|next| next.address == start) && is_empty() => entry.value,
            0 => {
                let next = rest.get(rest.partition_point(|function| function.address == start));
                let next = next.filter(|next| next.address.section == start.section);
                next.map_or(function.section_end, |next| next.address.value.min(function.section_end))
            }
            size => start.value.checked_add(size)?,
        };
        let size = end.checked_sub(entry.value)?;
        let file_end = function.file_end.filter(|_| end <= function.section_end);
        Some((size, file_end.and_then(|file_end| file_end.checked_sub(function.section_end - entry.value))))
    }
}

fn without_v2_suffix(symbol: &[u8]) -> &[u8] {
    symbol.strip_suffix(b"@kd").unwrap_or(symbol)
}

/// The name of a kernel's code: the kernel's own, or if no function has that, its descriptor's without `.kd`.
pub(super) fn code_symbol<'n>(elf: &Elf, kernel: &'n [u8], descriptor: &'n [u8]) -> &'n [u8] {
    let stem = descriptor.strip_suffix(b".kd").unwrap_or(kernel);
    let mut tables = elf.sections().iter().filter_map(|section| elf.symbols(section).ok());
    let has_function =
        |table: hsaco_elf::Symbols| table.iter().any(|it| it.kind == STT_FUNC && table.name_is(&it, kernel));
    if stem == kernel || tables.any(has_function) { kernel } else { stem }
}

fn name_of(symbol: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(symbol.strip_suffix(b".kd").unwrap_or(symbol))
}

fn place<'a>(elf: &Elf<'a>, home: &Section, symbol: &Symbol, name: &'a [u8], layout: Layout) -> Result<Placed<'a>> {
    let base = if elf.header().kind == ET_REL { 0 } else { home.address };
    let data = elf.section_data(home)?;
    let start = symbol.value.checked_sub(base).and_then(|start| usize::try_from(start).ok());
    match start.and_then(|start| Some((start, data.get(start..)?.get(..layout.size())?))) {
        Some((start, bytes)) => Ok(Placed { symbol: name, offset: home.offset + start as u64, bytes, layout }),
        None => Err(error!(
            Malformed,
            "symbol {} puts {layout} at {:#x}, outside its section (at offset {:#x})",
            String::from_utf8_lossy(name),
            symbol.value,
            symbol.entry_offset
        )),
    }
}

fn stated_entry(placed: &Placed, descriptor: Address) -> Option<Address> {
    let distance = Descriptor::unpack(placed.bytes, placed.layout, None).ok()?.entry_offset();
    Some(Address { value: descriptor.value.checked_add_signed(distance)?, ..descriptor })
}

/// The entry that each relocated field of an unlinked object points to.
fn entry_relocations(elf: &Elf, symbols: &Section) -> Result<HashMap<Address, Address>> {
    let (table, mut entries) = (elf.symbols(symbols)?, HashMap::new());
    // Sections may overlap, but honest ones fit in the file together.
    let mut budget = elf.bytes().len() as u64;
    for section in elf.sections().iter().filter(|section| matches!(section.kind, SHT_RELA | SHT_REL)) {
        let relocations = elf.relocations(section)?;
        budget =
            budget.checked_sub(section.size).ok_or_else(|| error!(Malformed, "the relocation sections overlap"))?;
        for relocation in relocations.filter(|relocation| relocation.kind == R_AMDGPU_REL64) {
            let symbol = table.get(relocation.symbol)?;
            let Some(home) = elf.section_of(&table, &symbol)? else { continue };
            let addend = relocation.addend.unwrap_or(ENTRY_FIELD as i64);
            let value = symbol.value.wrapping_add_signed(addend).wrapping_sub(ENTRY_FIELD);
            let field = Address { section: section.info as usize, value: relocation.offset };
            entries.insert(field, Address { section: home.index, value });
        }
    }
    Ok(entries)
}
