//! The wrong values of a number, the most telling first.

use crate::mutate::Damage;
use crate::rng::Rng;

/// A field gets this many, if it is wide enough.
const COUNT: usize = 40;

/// What a field's value is measured against.
#[derive(Clone, Copy, Default)]
pub(super) struct Bounds {
    /// The lowest value that leads outside of what the field points into.
    pub(super) limit: u64,
    /// What a reader adds to it, such as the offset to a size.
    pub(super) addend: u64,
    /// One more value with a meaning, such as the index that makes a chain lead to itself.
    pub(super) special: u64,
}

pub(super) struct Number {
    pub(super) kind: Damage,
    pub(super) old: u64,
    pub(super) bits: u32,
    pub(super) bounds: Bounds,
    /// The same field of other records. With such a value two things overlap, or a table is there twice.
    pub(super) siblings: Vec<u64>,
}

/// How many wrong values a field of this width gets.
pub(super) fn count(bits: u32) -> usize {
    COUNT.min((1 << bits.min(8)) - 1)
}

impl Number {
    /// They all differ, and there are [`count`] of them unless `is_allowed` leaves fewer.
    pub(super) fn wrong_values(&self, is_allowed: impl Fn(u64) -> bool) -> Vec<u64> {
        let most = u64::MAX >> (64 - self.bits);
        let flipped = (0..self.bits).map(|bit| self.old ^ 1 << bit);
        let first: Vec<u64> = match self.kind {
            Damage::ReservedBits => flipped.collect(),
            Damage::DisagreeingCopies => flipped.take(3).collect(),
            Damage::Types => [most, 0].into_iter().chain(self.siblings.iter().copied()).chain(1..20).collect(),
            _ => Vec::new(),
        };
        let mut rng = Rng::Seeded(self.old);
        let any = std::iter::repeat_with(|| rng.up_to(most) >> rng.within(0..=self.bits - 1)).take(COUNT);
        let mut values = Vec::new();
        for value in first.into_iter().chain(self.edges(most)).chain(any).chain(0..=u8::MAX.into()) {
            let value = value & most;
            if value != self.old && !values.contains(&value) && is_allowed(value) {
                values.push(value);
            }
            if values.len() == count(self.bits) {
                break;
            }
        }
        values
    }

    fn edges(&self, most: u64) -> impl Iterator<Item = u64> {
        let Bounds { limit, addend, special } = self.bounds;
        let near = |base: u64, distance: i64| base.wrapping_add_signed(distance);
        let sign = (most >> 1) + 1;
        let edges = [
            most,
            0,
            limit,
            near(self.old, 1),
            // The sum is 0 or small again.
            addend.max(8).wrapping_neg(),
            special,
            near(limit, -1),
            near(self.old, -1),
            1,
            most.min(0xff_ffff) >> 1,
            near(limit, 1),
            near(limit, -4),
            near(limit, 64),
            sign - 1,
            sign,
            self.old / 2,
            self.old.wrapping_mul(2),
            // A product with the size of a record wraps, and so does a copy in a narrower type.
            self.old | sign >> 1,
            most / 24 + 1,
            self.old ^ 1 << (self.bits / 2),
            near(self.old, 8),
            near(self.old, -8),
            near(self.old, 4096),
            near(0, -3),
        ];
        edges.into_iter().chain(self.siblings.iter().copied().take(3)).chain([2, 3, 32, 64, 255, 256, 0xff00, 0xfff1])
    }
}
