//! YAML: read with the place of every value, written in LLVM's layout, and patched in place.

mod emit;
mod parse;
mod patch;
mod scalar;

pub(crate) use emit::{Quoting, write};
pub(crate) use parse::{Parsed, parse, parse_one};
pub(crate) use patch::patch;
