//! The source of every choice.

use std::ops::RangeInclusive;

/// Choices that depend neither on the platform nor on a dependency.
pub(crate) enum Rng<'a> {
    /// The state of SplitMix64.
    Seeded(u64),
    /// A fuzzer's input, in which a small change makes a small difference. Past its end every choice is the first.
    Bytes(&'a [u8]),
}

impl Rng<'_> {
    /// A stream for one place, which owes nothing to those of the other places.
    pub(crate) fn at(seed: u64, place: u64) -> Self {
        Self::Seeded(Self::Seeded(Self::Seeded(seed).seed() ^ place).seed())
    }

    pub(crate) fn seed(&mut self) -> u64 {
        self.up_to(u64::MAX)
    }

    pub(crate) fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.up_to(last as u64) as usize);
        }
    }

    /// A number from 0 to `most`.
    pub(crate) fn up_to(&mut self, most: u64) -> u64 {
        let bits = match self {
            Self::Seeded(state) => {
                *state = state.wrapping_add(0x9e37_79b9_7f4a_7c15);
                let mixed = (*state ^ (*state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
                let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
                mixed ^ (mixed >> 31)
            }
            Self::Bytes(bytes) => {
                let width = (u64::BITS - most.leading_zeros()).div_ceil(8) as usize;
                let taken;
                (taken, *bytes) = bytes.split_at(width.min(bytes.len()));
                taken.iter().fold(0, |bits, &byte| bits << 8 | u64::from(byte))
            }
        };
        most.checked_add(1).map_or(bits, |count| bits % count)
    }

    pub(crate) fn within(&mut self, range: RangeInclusive<u32>) -> u32 {
        range.start() + self.up_to((range.end() - range.start()).into()) as u32
    }

    /// Mostly a low number, and now and then the highest.
    pub(crate) fn skewed(&mut self, range: RangeInclusive<u32>) -> u32 {
        let (least, span) = (*range.start(), range.end() - range.start());
        if self.one_in(24) {
            return least + span;
        }
        let shift = self.within(0..=span.checked_ilog2().unwrap_or(0));
        least + self.within(0..=span >> shift)
    }

    pub(crate) fn one_in(&mut self, count: u32) -> bool {
        self.within(1..=count) == count
    }

    pub(crate) fn flag(&mut self) -> bool {
        self.one_in(2)
    }

    pub(crate) fn maybe<T>(&mut self, one_in: u32, make: impl FnOnce(&mut Self) -> T) -> Option<T> {
        self.one_in(one_in).then(|| make(self))
    }

    pub(crate) fn index(&mut self, length: usize) -> Option<usize> {
        Some(self.up_to(length.checked_sub(1)? as u64) as usize)
    }

    /// One of a fixed list.
    pub(crate) fn pick<T: Clone, const N: usize>(&mut self, choices: [T; N]) -> T {
        choices[self.up_to(N as u64 - 1) as usize].clone()
    }

    /// One of a list that may be empty.
    pub(crate) fn choose<T>(&mut self, choices: impl IntoIterator<Item = T>) -> Option<T> {
        let mut choices: Vec<T> = choices.into_iter().collect();
        self.index(choices.len()).map(|index| choices.swap_remove(index))
    }

    pub(crate) fn bytes(&mut self, count: u32) -> Vec<u8> {
        (0..count).map(|_| self.up_to(0xff) as u8).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::Rng;

    #[test]
    fn the_generator_is_splitmix64() {
        let mut rng = Rng::Seeded(0);
        let published = [0xe220_a839_7b1d_cdaf, 0x6e78_9e6a_a1b9_65f4, 0x06c4_5d18_8009_454f];
        assert_eq!([(); 3].map(|()| rng.up_to(u64::MAX)), published);
    }
}
