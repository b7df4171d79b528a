//! Changes on their way out through the layers: to the rows of a table, and to stretches of a file.

use std::collections::BTreeMap;
use std::ops::Range;

use hsaco_elf::Rope;
use hsaco_target::TargetId;

/// A real change to one row of a container's table.
pub(crate) enum Edit<'a> {
    Remove,
    Replace(Rope<'a>, Option<TargetId>),
    Add(Rope<'a>, TargetId),
}

/// By the row's position in the table.
pub(crate) type Edits<'a> = BTreeMap<usize, Edit<'a>>;

/// A bundle, a run of OffloadBinary blobs or a payload, and what takes its place.
pub(crate) struct Part<'a> {
    pub(crate) range: Range<usize>,
    /// Empty if the part is removed.
    pub(crate) new: Option<Rope<'a>>,
    /// Whether the point of the change is a smaller file.
    pub(crate) shrinks: bool,
}

impl Part<'_> {
    pub(crate) fn keeps_size(&self) -> bool {
        self.new.as_ref().is_none_or(|new| new.len() == self.range.len() as u64)
    }
}

/// The old bytes with the new payloads laid over them, if no edit changes a size or a label. That keeps whatever
/// else the container holds.
pub(crate) fn in_place<'a>(old: &'a [u8], rows: &[Range<usize>], edits: &Edits<'a>) -> Option<Rope<'a>> {
    let mut new = Rope::from(old);
    for (&slot, edit) in edits {
        match edit {
            Edit::Replace(payload, None) if payload.len() == rows[slot].len() as u64 => {
                new.overwrite(rows[slot].start as u64, payload.clone());
            }
            _ => return None,
        }
    }
    Some(new)
}

/// Takes the parts from `start` on off the end of the list, and counts their offsets from there.
pub(crate) fn take_last<'a>(parts: &mut Vec<Part<'a>>, start: usize) -> Vec<Part<'a>> {
    let mut inside = parts.split_off(parts.partition_point(|part| part.range.start < start));
    for part in &mut inside {
        part.range = part.range.start - start..part.range.end - start;
    }
    inside
}
