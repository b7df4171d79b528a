//! `hsaco._native`: the library, for Python. It converts arguments and results, and does no work of its own.
//!
//! Doc comments on what Python sees are its docstrings. The types are in `hsaco/_native.pyi`.

#![expect(clippy::too_many_arguments, reason = "they are Python's keywords")]

mod arguments;
mod comparison;
mod emit;
mod errors;
mod file;
mod fuzzing;
mod generating;
mod kernel;
mod mutator;
mod values;
mod work;

use pyo3::prelude::*;

#[pymodule]
mod _native {
    use pyo3::prelude::*;

    #[pymodule_export]
    use crate::comparison::Comparison;
    #[pymodule_export]
    use crate::file::{File, gates::rules, open};
    #[pymodule_export]
    use crate::fuzzing::{fuzz, reduce};
    #[pymodule_export]
    use crate::generating::{Truncations, mutate, sample, truncations};
    #[pymodule_export]
    use crate::kernel::{Kernel, demangle};

    #[pymodule_init]
    fn init(module: &Bound<PyModule>) -> PyResult<()> {
        module.add("__version__", env!("CARGO_PKG_VERSION"))?;
        crate::emit::add_functions(module)?;
        crate::mutator::add_functions(module)?;
        crate::kernel::add_attributes(module.py())
    }
}
