//! Why a file cannot be read or written, and where.

use std::fmt;

use crate::holding::{Holding, Unsearched};
use crate::printable::printable;
use crate::reference::KpackReference;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// A container that is damaged, past a limit, without GPU code, or unable to take a change.
#[derive(Debug, Clone)]
pub struct Error {
    kind: Kind,
    member: Option<String>,
    offset: Option<u64>,
    message: String,
    /// Whether every later part of the file would fail in the same way.
    pub(crate) ends_scan: bool,
}

#[derive(Debug, Clone)]
enum Kind {
    Other,
    Limit,
    NoGpuCode,
    /// None was found, and some bytes were too many to search.
    TooLarge,
    Kpack(Box<KpackReference>),
}

impl Error {
    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self { kind: Kind::Other, member: None, offset: None, message: message.into(), ends_scan: false }
    }

    pub(crate) fn limit(message: String) -> Self {
        Self { kind: Kind::Limit, ..Self::new(message) }
    }

    pub(crate) fn ending_the_scan(self) -> Self {
        Self { ends_scan: true, ..self }
    }

    pub(crate) fn check_limit(size: u64, limit: u64) -> Result<()> {
        if size <= limit {
            return Ok(());
        }
        Err(Self::limit(format!("it decompresses to {size} bytes, above the limit of {limit}")))
    }

    pub(crate) fn no_gpu_code(reason: impl fmt::Display) -> Self {
        Self { kind: Kind::NoGpuCode, ..Self::new(format!("no GPU code: {reason}")) }
    }

    /// For a file in which nothing was found, and which may hide code.
    pub(crate) fn not_searched(holding: &Holding) -> Self {
        let is_too_large = *holding == Holding::NotSearched(Unsearched::TooLarge);
        let kind = if is_too_large { Kind::TooLarge } else { Kind::NoGpuCode };
        Self { kind, ..Self::new(format!("not searched: {}", holding.reason().unwrap_or_default())) }
    }

    /// What this says of bytes that cannot be unpacked, and of which nothing says that they are GPU code.
    pub(crate) fn into_holding(self) -> Result<Holding> {
        if self.ends_scan {
            return Err(self);
        }
        Ok(Holding::NotSearched(Unsearched::Damaged(self.to_string())))
    }

    pub(crate) fn kpack(reference: KpackReference) -> Self {
        let message = reference.to_string();
        Self { kind: Kind::Kpack(reference.into()), ..Self::new(message) }
    }

    /// Puts the place in front of the message.
    pub(crate) fn at(self, place: impl fmt::Display) -> Self {
        Self { message: format!("{place}: {}", self.message), ..self }
    }

    /// Puts `what at 0x…` in front of the message, and records the offset.
    pub(crate) fn at_offset(self, what: impl fmt::Display, offset: u64) -> Self {
        Self { offset: Some(offset), ..self.at(format_args!("{what} at {offset:#x}")) }
    }

    /// Names the member, unless one further in is named already.
    pub(crate) fn in_member(self, member: Option<&str>) -> Self {
        Self { member: self.member.or_else(|| member.map(str::to_owned)), ..self }
    }

    /// Whether [`Limits::decompressed_size`](crate::Limits) is the cause, so that raising it would help.
    pub fn is_limit(&self) -> bool {
        matches!(self.kind, Kind::Limit)
    }

    /// Whether the file is sound, and no GPU code was found in it.
    pub fn is_no_gpu_code(&self) -> bool {
        matches!(self.kind, Kind::NoGpuCode | Kind::TooLarge)
    }

    /// Whether [`Search::Always`](crate::Search) may find code where none was found.
    pub fn is_too_large_to_search(&self) -> bool {
        matches!(self.kind, Kind::TooLarge)
    }

    /// Whether the file is a host binary whose GPU code kpack has moved elsewhere.
    pub fn is_split_by_kpack(&self) -> bool {
        self.kpack_reference().is_some()
    }

    /// Where the code of such a binary is.
    pub fn kpack_reference(&self) -> Option<&KpackReference> {
        if let Kind::Kpack(reference) = &self.kind { Some(reference) } else { None }
    }

    /// Where the damaged part starts in the file, or in its member if that was inflated.
    pub fn offset(&self) -> Option<u64> {
        self.offset
    }

    /// The path of the zip or archive member that the error is about.
    pub fn member(&self) -> Option<&str> {
        self.member.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(member) = &self.member {
            write!(f, "member {}: ", printable(member))?;
        }
        f.write_str(&printable(&self.message))
    }
}

impl std::error::Error for Error {}

impl From<hsaco_elf::Error> for Error {
    fn from(error: hsaco_elf::Error) -> Self {
        Self { offset: error.offset(), ..Self::new(error.to_string()) }
    }
}

/// Returns an [`Error`] with a formatted message.
macro_rules! bail {
    ($($message:tt)*) => { return Err($crate::error::Error::new(format!($($message)*))) };
}
pub(crate) use bail;
