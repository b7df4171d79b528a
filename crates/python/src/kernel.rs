//! `hsaco.Kernel`. Its attributes are made from the library's table of fields.

use hsaco::names;
use hsaco::rows::{Field, OwnedKernel, SchemaField};
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict};

use crate::arguments::{Many, listed};
use crate::errors::{Failure, Result};
use crate::values::{self, Any};

/// A kernel. Its attributes are the JSON fields of `hsaco kernels` and `hsaco show`, decoded when they are asked for.
///
/// A figure that the file does not give is None. A kernel stays valid after its File is dropped.
#[pyclass(frozen, module = "hsaco")]
pub(crate) struct Kernel(pub(crate) OwnedKernel);

#[pymethods]
impl Kernel {
    /// The row of `hsaco kernels --format json`, or these `columns`. With `details`, what `hsaco show` adds too.
    #[pyo3(signature = (columns = None, *, details = false))]
    fn to_dict<'py>(
        &self,
        py: Python<'py>,
        columns: Option<Many<String>>,
        details: bool,
    ) -> Result<Bound<'py, PyDict>> {
        let row = self.0.row();
        let of_code = || Field::all().filter(|field| field.needs_code());
        let has_code = of_code().any(|field| row.get(field) != hsaco::rows::Cell::Null);
        let usual = Field::usual().chain(of_code().filter(|_| has_code));
        let fields: Vec<_> = if columns.is_some() { listed(columns, str::parse)? } else { usual.collect() };
        let details = details.then(|| row.kernel().details()).into_iter().flatten();
        let cells = fields.into_iter().map(|field: Field| Ok((field.name(), self.0.get(field)?)));
        let mut cells = cells.collect::<Result<Vec<_>>>()?;
        details.for_each(|cell| cells.push(cell));
        Ok(values::dict(py, cells)?)
    }

    /// Whether the number in this field is only a bound, as with a dynamic stack: "at_least", "at_most" or None.
    fn bound(&self, field: &str) -> Result<Option<&'static str>> {
        Ok(self.0.row().bound(field.parse()?).map(hsaco::rows::Bound::name))
    }

    fn __repr__(&self) -> String {
        const SHOWN: [&str; 4] = ["target", "vgpr_count", "sgpr_count", "occupancy"];
        let row = self.0.row();
        let shown = Field::all().filter(|field| SHOWN.contains(&field.name()));
        let figures: String = shown.map(|field| format!(" {field}={}", row.get(field))).collect();
        format!("<Kernel {}{figures}>", names::printable(&names::short(row.kernel().name())))
    }
}

/// Gives the class a property for each field.
pub(crate) fn add_attributes(py: Python) -> PyResult<()> {
    for field in Field::all() {
        add_property(py, field.name(), field.meaning(), move |py, kernel| {
            values::cell(py, &kernel.get(field).map_err(Failure::from)?)
        })?;
    }
    for &SchemaField { name, meaning, .. } in hsaco::schemas::DETAILS.fields {
        add_property(py, name, meaning, move |py, kernel| values::cell(py, &kernel.row().kernel().details()[name]))?;
    }
    Ok(())
}

fn add_property(
    py: Python,
    name: &str,
    meaning: &str,
    read: impl for<'py> Fn(Python<'py>, &OwnedKernel) -> PyResult<Any<'py>> + Send + Sync + 'static,
) -> PyResult<()> {
    let getter = PyCFunction::new_closure(py, None, None, move |arguments, _| {
        read(arguments.py(), &arguments.get_borrowed_item(0)?.cast::<Kernel>()?.get().0).map(Bound::unbind)
    })?;
    let property = py.import("builtins")?.getattr("property")?.call1((getter, py.None(), py.None(), meaning))?;
    py.get_type::<Kernel>().setattr(name, property)
}

/// A C++ name as the source has it. Any other name is returned as it is.
#[pyfunction]
pub(crate) fn demangle(name: &str) -> String {
    names::demangled(name).into()
}
