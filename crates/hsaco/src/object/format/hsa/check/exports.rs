//! Whether HIP finds kernels and variables by name. It takes a module's names from `.dynsym`, and their addresses from
//! the loader, which reads `.symtab`.

use foldhash::HashSet;
use hsaco_elf::abi::*;
use hsaco_elf::{Elf, Section, Symbol};

use super::symbols::{table, visible};
use crate::Kernel;
use crate::object::findings::{Findings, report};
use crate::object::release::Release;

/// The global functions and variables of one table.
#[derive(Default)]
struct Names<'a> {
    functions: HashSet<&'a [u8]>,
    /// Without the descriptors.
    variables: HashSet<&'a [u8]>,
}

impl<'a> Names<'a> {
    fn of(elf: &Elf<'a>, table: &Section) -> Self {
        let mut names = Self::default();
        for (symbol, name) in visible(elf, table, &[STT_FUNC, STT_OBJECT]) {
            if symbol.kind == STT_FUNC {
                names.functions.insert(name);
            } else if symbol.section != SHN_UNDEF && !name.ends_with(b".kd") {
                names.variables.insert(name);
            }
        }
        names
    }

    /// In a fixed order.
    fn variables_missing_from(&self, other: &Self) -> Vec<String> {
        let missing = self.variables.difference(&other.variables);
        let mut names: Vec<_> = missing.map(|name| String::from_utf8_lossy(name).into_owned()).collect();
        names.sort_unstable();
        names
    }
}

pub(super) fn check(elf: &Elf, kernels: &[Kernel], findings: &mut Findings) {
    // A `.symtab` that is gone or cannot be read has its own finding.
    let Some(symtab) = table(elf, SHT_SYMTAB).filter(|table| elf.symbols(table).is_ok()) else { return };
    let registered = Names::of(elf, symtab);
    if symtab.entry_size == 0 {
        return report!(findings, UNEXPORTED_SYMBOL, under Release::ALL, "comgr lists no symbol: sh_entsize of .symtab is 0");
    }
    let dynamic = table(elf, SHT_DYNSYM);
    if let Some(fault) = dynamic.and_then(|table| unreadable_part(elf, table)) {
        return report!(findings, UNEXPORTED_SYMBOL, under Release::ALL, ".dynsym cannot be read: {fault}");
    }
    let exported = dynamic.map(|table| Names::of(elf, table)).unwrap_or_default();
    for kernel in kernels.iter().filter(|kernel| kernel.metadata().is_some() && kernel.descriptor.is_some()) {
        let name = kernel.name().as_bytes();
        if exported.functions.contains(name) {
            continue;
        }
        if registered.functions.contains(name) {
            report!(findings, UNEXPORTED_SYMBOL in kernel, under Release::ALL, "its function is not in .dynsym");
        } else {
            report!(findings, MISSING_FUNCTION in kernel, under Release::ALL, ".dynsym has no function of this name");
        }
    }
    for name in registered.variables_missing_from(&exported) {
        report!(findings, UNEXPORTED_SYMBOL, under Release::ALL, "the variable {name:.1000} is not in .dynsym");
    }
    for name in exported.variables_missing_from(&registered) {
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
