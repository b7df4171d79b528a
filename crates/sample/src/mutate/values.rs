//! Wrong numbers.

use super::damage::Damage;
use crate::dice::Dice;

/// Another value for a field of so many bits. `landmarks` are sizes and offsets that mean something in its file.
pub(super) fn wrong(dice: &mut Dice, kind: Damage, old: u64, bits: u32, landmarks: [u64; 3]) -> u64 {
    let most = u64::MAX >> (64 - bits);
    let step = dice.pick([1, 1, 2, 4, 8, 24, 64, 4096]);
    let new = match (kind, dice.within(0..=7)) {
        (Damage::ReservedBits, _) => old | 1 << dice.within(0..=bits - 1),
        (Damage::DisagreeingCopies, _) => old ^ 1 << dice.within(0..=bits.min(3) - 1),
        (Damage::Types, 0..5) => dice.up_to(33),
        (_, 0) => 0,
        (_, 1) => old.wrapping_add(step),
        (_, 2) => old.wrapping_sub(step),
        (_, 3) => dice.pick(landmarks).wrapping_add(dice.pick([0, 1, u64::MAX])),
        (_, 4) => dice.pick(landmarks).wrapping_neg(),
        (_, 5) => dice.pick([most, most >> 1, (most >> 1) + 1, most.wrapping_sub(step)]),
        (_, 6) => old ^ 1 << dice.within(0..=bits - 1),
        _ => dice.up_to(most) >> dice.within(0..=bits - 1),
    };
    new & most
}

/// A number at an edge: of an integer type, or of the old value.
pub(super) fn extreme(old: i128, dice: &mut Dice) -> i128 {
    let edge = 1 << dice.pick([0, 7, 8, 10, 16, 31, 32, 63]);
    dice.pick([edge, edge - 1, edge + 1, -edge, old + 1, old - 1, u64::MAX.into()])
}
