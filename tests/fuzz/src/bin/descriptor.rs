//! Fuzzes kernel descriptors.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::descriptor(input));
