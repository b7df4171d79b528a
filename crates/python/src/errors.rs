//! The library's errors as the exceptions of `hsaco/_errors.py`.

use std::error::Error as _;
use std::{fmt, io};

use hsaco::{Advice, ErrorKind};
use pyo3::prelude::*;

pub(crate) type Result<T> = std::result::Result<T, Failure>;

/// Lets `?` take the errors of both sides.
pub(crate) enum Failure {
    Library(hsaco::Error),
    /// An argument makes no sense.
    Invalid(String),
    Python(PyErr),
}

impl Failure {
    pub(crate) fn invalid(message: impl fmt::Display) -> Self {
        Self::Invalid(message.to_string())
    }
}

macro_rules! from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Failure {
            fn from(error: $source) -> Self {
                $convert(error)
            }
        }
    )*};
}
from! {
    hsaco::Error => Self::Library,
    hsaco::note::Error => |error| Self::Library(hsaco::Error::from(error)),
    hsaco::target::Error => Self::invalid,
    hsaco_sample::Error => Self::invalid,
    PyErr => Self::Python,
}

impl From<Failure> for PyErr {
    fn from(failure: Failure) -> Self {
        Python::attach(|py| {
            let made = match failure {
                Failure::Library(error) => exception(py, &error),
                Failure::Invalid(message) => class(py, "InvalidError").and_then(|class| class.call1((message,))),
                Failure::Python(error) => Err(error),
            };
            made.map_or_else(|error| error, PyErr::from_value)
        })
    }
}

pub(crate) fn class<'py>(py: Python<'py>, name: &str) -> PyResult<Bound<'py, PyAny>> {
    py.import("hsaco._errors")?.getattr(name)
}

pub(crate) fn exception<'py>(py: Python<'py>, error: &hsaco::Error) -> PyResult<Bound<'py, PyAny>> {
    let cause = error.source().and_then(|source| source.downcast_ref::<io::Error>());
    let name = match error.kind() {
        ErrorKind::Malformed => "MalformedError",
        ErrorKind::Unsupported => "UnsupportedError",
        ErrorKind::Invalid => "InvalidError",
        ErrorKind::UnknownKey => "UnknownKeyError",
        ErrorKind::Refused => "RefusedError",
        ErrorKind::Limit => "LimitError",
        ErrorKind::Io if cause.is_some_and(|it| it.kind() == io::ErrorKind::NotFound) => "MissingFileError",
        ErrorKind::Io => "FileError",
        ErrorKind::Conflict => "ConflictError",
        ErrorKind::Incomplete => "IncompleteError",
        _ => "Error",
    };
    let message = match error.advice().and_then(advice) {
        Some(advice) => format!("{error}\n  {advice}"),
        None => error.to_string(),
    };
    let exception = class(py, name)?.call1((message,))?;
    exception.setattr("file", error.file())?;
    exception.setattr("member", error.member())?;
    exception.setattr("object", error.object())?;
    exception.setattr("offset", error.offset())?;
    exception.setattr("details", error.details())?;
    if let Some(cause) = cause.filter(|_| error.kind() == ErrorKind::Io) {
        exception.setattr("errno", cause.raw_os_error())?;
        exception.setattr("filename", error.file())?;
    }
    Ok(exception)
}

fn advice(advice: Advice) -> Option<&'static str> {
    Some(match advice {
        Advice::Force => "If you know better, force=True makes the change anyway.",
        Advice::Create => "If it is spelt as you meant it, create=True allows it.",
        Advice::RaiseLimit => "If you trust the file, max_decompressed of hsaco.open raises the limit.",
        Advice::Scan => "scan=True of hsaco.open searches files of any size.",
        Advice::SelectOne => "Choose with object=, target= or kernel=.",
        Advice::GiveBase => "Give base=, the address that the object was loaded at.",
        Advice::SaveBaseline => "A baseline is a JSON list with the to_dict() of each kernel.",
        Advice::SaveCodeHashes => {
            "Save the baseline with the code_hash, function_hash and variable_hash of each kernel."
        }
        Advice::AllowNotJudged => "allow=\"not-judged\" lets these pass.",
        Advice::ListFields => "help(hsaco.Kernel) lists the fields.",
        Advice::ListRules => "hsaco.rules() lists the rules.",
        Advice::ListDirectives => "descriptor_assembly() gives the directives that there are.",
        _ => return None,
    })
}
