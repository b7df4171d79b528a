//! The bodies of the fuzz targets, seeded and quick.

#[path = "../targets.rs"]
pub mod targets;

use hsaco_sample::Mutator;

/// Stands in for libFuzzer's own mutation.
fn flip_a_bit(seed: u32) -> impl Fn(&mut [u8], usize, usize) -> usize {
    move |data, size, _| {
        if size > 0 {
            data[seed.wrapping_mul(0x9e37_79b9) as usize % size] ^= 1 << (seed % 8);
        }
        size
    }
}

#[test]
fn the_properties_hold_for_seeds_and_their_mutants() {
    const MAX_SIZE: usize = 1 << 16;
    for target in &targets::TARGETS {
        let seeds = (target.seeds)();
        seeds.iter().for_each(|seed| (target.property)(seed));
        for (number, seed) in (0..60).zip(seeds.iter().cycle()) {
            println!("{}, mutant {number}", target.name);
            let mut data = seed.clone();
            data.resize(MAX_SIZE.max(seed.len()), 0);
            let size = Mutator::new().for_libfuzzer(&mut data, seed.len(), MAX_SIZE, number, flip_a_bit(number));
            (target.property)(&data[..size]);
        }
    }
}

/// A property is worth nothing if the seeds never get as far as it.
#[test]
fn the_seeds_have_debug_information_that_is_read() {
    let object = hsaco_test_support::read(hsaco_test_support::testdata("handwritten.hsaco"));
    for (version, compress) in [(4, false), (5, false), (5, true)] {
        let files = hsaco::Files::from_bytes(hsaco_test_support::dwarf::added(&object, version, compress));
        let rows = files.locate(&["copy_v2+4".parse().unwrap()], None).unwrap();
        let expected =
            r#"[{"function":"inner","file":"src/k.cl","line":11},{"function":"copy_v2","file":"src/k.cl","line":20}]"#;
        assert_eq!(rows[0]["frames"].to_string(), expected);
    }
}

#[test]
fn registers_that_cannot_exist_are_not_traced() {
    let object = hsaco_test_support::read(hsaco_test_support::testdata("v5-gfx90a.hsaco"));
    let last = "s[65535:65535]";
    let address =
        format!("s_getpc_b64 {last}\ns_add_nc_u64 {last}, {last}, 0x000000000\ns_mov_b32 s0, 1\ns_setpc_b64 s[0:1]");
    for text in [&address, "s_mov_b32 s[200:3], s2\ns_endpgm"] {
        // The length of the input has a say in what is done with it.
        (0..16).for_each(|more| hsaco_fuzz::code(&[text.as_bytes(), &[0], &object, &vec![0; more]].concat()));
    }
}

#[test]
fn many_arbitrary_modules_are_linked_and_many_are_refused() {
    use sha2::{Digest, Sha256};
    let noise = |seed: u32| (0..16).flat_map(|block| Sha256::digest((16 * seed + block).to_le_bytes())).collect();
    let linked = (0..2000).map(noise).filter(|input: &Vec<u8>| hsaco_fuzz::is_linked(input)).count();
    assert!((300..1700).contains(&linked), "{linked}");
}
