use std::fmt;

use crate::limits::MAX_NESTING;

/// Where in the input a fault lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// A byte offset.
    Offset(u64),
    /// A line of text, counted from 1.
    Line(usize),
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Offset(offset) => write!(f, "offset {offset:#x}"),
            Self::Line(line) => write!(f, "line {line}"),
        }
    }
}

/// Why a note or a document cannot be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {}", .0.0, .0.1)]
pub struct Error(Box<(Place, String)>);

impl Error {
    #[cold]
    pub(crate) fn new(place: Place, cause: impl Into<String>) -> Self {
        Self(Box::new((place, cause.into())))
    }

    #[cold]
    pub(crate) fn at(offset: usize, cause: impl Into<String>) -> Self {
        Self::new(Place::Offset(offset as u64), cause)
    }

    pub(crate) fn too_deep(place: Place) -> Self {
        Self::new(place, format!("values nest more than {MAX_NESTING} levels deep"))
    }

    /// The same fault, for an input that starts `base` bytes into its file.
    pub(crate) fn within(mut self, base: u64) -> Self {
        if let Place::Offset(offset) = &mut self.0.0 {
            *offset = offset.saturating_add(base);
        }
        self
    }

    /// Where the fault lies.
    pub fn place(&self) -> Place {
        self.0.0
    }
}
