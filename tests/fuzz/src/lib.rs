//! What must hold for any input. `src/bin` runs these properties under libFuzzer, and `tests` on seeded mutants.

mod code;
mod commands;
mod containers;
mod descriptor;
mod documents;
mod edits;
mod emit;
#[cfg(feature = "libfuzzer")]
pub mod mutator;
mod objects;
mod profiles;
mod reading;
mod repairs;
mod stripping;
mod symbols;
mod tensile;
mod texts;
mod wheels;
mod windows;
mod writing;

pub use code::{code, split_at_nul};
pub use commands::commands;
pub use containers::containers;
pub use descriptor::descriptor;
pub use documents::{notes, yaml};
pub use edits::edits;
pub use emit::{emit, is_linked};
pub use objects::object;
pub use profiles::{name, profile};
pub use repairs::repairs;
pub use tensile::tensile;
pub use texts::texts;

/// A number that varies with the input, to choose among costly steps.
fn choice(input: &[u8]) -> usize {
    // Whole words, since a fuzzer's instrumentation makes each turn of a loop slow.
    let sum =
        input.as_chunks().0.iter().fold(input.len() as u64, |sum, &word| sum.wrapping_add(u64::from_le_bytes(word)));
    (sum.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
}
