//! What one function uses. It is small, so that the instructions need not be kept.

use std::fmt;

use super::blocks::Loops;
use super::calls::Outline;
use super::entry::EntryUses;
use super::function::Function;
use super::image::{Image, Role};
use super::instruction::{Bank, Flow, Instruction, Registers};
use super::pressure::Pressure;
use super::scratch::ScratchResource;
use super::usage::Analyses;

/// The longest instruction of any processor has 20 bytes.
const LONGEST_INSTRUCTION: usize = 20;
const PRIVATE_BASES: [&str; 3] = ["src_private_base", "src_flat_scratch_base", "MEM_BASES"];

/// An instruction that a message points to.
#[derive(Clone, Debug)]
pub(crate) struct Witness {
    pub(super) address: u64,
    text: String,
    /// Whether every run of the kernel comes to it.
    pub(super) is_certain: bool,
}

impl Witness {
    pub(super) fn new(image: &Image, instruction: &Instruction, is_certain: bool) -> Self {
        let text = if instruction.is_decoded() {
            instruction.text.clone()
        } else {
            super::listing::as_data(instruction.bytes)
        };
        Self { address: image.shown(instruction.address), text, is_certain }
    }
}

impl fmt::Display for Witness {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "`{}` at {:#x}", self.text, self.address)
    }
}

/// For each [`Bank`]: its highest register plus 1, and the first instruction that names it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Highest([Option<(u32, Witness)>; 3]);

impl Highest {
    pub(super) fn get(&self, bank: Bank) -> Option<&(u32, Witness)> {
        self.0[bank as usize].as_ref()
    }

    pub(super) fn count(&self, bank: Bank) -> u32 {
        self.get(bank).map_or(0, |highest| highest.0)
    }

