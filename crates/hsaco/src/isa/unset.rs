//! The registers that a kernel reads although no path to there has written them. It must get those at entry.

use std::collections::BTreeSet;

use super::function::Function;
use super::instruction::{Bank, Registers};
use super::summary::Witness;

/// A bit for each numbered SGPR, and three for the VGPRs that can hold a work-item's position.
type Set = u128;
const SGPRS: u16 = 106;
const VGPRS: u16 = 3;

#[derive(Clone, Debug)]
pub(super) struct UnsetRead {
    pub(super) register: Registers,
    pub(super) witness: Witness,
    /// Whether the instruction takes it for a part of an address.
    pub(super) is_address: bool,
}

fn set_of(Registers { bank, first, last }: Registers) -> Set {
    let (start, count) = match bank {
        Bank::Scalar => (0, SGPRS),
        Bank::Vector => (SGPRS, VGPRS),
        Bank::Accumulation => (0, 0),
    };
    (first..last.saturating_add(1).min(count)).fold(0, |set, number| set | 1 << (start + number))
}

/// For each such register: its first read, and its first use in an address.
pub(super) fn reads(function: &Function, witness: impl Fn(usize) -> Witness) -> Vec<UnsetRead> {
    let (mut found, mut seen) = (Vec::new(), [0 as Set; 2]);
    for (index, written) in written_before(function).into_iter().enumerate() {
        let (instruction, Some(written)) = (&function.instructions[index], written) else { continue };
        for operand in instruction.writes_and_reads().1.into_iter().filter(|&it| set_of(it) & !written != 0) {
            let is_wide = operand.bank == Bank::Scalar && operand.last > operand.first;
            // Packed and 64-bit operations often name a pair of which they use one half.
            let is_address = is_wide && instruction.accesses_memory();
            if operand.last > operand.first && !is_address && set_of(operand) & written != 0 {
                continue;
            }
            for register in (operand.first..=operand.last).map(|number| Registers::one(operand.bank, number)) {
                let seen = &mut seen[usize::from(is_address)];
                if set_of(register) & !written & !*seen != 0 {
                    *seen |= set_of(register);
                    found.push(UnsetRead { register, witness: witness(index), is_address });
                }
            }
        }
    }
    found
}

/// For each instruction that can be reached, what some path to it has written.
fn written_before(function: &Function) -> Vec<Option<Set>> {
    let mut before = vec![None; function.length];
    let mut waiting = BTreeSet::new();
    if let Some(first) = before.first_mut() {
        // Every kernel gets v0, so `v[0:1]` is a pair of which one half is set.
        *first = Some(set_of(Registers::one(Bank::Vector, 0)));
        waiting.insert(0);
    }
    let mut own = vec![None; function.length];
    while let Some(index) = waiting.pop_first() {
        let (instruction, step) = (&function.instructions[index], function.steps[index]);
        let writes = *own[index].get_or_insert_with(|| match step.is_call || instruction.indexes_registers() {
            true => Set::MAX,
            false => instruction.writes_and_reads().0.into_iter().fold(0, |set, it| set | set_of(it)),
        });
        let after = before[index].unwrap_or(0) | writes;
        for successor in function.successors(index) {
            let joined = Some(before[successor].unwrap_or(0) | after);
            if std::mem::replace(&mut before[successor], joined) != joined {
                waiting.insert(successor);
            }
        }
    }
    before
}
