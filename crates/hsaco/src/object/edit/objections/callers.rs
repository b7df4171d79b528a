//! What the callers of an object rely on: its kernels, the arguments that they pass, and the symbols that they look up.

use std::collections::BTreeMap;

use foldhash::HashMap;
use hsaco_elf::abi::*;
use hsaco_note::{Argument, Path, Value};

use super::arguments::Arguments;
use super::keys;
use crate::object::alteration::Alteration;
use crate::object::format::NameBudget;
use crate::support::error::Result;
use crate::support::message::{brief, counted, list};
use crate::support::names;
use crate::{CodeObject, Kernel};

/// Clang exports these for its own use, and nobody looks them up. The first ends in a hash of the command line.
const COMPILER_MARKERS: [&[u8]; 2] = [b"__hip_cuid_", b"__oclc_"];

/// With these keys of an argument, the code tells the runtime what it needs. Callers pass the same whatever they say.
const FOR_THE_RUNTIME: [&str; 3] = [".actual_access", ".address_space", ".pointee_align"];

/// A symbol that the host or another object can refer to.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Export {
    Variable { size: u64 },
    Function,
}

/// In words, each thing that would break a caller of the old object, if it got the new one.
///
/// The new one may have more kernels and variables. Registers and hidden arguments are between it and the runtime.
pub(crate) fn differences_for_callers(old: &CodeObject, new: &CodeObject) -> Vec<String> {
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
    let mut differences = of_arguments(old, new);
    let kind = keys::altered_kind(Some(old), new);
    if kind.old != kind.new {
        differences.push(describe(&kind));
    }
    differences
}

/// Callers pass the explicit arguments in the order of the list, or as one block. So order and layout both count.
fn of_arguments(old: &Kernel, new: &Kernel) -> Vec<String> {
    let before = Arguments::of(old).explicit;
    let after = Arguments::of(new).explicit;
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
    let mut pairs = before.iter().zip(&after);
    differences.extend(pairs.find_map(|((index, old), (_, new))| of_argument(*index, old, new)));
    differences
}

/// The table of keys says which changes count, as it does for an edit.
fn of_argument<'a>(index: usize, old: &Argument<'a>, new: &Argument<'a>) -> Option<String> {
    let mut altered = keys::altered(&Path::default(), old, new);
    altered.retain(|it| it.objection().is_some() && !FOR_THE_RUNTIME.contains(&it.path.to_string().as_str()));
    (!altered.is_empty())
        .then(|| format!(".args[{index}] is not what callers pass: {}", list(altered.iter().map(describe))))
}

fn describe(alteration: &Alteration) -> String {
    let value = |value: &Option<Value>| value.as_ref().map_or("none".into(), brief);
    format!("{} {} → {}", alteration.path, value(&alteration.old), value(&alteration.new))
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
