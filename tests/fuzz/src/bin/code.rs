//! Fuzzes the reading of instructions, with a stand-in for LLVM.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::code(input));
libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    hsaco_fuzz::mutator::mutate_text_or_object(data, size, max_size, seed)
});
