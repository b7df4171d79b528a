//! `symbols` and `locate`.

use hsaco::schemas;
use pyo3::prelude::*;

use super::File;
use crate::arguments::{Keywords, Many, NumberOrText, items};
use crate::errors::Result;
use crate::values::{self, Any};

#[pymethods]
impl File {
    /// What the objects define and need: the rows of `hsaco symbols`.
    #[pyo3(signature = (**selection))]
    fn symbols<'py>(&self, py: Python<'py>, selection: Option<Keywords>) -> Result<Vec<Any<'py>>> {
        values::rows(py, &schemas::SYMBOL, self.read(py, selection, |files| files.symbols())?)
    }

    /// Which kernel and which line of source lie at each address: the rows of `hsaco locate`.
    ///
    /// An address is a number, "NAME+OFFSET", or a line from rocgdb or the ROCr Debug Agent. `base` is where the object
    /// was loaded. A range "START-END" also picks the object, by its size in memory.
    #[pyo3(signature = (address, *, base = None, **selection))]
    fn locate<'py>(
        &self,
        py: Python<'py>,
        address: Many<NumberOrText>,
        base: Option<NumberOrText>,
        selection: Option<Keywords>,
    ) -> Result<Vec<Any<'py>>> {
        let addresses = items(Some(address)).into_iter().map(|it| it.read(Into::into)).collect::<Result<Vec<_>>>()?;
        let base = base.map(|base| base.read(hsaco::rows::Base::from)).transpose()?;
        values::rows(py, &schemas::LOCATION, self.read(py, selection, |files| files.locate(&addresses, base))?)
    }
}
