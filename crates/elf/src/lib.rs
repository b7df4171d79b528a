//! Layout-preserving ELF surgery.
//!
//! This crate is internal to `hsaco`: any release may change it. Depend on `hsaco` instead.
//!
//! [`Elf`] reads little-endian ELF32 and ELF64 without copying. [`Editor`] changes a file while its code and data
//! keep their addresses. The result is a [`Rope`], which borrows its unchanged parts from the input.

pub mod abi;
mod class;
mod editor;
mod error;
mod hash;
mod layout;
mod read;
mod record;
mod rename;
mod rope;
mod strings;
mod strip;
mod table;

pub use editor::Editor;
pub use error::{Error, Result};
pub use hash::HashTables;
pub use read::Elf;
pub use record::{Header, Relocation, Section, Segment, Symbol};
pub use rope::{Rope, Shared};
pub use table::Symbols;