    fn raise(&mut self, bank: Bank, count: u32, witness: impl FnOnce() -> Witness) {
        if count > self.count(bank) {
            self.0[bank as usize] = Some((count, witness()));
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        for bank in Bank::ALL {
            other.get(bank).into_iter().for_each(|(count, witness)| self.raise(bank, *count, || witness.clone()));
        }
    }
}

/// The instructions of one kind.
#[derive(Clone, Debug, Default)]
pub(crate) struct Occurrences {
    pub(super) count: u64,
    /// The first that some path leads to.
    pub(super) first: Option<Witness>,
}

impl Occurrences {
    fn note(&mut self, witness: impl FnOnce() -> Option<Witness>) {
        self.count += 1;
        self.first = self.first.take().or_else(witness);
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.count += other.count;
        self.first = self.first.take().or_else(|| other.first.clone());
    }
}

/// What adds up over a kernel and the functions that it calls.
#[derive(Clone, Debug, Default)]
pub(crate) struct Totals {
    pub(super) named: Highest,
    /// Without the instructions that no path leads to, which may be data.
    pub(super) reached: Highest,
    pub(super) instructions: u64,
    pub(super) matrix: u64,
    pub(super) lds: Occurrences,
    pub(super) scratch: Occurrences,
    /// Buffer instructions that use the resource which a kernel may get in `s[0:3]`: that of its scratch.
    pub(super) scratch_buffer: Occurrences,
    pub(super) undecoded: Occurrences,
    pub(super) indexing: Occurrences,
    /// Instructions at which we lose track of the high bits of VGPR numbers.
    pub(super) unknown_vgprs: Occurrences,
    /// Jumps and calls to an address that we cannot tell.
    pub(super) lost: Occurrences,
    /// Instructions that handle EXEC as 32 lanes, and as 64.
    pub(super) masks_of_32: Occurrences,
    pub(super) masks_of_64: Occurrences,
    /// `flat_` instructions, whose address decides which memory they reach.
    pub(super) generic: u64,
    /// Whether it asks where scratch lies among such addresses.
    pub(super) reads_private_base: bool,
    pub(super) uses_vcc: bool,
    pub(super) uses_flat_scratch: bool,
    /// Whether some instruction ends the wave, or might.
    pub(super) can_end: bool,
}

impl Totals {
    pub(super) fn add(&mut self, other: &Self) {
        self.named.add(&other.named);
        self.reached.add(&other.reached);
        self.instructions += other.instructions;
        self.matrix += other.matrix;
        self.lds.add(&other.lds);
        self.scratch.add(&other.scratch);
        self.scratch_buffer.add(&other.scratch_buffer);
        self.undecoded.add(&other.undecoded);
        self.indexing.add(&other.indexing);
        self.unknown_vgprs.add(&other.unknown_vgprs);
        self.lost.add(&other.lost);
        self.masks_of_32.add(&other.masks_of_32);
        self.masks_of_64.add(&other.masks_of_64);
        self.generic += other.generic;
        self.reads_private_base |= other.reads_private_base;
        self.uses_vcc |= other.uses_vcc;
        self.uses_flat_scratch |= other.uses_flat_scratch;
        self.can_end |= other.can_end;
    }
}

#[derive(Debug, Default)]
pub(super) struct Summary {
    pub(super) totals: Totals,
    /// The instruction after which control leaves the function's end, and the code that it then runs into.
    pub(super) overrun: Option<(Witness, Option<u64>)>,
    /// The bytes from the first word on that cannot be decoded.
    pub(super) undecoded_bytes: Vec<u8>,
    pub(super) entry: EntryUses,
    /// The scratch instructions in its own loops.
    pub(super) in_loops: ScratchCounts,
    pub(super) outline: Option<Box<Outline>>,
}

/// As `scratch`, `scratch_buffer` and `generic` of [`Totals`].
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct ScratchCounts {
    pub(super) flat: u64,
    pub(super) buffer: u64,
    pub(super) generic: u64,
}

impl Summary {
    pub(super) fn of(image: &Image, function: &Function, analyses: Analyses) -> Self {
        let loops = analyses.loops_and_live.then(|| Loops::of(function));
        let is_kernel = function.part.role == Role::Kernel;
        let opening = if is_kernel { function.opening() } else { Default::default() };
        let witness_at = |index| Witness::new(image, &function.instructions[index], opening.contains(&index));
        let (mut summary, mut resource) = (Self::default(), ScratchResource::at_entry());
        let totals = &mut summary.totals;
        for (index, instruction) in function.body().iter().enumerate() {
            let (step, is_reached) = (function.steps[index], function.is_reached[index]);
            let witness = || is_reached.then(|| witness_at(index));
            if !instruction.is_decoded() {
                if is_reached && totals.undecoded.first.is_none() {
                    let rest =
                        &function.part.piece.bytes[(instruction.address - function.part.piece.address) as usize..];
                    summary.undecoded_bytes = rest[..rest.len().min(LONGEST_INSTRUCTION)].into();
                }
                totals.undecoded.note(witness);
                continue;
            }
            totals.instructions += 1;
            totals.can_end |= matches!(instruction.flow(), Flow::End | Flow::Trap);
            // LLVM skips one word of what it does not know, and may take the second for an instruction.
            if index > 0 && !function.instructions[index - 1].is_decoded() && !is_reached {
                continue;
            }
            for Registers { bank, last, .. } in instruction.registers() {
                totals.named.raise(bank, u32::from(last) + 1, || witness_at(index));
                totals.reached.raise(bank, if is_reached { u32::from(last) + 1 } else { 0 }, || witness_at(index));
            }
            totals.matrix += u64::from(instruction.is_matrix());
            totals.uses_vcc |= instruction.text.contains("vcc") || instruction.text.starts_with("v_div_fmas");
            totals.uses_flat_scratch |= instruction.text.contains("flat_scratch");
            let is_generic = instruction.text.starts_with("flat_");
            totals.generic += u64::from(is_generic);
            totals.reads_private_base |= PRIVATE_BASES.iter().any(|name| instruction.text.contains(name));
            let leaves_code = step.target.is_some_and(|it| it != function.part.end() && image.part_at(it).is_none());
            let mask_width = instruction.mask_width();
            let uses_scratch_buffer = resource.is_used_by(instruction);
            if loops.as_ref().is_some_and(|loops| loops.is_repeated[index]) {
                summary.in_loops.flat += u64::from(instruction.is_flat_scratch());
                summary.in_loops.generic += u64::from(is_generic);
                summary.in_loops.buffer += u64::from(uses_scratch_buffer);
            }
            let kinds = [
                (&mut totals.masks_of_32, mask_width == Some(32)),
                (&mut totals.masks_of_64, mask_width == Some(64)),
                (&mut totals.lds, instruction.accesses_lds()),
                (&mut totals.scratch, instruction.is_flat_scratch()),
                (&mut totals.scratch_buffer, uses_scratch_buffer),
                (&mut totals.indexing, instruction.indexes_registers()),
                (&mut totals.unknown_vgprs, function.unknown_vgprs.contains(&index)),
                (&mut totals.lost, step.is_lost || leaves_code || splits_instruction(function, step.target)),
            ];
            kinds.into_iter().filter(|kind| kind.1).for_each(|(tally, _)| tally.note(witness));
        }
        let continuation = function.continuation(image).map(|part| part.piece.address);
        summary.overrun = function.overrun().map(|last| (Witness::new(image, last, false), continuation));
        if is_kernel && analyses.entry {
            summary.entry = EntryUses::of(function, witness_at);
        }
        summary.outline = loops.map(|loops| Outline::of(image, function, &loops, Some(&Pressure::of(function))).into());
        summary
    }
}

/// Then the bytes there run as other instructions than those that we have read.
fn splits_instruction(function: &Function, target: Option<u64>) -> bool {
    let own = function.part.piece.address..function.part.end();
    target.is_some_and(|target| own.contains(&target) && function.position(target).is_none())
}
