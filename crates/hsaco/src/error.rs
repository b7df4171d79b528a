use std::fmt;

use hsaco_note::Path;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// What a caller can do about an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The file is damaged, or holds no GPU code.
    Malformed,
    /// The operation has no meaning for this format.
    Unsupported,
    /// An edit names something that is not there, or gives a value that does not fit.
    Invalid,
    /// An edit names a key or a choice that is not known. [`Edit::create`](crate::Edit::create) allows it.
    UnknownKey,
    /// An edit would contradict the machine code or break the file. [`Edit::force`](crate::Edit::force) allows it.
    Refused,
    /// The file decompresses to more than [`File::decompressed_limit`](crate::File::decompressed_limit).
    Limit,
}

/// Why a file cannot be read or changed. The message names the cause and the place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// The value of the document that is at fault.
    pub(crate) path: Option<Path>,
}

impl Error {
    #[cold]
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), path: None }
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

    /// What can be done about it.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {}

macro_rules! from {
    ($($(#[$attribute:meta])* $source:ty => $kind:ident),*) => {$(
        $(#[$attribute])*
        impl From<$source> for Error {
            fn from(error: $source) -> Self {
                Self::new(ErrorKind::$kind, error.to_string())
            }
        }
    )*};
}
from!(
    #[doc(hidden)]
    hsaco_elf::Error => Malformed,
    hsaco_note::Error => Malformed,
    hsaco_descriptor::Error => Invalid,
    hsaco_target::Error => Invalid
);

#[doc(hidden)]
impl From<hsaco_container::Error> for Error {
    fn from(error: hsaco_container::Error) -> Self {
        Self::new(if error.is_limit() { ErrorKind::Limit } else { ErrorKind::Malformed }, error.to_string())
    }
}

/// An [`Error`] of some kind with a formatted message.
macro_rules! error {
    ($kind:ident, $($message:tt)*) => { $crate::Error::new($crate::ErrorKind::$kind, format!($($message)*)) };
}
pub(crate) use error;
