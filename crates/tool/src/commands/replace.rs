use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use hsaco::check::{self, Severity};
use hsaco::target::TargetId;
use hsaco::{CodeObject, Format};
use hsaco_container::{Action, Change, Entry};

use super::Status;
use crate::input::{Object, Selector, Settings, Source};
use crate::output::messages;
use crate::writing::{Editing, Opened};

/// Put a code object in the place of another, inside a bundle, a library or an archive
///
/// Of several selected objects, it replaces the only one for the same target. It is refused if the new object has
/// another target or format, has new `check` errors, or lacks a kernel that the host code registers.
#[derive(Debug, clap::Args)]
#[command(after_help = "Example:\n  hsaco replace librocrand.so tuned.hsaco --object 3 -o patched.so")]
pub(crate) struct Args {
    /// A file, `-` or a ROCm URI
    path: PathBuf,
    /// The new code object
    #[arg(value_name = "OBJECT")]
    replacement: PathBuf,
    #[command(flatten)]
    editing: Editing,
}

impl Args {
    pub(crate) fn run(self, settings: &Settings) -> Result<Status> {
        ensure!(!self.path.is_dir(), "{} is a folder: name the file that holds the object", self.path.display());
        let input = self.editing.open(&self.path, settings)?;
        let source = Source::named(&self.replacement)?;
        let bytes = source.read()?;
        let bytes = source.part(&bytes)?;
        ensure!(Format::of(bytes).is_some(), "{} is no code object: `hsaco extract` takes one out", source.name);
        let new = CodeObject::parse(bytes).with_context(|| source.name.clone())?;

        self.editing.destination.each_file(&input, |file| {
            let Some(index) = choose(file, &input.selector, new.target())? else { return Ok(None) };
            let mut lines = Vec::new();
            let select = |entry: &Entry| if entry.index == index { Action::Open } else { Action::Keep };
            let mut rewritten = file.rewrite(false, select, |entry, old| {
                if old == bytes {
                    return Ok(Change::Keep);
                }
                let old = Object::new(file.source, entry, old, &input.selector);
                let (changes, objections) = compare(&old, &new);
                if !objections.is_empty() && !self.editing.destination.force {
                    let refusal = format!("{}: only --force puts {} here", old.place(), source.name);
                    return Err(messages::listing(refusal, &objections));
                }
                lines.push(old.title());
                lines.extend(changes.iter().map(|change| format!("  {change}")));
                Ok(hsaco::internal::replacement(old.bytes, bytes.into()))
            })?;
            rewritten.changes = lines;
            Ok(Some(rewritten))
        })?;
        Ok(Status::Fine)
    }
}

/// The number of the only selected object, or else of the only one for this target.
fn choose(file: &Opened, selector: &Selector, target: Option<&TargetId>) -> Result<Option<usize>> {
    let (mut selected, mut fitting) = (Vec::new(), Vec::new());
    let select = |entry: &Entry| if selector.may_select(entry) { Action::Open } else { Action::Keep };
    // A rewrite that changes nothing numbers the objects as the real one will, also under a URI.
    file.rewrite(false, select, |entry, bytes| {
        if selector.selects(entry, bytes) {
            let object = Object::new(file.source, entry, bytes, selector);
            if object.code().map_or(entry.target.as_ref() == target, |code| object.target(&code) == target) {
                fitting.push((entry.index, object.title()));
            }
            selected.push((entry.index, object.title()));
        }
        Ok(Change::Keep)
    })?;
    let (numbers, titles): (Vec<_>, Vec<_>) = if fitting.is_empty() { selected } else { fitting }.into_iter().unzip();
    ensure!(
        numbers.len() < 2,
        messages::listing("this replaces one object: choose with --object, --target or --kernel", &titles)
    );
    Ok(numbers.first().copied())
}

/// What differs, and what speaks against it. An old object that cannot be read is held to nothing but its label.
fn compare(object: &Object, new: &CodeObject) -> (Vec<String>, Vec<String>) {
    let old = object.code().ok();
    let mut changes = vec![format!("size: {} → {}", object.bytes.len(), new.bytes().len())];
    let mut objections = Vec::new();

    let old_target = old.as_ref().and_then(CodeObject::target).or(object.entry.target.as_ref());
    if let (Some(old), Some(new)) = (old_target, new.target())
        && old != new
    {
        changes.push(format!("target: {old} → {new}"));
        objections.push(format!("it is for {new}, and the old object for {old}"));
    }
    if let Some(old) = old.as_ref().map(CodeObject::format).filter(|&old| old != new.format()) {
        changes.push(format!("format: {old} → {}", new.format()));
        objections.push(format!("its format is {}, and that of the old object {old}", new.format()));
    }

    let names = |code: &CodeObject| code.kernels().flatten().map(|kernel| kernel.name().to_owned()).collect();
    let (before, after): (BTreeSet<_>, BTreeSet<_>) = (old.as_ref().map(names).unwrap_or_default(), names(new));
    for name in before.difference(&after) {
        changes.push(format!("{name}: removed"));
        objections.extend(object.entry.in_host.then(|| format!("it lacks {name}, which the host code registers")));
    }
    changes.extend(after.difference(&before).map(|name| format!("{name}: added")));

    let errors = |code| check::object(code).into_iter().filter(|finding| finding.severity == Severity::Error);
    let known: BTreeSet<_> = old.iter().flat_map(errors).map(|finding| finding.rule).collect();
    let unknown = errors(new).filter(|finding| !known.contains(finding.rule));
    objections.extend(unknown.map(|finding| format!("{} [{}]", finding.message, finding.rule)));
    (changes, objections)
}
