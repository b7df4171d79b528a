//! The kinds of argument that several functions take.

use std::num::NonZero;
use std::path::PathBuf;
use std::str::FromStr;

use hsaco::{Files, Launch, Options, Selection};
use pyo3::conversion::FromPyObjectOwned;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyDict, PyMemoryView, PyString};

use crate::errors::{Failure, Result};
use crate::file::File;

/// The `**selection` of a method.
pub(crate) type Keywords<'a, 'py> = &'a Bound<'py, PyDict>;

/// The files, under the keywords that all methods share.
pub(crate) fn select(files: &Files, keywords: Option<Keywords>) -> Result<Files> {
    let selection = selection(keywords)?;
    match keywords {
        // A kernel's name can take a look through the files.
        Some(keywords) => crate::work::detached(keywords.py(), || files.select(&selection)),
        None => Ok(files.select(&selection)?),
    }
}

pub(crate) fn selection(keywords: Option<Keywords>) -> Result<Selection> {
    let mut selection = Selection::new();
    for (name, value) in keywords.into_iter().flatten() {
        selection = match &*name.extract::<String>()? {
            "kernel" | "target" | "object" if value.is_none() => selection,
            "kernel" => selection.kernels(some::<String>("kernel", &value)?),
            "target" => selection.targets(some::<String>("target", &value)?),
            "object" => selection.objects(some("object", &value)?),
            other => return Err(PyTypeError::new_err(format!("unexpected keyword argument '{other}'")).into()),
        };
    }
    Ok(selection)
}

pub(crate) fn launch(dynamic_lds: Option<u32>, workgroup_size: Option<NonZero<u32>>) -> Launch {
    Launch::new().dynamic_lds(dynamic_lds).workgroup_size(workgroup_size.map(NonZero::get))
}

/// To the library an empty list is no restriction, so one that a filter has left empty would have everything edited.
fn some<'py, T: FromPyObjectOwned<'py>>(name: &str, value: &Bound<'py, PyAny>) -> Result<Vec<T>> {
    let items = Some(value.extract::<Many<T>>()?.0).filter(|items| !items.is_empty());
    items.ok_or_else(|| Failure::invalid(format_args!("{name} is empty, so nothing matches: None selects all")))
}

/// One item, or any iterable of them: an option that the command takes several times.
pub(crate) struct Many<T>(Vec<T>);

impl<'py, T: FromPyObjectOwned<'py>> FromPyObject<'_, 'py> for Many<T> {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, 'py, PyAny>) -> PyResult<Self> {
        let item = |item: &Bound<'py, PyAny>| item.extract::<T>().map_err(Into::into);
        // These iterate too, over their characters, bytes or lines, or Triton's over grids without end.
        let is_one = value.is_instance_of::<PyString>()
            || value.is_instance_of::<PyBytes>()
            || value.hasattr("read")?
            || is_tritons(&value)?;
        match (item(&value), value.try_iter()) {
            (Err(_), Ok(items)) if !is_one => items.map(|it| item(&it?)).collect::<PyResult<_>>().map(Self),
            (only, _) => Ok(Self(vec![only?])),
        }
    }
}

pub(crate) fn items<T>(many: Option<Many<T>>) -> Vec<T> {
    many.map_or(Vec::new(), |many| many.0)
}

/// Reads each text, such as a condition.
pub(crate) fn parsed<T: FromStr<Err: Into<Failure>>>(texts: Option<Many<String>>) -> Result<Vec<T>> {
    items(texts).iter().map(|text| text.parse().map_err(Into::into)).collect()
}

/// Reads each word with `parse`, where a text may be a list with commas.
pub(crate) fn listed<T, E: Into<Failure>>(
    texts: Option<Many<String>>,
    parse: impl Fn(&str) -> std::result::Result<T, E>,
) -> Result<Vec<T>> {
    items(texts).iter().flat_map(|text| text.split(',')).map(|word| parse(word).map_err(Into::into)).collect()
}

