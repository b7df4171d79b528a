//! What can be done with an [`Object`] of a walk.

use crate::rows::{self, DumpFormat, KernelRow, Row};
use crate::{Object, Result};

impl Object<'_> {
    /// Shows `look` the rows of the selected kernels.
    ///
    /// A kernel that cannot take the caller's [`Launch`](crate::Launch) is an error of the walk, after this result.
    pub fn rows<T>(&self, look: impl FnOnce(&[KernelRow<'_>]) -> T) -> Result<T> {
        rows::of_selected(self, |_| true, |rows| look(&rows))
    }

    /// The row of `hsaco ls`. An object that cannot be read has one too, and is a fault of the walk.
    pub fn row(&self) -> Row {
        rows::objects::object_row(self)
    }

    /// The metadata as one document. `None` if the object has none.
    pub fn dump(&self, format: DumpFormat) -> Result<Option<Vec<u8>>> {
        rows::objects::dump(self, format)
    }

    /// The assembler's block for the descriptor of each selected kernel.
    pub fn descriptors_as_assembly(&self) -> Result<String> {
        rows::details::descriptors_as_assembly(self)
    }

    /// The rows of `hsaco notes`.
    pub fn note_rows(&self) -> Result<Vec<Row>> {
        rows::notes::note_rows(self)
    }

    /// The rows of `hsaco symbols`, in the order of their addresses. Where kernels are selected, only theirs.
    pub fn symbol_rows(&self) -> Result<Vec<Row>> {
        rows::symbols::symbol_rows(self)
    }
}
