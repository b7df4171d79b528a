//! Which values are really used: those that lead to memory, to a comparison or to EXEC.
//!
//! In doubt a value counts as unused, as when it is spilled or handed to a function.

use foldhash::HashMap;

use super::function::Function;
use super::operation::{Kind, Operation, Slot};

/// Each sweep follows values once more around the loops.
const MOST_SWEEPS: usize = 6;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Slots([u128; Slot::COUNT as usize / 128]);

impl Slots {
    pub(super) fn contains(&self, slot: u16) -> bool {
        self.0[usize::from(slot / 128)] >> (slot % 128) & 1 == 1
    }

    fn insert(&mut self, slot: u16) {
        self.0[usize::from(slot / 128)] |= 1 << (slot % 128);
    }

    fn remove(&mut self, slot: u16) {
        self.0[usize::from(slot / 128)] &= !(1 << (slot % 128));
    }

    fn add(&mut self, other: &Self) {
        self.0.iter_mut().zip(other.0).for_each(|(own, other)| *own |= other);
    }
}

pub(super) struct Liveness {
    /// For each instruction, a bit for each of its operations whose operands are used.
    needed: Vec<u8>,
    /// For each instruction, a bit for each SGPR whose value after it is used.
    scalars_after: Vec<u128>,
    /// What is used from each start of a block on.
    pub(super) before: HashMap<usize, Slots>,
}

impl Liveness {
    /// `starts` has every instruction that a branch leads to.
    pub(super) fn of(function: &Function, operations: &[Vec<Operation>], starts: &[bool]) -> Self {
        let mut liveness = Self {
            needed: vec![0; function.length],
            scalars_after: vec![0; function.length],
            before: HashMap::default(),
        };
        let goes_back = |index: usize| function.successors(index).any(|next| next <= index);
        let has_loop = (0..function.length).any(goes_back);
        for _ in 0..MOST_SWEEPS {
            if !liveness.sweep(function, operations, starts) || !has_loop {
                break;
            }
        }
        liveness
    }

    pub(super) fn is_needed(&self, index: usize, operation: usize) -> bool {
        operation < 8 && self.needed[index] >> operation & 1 == 1
    }

    pub(super) fn is_used_after(&self, index: usize, slot: u16) -> bool {
        slot < Slot::V0 && self.scalars_after[index] >> slot & 1 == 1
    }

    /// Goes once from the end to the start, and says whether it has learnt something.
    fn sweep(&mut self, function: &Function, operations: &[Vec<Operation>], starts: &[bool]) -> bool {
        let mut has_changed = false;
        let mut live = Slots::default();
        for index in (0..function.length).rev() {
            let step = function.steps[index];
            if !step.goes_on || step.is_call || function.instructions[index].indexes_registers() {
                live = Slots::default();
            }
            if let Some(there) = step.target.and_then(|it| self.before.get(&function.position(it)?)) {
                live.add(there);
            }
            self.scalars_after[index] = live.0[0];
            let own = &operations[index];
            for (number, operation) in own.iter().enumerate().take(8) {
                let is_used = operation.writes.iter().cloned().flatten().any(|slot| live.contains(slot));
                self.needed[index] |= u8::from(is_used || operation.kind == Kind::Effect) << number;
            }
            for operation in own.iter().filter(|it| it.kind != Kind::Accumulation) {
                operation.writes.iter().cloned().flatten().for_each(|slot| live.remove(slot));
            }
            for (_, operation) in own.iter().enumerate().filter(|(number, _)| self.is_needed(index, *number)) {
                operation.reads.iter().cloned().flatten().for_each(|slot| live.insert(slot));
            }
            if starts[index] {
                has_changed |= self.before.insert(index, live) != Some(live);
            }
        }
        has_changed
    }
}
