//! Tensile's catalogues.

use hsaco::fuzzing::{catalogue_for_another_gpu, read_catalogue};

/// The input as a catalogue for gfx1030.
pub fn tensile(input: &[u8]) {
    let old = read_catalogue(input, "gfx1030");
    let Ok(copy) = catalogue_for_another_gpu(input, "gfx1030", "gfx1031") else { return };
    if !input.windows(7).any(|word| word == b"gfx1030") {
        assert!(copy == input, "no edit, same bytes");
    }
    let Ok(old) = old else { return };
    let new = read_catalogue(&copy, "gfx1031").expect("what we write, we read back");
    assert_eq!(new.kernels, old.kernels, "a copy names the same kernels");
    let again = catalogue_for_another_gpu(&copy, "gfx1030", "gfx1031").expect("a copy can be copied");
    assert!(again == copy, "a copy has nothing left of the old GPU");
}
