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
#[error("{}: {}", .0.place, .0.cause)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    place: Place,
    cause: String,
    is_limit: bool,
}

impl Error {
    #[cold]
    pub(crate) fn new(place: Place, cause: impl Into<String>) -> Self {
        Self(Box::new(Details { place, cause: cause.into(), is_limit: false }))
    }

    #[cold]
    pub(crate) fn at(offset: usize, cause: impl Into<String>) -> Self {
        Self::new(Place::Offset(offset as u64), cause)
    }

    pub(crate) fn too_deep(place: Place) -> Self {
        Self::new(place, format!("values nest more than {MAX_NESTING} levels deep"))
    }

    #[cold]
    pub(crate) fn too_many(place: Place, limit: usize, things: &str) -> Self {
        let cause = format!("there are more than {limit} {things}, which is the limit");
        Self(Box::new(Details { place, cause, is_limit: true }))
    }

    /// The same fault, for an input that starts `base` bytes into its file.
    pub(crate) fn within(mut self, base: u64) -> Self {
        if let Place::Offset(offset) = &mut self.0.place {
            *offset = offset.saturating_add(base);
        }
        self
    }

    /// Where the fault lies.
    pub fn place(&self) -> Place {
        self.0.place
    }

    /// Whether the document may be valid, but exceeds [`MAX_VALUES`](crate::limits::MAX_VALUES) or
    /// [`MAX_KERNELS`](crate::limits::MAX_KERNELS).
    pub fn is_limit(&self) -> bool {
        self.0.is_limit
    }
}
