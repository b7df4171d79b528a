//! Which instructions reach scratch.

use hsaco_descriptor::EntryValue;
use hsaco_target::Processor;

use super::instruction::{Bank, Instruction, Registers};
use crate::Kernel;

/// How a kernel, and what it calls, can reach scratch. For a function of several kernels, the later in this list wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum ScratchRoute {
    /// By `scratch_` instructions alone.
    Flat,
    /// Also by buffer instructions, with the resource that it gets at entry.
    Buffer,
    /// A graphics driver hands the resource over in a table, where we do not follow it.
    Hidden,
}

impl ScratchRoute {
    pub(super) fn of(kernel: &Kernel) -> Self {
        if kernel.descriptor.is_none()
            && kernel.private_segment_fixed_size() != Some(0)
            && !kernel.processor.is_some_and(Processor::has_architected_flat_scratch)
        {
            Self::Hidden
        } else if kernel.entry_registers().iter().any(|it| it.value == Some(EntryValue::PrivateSegmentBuffer)) {
            Self::Buffer
        } else {
            Self::Flat
        }
    }
}

/// Follows the four SGPRs that describe scratch as a buffer. Compilers copy them, and add to the first two.
pub(super) struct ScratchResource {
    /// A bit for each SGPR that holds a copy of the third.
    copies: u128,
}

impl ScratchResource {
    pub(super) fn at_entry() -> Self {
        Self { copies: 1 << 2 }
    }

    /// Takes the instructions in order.
    pub(super) fn is_used_by(&mut self, instruction: &Instruction) -> bool {
        let scalar = |registers: &Registers| registers.bank == Bank::Scalar;
        let holds = |number: u16| number < 128 && self.copies >> number & 1 == 1;
        if instruction.text.starts_with("buffer_") {
            return instruction
                .registers()
                .filter(scalar)
                .any(|it| it.last.checked_sub(it.first) == Some(3) && holds(it.last - 1));
        }
        let is_scalar_work = instruction.text.starts_with("s_") || instruction.text.starts_with("v_read");
        if self.copies != 0 && is_scalar_work {
            let source =
                instruction.operand_registers(1).filter(|it| scalar(it) && instruction.text.starts_with("s_mov_b"));
            let is_copy = source.is_some_and(|source| holds(source.first));
            for written in instruction.writes_and_reads().0.into_iter().filter(|it| scalar(it) && it.last < 128) {
                (written.first..=written.last).for_each(|number| self.copies &= !(1 << number));
                self.copies |= u128::from(is_copy) << written.first;
            }
        }
        false
    }
}
