//! The machine code of AMD's kernels: listing it, and what it really uses. LLVM does the decoding.
//!
//! | Step | Where | What happens |
//! |---|---|---|
//! | Cut | `image.rs` | The executable sections are cut into pieces at each function and kernel |
//! | Decode | `llvm/`, `reader.rs` | The wanted pieces go to `llvm-objdump` in a small object of our own. What they call goes in the next round |
//! | Trace | `instruction.rs`, `reference.rs`, `function.rs`, `vgpr_msb.rs` | LLVM's text gives the registers, the addresses that code works out, and where control goes |
//! | Follow values | `operation.rs`, `liveness.rs`, `entry.rs` | What a kernel really uses of its registers at entry and its arguments. `abi.rs` holds that against the descriptor |
//! | Find loops and live registers | `graph.rs`, `blocks.rs`, `access.rs`, `pressure.rs`, `calls.rs` | Blocks and their loops, what each instruction does to vector registers, and what that means across calls |
//! | Sum up | `summary.rs`, `usage.rs` | A function leaves a small summary, and a kernel adds up those that it reaches |
//! | Use | `listing.rs`, `comparable.rs`, `places.rs`, `check.rs`, `retarget.rs`, `assembly/` | These serve `disasm`, `diff --disasm`, `check --code`, `retarget --code` and `--format asm` |

mod abi;
mod access;
mod arguments;
mod assembly;
mod blocks;
mod calls;
mod check;
mod comparable;
mod entry;
mod function;
mod graph;
mod image;
mod instruction;
mod listing;
mod liveness;
pub(crate) mod llvm;
mod operation;
mod places;
mod pressure;
mod reader;
mod reference;
mod repair;
mod retarget;
mod scratch;
mod summary;
mod usage;
mod vector_set;
mod vgpr_msb;

pub(crate) use self::assembly::assembly;
pub(crate) use self::check::{Decoded, check};
pub(crate) use self::comparable::{Comparable, Statement, comparables};
pub use self::listing::Line;
pub(crate) use self::listing::{Request, Routine, function_names, routines};
pub(crate) use self::llvm::Llvm;
pub(crate) use self::reader::{Code, Progress};
pub(crate) use self::repair::settle_wave_sizes;
pub(crate) use self::retarget::expect_instructions_on;
pub(crate) use self::usage::{Analyses, Usage, usages};
pub use self::vector_set::Live;
