//! What goes wrong, and where.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::{fmt, io};

use hsaco_note::{Path, Place};

use crate::support::advice::Advice;
use crate::support::names::printable;

/// The result of anything that can fail here.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file is damaged, or holds no GPU code.
    Malformed,
    /// The operation has no meaning for this format, or a gate found nothing that it could judge.
    Unsupported,
    /// A request names something that is not there, or gives a value that does not fit.
    Invalid,
    /// An edit names a key or a choice that is not known. [`Edit::create`](crate::Edit::create) allows it.
    UnknownKey,
    /// An edit would contradict the machine code or break the file. [`Edit::force`](crate::Edit::force) allows it,
    /// except where the instructions show that the code cannot run on its new target.
    Refused,
    /// The file decompresses to more than [`File::decompressed_limit`](crate::File::decompressed_limit), or asks for
    /// more values, kernels, notes or work on overlapping code than the [`limits`](crate::limits) allow.
    Limit,
    /// The system could not read or write a file. The error's source is an [`io::Error`].
    Io,
    /// Something else has changed the file since it was opened, so it cannot be read on or saved over.
    Conflict,
    /// The work needs all of its input, and an [`Observer`](crate::Observer) has been told of what failed.
    Incomplete,
}

/// Why a file cannot be read or changed. The message names the cause and the place, and the methods give them as data.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The value of the document that is at fault.
    pub(crate) path: Option<Path>,
    circumstances: Box<Circumstances>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
struct Circumstances {
    file: Option<String>,
    /// The message as it was before the file's name was put in front.
    within_file: Option<String>,
    member: Option<String>,
    object: Option<usize>,
    offset: Option<u64>,
    details: Vec<String>,
    advice: Option<Advice>,
    source: Option<Source>,
}

/// The error of a lower layer. It is only ever read, so a panic cannot leave it half changed.
#[derive(Debug)]
struct Source(AssertUnwindSafe<Arc<dyn std::error::Error + Send + Sync>>);

impl Clone for Source {
    fn clone(&self) -> Self {
        Self(AssertUnwindSafe(self.0.0.clone()))
    }
}

impl PartialEq for Source {
    fn eq(&self, other: &Self) -> bool {
        self.0.to_string() == other.0.to_string()
    }
}

impl Eq for Source {}

impl Error {
    /// An error of the caller's own, such as one that ends a [walk](crate::Files::walk).
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let advice = match kind {
            ErrorKind::Refused => Some(Advice::Force),
            ErrorKind::UnknownKey => Some(Advice::Create),
            _ => None,
        };
        let circumstances = Circumstances { advice, ..Circumstances::default() };
        Self { kind, message: message.into(), path: None, circumstances: circumstances.into() }
    }

    fn caused_by(kind: ErrorKind, offset: Option<u64>, source: impl std::error::Error + Send + Sync + 'static) -> Self {
        let mut error = Self::new(kind, source.to_string());
        error.circumstances.offset = offset;
        error.circumstances.source = Some(Source(AssertUnwindSafe(Arc::new(source))));
        error
    }

    pub(crate) fn incomplete() -> Self {
        Self::new(ErrorKind::Incomplete, "some of the input could not be read")
    }

    pub(crate) fn changed() -> Self {
        Self::new(ErrorKind::Conflict, "something else has changed it since it was opened")
    }

    /// Puts the place in front of the message.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Blames a value of the document, so that `apply` can name its line.
    pub(crate) fn at_path(self, path: &Path) -> Self {
        let error = if path.steps().is_empty() { self } else { self.at(path) };
        Self { path: Some(path.clone()), ..error }
    }

    /// Names the file, unless one is named already.
    pub(crate) fn in_file(self, file: &str) -> Self {
        if self.file().is_some() { self } else { self.at_file(file) }
    }

    /// Puts the name of a file in front of the message.
    pub(crate) fn at_file(mut self, file: &str) -> Self {
        self.circumstances.within_file = Some(self.message.clone());
        self.at(file).about_file(file)
    }

    /// The message, for a reader who knows the file.
    pub(crate) fn within_file(&self) -> &str {
        self.circumstances.within_file.as_ref().unwrap_or(&self.message)
    }

    /// Records the file that the message names in its own words.
    pub(crate) fn about_file(mut self, file: &str) -> Self {
        self.circumstances.file = Some(file.into());
        self
    }

    /// Records the object that the message names in its own words.
    pub(crate) fn about_object(mut self, entry: &hsaco_container::Entry) -> Self {
        (self.circumstances.object, self.circumstances.member) = (Some(entry.index), entry.member.clone());
        self
    }

    pub(crate) fn advising(mut self, advice: Advice) -> Self {
        self.circumstances.advice = Some(advice);
        self
    }

    /// For a refusal that no force overrules.
    pub(crate) fn without_advice(mut self) -> Self {
        self.circumstances.advice = None;
        self
    }

    /// Adds a list to the [`details`](Self::details). Only its start is kept.
    #[must_use]
    pub fn listing(mut self, items: impl IntoIterator<Item = String>) -> Self {
        const MOST: usize = 20;
        let (mut items, details) = (items.into_iter().fuse(), &mut self.circumstances.details);
        details.extend(items.by_ref().take(MOST));
        details.extend(Some(items.count()).filter(|&more| more > 0).map(|more| format!("and {more} more")));
        self
    }

    /// What can be done about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The place and the cause in one line, without the [`details`](Self::details).
    pub fn message(&self) -> &str {
        &self.message
    }

    /// What the message goes on to list, such as the objects to choose among.
    pub fn details(&self) -> &[String] {
        &self.circumstances.details
    }

    /// A way past it, if there is one. The message does not have it.
    pub fn advice(&self) -> Option<Advice> {
        self.circumstances.advice
    }

    /// The file, as it was named.
    pub fn file(&self) -> Option<&str> {
        self.circumstances.file.as_deref()
    }

    /// The path through the file's archives, such as `outer.zip/inner.a/unit.o`.
    pub fn member(&self) -> Option<&str> {
        self.circumstances.member.as_deref()
    }

    /// The number of the object in the file.
    pub fn object(&self) -> Option<usize> {
        self.circumstances.object
    }

    /// Where the damage lies, counted from the start of what was being read: the object, the member or the file.
    pub fn offset(&self) -> Option<u64> {
        self.circumstances.offset
    }

    /// The error of a lower layer, if it has this type.
    pub(crate) fn cause<T: std::error::Error + 'static>(&self) -> Option<&T> {
        std::error::Error::source(self)?.downcast_ref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&self.message))?;
        self.details().iter().try_for_each(|line| write!(f, "\n  {}", printable(line)))
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(&*self.circumstances.source.as_ref()?.0.0)
    }
}

