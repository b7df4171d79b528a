//! The native part of `hsaco.mutator`.

use std::cell::RefCell;

use hsaco_sample::Mutator;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyBytes;

pub(crate) fn add_functions(module: &Bound<PyModule>) -> PyResult<()> {
    module.setattr("_mutate_for_engine", wrap_pyfunction!(mutate_for_engine, module)?)
}

/// `builtin` has the shape of `atheris.Mutate`.
#[pyfunction]
fn mutate_for_engine(
    data: PyBackedBytes,
    max_size: usize,
    seed: u32,
    builtin: Option<Bound<PyAny>>,
) -> PyResult<Vec<u8>> {
    let mutator = Mutator::new();
    let mut buffer = vec![0; data.len().max(max_size)];
    buffer[..data.len()].copy_from_slice(&data);

    let raised = RefCell::new(None);
    let size = match builtin {
        None => mutator.for_afl(&mut buffer, data.len(), max_size, seed),
        Some(builtin) => mutator.for_libfuzzer(&mut buffer, data.len(), max_size, seed, |part, size, max_size| {
            call(&builtin, &mut part[..max_size], size).unwrap_or_else(|error| {
                raised.replace(Some(error));
                size
            })
        }),
    };
    if let Some(error) = raised.into_inner() {
        return Err(error);
    }
    buffer.truncate(size);
    Ok(buffer)
}

fn call(builtin: &Bound<PyAny>, buffer: &mut [u8], size: usize) -> PyResult<usize> {
    let input = PyBytes::new(builtin.py(), &buffer[..size]);
    let mutant: PyBackedBytes = builtin.call1((input, buffer.len()))?.extract()?;
    let size = mutant.len().min(buffer.len());
    buffer[..size].copy_from_slice(&mutant[..size]);
    Ok(size)
}
