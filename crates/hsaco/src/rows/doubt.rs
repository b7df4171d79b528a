//! Values that are not known, or only as a bound. A gate may use a bound in one direction.

use std::fmt;
use std::ops::RangeInclusive;

/// On which side of a field's value the true one lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bound {
    /// The kernel may take more, as with a dynamic stack.
    AtLeast,
    /// The kernel may get less, as with occupancy where the launch adds LDS.
    AtMost,
}

impl Bound {
    /// `at_least` or `at_most`.
    pub fn name(self) -> &'static str {
        match self {
            Self::AtLeast => "at_least",
            Self::AtMost => "at_most",
        }
    }

    /// The bound with this [`name`](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        [Self::AtLeast, Self::AtMost].into_iter().find(|bound| bound.name() == name)
    }

    /// A value as tables show it: `0+?` or `<=8`.
    pub fn mark(self, value: impl fmt::Display) -> String {
        match self {
            Self::AtLeast => format!("{value}+?"),
            Self::AtMost => format!("<={value}"),
        }
    }
}

/// What the true value of a number may be.
pub(crate) fn possible(value: u64, bound: Option<Bound>) -> RangeInclusive<u64> {
    match bound {
        None => value..=value,
        Some(Bound::AtLeast) => value..=u64::MAX,
        Some(Bound::AtMost) => 0..=value,
    }
}

/// Why a gate cannot take a value as it stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Doubt {
    /// No kernel of the format has the field.
    NotInFormat,
    Missing,
    DynamicStack,
    /// The launch adds to it.
    AddedLds,
    /// It follows from the LDS, to which the launch adds.
    RestsOnLds,
    /// Instructions may run that have not been counted.
    UnseenCode,
    /// That, or the code indexes registers at run time.
    UnseenRegisters,
    /// Unseen code, or `flat_` instructions in a loop that may reach scratch.
    UnseenScratch,
    /// The profile's name for it fits other kernels too.
    SharedName,
}

impl Doubt {
    /// What it leaves of a number.
    pub(crate) fn bound(self) -> Option<Bound> {
        match self {
            Self::NotInFormat | Self::Missing => None,
            Self::DynamicStack | Self::AddedLds | Self::UnseenCode | Self::UnseenRegisters | Self::UnseenScratch => {
                Some(Bound::AtLeast)
            }
            Self::RestsOnLds | Self::SharedName => Some(Bound::AtMost),
        }
    }

    /// `occupancy is at most 8, since …`.
    pub(crate) fn explain(self, field: impl fmt::Display, value: Option<u64>) -> String {
        let cause = match self {
            Self::NotInFormat => return format!("its format has no {field}"),
            Self::Missing => return format!("{field} is missing"),
            Self::DynamicStack => "its stack is dynamic",
            Self::AddedLds | Self::RestsOnLds => "the LDS that its launch adds is not known",
            Self::UnseenCode | Self::UnseenRegisters => "its code cannot all be followed",
            Self::UnseenScratch => "its code or its pointers cannot all be followed",
            Self::SharedName => "the profile's name for it fits other kernels too",
        };
        match value.zip(self.bound()) {
            Some((value, bound)) => format!("{field} is {} {value}, since {cause}", bound.name().replace('_', " ")),
            None => format!("{field} is open, since {cause}"),
        }
    }
}
