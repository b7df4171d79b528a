//! The machine code of AMD's kernels: listing it, and what it really uses. LLVM does the decoding.

mod abi;
mod assembly;
mod check;
mod entry;
mod function;
mod image;
mod instruction;
mod listing;
mod liveness;
pub(crate) mod llvm;
mod operation;
mod reader;
mod reference;
mod repair;
mod retarget;
mod summary;
mod usage;
mod vgpr_msb;

pub(crate) use self::assembly::assembly;
pub(crate) use self::check::{Decoded, check};
pub use self::listing::Line;
pub(crate) use self::listing::{Routine, routines};
pub(crate) use self::llvm::Llvm;
pub(crate) use self::reader::{Code, Progress};
pub(crate) use self::repair::settle_wave_sizes;
pub(crate) use self::retarget::expect_instructions_on;
pub(crate) use self::usage::{Usage, usages};
