//! Fuzzes the writer of new code objects.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::emit(input));
