//! Fuzzes the demangler and the matcher of names.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::name(input));
