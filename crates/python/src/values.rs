//! Cells, rows and metadata as Python's values, and back.

use hsaco::limits::MAX_NESTING;
use hsaco::note::Value;
use hsaco::rows::{Cell, Row, Schema};
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyFloat, PyList, PyString, PyTuple};

use crate::errors::{Failure, Result};

pub(crate) type Any<'py> = Bound<'py, PyAny>;

/// A class of `hsaco/_rows.py`.
pub(crate) fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Any<'py>> {
    py.import("hsaco._rows")?.getattr(name)
}

/// Each row as an instance of such a class, with an attribute for each of its fields.
pub(crate) fn rows<'py>(
    py: Python<'py>,
    schema: &Schema,
    rows: impl IntoIterator<Item = Row>,
) -> Result<Vec<Any<'py>>> {
    let class = class(py, schema.name)?;
    let instance = |row| Ok(class.call((), Some(&dict(py, row)?))?);
    rows.into_iter().map(instance).collect()
}

pub(crate) fn dict<'py, 'a>(
    py: Python<'py>,
    cells: impl IntoIterator<Item = (&'static str, Cell<'a>)>,
) -> PyResult<Bound<'py, PyDict>> {
    let dict = PyDict::new(py);
    cells.into_iter().try_for_each(|(name, it)| dict.set_item(PyString::intern(py, name), cell(py, &it)?))?;
    Ok(dict)
}

/// What [`Files::walk`](hsaco::Files::walk) makes of all objects, in one list.
pub(crate) fn gather<I: IntoIterator + Send>(
    files: &hsaco::Files,
    work: impl Fn(&hsaco::Object) -> hsaco::Result<I> + Sync,
) -> hsaco::Result<Vec<I::Item>> {
    let mut all = Vec::new();
    let take = |items| {
        all.extend(items);
        Ok(())
    };
    files.walk(work, take).map(|()| all)
}

/// The rows that `work` hands over one by one.
pub(crate) fn collect(
    work: impl FnOnce(&mut dyn FnMut(Row) -> hsaco::Result<()>) -> hsaco::Result<()>,
) -> hsaco::Result<Vec<Row>> {
    let mut all = Vec::new();
    work(&mut |row| {
        all.push(row);
        Ok(())
    })?;
    Ok(all)
}

pub(crate) fn cell<'py>(py: Python<'py>, cell: &Cell) -> PyResult<Any<'py>> {
    match cell {
        Cell::Number(number) => number.into_bound_py_any(py),
        Cell::Text(text) => text.into_bound_py_any(py),
        Cell::Tree(value) => to_python(py, value),
        other => to_python(py, &other.to_value()),
    }
}

pub(crate) fn to_python<'py>(py: Python<'py>, value: &Value) -> PyResult<Any<'py>> {
    match value {
        Value::Nil => Ok(py.None().into_bound(py)),
        Value::Bool(flag) => flag.into_bound_py_any(py),
        // Python's stable ABI has no quick way to take 128 bits.
        Value::Int(number) => {
            value.as_u64().map_or_else(|| number.into_bound_py_any(py), |it| it.into_bound_py_any(py))
        }
        Value::Float(number) => number.into_bound_py_any(py),
        Value::Text(text) => text.into_bound_py_any(py),
        Value::Bytes(bytes) => Ok(PyBytes::new(py, bytes).into_any()),
        Value::Array(items) => {
            items.iter().map(|item| to_python(py, item)).collect::<PyResult<Vec<_>>>()?.into_bound_py_any(py)
        }
        Value::Map(entries) if entries.iter().all(|(key, _)| !matches!(key, Value::Array(_) | Value::Map(_))) => {
            let dict = PyDict::new(py);
            // Of a key that stands twice, the library reads the first.
            for (key, value) in entries {
                let key = to_python(py, key)?;
                if !dict.contains(&key)? {
                    dict.set_item(key, to_python(py, value)?)?;
                }
            }
            Ok(dict.into_any())
        }
        other => class(py, "Packed")?.call1((PyBytes::new(py, &other.to_msgpack()),)),
    }
}

pub(crate) fn from_python(value: &Any) -> Result<Value> {
    read(value, 0)
}

fn read(value: &Any, depth: usize) -> Result<Value> {
    if depth > MAX_NESTING {
        return Err(Failure::invalid(format_args!("the value is nested more than {MAX_NESTING} deep")));
    }
    let inner = |value: &Any| read(value, depth + 1);
    Ok(if value.is_none() {
        Value::Nil
    } else if value.is_instance_of::<PyString>() {
        Value::Text(value.extract()?)
    } else if let Ok(flag) = value.extract() {
        Value::Bool(flag)
    } else if value.is_instance_of::<PyFloat>() {
        Value::Float(value.extract()?)
    } else if value.is_instance_of::<PyList>() || value.is_instance_of::<PyTuple>() {
        Value::Array(value.try_iter()?.map(|item| inner(&item?)).collect::<Result<_>>()?)
    } else if let Ok(dict) = value.cast::<PyDict>() {
        // A copy, since reading a number can run code that changes the original.
        Value::Map(dict.copy()?.iter().map(|(key, value)| Ok((inner(&key)?, inner(&value)?))).collect::<Result<_>>()?)
    } else if let Ok(bytes) = value.cast::<PyBytes>() {
        match value.is_instance(&class(value.py(), "Packed")?)? {
            true => Value::from_msgpack(bytes.as_bytes())?,
            false => Value::Bytes(bytes.as_bytes().into()),
        }
    } else if value.hasattr("__index__")? {
        let number = value.extract::<u64>().map(i128::from).or_else(|_| value.extract::<i64>().map(i128::from));
        Value::Int(number.map_err(|_| Failure::invalid(format_args!("{value} is no number that fits in 64 bits")))?)
    } else {
        return Err(PyTypeError::new_err(format!("metadata cannot hold a {}", value.get_type().name()?)).into());
    })
}
