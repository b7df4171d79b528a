//! `hsaco.Comparison`.

use hsaco::diff::Totals;
use hsaco::schemas;
use pyo3::prelude::*;

use crate::errors::Result;
use crate::values::{self, Any};

/// How two builds differ: the result of `File.diff`.
#[pyclass(frozen, module = "hsaco")]
pub(crate) struct Comparison(pub(crate) hsaco::diff::Comparison);

#[pymethods]
impl Comparison {
    /// The rows of `hsaco diff`: one for each value that differs, and one for each kernel that only one build has.
    fn differences<'py>(&self, py: Python<'py>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::DIFFERENCE, self.0.rows())
    }

    /// Totals for each field: the rows of `hsaco diff --summary`.
    fn summary<'py>(&self, py: Python<'py>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::FIELD_TOTALS, self.0.summary())
    }

    /// The worst of the differences in which a metric got worse. What fails a gate comes first.
    #[pyo3(signature = (count = 10))]
    fn regressions<'py>(&self, py: Python<'py>, count: usize) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::DIFFERENCE, self.0.regressions(count))
    }

    /// Whether nothing fails. It raises UnsupportedError if that rests on a guess, or something was not judged.
    fn passes(&self) -> Result<bool> {
        Ok(self.0.passes()?)
    }

    /// How many kernels were compared, and with what result.
    fn totals<'py>(&self, py: Python<'py>) -> Result<Any<'py>> {
        Ok(values::rows(py, &schemas::TOTALS, [self.0.totals().row()])?.remove(0))
    }

    /// `assert old.diff(new)` could mean that they differ or that the gate passes, and must not always hold.
    fn __bool__(&self) -> PyResult<bool> {
        Err(pyo3::exceptions::PyTypeError::new_err("a Comparison is neither true nor false: ask passes()"))
    }

    fn __repr__(&self) -> String {
        let Totals { compared, changed, added, removed, failures, .. } = self.0.totals();
        format!(
            "<Comparison compared={compared} changed={changed} added={added} removed={removed} failures={failures}>"
        )
    }
}
