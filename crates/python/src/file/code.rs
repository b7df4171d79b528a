//! `disasm` and `diff --disasm`.

use hsaco::rows::{Listing, ListingOptions, RegionBy};
use hsaco::schemas;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use super::File;
use crate::arguments::{self, Keywords, Many, Source};
use crate::errors::{Failure, Result};
use crate::kernel::Kernel;
use crate::values::{self, Any};
use crate::work::detached;

#[pymethods]
impl File {
    /// The instructions of the kernels, and of the functions that they call: the rows of `hsaco disasm`.
    ///
    /// `source` adds the file and line of each, and `live` the live registers. `function` names device functions to
    /// list in place of the kernels. It needs LLVM, and raises UnsupportedError without.
    #[pyo3(signature = (*, source = false, live = false, function = None, **selection))]
    fn disasm<'py>(
        &self,
        py: Python<'py>,
        source: bool,
        live: bool,
        function: Option<Many<String>>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        let options = of_functions(function)?.source(source).live(live);
        values::rows(py, &schemas::INSTRUCTION, self.read(py, selection, |files| files.disassemble(options))?)
    }

    /// Instructions, spills and live registers for each loop: the rows of `hsaco disasm --summary`.
    ///
    /// `by` is "loop", "line", "opcode" or "function". `function` is as for `disasm`. It needs LLVM.
    #[pyo3(signature = (by = "loop", *, function = None, **selection))]
    fn regions<'py>(
        &self,
        py: Python<'py>,
        by: &str,
        function: Option<Many<String>>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        let by = match by {
            "loop" => RegionBy::Loop,
            "line" => RegionBy::Line,
            "opcode" => RegionBy::Opcode,
            "function" => RegionBy::Function,
            _ => return Err(Failure::invalid(format_args!("by is loop, line, opcode or function, and not {by}"))),
        };
        let options = of_functions(function)?;
        values::rows(py, &schemas::REGION, self.read(py, selection, |files| files.regions(by, &options))?)
    }

    /// Compares the instructions of each kernel with those in a newer build: the rows of `hsaco diff --disasm`.
    ///
    /// `new_kernel` and `new_target` select in the newer build, in place of `kernel` and `target`. If each build has
    /// one kernel selected, the two are compared whatever their names and targets. It needs LLVM.
    #[pyo3(signature = (new, *, new_kernel = None, new_target = None, **selection))]
    fn diff_disasm<'py>(
        &self,
        py: Python<'py>,
        new: Source,
        new_kernel: Option<Any<'py>>,
        new_target: Option<Any<'py>>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        let in_new = selection.map_or_else(|| Ok(PyDict::new(py)), |selection| selection.copy())?;
        for (keyword, value) in [("kernel", new_kernel), ("target", new_target)] {
            if let Some(value) = value {
                in_new.set_item(keyword, value)?;
            }
        }
        let new = arguments::select(&detached(py, || new.open(&self.options))?, Some(&in_new))?;
        let differences = self.read(py, selection, |old| old.diff_disassembly(&new))?;
        values::rows(py, &schemas::CODE_DIFFERENCE, differences.into_iter().map(|difference| difference.row))
    }

    /// The only selected object as a file that clang assembles again, as `hsaco disasm --format asm` prints it.
    #[pyo3(signature = (**selection))]
    fn assembly(&self, py: Python, selection: Option<Keywords>) -> Result<String> {
        self.read(py, selection, |files| files.assembly())
    }
}

#[pymethods]
impl Kernel {
    /// Its instructions, and those of the functions that it calls: the rows of `hsaco disasm`.
    ///
    /// `source` adds the file and line of each, and `live` the live registers. It needs LLVM.
    #[pyo3(signature = (*, source = false, live = false))]
    fn disasm<'py>(&self, py: Python<'py>, source: bool, live: bool) -> Result<Vec<Any<'py>>> {
        let listings = detached(py, || self.0.listings(&ListingOptions::new().source(source).live(live)))?;
        values::rows(py, &schemas::INSTRUCTION, listings.iter().flat_map(Listing::rows))
    }
}

fn of_functions(globs: Option<Many<String>>) -> Result<ListingOptions> {
    let is_given = globs.is_some();
    let globs = arguments::items(globs);
    if is_given && globs.is_empty() {
        return Err(Failure::invalid("function is empty, so nothing matches: None lists the kernels"));
    }
    Ok(ListingOptions::new().functions(globs))
}

/// The files, with their instructions read if `code` is set.
pub(super) fn with_code(files: hsaco::Files, code: bool) -> hsaco::Result<hsaco::Files> {
    if code { files.with_code() } else { Ok(files) }
}
