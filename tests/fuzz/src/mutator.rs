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

/// For a text, a NUL and an object. It changes one of the two, so that the other stays whole.
pub fn mutate_text_or_object(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let (text, object) = crate::split_at_nul(&data[..size]);
    let (text_size, object) = (text.len(), object.to_vec());
    if text_size == size || size >= max_size {
        return fuzzer_mutate(data, size, max_size);
    }
    if seed.is_multiple_of(4) {
        let start = text_size + 1;
        return start + mutate(&mut data[start..], object.len(), max_size - start, seed / 4);
    }
    let end = fuzzer_mutate(data, text_size, max_size - object.len() - 1);
    data[..end].iter_mut().filter(|byte| **byte == 0).for_each(|byte| *byte = b'\n');
    data[end] = 0;
    data[end + 1..][..object.len()].copy_from_slice(&object);
    end + 1 + object.len()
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
