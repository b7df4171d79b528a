//! `hsaco.open` and `hsaco.File`. Each file here adds the methods of some commands.

mod code;
mod editing;
pub(crate) mod gates;
mod reading;
mod symbols;

use std::num::NonZero;
use std::path::PathBuf;

use hsaco::{Files, Options, Patched};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::arguments::{self, Keywords, Many, Source, items};
use crate::errors::{Failure, Result};
use crate::work::{Interpreter, detached};

/// A tuner writes the same file again and again, while it still holds the kernels of the last round.
const COPIED_BELOW: u64 = 16 << 20;

/// A file, a folder or several files that hold GPU code. `hsaco.open` makes one, and so does every edit.
///
/// It never changes, so threads can share it. Most methods take a selection: `kernel=` and `target=` are globs, and
/// `object=` is a number of `objects()`. Each may also be a list, of which any item is enough.
#[pyclass(frozen, module = "hsaco")]
pub(crate) struct File {
    state: State,
    /// How further files are opened for it.
    options: Options,
}

enum State {
    Opened(Files),
    Edited(Box<Patched>),
}

/// Opens a code object, a bundle, a library, an archive, a wheel or a folder, by its contents.
///
/// `source` is a path, a ROCm URI, a bytes-like object, a binary file or Triton's compiled kernel, which brings its
/// launch, or a list of those. `scan` searches files of any size for code as plain data. `jobs` is the most threads to
/// use, and `max_decompressed` the most bytes that a bundle may grow to.
///
/// A file or an object that cannot be read raises Error from the method that meets it, unless there is an `on_error`:
/// that is called with the Error, and the rest go on.
#[pyfunction]
#[pyo3(signature = (source, *, scan = false, jobs = None, max_decompressed = None, on_error = None))]
pub(crate) fn open(
    py: Python,
    source: Many<Source>,
    scan: bool,
    jobs: Option<NonZero<usize>>,
    max_decompressed: Option<u64>,
    on_error: Option<Py<PyAny>>,
) -> Result<File> {
    let options = jobs
        .into_iter()
        .fold(Options::new().scan(scan).copy_below(COPIED_BELOW), Options::threads)
        .observer(Interpreter { on_error });
    let options = max_decompressed.into_iter().fold(options, Options::decompressed_limit);
    let open = |source| match source {
        // Its bytes, so that it counts as new, and takes on these options.
        Source::Opened(files) => Ok(options.open_bytes(files.bytes()?)),
        other => other.open(&options),
    };
    let each = detached(py, || items(Some(source)).into_iter().map(open).collect::<hsaco::Result<Vec<_>>>())?;
    let files = each.into_iter().reduce(Files::and).ok_or_else(|| Failure::invalid("the list of files is empty"))?;
    Ok(File { state: State::Opened(files), options })
}

impl File {
    pub(crate) fn of_bytes(bytes: Vec<u8>) -> Self {
        let options = Options::new().copy_below(COPIED_BELOW).observer(Interpreter { on_error: None });
        Self { state: State::Opened(options.open_bytes(bytes)), options }
    }

    pub(crate) fn files(&self) -> &Files {
        match &self.state {
            State::Opened(files) => files,
            State::Edited(patched) => patched,
        }
    }

    /// Works on what is selected, without the GIL.
    fn read<T: Send>(
        &self,
        py: Python,
        selection: Option<Keywords>,
        work: impl FnOnce(&Files) -> hsaco::Result<T> + Send,
    ) -> Result<T> {
        let files = arguments::select(self.files(), selection)?;
        detached(py, || work(&files))
    }

    /// As [`read`](Self::read), with only the kernels of the profile if there is one.
    fn read_profiled<T: Send>(
        &self,
        py: Python,
        selection: Option<Keywords>,
        profile: Option<PathBuf>,
        work: impl FnOnce(&Files) -> hsaco::Result<T> + Send,
    ) -> Result<T> {
        self.read(py, selection, |files| match profile {
            Some(path) => work(&files.with_profile(&self.options.open_profile(path)?)?),
            None => work(files),
        })
    }
}

#[pymethods]
impl File {
    /// The paths as they were given, or "-" for bytes.
    #[getter]
    fn name(&self) -> &str {
        self.files().name()
    }

    fn __bytes__<'py>(&self, py: Python<'py>) -> Result<Bound<'py, PyBytes>> {
        Ok(PyBytes::new(py, &detached(py, || self.files().bytes())?))
    }

    fn __repr__(&self) -> String {
        let state = if matches!(self.state, State::Edited(_)) { ", edited" } else { "" };
        format!("<File {}{state}>", hsaco::names::printable(self.name()))
    }
}
