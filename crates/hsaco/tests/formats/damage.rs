use hsaco::{CodeObject, Edit, Kernels};
use hsaco_test_support::amdil::Binary;

use crate::object;

#[test]
fn no_damaged_byte_causes_a_panic() {
    let archive = object("intel/devices.a");
    let mut seeds = vec![object("pal.o"), object("pal-pairs.o"), Binary::sample(true).build()];
    hsaco::File::new(&archive)
        .for_each(|entry| {
            seeds.push(entry.bytes.into());
            Ok::<_, hsaco::Error>(())
        })
        .unwrap();
    let (mut edited, mut refused) = (0, 0);
    for seed in &seeds[..4] {
        for offset in (0..seed.len()).step_by(17) {
            let mut bytes = seed.clone();
            bytes[offset] ^= [0xff, 0x01, 0x80][offset % 3];
            let Ok(object) = CodeObject::parse(&bytes) else { continue };
            hsaco::check::object(&object);
            let mut edit = Edit::new(&bytes);
            match edit.force(true).set_text(Kernels::All, ".group_segment_fixed_size", "2048").save() {
                Ok(_) => edited += 1,
                Err(_) => refused += 1,
            }
        }
    }
    assert!(edited > 100 && refused > 10, "{edited} edited, {refused} refused");
}
