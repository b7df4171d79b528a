//! What `hsaco-sample` and the fuzz targets need beyond the public API. Any release may change it.

pub use crate::check::parts::check_batch;
pub use crate::code::llvm::StandIn;
pub use crate::file::container_options;

use crate::rows::{Cell, Row};
use crate::{Error, ErrorKind, Files};

/// An error about a request, with lines that go on to explain it.
pub fn invalid(message: impl Into<String>, details: impl IntoIterator<Item = String>) -> Error {
    Error::new(ErrorKind::Invalid, message).listing(details)
}

/// Whether anything is selected in the files.
pub fn is_narrowed(files: &Files) -> bool {
    files.selector.selection != crate::Selection::new()
}

/// A row of these cells.
pub fn row<'a>(cells: impl IntoIterator<Item = (&'static str, Cell<'a>)>) -> Row {
    Row::new(cells)
}

/// As [`Files::with_code`], but no program is started.
pub fn with_stand_in(files: &Files, stand_in: impl StandIn + 'static) -> Files {
    let mut files = files.clone();
    files.options.llvm = Some(crate::code::Llvm::played_by(Box::new(stand_in)).into());
    files
}
