//! Outlines: trees of metadata in which each `.args` is still its bytes.
//!
//! The arguments are most of a document, and few edits or comparisons concern them. Two outlines are equal wherever
//! their documents have the same bytes, so what differs between them is true unless it has such bytes in it.

use hsaco_note::{Document, Value};

/// How much of a document an edit reads into a tree.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Detail {
    Whole,
    /// The bytes that stand for the arguments must never be written. So this serves only an edit that leaves them in
    /// place, of a lone document that is encoded over its old bytes.
    Outline,
}

impl Detail {
    pub(crate) fn read(self, document: &Document) -> Result<Value, hsaco_note::Error> {
        match self {
            Self::Whole => document.to_value(),
            Self::Outline => document.to_outline(),
        }
    }
}

/// Whether a part of an outline is surely the same in the whole tree.
pub(crate) fn is_exact(part: Option<&Value>) -> bool {
    match part {
        Some(Value::Bytes(_) | Value::Map(_)) => false,
        Some(Value::Array(items)) => items.iter().all(|item| is_exact(Some(item))),
        _ => true,
    }
}
