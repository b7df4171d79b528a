//! Whether HIP finds kernels and variables by name. It takes a module's names from `.dynsym`, and their addresses from
//! the loader, which reads `.symtab`.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use foldhash::{HashSet, HashSetExt};
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section, Symbol};

use super::symbols::{table, visible};
use crate::Kernel;
use crate::object::findings::{Findings, report};
use crate::object::release::Release;

/// The global functions of one table.
fn functions<'a>(elf: &Elf<'a>, table: Option<&Section>, kernel_count: usize) -> HashSet<&'a [u8]> {
    let mut names = HashSet::with_capacity(kernel_count);
    names.extend(table.into_iter().flat_map(|table| visible(elf, table, &[STT_FUNC])).map(|(_, name)| name));
    names
}

/// Its global variables, without the descriptors. HIP also lists an undefined one.
fn variables<'a>(elf: &Elf<'a>, table: Option<&Section>) -> BTreeSet<&'a [u8]> {
    let objects = table.into_iter().flat_map(|table| visible(elf, table, &[STT_OBJECT]));
    objects.map(|(_, name)| name).filter(|name| !name.ends_with(b".kd")).collect()
}

pub(super) fn check(elf: &Elf, kernels: &[Kernel], findings: &mut Findings) {
    // A `.symtab` that is gone or cannot be read has its own finding.
    let Some(symtab) = table(elf, SHT_SYMTAB).filter(|table| elf.symbols(table).is_ok()) else { return };
    if elf.sections().iter().find(|first| first.kind == SHT_SYMTAB).is_some_and(|first| first.entry_size == 0) {
        return report!(findings, UNEXPORTED_SYMBOL, under Release::ALL, "comgr lists no symbol: sh_entsize of .symtab is 0");
    }
    let dynamic = table(elf, SHT_DYNSYM);
    if let Some(fault) = dynamic.and_then(|table| unreadable_part(elf, table)) {
        return report!(findings, UNEXPORTED_SYMBOL, under Release::ALL, ".dynsym cannot be read: {fault}");
    }
    let exported = functions(elf, dynamic, kernels.len());
    let registered = LazyCell::new(|| functions(elf, Some(symtab), kernels.len()));
    for kernel in kernels.iter().filter(|kernel| kernel.metadata().is_some() && kernel.descriptor.is_some()) {
        let name = kernel.name().as_bytes();
        if exported.contains(name) {
            continue;
        }
        if registered.contains(name) {
            report!(findings, UNEXPORTED_SYMBOL in kernel, under Release::ALL, "its function is not in .dynsym");
        } else {
            report!(findings, MISSING_FUNCTION in kernel, under Release::ALL, ".dynsym has no function of this name");
        }
    }
    let exported = variables(elf, dynamic);
    let registered = variables(elf, Some(symtab));
    for name in registered.difference(&exported).map(|name| String::from_utf8_lossy(name)) {
        report!(findings, UNEXPORTED_SYMBOL, under Release::ALL, "the variable {name:.1000} is not in .dynsym");
    }
    for name in exported.difference(&registered).map(|name| String::from_utf8_lossy(name)) {
        report!(
            findings, UNREGISTERED_VARIABLE, under Release::ALL,
            "the variable {name:.1000} is in .dynsym, but is no global variable of .symtab"
        );
    }
}

/// comgr gives up on the table at the first name that it cannot read.
fn unreadable_part(elf: &Elf, table: &Section) -> Option<String> {
    if table.entry_size == 0 {
        return Some("its sh_entsize is 0".into());
    }
    let read = || -> hsaco_elf::Result<_> { Ok((elf.symbols(table)?, elf.section_data(elf.linked_section(table)?)?)) };
    let (symbols, strings) = match read() {
        Ok(parts) => parts,
        Err(fault) => return Some(fault.to_string()),
    };
    if strings.last() != Some(&0) {
        return Some("its string table does not end in a NUL".into());
    }
    let is_lost = |symbol: &Symbol| !symbols.has_name(symbol);
    symbols
        .iter()
        .skip(1)
        .find(is_lost)
        .map(|symbol| format!("the name of symbol {} is past its strings", symbol.index))
}
