//! Names from a file, made fit to show, and found by what people and other tools call them.
//!
//! A name that is no C++ name, or that would demangle to more than 64 KB, is given as it stands.

mod demangle;
mod glob;
mod index;
mod key;
mod lock;
mod memo;
mod nearest;
mod outline;
mod query;
mod template;

use std::borrow::Cow;

pub(crate) use self::glob::Pattern;
pub(crate) use self::index::Index;
pub(crate) use self::nearest::{Offer, offer};
pub(crate) use self::query::{Closeness, Query};
pub(crate) use self::template::template;

/// The name as C++ source has it.
pub fn demangled(name: &str) -> Cow<'_, str> {
    memo::spelling(name).map_or(name.into(), |spelling| spelling.whole().to_owned().into())
}

/// For tables, where the `void` that every kernel returns would take room from its name.
pub fn short(name: &str) -> Cow<'_, str> {
    memo::spelling(name).map_or(name.into(), |spelling| spelling.short().to_owned().into())
}

/// Without the return type and the parameters.
pub(crate) fn bare(name: &str) -> Cow<'_, str> {
    memo::spelling(name).map_or(name.into(), |spelling| spelling.bare().to_owned().into())
}

/// Escapes what could steer a terminal or reorder a line.
pub fn printable(text: &str) -> Cow<'_, str> {
    hsaco_container::printable(text)
}

/// The types whose numbers C++ writes with a suffix, and not with a cast.
const LITERAL_SUFFIXES: [(&str, &str); 6] = [
    ("int", ""),
    ("unsigned int", "u"),
    ("long", "l"),
    ("unsigned long", "ul"),
    ("long long", "ll"),
    ("unsigned long long", "ull"),
];

fn literal_suffix(type_name: &str) -> Option<&'static str> {
    LITERAL_SUFFIXES.iter().find(|row| row.0 == type_name).map(|row| row.1)
}
