//! `hsaco.Kernel`. Its attributes are made from the library's table of fields.

use hsaco::names;
use hsaco::rows::{Cell, ColumnChoice, Field, OwnedKernel, SchemaField};
use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::{PyCFunction, PyDict, PyIterator, PyMapping};

use crate::arguments::{Many, listed};
use crate::errors::{Failure, Result};
use crate::values::{self, Any};

/// A kernel. Its attributes are the JSON fields of `hsaco kernels` and `hsaco show`, decoded when they are asked for.
///
/// A value that the file does not give is None. A kernel stays valid after its File is dropped. It is also a mapping of
/// its row, so `pandas.DataFrame(file.kernels())` has columns, and `kernel[".language"]` takes any field or key.
#[pyclass(frozen, mapping, module = "hsaco")]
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
        let fields = ColumnChoice::fields(&listed(columns, str::parse)?, row.fields());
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

    fn __getitem__<'py>(&self, name: &Any<'py>) -> Result<Any<'py>> {
        let field = self.field(name).ok_or_else(|| PyKeyError::new_err((name.clone().unbind(),)))?;
        Ok(values::cell(name.py(), &self.0.get(field)?)?)
    }

    fn __contains__(&self, name: &Any) -> bool {
        self.field(name).is_some()
    }

    fn __len__(&self) -> usize {
        self.0.row().fields().len()
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        let names: Vec<_> = self.0.row().fields().into_iter().map(Field::name).collect();
        names.into_pyobject(py)?.try_iter()
    }

    /// The names of the fields of its row.
    fn keys<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        view(this, "KeysView")
    }

    /// The values of its row.
    fn values<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        view(this, "ValuesView")
    }

    /// The names and values of its row.
    fn items<'py>(this: &Bound<'py, Self>) -> PyResult<Any<'py>> {
        view(this, "ItemsView")
    }

    /// The value of a field or a key, or `default` if there is no such thing.
    #[pyo3(signature = (key, default = None, /))]
    fn get<'py>(&self, key: &Any<'py>, default: Option<Any<'py>>) -> Result<Option<Any<'py>>> {
        if self.__contains__(key) { self.__getitem__(key).map(Some) } else { Ok(default) }
    }

    fn __repr__(&self) -> String {
        const SHOWN: [&str; 4] = ["target", "vgpr_count", "sgpr_count", "occupancy"];
        let row = self.0.row();
        let shown = Field::all().filter(|field| SHOWN.contains(&field.name()));
        let figures: String = shown.map(|field| format!(" {field}={}", row.get(field))).collect();
        format!("<Kernel {}{figures}>", names::printable(&names::short(row.kernel().name())))
    }
}

impl Kernel {
    /// A key of the metadata counts only if this kernel has it, so that a misspelt one is not taken for None.
    fn field(&self, name: &Any) -> Option<Field> {
        let field: Field = name.extract::<String>().ok()?.parse().ok()?;
        (Field::all().any(|it| it == field) || self.0.row().get(field) != Cell::Null).then_some(field)
    }
}

fn view<'py>(kernel: &Bound<'py, Kernel>, class: &str) -> PyResult<Any<'py>> {
    kernel.py().import("collections.abc")?.getattr(class)?.call1((kernel,))
}

/// Gives the class a property for each field, and makes it known as a mapping.
pub(crate) fn add_attributes(py: Python) -> PyResult<()> {
    PyMapping::register::<Kernel>(py)?;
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
