//! Changing payloads: asking the caller about each entry, then putting every layer together again.

use hsaco_elf::{Rope, Shared};
use hsaco_target::TargetId;

use crate::batch::{Batch, Entry, Form};
use crate::ccob::{self, Compression};
use crate::edits::{Edit, Edits, Part};
use crate::error::{Error, Result, bail};
use crate::options::Options;
use crate::scan::{Container, scan};
use crate::{archive, bundle, fatbin, offload, repack};

/// What to do with an entry, decided before its payload is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Leave it as it is.
    Keep,
    /// Leave it as it is, but give back the unused space between the bundles of its host file.
    Compact,
    /// Read the payload, and ask for a [`Change`].
    Open,
    /// Drop it.
    Remove,
}

/// What becomes of an opened entry.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Change {
    /// It stays as it is.
    Keep,
    /// It gets a new payload.
    Replace {
        /// The new payload.
        bytes: Vec<u8>,
        /// A new label, or `None` to keep the old one.
        target: Option<TargetId>,
    },
    /// It stays, and another entry like it follows the last of its batch, where it cannot shadow any.
    Add {
        /// The payload of the new entry.
        bytes: Vec<u8>,
        /// The label of the new entry.
        target: TargetId,
    },
}

/// A rewritten file.
#[derive(Debug)]
pub struct Rewrite<'a> {
    /// Its bytes, which borrow whatever stays the same.
    pub bytes: Rope<'a>,
    /// Why it is larger than it might be. Each remark is a clause, to follow the name of the file and a colon.
    pub remarks: Vec<String>,
}

/// Changes the payloads of a file. The result borrows whatever stays the same.
///
/// `select` sees every entry, numbered as by [`scan`], and `change` the payloads of those that it opens. With
/// `compress`, plain bundles become compressed ones. Any error of the scan ends the rewrite, since a container that
/// is not understood cannot be laid out anew.
pub fn rewrite<'a, E: From<Error>>(
    bytes: &'a [u8],
    options: Options,
    compress: bool,
    select: impl FnMut(&Entry) -> Action,
    change: impl FnMut(&Entry, &[u8]) -> Result<Change, E>,
) -> Result<Rope<'a>, E> {
    Ok(rewrite_spilling(bytes, options, compress, |_| None, select, change)?.bytes)
}

/// As [`rewrite`], with remarks, and a place outside the heap for the new bytes of each finished bundle: see
/// [`Rope::spill`].
pub fn rewrite_spilling<'a, E: From<Error>>(
    bytes: &'a [u8],
    options: Options,
    compress: bool,
    store: fn(&Rope) -> Option<Shared>,
    mut select: impl FnMut(&Entry) -> Action,
    mut change: impl FnMut(&Entry, &[u8]) -> Result<Change, E>,
) -> Result<Rewrite<'a>, E> {
    let mut parts = Vec::new();
    for batch in scan(bytes, options) {
        let batch = batch?;
        let actions: Vec<_> = batch.entries.iter().map(&mut select).collect();
        let is_touched = actions.iter().any(|action| matches!(action, Action::Open | Action::Remove));
        let compress = compress && matches!(batch.form, Form::Bundle);
        let range = batch.source.range.clone();
        let compacts = batch.source.in_host && batch.bundle.is_some() && actions.contains(&Action::Compact);
        let shrinks = compress || compacts || actions.contains(&Action::Remove);
        let locate = |error| batch.locate(error);

        let first_part = parts.len();
        let loaded = batch.load_prefix(if is_touched { u64::MAX } else { 0 })?;
        if let Some(reason) = batch.source.read_only {
            if compress || !edits(&batch, loaded.all(), &actions, &mut change)?.is_empty() {
                return Err(batch.source.locate(Error::new(reason)).into());
            }
        } else if let Form::CompressedBundle(header) = batch.form {
            let edits = edits(&batch, loaded.all(), &actions, &mut change)?;
            let rebuild = |edits| ccob::write(&bundle::edit(loaded.all(), edits)?, header.compression);
            let new = (!edits.is_empty()).then(|| rebuild(edits)).transpose().map_err(locate)?;
            parts.push(Part { range, new: new.map(Rope::from), shrinks });
        } else {
            let old = &bytes[range.clone()];
            let edits = edits(&batch, old, &actions, &mut change)?;
            if matches!(batch.form, Form::Sections) {
                parts.extend(section_parts(&batch, edits).map_err(locate)?);
            } else {
                let new = (compress || !edits.is_empty()).then(|| edit(batch.form, old, edits, compress));
                parts.push(Part { range, new: new.transpose().map_err(locate)?, shrinks });
            }
        }
        parts[first_part..].iter_mut().flat_map(|part| &mut part.new).for_each(|new| new.spill(store));
    }
    parts.sort_by_key(|part| part.range.start);
    let mut remarks = Vec::new();
    let file = assemble(bytes, parts, &mut remarks)?;
    if file.is_empty() {
        return Err(Error::new("nothing would be left of the file").into());
    }
    Ok(Rewrite { bytes: file, remarks })
}

