//! Putting one code object in the place of another.

use std::collections::BTreeSet;

use foldhash::HashMap;
use hsaco_container::Change;
use hsaco_elf::Section;
use hsaco_note::Value;
use hsaco_target::TargetId;

use super::rewritten::replacement;
use super::rewritten::{Opened, Rewritten};
use super::{Changed, Patch};
use crate::object::edit::differences_for_callers;
use crate::ops::check::{self, Severity};
use crate::support::error::{Result, error};
use crate::support::names;
use crate::{CodeObject, Object};

struct Replaced {
    changed: Changed,
    warnings: Vec<String>,
    change: Change,
}

impl Opened<'_> {
    /// `name` is that of the new object's file.
    pub(super) fn replace(&self, patch: &Patch, name: &str, new: &CodeObject) -> Result<Option<Rewritten>> {
        let Some(number) = self.choose(new.target())? else { return Ok(None) };
        let mut changes = Vec::new();
        let work = |old: &Object| {
            if old.number() != number {
                return Ok(None);
            }
            let bytes = with_appended_data(old.bytes(), new.bytes());
            if bytes == old.bytes() {
                return Ok(None);
            }
            let objections = objections(old, new);
            if !objections.is_empty() && !patch.force {
                return Err(error!(Refused, "{name} does not fit here").listing(objections));
            }
            let changed = changes_to(old, new, bytes.len());
            Ok(Some(Replaced { changed, warnings: warnings(old, name, new), change: replacement(old.bytes(), bytes) }))
        };
        let rewritten = self.rewrite_selected(patch.forms(), work, |replaced| {
            let Some(Replaced { changed, warnings, change }) = replaced else { return Change::Keep };
            for warning in warnings {
                self.files.observer().remark(&format!("{}: {warning}.", changed.title));
            }
            changes.push(changed);
            change
        })?;
        Ok(Some(rewritten.with(changes)))
    }

    /// The number of the only selected object, or else of the only one for this target.
    fn choose(&self, target: Option<&TargetId>) -> Result<Option<usize>> {
        let (mut selected, mut fitting) = (Vec::new(), Vec::new());
        // A rewrite that changes nothing numbers the objects as the real one will, also under a URI.
        let work = |object: &Object| Ok(((object.number(), object.title()), object.target() == target));
        self.rewrite_selected(hsaco_container::Forms::default(), work, |(object, fits)| {
            fitting.extend(fits.then(|| object.clone()));
            selected.push(object);
            Change::Keep
        })?;
        let (numbers, titles): (Vec<_>, Vec<_>) =
            if fitting.is_empty() { selected } else { fitting }.into_iter().unzip();
        if numbers.len() > 1 {
            return Err(
                error!(Invalid + SelectOne, "this replaces one object, and several are selected").listing(titles)
            );
        }
        Ok(numbers.first().copied())
    }
}

/// Data after the old ELF file is no part of the object, so it stays. The new one has it already if it is an edited copy.
fn with_appended_data(old: &[u8], new: &[u8]) -> Vec<u8> {
    let appended = hsaco_container::extent(old).map_or(&[][..], |end| &old[end..]);
    let is_padding = appended.iter().all(|&byte| byte == 0);
    if is_padding || new.ends_with(appended) { new.into() } else { [new, appended].concat() }
}

fn changes_to(object: &Object, new: &CodeObject, new_size: usize) -> Changed {
    let mut changed = Changed::in_object(object, Vec::new());
    changed.add("size", object.bytes().len() as u64, new_size as u64, None);
    if let Some((old, new)) = object.target().zip(new.target()).filter(|(old, new)| old != new) {
        changed.add("target", old.to_string(), new.to_string(), Some(format!("target: {old} → {new}")));
    }
    if let Some(old) = object.format().filter(|&old| old != new.format()) {
        changed.add("format", old.name(), new.format().name(), Some(format!("format: {old} → {}", new.format())));
    }
    let names = |code: &CodeObject| code.kernels().flatten().map(|kernel| kernel.name().to_owned()).collect();
    let before: BTreeSet<String> = object.code().map(names).unwrap_or_default();
    let after: BTreeSet<String> = names(new);
    for name in before.difference(&after) {
        changed.add("kernel", name.as_str(), Value::Nil, Some(format!("{name}: removed")));
    }
    for name in after.difference(&before) {
        changed.add("kernel", Value::Nil, name.as_str(), Some(format!("{name}: added")));
    }
    changed
}

/// An old object that cannot be read is held to nothing but its target ID.
fn objections(object: &Object, new: &CodeObject) -> Vec<String> {
    let mut objections = Vec::new();
    if let Some((old, new)) = object.target().zip(new.target()).filter(|(old, new)| old != new) {
        objections.push(format!("it is for {new}, and the old object for {old}"));
    }
    if let Some(old) = object.format().filter(|&old| old != new.format()) {
        objections.push(format!("its format is {}, and that of the old object {old}", new.format()));
    }
    let old = object.code().ok();
    objections.extend(old.into_iter().flat_map(|old| differences_for_callers(old, new)));
    let errors = |code: &CodeObject| check::object(code).into_iter().filter(|it| it.severity == Severity::Error);
    let known: BTreeSet<_> = old.into_iter().flat_map(errors).map(|finding| finding.rule).collect();
    let unknown = errors(new).filter(|finding| !known.contains(finding.rule));
    objections.extend(unknown.map(|finding| format!("{} [{}]", finding.message, finding.rule)));
    objections
}

/// What is lost, although the program may well be right without it.
fn warnings(object: &Object, name: &str, new: &CodeObject) -> Vec<String> {
    let Ok(old) = object.code() else { return Vec::new() };
    let mut warnings = Vec::new();
    if has_debug_information(old) && !has_debug_information(new) {
        warnings.push(format!("its debug information is lost, since {name} has none"));
    }
    let limits: HashMap<_, _> =
        new.kernels().flatten().filter_map(|it| Some((it.name().to_owned(), it.max_flat_workgroup_size()?))).collect();
    for kernel in old.kernels().flatten() {
        let sizes = kernel.max_flat_workgroup_size().zip(limits.get(kernel.name()));
        if let Some((old, new)) = sizes.filter(|(old, new)| *new < old) {
            let kernel = names::short(kernel.name());
            warnings.push(format!("{kernel} took workgroups of up to {old} work-items, and now takes only {new}"));
        }
    }
    warnings
}

fn has_debug_information(code: &CodeObject) -> bool {
    code.format().elf(code.bytes()).is_ok_and(|elf| elf.sections().iter().any(Section::is_debug))
}
