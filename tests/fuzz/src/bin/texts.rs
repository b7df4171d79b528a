//! Fuzzes baselines, Triton's files, a wheel's RECORD, addresses and conditions.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::texts(input));
