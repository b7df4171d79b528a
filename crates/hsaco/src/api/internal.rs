//! What `hsaco-sample` and the fuzz targets need beyond the public API. Any release may change it.

pub use crate::files::container_options;

use crate::rows::{Cell, Row};
use crate::{Error, ErrorKind, Files};

/// An error about a request, with lines that go on to explain it.
pub fn invalid(message: impl Into<String>, details: impl IntoIterator<Item = String>) -> Error {
    Error::new(ErrorKind::Invalid, message).listing(details)
}

/// Whether anything is selected in the files.
pub fn is_narrowed(files: &Files) -> bool {
    *files.selection() != crate::Selection::new()
}

/// A row of these cells.
pub fn row<'a>(cells: impl IntoIterator<Item = (&'static str, Cell<'a>)>) -> Row {
    Row::new(cells)
}
