//! What the callers of an object rely on: its kernels, the arguments that they pass, and the symbols that they look up.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_elf::abi::*;
use hsaco_note::Argument;

use super::format::NameBudget;
use crate::support::error::Result;
use crate::support::message::counted;
use crate::support::names;
use crate::{CodeObject, Kernel};

/// Clang exports these for its own use, and nobody looks them up. The first ends in a hash of the command line.
const COMPILER_MARKERS: [&[u8]; 2] = [b"__hip_cuid_", b"__oclc_"];

/// A symbol that the host or another object can refer to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Export {
    Variable { size: u64 },
    Function,
}

/// In words, each thing that would break a caller of the old object, if it got the new one.
///
/// The new one may have more kernels and variables. Registers and hidden arguments are between it and the runtime.
pub(crate) fn differences(old: &CodeObject, new: &CodeObject) -> Vec<String> {
    let old_kernels = old.readable_kernels();
    let new_kernels = new.readable_kernels();
    let by_name: HashMap<_, _> = new_kernels.iter().map(|kernel| (kernel.name(), kernel)).collect();
    let mut differences = Vec::new();
    for kernel in &old_kernels {
        let name = names::short(kernel.name());
        match by_name.get(kernel.name()) {
            Some(new) => differences.extend(of_kernel(kernel, new).into_iter().map(|it| format!("{name}: {it}"))),
            None => differences.push(format!("it lacks the kernel {name}")),
        }
    }
    // Nobody can have found a symbol in a table that cannot be read.
    let old_exports = exports(old, &old_kernels).unwrap_or_default();
    let new_exports = exports(new, &new_kernels).unwrap_or_default();
    for (name, export) in old_exports {
        differences.extend(of_export(name, export, new_exports.get(name).copied()));
    }
    differences
}

fn of_kernel(old: &Kernel, new: &Kernel) -> Vec<String> {
    if old.metadata().is_some() && new.metadata().is_none() {
        return vec!["it has no metadata, and cannot be launched without".into()];
    }
    let kind = |kernel: &Kernel| kernel.metadata().and_then(|it| it.kind()).unwrap_or("normal".into()).into_owned();
    let mut differences = of_arguments(old, new);
    if kind(old) != kind(new) {
        differences.push(format!("its .kind is {}, and was {}", kind(new), kind(old)));
    }
    differences
}

/// Callers pass the explicit arguments in the order of the list, or as one block. So order and layout both count.
fn of_arguments(old: &Kernel, new: &Kernel) -> Vec<String> {
    let [before, after] = [old, new].map(explicit_arguments);
    let mut differences = Vec::new();
    if old.args().next().is_none() && new.args().next().is_none() {
        // Without a list, the size of the block is all that tells what a caller passes.
        let sizes = old.kernarg_segment_size().zip(new.kernarg_segment_size()).filter(|(old, new)| old != new);
        differences
            .extend(sizes.map(|(old, new)| format!("it takes {new} bytes of arguments, and callers pass {old}")));
    }
    if before.len() != after.len() {
        let taken = counted(after.len(), "explicit argument");
        differences.push(format!("it takes {taken}, and callers pass {}", before.len()));
    }
    // One argument of another size moves all that follow, so only the first is worth naming.
    let first = before.iter().zip(&after).enumerate().find(|(_, (old, new))| old != new);
    differences.extend(first.map(|(index, (old, new))| format!("argument {index} is {new}, and callers pass {old}")));
    differences
}

/// The kind, the size and the offset of each, in words.
fn explicit_arguments(kernel: &Kernel) -> Vec<String> {
    let number = |number: Option<u64>| number.map_or("?".into(), |number| number.to_string());
    let describe = |argument: Argument| {
        let kind = argument.value_kind().unwrap_or("?".into());
        let size = number(argument.size());
        let offset = number(argument.offset());
        (!kind.starts_with("hidden_")).then(|| format!("{kind} ({size} bytes at offset {offset})"))
    };
    kernel.args().filter_map(describe).collect()
}

fn of_export(name: &[u8], old: Export, new: Option<Export>) -> Option<String> {
    let name = String::from_utf8_lossy(name);
    let name = names::short(&name);
    match (old, new) {
        (Export::Variable { size: old }, Some(Export::Variable { size: new })) => {
            (old != new).then(|| format!("the variable {name} has {new} bytes, and had {old}"))
        }
        (Export::Variable { .. }, Some(Export::Function) | None) => {
            Some(format!("it does not export the variable {name}"))
        }
        (Export::Function, Some(Export::Function)) => None,
        (Export::Function, Some(Export::Variable { .. }) | None) => {
            Some(format!("it does not export the function {name}"))
        }
    }
}

/// The variables that a loader can find. In an unlinked object, also the functions that a linker can.
fn exports<'a>(object: &CodeObject<'a>, kernels: &[Kernel]) -> Result<BTreeMap<&'a [u8], Export>> {
    let elf = object.format().elf(object.bytes())?;
    let of_kind = |kind| elf.sections().iter().find(|section| section.kind == kind);
    let Some(table) = of_kind(SHT_DYNSYM).or_else(|| of_kind(SHT_SYMTAB)) else { return Ok(BTreeMap::new()) };
    let table = elf.symbols(table)?;
    let mut budget = NameBudget::of(&elf);
    let mut exports = BTreeMap::new();
    for symbol in table.iter().filter(|symbol| symbol.binding != STB_LOCAL && symbol.section != SHN_UNDEF) {
        let name = budget.spend(table.name(&symbol)?)?;
        let export = match symbol.kind {
            _ if COMPILER_MARKERS.iter().any(|marker| name.starts_with(marker)) => continue,
            STT_OBJECT => Export::Variable { size: symbol.size },
            STT_FUNC if elf.header().kind == ET_REL => Export::Function,
            _ => continue,
        };
        exports.insert(name, export);
    }
    for kernel in kernels {
        exports.remove(kernel.name().as_bytes());
        if let Some(descriptor) = kernel.descriptor {
            exports.remove(descriptor.symbol);
        }
    }
    Ok(exports)
}
