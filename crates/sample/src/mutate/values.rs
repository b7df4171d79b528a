//! Wrong numbers.

use super::damage::Damage;
use crate::rng::Rng;

/// Another value for a field of so many bits. `landmarks` are sizes and offsets that mean something in its file.
pub(super) fn wrong(rng: &mut Rng, kind: Damage, old: u64, bits: u32, landmarks: [u64; 3]) -> u64 {
    let most = u64::MAX >> (64 - bits);
    let step = rng.pick([1, 1, 2, 4, 8, 24, 64, 4096]);
    let new = match (kind, rng.within(0..=7)) {
        (Damage::ReservedBits, _) => old | 1 << rng.within(0..=bits - 1),
        (Damage::DisagreeingCopies, _) => old ^ 1 << rng.within(0..=bits.min(3) - 1),
        (Damage::Types, 0..5) => rng.up_to(33),
        (_, 0) => 0,
        (_, 1) => old.wrapping_add(step),
        (_, 2) => old.wrapping_sub(step),
        (_, 3) => rng.pick(landmarks).wrapping_add(rng.pick([0, 1, u64::MAX])),
        (_, 4) => rng.pick(landmarks).wrapping_neg(),
        (_, 5) => rng.pick([most, most >> 1, (most >> 1) + 1, most.wrapping_sub(step)]),
        (_, 6) => old ^ 1 << rng.within(0..=bits - 1),
        _ => rng.up_to(most) >> rng.within(0..=bits - 1),
    };
    new & most
}

/// A number at an edge: of an integer type, or of the old value.
pub(super) fn extreme(old: i128, rng: &mut Rng) -> i128 {
    let edge = 1 << rng.pick([0, 7, 8, 10, 16, 31, 32, 63]);
    rng.pick([edge, edge - 1, edge + 1, -edge, old + 1, old - 1, u64::MAX.into()])
}
