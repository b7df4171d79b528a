//! Fuzzes Tensile's catalogues.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::tensile(input));
