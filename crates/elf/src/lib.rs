//! Layout-preserving ELF surgery.
//!
//! This crate is internal to `hsaco`: any release may change it. Depend on `hsaco` instead.
//!
//! [`Elf`] reads little-endian ELF32 and ELF64 without copying. A [`Rope`] is a file that borrows its unchanged
//! parts from another.

pub mod abi;
mod error;
mod read;
mod record;
mod rope;
mod table;

pub use error::{Error, Result};
pub use read::Elf;
pub use record::{Header, Relocation, Section, Segment, Symbol};
pub use rope::Rope;
pub use table::Symbols;
