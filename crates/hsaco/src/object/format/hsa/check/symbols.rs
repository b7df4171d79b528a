//! Symbols and relocations, as the loader and HIP read them.

use std::cell::LazyCell;

use foldhash::{HashSet, HashSetExt};
use hsaco_descriptor::Layout;
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section, Symbol};

use crate::Kernel;
use crate::object::capabilities::{OVERALIGNED_VARIABLES, V2_SIZES_FROM_DESCRIPTOR};
use crate::object::findings::{Findings, report};
use crate::object::format::Backend;
use crate::object::format::hsa::Hsa;
use crate::object::format::hsa::symbols::{Address, Found};
use crate::object::release::Release;
use crate::object::repair::{Repair, Structure};
use crate::support::limits::MAX_NAME_EXPANSION;

const ENTRY_ALIGNMENT: u64 = 256;

pub(super) fn check(hsa: &Hsa, is_loadable: bool, kernels: &[Kernel], findings: &mut Findings) {
    let elf = &hsa.file.elf;
    let mut registered = None;
    if is_loadable {
        registered = registered_names(hsa, kernels, findings);
        relocations(elf, findings);
    }
    let lacks_metadata = hsa.documents().is_empty();
    if lacks_metadata && hsa.faults().is_empty() && !kernels.is_empty() {
        let message = "the object has kernels, but no metadata note";
        match hsa.version() {
            Some(3..) => report!(findings, NO_METADATA, "{message}"),
            Some(2) => report!(findings, NO_METADATA, under V2_SIZES_FROM_DESCRIPTOR.too_late(), "{message}"),
            _ => {}
        }
    }
    // Metadata that is absent or damaged has one finding, not one for each kernel.
    let is_whole = LazyCell::new(|| {
        !lacks_metadata && hsa.faults().is_empty() && hsa.documents().iter().all(|document| document.view().is_ok())
    });
    let symbols = hsa.symbols();
    let code = Code::of(elf);
    for kernel in kernels {
        let Some(found) = kernel.descriptor.and_then(|placed| symbols.get(placed.symbol)) else {
            // One that is there and cannot be read has its own finding.
            let is_unreadable = |symbol: &str| {
                symbols.has_faults() && registered.as_ref().is_some_and(|names| names.contains(symbol.as_bytes()))
            };
            if let Some(symbol) = kernel.metadata().and_then(|it| it.symbol()).filter(|it| !is_unreadable(it)) {
                report!(findings, MISSING_DESCRIPTOR in kernel, ".symbol is {symbol}, and no descriptor has that name");
            }
            continue;
        };
        if kernel.metadata.is_none() {
            if *is_whole {
                report!(findings, UNDESCRIBED_KERNEL in kernel, under Release::ALL, "the metadata does not have this kernel");
            }
        } else if registered.as_ref().is_some_and(|names| !names.contains(found.placed.symbol)) {
            report!(findings, MISSING_DESCRIPTOR in kernel, "its descriptor is no global symbol of .symtab");
        }
        if is_loadable {
            descriptor_address(elf, kernel, found, findings);
        }
        entry_point(&code, kernel, found, findings);
    }
}

/// The symbol table of this type. Of several, the loader takes the last `.symtab`, and comgr the first `.dynsym`.
pub(super) fn table<'e, 'a>(elf: &'e Elf<'a>, kind: u32) -> Option<&'e Section<'a>> {
    let mut tables = elf.sections().iter().filter(|section| section.kind == kind);
    if kind == SHT_SYMTAB { tables.next_back() } else { tables.next() }
}

