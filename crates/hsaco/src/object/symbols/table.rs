//! The symbols that mean something to a programmer, each with what it is.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section};

use crate::object::format::NameBudget;
use crate::support::error::{Result, ensure};
use crate::{CodeObject, Kernel};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Kernel,
    Descriptor,
    Function,
    Variable,
    Undefined,
}

impl Kind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Kernel => "kernel",
            Self::Descriptor => "descriptor",
            Self::Function => "function",
            Self::Variable => "variable",
            Self::Undefined => "undefined",
        }
    }
}

#[derive(Debug)]
pub(crate) struct Symbol<'a> {
    pub(crate) name: &'a [u8],
    pub(crate) kind: Kind,
    /// `None` for what is undefined, and for what only the linker will place, such as LDS.
    pub(crate) section: Option<Section<'a>>,
    /// In an unlinked object it counts from the start of the section.
    pub(crate) address: u64,
    /// 0 where it is not stated, as in most hand-written assembly.
    pub(crate) size: u64,
    /// The kernel whose code or descriptor this is.
    pub(crate) kernel: Option<Cow<'a, str>>,
    /// Whether a runtime finds it by its name, once the object is linked.
    pub(crate) is_exported: bool,
}

impl Symbol<'_> {
    pub(crate) fn is_in(&self, section: &Section) -> bool {
        self.section.is_some_and(|own| own.index == section.index)
    }
}

/// The symbols of `.symtab`, or of `.dynsym` in a stripped object, by address. Those without one come last.
pub(crate) fn read<'a>(elf: &Elf<'a>, code: &'a CodeObject) -> Result<Vec<Symbol<'a>>> {
    ensure!(!elf.sections().is_empty(), Unsupported, "it has no section headers, so its symbols cannot be found");
    let of_kind = |kind| elf.sections().iter().find(|section| section.kind == kind);
    let Some(table) = of_kind(SHT_SYMTAB).or_else(|| of_kind(SHT_DYNSYM)) else { return Ok(Vec::new()) };
    let (table, mut budget, mut symbols) = (elf.symbols(table)?, NameBudget::of(elf), Vec::new());
    let kernels = code.readable_kernels();
    let owners = owners(&kernels);
    let dynamic = if elf.header().machine == EM_AMDGPU && elf.header().kind != ET_REL {
        Some(exported_names(elf, of_kind(SHT_DYNSYM))?)
    } else {
        None
    };
    for entry in table.iter().filter(|entry| !matches!(entry.kind, STT_SECTION | STT_FILE)) {
        let (name, section) = (budget.spend(table.name(&entry)?)?, elf.section_of(&table, &entry)?.copied());
        let is_code = section.is_some_and(|section| section.flags & SHF_EXECINSTR != 0);
        let owner = owners.get(name);
        let kind = match (entry.kind, owner) {
            _ if name.is_empty() => continue,
            _ if entry.section == SHN_UNDEF => Kind::Undefined,
            (STT_AMDGPU_HSA_KERNEL, _) => Kind::Kernel,
            (STT_OBJECT, Some(_)) if name.ends_with(b".kd") => Kind::Descriptor,
            (STT_FUNC, Some(_)) => Kind::Kernel,
            (STT_NOTYPE, Some(_)) if is_code => Kind::Kernel,
            (STT_FUNC, None) => Kind::Function,
            // Branch labels, and the constants that the assembler computes with.
            (STT_NOTYPE, _) if entry.binding == STB_LOCAL || section.is_none() => continue,
            (STT_NOTYPE, _) if is_code => Kind::Function,
            _ => Kind::Variable,
        };
        let kernel = owner.filter(|_| matches!(kind, Kind::Kernel | Kind::Descriptor)).map(|it| it.name.clone());
        let is_exported = is_visible(&entry) && dynamic.as_ref().is_none_or(|names| names.contains(name));
        symbols.push(Symbol { name, kind, section, address: entry.value, size: entry.size, kernel, is_exported });
    }
    let is_linked = elf.header().kind != ET_REL;
    symbols.sort_by_key(|symbol| {
        let place = symbol.section.map(|section| (if is_linked { 0 } else { section.index }, symbol.address));
        (place.is_none(), place)
    });
    Ok(symbols)
}

/// A linker makes a hidden symbol local.
fn is_visible(symbol: &hsaco_elf::Symbol) -> bool {
    symbol.section != SHN_UNDEF
        && symbol.binding != STB_LOCAL
        && matches!(symbol.visibility, STV_DEFAULT | STV_PROTECTED)
}

/// HIP takes the names of a module's kernels and variables from `.dynsym`. One that cannot be read has none.
fn exported_names<'a>(elf: &Elf<'a>, table: Option<&Section>) -> Result<HashSet<&'a [u8]>> {
    let Some(table) = table.and_then(|table| elf.symbols(table).ok()) else { return Ok(HashSet::default()) };
    let mut budget = NameBudget::of(elf);
    let names = table.iter().filter(is_visible).map_while(|symbol| table.name(&symbol).ok());
    names.map(|name| budget.spend(name)).collect()
}

/// The kernel that each name belongs to. Its code has the kernel's own name, or its descriptor's without `.kd`.
fn owners<'k, 'a>(kernels: &'k [Kernel<'a>]) -> HashMap<&'k [u8], &'k Kernel<'a>> {
    let names = |kernel: &'k Kernel<'a>| {
        let descriptor = kernel.descriptor.map(|placed| placed.symbol);
        let stem = descriptor.and_then(|symbol| symbol.strip_suffix(b".kd"));
        [descriptor, stem, Some(kernel.name().as_bytes())].into_iter().flatten().map(move |name| (name, kernel))
    };
    kernels.iter().flat_map(names).collect()
}
