//! Releases of ROCm.

use std::fmt;
use std::ops::Range;
use std::str::FromStr;

use crate::Error;
use crate::support::error::error;

/// A release of ROCm. It parses from `6`, `6.2`, `6.2.4` or `rocm-6.2.4-139`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release(pub(crate) u32, pub(crate) u32);

/// A larger number is a release without its dot, such as 62, and would pass for one that reads everything.
const LARGEST_MAJOR: u32 = 29;

impl Release {
    /// Before every release, and after every release: the ends of an open range.
    pub(crate) const START: Self = Self(0, 0);
    pub(crate) const END: Self = Self(u32::MAX, 0);
    /// For a fault that no release is known to refuse.
    pub(crate) const NONE: Range<Self> = Self::START..Self::START;
    /// For a fault that every HIP minds, and that plain HSA clients do not.
    pub(crate) const ALL: Range<Self> = Self::START..Self::END;
}

impl FromStr for Release {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let lower = text.trim().to_ascii_lowercase();
        let mut numbers =
            lower.trim_start_matches("rocm").trim_start_matches(['-', ' ', 'v']).split('.').map(str::parse);
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major @ 1..=LARGEST_MAJOR)), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err(error!(Invalid, "{text:?} is not a release of ROCm such as 6.2")),
        }
    }
}

impl fmt::Display for Release {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}