/// The value of an argument that is one of a few words.
pub(crate) fn choice<T: Copy>(name: &str, word: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|choice| choice.0 == word).map(|choice| choice.1).ok_or_else(|| {
        let words: Vec<_> = choices.iter().map(|choice| choice.0).collect();
        Failure::invalid(format_args!("{name} must be one of {}, not {word:?}", words.join(", ")))
    })
}

/// Such as an address, or the choice of a note.
#[derive(FromPyObject)]
pub(crate) enum NumberOrText<N = u64> {
    #[pyo3(annotation = "int")]
    Number(N),
    #[pyo3(annotation = "str")]
    Text(String),
}

impl<N> NumberOrText<N> {
    pub(crate) fn read<T: FromStr<Err = hsaco::Error>>(self, of_number: impl FnOnce(N) -> T) -> Result<T> {
        match self {
            Self::Number(number) => Ok(of_number(number)),
            Self::Text(text) => Ok(text.parse()?),
        }
    }
}

/// Any bytes-like object. `bytes` are shared. Others are copied, since they could change while the GIL is released.
pub(crate) struct Data(pub(crate) PyBackedBytes);

impl FromPyObject<'_, '_> for Data {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        let bytes = match value.cast::<PyBytes>() {
            Ok(bytes) => bytes.to_owned(),
            Err(_) => PyMemoryView::from(&value)?.call_method0("tobytes")?.cast_into()?,
        };
        Ok(Self(bytes.into()))
    }
}

/// A file to read.
pub(crate) enum Source {
    Path(PathBuf),
    Data(Data),
    Opened(Files),
    Triton { object: Data, metadata: String },
}

impl FromPyObject<'_, '_> for Source {
    type Error = PyErr;

    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(file) = value.cast::<File>() {
            Ok(Self::Opened(file.get().files().clone()))
        } else if value.is_instance_of::<PyString>() || value.hasattr("__fspath__")? {
            Ok(Self::Path(value.extract()?))
        } else if is_tritons(&value)? {
            Self::of_triton(&value)
        } else if let Ok(data) = value.extract() {
            Ok(Self::Data(data))
        } else if value.hasattr("read")? {
            Ok(Self::Data(value.call_method0("read")?.extract()?))
        } else {
            let found = value.get_type().name()?;
            Err(PyTypeError::new_err(format!("expected a path, a bytes-like object or a File, not {found}")))
        }
    }
}

/// Whether it is a `CompiledKernel` of Triton, which need not be installed.
fn is_tritons(value: &Bound<PyAny>) -> PyResult<bool> {
    Ok(value.hasattr("asm")? && value.hasattr("metadata")?)
}

impl Source {
    fn of_triton(compiled: &Bound<PyAny>) -> PyResult<Self> {
        let stages = compiled.getattr("asm")?;
        if !stages.contains("hsaco")? {
            return Err(PyTypeError::new_err("Triton has not compiled this kernel for an AMD GPU: it has no hsaco"));
        }
        let metadata = compiled.getattr("metadata")?;
        let launch = PyDict::new(compiled.py());
        for key in ["name", "shared", "num_warps"] {
            launch.set_item(key, metadata.getattr(key)?)?;
        }
        let metadata = compiled.py().import("json")?.call_method1("dumps", (launch,))?.extract()?;
        Ok(Self::Triton { object: stages.get_item("hsaco")?.extract()?, metadata })
    }

    pub(crate) fn open(self, options: &Options) -> hsaco::Result<Files> {
        match self {
            Self::Path(path) => options.open([path]),
            Self::Data(Data(bytes)) => Ok(options.open_bytes(bytes)),
            Self::Opened(files) => Ok(files),
            Self::Triton { object: Data(bytes), metadata } => Ok(options.open_triton(bytes, metadata)),
        }
    }
}
