//! Putting one code object in the place of another.

use std::collections::BTreeSet;

use hsaco_container::Change;
use hsaco_note::Value;
use hsaco_target::TargetId;

use super::rewritten::replacement;
use super::rewritten::{Opened, Rewritten};
use super::{Changed, Patch};
use crate::ops::check::{self, Severity};
use crate::support::error::{Result, error};
use crate::{CodeObject, Object};

impl Opened<'_> {
    /// `name` is that of the new object's file.
    pub(super) fn replace(&self, patch: &Patch, name: &str, new: &CodeObject) -> Result<Option<Rewritten>> {
        let Some(number) = self.choose(new.target())? else { return Ok(None) };
        let mut changes = Vec::new();
        let work = |old: &Object| {
            if old.number() != number || old.bytes() == new.bytes() {
                return Ok((None, Change::Keep));
            }
            let (changed, objections) = compare(old, new);
            if !objections.is_empty() && !patch.force {
                return Err(error!(Refused, "{name} does not fit here").listing(objections));
            }
            Ok((Some(changed), replacement(old.bytes(), new.bytes().into())))
        };
        let rewritten = self.rewrite_selected(patch.forms(), work, |(changed, change)| {
            changes.extend(changed);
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

/// What differs, and what speaks against it. An old object that cannot be read is held to nothing but its label.
fn compare(object: &Object, new: &CodeObject) -> (Changed, Vec<String>) {
    let (old, mut changed, mut objections) = (object.code().ok(), Changed::in_object(object, Vec::new()), Vec::new());
    changed.add("size", object.bytes().len() as u64, new.bytes().len() as u64, None);
    if let Some((old, new)) = object.target().zip(new.target()).filter(|(old, new)| old != new) {
        changed.add("target", old.to_string(), new.to_string(), Some(format!("target: {old} → {new}")));
        objections.push(format!("it is for {new}, and the old object for {old}"));
    }
    if let Some((old, new)) = object.format().map(|old| (old, new.format())).filter(|(old, new)| old != new) {
        changed.add("format", old.name(), new.name(), Some(format!("format: {old} → {new}")));
        objections.push(format!("its format is {new}, and that of the old object {old}"));
    }
    let names = |code: &CodeObject| code.kernels().flatten().map(|kernel| kernel.name().to_owned()).collect();
    let (before, after): (BTreeSet<String>, BTreeSet<String>) = (old.map(names).unwrap_or_default(), names(new));
    for name in before.difference(&after) {
        changed.add("kernel", name.as_str(), Value::Nil, Some(format!("{name}: removed")));
        objections.extend(object.entry().in_host.then(|| format!("it lacks {name}, which the host code registers")));
    }
    for name in after.difference(&before) {
        changed.add("kernel", Value::Nil, name.as_str(), Some(format!("{name}: added")));
    }
    let errors = |code: &CodeObject| check::object(code).into_iter().filter(|it| it.severity == Severity::Error);
    let known: BTreeSet<_> = old.into_iter().flat_map(errors).map(|finding| finding.rule).collect();
    let unknown = errors(new).filter(|finding| !known.contains(finding.rule));
    objections.extend(unknown.map(|finding| format!("{} [{}]", finding.message, finding.rule)));
    (changed, objections)
}
