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

#[cfg(test)]
mod tests {
    use hsaco_sample::Mutator;

    use super::TARGETS;

    /// Stands in for libFuzzer's own mutation.
    fn flip_a_bit(seed: u32) -> impl Fn(&mut [u8], usize, usize) -> usize {
        move |data, size, _| {
            if size > 0 {
                data[seed.wrapping_mul(0x9e37_79b9) as usize % size] ^= 1 << (seed % 8);
            }
            size
        }
    }

    #[test]
    fn the_properties_hold_for_seeds_and_their_mutants() {
        const MAX_SIZE: usize = 1 << 16;
        for target in &TARGETS {
            let seeds = (target.seeds)();
            seeds.iter().for_each(|seed| (target.property)(seed));
            for (number, seed) in (0..60).zip(seeds.iter().cycle()) {
                println!("{}, mutant {number}", target.name);
                let mut data = seed.clone();
                data.resize(MAX_SIZE.max(seed.len()), 0);
                let size = Mutator::new().for_libfuzzer(&mut data, seed.len(), MAX_SIZE, number, flip_a_bit(number));
                (target.property)(&data[..size]);
            }
        }
    }
}