macro_rules! from {
    ($($(#[$attribute:meta])* $source:ty => $kind:ident, $offset:expr;)*) => {$(
        $(#[$attribute])*
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                let offset: fn(&$source) -> Option<u64> = $offset;
                Self::caused_by(ErrorKind::$kind, offset(&error), error)
            }
        }
    )*};
}
from! {
    #[doc(hidden)]
    hsaco_elf::Error => Malformed, hsaco_elf::Error::offset;
    hsaco_descriptor::Error => Invalid, |_| None;
    hsaco_target::Error => Invalid, |_| None;
    io::Error => Io, |_| None;
}

impl From<hsaco_note::Error> for Error {
    fn from(error: hsaco_note::Error) -> Self {
        let kind = if error.is_limit() { ErrorKind::Limit } else { ErrorKind::Malformed };
        let offset = if let Place::Offset(offset) = error.place() { Some(offset) } else { None };
        Self::caused_by(kind, offset, error)
    }
}

#[doc(hidden)]
impl From<hsaco_container::Error> for Error {
    fn from(error: hsaco_container::Error) -> Self {
        let kind = if error.is_limit() { ErrorKind::Limit } else { ErrorKind::Malformed };
        let member = error.member().map(String::from);
        let advice = error.is_limit().then_some(Advice::RaiseLimit);
        let advice = advice.or(error.is_too_large_to_search().then_some(Advice::Scan));
        let mut error = Self::caused_by(kind, error.offset(), error);
        error.circumstances.member = member;
        error.circumstances.advice = advice;
        error
    }
}

/// An [`Error`] of some kind with a formatted message. `Invalid + SelectOne` gives it an [`Advice`].
macro_rules! error {
    ($kind:ident + $advice:ident, $($message:tt)*) => {
        $crate::support::error::error!($kind, $($message)*).advising($crate::Advice::$advice)
    };
    ($kind:ident, $($message:tt)*) => { $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)) };
}

/// Returns an [`error!`].
macro_rules! bail {
    ($($error:tt)*) => { return Err($crate::support::error::error!($($error)*)) };
}

/// Returns an [`error!`] unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($error:tt)*) => {
        if !$condition {
            $crate::support::error::bail!($($error)*);
        }
    };
}
pub(crate) use {bail, ensure, error};
