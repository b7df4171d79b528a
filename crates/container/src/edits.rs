//! What the caller may ask for an entry, and the form in which its container gets that.

use std::collections::BTreeMap;
use std::ops::Range;

use hsaco_elf::Rope;
use hsaco_target::TargetId;

/// What to do with an entry, decided before its payload is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Action {
    /// Leave it as it is.
    Keep,
    /// Leave it as it is, but give back the unused space between the bundles of its host file.
    Compact,
    /// Read the payload, and ask for a [`Change`].
    Open,
    /// Both open and compact it, for a change whose point is a smaller file.
    Shrink,
    /// Open it, and write its bundle anew, with a fresh table and hash.
    Renew(Renewal),
    /// Drop it.
    Remove,
    /// Drop the whole zip member that holds it.
    RemoveMember,
}

/// How a bundle is written anew.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Renewal {
    /// As in [`Forms`](crate::Forms).
    pub newest_version: u16,
    /// Whether the entry gets the id that clang writes today.
    pub has_standard_id: bool,
}

impl Action {
    pub(crate) fn renewal(&self) -> Option<Renewal> {
        if let Self::Renew(renewal) = self { Some(*renewal) } else { None }
    }

    pub(crate) fn opens(&self) -> bool {
        matches!(self, Self::Open | Self::Shrink | Self::Renew(_))
    }
    pub(crate) fn touches(&self) -> bool {
        self.opens() || *self == Self::Remove
    }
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

/// A real change to one row of a container's table.
pub(crate) enum Edit<'a> {
    Remove,
    Replace(Rope<'a>, Option<TargetId>),
    Add(Rope<'a>, TargetId),
}

/// By the row's position in the table.
pub(crate) type Edits<'a> = BTreeMap<usize, Edit<'a>>;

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