/// The symbols of these kinds that a runtime sees, with their names. Reading has reported a table that is damaged.
pub(super) fn visible<'a>(
    elf: &Elf<'a>,
    table: &Section,
    kinds: &'static [u8],
) -> impl Iterator<Item = (Symbol, &'a [u8])> + use<'a> {
    // comgr lists all of `.dynsym`, whatever the binding.
    let has_locals = table.kind == SHT_DYNSYM;
    let mut budget = elf.bytes().len().saturating_mul(MAX_NAME_EXPANSION);
    let named = elf.symbols(table).into_iter().flat_map(move |table| {
        // The loader takes a kernel of v2 even if it is local.
        let is_visible =
            move |symbol: &Symbol| has_locals || symbol.binding != STB_LOCAL || symbol.kind == STT_AMDGPU_HSA_KERNEL;
        let wanted = table.iter().filter(move |symbol| kinds.contains(&symbol.kind) && is_visible(symbol));
        // One whose name lies past the strings hides none of the later ones.
        let wanted = wanted.filter(move |symbol| symbol.index == 0 || table.has_name(symbol));
        wanted.map(move |symbol| Some((symbol, table.name(&symbol).ok()?)))
    });
    named.map_while(move |named| {
        budget = budget.checked_sub(named?.1.len())?;
        named
    })
}

/// The variables and descriptors that the loader registers. `None` if it has no table to take them from.
fn registered_names<'a>(hsa: &Hsa<'a>, kernels: &[Kernel], findings: &mut Findings) -> Option<HashSet<&'a [u8]>> {
    let elf = &hsa.file.elf;
    let Some(table) = table(elf, SHT_SYMTAB) else {
        report!(findings, STRIPPED, "the object has no .symtab, so the loader finds no kernels");
        findings.repaired_by(can_rebuild_symbols(elf, kernels).then_some(Structure::SymbolTable.into()));
        return None;
    };
    if elf.section_by_name(".strtab").is_none() {
        report!(findings, STRIPPED, "the object has no section named .strtab, so HIP refuses it");
        findings.repaired_by(Repair::from(Structure::SymbolTable));
    }
    elf.symbols(table).ok()?;
    let mut names = HashSet::with_capacity(kernels.len());
    for (symbol, name) in visible(elf, table, &[STT_OBJECT, STT_COMMON, STT_AMDGPU_HSA_KERNEL]) {
        let shown = || String::from_utf8_lossy(name);
        if symbol.section == SHN_UNDEF {
            report!(findings, UNDEFINED_SYMBOL, "the variable {} is not defined", shown());
        } else if symbol.kind == STT_COMMON {
            report!(findings, UNDEFINED_SYMBOL, "{:.1000} has the type STT_COMMON, so it is only declared", shown());
        } else if !names.insert(name) {
            report!(findings, DUPLICATE_SYMBOL, "{} is defined twice", shown());
        } else if symbol.kind == STT_AMDGPU_HSA_KERNEL {
            // In v2 it is a kernel, and reading has reported one that leaves its section.
            let is_reported = hsa.layout() == Layout::AmdKernelCode && symbol.section < SHN_LORESERVE;
            if !is_reported && !has_kernel_code(elf, &symbol) {
                report!(
                    findings,
                    VARIABLE_ADDRESS,
                    "{:.1000} has the type of a kernel, and no loaded section has an amd_kernel_code_t there",
                    shown()
                );
            }
        } else if !name.ends_with(b".kd") {
            variable_address(elf, &symbol, &shown(), findings);
        }
    }
    Some(names)
}

/// Whether `.dynsym` has every descriptor, and no section stands in the way of a new `.symtab`.
fn can_rebuild_symbols(elf: &Elf, kernels: &[Kernel]) -> bool {
    let Some(dynamic) = table(elf, SHT_DYNSYM).filter(|table| elf.symbols(table).is_ok()) else { return false };
    let symbols = visible(elf, dynamic, &[STT_OBJECT, STT_AMDGPU_HSA_KERNEL]);
    let names: HashSet<_> = symbols.filter(|(symbol, _)| symbol.binding != STB_LOCAL).map(|(_, name)| name).collect();
    let is_listed = |kernel: &Kernel| kernel.descriptor.is_some_and(|placed| names.contains(placed.symbol));
    elf.section_by_name(".symtab").is_none() && kernels.iter().all(is_listed)
}

fn home<'e, 'a>(elf: &'e Elf<'a>, symbol: &Symbol) -> Option<&'e Section<'a>> {
    elf.sections().get(usize::from(symbol.section)).filter(|_| symbol.section < SHN_LORESERVE)
}

fn lies_in(section: &Section, address: u64, size: u64) -> bool {
    let end = address.checked_sub(section.address).and_then(|start| start.checked_add(size));
    end.is_some_and(|end| end <= section.size)
}

