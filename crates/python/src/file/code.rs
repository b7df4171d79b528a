//! `disasm`.

use hsaco::schemas;
use pyo3::prelude::*;

use super::File;
use crate::arguments::Keywords;
use crate::errors::Result;
use crate::values::{self, Any};

#[pymethods]
impl File {
    /// The instructions of the kernels, and of the functions that they call: the rows of `hsaco disasm`.
    ///
    /// `source` adds the file and line of each. It needs LLVM, and raises UnsupportedError without.
    #[pyo3(signature = (*, source = false, **selection))]
    fn disasm<'py>(&self, py: Python<'py>, source: bool, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::INSTRUCTION, self.read(py, selection, |files| files.disassemble(source))?)
    }

    /// The only selected object as a file that clang assembles again, as `hsaco disasm --format asm` prints it.
    #[pyo3(signature = (**selection))]
    fn assembly(&self, py: Python, selection: Option<Keywords>) -> Result<String> {
        self.read(py, selection, |files| files.assembly())
    }
}

/// The files, with their instructions read if `code` is set.
pub(super) fn with_code(files: hsaco::Files, code: bool) -> hsaco::Result<hsaco::Files> {
    if code { files.with_code() } else { Ok(files) }
}
