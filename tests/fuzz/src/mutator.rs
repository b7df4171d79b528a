//! The custom mutator of the targets that take whole files.

use std::sync::LazyLock;

use hsaco_sample::Mutator;
use libfuzzer_sys::fuzzer_mutate;

/// `HSACO_PLAIN_MUTATOR` leaves libFuzzer to itself, for comparison.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    static IS_PLAIN: LazyLock<bool> = LazyLock::new(|| std::env::var_os("HSACO_PLAIN_MUTATOR").is_some());
    if *IS_PLAIN {
        return fuzzer_mutate(data, size, max_size);
    }
    Mutator::new().for_libfuzzer(data, size, max_size, seed, fuzzer_mutate)
}

/// A fuzz target for a property of whole files.
#[macro_export]
macro_rules! file_target {
    ($property:path) => {
        libfuzzer_sys::fuzz_target!(|input: &[u8]| $property(input));
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutator::mutate(data, size, max_size, seed)
        });
    };
}
