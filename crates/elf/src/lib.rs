//! Layout-preserving ELF surgery, and a writer of new code objects.
//!
//! This crate is internal to `hsaco`: any release may change it. Depend on `hsaco` instead.
//!
//! [`Elf`] reads little-endian ELF32 and ELF64 without copying. [`Editor`] changes a file while its code and data
//! keep their addresses. The result is a [`Rope`], which borrows its unchanged parts from the input. [`link`] writes a
//! file from nothing.

pub mod abi;
mod class;
mod editor;
mod error;
mod hash;
mod layout;
pub mod link;
mod read;
mod record;
mod rename;
mod rope;
mod strings;
mod strip;
mod table;

pub use editor::Editor;
pub use error::{Error, Result};
pub use read::Elf;
pub use record::{Header, Relocation, Section, Segment, Symbol};
pub use rope::{Rope, Shared};
pub use table::Symbols;
