//! The error of sampling.

use std::fmt;

/// Why no sample fits what a [`Sampler`](crate::Sampler) has been asked for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(pub(super) String);

impl Error {
    pub(super) fn of(cause: impl fmt::Display) -> Self {
        Self(cause.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}
