//! Sets of VGPRs and AGPRs, down to their halves.

use std::ops::Range;

use super::access::Bits;
use super::operation::Slot;

/// A word has two bits for each of so many registers.
const IN_A_WORD: u16 = 32;
const WORDS: usize = ((Slot::COUNT - Slot::V0) / IN_A_WORD) as usize;
const VGPR_WORDS: usize = ((Slot::A0 - Slot::V0) / IN_A_WORD) as usize;
const BANKS: [Range<usize>; 2] = [0..VGPR_WORDS, VGPR_WORDS..WORDS];

/// How many vector registers hold a value that may still be read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Live {
    /// Without the AGPRs.
    pub vgprs: u32,
    /// The accumulation registers.
    pub agprs: u32,
}

impl Live {
    /// The larger count of each kind.
    #[must_use]
    pub fn max(self, other: Self) -> Self {
        Self { vgprs: self.vgprs.max(other.vgprs), agprs: self.agprs.max(other.agprs) }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct VectorSet([u64; WORDS]);

impl VectorSet {
    pub(super) const EMPTY: Self = Self([0; WORDS]);
    pub(super) const FULL: Self = Self([u64::MAX; WORDS]);

    /// Whether it has some half of a register.
    pub(super) fn contains(&self, register: u16) -> bool {
        self.0[usize::from(register / IN_A_WORD)] & mask(register, Bits::All) != 0
    }

    pub(super) fn insert(&mut self, register: u16, bits: Bits) {
        self.0[usize::from(register / IN_A_WORD)] |= mask(register, bits);
    }

    pub(super) fn remove(&mut self, register: u16, bits: Bits) {
        self.0[usize::from(register / IN_A_WORD)] &= !mask(register, bits);
    }

    /// Says whether that has added anything.
    pub(super) fn add(&mut self, other: &Self) -> bool {
        let mut added = 0;
        for (own, other) in self.0.iter_mut().zip(&other.0) {
            added |= other & !*own;
            *own |= other;
        }
        added != 0
    }

    pub(super) fn intersect(&mut self, other: &Self) {
        self.0.iter_mut().zip(&other.0).for_each(|(own, other)| *own &= other);
    }

    /// A register counts if either half is there.
    pub(super) fn count(&self) -> Live {
        let [vgprs, agprs] = BANKS.map(|bank| count(&self.0[bank]));
        Live { vgprs, agprs }
    }

    /// Takes the other's VGPRs if they are more, and likewise its AGPRs.
    pub(super) fn keep_fuller(&mut self, other: &Self) {
        for bank in BANKS {
            if count(&other.0[bank.clone()]) > count(&self.0[bank.clone()]) {
                self.0[bank.clone()].copy_from_slice(&other.0[bank]);
            }
        }
    }
}

fn mask(register: u16, bits: Bits) -> u64 {
    (bits as u64) << (register % IN_A_WORD * 2)
}

fn count(words: &[u64]) -> u32 {
    const LOW_HALVES: u64 = u64::MAX / 3;
    words.iter().filter(|&&word| word != 0).map(|word| ((word | word >> 1) & LOW_HALVES).count_ones()).sum()
}
