//! Byte mutations, for an engine that keeps its own to itself.

use crate::rng::Rng;

/// The most bytes that one mutation inserts, removes or copies.
const LONGEST_RUN: usize = 32;

/// Changes the first `size` bytes of a buffer that is not empty, and returns their new size, which is at least 1.
pub(super) fn mutate(buffer: &mut [u8], size: usize, rng: &mut Rng) -> usize {
    let Some(place) = rng.index(size) else {
        buffer[0] = rng.up_to(0xff) as u8;
        return 1;
    };
    let run = 1 + rng.up_to(LONGEST_RUN.min(size - place) as u64 - 1) as usize;
    match rng.within(0..=7) {
        0 if size + run <= buffer.len() => {
            buffer.copy_within(place..size, place + run);
            return size + run;
        }
        1 if run < size => {
            buffer.copy_within(place + run..size, place);
            return size - run;
        }
        2 => buffer[..size].copy_within(place..place + run, rng.up_to((size - run) as u64) as usize),
        3..=5 => change_number(&mut buffer[..size], place, rng),
        6 => buffer[place] ^= rng.within(1..=0xff) as u8,
        _ => buffer[place] ^= 1 << rng.within(0..=7),
    }
    size
}

/// Takes the bytes around `place` for an aligned little-endian field.
fn change_number(bytes: &mut [u8], place: usize, rng: &mut Rng) {
    let width: usize = rng.pick([1, 2, 4, 8]);
    let start = place - place % width;
    let end = bytes.len().min(start + width);
    let field = &mut bytes[start..end];

    let mut old = [0; 8];
    old[..field.len()].copy_from_slice(field);
    let old = u64::from_le_bytes(old);
    let distance = u64::from(rng.within(1..=16));
    let sign = 1 << (8 * field.len() - 1);
    let new = rng.pick([0, u64::MAX, sign, sign - 1, old.wrapping_add(distance), old.wrapping_sub(distance)]);
    field.copy_from_slice(&new.to_le_bytes()[..field.len()]);
}