/// The loader reads an `amd_kernel_code_t` at each symbol of the type of a v2 kernel, whatever the version.
fn has_kernel_code(elf: &Elf, symbol: &Symbol) -> bool {
    let size = Layout::AmdKernelCode.size() as u64;
    home(elf, symbol).is_some_and(|home| home.flags & SHF_ALLOC != 0 && lies_in(home, symbol.value, size))
}

/// The loader looks up a variable's section without checking the index, and takes its address as it stands.
fn variable_address(elf: &Elf, symbol: &Symbol, name: &str, findings: &mut Findings) {
    let Some(home) = home(elf, symbol) else {
        return report!(
            findings,
            VARIABLE_ADDRESS,
            "{name:.1000} has st_shndx {:#x}, which is no section",
            symbol.section
        );
    };
    if !lies_in(home, symbol.value, symbol.size) {
        let (size, address, index) = (symbol.size, symbol.value, home.index);
        report!(findings, VARIABLE_ADDRESS, "{name:.1000} has {size} bytes at {address:#x}, outside section {index}");
    } else if !is_loaded(elf, home) {
        report!(
            findings,
            VARIABLE_ADDRESS,
            "{name:.1000} is in section {}, which no PT_LOAD puts at its address",
            home.index
        );
    } else if home.kind == SHT_NOBITS && home.align >= u32::MAX.into() {
        report!(
            findings, VARIABLE_ADDRESS, under OVERALIGNED_VARIABLES.too_late(),
            "{name:.1000} is in section {}, which asks for an alignment of {:#x}", home.index, home.align
        );
    }
}

fn is_loaded(elf: &Elf, section: &Section) -> bool {
    if section.file_size() > 0 {
        return elf.offset_of(section.address, section.size) == Some(section.offset);
    }
    let mut loads = elf.segments().iter().filter(|segment| segment.kind == PT_LOAD);
    loads.any(|load| {
        let end = section.address.checked_sub(load.address).and_then(|start| start.checked_add(section.size));
        end.is_some_and(|end| end <= load.memory_size)
    })
}

/// Those that the loader applies. It skips the ones that name a section.
fn relocations(elf: &Elf, findings: &mut Findings) {
    let loads = elf.segments().iter().filter(|segment| segment.kind == PT_LOAD);
    let image = Ranges::new(loads.map(|load| (Address { section: 0, value: load.address }, load.memory_size)));
    let mut undefined = HashSet::new();
    // Sections may overlap, but honest ones fit in the file together.
    let mut budget = elf.bytes().len() as u64;
    let applied = || elf.sections().iter().filter(|it| matches!(it.kind, SHT_RELA | SHT_REL) && it.info == 0);
    if let Some(address) = elf.dynamic_values(DT_RELA).next().filter(|_| applied().next().is_none()) {
        report!(
            findings,
            RELOCATION,
            "DT_RELA is {address:#x}, but the loader goes by sections, and finds none to apply"
        );
    }
    for section in applied() {
        let symbols = elf.linked_section(section).and_then(|table| elf.symbols(table));
        let (symbols, relocations) = match symbols.and_then(|symbols| Ok((symbols, elf.relocations(section)?))) {
            Ok(tables) => tables,
            Err(fault) => return report!(findings, RELOCATION, "{fault}"),
        };
        let Some(rest) = budget.checked_sub(section.size + 1) else {
            return report!(findings, RELOCATION, "the relocation sections overlap");
        };
        budget = rest;
        for relocation in relocations {
            let (at, kind) = (relocation.entry_offset, relocation.kind);
            let size = match kind {
                R_AMDGPU_ABS32 | R_AMDGPU_ABS32_LO | R_AMDGPU_ABS32_HI => Some(4),
                R_AMDGPU_ABS64 | R_AMDGPU_RELATIVE64 => Some(8),
                _ => None,
            };
            let place = Address { section: 0, value: relocation.offset };
            match (size, symbols.get(relocation.symbol)) {
                _ if relocation.addend.is_none() => report!(findings, RELOCATION, "the one at {at:#x} has no addend"),
                (None, _) => report!(findings, RELOCATION, "the one at {at:#x} has type {kind}"),
                (Some(size), _) if !image.holds(place, size) => {
                    report!(findings, RELOCATION, "the one at {at:#x} writes to {:#x}, in no PT_LOAD", place.value);
                }
                (_, Err(fault)) => report!(findings, RELOCATION, "{fault}"),
                (_, Ok(symbol))
                    if !matches!(symbol.kind, STT_NOTYPE | STT_OBJECT | STT_FUNC | STT_AMDGPU_HSA_KERNEL) =>
                {
                    report!(findings, RELOCATION, "the one at {at:#x} has a symbol of type {}", symbol.kind);
                }
                // The loader looks such a symbol up by its name, even the null one.
                (_, Ok(symbol)) if symbol.kind == STT_NOTYPE && !symbols.has_name(&symbol) => {
                    return report!(
                        findings,
                        RELOCATION,
                        "the one at {at:#x} has a symbol whose name is past its strings"
                    );
                }
                // An undefined variable has been reported with the symbol table.
                (_, Ok(symbol)) if symbol.index != 0 && symbol.section == SHN_UNDEF && symbol.kind != STT_OBJECT => {
                    if symbol.binding != STB_WEAK && undefined.insert(symbol.index) {
                        let name = symbols.name(&symbol).unwrap_or_default();
                        report!(findings, UNDEFINED_SYMBOL, "{:.1000} is not defined", String::from_utf8_lossy(name));
                    }
                }
                (_, Ok(_)) => {}
            }
        }
    }
}

