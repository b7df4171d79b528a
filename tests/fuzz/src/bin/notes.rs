//! Fuzzes note records and MessagePack.
#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_fuzz::notes(input));
