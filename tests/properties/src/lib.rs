//! What must hold for any input. `tests/fuzz` runs these properties under libFuzzer, and `cargo test` on seeded mutants.

mod containers;
mod descriptor;
mod documents;
mod edits;
mod objects;
mod seeds;

pub use containers::containers;
pub use descriptor::descriptor;
pub use documents::{notes, yaml};
pub use edits::edits;
pub use objects::object;

/// A fuzz target.
pub struct Target {
    /// Its name in `tests/fuzz`.
    pub name: &'static str,
    /// Panics if a property does not hold for the input.
    pub property: fn(&[u8]),
    /// The inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
}

/// Every fuzz target.
pub const TARGETS: [Target; 9] = [
    Target { name: "notes", property: notes, seeds: seeds::notes },
    Target { name: "yaml", property: yaml, seeds: seeds::yaml },
    Target { name: "descriptor", property: descriptor, seeds: seeds::descriptors },
    Target { name: "containers", property: containers, seeds: seeds::containers },
    Target { name: "hsa", property: object, seeds: seeds::hsa },
    Target { name: "pal", property: object, seeds: seeds::pal },
    Target { name: "zebin", property: object, seeds: seeds::zebin },
    Target { name: "amdil", property: object, seeds: seeds::amdil },
    Target { name: "edits", property: edits, seeds: seeds::choices },
];

/// One object of every format, and one container of every kind.
pub fn files() -> Vec<Vec<u8>> {
    [seeds::hsa(), seeds::pal(), seeds::zebin(), seeds::amdil(), seeds::containers()].concat()
}

/// A number that varies with the input, to choose among costly steps.
fn choice(input: &[u8]) -> usize {
    // Whole words, since a fuzzer's instrumentation makes each turn of a loop slow.
    let sum =
        input.as_chunks().0.iter().fold(input.len() as u64, |sum, &word| sum.wrapping_add(u64::from_le_bytes(word)));
    (sum.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as usize
}
