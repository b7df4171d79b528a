//! Tensile's catalogues, which decide what rocBLAS and hipBLASLt load.
//!
//! The host opens the master catalogue that is named after the GPU. That leads to a catalogue for each type of problem,
//! and each of those names the kernels of a code object, whose name follows from its own. hipBLASLt's fork of Tensile,
//! TensileLite, does the same with a few more keys. It also has a mapping from the numbers of solutions to their
//! catalogues, and hipBLASLt has a catalogue of extension operations.

mod catalogue;
mod chain;
mod code;
mod ext_ops;
#[cfg(feature = "fuzzing")]
pub(crate) mod fuzzing;
mod library;
mod predicate;
mod rewrite;

pub(crate) use self::catalogue::{Catalogue, Mapping};
pub(crate) use self::chain::{Chain, Gap};
pub(crate) use self::code::{Lack, Module};
pub(crate) use self::ext_ops::ExtOps;
pub(crate) use self::library::{Item, Kind, Library, Shelf, is_tensile_file};
pub(crate) use self::rewrite::Renaming;
