//! Why a file cannot be read or edited.

/// The result of reading or editing.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A fault in a file, or an edit that the file's layout does not allow.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}{}", offset.map(|offset| format!(" (at offset {offset:#x})")).unwrap_or_default())]
pub struct Error {
    cause: String,
    offset: Option<u64>,
}

impl Error {
    #[cold]
    pub(crate) fn new(cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), offset: None }
    }

    #[cold]
    pub(crate) fn at(offset: u64, cause: impl Into<String>) -> Self {
        Self { cause: cause.into(), offset: Some(offset) }
    }

    /// Where the record at fault lies, counted from the ELF header.
    pub fn offset(&self) -> Option<u64> {
        self.offset
    }
}
