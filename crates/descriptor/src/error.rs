use std::ops::RangeInclusive;

use crate::Layout;

/// Why a descriptor cannot be read, changed or made.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are too few bytes.
    #[error("{layout} takes {} bytes, but only {found} are there", .layout.size())]
    Truncated {
        /// What was to be read.
        layout: Layout,
        /// How many bytes there are.
        found: usize,
    },
    /// No generation has a field with this key.
    #[error("no descriptor field is called {0:?}")]
    UnknownField(String),
    /// The field or feature exists, but not here.
    #[error("{what} does not exist in {place}")]
    Unavailable {
        /// A field's key, or the name of a feature.
        what: &'static str,
        /// The processor, generation, layout or register that lacks it.
        place: String,
    },
    /// The value does not fit.
    #[error("{what} cannot be {value}: it takes {} to {}", .range.start(), .range.end())]
    Range {
        /// A field's key, or the name of a quantity.
        what: &'static str,
        /// The value that was asked for.
        value: i128,
        /// The values that fit.
        range: RangeInclusive<i128>,
    },
    /// Register counts are encoded differently on each generation, and this processor's is not known.
    #[error("the processor's descriptor encoding is not known")]
    UnknownProcessor,
    /// The target id is not valid, or not for this code object version.
    #[error(transparent)]
    Target(#[from] hsaco_target::Error),
}

impl Error {
    pub(crate) fn unavailable(what: &'static str, place: impl ToString) -> Self {
        Self::Unavailable { what, place: place.to_string() }
    }
}

/// Fails unless `value` lies in `range`.
pub(crate) fn within<T: Into<i128> + Copy>(
    what: &'static str,
    value: T,
    range: RangeInclusive<T>,
) -> Result<(), Error> {
    let (value, range) = (value.into(), (*range.start()).into()..=(*range.end()).into());
    if range.contains(&value) { Ok(()) } else { Err(Error::Range { what, value, range }) }
}
