//! Fuzzes the readers of profiles.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::profile(input));