fn descriptor_address(elf: &Elf, kernel: &Kernel, found: &Found, findings: &mut Findings) {
    let (address, layout) = (found.address.value, found.placed.layout);
    let size = layout.size() as u64;
    if !address.is_multiple_of(size) {
        report!(findings, DESCRIPTOR_ADDRESS in kernel, "{layout} is at {address:#x}, which is no multiple of {size}");
    } else if elf.offset_of(address, size) != Some(found.placed.offset) {
        report!(findings, DESCRIPTOR_ADDRESS in kernel, "no PT_LOAD puts {layout} at its address, {address:#x}");
    }
}

fn entry_point(code: &Code, kernel: &Kernel, found: &Found, findings: &mut Findings) {
    const INSTRUCTION_SIZE: u64 = 4;
    match found.entry {
        None => report!(findings, ENTRY_POINT in kernel, "the entry's address wraps around"),
        // A kernel whose body is unreachable has no instructions, so it may start where the code ends.
        Some(entry) if !code.0.holds(entry, INSTRUCTION_SIZE) && kernel.code_size != Some(0) => {
            report!(findings, ENTRY_POINT in kernel, "the entry, {:#x}, is outside the code", entry.value);
        }
        Some(entry) if !entry.value.is_multiple_of(ENTRY_ALIGNMENT) => {
            report!(findings, ENTRY_POINT in kernel, "the entry, {:#x}, is no multiple of {ENTRY_ALIGNMENT}", entry.value);
        }
        Some(entry) if kernel.code_size.is_none() && found.placed.layout == Layout::KernelDescriptor => {
            report!(findings, ENTRY_SYMBOL in kernel, "no function starts at the entry, {:#x}", entry.value);
        }
        Some(_) => {}
    }
}

/// Where instructions may lie.
struct Code(Ranges);

impl Code {
    fn of(elf: &Elf) -> Self {
        let sections = elf.sections().iter().filter(|it| it.flags & SHF_EXECINSTR != 0 && it.kind != SHT_NOBITS);
        Self(if elf.header().kind == ET_REL {
            Ranges::new(sections.map(|section| (Address { section: section.index, value: 0 }, section.size)))
        } else {
            let loaded =
                sections.filter(|section| elf.offset_of(section.address, section.size) == Some(section.offset));
            Ranges::new(loaded.map(|section| (Address { section: 0, value: section.address }, section.size)))
        })
    }
}

/// Starts and sizes, in order.
struct Ranges(Vec<(Address, u64)>);

impl Ranges {
    fn new(ranges: impl Iterator<Item = (Address, u64)>) -> Self {
        let mut ranges: Vec<_> = ranges.filter(|&(_, size)| size > 0).collect();
        ranges.sort_unstable();
        Self(ranges)
    }

    fn holds(&self, place: Address, size: u64) -> bool {
        let before = &self.0[..self.0.partition_point(|&(start, _)| start <= place)];
        before.last().is_some_and(|&(start, length)| {
            start.section == place.section && (place.value - start.value).saturating_add(size) <= length
        })
    }
}
