#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| hsaco_properties::descriptor(input));