/// Asks for the changes to a batch, and drops those that change nothing.
fn edits<'a, E: From<Error>>(
    batch: &Batch<'_>,
    bytes: &'a [u8],
    actions: &[Action],
    change: &mut impl FnMut(&Entry, &[u8]) -> Result<Change, E>,
) -> Result<Edits<'a>, E> {
    let mut edits = Edits::new();
    for (entry, &action) in batch.entries.iter().zip(actions) {
        if action == Action::Remove {
            edits.insert(entry.slot, Edit::Remove);
        }
        if action != Action::Open {
            continue;
        }
        let old = &bytes[entry.range.clone()];
        let edit = match change(entry, old)? {
            Change::Keep => continue,
            Change::Replace { bytes, .. } | Change::Add { bytes, .. } if bytes.is_empty() => {
                return Err(batch.locate(Error::new(format!("object {} cannot be empty", entry.index))).into());
            }
            Change::Replace { bytes, target } => {
                let has_label = !matches!(batch.form, Form::Bare);
                let target = target.filter(|target| has_label && entry.target.as_ref() != Some(target));
                if target.is_none() && bytes == old {
                    continue;
                }
                Edit::Replace(Rope::delta(old, &bytes), target)
            }
            Change::Add { bytes, target } => Edit::Add(Rope::delta(old, &bytes), target),
        };
        edits.insert(entry.slot, edit);
    }
    Ok(edits)
}

fn edit<'a>(form: Form, old: &'a [u8], mut edits: Edits<'a>, compress: bool) -> Result<Rope<'a>> {
    match form {
        Form::Bundle if compress => {
            let plain = bundle::edit(old, edits)?;
            Ok(ccob::write(&plain, Compression::for_size(plain.len()))?.into())
        }
        Form::Bundle => bundle::edit(old, edits),
        Form::Offload => offload::edit(old, edits),
        _ => match edits.remove(&0) {
            Some(Edit::Replace(payload, _)) => Ok(payload),
            Some(Edit::Remove) => Ok(Rope::new()),
            Some(Edit::Add(..)) => bail!("a bare object has no room for a second target: put it in a bundle first"),
            None => Ok(old.into()),
        },
    }
}

/// A removed section is emptied, which clang-offload-bundler takes as a target without code.
fn section_parts<'a>(batch: &Batch<'_>, mut edits: Edits<'a>) -> Result<Vec<Part<'a>>> {
    let start = batch.source.range.start;
    let mut parts = Vec::new();
    for entry in &batch.entries {
        let new = match edits.remove(&entry.slot) {
            None => continue,
            Some(Edit::Remove) => Rope::new(),
            Some(Edit::Replace(payload, None)) => payload,
            Some(_) => bail!("relocatable device code cannot get another target: link it, and change the result"),
        };
        let range = start + entry.range.start..start + entry.range.end;
        parts.push(Part { range, shrinks: new.is_empty(), new: Some(new) });
    }
    Ok(parts)
}

/// Puts a file or an archive member together from its parts, which are in order.
pub(crate) fn assemble<'a>(bytes: &'a [u8], mut parts: Vec<Part<'a>>, remarks: &mut Vec<String>) -> Result<Rope<'a>> {
    if parts.iter().all(|part| part.new.is_none() && !part.shrinks) {
        return Ok(bytes.into());
    }
    match Container::of(bytes) {
        Some(Container::Archive) => archive::assemble(bytes, parts, remarks),
        Some(Container::Bundles) => Ok(fatbin::assemble(bytes, &parts)),
        _ => match parts.pop_if(|part| part.range == (0..bytes.len())).and_then(|whole| whole.new) {
            Some(whole) => Ok(whole),
            None => repack::assemble(bytes, parts, remarks),
        },
    }
}
